package workato

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
)

// property is a project's property, under Workato's name for it.
type property struct {
	name  string
	value data
	// placeholder is written if value is empty and `check` rejects empty text.
	placeholder string
}

var secretProperty = regexp.MustCompile(`(?i)password|secret|token|api_?key|private_key`)

func (w *workspace) addProperty(title string, given data) *property {
	if w.properties[title] == nil {
		w.properties[title] = &property{name: w.propertyNames.claimName(title, "property")}
	}
	p := w.properties[title]
	if !secretProperty.MatchString(p.name) {
		p.value = p.value.or(given)
	}
	return p
}

func (t *translation) property(title string, given data) valuePath {
	p := t.addProperty(title, given)
	if p.value.empty() && !t.current.disabled {
		t.needs["property "+p.name] = true
	}
	if secretProperty.MatchString(p.name) {
		t.addDifference("a property whose name suggests a secret is empty; a property is not secret, so move it to a connection")
	}
	return valuePath{replacement: &expr{code: "props" + fieldOf(p.name, true), kind: kindString}}
}

// project writes project.yaml and the tables' seeds, and lists what they leave to fill in.
func (w *workspace) project() (n *node, seeds map[string][]byte, report Report) {
	const fillIn = "# Fill in"
	properties, connections, tables := mapping(), mapping(), mapping()
	seeds, report = map[string][]byte{}, newReport()
	for _, p := range slices.SortedFunc(maps.Values(w.properties), func(a, b *property) int { return cmp.Compare(a.name, b.name) }) {
		entry := verbatim(cmp.Or(p.value.text(), p.placeholder))
		if put(properties, p.name, entry); p.value.empty() {
			entry.LineComment, report.Properties = fillIn, append(report.Properties, p.name)
		}
	}
	for _, c := range slices.SortedFunc(maps.Values(w.connections), func(a, b *connection) int { return cmp.Compare(a.name, b.name) }) {
		entry, secrets := c.buildDeclaration()
		put(connections, c.name, entry)
		if c.isComplete {
			continue
		}
		connections.Content[len(connections.Content)-2].HeadComment = comment("Fill in: this was a connection of " + connectorName(c.provider))
		report.Connections, report.Secrets = append(report.Connections, c.name), append(report.Secrets, secrets...)
	}
	for _, tb := range w.tables {
		entry, seed, err := tb.declaration()
		if put(tables, tb.name, entry); err != nil {
			report.Skipped = append(report.Skipped, Problem{tb.asset.path, err.Error()})
		}
		if seed != nil {
			seeds[tb.seedFile()] = seed
		} else {
			report.EmptyTables = append(report.EmptyTables, tb.name)
		}
	}
	n = mapping("name", "workato", "timezone", workatoZone, "properties", omitEmpty(properties), "connections", omitEmpty(connections), "tables", omitEmpty(tables),
		"topics", omitEmpty(w.buildTopics()))
	return n, seeds, report
}
