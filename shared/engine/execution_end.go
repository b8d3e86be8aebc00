package engine

import (
	"cmp"
	"errors"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

var errPanic = errors.New("internal error; the log has the details")

// convertToJobFailure returns the failure for an error that no later worker can
// overcome, or nil if the job should be tried again.
func convertToJobFailure(err error) *job.Failure {
	if mismatch, ok := errors.AsType[*interpreter.MismatchError](err); ok {
		return job.NewFailure(job.TypeEngine, "The job's journal does not fit its plan: %v", mismatch)
	}
	if missing, ok := errors.AsType[*journal.MissingEntryError](err); ok {
		return job.NewFailure(job.TypeEngine, "%v", missing)
	}
	switch {
	case errors.Is(err, errPanic):
		return job.NewFailure(job.TypeEngine, "Tadka failed inside; the log has the details")
	case errors.Is(err, store.ErrNoBlob), errors.Is(err, value.ErrDamaged):
		return job.NewFailure(job.TypeEngine, "The job's data is lost: %v", err)
	}
	return nil
}

// storeOutcome suspends or ends the job according to outcome, and returns its record.
func (e *execution) storeOutcome(outcome *interpreter.Outcome) (*job.Job, error) {
	for _, deferral := range e.storedDeferrals {
		if deferral.SlotAt > e.jobs.now() && outcome.Is(interpreter.Cancelled) {
			_ = e.worker.connections.getRateLimiter(deferral.Target).releaseQueueEntry(e.ctx) // a failure only leaves a gap in the queue
		}
	}
	if !outcome.Is(interpreter.Aborted) {
		if err := e.saveMemo(); err != nil {
			return nil, err
		}
	}
	outcome = e.scheduleUndo(outcome)
	switch {
	case outcome == nil:
		// The next scheduled job reads this as soon as the slot is free, which is before the finalization.
		if e.job.Cause.Kind == job.CauseSchedule && !e.job.Cancelling {
			if err := cmp.Or(e.flush(), e.jobs.recordScheduledSuccess(e.ctx, e.job)); err != nil {
				return nil, err
			}
		}
		return e.endJob(job.Succeeded, outcome)
	case outcome.Is(interpreter.Suspended):
		return e.suspendJob()
	case outcome.Is(interpreter.Cancelled):
		return e.endJob(job.Cancelled, outcome)
	case outcome.Is(interpreter.Aborted):
		failure := convertToJobFailure(outcome.Cause)
		if failure == nil {
			return nil, outcome.Cause
		}
		outcome = interpreter.NewFatal(failure)
	}
	return e.endJob(job.Failed, outcome)
}

// scheduleUndo replaces an outcome that would end the job inside a rollback block
// from outside its steps. The next worker runs the undo steps, and then ends it.
func (e *execution) scheduleUndo(outcome *interpreter.Outcome) *interpreter.Outcome {
	if !outcome.IsInterrupt() {
		return outcome
	}
	var failure *job.Failure
	if outcome.Is(interpreter.Fatal) {
		failure = &outcome.Error.Failure
	}
	isRecorded, err := e.machine.RecordInterruption(failure)
	if isRecorded && failure == nil {
		err = e.worker.finalizer.cancelChildren(e.ctx, e.machine.Summarize(nil).AwaitedChildren)
	}
	switch {
	case err != nil:
		return interpreter.Abort(err)
	case isRecorded:
		return e.suspendWith(suspension{yields: true})
	}
	return outcome
}

func (e *execution) endJob(status job.Status, outcome *interpreter.Outcome) (*job.Job, error) {
	var stepError *interpreter.StepError
	if outcome != nil {
		stepError = outcome.Error
	}
	e.job.Report = e.machine.EvaluateReport()
	if len(e.job.PreviousAttempts) > 0 {
		e.worker.replayer.ledgers.remove(e.job.ID)
	}
	if len(e.job.PreviousAttempts) > 0 || e.job.ExpiryExtension > 0 {
		e.indexedColumns = nil // the index rows must last as long as this attempt
	}
	if err := e.machine.RecordReads(); err != nil {
		return nil, err
	}
	summary := e.machine.Summarize(stepError)
	var result job.Payload
	var failure *job.Failure
	var err error
	switch {
	case status == job.Succeeded:
		result, err = e.values.StoreEncoded(summary.Result)
	case stepError != nil && stepError.Masked:
		failure = stepError.Failure.Mask()
	case stepError != nil:
		failure = &stepError.Failure
		failure.Message = job.RedactTokens(failure.Message)
		failure.Body, err = e.values.StoreValue(stepError.Body)
	}
	reply, replyErr := e.values.StoreValue(summary.Reply)
	if err != nil || replyErr != nil {
		return nil, cmp.Or(err, replyErr)
	}
	var ending completion
	slotHandoff := handoff{scheduler: e.worker.scheduler}
	ended, outcomes, err := e.releaseLease(func(j *job.Job) (store.Mode, []store.Write) {
		j.Status, j.Result, j.Failure, j.Reply, j.RestartPoint = status, result, failure, reply, summary.RestartPoint
		j.FailedCount, j.MaskedResult = summary.FailedCount, e.program.MaskedResult
		j.HasChildren = j.HasChildren || summary.HasChildren
		// A halted run may have begun an effect that it did not record.
		j.IsEffectFree = !summary.HasEffects && !outcome.Halts() && (j.IsEffectFree || len(j.PreviousAttempts) == 0)
		pending := job.NewFinalization(e.program.Plan)
		isRollbackIncomplete := failure != nil && failure.Type == job.TypeUndo
		if (j.Cancelling && !isRollbackIncomplete) || status == job.Cancelled {
			j.Status, j.Result, j.Cancelling, pending.Cancel = job.Cancelled, job.Payload{}, true, summary.AwaitedChildren
		}
		j.IsBlobFree = e.isBlobFree()
		slotHandoff.selectNext(e.ctx, j)
		ending = e.worker.finalizer.buildCompletion(j, pending, slotHandoff.next)
		return ending.mode, ending.writes
	})
	if err != nil {
		slotHandoff.notifyCandidate(e.ctx)
		return nil, err
	}
	slotHandoff.notifyNext(e.ctx)
	return ended, e.worker.finalizer.runCompletionHooks(e.ctx, ended, ending, outcomes)
}

// releaseLease writes the unsaved entries, and then the job's record with no
// lease. buildWrites changes the record and returns the writes to make, the
// record's first; it is called again if one of their rows changed concurrently. The
// outcomes are those of its writes.
func (e *execution) releaseLease(buildWrites func(*job.Job) (store.Mode, []store.Write)) (*job.Job, []store.Outcome, error) {
	rows := e.jobs.rows
	for {
		var preceding []store.Write
		if len(e.journal.ListUnsaved()) > 0 {
			preceding = e.takeUnsavedWrites()
		} else {
			preceding = e.appendReportWrites(nil)
		}
		next := e.job.Clone()
		next.Lease, next.InDoubt = job.Lease{}, e.isInDoubt
		next.SetDeferrals(e.suspension.listDeferrals())
		next.JournalLength = max(next.JournalLength, e.journal.GetPosition())
		if children := e.machine.ListUnrecordedChildren(); len(children) > 0 {
			next.UnrecordedChildren = children
		}
		mode, writes := buildWrites(next)
		if mode == store.Atomic && len(preceding) > 0 {
			outcomes, err := rows.Write(e.ctx, store.InOrder, preceding...)
			if err != nil || store.FindConflict(outcomes) >= 0 {
				return nil, nil, cmp.Or(err, store.ErrConflict)
			}
			preceding = nil
		}
		outcomes, err := rows.Write(e.ctx, mode, append(preceding, writes...)...)
		conflictIndex := store.FindConflict(outcomes)
		switch {
		case err != nil:
			return nil, nil, err
		case conflictIndex < 0:
			return next, outcomes[len(preceding):], nil
		case conflictIndex > len(preceding) && mode == store.Atomic:
			continue
		case conflictIndex != len(preceding):
			return nil, nil, store.ErrConflict
		}
		current, err := job.DecodeRow(outcomes[conflictIndex].Row)
		if err == nil {
			err = e.adoptRecord(current)
		}
		if err != nil {
			return nil, nil, err
		}
	}
}
