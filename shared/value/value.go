// Package value holds the data that recipes work on: exact, immutable values,
// their types, and the one encoding in which they are stored.
package value

import (
	"math/big"
	"time"
	_ "time/tzdata" // zones must mean the same on a laptop and in a Lambda

	"github.com/cockroachdb/apd/v3"
)

// Value is any piece of data. A nil Value is null. Values are never changed
// once they have been handed on, so they may be shared freely.
type Value interface{ Kind() Kind }

// Kind names a family of values, in the words that recipes use.
type Kind string

// The kinds. Other packages may add kinds of their own that are never stored.
const (
	KindNull       Kind = "null"
	KindBoolean    Kind = "boolean"
	KindInteger    Kind = "integer"
	KindDecimal    Kind = "decimal"
	KindString     Kind = "string"
	KindBytes      Kind = "binary"
	KindDate       Kind = "date"
	KindTime       Kind = "datetime"
	KindList       Kind = "list"
	KindRecord     Kind = "record"
	KindFile       Kind = "file"
	KindMarker     Kind = "marker"
	KindHTML       Kind = "html"
	KindIdentifier Kind = "identifier"
	KindTemplate   Kind = "template"
)

// IsNumber is true of integers and decimals.
func (k Kind) IsNumber() bool { return k == KindInteger || k == KindDecimal }

// KindOf is v.Kind, for a value that may be null.
func KindOf(v Value) Kind {
	if v == nil {
		return KindNull
	}
	return v.Kind()
}

type (
	// Bool is true or false.
	Bool bool
	// Int is an integer that fits 64 bits.
	Int int64
	// BigInt is an integer that does not fit an Int. Make one with NewInteger.
	BigInt struct{ Int *big.Int }
	// Decimal is a finite decimal that keeps its scale: 1.50 prints as 1.50.
	Decimal struct{ Dec *apd.Decimal }
	// String is text.
	String string
	// Bytes is binary data held in memory.
	Bytes []byte
	// Time is an instant and the zone in which it is shown.
	Time struct{ time.Time }
	// Date is a calendar day, held as its midnight in UTC. Make one with DateOf.
	Date struct{ time.Time }
	// Marker is Skip or Clear.
	Marker string
	// HTML is markup that is not escaped again when it is put in a page.
	HTML string
	// Identifier is a name that SQL quotes where it would bind other values.
	Identifier string
)

// In a write, Skip omits a field and Clear writes NULL.
const (
	Skip  Marker = "skip"
	Clear Marker = "clear"
)

// Template is text with its interpolated values kept apart, so that whoever
// knows the syntax can bind or escape them. Text has one more element than
// Values, and they alternate: Text[0], Values[0], Text[1].
type Template struct {
	Text   []string
	Values []Value
}

func (Bool) Kind() Kind       { return KindBoolean }
func (Int) Kind() Kind        { return KindInteger }
func (BigInt) Kind() Kind     { return KindInteger }
func (Decimal) Kind() Kind    { return KindDecimal }
func (String) Kind() Kind     { return KindString }
func (Bytes) Kind() Kind      { return KindBytes }
func (Time) Kind() Kind       { return KindTime }
func (Date) Kind() Kind       { return KindDate }
func (Marker) Kind() Kind     { return KindMarker }
func (HTML) Kind() Kind       { return KindHTML }
func (Identifier) Kind() Kind { return KindIdentifier }
func (Template) Kind() Kind   { return KindTemplate }

// DateOf is the calendar day of t in t's own zone.
func DateOf(t time.Time) Date {
	y, m, d := t.Date()
	return Date{time.Date(y, m, d, 0, 0, 0, 0, time.UTC)}
}

// Truthy is false for null and false alone.
func Truthy(v Value) bool { return v != nil && v != Value(Bool(false)) }

// Text is v as it reads inside other text. Null is empty, dates and times are
// ISO 8601, and lists and records are JSON. It fails only if a list cannot be read.
func Text(v Value) (string, error) {
	switch v := v.(type) {
	case nil, Marker:
		return "", nil
	case String:
		return string(v), nil
	case Int:
		return v.String(), nil
	case Decimal:
		return v.String(), nil
	case HTML:
		return string(v), nil
	case Identifier:
		return string(v), nil
	case Bytes:
		return string(v), nil
	case Date:
		return v.Format(time.DateOnly), nil
	case Time:
		return v.Format(time.RFC3339Nano), nil
	case Template:
		return v.Render(func(_ string, v Value) (string, error) { return Text(v) })
	}
	b, err := AppendJSON(nil, v)
	return string(b), err
}

// Render joins the template, spelling each value with escape, which is also
// given all the text rendered so far.
func (t Template) Render(escape func(before string, v Value) (string, error)) (string, error) {
	var out string
	for i, text := range t.Text {
		out += text
		if i < len(t.Values) {
			s, err := escape(out, t.Values[i])
			if err != nil {
				return "", err
			}
			out += s
		}
	}
	return out, nil
}

// Whole returns the value of a template that is one value and no text.
func (t Template) Whole() (Value, bool) {
	if len(t.Values) == 1 && t.Text[0] == "" && t.Text[1] == "" {
		return t.Values[0], true
	}
	return nil, false
}
