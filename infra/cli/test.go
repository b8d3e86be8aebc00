package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/workspace"
)

func (a *app) testCommand() *cobra.Command {
	var only, junit string
	var coverage bool
	command := &cobra.Command{
		Use:               "test [RECIPE…]",
		Short:             "Run the recipe_test.yaml files, offline",
		Example:           "  tadka test\n  tadka test billing --coverage\n  tadka test close-books --run 'no lines'\n  tadka test --junit report.xml",
		ValidArgsFunction: a.completeRecipes,
		RunE: func(command *cobra.Command, args []string) error {
			p, err := a.LoadPartialProject()
			if err != nil {
				return err
			}
			report, err := p.RunTests(command.Context(), args, only, true)
			if err != nil {
				return err
			}
			if junit != "" {
				var xml bytes.Buffer
				if err = report.WriteJUnit(&xml); err == nil {
					err = os.WriteFile(junit, xml.Bytes(), 0o666)
				}
				if err != nil {
					return err
				}
			}
			if a.json {
				err = a.printJSON(report)
			} else {
				_, err = fmt.Fprint(a.out, printable(report.Text(coverage)))
			}
			if err == nil && !report.OK() {
				return workspace.ErrReported
			}
			return err
		},
	}
	command.Flags().StringVar(&only, "run", "", "run only the tests whose name holds this `text`")
	command.Flags().StringVar(&junit, "junit", "", "also write a JUnit report to this `file`")
	command.Flags().BoolVar(&coverage, "coverage", false, "list each step that no test ran")
	return command
}
