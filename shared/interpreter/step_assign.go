package interpreter

import (
	"fmt"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// maxListItems is the maximum length of a variable that is appended to.
const maxListItems = 5_000_000

func runAssign(m *Machine, step *plan.Step, operation *plan.Assign) (value.Value, *Outcome) {
	assigned := value.NewRecord()
	for _, entry := range operation.Entries {
		result, outcome := m.evaluate(step, entry.Value)
		if outcome != nil {
			return nil, outcome
		}
		if result == value.Value(value.Clear) {
			result = nil
		}
		if result != value.Value(value.Skip) {
			assigned.Set(entry.Name, result)
		}
	}
	m.observer.InputEvaluated(assigned)
	variables := m.getVariables().Clone()
	for name, result := range assigned.All() {
		if operation.Mode != plan.Set {
			var err error
			result, err = appendToVariable(m, name, variables.Get(name), result, operation.Mode)
			if err != nil {
				return nil, m.raiseError(step, job.TypeFormula, err)
			}
		}
		variables.Set(name, result)
	}
	m.Variables = variables
	return assigned, nil
}

// appendToVariable returns current with added appended.
func appendToVariable(m *Machine, name string, current, added value.Value, mode plan.AssignMode) (value.Value, error) {
	items, err := collectItems(current)
	if err != nil {
		return nil, fmt.Errorf("cannot append to vars.%s: %w", name, err)
	}
	newItems := value.List{added}
	if mode == plan.AppendAll {
		newItems, err = collectItems(added)
		if err != nil {
			return nil, fmt.Errorf("cannot append all to vars.%s: %w", name, err)
		}
	}
	if len(items)+len(newItems) > maxListItems {
		return nil, fmt.Errorf("vars.%s may hold at most %d items", name, maxListItems)
	}
	return m.environment.cache.Appender.AppendItems(items, newItems), nil
}

// collectItems reads a list into memory. Null has no items.
func collectItems(list value.Value) (value.List, error) {
	if sequence, ok := list.(value.Sequence); ok {
		return value.Collect(sequence)
	}
	if list != nil {
		return nil, fmt.Errorf("%s is not a list", value.Describe(list))
	}
	return nil, nil
}
