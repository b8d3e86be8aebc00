package docs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Entry is the reference of one connection, action or poll.
type Entry struct {
	// Section is Connections, Actions or Polls.
	Section, Name, Help string
	// Connector is the page that has the entry.
	Connector string
	// Text is Markdown, from its heading on.
	Text string
}

// Entries describes all that a catalog offers, by section and name.
func Entries(catalog *action.Catalog) (entries []Entry) {
	add := func(section, connector, name, help string, parts ...string) {
		parts = slices.DeleteFunc(append([]string{"### " + name, help}, parts...), func(part string) bool { return part == "" })
		entries = append(entries, Entry{section, name, help, connector, strings.Join(parts, "\n\n") + "\n"})
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Connections)) {
		kind := catalog.Connections[name]
		add("Connections", findConnector(catalog, name), name, kind.Help, example(name+":\n"+indent(kind.Example)), describeSettings(catalog, kind))
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Actions)) {
		spec := catalog.Actions[name]
		add("Actions", spec.Connector(), name, spec.Help, example("- "+strings.TrimLeft(indent(spec.Example), " ")),
			inputs("Input", append(connection(spec.Connections, !spec.ConnectionOptional), spec.Inputs...)), facts(spec))
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Polls)) {
		poll, holds := catalog.Polls[name], "`trigger` is the item"
		if poll.One != "" {
			holds = "`trigger." + poll.One + "` is the item"
		}
		if poll.Item != nil && poll.Item.Fields != nil {
			holds += ", " + typeOf(poll.Item)
		}
		add("Polls", action.GetConnectorName(name), name, poll.Help, example("trigger:\n"+indent(poll.Example)), inputs("Input", append(connection(poll.Connections, true), poll.Inputs...)),
			holds+". With `batch`, `trigger."+poll.Many+"` is a list of them. It takes the [keys of every poll](../triggers.md#polls).")
	}
	return entries
}

// findConnector returns the only connector whose actions use the kind kindName, or else kindName.
func findConnector(catalog *action.Catalog, kindName string) string {
	users := map[string]bool{}
	for _, spec := range catalog.Actions {
		if slices.Contains(spec.Connections, kindName) {
			users[spec.Connector()] = true
		}
	}
	if len(users) == 1 {
		return slices.Collect(maps.Keys(users))[0]
	}
	return kindName
}

// describeSettings leaves out the settings that a connector file's kind shares with http.
func describeSettings(catalog *action.Catalog, kind *action.ConnectionKind) string {
	if kind.Definition == nil {
		return inputs("Setting", kind.Settings)
	}
	own := kind.Settings[:len(kind.Settings)-len(catalog.Connections["http"].Settings)]
	return strings.TrimSpace(inputs("Setting", own) + "\n\nIt takes every setting of [http](http.md#http), which override the connector's defaults.")
}

const generatedNotice = "<!-- Generated from the connectors' specs: TADKA_UPDATE=1 go test ./docs -->\n"

// GenerateReference returns the index connectors.md and a page for each connector, by path.
func GenerateReference(catalog *action.Catalog) map[string]string {
	entriesByConnector := map[string][]Entry{}
	for _, entry := range Entries(catalog) {
		entriesByConnector[entry.Connector] = append(entriesByConnector[entry.Connector], entry)
	}
	pages := map[string]string{}
	index := "# Connectors\n\n" + generatedNotice + "\nDeclare a connection under `connections` in `project.yaml`. Use an action as a [step](recipes.md#steps), and a poll as a [trigger](triggers.md#polls).\n" +
		"A [connector file](connector-files.md) adds your own connector. [Status](status.md) says what each has run against.\n\n| Connector | Connections | Actions | Polls |\n|---|---|---|---|\n"
	for _, connector := range slices.Sorted(maps.Keys(entriesByConnector)) {
		path, page, names := "connectors/"+connector+".md", "# The "+connector+" connector\n\n"+generatedNotice, map[string][]string{}
		firstEntryByTable := map[string]string{}
		for _, entry := range entriesByConnector[connector] {
			if names[entry.Section] == nil {
				page += "\n## " + entry.Section + "\n"
			}
			page += "\n" + linkRepeatedTables(entry, firstEntryByTable)
			names[entry.Section] = append(names[entry.Section], strings.TrimPrefix(entry.Name, connector+"."))
		}
		pages[path] = page
		index += fmt.Sprintf("| [%s](%s) | %s | %s | %s |\n", connector, path,
			strings.Join(names["Connections"], ", "), strings.Join(names["Actions"], ", "), strings.Join(names["Polls"], ", "))
	}
	pages["connectors.md"] = index
	return pages
}

// minLinkedTableLines is the line count, header included, from which a repeated table becomes a link.
const minLinkedTableLines = 6

// linkRepeatedTables returns entry.Text with a link in place of each long table that is a key of
// firstEntryByTable. It adds the other long tables to that map, with the value entry.Name.
func linkRepeatedTables(entry Entry, firstEntryByTable map[string]string) string {
	blocks := strings.Split(strings.TrimSuffix(entry.Text, "\n"), "\n\n")
	for index, block := range blocks {
		if !strings.HasPrefix(block, "| ") || strings.Count(block, "\n")+1 < minLinkedTableLines {
			continue
		}
		firstName, isRepeated := firstEntryByTable[block]
		if !isRepeated {
			firstEntryByTable[block] = entry.Name
			continue
		}
		blocks[index] = fmt.Sprintf("It takes the same keys as [%s](#%s).", firstName, strings.ReplaceAll(firstName, ".", ""))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func indent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("  " + line)
	}
	return out.String()
}

func example(yaml string) string { return "```yaml\n" + strings.TrimRight(yaml, "\n") + "\n```" }

func connection(kinds []string, required bool) []action.Input {
	if len(kinds) == 0 {
		return nil
	}
	help := "Kind: `" + strings.Join(kinds, "`, `") + "`."
	if slices.Contains(kinds, "http") {
		help = "Kind: `http`, or any HTTP application."
	}
	return []action.Input{{Name: "connection", Type: value.StringType, Required: required, Help: help}}
}

func inputs(noun string, list []action.Input) string {
	if len(list) == 0 {
		return ""
	}
	return "| " + noun + " | Type | Meaning |\n|---|---|---|" + rows("", list)
}

var inCell = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`)

func rows(prefix string, list []action.Input) string {
	var out strings.Builder
	for _, in := range list {
		var words []string
		if in.Required && in.Default == "" {
			words = append(words, "Required.")
		}
		if in.Help != "" {
			words = append(words, inCell.Replace(in.Help))
		}
		if in.Choices != nil {
			words = append(words, "One of `"+strings.Join(in.Choices, "`, `")+"`.")
		}
		if in.Default != "" {
			words = append(words, "Default: `"+in.Default+"`.")
		}
		fmt.Fprintf(&out, "\n| `%s%s` | %s | %s |%s", prefix, in.Name, formOf(in), strings.Join(words, " "), rows(prefix+in.Name+".", in.Fields))
	}
	return out.String()
}

func formOf(in action.Input) string {
	switch in.Form {
	case "":
		return nameOf(in.Type)
	case action.FormSetting:
		return "string or secret"
	case action.FormOneOrMany:
		return nameOf(in.Type.Item) + ", or a list of them"
	}
	return string(in.Form)
}

func nameOf(t *value.Type) string {
	if t != nil && (t.Kind == value.KindRecord || t.Kind == value.KindList) {
		return string(t.Kind)
	}
	return t.String()
}

func typeOf(t *value.Type) string { return "`" + t.String() + "`" }

func facts(spec *action.Spec) string {
	text := "Output: " + typeOf(spec.Output) + "."
	if spec.OutputFor != nil {
		text = "Output: " + typeOf(spec.Output) + ", refined by the inputs."
	}
	text += " Timeout: " + value.FormatDuration(cmp.Or(spec.Timeout, action.DefaultTimeout)) + "."
	if spec.Offline || spec.Connector() == "table" {
		text += " Tests run it without a mock."
	}
	return text
}
