package snowflake

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// offsetBias is added to a zone's offset in minutes, so that it is never negative.
const offsetBias = 1440

var bindingShape = value.NewShape("type", "value")

// buildBinding returns v as the API takes it: a type, and always text.
func buildBinding(v value.Value, zone *time.Location) (value.Value, error) {
	text, err := value.Text(v)
	kind := "TEXT"
	switch v := v.(type) {
	case nil, value.Marker:
		return bindingShape.Record(value.String(kind), nil), nil
	case value.Int, value.BigInt, value.Decimal:
		kind = "FIXED"
	case value.Bool:
		kind = "BOOLEAN"
	case value.Bytes:
		kind, text = "BINARY", hex.EncodeToString(v)
	case value.Date:
		kind, text = "DATE", strconv.FormatInt(v.UnixMilli(), 10)
	case value.Time:
		text = formatTimestamp(v.Time, zone)
	case *value.File:
		return nil, fmt.Errorf("a %s cannot stand in SQL", v.Kind())
	}
	return bindingShape.Record(value.String(kind), value.String(text)), err
}

// formatTimestamp returns text, the only binding that all three TIMESTAMP types accept.
// TIMESTAMP_NTZ discards the offset, so the wall clock is that of the session's zone.
func formatTimestamp(instant time.Time, zone *time.Location) string {
	instant = instant.In(zone)
	if _, offset := instant.Zone(); offset%60 != 0 { // the format has no seconds for a historical offset
		instant = instant.In(time.FixedZone("", offset/60*60))
	}
	return instant.Format("2006-01-02T15:04:05.999999999-07:00")
}

type columns struct {
	names, types []string
	shape        *value.Shape
}

func columnsOf(rowType value.List) (*columns, error) {
	c := &columns{}
	for _, column := range rowType {
		name := web.TextAt(column, "name")
		if slices.Contains(c.names, name) {
			return nil, fmt.Errorf("two columns are named %s; give one an alias", name)
		}
		c.names, c.types = append(c.names, name), append(c.types, strings.ToUpper(web.TextAt(column, "type")))
	}
	c.shape = value.NewShape(c.names...)
	return c, nil
}

func (c *columns) row(cells value.List) (*value.Record, error) {
	if len(cells) != len(c.names) {
		return nil, fmt.Errorf("a row has %d cells for %d columns", len(cells), len(c.names))
	}
	values := make([]value.Value, len(cells))
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		decoded, err := decodeCell(c.types[i], web.TextAt(cell, ""))
		if err != nil {
			return nil, fmt.Errorf("column %s of type %s cannot be read: %w; convert it in the query, as with TO_VARCHAR", c.names[i], c.types[i], err)
		}
		values[i] = decoded
	}
	return c.shape.Record(values...), nil
}

// decodeCell converts text by its column's type. A time with no zone stays text, so that no zone moves it.
func decodeCell(columnType, text string) (value.Value, error) {
	switch columnType {
	case "TEXT", "UUID":
		return value.String(text), nil
	case "FIXED", "REAL", "DECFLOAT":
		return value.ParseNumber(text)
	case "BOOLEAN":
		b, err := strconv.ParseBool(text)
		return value.Bool(b), err
	case "BINARY":
		data, err := hex.DecodeString(text)
		return value.Bytes(data), err
	case "VARIANT", "OBJECT", "ARRAY", "MAP", "VECTOR", "FILE", "GEOGRAPHY", "GEOMETRY":
		return value.ParseJSON([]byte(replaceUndefined(text)))
	case "DATE":
		days, err := strconv.Atoi(text)
		return value.DateOf(time.Unix(0, 0).UTC().AddDate(0, 0, days)), err
	case "TIME":
		t, err := parseEpoch(text)
		return value.String(t.Format("15:04:05.999999999")), err
	case "TIMESTAMP_NTZ":
		t, err := parseEpoch(text)
		return value.String(t.Format("2006-01-02T15:04:05.999999999")), err
	case "TIMESTAMP_LTZ", "TIMESTAMP_TZ":
		seconds, zone, zoned := strings.Cut(text, " ")
		t, err := parseEpoch(seconds)
		if zoned && err == nil {
			var minutes int
			minutes, err = strconv.Atoi(zone)
			t = t.In(time.FixedZone("", (minutes-offsetBias)*60))
		}
		return value.Time{Time: t}, err
	}
	return nil, errors.New("the type is not supported")
}

var stringOrUndefined = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\bundefined\b`)

// replaceUndefined converts the word with which Snowflake writes an SQL NULL in an array to JSON's null.
func replaceUndefined(document string) string {
	if !strings.Contains(document, "undefined") {
		return document
	}
	return stringOrUndefined.ReplaceAllStringFunc(document, func(token string) string {
		if token == "undefined" {
			return "null"
		}
		return token
	})
}

// parseEpoch reads seconds with a fraction, exactly.
func parseEpoch(text string) (time.Time, error) {
	whole, fraction, pointed := strings.Cut(text, ".")
	if !pointed && len(whole) > len("-253402300799") { // the reference's own example has no point
		whole, fraction = whole[:len(whole)-9], whole[len(whole)-9:]
	}
	seconds, errWhole := strconv.ParseInt(whole, 10, 64)
	nanoseconds, errFraction := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	if errWhole != nil || errFraction != nil {
		return time.Time{}, fmt.Errorf("%q is not a number of seconds", text)
	}
	if strings.HasPrefix(whole, "-") {
		nanoseconds = -nanoseconds
	}
	return time.Unix(seconds, nanoseconds).UTC(), nil
}
