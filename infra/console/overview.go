package console

import (
	"context"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

const (
	maxCountedFailures = 100
	maxListedFailures  = 5
	// maxExpandedIncidents is the number of incidents that are shown without a click.
	maxExpandedIncidents = 4
)

// overview is the part of the front page that says whether anything is wrong.
type overview struct {
	Incidents, MoreIncidents []ops.Incident
	Failures                 []*ops.Job
	Metrics                  []metric
}

// metric is one count of the overview. Tone is the CSS class that it has unless it is zero.
type metric struct {
	ID, Label, Link, Tone string
	ops.Count
}

// buildOverview reads the state of the project. rows are all of its recipes, with their backlogs.
func (c *console) buildOverview(ctx context.Context, rows []*recipeRow) (*overview, error) {
	incidents, err := c.Ops.ListIncidents(ctx)
	if err != nil {
		return nil, err
	}
	failures, err := c.Ops.Client.ListRecentFailures(ctx, maxCountedFailures+1)
	if err != nil {
		return nil, err
	}
	callbackJobs, err := c.listCallbackJobs(ctx, rows, "")
	if err != nil {
		return nil, err
	}
	callbacks, err := c.listPendingCallbacks(ctx, callbackJobs.Jobs...)
	if err != nil {
		return nil, err
	}
	failed := ops.Count{Value: min(len(failures), maxCountedFailures), IsLowerBound: len(failures) > maxCountedFailures}
	failedChildren := ops.Count{IsLowerBound: failed.IsLowerBound}
	for _, failure := range failures[:failed.Value] {
		if failure.Cause.Kind == job.CauseJob {
			failedChildren.Value++
		}
	}
	var queued, held ops.Count
	for _, row := range rows {
		queued.Value, held.Value = queued.Value+row.Backlog.QueuedCount, held.Value+row.Backlog.HeldCount
		queued.IsLowerBound = queued.IsLowerBound || row.Backlog.IsTruncated
		held.IsLowerBound = held.IsLowerBound || (row.Backlog.IsTruncated && row.Backlog.HeldCount > 0)
	}
	incidents = groupProjectIncidents(incidents)
	expandedCount := min(len(incidents), maxExpandedIncidents)
	return &overview{
		Incidents: incidents[:expandedCount], MoreIncidents: incidents[expandedCount:], Failures: c.describeJobs(ctx, failures[:min(len(failures), maxListedFailures)]),
		Metrics: []metric{
			{"incidents", "Incidents", "#incidents", "failed", ops.Count{Value: len(incidents)}},
			{"failed", "Failed in 24 hours", "/jobs?status=failed&ended=24h", "failed", failed},
			{"children", "Of those, child jobs", "/jobs?status=failed&ended=24h&parent=" + ops.AnyParent, "failed", failedChildren},
			{"queued", "Queued", "/jobs?status=queued", "running", queued},
			{"held", "Held by a pause or stop", "/?state=" + stateBacklog, "paused", held},
			{"callbacks", "Pending callbacks", "/pending-callbacks", "waiting", ops.Count{Value: len(callbacks), IsLowerBound: callbackJobs.Next != ""}},
		},
	}, nil
}

// groupProjectIncidents puts an error of project.yaml first, and removes the incidents of recipes that only cite it.
func groupProjectIncidents(incidents []ops.Incident) []ops.Incident {
	index := slices.IndexFunc(incidents, func(incident ops.Incident) bool { return incident.Subject == ops.ProjectSubject })
	if index < 0 {
		return incidents
	}
	projectIncident := incidents[index]
	incidents = slices.DeleteFunc(incidents, func(incident ops.Incident) bool { return strings.HasSuffix(incident.Message, projectIncident.Message) })
	return slices.Insert(incidents, 0, projectIncident)
}
