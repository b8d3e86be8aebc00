package workato

import (
	"slices"
	"strings"
)

// projection says where one field of a Workato step's output is in the output of its translation.
type projection struct {
	name, kind string
	// path starts at the value of the enclosing projection, or at an item of it.
	path []string
	// fields describe a record, or the items of a list. With none, both outputs have the same keys below path.
	fields []projection
	// findField resolves a name that fields lacks.
	findField func(name string) (projection, bool)
	// buildRecord, if set, returns the formula that converts a whole record. By default it is built from fields.
	buildRecord func(record string) string
	// stored is evaluated right after the step, and replaces path. It has Workato's keys. Only a top-level field may have it.
	stored *expr
	// replacement is a value that does not depend on the output. Only a top-level field may have it.
	replacement *expr
}

// project returns a projection whose path is written as splitPath reads it.
func project(name, path, kind string, fields ...projection) projection {
	return projection{name: name, path: splitPath(path), kind: kind, fields: fields}
}

func projectStored(name string, value expr, fields ...projection) projection {
	return projection{name: name, kind: value.kind, stored: &value, fields: fields}
}

// projectInput returns a projection for an output that repeats an input.
func projectInput(name string, input expr) projection {
	if _, isFixed := input.fixed(); isFixed || input.isScalar() {
		return projection{name: name, replacement: &input}
	}
	return projectStored(name, orEmpty(input))
}

// call appends method calls to the path.
func (p projection) call(methods ...string) projection {
	p.path = slices.Clone(p.path)
	for _, method := range methods {
		p.path = append(p.path, pathCall+method)
	}
	return p
}

func (p projection) isReshaped() bool { return p.fields != nil || p.findField != nil }

func (p projection) getField(name string) (projection, bool) {
	if index := slices.IndexFunc(p.fields, func(f projection) bool { return f.name == name }); index >= 0 {
		return p.fields[index], true
	}
	if p.findField != nil {
		return p.findField(name)
	}
	return projection{}, false
}

// resolve translates path, which starts below p. endsReshaped says that it ends at a value whose keys differ from Workato's.
func (p projection) resolve(path []string) (at valuePath, endsReshaped, found bool) {
	at = valuePath{path: slices.Clone(p.path), kind: p.kind}
	for index, name := range path {
		switch {
		case !p.isReshaped() || name == pathSize || name == pathIndex:
			return valuePath{path: append(at.path, path[index:]...)}, false, true
		case name == pathItem:
			at.path, at.kind = append(at.path, name), kindObject
		default:
			inner, isKnown := p.getField(name)
			if !isKnown {
				return at, false, false
			}
			p, at.path, at.kind = inner, append(at.path, inner.path...), inner.kind
		}
	}
	return at, p.isReshaped(), true
}

// buildValue returns the formula that gives p, read from source, with Workato's keys.
func (t *translation) buildValue(p projection, source string, depth int) expr {
	if p.stored != nil {
		return *p.stored
	}
	value := followPath(source, true, p.path)
	if !p.isReshaped() {
		return value
	}
	item := t.blockName([]string{"row", "item", "element"}[min(depth, 2)])
	record := recordOf()
	for _, f := range p.fields {
		record.entries = append(record.entries, entry{f.name, t.buildValue(f, item, depth+1)})
	}
	if p.buildRecord != nil {
		record = expr{code: p.buildRecord(item)}
	}
	if p.kind == kindArray {
		return value.orEmptyList().then(".map { |"+item+"| "+record.source()+" }", kindArray)
	}
	return value.then("&.then { |"+item+"| "+record.source()+" }", kindObject)
}

// projectOutput sets the current step's output, and returns steps followed by any step that the output needs.
// A datapill normally reads the translated step. A field that is read whole is first converted into a variable,
// since formulas and other recipes then expect Workato's keys.
func (t *translation) projectOutput(steps []*node, fields ...projection) []*node {
	return t.projectVariable(steps, "", fields...)
}

// projectVariable is projectOutput for a translation that leaves its output in variable, unless that is empty.
func (t *translation) projectVariable(steps []*node, variable string, fields ...projection) []*node {
	s, root, values := t.current, projection{fields: fields}, mapping()
	id := "trigger"
	if s != t.root {
		id = t.getID(s)
	}
	source := id
	if variable != "" {
		source = "vars." + variable
	}
	for _, f := range fields {
		if s.storedFields[f.name] {
			put(values, t.variable(s, "output "+f.name, id+" "+f.name), t.node(t.buildValue(f, source, 0)))
		}
	}
	s.output = func(path []string, readsWhole bool) valuePath {
		if slices.Equal(path, []string{"list_size"}) {
			if index := slices.IndexFunc(fields, func(f projection) bool { return f.kind == kindArray }); index >= 0 {
				path = []string{fields[index].name, pathSize}
			}
		}
		at, endsReshaped, found := root.resolve(path)
		if !found || len(path) == 0 {
			return t.reportMissingOutput(path)
		}
		f, _ := root.getField(path[0])
		if f.replacement != nil {
			return valuePath{replacement: f.replacement}
		}
		if endsInPosition(path) {
			at.kind = kindInteger
		}
		if f.stored == nil && !s.storedFields[f.name] && (!endsReshaped || !readsWhole) {
			if variable != "" {
				at.root, at.path = "vars", slices.Concat([]string{pathNonNil, variable}, withoutMarks(at.path))
			}
			return at
		}
		if f.stored == nil && variable == "" {
			t.recordRead(s, at, path)
		}
		s.storedFields[f.name] = true
		return valuePath{root: "vars", path: slices.Concat([]string{pathNonNil, t.variable(s, "output "+f.name, id+" "+f.name)}, path[1:]), kind: at.kind}
	}
	if omitEmpty(values) == nil {
		return steps
	}
	return append(steps, mapping("set", values))
}

// storeValue returns a step that puts value in a variable of the current step, and the variable's name.
func (t *translation) storeValue(role string, value expr) (set *node, variable string) {
	variable = t.variable(t.current, "value "+role, t.getID(t.current)+" "+role)
	return mapping("set", mapping(variable, t.node(value))), variable
}

// projectConverted returns a projection for the text at path, which Workato converts to the type of declared.
func projectConverted(name string, path []string, declared *field) projection {
	at := convertText(path, declared)
	return projection{name: name, path: at.path, kind: at.kind}
}

// isFieldRead says whether a datapill reads one of the space-separated top-level outputs of s.
func (s *step) isFieldRead(fieldNames string) bool {
	return slices.ContainsFunc(strings.Fields(fieldNames), func(name string) bool { return s.readFields[name] })
}

// buildHelperAction returns one of several actions that the current step becomes, and its id.
func (t *translation) buildHelperAction(role, kind string, inputs *node) (action *node, id string) {
	id = t.variable(t.current, "step "+role, t.getID(t.current)+" "+role)
	return mapping("id", id, kind, inputs), id
}
