package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

func (a *app) newBackfillCommand() *cobra.Command {
	var since, until string
	var request trigger.BackfillRequest
	command := &cobra.Command{
		Use:   "backfill RECIPE",
		Short: "Create a job for each past scheduled instant that has had none",
		Long: fmt.Sprintf("Create a job for each scheduled instant from --since to --until, both included, that has had none. "+
			"The range may hold %d instants. A running or later `tadka serve` runs the jobs.", trigger.MaxBackfillInstants),
		Example: "  tadka schedule backfill nightly-sync --since 2027-01-01 --until now --dry-run",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeRecipes,
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) error {
			return a.backfillSchedule(ctx, s, args[0], since, until, request)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&since, "since", "", "the first `time`, in the schedule's time zone unless it has an offset")
	flags.StringVar(&until, "until", "", "the last `time`, or now")
	flags.BoolVar(&request.DryRun, "dry-run", false, "list the instants, and create no job")
	flags.BoolVar(&request.IncludeUnknown, "include-unknown", false, "also run the instants whose job, if there was one, has been purged")
	return command
}

func (a *app) backfillSchedule(ctx context.Context, s *session, typedName, since, until string, request trigger.BackfillRequest) error {
	name, err := a.ResolveRecipe(s.Session, typedName)
	if err != nil {
		return err
	}
	recipePlan, err := s.Outline(name)
	if err != nil {
		return err
	}
	zone := recipePlan.Zone
	if schedule := recipePlan.Trigger.Schedule; schedule != nil {
		zone = schedule.Zone()
	}
	if request.Since, err = parseTimeFlag("since", since, zone); err != nil {
		return err
	}
	if request.Until, err = parseTimeFlag("until", until, zone); err != nil {
		return err
	}
	instants, err := s.Backfill(ctx, name, request)
	if errors.Is(err, trigger.ErrInvalidBackfill) {
		return workspace.NewUsageError("%w", err)
	}
	return errors.Join(err, a.printBackfill(instants, request.DryRun))
}

func parseTimeFlag(flagName, text string, zone *time.Location) (time.Time, error) {
	if text == "now" {
		return time.Now().In(zone), nil
	}
	at, isValid := value.ParseISOTime(text, zone)
	if !isValid {
		return at, workspace.NewUsageError("--%s must be now or a time such as 2027-01-31 or 2027-01-31T09:00:00Z, not %q", flagName, text)
	}
	return at, nil
}

func (a *app) printBackfill(instants []trigger.BackfilledInstant, isDryRun bool) error {
	counts := map[trigger.BackfillOutcome]int{}
	rows := [][]string{{"SCHEDULED AT", "OUTCOME", "JOB"}}
	for _, instant := range instants {
		counts[instant.Outcome]++
		rows = append(rows, []string{instant.ScheduledAt.Format(time.RFC3339), string(instant.Outcome), instant.JobID})
	}
	if isDryRun {
		a.notef("Would create jobs for %d of %d instants.", counts[trigger.BackfillMissing], len(instants))
	} else {
		a.notef("Created jobs for %d of %d instants.", counts[trigger.BackfillCreated], len(instants))
	}
	if counts[trigger.BackfillUnknown] > 0 {
		a.notef("Skipped %d that may have had a job that is now purged; --include-unknown runs them.", counts[trigger.BackfillUnknown])
	}
	if a.json {
		return a.printJSON(instants)
	}
	return a.printTable(rows)
}
