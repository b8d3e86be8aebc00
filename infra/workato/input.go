package workato

import (
	"fmt"
	"slices"
	"strings"
)

// input translates an input of the current step, converted to kind unless that is empty.
func (t *translation) input(kind string, names ...string) *node {
	return t.node(t.value(t.current.takeInput(names...), shape{schema: &field{kind: kind}}))
}

// takeValue translates a scalar input of the current step.
func (t *translation) takeValue(names ...string) expr {
	return t.translateLeaf(t.current.takeInput(names...))
}

// takeContent translates an input that accepts a file as well as text.
func (t *translation) takeContent(names ...string) expr {
	return orEmpty(t.translateContent(t.current.takeInput(names...)))
}

// takeConstant returns an input that must be known at import time. Otherwise the step becomes a todo.
func (t *translation) takeConstant(names ...string) string {
	return t.requireConstant(t.current.takeInput(names...), names[0])
}

func (t *translation) requireConstant(d data, inputName string) string {
	e := t.translateLeaf(d)
	if fixed, isFixed := e.fixed(); isFixed {
		return fixed
	}
	if e.isScalar() {
		return e.code
	}
	if !e.absent() && !e.isNil() && e.code != "skip" {
		t.markTodo("its input %s is computed (%s), and only a constant is translated", inputName, e.source())
	}
	return ""
}

// takeFlag returns a boolean input that must be known at import time.
func (t *translation) takeFlag(defaultValue bool, names ...string) bool {
	return t.requireFlag(t.current.takeInput(names...), names[0], defaultValue)
}

func (t *translation) requireFlag(d data, inputName string, defaultValue bool) bool {
	if flag := t.requireConstant(d, inputName); flag != "" {
		return textData(flag).yes()
	}
	return defaultValue
}

// takeLines returns a constant input that lists names.
func (t *translation) takeLines(names ...string) []string {
	return textData(t.takeConstant(names...)).lines()
}

// editorInputs have no effect on what a step does.
var editorInputs = []string{"user_logs_enabled", "sample_document", "input_mode", "output_schema_by", "mnemonic", "request_name", "output_format", "_action_version"}

// listRemainingInputs returns the inputs that have a value and have not been taken.
func (s *step) listRemainingInputs() (names []string) {
	for name, d := range s.get("input").entries() {
		if !s.taken[name] && !d.empty() && !slices.Contains(editorInputs, name) {
			names = append(names, name)
		}
	}
	return names
}

func (t *translation) reportUnusedInputs(s *step) {
	for _, name := range s.listRemainingInputs() {
		if !strings.Contains(name, "schema") {
			t.reportUnusedInput(name, s.get("input", name))
		}
	}
}

// reportUnknownKeys reports the keys of the nested input d that knownKeys, a space-separated list, lacks.
func (t *translation) reportUnknownKeys(d data, inputName, knownKeys string) {
	for key, inner := range d.entries() {
		if key != sourceKey && !slices.Contains(strings.Fields(knownKeys), key) {
			t.reportUnusedInput(fmt.Sprintf("%s.%s", inputName, key), inner)
		}
	}
}

func (t *translation) reportUnusedInput(name string, d data) {
	if slices.ContainsFunc(strings.Fields(leaves(d)), func(word string) bool { return word != "=" && !strings.EqualFold(word, "false") }) {
		t.addNote("the input %s has no equivalent, and is left out", name)
	}
}

// translateItems translates a list input, given as an array, a list mapping or one record, with
// translateItem for each item. An absent item is omitted. A formula is translated with no change.
func (t *translation) translateItems(d data, translateItem func(item data) expr) expr {
	switch {
	case !d.get(sourceKey).empty():
		return t.mapOver(d.get(sourceKey), func() expr { return translateItem(d) })
	case d.empty():
		return listOf()
	case d.text() != "":
		return t.translateLeaf(d).orEmptyList()
	}
	items := d.items()
	if !d.isList() {
		items = []data{d}
	}
	var lists []expr
	for _, item := range items {
		if !item.get(sourceKey).empty() {
			lists = append(lists, t.translateItems(item, translateItem))
		} else if e := translateItem(item); !e.absent() {
			lists = append(lists, listOf(e))
		}
	}
	return concatenateLists(lists...)
}

// concatenateLists joins lists, and stays a literal list if they all are.
func concatenateLists(lists ...expr) expr {
	var merged []expr
	for _, list := range lists {
		if last := len(merged) - 1; last >= 0 && list.composite && merged[last].composite {
			merged[last].items = slices.Concat(merged[last].items, list.items)
		} else if !list.composite || len(list.items) > 0 {
			merged = append(merged, list)
		}
	}
	if len(merged) == 0 {
		return listOf()
	}
	result := merged[0]
	for _, list := range merged[1:] {
		result = formatCode(kindArray, "%s + %s", result.source(), list).withProblemsOf(result)
	}
	result.isNonNil = true
	return result
}

// fieldGetter translates the first of the named fields that an item of a list input has.
type fieldGetter func(names ...string) expr

// mapFields translates a list input of flat records, which may also be a formula, with buildItem for each record.
func (t *translation) mapFields(d data, buildItem func(getField fieldGetter) expr) expr {
	if d.text() == "" || d.empty() {
		return t.translateItems(d, func(item data) expr {
			if item.empty() {
				return expr{}
			}
			return buildItem(func(names ...string) expr {
				var input data
				for _, name := range names {
					input = input.or(item.get(name))
				}
				return t.translateContent(input)
			})
		})
	}
	item := t.blockName("item")
	template := buildItem(func(names ...string) expr { return expr{code: item + fieldOf(names[0], true)} })
	return formatCode(kindArray, "%s.map { |%s| %s }", t.translateLeaf(d).orEmptyList(), item, template.source())
}
