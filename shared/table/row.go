package table

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// The limits of a row.
const (
	MaxKeyBytes = 1000
	MaxRowBytes = 380 << 10
)

// Row is a row and its place.
type Row struct {
	// ID is where it is stored. A deleted row's differs from the one that it had.
	ID string
	// Values has every declared column, in order.
	Values    *value.Record
	DeletedAt time.Time

	stored *store.Row
	// whole also has the columns that are no longer declared.
	whole *value.Record
}

func (t *Table) decode(stored *store.Row) (Row, error) {
	data, err := value.Decode(stored.Data, nil)
	if err != nil {
		return Row{}, storage(err)
	}
	row := Row{ID: stored.Sort, stored: stored}
	row.whole, _ = data.(*value.Record)
	values := make([]value.Value, len(t.Columns))
	for i, column := range t.Columns {
		values[i] = row.whole.Get(column.Name)
		if column.Type != nil && values[i] != nil && values[i].Kind() != column.Type.Kind { // its type was changed since
			if converted, err := t.cell(column, values[i]); err == nil {
				values[i] = converted
			}
		}
	}
	row.Values = t.shape.Record(values...)
	if !stored.Expires.IsZero() {
		micros, _ := strconv.ParseInt(row.ID[len(row.ID)-stampLength:], 16, 64)
		row.DeletedAt = time.UnixMicro(micros).In(t.zone)
	}
	return row, nil
}

// cell makes a value fit a column. Text and numbers do for each other.
func (t *Table) cell(column value.Field, v value.Value) (value.Value, error) {
	if v == nil || v == value.Clear {
		return nil, nil
	}
	text, isText := v.(value.String)
	switch kind := v.Kind(); {
	case column.Type == nil:
	case column.Type.Kind == value.KindString && kind != value.KindList && kind != value.KindRecord && kind != value.KindFile && kind != value.KindBytes:
		spelled, err := value.Text(v)
		return value.String(spelled), err
	case isText && column.Type.Kind.IsNumber():
		if n, err := value.ParseNumber(string(text)); err == nil {
			v = n
		}
	case column.Type.Kind == value.KindBoolean && (text == "true" || text == "false"):
		v = value.Bool(text == "true")
	}
	v, err := column.Type.OmitChoices().Conform(v, t.zone) // a search may name a former choice
	if m, ok := errors.AsType[*value.Mismatch](err); ok {
		return nil, refuse("%s %s", strings.TrimSuffix(column.Name+"."+m.Path, "."), m.Problem)
	}
	return v, err
}

func (t *Table) column(name string) (value.Field, error) {
	column, ok := t.schema.Field(name)
	if !ok {
		return column, unknown(t.Name+" has no column", name, t.schema.FieldNames())
	}
	return column, nil
}

// cells makes the columns that a write gives fit the table.
func (t *Table) cells(given value.Value) (*value.Record, error) {
	record, ok := given.(*value.Record)
	if !ok {
		return nil, refuse("a row must be a record, not %s", value.Describe(given))
	}
	cells := value.NewRecord()
	for name, v := range record.All() {
		column, err := t.column(name)
		if err != nil {
			return nil, err
		} else if v == value.Skip {
			continue
		}
		if v, err = t.cell(column, v); err != nil {
			return nil, err
		} else if v == nil && !column.Optional && column.Type != nil {
			return nil, refuse("%s is null; to allow that, write %[1]s? in the table's columns", name)
		}
		if mismatch, isMismatch := errors.AsType[*value.Mismatch](column.Type.CheckChoice(v)); isMismatch {
			return nil, refuse("%s %s", name, mismatch.Problem)
		}
		cells.Set(name, v)
	}
	return cells, nil
}

// complete refuses a new row that lacks a required column.
func (t *Table) complete(cells *value.Record) error {
	for _, column := range t.Columns {
		if _, given := cells.Lookup(column.Name); !given && !column.Optional {
			return refuse("%s is missing, and a new row of %s needs it", column.Name, t.Name)
		}
	}
	return nil
}

func merge(old, cells *value.Record) *value.Record {
	if old == nil {
		return cells
	}
	merged := old.Clone()
	for name, v := range cells.All() {
		merged.Set(name, v)
	}
	return merged
}

func (t *Table) encodeRow(cells *value.Record) ([]byte, error) {
	data, blobs, err := value.Encode(t.markIfMasked(cells))
	switch {
	case err != nil:
		return nil, refuse("%w", err)
	case len(blobs) > 0:
		return nil, refuse("a row cannot hold a large file or a long list")
	case len(data) > MaxRowBytes:
		return nil, refuse("the row takes %d KB, over the limit of %d KB", len(data)>>10, MaxRowBytes>>10)
	}
	return data, nil
}

// idOf is the place of a row of a table that has a key.
func (t *Table) idOf(cells *value.Record) (string, error) {
	id := ""
	for _, name := range t.Key {
		if cells.Get(name) == nil {
			return "", refuse("the key column %s is missing", name)
		}
		id += keyPart(cells.Get(name))
	}
	if len(id) > MaxKeyBytes || !utf8.ValidString(id) {
		return "", refuse("a key must be UTF-8 text of at most %d bytes", MaxKeyBytes)
	}
	return id, nil
}

func (t *Table) keyPhrase(cells *value.Record) string {
	key := value.NewRecord()
	for _, name := range t.Key {
		key.Set(name, cells.Get(name))
	}
	return phrase(key)
}

func phrase(cells *value.Record) string {
	text, _ := value.Text(cells)
	return fmt.Sprintf("%.300s", text)
}

// A part of a key ends in partEnd, which sorts before all that a part may hold.
const partEnd, afterPartEnd = "\x01", "\x02"

var escapeKey = strings.NewReplacer("\x00", "\x020", "\x01", "\x021", "\x02", "\x022")

// keyPart spells a value so that equal values are spelled alike, and the spellings sort as the values do.
// An accent is the same whether or not it is stored apart from its letter, since reading CSV joins the two.
func keyPart(v value.Value) string {
	if n, ok := value.AsDecimal(v); ok {
		return numberKey(n) + partEnd
	}
	if at, ok := v.(value.Time); ok {
		return at.UTC().Format("2006-01-02T15:04:05.000000000") + partEnd
	}
	text, _ := value.Text(v) // only a list can fail
	return escapeKey.Replace(norm.NFC.String(text)) + partEnd
}

// valueClass is a set of bits that separates values of an `any` column that have
// the same keyPart, as the number 0 and the text "1" do.
type valueClass uint8

const (
	numberClass valueClass = 1 << iota
	booleanClass
	textClass
)

func classifyValue(v value.Value) valueClass {
	switch v.(type) {
	case value.Int, value.BigInt, value.Decimal:
		return numberClass
	case value.Bool:
		return booleanClass
	}
	return textClass
}

// checkSameKey returns an error if cells has the ID of stored, but another key.
func (t *Table) checkSameKey(stored, cells *value.Record) error {
	for _, name := range t.Key {
		if classifyValue(stored.Get(name)) != classifyValue(cells.Get(name)) {
			return refuse("%s cannot hold both the keys %s and %s; give the key column %s a type other than any", t.Name, t.keyPhrase(stored), t.keyPhrase(cells), name)
		}
	}
	return nil
}

// numberKey is the sign, the magnitude and the digits, all complemented below zero.
func numberKey(n *apd.Decimal) string {
	const bias = 50_000
	digits := n.Coeff.String()
	magnitude := len(digits) + int(n.Exponent)
	switch digits = strings.TrimRight(digits, "0"); n.Sign() {
	case 0:
		return "1"
	case 1:
		return "2" + strconv.Itoa(bias+magnitude) + digits
	}
	return "0" + strconv.Itoa(bias-magnitude) + strings.Map(func(r rune) rune { return '0' + '9' - r }, digits) + "~"
}
