package collection

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// table is a collection. Its columns' types come from all its rows.
type table struct {
	name    string
	columns []column
	at      map[string]int // by a field's name
	parts   []value.Sequence
	count   int
}

type column struct {
	name string
	kind value.Kind // empty while it has only nulls
	// scale is that of all its numbers, or -1 if they differ.
	scale int
	// wide says that a float cannot stand for one of its numbers.
	wide  bool
	types typeSet
	// encodings and collisions are as in columnDecoder.
	encodings, collisions encodingSet
}

const kindMixed value.Kind = "mixed"

// declared are the columns' types in SQLite, which say how to read a result. Each has the affinity that it needs.
var declared = map[value.Kind]string{
	value.KindString: "TEXT", value.KindInteger: "INTEGER", value.KindBoolean: "BOOLEAN", value.KindBytes: "BLOB",
	value.KindDate: "DATE_TEXT", value.KindTime: "TIME_TEXT", value.KindList: "JSON_TEXT",
}

func (c column) declaration() string {
	switch {
	case c.kind == value.KindDecimal && c.wide:
		return "DECIMAL_TEXT collate decimal"
	case c.kind == value.KindDecimal && c.scale >= 0:
		return fmt.Sprint("REAL_", c.scale)
	case c.kind == value.KindDecimal:
		return "REAL"
	case c.kind == value.KindTime:
		return declared[c.kind] + " collate datetime"
	case c.kind == kindMixed:
		return fmt.Sprintf(mixedDeclaration, c.encodings, c.collisions&c.encodings)
	}
	return declared[c.kind]
}

func hasSameDeclaration(a, b column) bool { return a.declaration() == b.declaration() }

func (c *column) admit(v value.Value) {
	kind, scale := value.KindOf(v), 0
	switch v := v.(type) {
	case nil, value.Marker:
		return
	case value.Decimal:
		_, fits := narrow(v.Dec)
		c.wide, scale = c.wide || !fits, int(max(0, -v.Dec.Exponent))
	case value.BigInt:
		c.wide, kind = true, value.KindDecimal
	case value.Int:
		c.wide = c.wide || v > 1e15 || v < -1e15
		if v == 0 || v == 1 {
			c.collisions |= encodingBoolean
		}
	case value.String:
		c.collisions |= classifyText(string(v))
	case value.Bool:
		c.encodings |= encodingBoolean
	case value.Date:
		c.encodings |= encodingDate
	case value.Time:
		c.encodings |= encodingTime
	case *value.Record, *value.File, value.Sequence:
		kind = value.KindList
		c.encodings |= encodingJSON
	}
	c.types |= getValueType(v)
	switch {
	case c.kind == "":
		c.kind, c.scale = kind, scale
	case c.kind != kind && c.kind.IsNumber() && kind.IsNumber():
		c.kind = value.KindDecimal
	case c.kind != kind:
		c.kind = kindMixed
	}
	if c.scale != scale {
		c.scale = -1
	}
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var valueShape = value.NewShape("value")

func recordOf(v value.Value) *value.Record {
	if record, ok := v.(*value.Record); ok {
		return record
	}
	return valueShape.Record(v)
}

func (t *table) column(name string) (*column, error) {
	i, ok := t.at[name]
	if !ok {
		if i := slices.IndexFunc(t.columns, func(c column) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
			return nil, action.Errorf(action.TypeInput, "%s has the fields %s and %s, which SQL cannot tell apart; rename one", t.name, t.columns[i].name, name)
		}
		i, t.at[name], t.columns = len(t.columns), len(t.columns), append(t.columns, column{name: name})
	}
	return &t.columns[i], nil
}

// apply carries out one entry of the job's memory, and returns the size of its collection.
func (d *database) apply(entry value.Value) (int, error) {
	parts := entry.(value.List)
	in, err := action.Decode[loadInputs](parts[1].(*value.Record), time.UTC)
	if err != nil {
		return 0, err
	}
	old := d.tables[strings.ToLower(in.Name)]
	t := &table{name: in.Name, at: map[string]int{}}
	if in.Append && old != nil {
		t.columns, t.at, t.parts, t.count = slices.Clone(old.columns), maps.Clone(old.at), old.parts, old.count
	}
	if err := t.survey(in); err != nil {
		return 0, err
	}
	d.spoiled = true
	t.parts, t.count = append(t.parts, in.Rows), t.count+in.Rows.Len()
	fill := t.parts[len(t.parts)-1:]
	script := "begin;"
	if !in.Append || old == nil || len(old.columns) == 0 || !slices.EqualFunc(old.columns, t.columns, hasSameDeclaration) {
		script, fill = script+t.create(), t.parts
	}
	err = d.conn.Exec(script)
	for i := 0; i < len(fill) && err == nil; i++ {
		err = d.insert(t, fill[i])
	}
	if err != nil {
		return 0, err
	}
	for _, name := range in.Index {
		if _, ok := t.at[name]; !ok && t.count > 0 {
			return 0, action.Errorf(action.TypeInput, "index names %s, which no row of %s has", name, t.name)
		} else if ok {
			err = errors.Join(err, d.conn.Exec("create index if not exists "+quote(t.name+"."+name)+" on "+quote(t.name)+" ("+quote(name)+")"))
		}
	}
	if err = errors.Join(err, d.conn.Exec("commit")); err == nil {
		d.tables[strings.ToLower(in.Name)], d.loads, d.last, d.spoiled = t, d.loads+1, parts[0], false
	}
	return t.count, err
}

// survey widens the columns to hold more rows.
func (t *table) survey(in loadInputs) error {
	for _, name := range in.Columns {
		if _, err := t.column(name); err != nil {
			return err
		}
	}
	for row, err := range in.Rows.All() {
		if err != nil {
			return err
		}
		for name, v := range recordOf(row).All() {
			c, err := t.column(name)
			if err != nil {
				return err
			}
			c.admit(v)
		}
	}
	return nil
}

func (t *table) create() string {
	definitions := []string{"_"} // a table must have a column
	for i, c := range t.columns {
		definitions = append(definitions[:i], quote(c.name)+" "+c.declaration())
	}
	return fmt.Sprintf("drop table if exists %[1]s; create table %[1]s (%s)", quote(t.name), strings.Join(definitions, ", "))
}

func (d *database) insert(t *table, rows value.Sequence) error {
	statement, _, err := d.conn.Prepare("insert into " + quote(t.name) + " values (?" + strings.Repeat(", ?", max(0, len(t.columns)-1)) + ")")
	if err != nil {
		return err
	}
	defer statement.Close()
	for row, err := range rows.All() {
		if err != nil {
			return err
		}
		for name, v := range recordOf(row).All() {
			i := t.at[name]
			if err := d.bind(statement, i+1, v, t.columns[i].wide && t.columns[i].kind == value.KindDecimal); err != nil {
				return err
			}
		}
		if err := errors.Join(statement.Exec(), statement.ClearBindings()); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) bind(statement *sqlite3.Stmt, i int, v value.Value, wide bool) error {
	switch v := v.(type) {
	case nil, value.Marker:
		return statement.BindNull(i)
	case value.Bool:
		return statement.BindBool(i, bool(v))
	case value.Bytes:
		return statement.BindBlob(i, v)
	case value.Time:
		return statement.BindText(i, formatDatetime(v.Time, d.zone))
	case value.Int, value.BigInt, value.Decimal:
		switch n := stored(v, wide).(type) {
		case int64:
			return statement.BindInt64(i, n)
		case float64:
			return statement.BindFloat(i, n)
		case string:
			return statement.BindText(i, n)
		}
	}
	text, err := value.Text(v)
	if err != nil {
		return err
	}
	return statement.BindText(i, text)
}
