package workato

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

const sourceKey = "____source"

// shape says how a tree of inputs is translated.
type shape struct {
	// schema types its leaves.
	schema *field
	// write makes nil leave a field alone.
	write bool
	// rename gives the names of a record's own fields.
	rename func(name string) string
	// wire uses the names that the service knows, at any depth.
	wire bool
}

// value translates any input.
func (t *translation) value(d data, as shape) expr {
	switch {
	case !d.get(sourceKey).empty():
		return t.listMapping(d, as)
	case d.isList():
		inner := as
		inner.schema = as.schema.at(pathItem)
		return t.translateItems(d, func(item data) expr {
			if item.record() != nil {
				return t.translateItem(item, as)
			}
			return t.value(item, inner)
		})
	case d.record() != nil && as.schema.typ() == kindArray:
		return listOf(t.record(d, as))
	case d.record() != nil:
		return t.record(d, as)
	}
	if isLonePill(d) {
		t.expectedKind = as.schema.typ()
	}
	e := t.translateLeaf(d)
	t.expectedKind = ""
	if as.wire && as.schema.typ() == kindString { // Workato has no conversion to text
		return e
	}
	if !as.write || e.parts != nil || e.kind != "" || as.schema.typ() != kindString {
		e = e.as(as.schema.typ())
	} else if !e.marks() {
		e.kind = kindString // the target takes what it is given
	}
	if as.write {
		return e.skipIfNil()
	}
	return e
}

func (t *translation) record(d data, as shape) expr {
	record, seen := recordOf(), map[string]bool{}
	for name, inner := range d.entries() {
		if name == sourceKey {
			continue
		}
		f := as.schema.at(name)
		if as.wire {
			f = as.schema.sent(name)
		}
		e := t.value(inner, shape{schema: f, write: as.write, wire: as.wire})
		if as.rename != nil {
			name = as.rename(name)
		} else if as.wire && f != nil {
			name = cmp.Or(f.wire, f.name)
		}
		if !e.absent() && name != "" && !seen[name] {
			record.entries, seen[name] = append(record.entries, entry{name, e}), true
		}
	}
	if as.wire && wrapsList(as.schema) && len(record.entries) == 1 && record.entries[0].name == "array" {
		return record.entries[0].value
	}
	return record
}

// translateItem translates the template of an item of the list that as describes. The template of a scalar has one entry.
func (t *translation) translateItem(template data, as shape) expr {
	item := t.record(template, as)
	if as.schema != nil && as.schema.itemKind != "" && len(item.entries) == 1 {
		return item.entries[0].value.as(as.schema.itemKind)
	}
	return item
}

// fields translates a record of inputs, or a formula that gives one.
func (t *translation) fields(d data, as shape) expr {
	if d.text() != "" {
		return t.translateLeaf(d)
	}
	return t.record(d, as)
}

func isLonePill(d data) bool {
	span := pillPattern.FindStringIndex(d.text())
	return span != nil && strings.Trim(d.text()[:span[0]]+d.text()[span[1]:], "=#{} \n") == ""
}

var adjacentPills = regexp.MustCompile(`^(\s*#\{\s*pill\s*\}\s*){2,}$`)

// list translates a list that is iterated, and returns the paths of the datapills that its items come from.
func (t *translation) list(d data) (list expr, sources []valuePath) {
	pills := pillPattern.FindAllString(d.text(), -1)
	if len(pills) == 0 {
		return t.value(d, shape{}), []valuePath{{}}
	}
	skeleton := pillPattern.ReplaceAllString(d.text(), "pill")
	outer := t.isIterating
	t.isIterating = isLonePill(d)
	defer func() { t.isIterating = outer }()
	if adjacentPills.MatchString(skeleton) {
		t.addNote("the list is several datapills side by side, which are concatenated; Workato's result for that is unknown")
		var lists []expr
		for _, source := range pills {
			lists = append(lists, t.read(parsePill(source)).orEmptyList())
		}
		list = concatenateLists(lists...)
	} else {
		list = t.translateLeaf(d)
	}
	masked, offset := outline(strings.TrimPrefix(skeleton, "="), true), 0
	for index, source := range pills {
		position := offset + strings.Index(strings.TrimPrefix(skeleton, "=")[offset:], "pill")
		offset = position + len("pill")
		if index == 0 || masked[position] != '_' || adjacentPills.MatchString(skeleton) || strings.HasSuffix(skeleton[:position+1], ".concat(") {
			sources = append(sources, t.locate(parsePill(source), false))
		}
	}
	return list, sources
}

// itemName suits the items of the list at a place.
func itemName(at valuePath) string {
	for _, name := range slices.Backward(withoutMarks(at.path)) {
		if !strings.HasPrefix(name, "\x00") {
			return singular(slug(name, "_"))
		}
	}
	return singular(strings.TrimPrefix(at.root, "vars."))
}

func (t *translation) listMapping(d data, as shape) expr {
	return t.mapOver(d.get(sourceKey), func() expr { return t.translateItem(d, as) })
}

// blockName names a block's parameter, so that it hides nothing that the block may read.
func (t *translation) blockName(title string) string {
	taken := formulaNames()
	for _, outer := range t.mappings {
		taken[outer.item] = 1
	}
	name := taken.claimName(title, "item")
	for t.ids[name] > 0 {
		name = taken.claim(name, "_")
	}
	return name
}

// mapOver translates a template once for each item of a list.
func (t *translation) mapOver(source data, template func() expr) expr {
	list, sources := t.list(source)
	m := &mapped{item: t.blockName(itemName(sources[0]))}
	for _, at := range sources {
		m.keys = append(m.keys, at.key())
	}
	t.mappings = append(t.mappings, m)
	item := template()
	t.mappings = t.mappings[:len(t.mappings)-1]
	if item.composite && item.kind == kindObject && len(item.entries) == 0 { // no field is mapped, so the items go as they are
		if len(sources) > 1 {
			return list
		}
		return t.translateLeaf(source)
	}
	method := fmt.Sprintf(".map { |%s| %s }", m.item, item.source())
	if m.indexed {
		method = fmt.Sprintf(".map.with_index { |%s, %[1]s_index| %s }", m.item, item.source())
	}
	e := list.orEmptyList().then(method, kindArray)
	e.problem, e.isNonNil = cmp.Or(e.problem, item.fault()), true
	return e
}

// translateLeaf translates text, a formula or a JSON scalar. A file is read as text unless it is binary.
func (t *translation) translateLeaf(d data) expr {
	e := t.translateContent(d)
	if e.kind == kindFile {
		return e.readText()
	}
	return e
}

// readText converts a file to its text, and returns any other value as it is.
func (e expr) readText() expr {
	if e.kind == kindFile || e.kind == kindBinaryFile {
		return e.then("&.text", kindString)
	}
	return e
}

// translateContent is translateLeaf, except that a datapill of a file stays a file.
func (t *translation) translateContent(d data) expr {
	source := d.text()
	switch kind := value.KindOf(d.v); {
	case source == "":
		return expr{}
	case kind != value.KindString:
		return expr{code: source, kind: formulaKinds[kind]}
	case source[0] == '=':
		return t.formula(source[1:])
	}
	var parts []part
	for {
		start, end, code := t.findInterpolation(source)
		if start < 0 {
			return textOf(append(parts, part{text: source}))
		}
		e := t.formula(code)
		if parts == nil && start == 0 && end == len(source) {
			return e
		}
		e = e.readText()
		// In a mapping over concatenated lists, one datapill for each list reads the same field of the item.
		isRepeat := start == 0 && len(t.mappings) > 0 && len(t.mappings[len(t.mappings)-1].keys) > 1 && len(parts) > 0 && parts[len(parts)-1].value.code == e.code
		if isRepeat && len(parts) == 2 && parts[0].text == "" && end == len(source) {
			return e
		}
		if !isRepeat {
			parts = append(parts, part{text: source[:start]}, part{value: &e})
		}
		source = source[end:]
	}
}

// findInterpolation returns the span and the formula of the first datapill in text. start is -1 if it has none.
func (t *translation) findInterpolation(text string) (start, end int, code string) {
	pill := pillPattern.FindStringIndex(text)
	if opening := interpolation.FindStringIndex(text); opening != nil && (pill == nil || opening[0] < pill[0]) {
		if end = braceEnd(text, opening[0]+1); end > 0 {
			return opening[0], end, text[opening[0]+2 : end-1]
		}
	}
	if pill == nil {
		return -1, -1, ""
	}
	t.addNote("a datapill outside #{…} is only text in Workato, and now gives its value")
	start = pill[0]
	if strings.HasSuffix(text[:start], " =") {
		start--
	}
	return start, pill[1], text[pill[0]:pill[1]]
}

var (
	interpolation = regexp.MustCompile(`#\{\s*_(dp)?\(`)
	tableCall     = regexp.MustCompile(`\b(lookup|data_table_lookup|data_table_query)\(\s*(?:['"][^'"]*['"]\s*,\s*)??['"]([^'"]*)['"]\s*(\)|,\s*(?:\{|['"][^'"]*['"]\s*(?::|=>)|\w+:|:))`)
	counting      = regexp.MustCompile(`^&?\.(length|size|present\?|blank\?)`)
	fileMethod    = regexp.MustCompile(`^&?\.(encode_(urlsafe_)?base64|encode_hex|to_hex|encode_sha\d+|sha\d+|md5_hexdigest|hmac_\w+)\b`)
	bareToCSV     = regexp.MustCompile(`\.to_csv\b(\(\s*\)|\()?`)
	presentOrElse = regexp.MustCompile(`(?s)^(\S+)\.present\?\s*\?\s*(\S+?)\s*:\s(.+)$`)
	formulaKinds  = map[value.Kind]string{
		value.KindString: kindString, value.KindInteger: kindInteger, value.KindDecimal: kindNumber, value.KindBoolean: kindBoolean,
		value.KindDate: kindDate, value.KindTime: kindTime, value.KindList: kindArray, value.KindRecord: kindObject,
	}
)

// formula translates a formula, which needs only its datapills and tables renamed.
func (t *translation) formula(source string) expr {
	source = strings.TrimSpace(strings.ReplaceAll(source, "\r\n", "\n"))
	e, pills, done := expr{computed: true}, map[string]expr{}, 0
	var code strings.Builder
	for _, span := range pillPattern.FindAllStringIndex(source, -1) {
		outer := t.isIterating
		t.isIterating = outer || counting.MatchString(source[span[1]:])
		t.followingCode = source[span[1]:]
		read := t.read(parsePill(source[span[0]:span[1]]))
		t.isIterating, t.followingCode = outer, ""
		if span[1]-span[0] == len(source) {
			return read
		}
		code.WriteString(source[done:span[0]])
		if !fileMethod.MatchString(source[span[1]:]) {
			read = read.readText()
		}
		code.WriteString(read.operand())
		if done = span[1]; strings.HasPrefix(source[done:], "?") || strings.HasPrefix(source[done:], "!") {
			code.WriteByte(' ')
		}
		pills[read.operand()], e.problem = read, cmp.Or(e.problem, read.problem)
	}
	if e.code = tableCall.ReplaceAllStringFunc(code.String()+source[done:], t.tableInFormula); e.code == "" {
		return expr{}
	}
	readsTitles := strings.Contains(e.code, "data_table_")
	e.code = columnID.ReplaceAllStringFunc(e.code, func(id string) string { return t.columnInFormula(id, readsTitles) })
	e.code = bareToCSV.ReplaceAllStringFunc(e.code, func(call string) string { // Workato writes each cell as it is
		if strings.HasSuffix(call, "(") {
			return ".to_csv(raw: true, "
		}
		return ".to_csv(raw: true)"
	})
	return simplified(e, pills)
}

// simplified types a formula, and writes its common long-hand forms as a person would.
func simplified(e expr, pills map[string]expr) expr {
	if read, ok := pills[e.code]; ok {
		return read
	}
	if _, err := formula.Parse(e.code); err != nil {
		e.problem = cmp.Or(e.problem, err.Error())
		return e
	}
	if m := presentOrElse.FindStringSubmatch(e.code); m != nil && m[1] == m[2] && pills[m[1]].code != "" && isChain(strings.TrimSpace(m[3])) {
		other := simplified(expr{code: strings.TrimSpace(m[3])}, pills)
		first := pills[m[1]].then(".presence", pills[m[1]].kind)
		first.orElse, first.problem = &other, e.problem
		return first
	}
	if parts := joinedText(e.code); parts != nil {
		for _, p := range parts {
			if p.value != nil {
				p.value.kind = pills[p.value.code].kind
			}
		}
		joined := textOf(parts)
		joined.computed, joined.problem = true, e.problem
		if slices.ContainsFunc(parts, func(p part) bool { return p.isRequired }) {
			joined.code, joined.keepsCode = e.code, true
		}
		return joined
	}
	if f, err := formula.Parse(withSamples(e.code, pills)); err == nil {
		if typ, problems := f.Check(anyNames{}); typ != nil && len(problems) == 0 {
			e.kind = formulaKinds[typ.Kind]
		}
	}
	return e
}

// withSamples puts a value of its type in the place of each datapill, so that the checker can type the whole.
func withSamples(code string, pills map[string]expr) string {
	samples := map[string]string{kindString: `("")`, kindInteger: "(1)", kindNumber: "(1.5)", kindDate: "today", kindTime: "now"}
	var pairs []string
	for _, read := range slices.SortedFunc(maps.Keys(pills), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, read, cmp.Or(samples[pills[read].kind], read))
	}
	return strings.NewReplacer(pairs...).Replace(code)
}

// anyNames is a scope in which every name but a function's is of unknown type.
type anyNames struct{}

func (anyNames) Type(name string) (*value.Type, bool) {
	return nil, !slices.Contains([]string{"now", "today", "skip", "clear", "uuid", "workato"}, name)
}
func (anyNames) Unknown(string) string { return "" }
func (anyNames) Names() []string       { return nil }

// node writes a value as YAML, or gives nil for none. A formula that cannot be
// translated is replaced by the output of a todo step, which goes before its own.
func (t *translation) node(e expr) *node {
	switch fixed, isFixed := e.fixed(); {
	case e.absent():
		return nil
	case e.composite && e.kind == kindArray:
		var items []*node
		for _, item := range e.items {
			items = append(items, t.node(item))
		}
		return child(mapping("list", items), "list")
	case e.composite:
		m := mapping()
		for _, each := range e.entries {
			put(m, each.name, t.node(each.value))
		}
		return m
	case isFixed:
		return verbatim(fixed)
	case e.isScalar():
		return plain(e.code)
	case e.isNil() && e.problem == "":
		return plain("null")
	}
	n := text("=" + e.source())
	if written, ok := interpolated(e); ok && !e.keepsCode {
		n = text(written)
	}
	key := formulaKey{t.current, t.current.formulas}
	t.current.formulas++
	problem := cmp.Or(e.fault(), t.formulaErrors[key])
	switch {
	case problem == "" || t.current.disabled:
		t.formulaAt[n] = key
		return n
	case t.current.todo != "": // it is only there to be read
		return verbatim(n.Value)
	}
	if t.placeholderIDs[key] == "" {
		t.placeholderIDs[key] = t.ids.claimName("formula", "formula")
	}
	t.todo("", "translate this formula: "+problem)
	t.before = append(t.before, mapping("id", t.placeholderIDs[key], "todo", "Translate this formula: "+problem,
		"with", mapping("formula", verbatim(strings.TrimPrefix(n.Value, "=")))))
	return text("=" + t.placeholderIDs[key])
}

// interpolated writes text with ${…}, if that reads back the same.
func interpolated(e expr) (string, bool) {
	var out strings.Builder
	for _, p := range e.parts {
		if p.value != nil {
			out.WriteString("${" + p.getValue().source() + "}")
		} else {
			out.WriteString(strings.ReplaceAll(p.text, "${", `\${`))
		}
	}
	parsed, err := formula.ParseText(out.String())
	return escapeStart(out.String()), e.parts != nil && err == nil && len(parsed.Formulas) == len(e.parts)/2
}
