package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// RowGroup is rows that one statement can write: with the same columns, and each key once.
type RowGroup struct {
	Columns, Key []*Column
	Rows         []*Row
	// turn counts the earlier rows of the chunk that have the same key.
	turn int
}

// maxTuples is SQL Server's limit on the rows of an INSERT, and a sound size for the others.
const maxTuples = 1000

func (w *writer) groups(rows []*Row) (groups []*RowGroup) {
	type kind struct {
		turn    int
		columns string
	}
	open := map[kind]*RowGroup{}
	turns := make(map[string]int, len(rows))
	var last *RowGroup
	for _, r := range rows {
		turn := 0
		if w.key != nil && len(rows) > 1 {
			key := JoinFunc(w.key, "\x00", func(_ int, c *Column) string { return keyText(r.Get(c)) })
			turn = turns[key]
			turns[key]++
		}
		if last == nil || last.turn != turn || !slices.Equal(last.Columns, r.columns) || w.full(last) {
			k := kind{turn, JoinQuotedNames(r.columns)}
			// Inserts keep their order, which generated ids show.
			if last = open[k]; last == nil || w.full(last) || w.verb == verbInsert {
				last = &RowGroup{Columns: r.columns, Key: w.key, turn: turn}
				open[k], groups = last, append(groups, last)
			}
		}
		last.Rows = append(last.Rows, r)
	}
	slices.SortStableFunc(groups, func(a, b *RowGroup) int { return a.turn - b.turn })
	return groups
}

// keyText is the same for keys that a database may hold equal.
func keyText(v value.Value) string {
	text := FormatText(v)
	if value.KindOf(v) == value.KindDecimal && strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return strings.ToLower(strings.TrimRight(text, " "))
}

func (w *writer) full(g *RowGroup) bool {
	switch {
	case len(g.Columns) == 0 || w.returning != nil || (w.BuildRelation == nil && (w.verb != verbInsert || w.Kind == "oracle")):
		return true
	case w.Kind == "postgres":
		return false // it takes a parameter for each column, not each value
	}
	return len(g.Rows) == maxTuples || (len(g.Rows)+1)*len(g.Columns) > w.MaxParams
}

// BindTuples returns a parenthesized list of the values of columns for each row of g.
func (st *Statement) BindTuples(g *RowGroup, columns []*Column) string {
	return JoinFunc(g.Rows, ", ", func(_ int, r *Row) string {
		return "(" + JoinFunc(columns, ", ", func(_ int, c *Column) string { return st.BindValue(r.Get(c), c) }) + ")"
	})
}

// BindEqualities returns `column = value` for each of columns, joined by separator.
func (st *Statement) BindEqualities(r *Row, columns []*Column, separator string) string {
	return JoinFunc(columns, separator, func(_ int, c *Column) string { return c.Quoted + " = " + st.BindValue(r.Get(c), c) })
}

func (g *RowGroup) JoinSourceNames() string {
	return JoinFunc(g.Columns, ", ", func(i int, _ *Column) string { return fmt.Sprint("c", i) })
}

// listAssignedColumns returns the columns that an update sets.
func (g *RowGroup) listAssignedColumns() []*Column {
	return filterColumns(g.Columns, func(c *Column) bool { return !c.IsIdentity && !slices.Contains(g.Key, c) })
}

// listInsertedColumns returns the columns that an insert sets. Only a key column can be generated.
func (g *RowGroup) listInsertedColumns() []*Column {
	return filterColumns(g.Columns, func(c *Column) bool { return !c.IsGenerated })
}

// getSourceName returns the column of the relation that holds the values of c.
func (g *RowGroup) getSourceName(c *Column) string {
	return fmt.Sprint("s.c", slices.Index(g.Columns, c))
}

func (g *RowGroup) joinSourceColumns(columns []*Column) string {
	return JoinFunc(columns, ", ", func(_ int, c *Column) string { return g.getSourceName(c) })
}
