package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

// restarter starts new attempts of ended jobs.
type restarter struct {
	jobs      *jobStore
	replayer  *replayer
	scheduler *scheduler
	finalizer *finalizer
}

// buildNextAttempt returns the ended job j as it would be stored to run again.
func (r *restarter) buildNextAttempt(ctx context.Context, j *job.Job, request RestartRequest, signature *plan.Signature) (*job.Job, error) {
	if len(j.PreviousAttempts)+1 >= job.MaxAttempts {
		return nil, newStatusError("job %s has run %d times, which is the limit", j.ID, job.MaxAttempts)
	}
	length, err := journal.ReadLength(ctx, r.jobs.rows, j.ID)
	if err != nil {
		return nil, err
	}
	point := j.RestartPoint
	if !request.Mode.StartsOver() {
		if length < j.JournalLength {
			return nil, newStatusError("job %s has lost part of its journal, so it can only be restarted from the beginning", j.ID)
		}
		point, err = r.replayer.recomputeRestartPoint(ctx, j)
		if err != nil {
			return nil, err
		}
	}
	finished := job.Attempt{
		Status: j.Status, Plan: j.Plan, Started: j.Started, Ended: j.Ended, Seed: j.Seed, RandomVersion: j.RandomVersion,
		JournalLength: length, TruncateAt: length, NextMode: request.Mode, NextPolicy: request.OnConflict, RestartedBy: request.RequestedBy,
		Resolution: j.PendingResolution, CreatedAt: j.AttemptCreatedAt,
	}
	if j.Failure != nil {
		finished.Failure = new(*j.Failure)
		finished.Failure.Message, finished.Failure.Body = job.TruncateText(j.Failure.Message, job.MaxReportBytes), job.Payload{}
	}
	next := j.Clone()
	if request.Mode.StartsOver() {
		finished.TruncateAt, finished.RestartPoint, finished.Resolution = 0, job.RestartPoint{RequiresNewKeys: true}, nil
		next.Plan, next.Started, next.Seed = "", 0, r.jobs.generateSeed()
		next.InDoubt, next.HasInitialIntent = false, false
	} else if point.IsSet {
		finished.TruncateAt, finished.RestartPoint = min(point.Position, length), point
	}
	next.Format, next.JournalLength, next.ExpiryExtension = job.Format, length, 0
	next.PreviousAttempts = append(slices.Clip(j.PreviousAttempts), finished)
	next.Status, next.Ended, next.AttemptCreatedAt, next.RestartPoint = job.Queued, 0, r.jobs.nextMonotonicTime(), job.RestartPoint{}
	next.Timeout, next.Retention, next.Limit = signature.Timeout, signature.Retention, signature.Concurrency
	if signature.ConcurrencyKey == "" {
		next.QueueKey = ""
	} else if deployed := r.scheduler.plans.listDeployed(); len(deployed) > 0 { // an edit may have added or changed the key
		event, err := r.jobs.openValues(ctx, j).LoadValue(j.Input)
		if err != nil {
			return nil, err
		}
		r.jobs.assignQueue(next, signature, deployed[0], event)
	}
	next.Result, next.Reply, next.Failure, next.FailedCount, next.PendingFinalization = job.Payload{}, job.Payload{}, nil, 0, nil
	next.FailsFast, next.PendingResolution, next.IsBlobFree = false, nil, false
	next.SetDeferrals(nil)
	next.CancelCrashPosition = nil
	next.Cancelling, next.HasSnapshot, next.CrashCount, next.RedeliveryCount = false, false, 0, 0
	return next, nil
}

// startAttempt stores next in place of the ended j, and notifies its worker. It
// returns store.ErrConflict if j must be read again first.
func (r *restarter) startAttempt(ctx context.Context, j, next *job.Job) error {
	if j.PendingFinalization != nil {
		return cmp.Or(r.finalizer.finalizeJob(ctx, j), store.ErrConflict)
	}
	if next.Started == 0 && j.HasChildren {
		children, err := journal.ReadChildren(ctx, r.jobs.rows, j.ID)
		if err == nil {
			err = cmp.Or(r.finalizer.cancelChildren(ctx, children), r.jobs.deleteFailedChildren(ctx, j.ID))
		}
		if err != nil {
			return err
		}
	}
	if next.PreviousAttempts[len(j.PreviousAttempts)].NextMode != job.CallerRetry { // a retry follows too soon to need it
		if err := r.jobs.renewData(ctx, next); err != nil {
			return err
		}
	}
	if next.Started != 0 && j.HasChildren && next.AttemptCreatedAt.Sub(j.Created) > renewalThreshold {
		if err := r.jobs.renewChildren(ctx, next); err != nil {
			return err
		}
	}
	writes := r.scheduler.buildEnqueueWrites(next)
	if j.IsFailedChild() {
		writes = append(writes, buildDelete(job.BuildFailedChildKey(j.Parent.Job, j.ID)))
	}
	if err := r.jobs.rows.CompareAndSwap(ctx, writes...); err != nil {
		return err
	}
	r.scheduler.notifyWorkers(ctx, next)
	return nil
}
