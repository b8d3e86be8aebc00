package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
)

func (a *app) newExportJobsCommand() *cobra.Command {
	var arguments workspace.FilterArguments
	var limit int
	command := &cobra.Command{
		Use:   "export",
		Short: "Print jobs with their inputs and steps, as JSON Lines",
		Long: `Print jobs as JSON Lines, newest first. Each line has the fields of "jobs show --json", with every
step of the latest attempt in the order that they ended. Masked data stays masked.

If some data cannot be read or is not valid in JSON, the line has export_errors and the exit status is 1.`,
		Example: "  tadka jobs export --recipe sync-order --plan 3fa85f64 > affected.jsonl\n  tadka --stack acme-production jobs export --status failed --since 24h",
		Args:    cobra.NoArgs,
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, _ []string) error {
			filter, err := arguments.Parse()
			if err != nil {
				return err
			}
			if limit < 0 {
				return workspace.NewUsageError("--limit must be at least 0, not %d", limit)
			}
			output := bufio.NewWriter(a.out)
			return errors.Join(a.exportJobs(ctx, s, output, filter, limit), output.Flush())
		}),
	}
	a.addFilter(command, &arguments)
	command.Flags().IntVar(&limit, "limit", 0, "the most jobs to export; 0 is all")
	return command
}

func (a *app) exportJobs(ctx context.Context, s *session, output *bufio.Writer, filter ops.Filter, limit int) error {
	jobCount, incompleteCount := 0, 0
	for j, err := range s.IterateJobs(ctx, filter, ops.MaxPageSize) {
		if err != nil {
			return err
		}
		omissions, err := s.ExportJob(ctx, output, j)
		if err != nil {
			return err
		}
		if len(omissions) > 0 {
			incompleteCount++
			a.notef("Job %s is incomplete: %s", j.ID, omissions[0])
		}
		jobCount++
		if jobCount == limit {
			break
		}
	}
	if incompleteCount > 0 {
		return fmt.Errorf("exported %s, of which %d with export_errors", plural(jobCount, "job"), incompleteCount)
	}
	a.notef("Exported %s.", plural(jobCount, "job"))
	return nil
}
