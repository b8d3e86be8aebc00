package recipetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tadka/tadka/shared/value"
)

// matcher compares what a test wrote with what a job made.
type matcher struct {
	zone *time.Location
	// exact refuses fields that the test does not name.
	exact bool
}

// diff is empty if got matches.
func (m matcher) diff(want, got value.Value) string {
	a, b := pretty(want), pretty(m.project(want, got))
	if a == b {
		return ""
	}
	return brief(udiff.Unified("expected", "got", a, b))
}

func pretty(v value.Value) string {
	compact, err := value.AppendJSON(nil, v)
	var out bytes.Buffer
	if err == nil {
		err = json.Indent(&out, compact, "", "  ")
	}
	if err != nil {
		return err.Error() + "\n"
	}
	return out.String() + "\n"
}

const maxDiffLines = 60

func brief(text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if len(lines) > maxDiffLines {
		lines = append(lines[:maxDiffLines], fmt.Sprintf("… and %d more lines", len(lines)-maxDiffLines))
	}
	return strings.Join(lines, "\n")
}

// project returns got in the form of want, with each part that matches spelled
// as want spells it, so that the two differ only where it matters.
func (m matcher) project(want, got value.Value) value.Value {
	fields, wantsRecord := want.(*value.Record)
	switch v := got.(type) {
	case value.Template:
		if whole, ok := v.Whole(); ok && !wantsRecord {
			return m.project(want, whole)
		} else if wantsRecord {
			return m.project(want, value.NewRecord().Set("text", value.String(strings.Join(v.Text, "?"))).Set("values", value.List(v.Values)))
		}
		text, _ := v.Render(writtenIn) // the lists are in memory
		if spelled, _ := value.Text(want); spelled == text && want != nil {
			return want
		}
		return value.String(text)
	case *value.File:
		if wantsRecord {
			return matcher{zone: m.zone}.project(want, v.Fields().Clone().Set("text", contentOf(v)))
		}
		return contentOf(v)
	case value.Bytes:
		return value.String(v)
	case *value.Record:
		record := value.NewRecord()
		for name, field := range fields.All() {
			if have, ok := v.Lookup(name); ok || field == nil {
				record.Set(name, m.project(field, have))
			}
		}
		for name, field := range v.All() {
			if _, named := fields.Lookup(name); !named && (m.exact || !wantsRecord) {
				record.Set(name, m.project(nil, field))
			}
		}
		return record
	case value.Sequence:
		wanted, _ := want.(value.List)
		list := value.List{}
		for item, err := range v.All() {
			if err != nil {
				return value.String(err.Error())
			} else if len(list) < len(wanted) {
				list = append(list, m.project(wanted[len(list)], item))
			} else {
				list = append(list, m.project(nil, item))
			}
		}
		return list
	case value.Time:
		if text, ok := want.(value.String); ok {
			if at, ok := value.ParseISOTime(string(text), m.zone); ok && at.Equal(v.Time) {
				return want
			}
		}
	}
	if equal, _ := value.Equal(want, got); equal {
		return want
	}
	return got
}

func contentOf(file *value.File) value.Value {
	data, err := file.ReadAll()
	if err != nil {
		return value.String(err.Error())
	}
	return value.String(data)
}

// writtenIn is a value as it stands in a template's text, where a list of html() fragments is joined.
func writtenIn(_ string, part value.Value) (string, error) {
	list, _ := part.(value.List)
	var joined strings.Builder
	for _, item := range list {
		if fragment, ok := item.(value.HTML); ok {
			joined.WriteString(string(fragment))
		} else {
			return value.Text(part)
		}
	}
	if len(list) == 0 {
		return value.Text(part)
	}
	return joined.String(), nil
}
