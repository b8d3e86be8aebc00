package interpreter

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// undoRecord is a finished step that a rollback would reverse.
type undoRecord struct {
	StepIndex int
	// Names is a record of the names that the undo steps read, as the step saw them.
	Names value.Value `cbor:"-"`

	// iterations are the step's, and are set only for an Observer, whose replay uses no snapshot.
	iterations []int
}

// findUndoOwner returns the innermost loop in frames that would run undo steps, or nil.
func findUndoOwner(m *Machine, frames []*frame) *eachFrame {
	for _, f := range slices.Backward(frames[1:]) {
		if f.isRollingBack() {
			return nil
		}
		if step := m.getStep(f); hasRollback(step) && getTransactionConnection(step) == "" {
			return f.Each
		}
	}
	return nil
}

// findRollingBackFrame returns the frame whose undo steps are running, or nil.
func findRollingBackFrame(m *Machine) *frame {
	index := slices.IndexFunc(m.Frames, (*frame).isRollingBack)
	if index < 0 {
		return nil
	}
	return m.Frames[index]
}

// registerUndo captures what step's undo reads. It captures nothing else, or
// each iteration would store everything that the loop has accumulated.
func registerUndo(m *Machine, step *plan.Step) {
	owner := findUndoOwner(m, m.Frames)
	if owner == nil {
		return
	}
	outermostLoop := m.Frames[slices.IndexFunc(m.Frames, func(f *frame) bool { return f.Each != nil })]
	loopSteps := m.getStep(outermostLoop).Inner
	names, variables := value.NewRecord(), value.NewRecord()
	for _, read := range step.UndoReads {
		if read.Name == "vars" {
			captureVariables(m, step, read.Field, variables)
			names.Set("vars", variables)
			continue
		}
		blockValue, isBlockName := resolveBlockName(m, read.Name)
		source := m.program.stepsByID[read.Name]
		switch {
		case isBlockName:
			names.Set(read.Name, blockValue)
		case source != nil && loopSteps[0] <= source.Index && source.Index < loopSteps[1] && !m.program.isUndo[source.Index]:
			names.Set(read.Name, m.Outputs[source.Index])
		}
	}
	undo := &undoRecord{StepIndex: step.Index, Names: names}
	if m.observer != (noObserver{}) {
		undo.iterations = listIterations(m)
	}
	owner.Undos = append(owner.Undos, undo)
}

// captureVariables copies the variable name into target, or every variable if
// name is not one. It skips a variable that step's undo assigns itself.
func captureVariables(m *Machine, step *plan.Step, name string, target *value.Record) {
	variables := m.getVariables()
	names := []string{name}
	if _, isSet := variables.Lookup(name); !isSet && !assignsVariable(m.program.All, name) {
		names = variables.Names()
	}
	for _, name := range names {
		if !assignsVariable(m.program.All[step.Undo[0].Index:step.Inner[1]], name) {
			target.Set(name, variables.Get(name))
		}
	}
}

func assignsVariable(steps []*plan.Step, name string) bool {
	return slices.ContainsFunc(steps, func(step *plan.Step) bool {
		assign, ok := step.Do.(*plan.Assign)
		return ok && slices.ContainsFunc(assign.Entries, func(entry plan.Entry) bool { return entry.Name == name })
	})
}

// transferUndos passes a finished loop's undo records to an enclosing rollback.
func transferUndos(m *Machine, f *frame) {
	if len(f.Each.Undos) == 0 {
		return
	}
	if owner := findUndoOwner(m, m.Frames[:len(m.Frames)-1]); owner != nil {
		owner.Undos = append(owner.Undos, f.Each.Undos...)
	}
}

func startRollback(m *Machine, f *frame, cause *StepError) {
	cause.RestartPoint = job.RestartPoint{IsSet: true, Position: f.Each.StartPosition, RequiresNewKeys: true}
	f.Each.RollbackCause, f.Each.Iteration.IsActive, f.NextStep, f.Deadline = cause, false, 0, 0
	if m.FirstIgnoredFailure != f.InitialIgnoredFailure { // a restart must not resume inside the undone block
		m.FirstIgnoredFailure = cause.RestartPoint
	}
}

// runRollback runs the undo steps in reverse order, and then returns the rollback's cause.
func runRollback(m *Machine, f *frame) *Outcome {
	// No enclosing timeout interrupts a rollback, since that timeout may be its cause.
	for _, outer := range m.Frames[:slices.Index(m.Frames, f)] {
		defer func(deadline job.Instant) { outer.Deadline = deadline }(outer.Deadline)
		outer.Deadline = 0
	}
	loop := f.Each
	for len(loop.Undos) > 0 {
		undone := m.program.All[loop.Undos[len(loop.Undos)-1].StepIndex]
		outcome := m.runSteps(f, undone.Undo)
		if outcome.Is(Failed) {
			stepError := outcome.Error
			stepError.Failure.Type = job.TypeUndo
			stepError.Failure.Message = fmt.Sprintf("The undo of %s failed, so the rollback is not complete: %s", undone.Key, stepError.Failure.Message)
			if !stepError.IsRecorded {
				stepError.RestartPoint = job.RestartPoint{}
			}
			return escalateToFatal(outcome)
		}
		if outcome.Halts() {
			return outcome
		}
		loop.Undos, f.NextStep = loop.Undos[:len(loop.Undos)-1], 0
	}
	m.recorder.finishRollback(f.startMark)
	loop.RollbackCause.isRetryDeclined = true
	return loop.RollbackCause.toOutcome()
}
