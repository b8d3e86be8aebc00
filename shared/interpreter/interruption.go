package interpreter

import (
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

// A cancel, the job's timeout or its memory limit can halt a job anywhere. If a
// rollback block has finished steps then, the worker records a KindInterrupted
// entry. Every replay stops at the first step boundary or effect that meets the
// entry, so all agree on the steps to undo, and runs their undo steps.

// interruptedOutcome unwinds a replay that has met a KindInterrupted entry.
var interruptedOutcome = &Outcome{Kind: Cancelled}

func (f *frame) hasUndos() bool { return f.Each != nil && len(f.Each.Undos) > 0 }

// IsRollingBack reports whether undo steps are running or due, which a cancel must not stop.
func (m *Machine) IsRollingBack() bool { return m.isInterrupted || findRollingBackFrame(m) != nil }

// IsInUndoableAction reports whether an action inside a rollback block has had an
// effect and has no result yet. A cancel waits for it, or its undo would not run.
func (m *Machine) IsInUndoableAction() bool {
	hasEffect := m.isPolling || (m.deferral != nil && hasPartialEffect(m.deferral))
	return hasEffect && findUndoOwner(m, m.Frames) != nil
}

// RecordInterruption appends the entry after which the next run undoes the
// finished steps of rollback blocks, and then ends with failure, or as cancelled
// if that is nil. It returns false, and appends nothing, if there is nothing to undo.
func (m *Machine) RecordInterruption(failure *job.Failure) (bool, error) {
	collectBranchUndos(m)
	index := slices.IndexFunc(m.Frames, (*frame).hasUndos)
	if index < 0 || m.IsRollingBack() {
		return false, nil
	}
	if next, err := m.journal.Peek(); next != nil || err != nil {
		return false, err
	}
	if halt := checkRollback(m, m.getStep(m.Frames[index]), &StepError{}); halt != nil {
		return false, halt.Cause // after a conflict nothing is undone
	}
	if err := m.RecordReads(); err != nil {
		return false, err
	}
	m.journal.Append(&journal.Entry{Kind: journal.KindInterrupted, EndedAt: m.effects.Now(), Failure: failure})
	m.isInterrupted = true
	return true, nil
}

// pollEffects is the check at each boundary of a step or an iteration.
func pollEffects(m *Machine) *Outcome {
	if !m.isInTransaction() && slices.ContainsFunc(m.Frames, (*frame).hasUndos) {
		next, halt := peekUnreadEntry(m)
		if halt != nil {
			return halt
		}
		if next != nil && next.Kind == journal.KindInterrupted {
			return interruptedOutcome
		}
	}
	return m.effects.Poll()
}

// undoInterruptedBlocks consumes the KindInterrupted entry, and rolls back each enclosing block, innermost first.
func undoInterruptedBlocks(m *Machine) *Outcome {
	entry, err := m.journal.Peek()
	if err != nil {
		return Abort(err)
	}
	m.journal.Advance()
	collectBranchUndos(m)
	for _, f := range m.Frames {
		f.Fork = nil
	}
	m.isInterrupted, m.Clock = true, max(m.Clock, entry.EndedAt)
	m.openIntent, m.deferral, m.awaitedChildren, m.isInWait, m.isPolling = nil, nil, nil, false, false
	m.RetryCount, m.RetryAt, m.EffectKey, m.ReusedFailure, m.PartialOutput = 0, 0, nil, nil, nil
	m.PendingCheckpoint, m.BufferedCalls, m.BufferedBytes = 0, nil, 0
	result := &Outcome{Kind: Cancelled, Error: &StepError{Failure: *job.NewCancelFailure()}}
	if entry.Failure != nil {
		result = NewFatal(entry.Failure)
	}
	for index := len(m.Frames) - 1; index > 0; index-- {
		f := m.Frames[index]
		if !f.hasUndos() {
			continue
		}
		m.Frames, m.depth = m.Frames[:index+1], index+1
		startRollback(m, f, result.Error)
		outcome := runRollback(m, f)
		reportRouteState(m, m.getStep(f), f, outcome)
		if outcome.Halts() {
			return outcome
		}
	}
	return result
}
