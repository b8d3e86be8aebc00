package plan

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// SecretUse is a secret that something reads, and whether it also writes it back.
type SecretUse struct {
	Name    action.Secret
	Rotates bool
}

type secretSet map[action.Secret]bool

// Secrets lists the secrets that the connection's settings name, sorted.
func (c *Connection) Secrets() []SecretUse {
	secrets := secretSet{}
	secrets.addInputs(c.Settings, c.Kind.Settings)
	return secrets.list()
}

// Secrets lists those of the plan's connections, trigger and steps, sorted.
func (p *Plan) Secrets() []SecretUse {
	secrets := secretSet{}
	for _, c := range p.Connections {
		secrets.addInputs(c.Settings, c.Kind.Settings)
	}
	for _, name := range p.Trigger.Endpoint.ListSecrets() {
		secrets.add(name, false)
	}
	if poll := p.Trigger.Poll; poll != nil {
		secrets.addInputs(poll.Inputs, poll.Spec.Inputs)
	}
	for _, a := range p.actions() {
		secrets.addInputs(a.Literals, a.Spec.Inputs)
	}
	return secrets.list()
}

func (s secretSet) add(name action.Secret, rotates bool) { s[name] = s[name] || rotates }

func (s secretSet) addInputs(record *value.Record, inputs []action.Input) {
	for _, in := range inputs {
		if in.Literal || in.Fields != nil {
			s.addValue(record.Get(in.Name), in)
		}
	}
}

func (s secretSet) addValue(v value.Value, in action.Input) {
	switch v := v.(type) {
	case value.List:
		for _, item := range v {
			s.addValue(item, in)
		}
	case *value.Record:
		if in.Fields != nil {
			s.addInputs(v, in.Fields)
		} else if name := action.SecretOf(v); name != "" && in.Form != action.FormSchema {
			s.add(name, in.Rotates)
		} else {
			s.addValue(value.List(v.Values()), in)
		}
	}
}

func (s secretSet) list() (uses []SecretUse) {
	for name, rotates := range s {
		uses = append(uses, SecretUse{name, rotates})
	}
	slices.SortFunc(uses, func(a, b SecretUse) int { return cmp.Compare(a.Name, b.Name) })
	return uses
}

// Grants lists what the plan's connections, poll and steps need from AWS, each once.
func (p *Plan) Grants() []action.Grant {
	var all []action.Grant
	settings := func(name string) *value.Record {
		if c := p.Connections[name]; c != nil {
			return c.Settings
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.Connections)) {
		if c := p.Connections[name]; c.Kind.Grants != nil {
			all = append(all, c.Kind.Grants(c.Settings)...)
		}
	}
	if poll := p.Trigger.Poll; poll != nil && poll.Spec.Grants != nil && !p.outline {
		all = append(all, poll.Spec.Grants(poll.Inputs, settings(poll.Connection))...)
	}
	for _, a := range p.actions() {
		if a.Spec.Grants != nil {
			all = append(all, a.Spec.Grants(a.Literals, settings(a.Connection))...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(g action.Grant) bool {
		key := fmt.Sprintf("%q", g)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// Live yields the steps that are neither disabled nor inside one that is.
func (p *Plan) Live() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for i := 0; i < len(p.All); i++ {
			if step := p.All[i]; step.Disabled {
				i = step.Inner[1] - 1
			} else if !yield(step) {
				return
			}
		}
	}
}

// RunsOnOneWorker reports whether s is an action or a transaction, which cannot be suspended once it has begun.
func (s *Step) RunsOnOneWorker() bool {
	switch operation := s.Do.(type) {
	case *Action, *Transaction:
		return true
	case *Foreach:
		return operation.Transaction != ""
	case *Route:
		return operation.Transaction != ""
	}
	return false
}

// ListCodeActions returns the live actions that run the project's code.
func (p *Plan) ListCodeActions() []*Action {
	return slices.DeleteFunc(p.actions(), func(a *Action) bool { return !a.Spec.IsCode })
}

func (p *Plan) actions() (actions []*Action) {
	for step := range p.Live() {
		if a, ok := step.Do.(*Action); ok {
			actions = append(actions, a)
		}
	}
	return actions
}
