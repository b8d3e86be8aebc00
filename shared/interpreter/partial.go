package interpreter

import (
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// A batch action can fail after some of its items have succeeded. Its output
// then lists them, and the action receives that output when a retry or a restart
// runs it again, so that it sends only the other items.

// isPartialFailure reports whether entry is a failure of e, a non-idempotent
// action, whose output counts a succeeded item.
func isPartialFailure(m *Machine, e *effect, entry *journal.Entry) (bool, *Outcome) {
	_, isAction := e.step.Do.(*plan.Action)
	if !isAction || e.isIdempotent || entry == nil || entry.Kind != journal.KindEffect || entry.Failure == nil {
		return false, nil
	}
	output, err := m.values.LoadValue(entry.Output)
	record, isRecord := output.(*value.Record)
	if !isRecord {
		return false, Abort(err)
	}
	succeededCount, _ := record.Get("succeeded_count").(value.Int)
	return succeededCount > 0, nil
}

// inheritPartialOutput takes the output of record, which e replaces, if that is a partial failure.
func inheritPartialOutput(m *Machine, e *effect, record *journal.Record) *Outcome {
	isPartial, halt := isPartialFailure(m, e, record.Entry)
	if isPartial && record.Step.GetTarget() == e.step.GetTarget() {
		e.partialOutput = &record.Entry.Output
	}
	return halt
}
