package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// expr is a translated value: a formula, text, a record or a list. It can be
// written as YAML or, inside another formula, as code.
type expr struct {
	// code is the formula, for all but records and lists. It is empty for no value.
	code string
	kind string
	// parts are set for text. A constant has one, with no value.
	parts []part
	// computed says that the author wrote a formula, even if it only joins text.
	computed bool
	// keepsCode says that text is written as the formula in code, and not with ${…}.
	keepsCode bool
	// orElse is the value to use if this one is blank.
	orElse  *expr
	entries []entry
	items   []expr
	// composite is set for a record or a list that is spelled out.
	composite bool
	// sure says that it is never nil.
	isNonNil bool
	// problem says why it cannot be translated.
	problem string
}

// part is fixed text, or a value to interpolate.
type part struct {
	text  string
	value *expr
	// isRequired says that a nil value fails the job, as an operand of + does.
	isRequired bool
}

// getValue returns the value of p as a formula that fails if a required value is nil.
func (p part) getValue() expr {
	if !p.isRequired {
		return *p.value
	}
	return formatCode(kindString, `"" + %s`, *p.value)
}

// formatCode builds a formula. An argument of the type expr is written as an operand, and passes on its problem.
func formatCode(kind, format string, arguments ...any) expr {
	e := expr{kind: kind}
	for _, argument := range arguments {
		if operand, isExpr := argument.(expr); isExpr {
			e = e.withProblemsOf(operand)
		}
	}
	e.code = fmt.Sprintf(format, arguments...)
	return e
}

// String returns the value as an operand, for formatCode.
func (e expr) String() string { return e.operand() }

func (e expr) withProblemsOf(other expr) expr {
	e.problem = cmp.Or(e.problem, other.fault())
	return e
}

// joinText concatenates strings and values of the type expr.
func joinText(pieces ...any) expr {
	var parts []part
	for _, piece := range pieces {
		switch piece := piece.(type) {
		case string:
			parts = append(parts, part{text: piece})
		case expr:
			parts = append(parts, partsOf(piece)...)
		}
	}
	return textOf(parts)
}

func partsOf(e expr) []part {
	if e.parts != nil || e.absent() {
		return e.parts
	}
	return []part{{value: &e}}
}

// joinLiterals returns text with valueMark for each of its values.
func (e expr) joinLiterals() (literal string) {
	for _, p := range e.parts {
		literal += p.text
		if p.value != nil {
			literal += valueMark
		}
	}
	return literal
}

// buildRecord takes names and values in turn. A value is an expr, a string or a bool. Absent, empty and false ones are omitted.
func buildRecord(pairs ...any) expr { return recordOf().with(pairs...) }

// with adds entries to a literal record, as buildRecord takes them.
func (e expr) with(pairs ...any) expr {
	e.entries = slices.Clone(e.entries)
	for index := 0; index < len(pairs); index += 2 {
		var value expr
		switch given := pairs[index+1].(type) {
		case expr:
			value = given
		case string:
			if given != "" {
				value = constant(given)
			}
		case bool:
			if given {
				value = expr{code: "true", kind: kindBoolean}
			}
		}
		if !value.absent() {
			e.entries = append(e.entries, entry{pairs[index].(string), value})
		}
	}
	return e
}

// orAbsent returns no value for a literal record or list that is empty.
func (e expr) orAbsent() expr {
	if e.composite && len(e.entries)+len(e.items) == 0 {
		return expr{}
	}
	return e
}

// skipIfBlank omits an optional entry whose value is blank.
func (e expr) skipIfBlank() expr {
	if _, isFixed := e.fixed(); isFixed || e.absent() || e.composite || e.isScalar() {
		return e
	}
	return formatCode(e.kind, "%s || skip", e.replaceMarks().then(".presence", ""))
}

// replaceMarks makes skip and clear give nil.
func (e expr) replaceMarks() expr {
	if e.composite || !e.marks() {
		return e
	}
	code := e.source()
	for _, match := range slices.Backward(marker.FindAllStringSubmatchIndex(outline(code, false), -1)) {
		code = code[:match[4]] + "nil" + code[match[5]:]
	}
	return expr{code: strings.TrimSuffix(code, " || nil"), kind: e.kind, problem: e.problem}
}

type entry struct {
	name  string
	value expr
}

func constant(s string) expr { return textOf([]part{{text: s}}) }

func recordOf(entries ...entry) expr {
	return expr{kind: kindObject, composite: true, entries: entries}
}

func listOf(items ...expr) expr { return expr{kind: kindArray, composite: true, items: items} }

var stringEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "#{", `\#{`)

func quote(s string) string { return `"` + stringEscaper.Replace(s) + `"` }

func textOf(parts []part) expr {
	e := expr{kind: kindString}
	var code, run strings.Builder
	flush := func() {
		e.parts = append(e.parts, part{text: run.String()})
		code.WriteString(stringEscaper.Replace(run.String()))
		run.Reset()
	}
	for _, p := range parts {
		if p.value == nil {
			run.WriteString(p.text)
		} else if fixed, ok := p.value.fixed(); ok {
			run.WriteString(fixed)
		} else {
			flush()
			e.parts, e.problem = append(e.parts, p), cmp.Or(e.problem, p.value.problem)
			code.WriteString("#{" + p.getValue().source() + "}")
		}
	}
	flush()
	e.code = `"` + code.String() + `"`
	return e
}

func (e expr) absent() bool { return e.code == "" && !e.composite }

func (e expr) fixed() (string, bool) {
	if len(e.parts) != 1 {
		return "", false
	}
	return e.parts[0].text, true
}

// source is the value as a formula.
func (e expr) source() string {
	switch {
	case e.orElse != nil:
		return e.code + " || " + e.orElse.operand()
	case !e.composite:
		return cmp.Or(e.code, "nil")
	}
	var lines []string
	for _, item := range e.items {
		lines = append(lines, item.source())
	}
	if e.kind == kindArray {
		return bracket("[", lines, "]")
	}
	for _, each := range e.entries {
		if identifier.MatchString(each.name) {
			lines = append(lines, each.name+": "+each.value.source())
		} else {
			lines = append(lines, quote(each.name)+" => "+each.value.source())
		}
	}
	return bracket("{", lines, "}")
}

func bracket(open string, lines []string, end string) string {
	if flat := strings.Join(lines, ", "); len(flat) <= 60 && !strings.Contains(flat, "\n") {
		return open + flat + end
	}
	return open + "\n  " + strings.ReplaceAll(strings.Join(lines, ",\n"), "\n", "\n  ") + "\n" + end
}

// operand is source, in parentheses if an operator or a method would otherwise take only a part.
func (e expr) operand() string {
	if code := e.source(); !isChain(code) {
		return "(" + code + ")"
	}
	return e.source()
}

// then applies the rest of a chain, such as "&.to_s".
func (e expr) then(chain, kind string) expr {
	if strings.HasSuffix(e.source(), ".presence") && isChain(e.source()) {
		chain = strings.TrimPrefix(chain, ".presence")
	}
	return expr{code: e.operand() + chain, kind: kind, problem: e.fault()}
}

// orNone is a list, with no items in place of nil.
func (e expr) orEmptyList() expr {
	if e.isNonNil || e.composite {
		return e
	}
	return e.then(".to_a", kindArray)
}

// fault is the first problem in the value.
func (e expr) fault() string {
	problem := e.problem
	if e.orElse != nil {
		problem = cmp.Or(problem, e.orElse.fault())
	}
	for _, item := range e.items {
		problem = cmp.Or(problem, item.fault())
	}
	for _, each := range e.entries {
		problem = cmp.Or(problem, each.value.fault())
	}
	return problem
}

var (
	numeral     = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	marker      = regexp.MustCompile(`(^|[^.\w])(skip|clear)\b`)
	conversions = map[string]string{
		kindString: "&.to_s", kindInteger: ".presence&.to_i", kindNumber: ".presence&.to_f",
		kindBoolean: ".to_s.presence&.is_true?", kindDate: ".presence&.to_date", kindTime: ".presence&.to_time",
	}
	isoForms = map[string]*regexp.Regexp{
		kindDate: regexp.MustCompile(`^\d{4}-\d\d-\d\d$`), kindTime: regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`),
	}
)

func isNumber(kind string) bool { return kind == kindInteger || kind == kindNumber }

func (e expr) isNil() bool { return e.code == "nil" || e.code == "null" }

// marks says that the formula may give skip or clear, which no method takes.
func (e expr) marks() bool { return marker.MatchString(outline(e.source(), false)) }

// as converts the value as a field of that type would in Workato.
func (e expr) as(kind string) expr {
	fixed, isFixed := e.fixed()
	switch {
	case conversions[kind] == "" || e.absent() || e.composite || e.isNil():
		return e
	case e.orElse != nil:
		other := e.orElse.as(kind)
		if e.orElse = nil; kind == kindBoolean && e.kind != kind { // false must not fall through
			return expr{code: fmt.Sprintf("%s ? %s : %s", e.code, e.as(kind).code, other.operand()), kind: kind, problem: e.problem}
		}
		e = e.as(kind)
		e.orElse = &other
		return e
	case e.kind == kind || e.kind == kindInteger && kind == kindNumber || e.kind == kindArray || e.kind == kindObject || e.kind == kindBinaryFile:
		return e
	case e.marks():
		return e.unlessMarked(kind)
	case isFixed && kind == kindBoolean && (strings.EqualFold(fixed, "true") || strings.EqualFold(fixed, "false")):
		return expr{code: strings.ToLower(fixed), kind: kind}
	case isFixed && numeral.MatchString(fixed) && (kind == kindNumber || kind == kindInteger && !strings.Contains(fixed, ".")):
		return expr{code: fixed, kind: kind}
	case isFixed && isoForms[kind] != nil && isoForms[kind].MatchString(fixed):
		return e.then(strings.TrimPrefix(conversions[kind], ".presence&"), kind)
	case e.isScalar() && kind == kindString:
		return constant(e.code)
	}
	return e.then(conversions[kind], kind)
}

// besideMarker finds the value in "value || skip" and "test ? value : skip".
var besideMarker = []*regexp.Regexp{
	regexp.MustCompile(`^(\S+)\s+(?:\|\||or)\s+(?:skip|clear)$`),
	regexp.MustCompile(`\s\?\s+(\S+)\s*:\s+(?:skip|clear)$`),
	regexp.MustCompile(`\s\?\s+(?:skip|clear)\s*:\s+(\S+)$`),
}

// unlessMarked converts the value that a formula gives when it does not give skip or clear.
func (e expr) unlessMarked(kind string) expr {
	for i, pattern := range besideMarker {
		at := pattern.FindStringSubmatchIndex(outline(e.code, true))
		if at == nil || kind == kindString || kind == kindBoolean && i == 0 { // false would fall through ||
			continue
		}
		if inner := (expr{code: e.code[at[2]:at[3]]}); isChain(inner.code) && !inner.marks() && !inner.isScalar() {
			e.code = e.code[:at[2]] + inner.as(kind).code + e.code[at[3]:]
			break
		}
	}
	return e
}

func (e expr) isScalar() bool {
	return e.orElse == nil && (numeral.MatchString(e.code) || e.code == "true" || e.code == "false")
}

// sparing makes nil leave a write's target alone, as it does in Workato.
func (e expr) skipIfNil() expr {
	switch {
	case e.isNil():
		return expr{}
	case e.orElse != nil:
		other := e.orElse.skipIfNil()
		other.code = cmp.Or(other.code, "skip")
		e.orElse = &other
		return e
	case e.composite || e.absent() || e.parts != nil || e.isScalar() || e.code[0] == '[' && findGroupEnd(e.code) == len(e.code) || e.code == "skip" || e.code == "clear" || e.code == "now" || e.code == "today":
		return e
	case e.kind != "" && e.kind != kindBoolean:
		return expr{code: e.operand() + " || skip", kind: e.kind, problem: e.problem}
	case isChain(e.code) && len(e.code) < 50 && !strings.Contains(e.code, "("):
		return expr{code: fmt.Sprintf("%s.nil? ? skip : %[1]s", e.code), kind: e.kind, problem: e.problem}
	}
	return expr{code: "[" + e.code + ", skip].compact.first", kind: e.kind, problem: e.problem}
}
