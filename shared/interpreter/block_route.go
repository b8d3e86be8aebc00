package interpreter

import (
	"fmt"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// drawsPerRule separates the random draws of one rule's `when` from the next rule's.
const drawsPerRule = 1 << 20

// routeFrame is the state of one message of a `route`.
type routeFrame struct {
	RuleIndex int
	// IsInRule is set while the steps of the rule at RuleIndex run.
	IsInRule     bool
	MatchedRules []string
}

func (r *routeFrame) listMatchedRules() value.List {
	names := make(value.List, len(r.MatchedRules))
	for i, name := range r.MatchedRules {
		names[i] = value.String(name)
	}
	return names
}

// runRules runs each rule that the current message matches.
func runRules(m *Machine, step *plan.Step, f *frame) *Outcome {
	rules, route := step.Do.(*plan.Route).Rules, &f.Each.Route
	for ; route.RuleIndex < len(rules); route.RuleIndex++ {
		rule := rules[route.RuleIndex]
		if !route.IsInRule {
			matches, outcome := matchRule(m, step, f.Each, rule)
			if outcome != nil {
				return outcome
			}
			if !matches {
				continue
			}
			route.IsInRule, f.NextStep = true, 0
		}
		if outcome := m.runSteps(f, rule.Steps); outcome != nil {
			return outcome
		}
		route.IsInRule = false
	}
	return nil
}

// matchRule evaluates rule's `when` and, if it holds, converts the message to rule's schema.
func matchRule(m *Machine, step *plan.Step, loop *eachFrame, rule plan.Rule) (bool, *Outcome) {
	var err error
	loop.Item, err = loop.getItem(loop.Iteration.Index, false) // without the previous rule's conversion
	if err != nil {
		return false, Abort(err)
	}
	if rule.When != nil {
		m.environment.enterStep(step)
		m.environment.drawCount = loop.Route.RuleIndex * drawsPerRule
		condition, outcome := m.evaluate(step, rule.When)
		if !value.Truthy(condition) {
			return false, outcome
		}
	}
	loop.Route.MatchedRules = append(loop.Route.MatchedRules, rule.Name)
	loop.Item, err = rule.Schema.Conform(loop.Item, m.program.Zone)
	if err != nil {
		return false, m.raiseError(step, job.TypeSchema, fmt.Errorf("message %d does not fit the rule %s: %w", loop.Iteration.Index, rule.Name, err))
	}
	return true, nil
}
