package trigger

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// Form turns the fields of a form or a query into a record. They can spell only
// text, so the schema, which may be nil, says which are numbers, booleans and
// lists. Text that cannot be read so is left for Conform to name. It returns
// value.ErrJSONTooLarge if the fields together need more than value.MaxBytes of memory.
func Form(fields url.Values, schema *value.Type) (*value.Record, error) {
	record, usedMemory := value.NewRecord(), 0
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		t, isList := fieldType(schema, name)
		items := make(value.List, len(fields[name]))
		for i, text := range fields[name] {
			item, err := parseField(text, t)
			items[i], usedMemory = item, usedMemory+value.EstimateMemory(item)
			if err != nil || usedMemory > value.MaxBytes {
				return nil, fmt.Errorf("in the field %q, %w", name, value.ErrJSONTooLarge)
			}
		}
		if isList || len(items) != 1 {
			record.Set(name, items)
		} else {
			record.Set(name, items[0])
		}
	}
	return record, nil
}

var booleans = map[string]value.Bool{"true": true, "on": true, "yes": true, "1": true, "false": false, "off": false, "no": false, "0": false}

// parseField converts text to t if it can. Its only error is value.ErrJSONTooLarge.
func parseField(text string, t *value.Type) (value.Value, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case t == nil || t.Kind == value.KindString:
	case trimmed == "":
		return nil, nil
	case t.Kind.IsNumber():
		if n, err := value.ParseNumber(trimmed); err == nil {
			return n, nil
		}
	case t.Kind == value.KindBoolean:
		if b, ok := booleans[strings.ToLower(trimmed)]; ok {
			return b, nil
		}
	case t.Kind == value.KindRecord || t.Kind == value.KindList:
		if v, err := value.ParseJSON([]byte(text)); err == nil || errors.Is(err, value.ErrJSONTooLarge) {
			return v, err
		}
	}
	return value.String(text), nil
}

// FormWithFiles is Form for a multipart form, which also has files by field name.
func FormWithFiles(fields url.Values, files map[string]value.List, schema *value.Type) (*value.Record, error) {
	record, err := Form(fields, schema)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, isList := fieldType(schema, name); isList || len(files[name]) > 1 {
			record.Set(name, files[name])
		} else {
			record.Set(name, files[name][0])
		}
	}
	return record, nil
}

// fieldType is the type of a field, or of its items if it is a list.
func fieldType(schema *value.Type, name string) (t *value.Type, isList bool) {
	if schema == nil {
		return nil, false
	}
	field, _ := schema.Field(name)
	if field.Type != nil && field.Type.Kind == value.KindList {
		return field.Type.Item, true
	}
	return field.Type, false
}
