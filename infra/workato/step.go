package workato

import (
	"cmp"
	"slices"
	"strings"
)

// step is a step of a Workato recipe, and what translating the recipe has
// shown of it. A step may be read before it is reached, so these facts last
// from one pass to the next.
type step struct {
	data
	keyword, provider, operation string
	number                       int
	disabled                     bool
	parent                       *step
	inputs                       *field
	block                        []*step

	// id names its output, or a loop's item.
	id     string
	schema *field
	output output
	// read says that a datapill reads it, and kept that one needs its output in a variable.
	read, needsVariable bool
	// readWhole says that a formula or a step is given its rows, which must then have Workato's keys.
	isReadWhole bool
	// readFields are the top-level outputs that datapills read, and storedFields those that need a variable.
	readFields, storedFields map[string]bool
	// sample holds the paths that datapills read, for the starter test.
	sample sample
	// width is the number of CSV columns that datapills read.
	width int
	// stops says that a try holds a stop with an error, which its catch must let through.
	stops bool
	// position is the variable that holds a loop's index and size, if one is needed.
	position string
	// variables are those that it declares, by their names in Workato.
	variables map[string]string
	// calls are the async calls whose references have been put in its variables.
	calls []*step
	// columns are the fields that later steps read of its records.
	columns []string
	// filter stands for a catch's retry condition.
	filter *step
	// refused is why `check` refused its translation.
	checkError string

	// These are of one pass.
	todo     string
	formulas int
	taken    map[string]bool
	notes    []string
}

// site is one formula of a step.
type formulaKey struct {
	step    *step
	ordinal int
}

func (t *translation) parse(d data, parent *step) *step {
	s := &step{
		data: d, parent: parent, number: len(t.all), disabled: d.get("skip").yes() || parent != nil && parent.disabled,
		keyword: d.get("keyword").text(), provider: d.get("provider").text(), operation: d.get("name").text(),
		inputs: parseSchema(d.get("extended_input_schema")), schema: parseSchema(d.get("extended_output_schema")), variables: map[string]string{},
		readFields: map[string]bool{}, storedFields: map[string]bool{},
	}
	t.all = append(t.all, s)
	if handle := d.get("as").text(); handle != "" && (t.handles[handle] == nil || t.handles[handle].disabled) {
		t.handles[handle] = s
	}
	for _, inner := range d.get("block").items() {
		owner := s
		// Files that people wrote put a branch after its `if`, and not in it.
		if n := len(s.block); n > 0 && s.keyword != s.block[n-1].keyword && s.block[n-1].keyword == owners[inner.get("keyword").text()] {
			owner = s.block[n-1]
		}
		owner.block = append(owner.block, t.parse(inner, owner))
	}
	return s
}

// owners are the keywords of the steps that others are a part of.
var owners = map[string]string{"elsif": "if", "else": "if", "catch": "try", "while_condition": "repeat"}

// split gives a step's own body, and the parts that follow it.
func (s *step) split() (body, parts []*step) {
	for _, inner := range s.block {
		if owner := owners[inner.keyword]; owner != "" && owner == s.keyword {
			parts = append(parts, inner)
		} else {
			body = append(body, inner)
		}
	}
	return body, parts
}

// take gives an input, and notes that it has been used. Of several names, the first that is set wins.
func (s *step) takeInput(names ...string) (d data) {
	for _, name := range names {
		s.taken[name], d = true, d.or(s.get("input", name))
	}
	return d
}

// typed is the type of an input.
func (s *step) typed(path ...string) *field {
	return s.inputs.at(path...)
}

func (s *step) list() data { return s.get("source").or(s.get("input", "source")) }

func (s *step) inside(outer *step) bool {
	for at := s.parent; at != nil; at = at.parent {
		if at == outer {
			return true
		}
	}
	return false
}

func (s *step) enclosing(keywords ...string) *step {
	at := s.parent
	for at != nil && !slices.Contains(keywords, at.keyword) {
		at = at.parent
	}
	return at
}

// surelyBefore says that s has run, in this pass of any loop, whenever reader does.
func (s *step) alwaysRunsBefore(reader *step) bool {
	if s.keyword != "action" || s.disabled || s.number >= reader.number {
		return false
	}
	for at := reader; at != nil; at = at.parent {
		if at.parent == s.parent {
			return owners[at.keyword] == "" || at.keyword == "while_condition"
		}
	}
	return false
}

// outlivesPass says that reader may see an output of s that Tadka has cleared,
// or has not put in scope: one from a loop that has ended, or from an earlier pass.
func (s *step) outlivesIteration(reader *step) bool {
	loop := s.enclosing("foreach", "repeat")
	if s.number >= reader.number {
		return true
	}
	return loop != nil && (!reader.inside(loop) || !loop.get("clear_scope").yes())
}

// idOf names a step's output, or a loop's item, in words.
func (t *translation) getID(s *step) string {
	if s.id == "" {
		s.id = t.ids.claimName(t.title(s), "step")
	}
	return s.id
}

func (t *translation) title(s *step) string {
	in := s.get("input")
	verb, _, _ := strings.Cut(strings.TrimLeft(s.operation, "_"), "_")
	switch s.keyword {
	case "catch":
		return "failure"
	case "repeat":
		return "pass"
	case "foreach":
		if s.get("repeat_mode").text() == "batch" {
			return "batch"
		}
		list, _ := firstPill(s.list())
		if from := t.handles[list.line]; from != nil && from.operation == "declare_list" {
			return singular(slug(from.get("input", "name").text(), "_"))
		}
		return itemName(valuePath{path: list.path})
	}
	if p := providers[s.provider]; p != nil && p.getTitle != nil && p.getTitle(s) != "" {
		return p.getTitle(s)
	}
	if callee := in.get("flow_id", "name").or(in.get("request_name")).or(in.get("mnemonic")).text(); callee != "" {
		return callee
	}
	subject := in.get("sobject_name").or(in.get("table")).or(in.get("list_name")).text()
	for _, key := range []string{"lookup_table_id", "table_id", "template_id"} {
		subject = cmp.Or(subject, in.get(key, "name").text())
	}
	subject, _, _ = strings.Cut(cmp.Or(subject, in.get("object").text(), in.get("sheet").text()), "~")
	if subject != "" && !pillPattern.MatchString(subject) && subject[0] != '=' {
		return verb + " " + subject
	}
	if label := in.get("name").text(); label != "" && !in.get("code").empty() {
		return label
	}
	return strings.NewReplacer("_v2", "", "_v4_new", "", "_v4", "", "__adhoc_http_action", "request").Replace(s.operation)
}
