package sql

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

// DecodeValue converts raw, which the driver returned for c, to a value.
func (s *Session) DecodeValue(raw any, c *Column) (value.Value, error) {
	switch {
	case raw == nil:
		return nil, nil
	case c.Decode != nil:
		return c.Decode(s, raw, c)
	}
	return s.DecodeByClass(raw, c)
}

// DecodeByClass is DecodeValue without the Decode function of c.
func (s *Session) DecodeByClass(raw any, c *Column) (value.Value, error) {
	switch raw := raw.(type) {
	case bool:
		return value.Bool(raw), nil
	case int64:
		if c.Class == ClassBoolean && (raw == 0 || raw == 1) {
			return value.Bool(raw == 1), nil
		}
		return value.Int(raw), nil
	case uint64:
		return value.NewInteger(new(big.Int).SetUint64(raw)), nil
	case float32:
		return decodeFloat(float64(raw), 32), nil
	case float64:
		if c.FloatBits == 32 {
			return decodeFloat(raw, 32), nil
		}
		return decodeFloat(raw, 64), nil
	case time.Time:
		return s.decodeTime(raw, c)
	case []byte:
		switch {
		case c.Class == ClassBits:
			return value.NewInteger(new(big.Int).SetBytes(raw)), nil
		case c.Class == ClassBinary || s.HasDynamicTypes || !utf8.Valid(raw):
			return value.Bytes(raw), nil
		}
		return s.decodeText(string(raw), c)
	case string:
		return s.decodeText(raw, c)
	}
	return nil, fmt.Errorf("the driver returned a %T for the type %s; cast the column to text", raw, c.TypeName)
}

// maxExactInteger is the magnitude from which a float64 cannot hold every integer.
const maxExactInteger = 1 << 53

// decodeFloat returns the shortest decimal that identifies number among the floats of bitSize bits.
func decodeFloat(number float64, bitSize int) value.Value {
	if math.IsInf(number, 0) || math.IsNaN(number) {
		return value.String(Float{number, bitSize}.String())
	}
	if math.Abs(number) >= maxExactInteger { // its shortest decimal is not the integer that it equals
		return DecodeNumber(strconv.FormatFloat(number, 'e', -1, bitSize))
	}
	return DecodeNumber(strconv.FormatFloat(number, 'f', -1, bitSize))
}

// DecodeNumber returns text as a number, or as text if it is a value such as NaN.
func DecodeNumber(text string) value.Value {
	number, err := value.ParseNumber(text)
	if err != nil {
		return value.String(text)
	}
	return number
}

// decodeText returns text for a value that has no equivalent in a recipe, such as infinity or 0000-00-00.
func (s *Session) decodeText(text string, c *Column) (value.Value, error) {
	switch {
	case c.HasClass(ClassInteger, ClassDecimal, ClassFloat):
		return DecodeNumber(text), nil
	case c.Class == ClassJSON:
		return s.decodeJSON(text)
	case c.Class.IsTime():
		parsed, hasOffset, isValid := parseTimestamp(text)
		switch {
		case !isValid:
		case hasOffset && (c.Class != ClassDate || !isMidnight(parsed)):
			return convertToZone(parsed, s.Zone), nil
		default:
			return s.decodeTime(parsed, c)
		}
	}
	return value.String(text), nil
}

func (s *Session) decodeTime(t time.Time, c *Column) (value.Value, error) {
	switch {
	case c.Class == ClassDate && isMidnight(t):
		return value.DateOf(t), nil
	case c.Class == ClassClock:
		return value.String(t.Format("15:04:05.999999999")), nil
	case c.HasClass(ClassWallTime, ClassDate): // a SQLite date column can hold a time of day
		return value.Time{Time: resolveWallTime(t, s.Zone)}, nil
	case c.Class == ClassSessionTime:
		t = replaceZone(t, s.GetSessionZone())
		if isRepeatedWallTime(t) {
			return nil, newRepeatedTimeError(t)
		}
	}
	return convertToZone(t, s.Zone), nil
}
