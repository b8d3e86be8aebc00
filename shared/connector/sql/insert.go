package sql

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/value"
)

// Insertion is an INSERT of one row, in the two parts between which SQL Server's OUTPUT goes.
type Insertion struct {
	Table        *Table
	Row          *Row
	PrimaryKey   []*Column
	Into, Values string
}

// buildInsertHead returns an INSERT of columns, up to its values.
func (w *writer) buildInsertHead(columns []*Column) string {
	head := "insert into " + w.Quoted + " (" + JoinQuotedNames(columns) + ")"
	if !slices.ContainsFunc(columns, func(c *Column) bool { return c.IsIdentity }) {
		return head
	}
	if w.IdentityPrefix != "" {
		head = fmt.Sprintf(w.IdentityPrefix, w.Quoted) + head
	}
	return head + w.IdentityClause
}

func (w *writer) insertGroup(g *RowGroup, t *tally) error {
	st, columns := w.NewStatement(), g.listInsertedColumns()
	in := Insertion{Table: w.Table, Row: g.Rows[0], PrimaryKey: w.primaryKey, Into: w.buildInsertHead(columns)}
	switch {
	case len(columns) == 0 && w.InsertDefaults == "":
		in.Into, in.Values = w.buildInsertHead(w.Columns[:1]), "values (default)"
	case len(columns) == 0:
		in.Into, in.Values = "insert into "+w.Quoted, w.InsertDefaults
	case w.Kind == "postgres" && len(g.Rows) > 1:
		in.Values = "select " + g.joinSourceColumns(columns) + " from " + st.RecordError(w.BuildRelation(st, w.Table, g))
	default:
		in.Values = "values " + st.BindTuples(g, columns)
	}
	if w.returning != nil {
		row, err := w.InsertReturning(st, in, w.returning)
		if row != nil {
			t.inserted, t.returned = t.inserted+1, append(t.returned, row)
		}
		return err
	}
	rowCount, err := st.execDML(in.Into + " " + in.Values)
	if w.IsUncounted {
		rowCount = int64(len(g.Rows))
	}
	t.inserted += rowCount
	return err
}

// InsertWithReturningClause is the InsertReturning of the dialects that have RETURNING.
// That clause precedes AFTER triggers, so on a table with triggers the row is read again by in.PrimaryKey.
func InsertWithReturningClause(st *Statement, in Insertion, columns []*Column) (*value.Record, error) {
	insert := in.Into + " " + in.Values + " returning "
	if !in.Table.HasTriggers || in.PrimaryKey == nil {
		return st.QueryFirstRow(insert + JoinQuotedNames(columns))
	}
	// These expressions return each key without conversion by its type.
	keyList := JoinFunc(in.PrimaryKey, ", ", func(i int, c *Column) string {
		if st.HasDynamicTypes {
			return fmt.Sprintf("coalesce(%s, null) as tadka_key_%d", c.Quoted, i) // an expression has no declared type
		}
		return fmt.Sprintf("cast(%s as text) as tadka_key_%d", c.Quoted, i)
	})
	inserted, err := st.QueryFirstRow(insert + JoinQuotedNames(columns) + ", " + keyList)
	if inserted == nil || err != nil {
		return nil, err
	}
	query := st.NewStatement()
	current, err := query.QueryFirstRow("select " + JoinQuotedNames(columns) + " from " + in.Table.Quoted + " where " +
		JoinFunc(in.PrimaryKey, " and ", func(i int, c *Column) string {
			return c.Quoted + " = " + query.BindValue(inserted.Values()[len(columns)+i], nil)
		}))
	if current == nil && err == nil { // a trigger deleted the row or changed its key
		return value.NewShape(inserted.Names()[:len(columns)]...).Record(inserted.Values()[:len(columns)]...), nil
	}
	return current, err
}
