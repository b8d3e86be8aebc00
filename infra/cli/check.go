package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/source"
)

func (a *app) checkCommand() *cobra.Command {
	var isStrict bool
	command := &cobra.Command{
		Use:     "check",
		Short:   "Find every problem in the project, as file:line:column",
		Example: "  tadka check\n  tadka check --strict\n  tadka --env production check --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			began := time.Now()
			p, err := a.LoadProject()
			if err != nil {
				return err
			}
			p.CheckContents(command.Context())
			if a.json {
				err = a.printJSON(append(source.Diagnostics{}, p.Diagnostics...))
			} else {
				p.Diagnostics.Write(a.out)
			}
			count := len(p.GetErrors())
			counts := fmt.Sprintf("%s, %s", plural(count, "error"), plural(len(p.Diagnostics)-count, "warning"))
			if count > 0 {
				a.notef("%s", counts)
				return workspace.ErrReported
			}
			if isStrict && len(p.Diagnostics) > 0 {
				a.notef("%s; --strict fails on warnings", counts)
				return workspace.ErrReported
			}
			a.notef("Checked %s in %s: %s", plural(len(p.Plans), "recipe"), briefDuration(time.Since(began)), counts)
			return err
		},
	}
	command.Flags().BoolVar(&isStrict, "strict", false, "exit with status 1 if there is a warning")
	return command
}
