package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/text"
)

// parent returns a command that only groups commands.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: rejectUnknownCommand,
		// A group parses flags only if no subcommand matched, and that is the error to report.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(group *cobra.Command, _ []string) error {
			group.SetOut(group.ErrOrStderr())
			return errors.Join(group.Help(), workspace.NewUsageError("%s needs one of these commands", group.CommandPath()))
		},
	}
	command.AddCommand(commands...)
	return command
}

func rejectUnknownCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range group.Commands() {
		names = append(names, command.Name())
	}
	advice := text.DidYouMean(args[0], text.FilterTypoCandidates(args[0], names))
	if advice == "" {
		advice = source.ListNames(names)
	}
	return fmt.Errorf("unknown command %q for %q%s", args[0], group.CommandPath(), advice)
}
