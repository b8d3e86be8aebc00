package workato

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/formula"
)

// listRoots returns the names that e reads, besides built-in functions and properties.
func listRoots(e expr) (roots []string) {
	parsed, err := formula.Parse(e.source())
	if err != nil {
		return []string{""}
	}
	for _, read := range parsed.Reads() {
		if !slices.Contains([]string{"props", "now", "today", "uuid", "workato"}, read.Name) {
			roots = append(roots, read.Name)
		}
	}
	return roots
}

// isConfiguration says whether e depends on no data of the job, so that it may be syntax.
func isConfiguration(e expr) bool { return len(listRoots(e)) == 0 }

// readsEvent says whether e reads a trigger whose event comes from outside the project.
func (t *translation) readsEvent(e expr) bool {
	return t.parameters == nil && slices.Contains(listRoots(e), "trigger")
}

// allowFragment handles a value that stands where language has syntax and no value, so that no encoding can keep its meaning.
// isWhole says that the value is the entire text. Data from an event is never inserted, nor is a parameter into other text.
func (t *translation) allowFragment(value expr, language string, isWhole bool, encode valueEncoder) expr {
	switch {
	case isConfiguration(value), t.encodeVariable(value, encode):
	case t.readsEvent(value) || !isWhole && slices.Contains(listRoots(value), "trigger"):
		t.markTodo("%s supplies %s syntax from the trigger; rewrite the step so that it supplies only values", value.source(), language)
	default:
		t.addNote("%s supplies %s syntax and is inserted as it is; escape any data in it where it is built", value.source(), language)
	}
	return value
}

var variableRead = regexp.MustCompile(`^vars\.(\w+)(&?\.(to_s|strip|squish|presence))*$`)

// encodeVariable makes each assignment to the variable that value reads apply encode, from the next pass on.
// It returns false if value is not a variable that the recipe declares.
func (t *translation) encodeVariable(value expr, encode valueEncoder) bool {
	match := variableRead.FindStringSubmatch(value.source())
	if match == nil || t.current.disabled || !slices.ContainsFunc(t.all, func(s *step) bool {
		return s.operation == "declare_variable" && slices.Contains(slices.Collect(maps.Values(s.variables)), match[1])
	}) {
		return false
	}
	t.variableEncoders[match[1]] = encode
	return true
}

// encodeAssignment encodes the values in text that is assigned to a variable which holds a query, a URL or JSON.
func (t *translation) encodeAssignment(variable string, value expr) expr {
	if literal := getLiterals(value); !strings.Contains(t.variableLiterals[variable], literal) {
		t.variableLiterals[variable] += literal
	}
	if encode := t.variableEncoders[variable]; encode != nil {
		return encodeValues(value, encode)
	}
	return value
}

// getLiterals returns the literal text that the formula e builds, with valueMark for each value in it.
func getLiterals(e expr) string {
	if e.composite {
		return ""
	}
	_, literal := rewriteText(e, "", "", func(value expr, _, _ string) expr { return value })
	return literal
}

// getVariableLiterals returns the literal text of every assignment to the variable that value reads, if it reads one.
func (t *translation) getVariableLiterals(value expr) string {
	if match := variableRead.FindStringSubmatch(value.source()); match != nil {
		return t.variableLiterals[match[1]]
	}
	return ""
}
