package workato

import (
	"iter"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// data is a part of an export's JSON. Reading what is absent, or of another
// shape, gives an empty result.
type data struct{ v value.Value }

func (d data) record() *value.Record {
	r, _ := d.v.(*value.Record)
	return r
}

func (d data) get(path ...string) data {
	for _, key := range path {
		if d.record() == nil {
			return data{}
		}
		d = data{d.record().Get(key)}
	}
	return d
}

// or is d, or other if d is empty.
func (d data) or(other data) data {
	if d.empty() {
		return other
	}
	return d
}

func (d data) isList() bool { return value.KindOf(d.v) == value.KindList }

func (d data) empty() bool {
	return (d.text() == "" || d.text() == "=") && len(d.items()) == 0 && (d.record() == nil || d.record().Len() == 0)
}

// text spells a leaf, since Workato writes numbers and booleans both ways.
func (d data) text() string {
	if d.v == nil || d.record() != nil || d.isList() {
		return ""
	}
	text, _ := value.Text(d.v) // every JSON leaf has one
	return text
}

func (d data) yes() bool { return strings.EqualFold(strings.TrimPrefix(d.text(), "="), "true") }

func (d data) number() int {
	n, _ := strconv.Atoi(strings.Trim(d.text(), "= \n"))
	return n
}

func (d data) items() (items []data) {
	list, _ := d.v.(value.List)
	for _, item := range list {
		items = append(items, data{item})
	}
	return items
}

func (d data) entries() iter.Seq2[string, data] {
	return func(yield func(string, data) bool) {
		if d.record() == nil {
			return
		}
		for name, v := range d.record().All() {
			if !yield(name, data{v}) {
				return
			}
		}
	}
}

// decoded reads JSON that is held in a string, as schemas are.
func (d data) decoded() data {
	if text, ok := d.v.(value.String); ok {
		v, _ := value.ParseJSON([]byte(text))
		return data{v}
	}
	return d
}

// lines splits Workato's lists of names.
func (d data) lines() (names []string) {
	for name := range strings.FieldsFuncSeq(d.text(), func(r rune) bool { return r == '\n' || r == ',' }) {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func textData(s string) data { return data{value.String(s)} }

// leaves joins all the text in a tree, with a line for each leaf.
func leaves(d data) string {
	all := d.text()
	for _, item := range d.items() {
		all += "\n" + leaves(item)
	}
	for _, inner := range d.entries() {
		all += "\n" + leaves(inner)
	}
	return all
}
