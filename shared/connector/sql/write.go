package sql

import (
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

type rowsInputs struct {
	Table   string        `input:"table,required" help:"The table, optionally with its schema."`
	Rows    value.Value   `input:"rows" help:"A list of records, or one. A missing field leaves its column alone, and nil clears it."`
	Row     *value.Record `input:"row" help:"One record, in place of rows."`
	OnError string        `input:"on_error" default:"stop" choices:"stop,continue,rollback" help:"When a row fails, stop and rollback write none and fail the step; continue writes the others and lists it in failures."`
}

type insertInputs struct {
	rowsInputs
	Returning []string `input:"returning" help:"Columns to read back into rows, such as a generated id."`
}

type upsertInputs struct {
	rowsInputs
	Key []string `input:"key,required" help:"The columns that find a row."`
}

type deleteInputs struct {
	rowsInputs
	Key          []string        `input:"key" help:"The columns that find each of the rows."`
	Where        *value.Template `input:"where,query" help:"A condition in SQL, in place of key and rows. Interpolated values are bound."`
	RequireMatch bool            `input:"require_match" help:"Fail if a row, or the condition, matches nothing."`
}

type updateInputs struct {
	deleteInputs
	Set *value.Record `input:"set" help:"With where, the columns to change and their values."`
}

func writeOutput(more ...value.Field) *value.Type {
	failure := value.RecordOf(value.Field{Name: "index", Type: value.IntegerType}, value.Field{Name: "error", Type: value.StringType})
	return value.RecordOf(append(more, countField, value.Field{Name: "failed_count", Type: value.IntegerType}, value.Field{Name: "failures", Type: value.ListOf(failure)})...)
}

var insert = define(action.Spec{
	Name:    "sql.insert",
	Help:    "Add rows, all or none.",
	Example: "id: order\nsql.insert:\n  connection: shop\n  table: orders\n  row:\n    placed: =today\n  returning:\n    - id\n",
	Output:  writeOutput(rowsField), Check: checking(checkRows),
}, func(s *Session, in insertInputs) (value.Value, error) {
	return s.write(batch{verb: verbInsert, rowsInputs: in.rowsInputs, returningNames: in.Returning})
})

var upsert = define(action.Spec{
	Name:    "sql.upsert",
	Help:    "Change the rows that have these keys and add the rest, all or none. Rows with the same key apply in order.",
	Example: "sql.upsert:\n  connection: shop\n  table: stock\n  key:\n    - sku\n  rows:\n    - sku: A-1\n      quantity: 4\n",
	Output:  writeOutput(value.Field{Name: "inserted_count", Type: value.IntegerType}, value.Field{Name: "updated_count", Type: value.IntegerType}),
	Check:   checking(checkRows), Idempotent: action.Always,
}, func(s *Session, in upsertInputs) (value.Value, error) {
	return s.write(batch{verb: verbUpsert, rowsInputs: in.rowsInputs, keyNames: in.Key})
})

var update = define(action.Spec{
	Name:    "sql.update",
	Help:    "Change rows, all or none: each of `rows` by its `key`, or those that meet `where`. `count` is the rows that matched.",
	Example: "sql.update:\n  connection: shop\n  table: orders\n  key:\n    - id\n  row:\n    id: 7\n    status: paid\n  require_match: true\n",
	Output:  writeOutput(), Check: checking(checkUpdate),
	Idempotent: func(inputs *value.Record) bool { return inputs.Get("where") == nil },
}, func(s *Session, in updateInputs) (value.Value, error) {
	if in.Where == nil {
		return s.write(batch{verb: verbUpdate, rowsInputs: in.rowsInputs, keyNames: in.Key, requireMatch: in.RequireMatch})
	}
	t, err := s.describeTable(in.Table)
	if err != nil {
		return nil, err
	}
	r, err := (&writer{Session: s, Table: t}).parse(0, in.Set)
	if err != nil {
		return nil, err
	}
	if len(r.columns) == 0 {
		return nil, action.Errorf(action.TypeInput, "set names no column to change")
	}
	// A trigger that suppresses an update hides the row from the driver's count.
	return s.writeWhere(in.deleteInputs, t, t.HasTriggers, func(st *Statement) string {
		return "update " + t.Quoted + " set " + st.BindEqualities(r, r.columns, ", ")
	})
})

var deleteRows = define(action.Spec{
	Name:    "sql.delete",
	Help:    "Remove rows, all or none: each of `rows` by its `key`, or those that meet `where`.",
	Example: "sql.delete:\n  connection: shop\n  table: carts\n  where: touched < ${today - 30.days}\n",
	Output:  writeOutput(), Check: checking(checkCondition),
	Idempotent: func(inputs *value.Record) bool {
		return inputs.Get("where") == nil && !value.Truthy(inputs.Get("require_match"))
	},
}, func(s *Session, in deleteInputs) (value.Value, error) {
	if in.Where == nil {
		return s.write(batch{verb: verbDelete, rowsInputs: in.rowsInputs, keyNames: in.Key, requireMatch: in.RequireMatch})
	}
	t, err := s.describeTable(in.Table)
	if err != nil {
		return nil, err
	}
	return s.writeWhere(in, t, t.IsUncounted, func(*Statement) string { return "delete from " + t.Quoted })
})

const noCondition = "needs key and rows, or where; to change every row, write where: 1 = 1"

// writeWhere runs the statement that buildHead starts. If isCountedByQuery, a query counts the matching rows first.
func (s *Session) writeWhere(in deleteInputs, t *Table, isCountedByQuery bool, buildHead func(*Statement) string) (value.Value, error) {
	if sqltext.Code(*in.Where) == "" {
		return nil, action.Errorf(action.TypeInput, "where is empty, and the step %s", noCondition)
	}
	var n int64
	err := s.RunInTransaction(func(s *Session) (err error) {
		var matchCount int64
		effect := getConditionEffect(in.Where, effectNone)
		// Without a rollback, the query must detect an invalid condition before the write.
		if (isCountedByQuery || t.IsNonTransactional) && effect == effectNone {
			st := s.NewStatement()
			matchCount, err = st.count("select count(*) from " + t.Quoted + " where " + st.renderCondition(*in.Where, t.Quoted))
			if err != nil {
				return err
			}
		}
		return s.runQuery(effect, in.Where, func(st *Statement) error {
			rowCount, err := st.execDML(buildHead(st) + " where " + st.renderCondition(*in.Where, t.Quoted))
			n = max(rowCount, matchCount)
			return err
		})
	})
	if err == nil && n == 0 && in.RequireMatch {
		err = action.Errorf(typeNoMatch, "no row of %s meets the condition", in.Table)
	}
	return value.NewRecord().Set("count", value.Int(n)).Set("failed_count", value.Int(0)).Set("failures", value.List{}), err
}

// checking makes a Check of a rule about which inputs are given.
func checking(rule func(has func(string) bool) error) func(*value.Record, []string, map[string]*action.Table) error {
	return func(_ *value.Record, given []string, _ map[string]*action.Table) error {
		return rule(func(name string) bool { return slices.Contains(given, name) })
	}
}

func checkRows(has func(string) bool) error {
	if has("row") == has("rows") {
		return &value.Mismatch{Problem: "needs either row or rows"}
	}
	return nil
}

func checkCondition(has func(string) bool) error {
	switch {
	case has("where") && (has("key") || has("row") || has("rows")):
		return &value.Mismatch{Path: "where", Problem: "cannot go with key, row or rows"}
	case has("where"):
		return nil
	case !has("key"):
		return &value.Mismatch{Problem: noCondition}
	}
	return checkRows(has)
}

func checkUpdate(has func(string) bool) error {
	if err := checkCondition(has); err != nil || has("set") == has("where") {
		return err
	}
	return &value.Mismatch{Problem: "needs set and where together, or key and rows"}
}
