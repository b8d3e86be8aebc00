package sql

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// Class selects the conversions of a column's values.
type Class uint8

const (
	ClassOther Class = iota // text that the server parses, such as a PostgreSQL inet
	ClassText
	ClassInteger
	ClassDecimal
	ClassFloat
	ClassBoolean
	ClassBits
	ClassBinary
	ClassDate
	ClassWallTime    // a date and time without a zone
	ClassInstant     // one with a zone
	ClassSessionTime // an instant that is sent and shown in the session's zone
	ClassClock       // a time of day
	ClassJSON
	ClassArray
)

func (c Class) IsTime() bool { return c >= ClassDate && c <= ClassSessionTime }

// ColumnType is an entry of a dialect's type table. A zero limit is no limit.
type ColumnType struct {
	Class Class
	// Minimum and Maximum bound a number, a date or a wall time. Both are set, or neither.
	Minimum, Maximum value.Value
	// FloatBits is 32 or 64 for ClassFloat.
	FloatBits int
	// Precision is the number of digits of a decimal.
	Precision int
	// Scale is the number of decimal places of a number or of a time's seconds, if HasScale.
	Scale    int
	HasScale bool
	// Length is the capacity in characters of text, or in bytes of binary data.
	Length int
	// IsLengthInBytes reports that the Length of text is in bytes.
	IsLengthInBytes bool
	// IsPadded reports that the database pads a shorter value to Length.
	IsPadded bool
	// IsLiteral reports whether text is a value of the type that has no equivalent
	// in a recipe, such as NaN. Such text is sent unchanged. It is optional.
	IsLiteral func(text string) bool
	// Encode replaces EncodeByClass for a value that is not null. It is optional.
	Encode func(s *Session, v value.Value, c *Column) (value.Value, error)
	// Decode replaces DecodeByClass for a driver value that is not null. It is optional.
	Decode func(s *Session, raw any, c *Column) (value.Value, error)
}

// TypeTable maps lower-case type names, separated by spaces, to their type.
type TypeTable map[string]ColumnType

// BuildLookup returns a Dialect.GetColumnType. A name that the table lacks has ClassOther.
func (table TypeTable) BuildLookup() func(typeName string) ColumnType {
	typesByName := map[string]ColumnType{}
	for names, columnType := range table {
		for name := range strings.FieldsSeq(names) {
			typesByName[name] = columnType
		}
	}
	return func(typeName string) ColumnType {
		return typesByName[strings.ReplaceAll(strings.ToLower(typeName), " ", "_")]
	}
}

// NewIntegerType returns the type of the integers from minimum to maximum.
func NewIntegerType(minimum, maximum int64) ColumnType {
	return ColumnType{Class: ClassInteger, Minimum: value.Int(minimum), Maximum: value.Int(maximum)}
}

// MatchLiterals returns an IsLiteral that accepts literals, regardless of case.
func MatchLiterals(literals ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(literals, func(literal string) bool { return strings.EqualFold(literal, text) })
	}
}

// Column is a column of a table or of a result, or a parameter of a procedure.
type Column struct {
	Name, Quoted string
	TypeName     string
	ColumnType
	// Element describes the items of an array or the bounds of a range.
	Element *Column
	// Labels are the members of a MySQL ENUM or SET.
	Labels []string
	// CodePage is the encoding of a SQL Server column that is not Unicode, or 0.
	CodePage int
	// IsGenerated reports that the database computes every value, so writes omit the column.
	IsGenerated bool
	// IsAutoIncrement reports that a counter supplies the default value.
	IsAutoIncrement bool
	// IsIdentity reports that an insert must override that counter explicitly, and that an update cannot set the column.
	IsIdentity bool
	// ReplacesNull reports that the database may store another value for NULL without an error.
	ReplacesNull bool
	// IsInvisible reports that `select *` omits the column.
	IsInvisible bool
}

// NewColumn returns a column of the dialect's type typeName.
func (d *Dialect) NewColumn(name, typeName string) *Column {
	quoted, _ := d.QuoteName(name) // no statement refers to a result column without a name
	return &Column{Name: name, Quoted: quoted, TypeName: typeName, ColumnType: d.GetColumnType(typeName)}
}

// HasClass reports whether c has one of classes. It is false if c is nil.
func (c *Column) HasClass(classes ...Class) bool {
	return c != nil && slices.Contains(classes, c.Class)
}

func (d *Dialect) describeResult(rows *sql.Rows) ([]*Column, error) {
	types, err := rows.ColumnTypes()
	columns := make([]*Column, len(types))
	for i, t := range types {
		c := d.NewColumn(t.Name(), t.DatabaseTypeName())
		precision, scale, hasSize := t.DecimalSize()
		// Oracle reports the scale 255 for a NUMBER that has none.
		if hasSize && c.Class == ClassDecimal && !c.HasScale && scale <= precision && precision > 0 {
			c.Precision, c.Scale, c.HasScale = int(precision), int(scale), true
		}
		columns[i] = c
	}
	return columns, err
}

func joinNames(columns []*Column) string {
	return JoinFunc(columns, ", ", func(_ int, c *Column) string { return c.Name })
}

func filterColumns(columns []*Column, isIncluded func(*Column) bool) []*Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *Column) bool { return !isIncluded(c) })
}
