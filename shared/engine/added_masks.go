package engine

import (
	"context"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// maskPreviousAttempts hides what j's record holds of earlier attempts, if next masks more than their plans did.
// Package history masks their steps when it replays them.
func (w *Worker) maskPreviousAttempts(ctx context.Context, j *job.Job, next *plan.Plan) {
	if len(j.PreviousAttempts) == 0 || !next.HasMasks() {
		return
	}
	j.MaskedInput = j.MaskedInput || next.Trigger.Masked
	j.PreviousAttempts = slices.Clone(j.PreviousAttempts)
	for i, attempt := range j.PreviousAttempts {
		if attempt.Plan == "" || attempt.Plan == next.Hash || attempt.Failure == nil {
			continue
		}
		previous, err := w.plans.loadProgram(ctx, j.Recipe, attempt.Plan)
		isMasked := err != nil || !previous.FindAddedMasks(next).IsEmpty() // an unreadable plan must not stop the job
		j.PreviousAttempts[i].Failure = attempt.Failure.MaskStepFailure(isMasked)
	}
}
