package workato

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var repeatedSlashes = regexp.MustCompile(`/{2,}`)

// joinPath joins a directory and a name with one slash. An empty directory adds none.
func joinPath(directory, name expr) expr {
	if directory.absent() || directory.parts != nil && directory.joinLiterals() == "" {
		return orEmpty(name)
	}
	if literal := directory.joinLiterals(); directory.parts == nil || strings.HasSuffix(literal, valueMark) {
		parts := slices.Clone(partsOf(directory))
		last := 0
		for index, p := range parts {
			if p.value != nil {
				last = index
			}
		}
		parts[last] = part{value: new(parts[last].getValue().then(`.to_s.chomp("/")`, kindString))}
		directory = textOf(parts)
	}
	path := joinText(directory, "/", name)
	for index, p := range path.parts {
		path.parts[index].text = repeatedSlashes.ReplaceAllString(p.text, "/")
	}
	return textOf(path.parts)
}

// toPrefix returns the prefix of the keys in directory.
func toPrefix(directory expr) expr {
	if prefix := joinPath(directory, constant("")); prefix.joinLiterals() != "" {
		return prefix
	}
	return expr{}
}

// putRecursive adds the input that keeps a listing out of subdirectories, unless isRecursive.
func putRecursive(inputs *node, isRecursive bool) *node {
	if isRecursive {
		return inputs
	}
	return put(inputs, "recursive", plain("false"))
}

// projectNames returns a projection of the field at path under each of Workato's space-separated names for it.
func projectNames(names, path, kind string) (projections []projection) {
	for name := range strings.FieldsSeq(names) {
		projections = append(projections, project(name, path, kind))
	}
	return projections
}

// fetchTriggerFile starts the recipe with the get of a poll's file if a datapill reads one of contentNames, and projects those outputs.
func (t *translation) fetchTriggerFile(getAction, connectionName, contentNames string) (steps []*node, outputs []projection) {
	id := t.variable(t.current, "step content", "trigger file")
	if t.current.isFieldRead(contentNames) {
		steps = []*node{mapping("id", id, getAction, mapping("connection", connectionName, "key", "=trigger.key"))}
	}
	for name := range strings.FieldsSeq(contentNames) {
		outputs = append(outputs, projection{name: name, replacement: &expr{code: id + ".file", kind: kindFile}})
	}
	return steps, outputs
}

// csvLayout describes CSV content.
type csvLayout struct {
	delimiter data
	hasHeader bool
	// columns names and types the cells by position. If it has no fields, the header names them.
	columns *field
}

// buildRecord returns the formula for a row with the declared names and types, of those in selectedNames unless that is empty.
func (layout csvLayout) buildRecord(row string, selectedNames []string) expr {
	record := recordOf()
	for index, f := range layout.columns.children() {
		if len(selectedNames) == 0 || slices.Contains(selectedNames, f.name) || slices.Contains(selectedNames, f.label) {
			record = record.with(f.name, expr{code: row + ".column_" + strconv.Itoa(index+1), kind: kindString}.as(f.kind))
		}
	}
	return record
}

func (t *translation) buildCSVParse(content expr, layout csvLayout) *node {
	return t.csvInputs(content, layout.delimiter, layout.hasHeader && len(layout.columns.children()) == 0, layout.hasHeader)
}
