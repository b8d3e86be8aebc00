package cli

import (
	"cmp"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/workspace"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check for failing triggers, outages, invalid recipes and stranded state",
		Long: `Check the local store, or with --stack a deployed stack, and exit with 1 if a check fails.

It reports missing secrets, a paused project, invalid recipes, failing polls, rejected requests,
unavailable connections, and the state of renamed recipes and tables. Locally it also checks that
a server runs, and on a stack the sweeper and the dead letters.`,
		Example: "  tadka --env production doctor\n  tadka --stack acme-production doctor",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			findings, err := a.RunChecks(command.Context(), slog.New(plainLog{a.err}))
			if err != nil {
				return err
			}
			var rows [][]string
			var failed error
			for _, finding := range findings {
				verdict := "ok"
				if !finding.OK {
					verdict, failed = "FAIL", workspace.ErrReported
				}
				rows = append(rows, []string{verdict, finding.Check, oneLine(finding.Message, 2000)})
			}
			if a.json {
				return cmp.Or(a.printJSON(findings), failed)
			}
			return cmp.Or(a.printTable(rows), failed)
		},
	}
}
