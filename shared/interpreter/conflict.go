package interpreter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxRecordedInputBytes is how much of an input is kept to compare, and maxShownInputBytes how much a message shows.
	maxRecordedInputBytes = 4 << 10
	maxShownInputBytes    = 400
	maxShownItemBytes     = 80
	maskedInput           = "[masked]"

	reasonRolledBack = "an earlier attempt rolled its block back and handled the failure, and the block now runs differently"
)

// isMasked reports whether the job, step, or a block around it, is masked.
func isMasked(m *Machine, step *plan.Step) bool {
	return step.Masked || m.job.Masked || slices.ContainsFunc(m.Frames[1:], func(f *frame) bool { return m.getStep(f).Masked })
}

// describeInput returns the start of input as JSON, unless it is masked.
func describeInput(m *Machine, step *plan.Step, input value.Value) string {
	if isMasked(m, step) {
		return maskedInput
	}
	if encoded, err := job.Encode(input); err != nil || len(encoded.Blobs) > 0 {
		return "(a value that holds a file or a streamed list)"
	}
	data, _ := value.AppendJSON(nil, input) // it is in memory
	return text.TruncateBytes(string(data), maxRecordedInputBytes)
}

// describeIterations names the iterations around step, outermost first.
func describeIterations(m *Machine, step *plan.Step) string {
	var description strings.Builder
	for _, f := range m.Frames[1:] {
		iteration := f.getIteration()
		if iteration == nil || !iteration.IsActive {
			continue
		}
		fmt.Fprintf(&description, ", iteration %d of %s", iteration.Index, m.getStep(f).Key)
		if f.Each != nil {
			fmt.Fprintf(&description, " (item %s)", text.TruncateBytes(describeInput(m, step, f.Each.Item), maxShownItemBytes))
		}
	}
	return description.String()
}

// truncateAtDifference shortens two texts so that their first difference remains visible.
func truncateAtDifference(a, b string) (string, string) {
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	if start := common - maxShownInputBytes/2; start > 0 {
		a, b = "…"+strings.ToValidUTF8(a[start:], ""), "…"+strings.ToValidUTF8(b[start:], "")
	}
	return text.TruncateBytes(a, maxShownInputBytes), text.TruncateBytes(b, maxShownInputBytes)
}

// raiseConflict ends the job with restart_conflict before e. record, which may
// be nil, is the earlier effect. The conflict is not a journal entry, so the
// next restart decides again.
func raiseConflict(m *Machine, e *effect, reason string, record *journal.Record) *Outcome {
	message := fmt.Sprintf("Restart conflict at %s%s: %s.", e.step.Key, describeIterations(m, e.step), reason)
	canReuse := record != nil && record.Step.GetTarget() == e.step.GetTarget()
	subject := "it"
	if e.transaction != nil && record != nil {
		isReusable, halt := e.transaction.tryOnRecord(m, record, false)
		if halt != nil {
			return halt
		}
		canReuse, subject = canReuse && isReusable, "the whole transaction again, including statements that it has already committed,"
	}
	if record != nil {
		recordedInput, newInput := truncateAtDifference(record.InputText, e.describeInput(m))
		if record.Step.GetTarget() != e.step.GetTarget() || record.Step.Key != e.step.Key {
			message += fmt.Sprintf(" Recorded step: %s (%s).", record.Step.Key, strings.TrimSpace(record.Step.GetTarget()))
		}
		message += fmt.Sprintf(" Recorded input: %s. New input: %s.", recordedInput, newInput)
	}
	message += " The step has not run. Restart with `--on-conflict rerun` to run " + subject + " with the new input"
	if canReuse {
		message += ", or `--on-conflict reuse` to take the recorded output"
	}
	outcome := newConflict(e.step, message)
	// In a `catch`, the next restart first tries the caught step again, which may make this one unnecessary.
	if point, ok := locateCaughtFailure(m); ok && findRollingBackFrame(m) == nil {
		outcome.Error.RestartPoint = point
	}
	return outcome
}

func newConflict(step *plan.Step, message string) *Outcome {
	return NewFatal(&job.Failure{Type: job.TypeRestartConflict, Message: job.TruncateText(message, job.MaxMessageBytes), Step: step.Key, Line: step.Line})
}

// checkRollback raises a conflict instead of a rollback that cannot be complete,
// because an earlier attempt did work in the block that this one has not reached.
func checkRollback(m *Machine, step *plan.Step, cause *StepError) *Outcome {
	if m.job.GetConflictPolicy() != job.FailOnConflict || len(m.job.PreviousAttempts) == 0 {
		return nil
	}
	if next, halt := peekUnreadEntry(m); next != nil || halt != nil {
		return halt
	}
	matcher, halt := getMatcher(m)
	if matcher == nil {
		return halt
	}
	path, _, halt := buildPath(m, step)
	record := matcher.FindUnreachedUndo(step.Index, path)
	if record == nil || halt != nil {
		return halt
	}
	failure, input := &cause.Failure, record.InputText
	if cause.Masked || isMasked(m, step) {
		failure, input = failure.Mask(), maskedInput
	}
	outcome := newConflict(step, fmt.Sprintf("Restart conflict at %s: %s failed (%s), but a rollback cannot undo %s with input %s, which an earlier attempt ran "+
		"and this one has not reached. Nothing has been undone. Repair the failure and restart, or restart with `--on-conflict rerun` to roll back without it",
		step.Key, failure.Step, failure.Message, record.Step.Key, text.TruncateBytes(input, maxShownInputBytes)))
	outcome.Error.RestartPoint = cause.RestartPoint
	return outcome
}
