package value

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Type describes values. A nil *Type is `any`.
type Type struct {
	Kind Kind `json:"kind"`
	// Item is the type of a list's items.
	Item *Type `json:"item,omitempty"`
	// Fields are a record's known fields, in order.
	Fields []Field `json:"fields,omitempty"`
	// Open says that a record may have other fields too, of any type.
	Open bool `json:"open,omitempty"`
	// Choices, if any, are the only values of a string or an integer, as text.
	Choices []string `json:"choices,omitempty"`
}

// Field is one field of a record type. An optional one may be absent or null.
type Field struct {
	Name     string `json:"name"`
	Type     *Type  `json:"type,omitempty"`
	Optional bool   `json:"optional,omitempty"`
}

// The common types. They are shared and must not be changed.
var (
	StringType  = &Type{Kind: KindString}
	IntegerType = &Type{Kind: KindInteger}
	DecimalType = &Type{Kind: KindDecimal}
	BooleanType = &Type{Kind: KindBoolean}
	DateType    = &Type{Kind: KindDate}
	TimeType    = &Type{Kind: KindTime}
	FileType    = &Type{Kind: KindFile}
	AnyRecord   = &Type{Kind: KindRecord, Open: true}
)

// TypeNames are the words for types that a schema may use.
var TypeNames = []string{"string", "integer", "decimal", "boolean", "date", "datetime", "file", "any"}

// TypeNamed returns the type for one of TypeNames.
func TypeNamed(name string) (*Type, bool) {
	if known := slices.Contains(TypeNames, name); !known || name == "any" {
		return nil, known
	}
	return &Type{Kind: Kind(name)}, true
}

// ListOf is the type [item].
func ListOf(item *Type) *Type { return &Type{Kind: KindList, Item: item} }

// RecordOf is the type of records with those fields and no others.
func RecordOf(fields ...Field) *Type { return &Type{Kind: KindRecord, Fields: fields} }

// Field finds a record type's field by name.
func (t *Type) Field(name string) (Field, bool) {
	if t != nil {
		for _, f := range t.Fields {
			if f.Name == name {
				return f, true
			}
		}
	}
	return Field{}, false
}

// FieldNames lists a record type's known fields.
func (t *Type) FieldNames() []string {
	var names []string
	if t != nil {
		for _, f := range t.Fields {
			names = append(names, f.Name)
		}
	}
	return names
}

// String writes the type as a schema does.
func (t *Type) String() string {
	switch {
	case t == nil:
		return "any"
	case t.Kind == KindList:
		return "[" + t.Item.String() + "]"
	case t.IsEnumeration():
		return "{" + EnumerationKey + ": [" + strings.Join(t.Choices, ", ") + "]}"
	case len(t.Fields) == 0:
		return string(t.Kind)
	}
	fields := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		if f.Optional {
			f.Name += "?"
		}
		fields[i] = f.Name + ": " + f.Type.String()
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// Mismatch says where a value does not fit its type, and why.
type Mismatch struct {
	Path    string // such as lines[2].price; empty for the value itself
	Problem string // such as "is missing"
}

func (m *Mismatch) Error() string {
	if m.Path == "" {
		return "the value " + m.Problem
	}
	return strings.TrimPrefix(m.Path, ".") + " " + m.Problem
}

// PrependPath adds step, such as .name or [2], to the start of the path of err if that is a *Mismatch.
func PrependPath(step string, err error) error {
	if m, ok := err.(*Mismatch); ok { //nolint:errorlint // a wrapping error already has the path in its message
		m.Path = step + m.Path
	}
	return err
}

// Conform returns v as a value of type t, or a *Mismatch. It changes only what
// loses nothing and what JSON cannot spell: an integer to a decimal and back,
// ISO 8601 text to a date or a time (in zone, if it has no offset), and text or
// bytes to a file. A long list that needs such changes is written again.
func (t *Type) Conform(v Value, zone *time.Location) (Value, error) {
	out, _, err := t.conform(v, zone)
	return out, err
}

func (t *Type) conform(v Value, zone *time.Location) (out Value, changed bool, err error) {
	if t == nil {
		return v, false, nil
	}
	if KindOf(v) != t.Kind {
		if out, ok := t.convert(v, zone); ok {
			return out, true, t.CheckChoice(out)
		}
		return nil, false, &Mismatch{Problem: fmt.Sprintf("must be %s, not %s", t.Phrase(), Describe(v))}
	}
	switch v := v.(type) {
	case *Record:
		return t.conformRecord(v, zone)
	case Sequence:
		return t.conformList(v, zone)
	}
	return v, false, t.CheckChoice(v)
}

// Phrase names the type in a sentence: "an integer".
func (t *Type) Phrase() string {
	switch {
	case t == nil:
		return "any value"
	case t.IsEnumeration():
		return t.describeChoices()
	case t.Kind == KindInteger:
		return "an integer"
	case t.Kind == KindDate:
		return "a date (2027-01-31)"
	case t.Kind == KindTime:
		return "a datetime (2027-01-31T09:00:00Z)"
	}
	return "a " + string(t.Kind)
}

func (t *Type) convert(v Value, zone *time.Location) (Value, bool) {
	switch v := v.(type) {
	case Int, BigInt:
		d, _ := AsDecimal(v)
		return Decimal{d}, t.Kind == KindDecimal
	case Decimal:
		if t.Kind == KindInteger {
			return v.Integer()
		}
	case HTML:
		return String(v), t.Kind == KindString
	case Bytes:
		return FileOf("", "", v), t.Kind == KindFile
	case Date:
		return Time{ResolveWallClock(v.Time, zone)}, t.Kind == KindTime
	case String:
		switch t.Kind {
		case KindDate:
			day, err := time.Parse(time.DateOnly, string(v))
			return Date{day}, err == nil
		case KindTime:
			at, ok := ParseISOTime(string(v), zone)
			return Time{at}, ok
		case KindFile:
			return FileOf("", "", []byte(v)), true
		}
	}
	return nil, false
}

func (t *Type) conformRecord(r *Record, zone *time.Location) (Value, bool, error) {
	if !t.Open {
		for _, name := range r.Names() {
			if _, known := t.Field(name); known {
				continue
			}
			if len(t.Fields) == 0 {
				return nil, false, &Mismatch{"." + name, "is unknown; none are expected"}
			}
			return nil, false, &Mismatch{"." + name, "is unknown; the known fields are " + strings.Join(t.FieldNames(), ", ")}
		}
	}
	out := r
	for _, f := range t.Fields {
		v, found := r.Lookup(f.Name)
		switch {
		case v == nil && f.Optional:
			continue
		case !found:
			return nil, false, &Mismatch{"." + f.Name, "is missing"}
		}
		v, changed, err := f.Type.conform(v, zone)
		if err != nil {
			return nil, false, PrependPath("."+f.Name, err)
		}
		if changed {
			if out == r {
				out = r.Clone()
			}
			out.Set(f.Name, v)
		}
	}
	return out, out != r, nil
}

func (t *Type) conformList(list Sequence, zone *time.Location) (Value, bool, error) {
	if t.Item == nil {
		return list, false, nil
	}
	return MapItems(list, func(index int, item Value) (Value, bool, error) {
		conformed, isChanged, err := t.Item.conform(item, zone)
		if err != nil {
			return nil, false, PrependPath(fmt.Sprintf("[%d]", index), err)
		}
		return conformed, isChanged, nil
	})
}

// GetItem returns t.Item, or nil if t is nil.
func (t *Type) GetItem() *Type {
	if t == nil {
		return nil
	}
	return t.Item
}

// IndexFields returns t.Fields by name, for constant-time lookup. t may be nil.
func (t *Type) IndexFields() map[string]Field {
	if t == nil || len(t.Fields) == 0 {
		return nil
	}
	fields := make(map[string]Field, len(t.Fields))
	for _, field := range t.Fields {
		fields[field.Name] = field
	}
	return fields
}
