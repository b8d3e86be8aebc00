package workato

import (
	"cmp"
	"fmt"
	"strings"
)

func (t *translation) action(s *step) []*node {
	translate := translateCustomAction
	if s.operation != "__adhoc_http_action" {
		if providers[s.provider] == nil {
			return t.buildTodoStep(s, connectorName(s.provider), "Tadka has no such connector")
		}
		translate = providers[s.provider].actions[s.operation]
	}
	if translate == nil {
		return t.buildTodoStep(s, "", "the import does not translate this action")
	}
	if s.checkError != "" {
		return t.buildTodoStep(s, "", s.checkError)
	}
	todoCount := len(t.todos)
	steps := translate(t, s)
	if containsPill(steps...) {
		t.markTodo(constantHasPill)
	}
	if s.todo != "" {
		t.todos, t.before, s.notes = t.todos[:todoCount], nil, nil
		return t.buildTodoStep(s, "", s.todo)
	}
	t.reportUnusedInputs(s)
	return steps
}

const constantHasPill = "an input that must be a constant has a datapill"

// giveUp makes the current step a todo.
func (t *translation) markTodo(format string, args ...any) []*node {
	t.current.todo = cmp.Or(t.current.todo, describePills(fmt.Sprintf(format, args...)))
	return nil
}

// do is a step with an id, whose output is read as renaming says.
func (t *translation) buildAction(kind string, operand any, renames ...string) []*node {
	t.current.output = t.mapOutput(renames...)
	return []*node{mapping("id", t.getID(t.current), kind, operand)}
}

// hold is a step that puts the current one's output in a variable.
func (t *translation) storeOutput(e expr, renames ...string) []*node {
	title := t.title(t.current)
	if t.current.id != "" {
		title = t.current.id + " output"
	}
	name := t.variable(t.current, "", title)
	t.current.output = inVariable(name, t.mapOutput(renames...))
	return []*node{mapping("set", mapping(name, t.node(orEmpty(e))))}
}

// leftToDo keeps a step's name, inputs and output shape.
func (t *translation) buildTodoStep(s *step, connector, reason string) []*node {
	s.todo = reason
	if s.operation != "" {
		reason = fmt.Sprintf("%s.%s: %s", connectorName(s.provider), s.operation, reason)
	}
	t.todo(connector, reason)
	with := t.record(s.get("input"), shape{schema: s.typed(), rename: func(name string) string {
		if strings.HasSuffix(name, "schema_json") || strings.HasSuffix(name, "_schema") {
			return ""
		}
		return describePills(name)
	}})
	if code := s.get("input", "code").text(); code != "" { // Ruby or Python, in which #{…} is its own
		for i := range with.entries {
			if with.entries[i].name == "code" {
				with.entries[i].value = constant(describePills(code))
			}
		}
	}
	return []*node{mapping("id", t.getID(s), "todo", reason, "with", omitEmpty(t.node(with)), "output", t.declareTodoOutput(s))}
}

// keepOutput gives a todo the output that its step had in Workato.
func (t *translation) declareTodoOutput(s *step) *node {
	if own := s.get("input", "code_output_schema_json"); len(s.schema.fields) == 0 && !own.empty() {
		s.schema = objectWith("output", parseSchema(own))
	}
	s.output = func(path []string, _ bool) valuePath {
		if len(s.schema.fields) > 0 {
			s.schema.allow(path...)
		}
		return valuePath{path: path}
	}
	if len(s.schema.fields) == 0 {
		return nil
	}
	return s.schema.declaration(maxSchemaDepth, false)
}
