package interpreter

import (
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// ifFrame is the state of an `if`.
type ifFrame struct {
	// BranchIndex is the selected branch, or the number of branches for `else`.
	BranchIndex int
}

func runIf(m *Machine, step *plan.Step, f *frame, operation *plan.If) *Outcome {
	if !f.HasStarted {
		for f.If.BranchIndex = 0; f.If.BranchIndex < len(operation.Branches); f.If.BranchIndex++ {
			condition, outcome := m.evaluateInput(step, operation.Branches[f.If.BranchIndex].When)
			if outcome != nil {
				return outcome
			}
			if value.Truthy(condition) {
				break
			}
		}
		f.HasStarted = true
	}
	if f.If.BranchIndex == len(operation.Branches) {
		return m.runSteps(f, operation.Else)
	}
	return m.runSteps(f, operation.Branches[f.If.BranchIndex].Steps)
}
