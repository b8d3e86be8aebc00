package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// Selection is the set of jobs for a bulk action.
type Selection struct {
	// IDs are the jobs to apply the action to.
	IDs []string
	// SkippedIDs are the jobs whose restart could repeat a step with an unknown outcome.
	SkippedIDs []string
	// Attempts has the attempt of each candidate when it was selected, for Request.Attempts.
	Attempts map[string]int
}

// buildSelection partitions candidates for request, and keeps their order.
func (o *Ops) buildSelection(ctx context.Context, request Request, candidates []*job.Job) (selection Selection, err error) {
	var isUnknownAncestor map[string]bool
	skipsUnknown := request.Action.ResumesFromFailedStep() && request.OnConflict != job.RerunOnConflict
	if skipsUnknown {
		isUnknownAncestor, err = o.findUnknownAncestors(ctx, candidates)
		if err != nil {
			return selection, err
		}
	}
	var remaining []*job.Job
	selection.Attempts = make(map[string]int, len(candidates))
	for _, j := range candidates {
		selection.Attempts[j.ID] = len(j.PreviousAttempts) + 1
		if skipsUnknown && (j.HasUnknownOutcome() || isUnknownAncestor[j.ID]) {
			selection.SkippedIDs = append(selection.SkippedIDs, j.ID)
		} else {
			remaining = append(remaining, j)
		}
	}
	selection.IDs, err = o.targets(ctx, request.Action, remaining)
	return selection, err
}

// findUnknownAncestors returns the ids of the jobs whose restart could restart a
// descendant with an unknown outcome. An ancestor's own record does not show this if
// it ended before it read the child's result, and the descendant need not be a candidate.
func (o *Ops) findUnknownAncestors(ctx context.Context, candidates []*job.Job) (map[string]bool, error) {
	var earliestCreated time.Time
	for _, j := range candidates {
		if j.HasChildren && !j.HasUnknownOutcome() && (earliestCreated.IsZero() || j.Created.Time().Before(earliestCreated)) {
			earliestCreated = j.Created.Time()
		}
	}
	isAncestor, isUnread := map[string]bool{}, map[string]bool{}
	if earliestCreated.IsZero() {
		return isAncestor, nil
	}
	addParent := func(j *job.Job) {
		// A child's own restart clears Parent.Blocked, so a restarted child may be of a sync call.
		if j.Parent != nil && !isAncestor[j.Parent.Job] && (Restart.rerunBy(j) != "" || len(j.PreviousAttempts) > 0) {
			isAncestor[j.Parent.Job], isUnread[j.Parent.Job] = true, true
		}
	}
	err := o.visitJobs(ctx, Filter{Statuses: []job.Status{job.Failed}, Since: earliestCreated.Add(-clockSkew)}, func(j *job.Job) {
		if j.HasUnknownOutcome() {
			addParent(j)
		}
	})
	if err != nil {
		return nil, err
	}
	for len(isUnread) > 0 {
		ids := slices.Collect(maps.Keys(isUnread))
		clear(isUnread)
		for page := range slices.Chunk(ids, jobsInRead) {
			parents, err := o.Client.GetJobs(ctx, page...)
			if err != nil {
				return nil, err
			}
			for _, parent := range parents {
				if parent != nil && slices.Contains(Restart.Statuses(), parent.Status) {
					addParent(parent)
				}
			}
		}
	}
	return isAncestor, nil
}
