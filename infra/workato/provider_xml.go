package workato

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
)

func init() {
	registerProvider("xml_parser", provider{actions: map[string]actionTranslator{"parse_xml parse_xml_v2": (*translation).parseXML}})
}

// element is a part of the sample from which Workato made an XML step's schema.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []element  `xml:",any"`
}

// isCalled says that a datapill's name is Workato's for an XML name.
func isCalled(name xml.Name, inPill string) bool {
	return notInNames.ReplaceAllString(name.Local, "_") == notInNames.ReplaceAllString(inPill[strings.LastIndexAny(inPill, ":@")+1:], "_")
}

// child merges the elements of one name, since each may show only some of the fields.
func (e element) child(name string) (merged element, found bool) {
	for _, each := range e.Children {
		if isCalled(each.XMLName, name) && !strings.HasPrefix(name, "@") {
			merged, found = element{each.XMLName, append(merged.Attributes, each.Attributes...), append(merged.Children, each.Children...)}, true
		}
	}
	return merged, found
}

// spell gives a datapill's path as xml.parse has it.
func (e element) spell(path []string) (spelled []string, found bool) {
	for _, name := range path {
		attribute := slices.IndexFunc(e.Attributes, func(a xml.Attr) bool { return isCalled(a.Name, name) })
		switch inner, isChild := e.child(name); {
		case strings.HasPrefix(name, "\x00"):
			spelled = append(spelled, name)
		case isChild:
			e, spelled = inner, append(spelled, inner.XMLName.Local)
		case attribute >= 0:
			spelled = append(spelled, "@"+e.Attributes[attribute].Name.Local)
		case !slices.Contains([]string{"content!", "content", "text"}, name):
			return nil, false
		case len(e.Attributes)+len(e.Children) > 0:
			spelled = append(spelled, "#text")
		}
	}
	return spelled, true
}

// lists names the elements that a schema makes lists of.
func (e element) lists(schema *field) (names []string) {
	for _, f := range schema.children() {
		if inner, found := e.child(f.name); found {
			if names = append(names, inner.lists(f)...); f.kind == kindArray {
				names = append(names, inner.XMLName.Local)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *translation) parseXML(s *step) []*node {
	var root element
	sample := s.takeInput("sample_document").text()
	if strings.HasPrefix(strings.TrimSpace(sample), "<?xml") { // it is UTF-8 by now, whatever it declares
		_, sample, _ = strings.Cut(sample, "?>")
	}
	if err := xml.Unmarshal([]byte(sample), &root); err != nil {
		return t.markTodo("its sample, which tells attributes from elements, cannot be read: %v", err)
	}
	s.takeInput("type")
	document := element{Children: []element{root}}
	_, rootIsDocument := document.child("document")
	wrapped := s.schema.at("document") != nil && !rootIsDocument
	lists := document.lists(cmp.Or(map[bool]*field{true: s.schema.at("document")}[wrapped], s.schema))
	made := t.buildAction("xml.parse", mapping("content", t.node(t.takeContent("document")), "lists", lists))
	s.output = func(path []string, readsWhole bool) valuePath {
		f := s.schema.at(path...)
		if wrapped && len(path) > 0 {
			path = path[1:]
		}
		spelled, found := document.spell(path)
		if !found {
			return t.reportMissingOutput(path)
		}
		if readsWhole && (f.typ() == kindObject || f.typ() == kindArray) {
			t.addNote("in parsed XML, an attribute's key starts with @ and every value is text")
		}
		if typeNames[f.typ()] == "" || endsInPosition(path) {
			return valuePath{path: append([]string{"value", pathNonNil}, spelled...), kind: f.typ()}
		}
		return findInText("value", spelled, f)
	}
	return made
}
