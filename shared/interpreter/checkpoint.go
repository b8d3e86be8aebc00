package interpreter

import (
	"bytes"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
)

// runPendingCheckpoint makes the last step durable if it has `checkpoint: true`.
func runPendingCheckpoint(m *Machine) *Outcome {
	if m.PendingCheckpoint == 0 {
		return nil
	}
	step := m.program.All[m.PendingCheckpoint-1]
	if halt := m.beginRecordedStep(); halt != nil {
		return halt
	}
	var output job.Encoded
	if _, isAssign := step.Do.(*plan.Assign); isAssign {
		var err error
		output, err = job.Encode(m.Outputs[step.Index])
		if err != nil {
			return escalateToFatal(m.raiseError(step, job.TypeLimit, err))
		}
	}
	entry, halt := m.replayEntry(journal.KindCheckpoint, step.Key)
	switch {
	case halt != nil:
	case entry == nil:
		halt = recordCheckpoint(m, step, output)
	case entry.Output.Blob == "" && !bytes.Equal(entry.Output.Data, output.Data):
		halt = newMismatch(step.Key, "now gives another value")
	}
	if halt == nil {
		m.PendingCheckpoint = 0
		m.saveResumePoint()
	}
	return halt
}

func recordCheckpoint(m *Machine, step *plan.Step, output job.Encoded) *Outcome {
	entry := &journal.Entry{Kind: journal.KindCheckpoint, StepKey: step.Key, EndedAt: m.effects.Now()}
	if halt := m.effects.CheckInterrupts(); halt != nil {
		return halt
	}
	var err error
	entry.Output, err = m.values.StoreEncoded(output)
	if err != nil {
		return Abort(err)
	}
	return m.appendDurableEntry(entry)
}

// escalateToFatal turns a Failed outcome into one that no handler catches.
func escalateToFatal(outcome *Outcome) *Outcome {
	if outcome.Is(Failed) {
		return &Outcome{Kind: Fatal, Error: outcome.Error}
	}
	return outcome
}
