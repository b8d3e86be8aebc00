package interpreter

import (
	"cmp"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// effect is one run of a step whose outcome the journal records.
type effect struct {
	kind         journal.Kind
	step         *plan.Step
	input        value.Value
	inputHash    uint64
	isIdempotent bool
	// transaction is set if the effect is a transaction, whose input is its statements.
	transaction *transactionRun
	// isSameAsRecorded is set if the effect resumes a failed one with the same input.
	isSameAsRecorded bool
	// partialOutput is the output of an earlier run that succeeded for some items, or nil.
	partialOutput *job.Payload
	// output is set if the effect ran, and saves decoding its entry.
	output value.Value
}

// prepareEffect starts a recorded step and evaluates its input.
func prepareEffect(m *Machine, step *plan.Step, expression plan.Expr) (*effect, *Outcome) {
	if halt := m.beginRecordedStep(); halt != nil {
		return nil, halt
	}
	input, outcome := m.evaluateInput(step, expression)
	if outcome != nil {
		return nil, outcome
	}
	return newEffect(m, step, input)
}

func newEffect(m *Machine, step *plan.Step, input value.Value) (*effect, *Outcome) {
	encoded, err := job.Encode(input)
	if err != nil {
		return nil, m.raiseError(step, job.TypeLimit, err)
	}
	isIdempotent := step.Idempotent != nil && *step.Idempotent
	return &effect{kind: journal.KindEffect, step: step, input: input, inputHash: xxhash.Sum64(encoded.Data), isIdempotent: isIdempotent}, nil
}

// describeInput returns the start of the effect's input as JSON.
func (e *effect) describeInput(m *Machine) string {
	if e.transaction != nil {
		return e.transaction.describeStatements()
	}
	return describeInput(m, e.step, e.input)
}

// resolveEntry returns the effect's entry: from the journal, from an earlier
// attempt, or else as perform completes it.
func (e *effect) resolveEntry(m *Machine, perform func(*journal.Entry) *Outcome) (*journal.Entry, *Outcome) {
	e.output = nil
	if m.isInTransaction() {
		m.transaction.describeStatement(m, e)
	}
	entry, halt := m.replayEntry(e.kind, e.step.Key)
	// A transaction's input is verified statement by statement.
	if entry != nil && m.recordedPlan != nil && e.transaction == nil && entry.InputHash != e.inputHash {
		return nil, newMismatch(entry.StepKey, problemChangedInput)
	}
	if entry == nil && halt == nil {
		entry, halt = e.createEntry(m, perform)
	}
	if halt != nil || m.isInTransaction() {
		return entry, halt
	}
	m.EffectKey = &entry.Key
	isPartial, halt := isPartialFailure(m, e, entry)
	if halt != nil {
		return nil, halt
	}
	if isPartial {
		m.PartialOutput = &entry.Output
	}
	if entry.Supersedes != 0 && entry.Attempt == len(m.job.PreviousAttempts) {
		consumeRecord(m, entry.Supersedes-1, entry.InputHash)
	}
	if entry.Reused && entry.Failure != nil {
		m.ReusedFailure = entry
	}
	if entry.IsRewrite {
		markRewritten(m, e)
	}
	if entry.IsUndone {
		markReusedUndone(m)
	}
	if e.transaction == nil { // a transaction is recorded after its statements
		halt = m.recorder.recordEffect(m, e, entry)
	}
	return entry, halt
}

// resolveResult returns the output of an effect that has one entry, for which it calls perform if it must run.
func (e *effect) resolveResult(m *Machine, perform func(job.EffectKey) (Result, *Outcome)) (value.Value, *Outcome) {
	entry, halt := e.resolveEntry(m, func(entry *journal.Entry) *Outcome {
		result, halt := perform(entry.Key)
		if halt != nil {
			return halt
		}
		return e.storeResult(m, entry, result)
	})
	if halt != nil {
		return nil, halt
	}
	return e.loadResult(m, entry)
}

func (e *effect) createEntry(m *Machine, perform func(*journal.Entry) *Outcome) (*journal.Entry, *Outcome) {
	entry := &journal.Entry{Kind: e.kind, StepKey: e.step.Key, InputHash: e.inputHash, StartedAt: m.effects.Now(), Key: newEffectKey(m, e.step)}
	if m.openIntent != nil && m.openIntent.StepKey != e.step.Key {
		return nil, newMismatch(m.openIntent.StepKey, problemNotReached)
	}
	var reused *journal.Record
	switch {
	case m.isInTransaction():
	case m.ReusedFailure != nil: // a retry does not send what the earlier attempt gave up on
		entry.Key, reused = m.ReusedFailure.Key, &journal.Record{Entry: m.ReusedFailure}
	case m.EffectKey != nil:
		entry.Key, e.partialOutput = *m.EffectKey, m.PartialOutput
	default:
		decision, key, halt := matchEffect(m, e, entry.Key)
		if halt != nil {
			return nil, halt
		}
		entry.Key, e.isSameAsRecorded = key, decision.Verdict == journal.RunWithKey && decision.Record.InputHash == e.inputHash
		entry.IsRewrite = isRewrite(e, decision)
		if decision.Record != nil {
			entry.Supersedes = decision.Record.ID + 1
			if halt := inheritPartialOutput(m, e, decision.Record); halt != nil {
				return nil, halt
			}
		}
		if decision.Verdict == journal.Reuse {
			reused = decision.Record
		}
	}
	halt := cmp.Or(applyDeferral(m, e), Abort(m.RecordReads()))
	if halt != nil {
		return nil, halt
	}
	if reused == nil {
		halt = perform(entry)
		entry.EndedAt = m.effects.Now()
	} else {
		copyOutcome(entry, reused.Entry)
		entry.IsUndone = reused.IsUndone
		if e.transaction != nil {
			halt = e.transaction.reuse(m, entry, reused)
		}
	}
	if halt != nil {
		return nil, halt
	}
	return entry, m.appendEntry(entry)
}

func newEffectKey(m *Machine, step *plan.Step) job.EffectKey {
	return job.EffectKey{Generation: m.journal.GetKeyGeneration(m.program.isRepeatable[step.Index]), Ordinal: m.RunCounts[step.Index], Branch: m.branch.id}
}

// storeResult writes result into entry.
func (e *effect) storeResult(m *Machine, entry *journal.Entry, result Result) *Outcome {
	if result.StartedAt != 0 {
		entry.StartedAt = result.StartedAt
	}
	if result.ResumeAt != 0 {
		entry.Kind, entry.Until = journal.KindPending, result.ResumeAt
	}
	entry.Failure, entry.OutcomeUnknown, entry.IsEffectFree = result.Failure, result.OutcomeUnknown, result.IsEffectFree
	entry.Log = result.Log
	var err error
	if result.AppendedState != nil {
		entry.ConnectorState, err = m.values.StoreValue(result.AppendedState)
		if err != nil {
			entry.Failure = &job.Failure{Type: job.TypeLimit, Message: job.TruncateText(err.Error(), job.MaxMessageBytes)}
			return findHalt(err)
		}
	}
	if result.FailureBody != nil {
		entry.Failure.Body, err = m.values.StoreValue(result.FailureBody)
		if err != nil {
			return Abort(err)
		}
	}
	if result.Output == nil {
		entry.Output = result.StoredOutput
		if entry.Failure != nil && e.partialOutput != nil { // the next run needs it too
			entry.Output = *e.partialOutput
		}
		return nil
	}
	encoded, err := job.Encode(result.Output)
	if err != nil {
		entry.Failure = job.NewFailure(job.TypeLimit, "The step ran, but its output cannot be kept: %v", err)
		return nil
	}
	e.output = result.Output
	entry.Output, err = m.values.StoreEncoded(encoded)
	return Abort(err)
}

// loadResult returns the output and the failure that entry records.
func (e *effect) loadResult(m *Machine, entry *journal.Entry) (value.Value, *Outcome) {
	output := e.output
	if output == nil {
		var err error
		output, err = m.values.LoadValue(entry.Output)
		if err != nil {
			return nil, Abort(err)
		}
	}
	if entry.Failure != nil {
		return output, m.raiseRecordedFailure(e.step, entry.Failure)
	}
	return output, nil
}
