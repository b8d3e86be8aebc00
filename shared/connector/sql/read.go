package sql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

var (
	rowsField  = value.Field{Name: "rows", Type: value.ListOf(value.AnyRecord)}
	countField = value.Field{Name: "count", Type: value.IntegerType}
	rowsOutput = value.RecordOf(rowsField, countField)
)

type selectInputs struct {
	Table   string          `input:"table,required" help:"The table or view, optionally with its schema."`
	Columns []string        `input:"columns" help:"The columns to read. Unless set, all."`
	Where   *value.Template `input:"where,query" help:"A condition in SQL. Interpolated values are bound."`
	OrderBy []string        `input:"order_by" help:"Columns to sort by, each with an optional asc or desc."`
	Limit   *int            `input:"limit" help:"The most rows to read. Unless set, all."`
	Offset  int             `input:"offset" help:"The number of rows to skip."`
}

var direction = regexp.MustCompile(`(?i)\s+(asc|desc)$`)

var selectRows = define(action.Spec{
	Name:    "sql.select",
	Help:    "Read rows of a table.",
	Example: "id: due\nsql.select:\n  connection: shop\n  table: orders\n  where: due < ${today}\n  order_by:\n    - due desc\n",
	Output:  rowsOutput, ReadOnly: action.Always,
	Idempotent: func(inputs *value.Record) bool { return sqltext.IsPureExpression(inputs.Get("where")) },
}, func(s *Session, in selectInputs) (value.Value, error) {
	limit := -1
	if in.Limit != nil {
		limit = *in.Limit
	}
	if in.Offset < 0 || (in.Limit != nil && limit < 0) {
		return nil, action.Errorf(action.TypeInput, "limit and offset cannot be negative")
	}
	table, err := s.name(in.Table)
	if err != nil || limit == 0 {
		return rowsOf(value.List{}), err
	}
	if len(in.Columns) == 0 && s.HasInvisibleColumns {
		described, err := s.describeTable(in.Table)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(described.Columns, func(c *Column) bool { return c.IsInvisible }) {
			for _, c := range described.Columns {
				in.Columns = append(in.Columns, c.Name)
			}
		}
	}
	var rows value.Sequence
	err = s.runQuery(getConditionEffect(in.Where, effectRead), in.Where, func(st *Statement) (err error) {
		rows, err = st.QueryRows(st.buildSelect(in, table, limit))
		return err
	})
	if err != nil {
		return nil, err
	}
	return rowsOf(rows), nil
})

// buildSelect returns the query of in. A negative limit is none.
func (st *Statement) buildSelect(in selectInputs, table TableName, limit int) string {
	quoteColumn := func(_ int, name string) string {
		if st.FoldName != nil {
			name = st.FoldName(name)
		}
		return st.RecordError(st.QuoteName(name))
	}
	text := "select " + cmp.Or(JoinFunc(in.Columns, ", ", quoteColumn), "*") + " from " + table.Quoted
	if in.Where != nil {
		text += " where " + st.renderCondition(*in.Where, table.Quoted)
	}
	if len(in.OrderBy) > 0 {
		text += " order by " + JoinFunc(in.OrderBy, ", ", func(i int, term string) string {
			suffix := direction.FindString(term)
			return quoteColumn(i, strings.TrimSuffix(term, suffix)) + suffix
		})
	}
	if limit > 0 || in.Offset > 0 {
		text += st.FormatPage(len(in.OrderBy) > 0, limit, in.Offset)
	}
	return text
}

func rowsOf(rows value.Sequence) value.Value {
	return value.NewRecord().Set("rows", rows).Set("count", value.Int(rows.Len()))
}

// QueryFirstRow returns nil if the statement's one result is empty.
func (st *Statement) QueryFirstRow(text string) (*value.Record, error) {
	rows, err := st.QueryRows(text)
	if err != nil {
		return nil, err
	}
	return GetFirstRow(rows)
}

// jsonExpression matches an operator or a function that can return JSON.
var jsonExpression = regexp.MustCompile(`(?i)[-#]>[^>]|json\w*\s*\(`)

type sqlInputs struct {
	SQL value.Template `input:"sql,required,query" help:"The statement. Interpolated values are bound, a list expands after in, and identifier() quotes a name."`
}

var query = define(action.Spec{
	Name:       "sql.query",
	Help:       "Run SQL that returns rows. However many there are, all are returned.",
	Example:    "id: late\nsql.query:\n  connection: shop\n  sql: select * from orders where due < ${today}\n",
	Output:     rowsOutput,
	Idempotent: func(inputs *value.Record) bool { return sqltext.IsPureQuery(inputs.Get("sql")) },
	// ReadOnly decides only whether a rollback requires undo steps. It ignores function
	// calls, since a stricter rule would reject deployed recipes and their stored plans.
	ReadOnly: func(inputs *value.Record) bool { return sqltext.Reads(inputs.Get("sql")) },
}, func(s *Session, in sqlInputs) (value.Value, error) {
	s.hasJSONExpressions = jsonExpression.MatchString(sqltext.Code(in.SQL))
	var rows value.Sequence
	err := s.runStatement(in.SQL, func(st *Statement) (err error) {
		rows, err = st.QueryRows(st.custom(in.SQL))
		return err
	})
	if err != nil {
		return nil, err
	}
	return rowsOf(rows), nil
})

var execute = define(action.Spec{
	Name:    "sql.execute",
	Help:    "Run SQL that returns no rows, DDL included. `count` is the rows that it matched.",
	Example: "sql.execute:\n  connection: shop\n  sql: update orders set late = true where due < ${today}\n",
	Output:  value.RecordOf(countField),
}, func(s *Session, in sqlInputs) (value.Value, error) {
	var n int64
	err := s.runStatement(in.SQL, func(st *Statement) (err error) {
		execute := st.Exec
		if st.effect == effectWrite {
			execute = st.execDML
		}
		n, err = execute(st.custom(in.SQL))
		return err
	})
	if s.Kind == "sqlite" && ddl.MatchString(sqltext.Code(in.SQL)) {
		n = 0 // SQLite still reports the count of an earlier statement
	}
	return value.NewRecord().Set("count", value.Int(n)), err
})

var (
	control = regexp.MustCompile(`(?i)^((begin|start)( (deferred|immediate|exclusive))?( (work|tran|transaction))?|(commit|rollback|end)( (work|tran|transaction))?) ?;?$`)
	ddl     = regexp.MustCompile(`(?i)^(create|alter|drop|truncate|rename|grant|revoke)\b`)
)

// custom writes a user's own statement, unless it would break a transaction or leave one open in the pool.
func (st *Statement) custom(t value.Template) string {
	code := strings.Join(strings.Fields(sqltext.Code(t)), " ")
	switch {
	case code == "":
		st.err = action.Errorf(action.TypeInput, "sql is empty")
	case control.MatchString(code):
		st.err = action.Errorf(action.TypeInput, "sql cannot begin or end a transaction, since steps share their connections; use a transaction step")
	case st.tx != nil && st.DDLCommits && ddl.MatchString(code):
		st.err = action.Errorf(action.TypeInput, "on this database %s would commit the transaction; move the step out of it", ddl.FindString(code))
	}
	return st.render("sql", t)
}
