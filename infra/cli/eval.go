package cli

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

// clock is the flags that set the time and the zone of a command that needs no project.
type clock struct{ at, zone string }

func (a *app) evalCommand() *cobra.Command {
	var input string
	var c clock
	command := &cobra.Command{
		Use:   "eval FORMULA",
		Short: "Print a formula's value as JSON",
		Long:  "Print a formula's value as JSON. The input is `trigger`, and each of its fields is also a name of its own.",
		Example: `  tadka eval '"2027-01-31".to_date + 1.month'
  tadka eval 'trigger.invoices.size' --input events/close-books.json
  tadka eval -- '-7 / 2'`,
		// A formula such as -7 / 2 looks like a flag.
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			source, help, err := formulaIn(command, args)
			if help || err != nil {
				return err
			}
			now, err := a.ResolveTime(c.at, c.zone)
			if err != nil {
				return err
			}
			given, err := a.readJSON(input)
			if err != nil {
				return err
			}
			source = strings.TrimPrefix(source, "=")
			v, err := ops.Eval(source, given, now)
			if at, ok := errors.AsType[*formula.Error](err); ok && !strings.Contains(source, "\n") && len(source) < 200 {
				start, end := min(at.Start, len(source)), min(max(at.Start, at.End), len(source))
				return fmt.Errorf("%w\n  %s\n  %s%s", err, source,
					strings.Repeat(" ", utf8.RuneCountInString(source[:start])), strings.Repeat("^", max(1, utf8.RuneCountInString(source[start:end]))))
			} else if err != nil {
				return err
			}
			data, err := value.AppendJSON(nil, v)
			if err == nil {
				_, err = fmt.Fprintf(a.out, "%s\n", data)
			}
			return err
		},
	}
	command.Flags().StringVar(&input, "input", "", "a JSON `file`, or - for standard input")
	command.Flags().StringVar(&c.at, "now", "", "the `time` that now gives")
	command.Flags().StringVar(&c.zone, "timezone", "", "the time `zone` (default the project's, or UTC)")
	return command
}

// formulaIn parses the flags around a formula that may start with a minus sign.
func formulaIn(command *cobra.Command, args []string) (source string, help bool, err error) {
	var formulas, rest []string
	for _, arg := range args {
		if len(arg) > 1 && arg[0] == '-' && !strings.Contains("-Ch", arg[1:2]) {
			formulas = append(formulas, arg)
		} else {
			rest = append(rest, arg)
		}
	}
	flags := command.Flags()
	flags.AddFlagSet(command.InheritedFlags())
	if err := flags.Parse(rest); err != nil {
		return "", false, workspace.UsageError{Err: err}
	}
	if help, _ := flags.GetBool("help"); help {
		return "", true, command.Help()
	}
	if formulas = append(formulas, flags.Args()...); len(formulas) != 1 {
		return "", false, workspace.NewUsageError("eval takes one formula, in quotes, and was given %d", len(formulas))
	}
	return formulas[0], false, nil
}
