package sql

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
)

// Table is a table or a view.
type Table struct {
	TableName
	Columns []*Column
	// HasTriggers reports that a trigger can hide a matched row from the driver's
	// count, or change a row after RETURNING has read it.
	HasTriggers bool
	// IsUncounted reports that the driver counts no rows for any write, as for a SQLite view.
	IsUncounted bool
	// IsNonTransactional reports that a rollback does not undo writes.
	IsNonTransactional bool
}

// describeTable queries the catalog. Nothing is cached, so a schema change applies at once.
func (s *Session) describeTable(name string) (*Table, error) {
	tableName, err := s.name(name)
	if err != nil {
		return nil, err
	}
	t := &Table{TableName: tableName}
	return t, s.DescribeTable(s, t)
}

// DescribeFromResult is a Dialect.DescribeTable that sets the columns from an empty result.
func DescribeFromResult(s *Session, t *Table) (err error) {
	t.Columns, err = s.NewStatement().describeQuery("select * from " + t.Quoted + " where 1 = 0")
	return err
}

func (st *Statement) describeQuery(text string) (columns []*Column, err error) {
	err = st.Query(text, func(rows *sql.Rows) (err error) {
		columns, err = st.describeResult(rows)
		return err
	})
	return columns, err
}

// FindColumn finds a column by its exact name, or else by the only one that differs in case alone.
func (t *Table) FindColumn(name string) (*Column, error) {
	var candidates []*Column
	for _, c := range t.Columns {
		if c.Name == name {
			return c, nil
		}
		if strings.EqualFold(c.Name, name) {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	return nil, action.Errorf(action.TypeInput, "%s has no column %s; it has %s", t.Original, name, joinNames(t.Columns))
}

func (t *Table) findColumns(names []string) (columns []*Column, err error) {
	for _, name := range names {
		c, err := t.FindColumn(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(columns, c) {
			return nil, action.Errorf(action.TypeInput, "the column %s is given twice", c.Name)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// tableKeys are the unique indexes of a table.
type tableKeys struct {
	namesByIndex map[string][]string
	primaryNames []string
	// isStored is false for a view.
	isStored bool
}

func (s *Session) loadKeys(t *Table) (tableKeys, error) {
	var index, name sql.NullString
	var isPrimary sql.NullInt64
	keys := tableKeys{namesByIndex: map[string][]string{}}
	st := s.NewStatement()
	err := st.ScanRows(s.BuildKeysQuery(st, t.TableName), func() {
		keys.isStored = true
		if index.Valid {
			keys.namesByIndex[index.String] = append(keys.namesByIndex[index.String], name.String)
		}
		if isPrimary.Int64 == 1 {
			keys.primaryNames = append(keys.primaryNames, name.String)
		}
	}, &index, &isPrimary, &name)
	return keys, err
}

// isUnique reports whether columns include every column of some unique index.
func (k tableKeys) isUnique(columns []*Column) bool {
	for _, names := range k.namesByIndex {
		if includesNames(columns, names) {
			return true
		}
	}
	return false
}

func includesNames(columns []*Column, names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(columns, func(c *Column) bool { return c.Name == name })
	})
}
