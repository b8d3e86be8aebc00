package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

func (a *app) newAuditCommand() *cobra.Command {
	var sinceArgument string
	command := &cobra.Command{
		Use:     "audit [RECIPE]",
		Short:   "List who did what, and when",
		Long:    "List who did what through the command, the console and MCP, newest first. With RECIPE, list its entries and the project's pauses. An entry expires after 365 days.",
		Example: "  tadka audit\n  tadka --stack acme-production audit sync-order --since 7d",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completeRecipes,
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) (err error) {
			var since time.Time
			if sinceArgument != "" {
				since, err = ops.ParseTime(sinceArgument, time.Now())
				if err != nil {
					return workspace.NewUsageError("--since: %w", err)
				}
			}
			recipe, err := s.parseScope(args)
			if err != nil {
				return err
			}
			entries, err := s.ListAuditEntries(ctx, recipe, since)
			if err != nil {
				return err
			}
			return a.printAuditEntries(entries)
		}),
	}
	command.Flags().StringVar(&sinceArgument, "since", "", "only entries since this `time`, or this long ago, such as 2h")
	return command
}

// recordAudit appends entry for a command that has no session. A failure is only a warning,
// since such a command's credentials need no access to the job store.
func (a *app) recordAudit(ctx context.Context, entry ops.AuditEntry) {
	if err := a.AppendAuditEntry(ctx, entry); err != nil {
		fmt.Fprintln(a.err, "warning: no audit entry was written:", err)
	}
}

// parseScope returns the recipe that the optional argument names, or job.ProjectScope.
func (s *session) parseScope(args []string) (string, error) {
	switch {
	case len(args) == 0:
		return job.ProjectScope, nil
	case args[0] == "":
		return "", workspace.NewUsageError("the recipe's name is empty")
	case s.LocalProject != nil:
		return s.LocalProject.ResolveRecipeName(args[0]), nil
	}
	return args[0], nil
}

func (a *app) printAuditEntries(entries []ops.AuditEntry) error {
	if a.json {
		return a.printJSON(entries)
	}
	if len(entries) == 0 {
		a.notef("No audit entries.")
		return nil
	}
	rows := [][]string{{"TIME", "ACTION", "TARGET", "USER", "INTERFACE", "DETAIL"}}
	for _, entry := range entries {
		jobs := strings.Join(entry.JobIDs, " ")
		if len(entry.JobIDs) > 1 {
			jobs = fmt.Sprintf("%d jobs", len(entry.JobIDs))
		}
		detail := oneLine(strings.TrimSpace(jobs+" "+entry.Detail), 200)
		rows = append(rows, []string{clockTime(entry.At), string(entry.Action), oneLine(entry.DescribeTarget(), 200), oneLine(entry.User, 80), string(entry.Interface), detail})
	}
	return a.printTable(rows)
}
