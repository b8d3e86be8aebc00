package workato

import (
	"cmp"
	"slices"
	"strings"
)

func init() {
	registerProvider("workato_variable workato_list", provider{actions: map[string]actionTranslator{
		"declare_variable": (*translation).declareVariables, "update_variables": (*translation).updateVariables,
		"declare_list": (*translation).declareList, "insert_to_list insert_to_list_batch clear_list": (*translation).changeList,
		"create_list": (*translation).createList, "accumulate_list_items": (*translation).accumulate,
	}})
}

// variable names what a step declares. Workato's variables belong to their step, and ours to the job.
func (t *translation) variable(s *step, key, title string) string {
	if s.variables[key] == "" {
		s.variables[key] = t.ids.claimName(title, "variable")
	}
	return s.variables[key]
}

// inVariable is an output that a variable holds.
func inVariable(name string, inner output) output {
	return func(path []string, readsWhole bool) valuePath {
		at := inner(path, readsWhole)
		at.root, at.path = "vars", slices.Concat([]string{pathNonNil, name}, withoutMarks(at.path))
		return at
	}
}

func (s *step) declaredVariables() *field { return parseSchema(s.get("input", "variables", "schema")) }

func (t *translation) declareVariables(s *step) []*node {
	given, values := s.takeInput("variables").get("data"), mapping()
	s.schema = s.declaredVariables()
	for name := range given.entries() {
		s.schema.allow(name)
	}
	for _, f := range s.schema.fields {
		e := t.value(given.get(f.name).or(f.fallback), shape{schema: f})
		variable := t.variable(s, f.name, f.name)
		put(values, variable, cmp.Or(t.node(t.encodeAssignment(variable, e)), plain("null")))
	}
	s.calls = t.asyncSources()
	s.output = func(path []string, readsWhole bool) valuePath {
		if len(path) == 0 || s.variables[path[0]] == "" {
			return t.reportMissingOutput(path)
		}
		return inVariable(s.variables[path[0]], t.mapOutput("", ""))(path[1:], readsWhole)
	}
	if omitEmpty(values) == nil {
		return t.markTodo("it declares no variable")
	}
	return []*node{mapping("set", values)}
}

// declaration finds the step that a reference of the form uuid:as, perhaps with :variable, names.
func (t *translation) declaration(reference string) (s *step, variable string) {
	parts := append(strings.SplitN(strings.TrimSpace(reference), ":", 3), "", "")
	if s = t.handles[parts[1]]; s == nil {
		if i := slices.IndexFunc(t.all, func(s *step) bool { return parts[0] != "" && s.get("uuid").text() == parts[0] }); i >= 0 {
			s = t.all[i]
		}
	}
	return s, parts[2]
}

func (t *translation) updateVariables(s *step) []*node {
	values := mapping()
	for reference := range strings.Lines(s.takeInput("name").text()) {
		declared, name := t.declaration(reference)
		if declared == nil || name == "" {
			return t.markTodo("the variable %s is not declared in this recipe", strings.TrimSpace(reference))
		}
		given := s.get("input", name)
		if s.taken[name] = true; name == "name" || given.empty() {
			s.taken["variables"], given = true, s.get("input", "variables", name)
		}
		e := t.value(given, shape{schema: declared.declaredVariables().at(name)})
		if variable := t.variable(declared, name, name); child(values, variable) == nil {
			put(values, variable, t.node(t.encodeAssignment(variable, e)))
		}
		declared.calls = append(declared.calls, t.asyncSources()...)
	}
	if omitEmpty(values) == nil {
		return nil
	}
	return []*node{mapping("set", values)}
}

// listVariable gives the name and the type of the list that a step declares.
func (t *translation) listVariable(s *step) (string, *field) {
	list := parseSchema(s.get("input", "list_item_schema_json").or(s.get("input", "list_item", "schema")))
	list.kind = kindArray
	name := t.variable(s, "", cmp.Or(s.get("input", "name").text(), "items"))
	s.schema, s.output = objectWith("list_items", list), inVariable(name, t.mapOutput("list_items", ""))
	return name, list
}

func (t *translation) declareList(s *step) []*node {
	s.takeInput("name")
	name, schema := t.listVariable(s)
	items := t.value(s.takeInput("list_items"), shape{schema: schema})
	if items.absent() || s.takeInput("list_items").empty() {
		items = listOf()
	}
	s.calls = append(s.calls, t.asyncSources()...)
	return []*node{mapping("set", mapping(name, t.node(items)))}
}

func (t *translation) changeList(s *step) []*node {
	declared, _ := t.declaration(s.takeInput("name").text())
	if declared == nil || declared.operation != "declare_list" {
		return t.markTodo("its list is not declared in this recipe")
	}
	name, schema := t.listVariable(declared)
	kind, added := "set", listOf()
	switch s.operation {
	case "insert_to_list":
		kind, added = "append", t.fields(s.takeInput("list_item"), shape{schema: schema.at(pathItem)})
	case "insert_to_list_batch":
		kind, added = "append_all", t.value(s.takeInput("list_items"), shape{schema: schema})
	}
	declared.calls = append(declared.calls, t.asyncSources()...)
	if s.takeInput("location").text() == "start" && kind != "set" {
		if kind == "append" {
			added = listOf(added)
		}
		kind, added = "set", added.orEmptyList().then(" + vars."+name+".to_a", kindArray)
	}
	return []*node{mapping(kind, mapping(name, t.node(added)))}
}

func (t *translation) createList(s *step) []*node {
	size := t.translateLeaf(s.takeInput("size")).as(kindInteger)
	return t.storeOutput(size.then(".times.map { |index| {index: index} }", kindArray), "list", "")
}

func (t *translation) accumulate(s *step) []*node {
	// Steps that give the same name add to one list.
	first := t.all[slices.IndexFunc(t.all, func(other *step) bool {
		return other.operation == s.operation && other.get("input", "name").text() == s.takeInput("name").text()
	})]
	name, schema := t.listVariable(first)
	s.schema, s.output = first.schema, first.output
	item := t.fields(s.takeInput("list_item").get("data"), shape{schema: schema.at(pathItem)})
	s.calls = t.asyncSources()
	return []*node{mapping("append", mapping(name, t.node(item)))}
}
