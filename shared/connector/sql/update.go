package sql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/action"
)

var (
	errNoMatch = action.Errorf(typeNoMatch, "no row has that key")
	// errEqualKeys makes the writer split a group whose keys differ as text but are equal in the column's collation.
	errEqualKeys = errors.New("two rows have equal keys")
)

func (w *writer) writeGroup(g *RowGroup, t *tally) error {
	write := func() error {
		switch {
		case w.verb == verbInsert:
			return w.insertGroup(g, t)
		case len(g.Rows) == 1:
			return w.writeRowByKey(g, t)
		}
		return w.writeRowsByKey(g, t)
	}
	if w.WrapWrite != nil {
		return w.WrapWrite(w.Session, g, write)
	}
	return write()
}

// isCountedByQuery reports whether the driver's count can omit rows that have the keys of a write.
func (w *writer) isCountedByQuery() bool {
	return w.IsUncounted || (w.HasTriggers && w.verb != verbDelete)
}

// checkIdentities rejects g if it would have to change an identity column, which no update can.
// buildSource returns the FROM and WHERE of the rows with the keys of g, and the new value of a column.
func (w *writer) checkIdentities(g *RowGroup, buildSource func(*Statement, *Column) (source, newValue string)) error {
	for _, c := range g.Columns {
		if !c.IsIdentity || slices.Contains(g.Key, c) {
			continue
		}
		st := w.NewStatement()
		source, newValue := buildSource(st, c)
		changeCount, err := st.count("select count(*) from " + source + " and t." + c.Quoted + " <> " + newValue)
		if err != nil {
			return err
		}
		if changeCount > 0 {
			return action.Errorf(action.TypeInput, "%s: an update cannot change an identity column; omit the field, or add it to key", c.Name)
		}
	}
	return nil
}

// writeRowByKey updates, upserts or deletes the one row of g.
func (w *writer) writeRowByKey(g *RowGroup, t *tally) error {
	r, assigned := g.Rows[0], g.listAssignedColumns()
	bindKey := func(st *Statement) string { return " where " + st.BindEqualities(r, w.key, " and ") }
	err := w.checkIdentities(g, func(st *Statement, c *Column) (string, string) {
		return w.Quoted + " t" + bindKey(st), st.BindValue(r.Get(c), c)
	})
	var matchCount, rowCount int64
	if err == nil && (w.isCountedByQuery() || (len(assigned) == 0 && w.verb != verbDelete)) {
		st := w.NewStatement()
		matchCount, err = st.count("select count(*) from " + w.Quoted + bindKey(st))
	}
	st := w.NewStatement()
	switch {
	case err != nil:
	case w.verb == verbDelete:
		rowCount, err = st.execDML("delete from " + w.Quoted + bindKey(st))
	case len(assigned) > 0:
		rowCount, err = st.execDML("update " + w.Quoted + " set " + st.BindEqualities(r, assigned, ", ") + bindKey(st))
	}
	matchCount = max(matchCount, rowCount)
	t.matched += matchCount
	switch {
	case err != nil || matchCount > 0:
		return err
	case w.verb == verbUpsert:
		return w.insertGroup(g, t)
	case w.requireMatch:
		return errNoMatch
	}
	return nil
}

// relationWriter builds statements that join the rows of a group, as the relation s, to the table t.
type relationWriter struct {
	*writer
	group         *RowGroup
	joinCondition string
}

// buildRelation returns a new statement that has the parameters of the relation.
func (w relationWriter) buildRelation() (st *Statement, relation string) {
	st = w.NewStatement()
	return st, st.RecordError(w.BuildRelation(st, w.Table, w.group))
}

func (w relationWriter) buildAbsenceFilter() string {
	return " where not exists (select 1 from " + w.Quoted + " t where " + w.joinCondition + ")"
}

func (w relationWriter) buildInsert(relation string) string {
	columns := w.group.listInsertedColumns()
	text := w.buildInsertHead(columns) + " select " + w.group.joinSourceColumns(columns) + " from " + relation + w.buildAbsenceFilter()
	if w.Kind == "postgres" {
		// A sort finds all the absent rows first. Otherwise a table that was planned
		// as empty is scanned for each row as it grows. Adding 0 keeps the sort in the plan.
		text += " order by s.n + 0"
	}
	return text
}

// checkGroup runs the queries that can reject the group before it is written.
func (w relationWriter) checkGroup() error {
	if w.requireMatch {
		st, relation := w.buildRelation()
		absentCount, err := st.count("select count(*) from " + relation + w.buildAbsenceFilter())
		if err != nil {
			return err
		}
		if absentCount > 0 {
			return errNoMatch
		}
	}
	if w.needsLock && slices.ContainsFunc(w.key, func(c *Column) bool { return c.HasClass(ClassText, ClassOther, ClassJSON, ClassArray) }) {
		st, relation := w.buildRelation()
		keyCount, err := st.count("select count(*) from (select " + JoinQuotedNames(w.key) + " from " + w.Quoted +
			" where 1 = 0 union select " + w.group.joinSourceColumns(w.key) + " from " + relation + ") k")
		if err != nil {
			return err
		}
		if keyCount < int64(len(w.group.Rows)) {
			return errEqualKeys
		}
	}
	return w.checkIdentities(w.group, func(st *Statement, c *Column) (string, string) {
		return st.RecordError(w.BuildRelation(st, w.Table, w.group)) + ", " + w.Quoted + " t where " + w.joinCondition, w.group.getSourceName(c)
	})
}

// writeRowsByKey upserts by an update and then an insert. The databases' own upserts match
// any unique index (MySQL), or require every NOT NULL column of a row that exists.
func (w *writer) writeRowsByKey(g *RowGroup, t *tally) error {
	buildJoinCondition := func(alias string) string {
		return JoinFunc(w.key, " and ", func(_ int, c *Column) string { return alias + "." + c.Quoted + " = " + g.getSourceName(c) })
	}
	joinCondition := buildJoinCondition("t")
	assignments := JoinFunc(g.listAssignedColumns(), ", ", func(_ int, c *Column) string {
		return fmt.Sprintf(w.Assign, c.Quoted) + " = " + g.getSourceName(c)
	})
	builder := relationWriter{w, g, joinCondition}
	err := builder.checkGroup()
	var matchCount, rowCount, insertCount int64
	if err == nil && (w.isCountedByQuery() || (assignments == "" && w.verb != verbDelete)) {
		st, relation := builder.buildRelation()
		matchCount, err = st.count("select count(*) from " + relation + " join " + w.Quoted + " t on " + joinCondition)
	}
	if err != nil {
		return err
	}
	isSingleStatement := w.WritesInWith && w.verb == verbUpsert && assignments != ""
	st, relation := builder.buildRelation()
	switch {
	case isSingleStatement:
		err = st.ScanRows(fmt.Sprintf("with tadka_rows as (select * from %s), tadka_updated as (%s returning 1), tadka_inserted as (%s returning 1) "+
			"select (select count(*) from tadka_updated), (select count(*) from tadka_inserted)",
			relation, fmt.Sprintf(w.UpdateFrom, w.Quoted, "tadka_rows s", joinCondition, assignments), builder.buildInsert("tadka_rows s")), func() {}, &rowCount, &insertCount)
	case w.verb == verbDelete:
		if w.DeleteHasNoAlias {
			joinCondition = buildJoinCondition(w.Quoted)
		}
		rowCount, err = st.execDML(fmt.Sprintf(w.DeleteFrom, w.Quoted, relation, joinCondition, "", w.hint))
	case assignments != "":
		rowCount, err = st.execDML(fmt.Sprintf(w.UpdateFrom, w.Quoted, relation, joinCondition, assignments, w.hint))
	}
	matchCount = max(matchCount, rowCount)
	t.matched += matchCount
	if err != nil || w.verb != verbUpsert {
		return err
	}
	if !isSingleStatement {
		st, relation = builder.buildRelation()
		insertCount, err = st.execDML(builder.buildInsert(relation))
	}
	t.inserted += insertCount
	if err == nil && matchCount+insertCount < int64(len(g.Rows)) {
		return errRaced
	}
	return err
}
