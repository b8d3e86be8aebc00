package workato

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func init() {
	registerProvider("workato_template", provider{actions: map[string]actionTranslator{"create_document": (*translation).fillTemplate}})
}

var mustacheTag = regexp.MustCompile(`\{\{(\{[^{}]*\}|[^{}]*)\}\}`)

// templateContext is a record whose fields a template can name.
type templateContext struct {
	code   string
	schema *field
}

// mustache turns a template into text with formulas in it.
type mustache struct {
	rest string
	err  error
}

func (t *translation) fillTemplate(s *step) []*node {
	a := t.export.find("workato_template", s.takeInput("template_id"), t.asset)
	if a == nil {
		return t.markTodo("its template is not in the export")
	}
	schema, name := parseSchema(a.get("schema")), t.variable(s, "input", t.title(s)+" input")
	m := &mustache{rest: a.get("content").text()}
	document := textOf(m.section("", []templateContext{{"vars." + name, schema}}))
	if m.err != nil {
		return t.markTodo("%v", m.err)
	}
	given := mapping("set", mapping(name, t.node(t.fields(s.takeInput("template_input"), shape{schema: schema}))))
	return append([]*node{given}, t.storeOutput(document, "document", "")...)
}

// section reads up to the tag that closes name.
func (m *mustache) section(name string, contexts []templateContext) (parts []part) {
	for m.err == nil {
		at := mustacheTag.FindStringSubmatchIndex(m.rest)
		if at == nil {
			if name != "" {
				m.err = fmt.Errorf("its template does not close {{#%s}}", name)
			}
			return append(parts, part{text: m.rest})
		}
		tag := strings.TrimSpace(m.rest[at[2]:at[3]]) + " "
		parts, m.rest = append(parts, part{text: m.rest[:at[0]]}), m.rest[at[1]:]
		key := strings.Trim(tag, "#^/&{} ")
		found, code := lookUp(key, contexts)
		switch tag[0] {
		case '!':
			continue
		case '/':
			if key != name {
				m.err = fmt.Errorf("its template closes {{/%s}}, which is not open", key)
			}
			return parts
		case '>', '=':
			m.err = fmt.Errorf("the tag {{%s}} of its template is not translated", strings.TrimSpace(tag))
		case '^':
			code = fmt.Sprintf("%s.blank? ? %s : nil", code, textOf(m.section(key, contexts)).code)
		case '#':
			if item := fmt.Sprintf("item%d", len(contexts)); found.typ() == kindArray {
				code = fmt.Sprintf("%s.to_a.map { |%s| %s }.join", code, item, textOf(m.section(key, append(contexts, templateContext{item, found}))).code)
			} else {
				code = fmt.Sprintf("%s.present? ? %s : nil", code, textOf(m.section(key, append(contexts, templateContext{code, found}))).code)
			}
		case '{', '&':
		default:
			code = `html("#{` + code + `}")`
		}
		parts = append(parts, part{value: &expr{code: code}})
	}
	return parts
}

// lookUp finds a name in the nearest context that has it.
func lookUp(key string, contexts []templateContext) (*field, string) {
	if key == "." {
		return nil, contexts[len(contexts)-1].code
	}
	path, in := strings.Split(key, "."), contexts[0]
	for _, c := range slices.Backward(contexts) {
		if c.schema.at(path[0]) != nil {
			in = c
			break
		}
	}
	for _, name := range path {
		in.code += fieldOf(name, false)
	}
	return in.schema.at(path...), in.code
}
