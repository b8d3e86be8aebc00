package value

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseJSON reads one JSON value, keeping numbers exact and fields in order.
// A syntax error names the line and column. It returns ErrJSONTooLarge if the
// value needs more than MaxBytes of memory.
func ParseJSON(data []byte) (Value, error) { return parseJSON(data, false) }

// ParseLenientJSON is ParseJSON for a message that its receiver cannot correct.
// As in JavaScript and Python, a repeated name keeps its last value. An escape of
// an unpaired surrogate becomes U+FFFD. data must be valid UTF-8.
func ParseLenientJSON(data []byte) (Value, error) {
	return parseJSON(data, false, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// ParseMessageJSON is ParseJSON for the body of an HTTP message. An escape of an
// unpaired surrogate becomes U+FFFD. data must be valid UTF-8.
func ParseMessageJSON(data []byte) (Value, error) {
	return parseJSON(data, false, jsontext.AllowInvalidUTF8(true))
}

// ParsePagedJSON is ParseJSON for a document that goes to a recipe. In a large
// one, a list that would take several times its size in memory is a *Paged in memory.
func ParsePagedJSON(data []byte) (Value, error) { return parseJSON(data, true) }

// ParsePagedMessageJSON is ParseMessageJSON with the lists of ParsePagedJSON.
func ParsePagedMessageJSON(data []byte) (Value, error) {
	return parseJSON(data, true, jsontext.AllowInvalidUTF8(true))
}

func parseJSON(data []byte, allowsPaging bool, options ...jsontext.Options) (Value, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	r := NewJSONReader(bytes.NewBuffer(data), options...)
	r.allowsPaging = allowsPaging
	v, err := r.Next()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("invalid JSON: it is empty")
	}
	if errors.Is(err, ErrJSONTooLarge) {
		return nil, err
	}
	offset := r.Tokens.InputOffset()
	if err == nil {
		rest := bytes.TrimLeft(data[offset:], " \t\r\n")
		if len(rest) == 0 {
			return v, nil
		}
		offset, err = int64(len(data)-len(rest)), errors.New("more follows the first value")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = min(syntax.ByteOffset, int64(len(data))), syntax.Err
		if errors.Is(err, jsontext.ErrDuplicateName) {
			err = fmt.Errorf("%w %.100q", err, syntax.JSONPointer.LastToken())
		}
	}
	before := data[:offset]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return nil, fmt.Errorf("invalid JSON at line %d, column %d: %w", bytes.Count(before, []byte("\n"))+1, column, err)
}

// AppendJSON writes v as compact JSON. Numbers are plain and exact, dates and
// times are ISO 8601, binary data is base64, and a file is its name, type and
// size. A field that is Skip is left out.
func AppendJSON(out []byte, v Value) ([]byte, error) {
	if len(out) > 4*MaxBytes {
		return nil, errTooLarge
	}
	var err error
	switch v := v.(type) {
	case nil, Marker:
		return append(out, "null"...), nil
	case Bool:
		return strconv.AppendBool(out, bool(v)), nil
	case Int:
		return strconv.AppendInt(out, int64(v), 10), nil
	case BigInt:
		return v.Int.Append(out, 10), nil
	case Decimal:
		return v.appendText(out), nil
	case Bytes:
		return appendQuoted(out, base64.StdEncoding.EncodeToString(v))
	case String, HTML, Identifier, Date, Time, Template:
		s, err := Text(v)
		if err != nil {
			return nil, err
		}
		return appendQuoted(out, s)
	case *File:
		return AppendJSON(out, v.Fields())
	case *Record:
		out = append(out, '{')
		for name, field := range v.All() {
			if field == Value(Skip) {
				continue
			}
			if out, err = appendQuoted(separate(out, '{'), name); err != nil {
				return nil, err
			}
			if out, err = AppendJSON(append(out, ':'), field); err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	case Sequence:
		out = append(out, '[')
		for item, err := range v.All() {
			if err == nil {
				out, err = AppendJSON(separate(out, '['), item)
			}
			if err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	}
	return nil, fmt.Errorf("a %s cannot be written as JSON", v.Kind())
}

func separate(out []byte, opening byte) []byte {
	if out[len(out)-1] == opening {
		return out
	}
	return append(out, ',')
}

func appendQuoted(out []byte, s string) ([]byte, error) {
	out, err := jsontext.AppendQuote(out, s)
	if err != nil {
		return nil, errors.New("text that is not valid UTF-8 cannot be written as JSON; encode it as base64")
	}
	return out, nil
}

// JSON carries a Value through encoding/json.
type JSON struct{ Value Value }

func (j JSON) MarshalJSON() ([]byte, error) { return AppendJSON(nil, j.Value) }

func (j *JSON) UnmarshalJSON(data []byte) (err error) {
	j.Value, err = ParseJSON(data)
	return err
}
