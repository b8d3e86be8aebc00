package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

func (a *app) cursorCommand() *cobra.Command {
	show := &cobra.Command{
		Use:     "show [RECIPE]",
		Short:   "Show how far a poll has read, or every poll",
		Example: "  tadka cursor show sync-orders",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completeRecipes,
		RunE: a.inSession(local.Observer, a.showCursors),
	}
	var since string
	reset := &cobra.Command{
		Use:     "reset RECIPE",
		Short:   "Make a poll start again",
		Long:    "Make a poll start again. Whatever lies after the new position is delivered, even if it was before.",
		Example: "  tadka cursor reset sync-orders --since 2027-01-31T09:00:00Z",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeRecipes,
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) error {
			plan, err := a.pollingRecipe(s, args[0])
			if err != nil {
				return err
			}
			if _, isTime := value.ParseISOTime(since, plan.Zone); !isTime && since != "" && since != "beginning" && since != "now" {
				return workspace.NewUsageError("--since must be beginning, now, or a time such as 2027-01-31T09:00:00Z, not %q", since)
			}
			if err := trigger.ResetCursor(ctx, trigger.NewHost(s.Engine), plan, since); err != nil {
				return err
			}
			entry := ops.AuditEntry{Action: ops.OperationResetCursor, Recipe: plan.Name, Detail: "since: " + cmp.Or(since, "the recipe's own")}
			if err := s.AppendAuditEntry(ctx, entry); err != nil {
				return err
			}
			return a.showCursors(ctx, s, args)
		}),
	}
	reset.Flags().StringVar(&since, "since", "", "beginning, now or a `time` (default the recipe's own)")
	return parent("cursor", "Show and reset the position of a poll", show, reset)
}

func (a *app) pollingRecipe(s *session, typed string) (*plan.Plan, error) {
	name, err := a.ResolveRecipe(s.Session, typed)
	if err != nil {
		return nil, err
	}
	plan, err := s.Outline(name)
	if err == nil && !trigger.Polls(plan) {
		return nil, workspace.NewUsageError("%s has no cursor, since its trigger (%s) is not a poll", name, plan.Trigger.Kind)
	}
	return plan, err
}

func (a *app) showCursors(ctx context.Context, s *session, args []string) error {
	plans := s.Engine.Client.ListPlans()
	if len(args) > 0 {
		recipePlan, err := a.pollingRecipe(s, args[0])
		if err != nil {
			return err
		}
		plans = []*plan.Plan{recipePlan}
	}
	positions := []trigger.Position{}
	rows := [][]string{{"RECIPE", "POSITION", "DELIVERED", "LAST POLL", "ERROR"}}
	for _, plan := range plans {
		if !trigger.Polls(plan) {
			continue
		}
		p, err := trigger.Cursor(ctx, trigger.NewHost(s.Engine), plan)
		if err != nil {
			return err
		}
		positions = append(positions, p)
		rows = append(rows, []string{p.Recipe, oneLine(positionText(p), 80), strconv.FormatInt(p.Delivered, 10), clockTime(p.PolledAt), oneLine(p.Error, 2000)})
	}
	switch {
	case !a.json:
		return a.printTable(rows)
	case len(args) > 0:
		return a.printJSON(positions[0])
	}
	return a.printJSON(positions)
}

func positionText(p trigger.Position) string {
	sort, _ := value.Text(p.Sort.Value) // only a stored list can fail
	key, _ := value.Text(p.Key.Value)
	switch {
	case !p.Started:
		return "set by the next poll"
	case p.Sort.Value == nil:
		return "beginning"
	case key == "" || key == sort:
		return sort
	}
	return sort + ", " + key
}
