package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// finalizer ends jobs, and runs the actions that follow a job's end.
type finalizer struct {
	jobs       *jobStore
	plans      *planCatalog
	scheduler  *scheduler
	chunks     *chunkStore
	notifier   *notifier
	alerts     *alerter
	onJobEnded func(*job.Job)
	waiters    endWaiters
}

// completion is the writes that end a job, starting with its record.
type completion struct {
	mode   store.Mode
	writes []store.Write
	// isFinalized is set if the writes also add the job to its chunk and finalize it.
	isFinalized bool
	freesSlot   bool
}

// buildCompletion returns the writes that end j, whose Status is set. They
// free its slot, unless successor, which may be nil, has been given it.
func (f *finalizer) buildCompletion(j *job.Job, pending job.Finalization, successor *job.Job) completion {
	j.Ended, j.WakeAt = f.jobs.now(), 0
	if j.Status == job.Cancelled {
		j.Failure = job.NewCancelFailure()
	}
	if pending.Handler != nil && (!j.NeedsFailureHandler() || j.Status == job.Cancelled || j.HasRecipeInCallChain(pending.Handler.Name)) {
		pending.Handler = nil
	}
	hasActions := isScheduledSuccess(j) || j.IsFailedChild() || pending.Handler != nil || len(pending.Cancel) > 0 || (j.Parent != nil && j.Parent.Watched)
	hasChunk := j.Parent != nil && j.Parent.Chunk != ""
	// A local store can add the job to its chunk in the commit that frees its slot.
	joinsAtomically := hasChunk && !hasActions && j.Slot > 0 && !f.jobs.isMetered
	if (hasActions || hasChunk) && !joinsAtomically {
		j.PendingFinalization, j.Due = &pending, job.PickEarliest(j.Due, j.Ended.Add(deliveryTimeout))
	} else {
		f.markFinalized(j)
	}
	slot := j.Slot
	j.Slot = 0
	result := completion{mode: store.InOrder, writes: []store.Write{f.jobs.buildWrite(j)}}
	switch {
	case successor != nil:
		result.mode, result.writes = store.Atomic, append(result.writes, f.jobs.buildWrite(successor))
	case slot > 0:
		result.mode, result.freesSlot, result.isFinalized = store.Atomic, true, joinsAtomically
		if joinsAtomically {
			result.writes = append(result.writes, buildJoinWrite(j))
		}
		result.writes = append(result.writes, buildDelete(j.GetQueue().BuildSlotKey(slot)))
	case hasChunk && !hasActions:
		finalized := j.Clone()
		f.markFinalized(finalized)
		result.writes, result.isFinalized = append(result.writes, buildJoinWrite(j), f.jobs.buildWrite(finalized)), true
	}
	if j.Status == job.Failed {
		result.writes = append(result.writes, f.jobs.buildFailureWrite(j))
	}
	return result
}

func (f *finalizer) markFinalized(j *job.Job) {
	j.PendingFinalization, j.Due = nil, 0
	if !f.jobs.isMetered {
		j.Due = j.GetRetentionDeadline()
	}
}

// runCompletionHooks runs what follows the writes of written, which gave outcomes.
func (f *finalizer) runCompletionHooks(ctx context.Context, j *job.Job, written completion, outcomes []store.Outcome) (err error) {
	if written.isFinalized {
		f.chunks.signalIfComplete(ctx, j, outcomes[1].Row)
	} else {
		err = f.finalizeJob(ctx, j)
	}
	if written.freesSlot {
		f.scheduler.dispatchQueue(ctx, j.GetQueue(), "")
	}
	if f.onJobEnded != nil {
		f.onJobEnded(j)
	}
	f.waiters.notify(j)
	return err
}

// abortJob ends a job that no worker is running, without running it.
func (f *finalizer) abortJob(ctx context.Context, j *job.Job, status job.Status, failure *job.Failure) (*job.Job, error) {
	j = j.Clone()
	var dequeue []store.Write
	if j.IsInQueue() {
		dequeue = append(dequeue, buildDelete(job.BuildQueueKey(j)))
	}
	var pending job.Finalization
	if deployed := f.plans.findHandlerSource(j.Recipe); deployed != nil {
		pending = job.NewFinalization(deployed)
	}
	j.Status, j.Failure, j.RestartPoint = status, failure, job.RestartPoint{}
	if j.Cancelling {
		j.Status = job.Cancelled
	}
	j.MarkInDoubtIfFormat1()
	j.Lease, j.HasChildren, j.IsEffectFree = job.Lease{}, j.HasChildren || j.Started != 0, j.Started == 0 && len(j.PreviousAttempts) == 0
	ending := f.buildCompletion(j, pending, nil)
	outcomes, err := f.jobs.rows.Write(ctx, ending.mode, append(ending.writes, dequeue...)...)
	if err != nil || store.FindConflict(outcomes) == 0 {
		return nil, cmp.Or(err, store.ErrConflict)
	}
	return j, f.runCompletionHooks(ctx, j, ending, outcomes)
}

// finalizeJob runs an ended job's pending actions, and then clears them.
func (f *finalizer) finalizeJob(ctx context.Context, j *job.Job) error {
	pending := j.PendingFinalization
	if pending == nil {
		return nil
	}
	if pending.Handler != nil {
		if err := f.alerts.reportFailedJob(ctx, j); err != nil {
			return err
		}
	}
	if j.IsFailedChild() {
		if err := f.jobs.recordFailedChild(ctx, j); err != nil {
			return err
		}
	}
	if isScheduledSuccess(j) {
		if err := f.jobs.recordScheduledSuccess(ctx, j); err != nil {
			return err
		}
	}
	if err := f.cancelChildren(ctx, pending.Cancel); err != nil {
		return err
	}
	if err := f.notifyParent(ctx, j); err != nil {
		return err
	}
	attempt := len(j.PreviousAttempts)
	_, err := f.jobs.updateJob(ctx, j, func(j *job.Job) bool {
		isPending := j.PendingFinalization != nil && len(j.PreviousAttempts) == attempt
		f.markFinalized(j)
		return isPending
	})
	return err
}

func (f *finalizer) notifyParent(ctx context.Context, j *job.Job) error {
	switch link := j.Parent; {
	case link != nil && link.Chunk != "":
		outcomes, err := f.jobs.rows.Write(ctx, store.InOrder, buildJoinWrite(j))
		if err == nil {
			f.chunks.signalIfComplete(ctx, j, outcomes[0].Row)
		}
		return err
	case link != nil && link.Watched:
		return f.notifier.Publish(ctx, Notification{Recipe: f.jobs.resolveName(link.Recipe), Job: link.Job})
	}
	return nil
}

// reloadAfterConflict reads a job again after a write to it reported a conflict.
// If the job has ended, that write may have succeeded on an earlier try, so the
// actions that follow it are repeated.
func (f *finalizer) reloadAfterConflict(ctx context.Context, stale *job.Job) (*job.Job, error) {
	j, err := f.jobs.loadJob(ctx, stale.ID)
	if j == nil || !stale.IsStored || !j.Status.Ended() || j.Purged {
		return j, err
	}
	if j.Parent != nil && j.Parent.Chunk != "" && j.PendingFinalization == nil {
		err = f.notifyParent(ctx, j)
	}
	if j.Limit > 0 {
		f.scheduler.dispatchQueue(ctx, j.GetQueue(), "")
	}
	return j, err
}

// cancelJob ends a job that has not started, and asks the worker of any other to end it.
func (f *finalizer) cancelJob(ctx context.Context, j *job.Job) (*job.Job, error) {
	for j != nil && !j.Status.Ended() {
		next := j.Clone()
		next.Cancelling = true
		var err error
		if j.Started == 0 || j.IsInQueue() {
			next, err = f.abortJob(ctx, next, job.Cancelled, nil)
		} else {
			// Only a replay finds the children that the job waits for, so its worker ends it.
			next.Due = min(next.Due, f.jobs.now().Add(deliveryTimeout))
			err = f.jobs.save(ctx, next)
			if err == nil {
				f.notifier.tryPublish(ctx, newNotification(j))
			}
		}
		if !errors.Is(err, store.ErrConflict) {
			return next, err
		}
		j, err = f.reloadAfterConflict(ctx, j)
		if err != nil {
			return nil, err
		}
	}
	return j, nil
}

// cancelChildren cancels from the last child to the first, so that a freed slot
// does not start a child that is about to be cancelled.
func (f *finalizer) cancelChildren(ctx context.Context, children []job.ChildRange) error {
	ids := job.ListUniqueIDs(children)
	slices.Reverse(ids)
	for page := range slices.Chunk(ids, childPageSize) {
		records, err := f.jobs.loadJobs(ctx, page...)
		for i := 0; i < len(records) && err == nil; i++ {
			_, err = f.cancelJob(ctx, records[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
