package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tadka/tadka/shared/value"
)

// The elements of a path that are no field's name.
const (
	pathItem  = "\x00item"
	pathSize  = "\x00size"
	pathIndex = "\x00index"
	// pathSure follows a value that is never nil.
	pathNonNil = "\x00sure"
	// pathCall comes before the source of a method call.
	pathCall = "\x00."
)

const quoted = `'((?:[^'\\]|\\.)*)'`

var (
	pillPattern = regexp.MustCompile(`\b_dp\(\s*` + quoted + `\s*\)|\b_\(\s*'data\.((?:[^'\\]|\\.)*)'((?:\s*,\s*'(?:[^'\\]|\\.)*')*)\s*\)`)
	argument    = regexp.MustCompile(quoted)
	unescaper   = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

// pill is a datapill of either encoding.
type pill struct {
	typ, line string
	path      []string
}

// parsedPills caches datapills by their source, since each is parsed in every pass.
var parsedPills sync.Map

func parsePill(source string) pill {
	cached, isCached := parsedPills.Load(source)
	if !isCached {
		cached = decodePill(source)
		parsedPills.Store(source, cached)
	}
	p := cached.(pill)
	p.path = slices.Clone(p.path)
	return p
}

func decodePill(source string) pill {
	match := pillPattern.FindStringSubmatch(source)
	if match[2] != "" {
		return parseOldPill(strings.Split(unescaper.Replace(match[2]), "."), argument.FindAllStringSubmatch(match[3], -1))
	}
	d := data{value.String(unescaper.Replace(match[1]))}.decoded()
	p := pill{typ: d.get("pill_type").text(), line: d.get("line").text()}
	if key := d.get("key").or(d.get("property_name")).text(); key != "" && p.typ != "output" {
		p.path = []string{key}
		return p
	}
	for _, element := range d.get("path").items() {
		switch typ := element.get("path_element_type").text(); typ {
		case "":
			p.path = append(p.path, element.text())
		case "current_item":
			p.path = append(p.path, pathItem)
		case "size":
			p.path = append(p.path, pathSize)
		case "current_index":
			p.path = append(p.path, pathIndex)
		case "join": // spelled as the step's schema spells it
			p.path = append(p.path, element.get("action").text()+"+"+element.get("src_key").text())
		default:
			p.typ = typ
		}
	}
	return p
}

func parseOldPill(words []string, arguments [][]string) pill {
	if len(words) < 2 {
		return pill{}
	}
	p := pill{typ: "output", line: words[1], path: words[2:]}
	if len(arguments) > 1 && strings.HasSuffix(arguments[0][1], "_property") {
		return pill{typ: arguments[0][1], path: []string{unescaper.Replace(arguments[1][1])}}
	}
	if len(arguments) > 1 && arguments[0][1] == "foreach_meta" {
		return pill{typ: "foreach_meta", line: p.line, path: []string{strings.ToLower(strings.TrimLeft(arguments[1][1], "_"))}}
	}
	if p.line == "job_context" {
		if p.typ = p.line; len(p.path) == 2 && strings.HasSuffix(p.path[0], "_properties") {
			return pill{typ: "account_property", path: p.path[1:]}
		}
		return p
	}
	for i, name := range p.path {
		if name == "first" {
			p.path[i] = pathItem
		}
	}
	if last := len(p.path) - 1; last >= 0 {
		if meta := map[string]string{"____Size": pathSize, "____Index": pathIndex}[p.path[last]]; meta != "" {
			if last > 0 && p.path[last-1] == pathItem {
				last--
			}
			p.path = append(p.path[:last], meta)
		}
	}
	return p
}

// place is where a datapill's value is found in a job.
type valuePath struct {
	root string
	path []string
	kind string
	// instead is set for a value that is not read from the root.
	replacement *expr
	// samplePath is the field that a starter test mocks, if path has calls before it, and schema describes its value.
	samplePath []string
	schema     *field
}

func (p valuePath) key() string {
	return p.root + "\x00" + strings.Join(withoutMarks(p.path), "\x00")
}

func withoutMarks(path []string) []string {
	return slices.DeleteFunc(slices.Clone(path), func(name string) bool { return name == pathNonNil })
}

func endsInPosition(path []string) bool {
	return len(path) > 0 && (path[len(path)-1] == pathSize || path[len(path)-1] == pathIndex)
}

// mapped is a list that an enclosing list mapping goes through.
type mapped struct {
	keys    []string
	item    string
	indexed bool
}

func unresolved(format string, args ...any) valuePath {
	return valuePath{replacement: &expr{code: "nil", problem: fmt.Sprintf(format, args...)}}
}

// read translates a datapill.
func (t *translation) read(p pill) expr {
	at := t.locate(p, !t.isIterating)
	if at.replacement != nil {
		return *at.replacement
	}
	code, isNonNil, from := at.root, false, 0
	for i, name := range at.path {
		if name != pathItem && name != pathIndex {
			continue
		}
		list := valuePath{root: at.root, path: at.path[:i]}.key()
		for _, m := range slices.Backward(t.mappings) {
			if !slices.Contains(m.keys, list) {
				continue
			}
			if code, isNonNil, from = m.item, true, i+1; name == pathIndex {
				m.indexed = true
				return expr{code: m.item + "_index", kind: kindInteger}
			}
			break
		}
	}
	e := followPath(code, isNonNil, at.path[from:])
	e.kind, e.isNonNil = cmp.Or(e.kind, at.kind), e.isNonNil && len(at.path) > 1 && from < len(at.path)
	return e
}

// followPath returns the formula that reads path from code, which may be nil unless isNonNil is set.
func followPath(code string, isNonNil bool, path []string) expr {
	for _, name := range path {
		dot := "&."
		if isNonNil {
			dot = "."
		}
		switch method, isCall := strings.CutPrefix(name, pathCall); {
		case name == pathNonNil:
		case name == pathIndex: // outside a mapping, the item is the first
			return expr{code: "0", kind: kindInteger}
		case name == pathItem:
			code += dot + "first"
		case name == pathSize && isNonNil:
			code += ".length"
		case name == pathSize:
			code += ".to_a.length"
		case isCall:
			code += dot + method
		default:
			code += fieldOf(name, isNonNil)
		}
		isNonNil = name == pathNonNil
	}
	return expr{code: code, isNonNil: isNonNil}
}

// fieldOf reads a field of a record, which may be nil unless it is sure.
func fieldOf(name string, isNonNil bool) string {
	switch {
	case dotted(name) && isNonNil:
		return "." + name
	case dotted(name):
		return "&." + name
	case isNonNil:
		return "[" + quote(name) + "]"
	}
	return "&.dig(" + quote(name) + ")"
}

// locate finds a datapill's value. whole is false for a list that is only gone through.
func (t *translation) locate(p pill, readsWhole bool) valuePath {
	s := t.handles[p.line]
	switch {
	case strings.HasSuffix(p.typ, "_property") && len(p.path) == 1:
		return t.property(p.path[0], data{})
	case p.typ == "job_context" && len(p.path) > 0:
		return t.jobContext(p.path)
	case p.typ != "output" && p.typ != "foreach_meta":
		return unresolved("a datapill of the type %q is not understood", p.typ)
	case s == nil:
		return unresolved("a datapill reads the step %s, which is not in the recipe", p.line)
	case p.typ == "foreach_meta" || s.keyword == "repeat":
		return t.loopPosition(s, p.path)
	}
	t.sources, s.read = append(t.sources, s), true
	at := t.within(s, p.path, readsWhole)
	if at.replacement != nil || at.root != "" {
		return at
	}
	switch at.root = t.getID(s); {
	case s == t.root:
		at.root, at.path = "trigger", slices.Insert(at.path, 0, pathNonNil)
	case s.keyword == "catch" && t.current.enclosing("catch") == s:
		at.root, at.path = "error", slices.Insert(at.path, 0, pathNonNil)
	case s.keyword == "foreach" && t.current.inside(s), s.alwaysRunsBefore(t.current):
		at.path = slices.Insert(at.path, 0, pathNonNil)
	case s.keyword != "action" || s.outlivesIteration(t.current):
		s.needsVariable, at.root, at.path = true, "vars."+at.root, withoutMarks(at.path)
	default:
		at.path = withoutMarks(at.path)
	}
	return at
}

// within finds a path in the output of the step that s became.
func (t *translation) within(s *step, path []string, readsWhole bool) valuePath {
	if s.keyword == "foreach" {
		return t.withinItem(s, path, readsWhole)
	}
	if s.output == nil { // it has not been translated yet, or has no output
		return unresolved("a datapill reads step %d, which gives nothing", s.number)
	}
	if len(path) > 0 {
		s.readFields[path[0]] = true
	}
	at := s.output(slices.Clone(path), readsWhole)
	at.kind = cmp.Or(at.kind, s.schema.at(path...).typ())
	if at.root == "" && at.replacement == nil {
		t.recordRead(s, at, path)
	}
	return at
}

// withinItem finds a path in a loop's item, which is shaped as the list's own step shapes it.
func (t *translation) withinItem(loop *step, path []string, readsWhole bool) valuePath {
	inList, skipped := slices.Concat([]string{pathItem}, path), 1
	if loop.get("repeat_mode").text() == "batch" && len(path) > 0 {
		inList, skipped, path = path[1:], 0, path[1:]
	}
	list, ok := firstPill(loop.list())
	s := t.handles[list.line]
	if !ok || s == nil || s.number >= loop.number || !keepsShape(loop.list()) {
		return valuePath{path: path}
	}
	t.sources = append(t.sources, s)
	outer := withoutMarks(t.within(s, list.path, false).path)
	at := t.within(s, slices.Concat(list.path, inList), readsWhole)
	if at.replacement != nil {
		return at
	}
	if inner := withoutMarks(at.path); len(inner) >= len(outer)+skipped {
		path = inner[len(outer)+skipped:]
	}
	return valuePath{path: path, kind: at.kind}
}

var reshaping = regexp.MustCompile(`\.(pluck|split|keys|values|scan|map|flatten|to_s)\b|^=\s*[\[(]`)

// keepsShape says that a list's items are those of its first datapill.
func keepsShape(list data) bool {
	return !reshaping.MatchString(pillPattern.ReplaceAllString(list.text(), "pill"))
}

func firstPill(d data) (pill, bool) {
	if source := pillPattern.FindString(d.text()); source != "" {
		return parsePill(source), true
	}
	return pill{}, false
}

func (t *translation) loopPosition(loop *step, path []string) valuePath {
	key := strings.TrimPrefix(strings.Join(path, "."), "is_")
	kind := map[string]string{"index": kindInteger, "size": kindInteger, "first": kindBoolean, "last": kindBoolean}[key]
	switch {
	case kind == "":
		return unresolved("a loop has no %s", key)
	case t.current.enclosing("foreach", "repeat") == loop:
		return valuePath{replacement: &expr{code: "loop." + key, kind: kind}}
	case loop.position == "":
		loop.position = t.ids.claimName(t.getID(loop)+"_loop", "loop")
	}
	return valuePath{replacement: &expr{code: "vars." + loop.position + "&." + key, kind: kind}}
}

func (t *translation) jobContext(path []string) valuePath {
	var e expr
	switch path[0] {
	case "job_id", "job_url":
		e = expr{code: "job." + strings.TrimPrefix(path[0], "job_"), kind: kindString}
	case "job_created_at":
		e = expr{code: "job.started_at", kind: kindTime}
	case "recipe_id", "recipe_path":
		t.addValueDifference("a recipe's id and path are its name in this project")
		e = expr{code: "job.recipe", kind: kindString}
	case "recipe_name":
		e = constant(t.asset.title())
	case "repeat_count":
		t.addValueDifference("repeat_count is always 0")
		e = expr{code: "0", kind: kindInteger}
	case "parameters":
		if len(path) != 2 {
			return unresolved("a datapill reads the recipe's parameters as a whole")
		}
		setting := parseSchema(t.root.get("parameters_schema")).at(path[1])
		e = expr{code: t.property(t.asset.stem()+"_"+path[1], t.root.get("param", path[1])).replacement.code, kind: kindString}.as(setting.typ())
	default: // the account's user, and the recipe's URL
		return t.property("workato_"+path[0], data{})
	}
	return valuePath{replacement: &e}
}

// output says where a path of a Workato step's output is in that of its translation.
type output func(path []string, readsWhole bool) valuePath

// renaming maps the starts of paths, given in pairs with dots between names.
// In a result, ! follows what is never nil. Other paths have no equivalent.
func (t *translation) mapOutput(pairs ...string) output {
	return func(path []string, _ bool) valuePath {
		for i := 0; i < len(pairs); i += 2 {
			from := splitPath(pairs[i])
			if len(path) >= len(from) && slices.Equal(path[:len(from)], from) {
				return valuePath{path: append(splitPath(pairs[i+1]), path[len(from):]...)}
			}
		}
		return t.reportMissingOutput(path)
	}
}

func splitPath(text string) []string {
	text = strings.NewReplacer("!", "."+pathNonNil, "[]", "."+pathItem, "#", "."+pathSize).Replace(text)
	return strings.FieldsFunc(text, func(r rune) bool { return r == '.' })
}

// lacking stands for an output that Tadka's step does not have.
func (t *translation) reportMissingOutput(path []string) valuePath {
	t.addNote("the datapill %s has no equivalent, and is nil", formatPath(path))
	return valuePath{replacement: &expr{code: "nil"}}
}

func formatPath(path []string) string { return strings.ReplaceAll(strings.Join(path, "."), "\x00", "") }

// describePills replaces each datapill in text, which is only shown to people, by its path in brackets.
func describePills(text string) string {
	if !strings.Contains(text, "_") {
		return text
	}
	return pillPattern.ReplaceAllStringFunc(text, func(source string) string { return "[" + formatPath(parsePill(source).path) + "]" })
}

// asReceived is a place in JSON, whose dates and times arrive as text.
func asReceived(path []string, f *field) valuePath {
	if method := map[string]string{kindDate: "to_date", kindTime: "to_time"}[f.typ()]; method != "" {
		path = append(path, pathCall+"presence", pathCall+method)
	}
	return valuePath{path: path, kind: f.typ()}
}

// asConverted is a place that may hold text, where Workato converts it as the schema says.
func asConverted(path []string, f *field) valuePath {
	if f == nil || !f.converted || isTime(f.kind) {
		return asReceived(path, f)
	}
	for method := range strings.FieldsFuncSeq(conversions[f.kind], func(r rune) bool { return r == '.' || r == '&' }) {
		path = append(path, pathCall+method)
	}
	return valuePath{path: path, kind: f.kind}
}

// convertText is a path to text, which is converted to the type of declared.
func convertText(path []string, declared *field) valuePath {
	kind := cmp.Or(declared.typ(), kindString)
	return asConverted(slices.Clone(path), &field{kind: kind, converted: kind != kindString})
}
