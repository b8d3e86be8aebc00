package interpreter

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

const (
	problemNotReached   = "is no longer reached"
	problemChangedInput = "would now be given other input"
)

// peekEntry returns the next entry that is not reads, an intent or a deferral, or nil at the end of the journal.
func (m *Machine) peekEntry() (*journal.Entry, *Outcome) {
	for {
		next, err := m.journal.Peek()
		switch {
		case next != nil && next.Kind == journal.KindIntent:
			m.openIntent = next
		case next != nil && next.Kind == journal.KindDeferred:
			m.openIntent, m.deferral = nil, next
		case next != nil && next.Kind == journal.KindInterrupted:
			return nil, interruptedOutcome
		case next != nil && next.Kind == journal.KindReads:
			if halt := skipReads(m, next); halt != nil {
				return nil, halt
			}
		default:
			return next, Abort(err)
		}
		m.journal.Advance()
	}
}

// replayEntry applies the next entry, which must have that kind and step key.
// It returns nil and no outcome at the end of the journal.
func (m *Machine) replayEntry(kind journal.Kind, stepKey string) (*journal.Entry, *Outcome) {
	next, halt := m.peekEntry()
	if next == nil {
		return nil, halt
	}
	hasKind := next.Kind == kind || (kind == journal.KindEffect && next.Kind == journal.KindPending)
	switch {
	case hasKind && m.recordedPlan != nil && hasChangedTarget(m, next):
		return nil, newMismatch(next.DescribeSteps(), "now has another action, connection or recipe")
	case hasKind && next.StepKey == stepKey:
	case stepKey == "":
		return nil, newMismatch(next.DescribeSteps(), problemNotReached)
	default:
		return nil, newMismatch(next.DescribeSteps(), fmt.Sprintf("is where the recipe now has %q", stepKey))
	}
	m.journal.Advance()
	m.applyEntry(next)
	return next, nil
}

// hasChangedTarget reports whether a step of entry acts on something else than in the recorded plan.
func hasChangedTarget(m *Machine, entry *journal.Entry) bool {
	isChanged := func(stepKey string) bool {
		recorded, current := m.recordedPlan.stepsByKey[stepKey], m.program.stepsByKey[stepKey]
		return recorded != nil && current != nil && recorded.GetTarget() != current.GetTarget()
	}
	return isChanged(entry.StepKey) || slices.ContainsFunc(entry.Children, func(children job.ChildRange) bool { return isChanged(children.StepKey) })
}

// appendEntry records and applies a new entry. It is durable after the next checkpoint.
func (m *Machine) appendEntry(entry *journal.Entry) *Outcome {
	if err := m.RecordReads(); err != nil {
		return Abort(err)
	}
	m.journal.Append(entry)
	m.applyEntry(entry)
	return nil
}

// appendDurableEntry is appendEntry followed by a checkpoint.
func (m *Machine) appendDurableEntry(entry *journal.Entry) *Outcome {
	if halt := m.appendEntry(entry); halt != nil {
		return halt
	}
	return m.effects.Checkpoint()
}

// applyEntry advances the job's clock to entry, so that a replay reads the same times.
func (m *Machine) applyEntry(entry *journal.Entry) {
	m.Clock = max(m.Clock, entry.EndedAt)
	m.replayCost += entryReplayCost
	m.openIntent, m.deferral, m.pureIterationCount = nil, nil, 0
	m.isPolling = entry.Failure == nil && (entry.Kind == journal.KindPending || (m.isPolling && entry.Kind == journal.KindTimerFired))
	if entry.Kind == journal.KindResults && entry.OutcomeUnknown {
		m.LastUnknownChildPosition = m.journal.GetPosition()
		m.UnknownCount++
	}
	if entry.Failure != nil && !m.isInTransaction() && mayHaveTakenEffect(m, entry) {
		m.LastUnknownPosition, m.HasEffects = m.journal.GetPosition(), true
		if entry.Failure.Type != action.TypeTimeout {
			m.UnknownCount++
		}
	}
	m.observer.EntryApplied(entry)
}

// mayHaveTakenEffect reports whether retrying a failed entry could repeat its
// effect. A step that timed out keeps its idempotency key, unless a rollback replaces it.
func mayHaveTakenEffect(m *Machine, entry *journal.Entry) bool {
	return entry.OutcomeUnknown || entry.Failure.Type == action.TypeUnknown ||
		(entry.Failure.Type == action.TypeTimeout && findUndoOwner(m, m.Frames) != nil)
}

// beginRecordedStep sends the buffered async calls, and marks the start of a step that uses the journal.
func (m *Machine) beginRecordedStep() *Outcome {
	if halt := flushAsyncCalls(m, true); halt != nil {
		return halt
	}
	if m.RetryCount == 0 && !m.isInTransaction() {
		m.StepPosition = m.journal.GetPosition()
	}
	return nil
}

// CheckJournalConsumed returns a *MismatchError if a replay that ended with
// outcome left an entry unread.
func (m *Machine) CheckJournalConsumed(outcome *Outcome) error {
	next, halt := m.peekEntry()
	if halt != nil {
		return halt.Cause
	}
	if next == nil && m.openIntent != nil && (m.environment.step == nil || m.openIntent.StepKey != m.environment.step.Key) {
		next = m.openIntent
	}
	if next == nil {
		return nil
	}
	problem := problemNotReached
	if stepError := outcome.getCatchableError(); stepError != nil && !stepError.Masked {
		problem += ", since " + stepError.Failure.Step + " now fails: " + stepError.Failure.Message
	}
	return &MismatchError{next.DescribeSteps(), problem}
}
