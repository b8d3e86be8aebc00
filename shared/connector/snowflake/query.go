package snowflake

import (
	"context"
	"regexp"
	"strconv"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

type queryInputs struct {
	SQL            value.Template `input:"sql,required,query" help:"One statement. Interpolated values are bound, and identifier() quotes a name."`
	IncludeColumns bool           `input:"include_columns" help:"Also give columns, the names of the result's columns, even if it has no rows."`
	limits
}

var reads = regexp.MustCompile(`(?i)^\s*(select|show|desc|describe|explain|list)\s`)

var query = action.Define(action.Spec{
	Name:         "snowflake.query",
	Help:         "Run a statement and return its rows, whose names are in capitals unless they were quoted. A long one is awaited without holding a worker.",
	Example:      "id: sales\nsnowflake.query:\n  connection: warehouse\n  sql: select region, sum(total) as total from orders where day = ${today} group by region\n",
	Connections:  []string{"snowflake"},
	Output:       value.RecordOf(value.Field{Name: "rows", Type: value.ListOf(value.AnyRecord)}, value.Field{Name: "query_id", Type: value.StringType}, value.Field{Name: "columns", Type: value.ListOf(value.StringType), Optional: true}),
	Idempotent:   action.Always,
	ReadOnly:     func(in *value.Record) bool { return reads.MatchString(web.TextAt(in, "sql")) },
	DefersIntent: true,
}, func(ctx context.Context, call *action.Call, in queryInputs) (value.Value, error) {
	bindings := value.NewRecord()
	sql, err := web.RenderQuery("sql", in.SQL, func(v value.Value) (string, error) {
		if name, ok := v.(value.Identifier); ok {
			return quoteName(string(name)), nil
		}
		bound, err := buildBinding(v, call.Connection.(*account).zone)
		bindings.Set(strconv.Itoa(bindings.Len()+1), bound)
		return "?", err
	})
	if err != nil {
		return nil, err
	}
	rows, reply, err := execute(ctx, call, statement{sql: sql, bindings: bindings, isReadOnly: reads.MatchString(sql), limits: in.limits})
	if err != nil {
		return nil, err
	}
	output := value.NewRecord().Set("rows", rows).Set("query_id", web.At(reply, "statementHandle"))
	if in.IncludeColumns {
		rowType, _ := web.At(reply, "resultSetMetaData.rowType").(value.List)
		names := make(value.List, len(rowType))
		for index, column := range rowType {
			names[index] = web.At(column, "name")
		}
		output.Set("columns", names)
	}
	return output, nil
})
