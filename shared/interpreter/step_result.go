package interpreter

import (
	"errors"
	"fmt"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

func evaluateMessage(m *Machine, step *plan.Step, expression plan.Expr) (string, *Outcome) {
	input, outcome := m.evaluateInput(step, expression)
	if outcome != nil {
		return "", outcome
	}
	message, err := value.Text(input)
	if err != nil {
		return "", m.raiseError(step, job.TypeFormula, err)
	}
	return message, nil
}

func runLog(m *Machine, step *plan.Step, operation *plan.Log) (value.Value, *Outcome) {
	message, outcome := evaluateMessage(m, step, operation.Message)
	if outcome != nil {
		return nil, outcome
	}
	m.effects.Log(step, message)
	return value.String(message), nil
}

func runFail(m *Machine, step *plan.Step, operation *plan.Fail) *Outcome {
	message, outcome := evaluateMessage(m, step, operation.Message)
	if outcome != nil {
		return outcome
	}
	return m.raiseError(step, job.TypeFail, errors.New(message))
}

func runRespond(m *Machine, step *plan.Step, operation *plan.Respond) *Outcome {
	reply, outcome := m.evaluateInput(step, operation.Reply)
	if outcome != nil {
		return outcome
	}
	if _, err := job.Encode(reply); err != nil {
		return m.raiseError(step, job.TypeLimit, err)
	}
	m.Reply = reply
	return nil
}

func runReturn(m *Machine, step *plan.Step, operation *plan.Return) *Outcome {
	if operation.Result == nil {
		return returnOutcome
	}
	result, outcome := m.evaluateInput(step, operation.Result)
	if outcome != nil {
		return outcome
	}
	result, err := m.program.Result.Conform(result, m.program.Zone)
	if mismatch, ok := errors.AsType[*value.Mismatch](err); ok {
		err = fmt.Errorf("%s: result %w", m.program.Name, mismatch)
		if mismatch.Path == "" {
			err = fmt.Errorf("%s: the result %s", m.program.Name, mismatch.Problem)
		}
	}
	if err != nil {
		return m.raiseError(step, job.TypeSchema, err)
	}
	m.result, err = job.Encode(result)
	if err != nil {
		return m.raiseError(step, job.TypeLimit, err)
	}
	return returnOutcome
}
