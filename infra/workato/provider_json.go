package workato

import "slices"

func init() {
	registerProvider("json_parser", provider{actions: map[string]actionTranslator{"parse_json parse_json_v2": translateParseJSON}})
}

func translateParseJSON(t *translation, s *step) []*node {
	steps := t.buildAction("json.parse", mapping("content", t.node(encodeValues(t.takeContent("document"), t.encodeJSONValue))))
	sample := s.takeInput("sample_document").decoded()
	s.output = func(path []string, _ bool) valuePath {
		if len(path) == 0 || path[0] != "document" {
			return t.reportMissingOutput(path)
		}
		schema := s.schema.at("document")
		if schema == nil && len(path) > 1 && path[1] == "array" && !sample.get("array").empty() { // a key of the document's own
			schema = &field{kind: kindObject, fields: []*field{{name: "array"}}}
		}
		at := findInJSON([]string{"value"}, path[1:], schema)
		restoreKeys(sample, at.path[1:])
		return at
	}
	return steps
}

// spellAs gives a path the keys of a sample, since Workato's name for "unit-price" is unit_price.
func restoreKeys(sample data, path []string) {
	for i, name := range path {
		if name == pathItem && len(sample.items()) > 0 {
			sample = sample.items()[0]
			continue
		}
		for key := range sample.entries() {
			if notInNames.ReplaceAllString(key, "_") == name && !slices.Contains(sample.record().Names(), name) {
				path[i] = key
			}
		}
		sample = sample.get(path[i])
	}
}
