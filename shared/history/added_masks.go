package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// FindAddedMasks returns what the later attempts of j mask in the attempt with that zero-based index.
func FindAddedMasks(ctx context.Context, client *engine.Client, j *job.Job, attempt int) (all plan.AddedMasks, _ error) {
	var hashes []string
	for _, later := range j.PreviousAttempts[attempt:] {
		hashes = append(hashes, later.Plan)
	}
	hashes = append(hashes, j.Plan)
	if hashes[0] == "" {
		return all, nil
	}
	hashes = slices.Compact(slices.DeleteFunc(hashes, func(hash string) bool { return hash == "" }))
	if len(hashes) == 1 {
		return all, nil
	}
	plans := make([]*plan.Plan, len(hashes))
	for i, hash := range hashes {
		loaded, err := client.LoadPlan(ctx, &job.Job{Recipe: j.Recipe, Plan: hash})
		if err != nil {
			return all, fmt.Errorf("reading the masks of job %s: %w", j.ID, err)
		}
		plans[i] = loaded
		added := plans[0].FindAddedMasks(loaded)
		all.HasTrigger, all.Steps = all.HasTrigger || added.HasTrigger, append(all.Steps, added.Steps...)
	}
	return all, nil
}

// IsJobMasked reports whether all of j's data is masked: from its creation, or because a later
// attempt of an ancestor masks the step that led to it.
func IsJobMasked(ctx context.Context, client *engine.Client, j *job.Job) (bool, error) {
	for !j.Masked && j.Parent != nil {
		parents, err := client.GetJobs(ctx, j.Parent.Job)
		if err != nil || parents[0] == nil {
			return false, err
		}
		parent := parents[0]
		attempt := slices.IndexFunc(parent.PreviousAttempts, func(attempt job.Attempt) bool { return j.Created <= attempt.Ended })
		if attempt >= 0 {
			added, err := FindAddedMasks(ctx, client, parent, attempt)
			if err != nil || slices.ContainsFunc(added.Steps, func(step *plan.Step) bool { return mayCreate(step, j) }) {
				return true, err
			}
		}
		j = &job.Job{Parent: parent.Parent, Created: parent.Created, Recipe: parent.Recipe}
	}
	return j.Masked, nil
}

// HasAddedMasks reports whether j is masked, or a later attempt masks any data of an earlier one.
func HasAddedMasks(ctx context.Context, client *engine.Client, j *job.Job) (bool, error) {
	for attempt := range j.PreviousAttempts {
		added, err := FindAddedMasks(ctx, client, j, attempt)
		if err != nil || !added.IsEmpty() {
			return true, err
		}
	}
	return IsJobMasked(ctx, client, j)
}

// mayCreate reports whether child can be a job that step created.
func mayCreate(step *plan.Step, child *job.Job) bool {
	call, isCall := step.Do.(*plan.Call)
	_, isPublish := step.Do.(*plan.Publish)
	return isPublish || isCall && call.Callee.Name == child.Recipe
}
