package interpreter

import (
	"fmt"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// whileFrame is the state of a `while` or a `repeat`.
type whileFrame struct {
	Iteration iteration
}

func runWhile(m *Machine, step *plan.Step, f *frame, operation *plan.While) *Outcome {
	evaluateCondition := func() (bool, *Outcome) {
		m.environment.enterStep(step)
		condition, outcome := m.evaluate(step, operation.Condition)
		return value.Truthy(condition), outcome
	}
	current := &f.While.Iteration
	for f.HasStarted = true; ; current.Index++ {
		if !current.IsActive {
			if outcome := runIterationBoundary(m, step); outcome != nil {
				return outcome
			}
			if !operation.TestAfter {
				if shouldContinue, outcome := evaluateCondition(); !shouldContinue {
					return outcome
				}
			}
			if current.Index >= operation.Limit {
				return m.raiseError(step, job.TypeLimit, fmt.Errorf("the loop went past its limit of %d passes", operation.Limit))
			}
			startIteration(m, step, f)
		}
		outcome := m.runSteps(f, operation.Steps)
		if !outcome.Halts() {
			m.recorder.finishIteration(f.iterationMark, outcome.Is(Failed), false)
		}
		if outcome.Is(Break) {
			return nil
		}
		if outcome != nil && !outcome.Is(Next) {
			return outcome
		}
		current.IsActive = false
		if operation.TestAfter {
			if shouldContinue, outcome := evaluateCondition(); !shouldContinue {
				return outcome
			}
		}
	}
}
