package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tadka/tadka/infra/aws/stack"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

const unfinishedJobsPageSize = 1000

// ListRetainedPlans returns the plans that jobs on w.Stack may run after the next
// deploy, by recipe: the deployed ones, and those of unfinished jobs. It returns
// none if the stack does not exist. A plan that cannot be loaded is logged and
// skipped, so that a broken function does not block the deploy that repairs it.
func (w *Workspace) ListRetainedPlans(ctx context.Context, environment string, log *slog.Logger) (map[string][]*plan.Plan, error) {
	inEnvironment := *w
	inEnvironment.Environment = environment
	s, err := inEnvironment.openStack(ctx, log)
	if errors.Is(err, stack.ErrNotDeployed) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer s.Close()
	plans, err := s.Stack.FetchPlans(ctx)
	if err != nil {
		log.Warn("some deployed plans could not be fetched, so their permissions are not retained", "error", err)
	}
	isLoaded := map[string]bool{} // by recipe and hash
	plansByRecipe := map[string][]*plan.Plan{}
	for _, deployed := range plans {
		isLoaded[deployed.Name+deployed.Hash], plansByRecipe[deployed.Name] = true, []*plan.Plan{deployed}
	}
	filter := engine.Filter{Statuses: []job.Status{job.Queued, job.Running, job.Waiting}, Limit: unfinishedJobsPageSize}
	for hasMore := true; hasMore; hasMore = filter.Before != "" {
		page, err := s.Engine.Client.ListJobs(ctx, filter)
		if err != nil {
			return nil, fmt.Errorf("listing the unfinished jobs of the stack %s: %w", w.Stack, err)
		}
		for _, unfinished := range page.Jobs {
			key := unfinished.Recipe + unfinished.Plan
			if unfinished.Plan == "" || isLoaded[key] { // a job with no plan will start on a deployed one
				continue
			}
			isLoaded[key] = true
			started, err := s.Engine.Client.LoadPlan(ctx, unfinished)
			if err != nil {
				log.Warn("the plan of a job could not be loaded, so its permissions are not retained", "job", unfinished.ID, "error", err)
				continue
			}
			plansByRecipe[unfinished.Recipe] = append(plansByRecipe[unfinished.Recipe], started)
		}
		filter.Before = page.Next
	}
	for _, retained := range plansByRecipe {
		slices.SortFunc(retained, func(a, b *plan.Plan) int { return strings.Compare(a.Hash, b.Hash) })
	}
	return plansByRecipe, nil
}
