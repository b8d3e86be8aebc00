package ops

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// FieldErrors maps each invalid field of a form to its problem, which is a predicate such as "is required".
type FieldErrors map[string]string

func (e FieldErrors) Error() string {
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		problems = append(problems, name+" "+e[name])
	}
	return strings.Join(problems, "; ")
}

// lineBreaks converts the line breaks that a browser submits.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ParseField converts what a user entered in one field of a form to the field's type. An empty optional
// field is nil. An error's text is a predicate, as in FieldErrors.
func ParseField(field value.Field, text string, files value.List, zone *time.Location) (value.Value, error) {
	text = lineBreaks.Replace(text)
	if field.Type == nil || field.Type.Kind != value.KindString {
		text = strings.TrimSpace(text)
	}
	if text == "" && len(files) == 0 {
		if field.Optional {
			return nil, nil
		}
		return nil, errors.New("is required")
	}
	filesByField := map[string]value.List{}
	if len(files) > 0 {
		filesByField[field.Name] = files
	}
	record, err := trigger.ReadFormFields(url.Values{field.Name: {text}}, filesByField, value.RecordOf(field))
	var parsed value.Value
	if err == nil {
		parsed = record.Get(field.Name)
	}
	if err == nil && (parsed != nil || !field.Optional) {
		parsed, err = field.Type.Conform(parsed, zone)
	}
	if mismatch, isMismatch := errors.AsType[*value.Mismatch](err); isMismatch {
		if record != nil && mismatch.Path != "" {
			return nil, fmt.Errorf("is invalid: %w", mismatch)
		}
		return nil, errors.New(mismatch.Problem)
	}
	if instant, isTime := parsed.(value.Time); isTime {
		err = checkWallClock(text, instant.Time, zone)
	}
	return parsed, err
}

// checkWallClock fails if text has no offset and names a time that a clock change in zone skips or repeats. instant is its value.
func checkWallClock(text string, instant time.Time, zone *time.Location) error {
	const secondsPerHour = 3600
	wall, _ := value.ParseISOTime(text, time.UTC)
	if shifted, _ := value.ParseISOTime(text, time.FixedZone("", secondsPerHour)); shifted.Equal(wall) || len(text) == len(time.DateOnly) {
		return nil
	}
	getOffset := func(at time.Time) time.Duration {
		_, seconds := at.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	if !instant.Add(getOffset(instant)).Equal(wall) {
		return fmt.Errorf("does not exist in %s, because the clocks skip %s", zone, wall.Format("15:04 on 2 Jan 2006"))
	}
	for _, distance := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		offset := getOffset(instant.Add(distance))
		if other := wall.Add(-offset); !other.Equal(instant) && getOffset(other) == offset {
			return fmt.Errorf("occurs twice in %s; enter %s or %s", zone, instant.In(zone).Format(time.RFC3339), other.In(zone).Format(time.RFC3339))
		}
	}
	return nil
}

// FormatField returns the text that ParseField reads as content. A time is in zone, and a value of any type is JSON.
func FormatField(field value.Field, content value.Value, zone *time.Location) (string, error) {
	if instant, isTime := content.(value.Time); isTime {
		content = value.Time{Time: instant.In(zone)}
	}
	if field.Type == nil && content != nil {
		text, err := value.AppendJSON(nil, content)
		return string(text), err
	}
	text, err := value.Text(content)
	return lineBreaks.Replace(text), err
}

// restoreTypes returns edited, which was parsed from JSON, with the types of
// original that JSON cannot express, wherever the two have the same structure.
func restoreTypes(edited, original value.Value, zone *time.Location) value.Value {
	switch original := original.(type) {
	case *value.Record:
		if record, isRecord := edited.(*value.Record); isRecord {
			restored := value.NewRecord()
			for name, field := range record.All() {
				restored.Set(name, restoreTypes(field, original.Get(name), zone))
			}
			return restored
		}
	case value.List:
		if list, isList := edited.(value.List); isList && len(original) > 0 {
			restored := make(value.List, len(list))
			for index, item := range list {
				restored[index] = restoreTypes(item, original[min(index, len(original)-1)], zone)
			}
			return restored
		}
	case value.Date, value.Time:
		if converted, err := (&value.Type{Kind: original.Kind()}).Conform(edited, zone); err == nil {
			return converted
		}
	case *value.File, value.Bytes:
		editedJSON, _ := value.AppendJSON(nil, edited) // it was parsed from JSON
		if originalJSON, err := value.AppendJSON(nil, original); err == nil && slices.Equal(editedJSON, originalJSON) {
			return original
		}
	}
	return edited
}
