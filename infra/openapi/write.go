package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// detail is how much of the document a connector file keeps. A lower one is used if the file would be too large.
type detail int

const (
	detailRequests detail = iota
	detailTypes
	detailHelp
)

// fileWriter writes a connector file.
type fileWriter struct {
	typeWriter
	detail    detail
	text      strings.Builder
	lineCount int
	// firstLines has the line at which each action starts, and then the line after the last action.
	firstLines []int
}

func (c *converter) writeFile(drafts []*actionDraft, level detail) *fileWriter {
	w := &fileWriter{detail: level}
	w.names, w.usedNames = map[*shape]string{}, newNameSet(slices.Concat(value.TypeNames, []string{"secret", "string_or_secret", "null", "true", "false"})...)
	w.writeLine(0, "# Written by tadka import openapi. It may be edited.")
	title := strings.TrimSpace(getText(c.document.root, "info", "title") + " " + getText(c.document.root, "info", "version"))
	w.writeEntry(0, "description", cmp.Or(summarize(title), c.report.Name))
	w.writeConnection(c.baseURL, c.security)
	w.writeLine(0, "actions:")
	for _, draft := range drafts {
		w.firstLines = append(w.firstLines, w.lineCount+1)
		w.writeAction(draft)
	}
	w.firstLines = append(w.firstLines, w.lineCount+1)
	if len(w.pending) > 0 {
		w.writeLine(0, "types:")
	}
	for ; len(w.pending) > 0; w.pending = w.pending[1:] {
		w.writeLine(1, w.names[w.pending[0]]+":")
		for _, field := range w.formatFields(w.pending[0]) {
			w.writeLine(2, field)
		}
	}
	return w
}

func (w *fileWriter) writeLine(depth int, line string) {
	w.text.WriteString(strings.Repeat("  ", depth) + line + "\n")
	w.lineCount++
}

// writeEntry writes nothing if content is empty.
func (w *fileWriter) writeEntry(depth int, key, content string) {
	if content != "" {
		w.writeLine(depth, quoteKey(key)+": "+quoteValue(content))
	}
}

// writeMapping writes nothing if no entry has a value.
func (w *fileWriter) writeMapping(depth int, key string, entries []entry) {
	if slices.ContainsFunc(entries, func(current entry) bool { return current.value != "" }) {
		w.writeLine(depth, key+":")
	}
	for _, current := range entries {
		w.writeEntry(depth+1, current.key, current.value)
	}
}

func (w *fileWriter) writeConnection(baseURL string, schemes security) {
	w.writeLine(0, "connection:")
	w.writeEntry(1, "base_url", filterAbsoluteURL(baseURL))
	if len(schemes.apiKeys) > 0 {
		w.writeLine(1, "settings:")
	}
	var headers, query []entry
	for _, key := range schemes.apiKeys {
		help := strings.TrimSpace(fmt.Sprintf("Sent in the %s as %s. %s", key.location, key.parameterName, key.help))
		w.writeLine(2, key.settingName+"?: {type: secret, help: "+quoteKey(help)+"}")
		reader := `settings["` + key.settingName + `"]`
		switch {
		case key.location == "query":
			query = append(query, entry{key.parameterName, "=" + reader})
		case key.location != "cookie":
			headers = append(headers, entry{key.parameterName, "=" + reader})
		case !slices.ContainsFunc(headers, func(header entry) bool { return header.key == "Cookie" }):
			headers = append(headers, entry{"Cookie", key.parameterName + "=${" + reader + "}"})
		}
	}
	w.writeMapping(1, "headers", headers)
	w.writeMapping(1, "query", query)
	w.writeMapping(1, "oauth2", []entry{{"token_url", schemes.tokenURL}, {"authorize_url", schemes.authorizeURL}})
}

func (w *fileWriter) writeAction(draft *actionDraft) {
	current := draft.operation
	w.writeLine(1, quoteKey(current.name)+":")
	if w.detail >= detailHelp {
		w.writeEntry(2, "help", summarize(cmp.Or(getText(current.definition, "summary"), getText(current.definition, "description"))))
	}
	if len(draft.inputs) > 0 {
		w.writeLine(2, "inputs:")
	}
	for _, input := range draft.inputs {
		w.writeInput(input)
	}
	w.writeLine(2, "request:")
	if current.method != "get" || draft.bodyKey != "" {
		w.writeEntry(3, "method", strings.ToUpper(current.method))
	}
	w.writeEntry(3, "url", draft.url)
	w.writeEntry(3, "url_separator", draft.urlSeparator)
	w.writeMapping(3, "query", draft.query)
	w.writeMapping(3, "headers", draft.headers)
	if draft.bodyKey != "" {
		w.writeEntry(3, draft.bodyKey, "=inputs.body")
	}
	w.writeMapping(3, "styles", draft.styles)
	if draft.responseShape != nil && w.detail >= detailTypes {
		if draft.hasOtherMedia {
			w.writeEntry(3, "response", "auto")
		}
		w.writeLine(2, "response_type: "+w.formatShape(draft.responseShape))
	}
}

func (w *fileWriter) writeInput(input inputDraft) {
	if w.detail < detailTypes && input.shape.getSize() > 0 {
		input.shape = eraseFields(input.shape)
	}
	key, declaration := input.name, w.formatShape(input.shape)
	if !input.isRequired {
		key += "?"
	}
	options := ""
	if input.defaultValue != "" {
		options += ", default: " + quoteKey(input.defaultValue)
	}
	if input.help != "" && w.detail >= detailHelp {
		options += ", help: " + quoteKey(input.help)
	}
	if options != "" || input.shape.isRecord() && input.shape.schemaName == "" {
		declaration = "{type: " + declaration + options + "}"
	}
	w.writeLine(3, quoteKey(key)+": "+declaration)
}
