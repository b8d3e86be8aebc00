package sql

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

// EncodeValue converts v to the type of c, and rejects a value that c cannot hold exactly.
// If c is nil, v keeps its own type. The result is null, text, bytes, a boolean,
// a number, a Float, a date or a time.
func (s *Session) EncodeValue(v value.Value, c *Column) (value.Value, error) {
	switch typed := v.(type) {
	case nil, value.Marker:
		return nil, nil
	case *value.File:
		content, err := typed.ReadAll()
		if err != nil {
			return nil, err
		}
		v = value.Bytes(content)
		if c.HasClass(ClassText, ClassJSON) {
			v = value.String(content)
		}
	}
	if c == nil {
		return s.encodeUntyped(v)
	}
	text, isText := v.(value.String)
	switch {
	case !isText:
	case c.Class != ClassBinary && !utf8.ValidString(string(text)):
		return nil, newEncodingError(v)
	case c.IsLiteral != nil && c.IsLiteral(string(text)):
		return v, nil
	}
	if c.Encode != nil {
		return c.Encode(s, v, c)
	}
	return s.EncodeByClass(v, c)
}

// EncodeByClass is EncodeValue without the Encode function of c, for a value that is not null.
func (s *Session) EncodeByClass(v value.Value, c *Column) (value.Value, error) {
	switch c.Class {
	case ClassText:
		return encodeText(v, c)
	case ClassInteger, ClassDecimal, ClassBits:
		return encodeExactNumber(v, c)
	case ClassFloat:
		return encodeFloat(v, c)
	case ClassBoolean:
		return encodeBoolean(v)
	case ClassBinary:
		return encodeBinary(v, c)
	case ClassDate, ClassWallTime, ClassInstant, ClassSessionTime:
		return s.encodeTime(v, c)
	case ClassClock:
		return encodeClock(v, c)
	case ClassJSON:
		return encodeJSON(v)
	}
	return s.encodeUntyped(v)
}

func (s *Session) encodeUntyped(v value.Value) (value.Value, error) {
	switch typed := v.(type) {
	case value.Bytes, value.Date, value.Bool, value.Int, value.BigInt, value.Decimal:
		return v, nil
	case value.Time:
		return value.Time{Time: convertToWallTime(typed.Time, s.Zone)}, nil
	}
	return encodeText(v, &Column{})
}

// NewTypeError reports that v is not of the type that expected describes.
func NewTypeError(v value.Value, expected string) error {
	return fmt.Errorf("%s is not %s", value.Describe(v), expected)
}

func newEncodingError(v value.Value) error { return NewTypeError(v, "UTF-8 text") }

func encodeText(v value.Value, c *Column) (value.Value, error) {
	text, err := value.Text(v)
	switch {
	case err != nil:
		return nil, err
	case !utf8.ValidString(text):
		return nil, newEncodingError(v)
	// A server rejects any other excess, but removes excess spaces without an error.
	case c.Length > 0 && !c.IsPadded && strings.HasSuffix(text, " ") && utf8.RuneCountInString(text) > c.Length:
		return nil, fmt.Errorf("%s is longer than the column's %d characters", value.Describe(v), c.Length)
	case value.KindOf(v) == value.KindString:
		return v, nil
	}
	return value.String(text), nil
}

func encodeBinary(v value.Value, c *Column) (value.Value, error) {
	if !slices.Contains([]value.Kind{value.KindBytes, value.KindString, value.KindRecord, value.KindList, value.KindHTML}, v.Kind()) {
		return nil, NewTypeError(v, "binary data or text")
	}
	data, isBytes := v.(value.Bytes)
	if !isBytes {
		text, err := value.Text(v)
		if err != nil {
			return nil, err
		}
		data = value.Bytes(text)
	}
	if c.IsPadded && len(data) < c.Length { // a key matches only with its padding
		return slices.Concat(data, make(value.Bytes, c.Length-len(data))), nil
	}
	return data, nil
}

var booleansByText = map[string]value.Bool{
	"true": true, "t": true, "yes": true, "y": true, "on": true, "1": true,
	"false": false, "f": false, "no": false, "n": false, "off": false, "0": false,
}

func encodeBoolean(v value.Value) (value.Value, error) {
	switch v.(type) {
	case value.Bool:
		return v, nil
	case value.String, value.Int:
		boolean, isBoolean := booleansByText[strings.ToLower(strings.TrimSpace(fmt.Sprint(v)))]
		if isBoolean {
			return boolean, nil
		}
	}
	return nil, NewTypeError(v, "a boolean")
}

func checkRange(v value.Value, c *Column) error {
	if c.Minimum == nil {
		return nil
	}
	lowerOrder, _ := value.Compare(v, c.Minimum)
	upperOrder, _ := value.Compare(v, c.Maximum)
	if lowerOrder < 0 || upperOrder > 0 {
		return fmt.Errorf("%s is outside the column's range of %s to %s", value.Describe(v), value.Describe(c.Minimum), value.Describe(c.Maximum))
	}
	return nil
}
