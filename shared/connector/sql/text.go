package sql

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// FormatText formats an encoded value as PostgreSQL's input functions parse it.
func FormatText(v value.Value) string {
	switch v := v.(type) {
	case value.String:
		return string(v)
	case value.Bytes:
		return `\x` + hex.EncodeToString(v)
	case Float:
		return v.String()
	case value.Date:
		return formatWithEra(v.Time, time.DateOnly)
	case value.Time:
		if GetOffset(v.Time)%time.Minute == 0 {
			return formatWithEra(v.Time, time.RFC3339Nano)
		}
		return formatWithEra(v.Time, WallTimeLayout+"-07:00:00")
	}
	text, _ := value.Text(v) // only a list can fail
	return text
}

// formatWithEra formats t by layout, which starts with the year. The year 0 is 1 BC.
func formatWithEra(t time.Time, layout string) string {
	if t.Year() > 0 {
		return t.Format(layout)
	}
	return fmt.Sprintf("%04d%s BC", 1-t.Year(), t.Format(layout[len("2006"):]))
}

// ConvertToDriverValue converts an encoded value to the type that most drivers take. A time loses its zone.
func ConvertToDriverValue(v value.Value) any {
	switch v := v.(type) {
	case nil:
		return nil
	case value.String:
		return string(v)
	case value.Bytes:
		return append([]byte{}, v...) // a nil slice would be NULL
	case value.Bool:
		return bool(v)
	case value.Int:
		return int64(v)
	case Float:
		return v.Number
	case value.Date:
		return v.Format(time.DateOnly)
	case value.Time:
		return v.Format(WallTimeLayout)
	}
	return fmt.Sprint(v)
}
