package sql

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Statement gathers parameters, in the order of the text that stands for them.
// It keeps its first error, which running it returns.
type Statement struct {
	*Session
	Args   []any
	err    error
	effect Effect
	// site locates the next parameter of a step's own SQL.
	site ParameterSite
	// tableName is the table that the step's own condition applies to, or empty.
	tableName string
	// isTextProtocol reports that the results come from a statement that could not be prepared.
	isTextProtocol bool
}

func (s *Session) NewStatement() *Statement { return &Statement{Session: s} }

// RecordError returns text, and remembers an error.
func (st *Statement) RecordError(text string, err error) string {
	if st.err == nil {
		st.err = err
	}
	return text
}

// AddParameter adds a parameter as the driver takes it.
func (st *Statement) AddParameter(arg any) string {
	if st.Args = append(st.Args, arg); st.Placeholder == "?" {
		return "?"
	}
	return fmt.Sprintf(st.Placeholder, len(st.Args))
}

// BindValue adds a parameter that is meant for a column.
func (st *Statement) BindValue(v value.Value, c *Column) string {
	return st.RecordError(st.BindParameter(st, v, c))
}

func (st *Statement) Validate() error {
	if st.err == nil && len(st.Args) > st.MaxParams {
		return action.Errorf(action.TypeInput, "the statement has %d values, and this database takes %d; use foreach with batch", len(st.Args), st.MaxParams)
	}
	return st.err
}

// Exec returns how many rows the statement matched.
func (st *Statement) Exec(text string) (int64, error) {
	err := st.prepareSend(text)
	if err != nil {
		return 0, err
	}
	result, err := st.Runner.ExecContext(st.Context, text, st.Args...)
	if err != nil {
		return 0, err
	}
	n, _ := result.RowsAffected() // some drivers have no count for DDL
	return n, st.checkWarnings(text)
}

// checkWarnings calls Dialect.CheckWarnings if text includes a step's own SQL and the session has a connection.
func (st *Statement) checkWarnings(text string) error {
	if st.CheckWarnings == nil || st.site.Source == "" || st.conn == nil {
		return nil
	}
	return st.CheckWarnings(st, text)
}

// execDML returns the number of rows that one INSERT, UPDATE, DELETE or MERGE matched, without those of its triggers.
func (st *Statement) execDML(text string) (rowCount int64, _ error) {
	if st.RowCountQuery == "" {
		return st.Exec(text)
	}
	row, err := st.QueryLastResult(text + "\n; " + st.RowCountQuery)
	if err != nil {
		return 0, err
	}
	count, isCount := row.Get("row_count").(value.Int)
	if !isCount {
		return 0, errors.New("the server returned no row count")
	}
	return int64(count), nil
}

// QueryLastResult returns the first row of the last result, or nil. Earlier results may come from triggers.
func (st *Statement) QueryLastResult(text string) (*value.Record, error) {
	sets, err := st.QueryResultSets(text)
	if err != nil || len(sets) == 0 {
		return nil, err
	}
	return GetFirstRow(sets[len(sets)-1].(value.Sequence))
}

// GetFirstRow returns nil if rows is empty.
func GetFirstRow(rows value.Sequence) (*value.Record, error) {
	for row, err := range rows.All() {
		record, _ := row.(*value.Record)
		return record, err
	}
	return nil, nil
}

// Query gives the statement's results to read, and then closes them.
func (st *Statement) Query(text string, read func(*sql.Rows) error) error {
	err := st.prepareSend(text)
	if err != nil {
		return err
	}
	rows, err := st.Runner.QueryContext(st.Context, text, st.Args...)
	if err != nil {
		return err
	}
	return st.consumeRows(text, rows, read)
}

// queryValues is Query for results that reach a recipe.
func (st *Statement) queryValues(text string, read func(*sql.Rows) error) error {
	if st.IsUnpreparable == nil || len(st.Args) > 0 { // the driver prepares a statement that has parameters
		return st.Query(text, read)
	}
	prepared, err := st.Runner.PrepareContext(st.Context, text)
	if err != nil {
		if st.IsUnpreparable(err) {
			st.isTextProtocol = true
			return st.Query(text, read)
		}
		return cmp.Or(st.Validate(), err)
	}
	defer prepared.Close()
	err = st.prepareSend(text)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(st.Context)
	if err != nil {
		return err
	}
	return st.consumeRows(text, rows, read)
}

func (st *Statement) consumeRows(text string, rows *sql.Rows, read func(*sql.Rows) error) error {
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	if err := rows.Close(); err != nil {
		return err
	}
	err := rows.Err()
	if err != nil {
		return err
	}
	return st.checkWarnings(text)
}

// ScanRows calls each after every row has been read into targets.
func (st *Statement) ScanRows(text string, each func(), targets ...any) error {
	return st.Query(text, func(rows *sql.Rows) error {
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			each()
		}
		return nil
	})
}

func (st *Statement) count(text string) (n int64, err error) {
	err = st.ScanRows(text, func() {}, &n)
	return n, err
}

// QueryResultSets returns each result that has columns, as a list of records.
func (st *Statement) QueryResultSets(text string) (sets value.List, err error) {
	err = st.queryValues(text, func(rows *sql.Rows) (err error) { sets, err = st.ReadResultSets(rows); return err })
	return sets, err
}

func (st *Statement) ReadResultSets(rows *sql.Rows) (value.List, error) {
	sets := value.List{}
	for more := true; more; more = rows.NextResultSet() {
		list := value.NewListWriter(st.blobs)
		columns, err := st.VisitRows(rows, func(row *value.Record, _ []any, _ []*Column) error { return list.Append(row) })
		if err != nil {
			return nil, err
		}
		if len(columns) > 0 {
			set, err := list.Finish()
			if err != nil {
				return nil, err
			}
			sets = append(sets, set)
		}
	}
	return sets, rows.Err()
}

// QueryRows returns the statement's one result.
func (st *Statement) QueryRows(text string) (value.Sequence, error) {
	sets, err := st.QueryResultSets(text)
	switch {
	case err != nil || len(sets) == 0:
		return value.List{}, err
	case len(sets) > 1:
		return nil, action.Errorf(ErrorType, "the SQL ran and gave %d results, but a step has room for one; use a step for each, or sql.procedure", len(sets))
	}
	return sets[0].(value.Sequence), nil
}

// VisitRows visits the rows of one result, as records and as the driver gave them.
func (st *Statement) VisitRows(rows *sql.Rows, visit func(row *value.Record, raw []any, columns []*Column) error) ([]*Column, error) {
	columns, err := st.describeResult(rows)
	if err != nil {
		return nil, err
	}
	names, raw, targets := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, c := range columns {
		if names[i], targets[i] = c.Name, &raw[i]; slices.Contains(names[:i], c.Name) {
			return nil, action.Errorf(ErrorType, "the result has two columns named %q; give one another name with `as`", c.Name)
		}
		if st.isTextProtocol && c.FloatBits == 32 {
			return nil, action.Errorf(ErrorType, "the server rounds the FLOAT column %s in a result of several statements; use one statement, or cast the column to double", c.Name)
		}
	}
	shape := value.NewShape(names...)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		values := make([]value.Value, len(columns))
		for i, c := range columns {
			values[i], err = st.DecodeValue(raw[i], c)
			if err != nil {
				return nil, wrapError(ErrorType, "reading the column "+c.Name, err)
			}
		}
		if err := visit(shape.Record(values...), raw, columns); err != nil {
			return nil, err
		}
	}
	return columns, rows.Err()
}

// JoinFunc joins the text of each item.
func JoinFunc[T any](items []T, separator string, text func(int, T) string) string {
	if len(items) == 1 {
		return text(0, items[0])
	}
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(text(i, item))
	}
	return out.String()
}

func JoinQuotedNames(columns []*Column) string {
	return JoinFunc(columns, ", ", func(_ int, c *Column) string { return c.Quoted })
}
