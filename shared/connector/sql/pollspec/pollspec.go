// Package pollspec declares the SQL polls. A runtime that only decodes their
// triggers imports it, and so does not link the sql package.
package pollspec

import (
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Inputs are those that both polls have.
type Inputs struct {
	Table   string          `input:"table" help:"The table or view to watch."`
	SQL     *value.Template `input:"sql,query" help:"A query to watch, in place of table. It needs no order."`
	Key     []string        `input:"key" help:"The columns that identify a row. Unless set, the table's primary key."`
	Columns []string        `input:"columns" help:"The columns to read besides the key and the sort column. Unless set, all."`
	Where   *value.Template `input:"where,query" help:"A condition in SQL that rows must meet."`
}

// NewRowsInputs are the inputs of NewRows.
type NewRowsInputs struct {
	Inputs
	Created string `input:"created" help:"A column with the time that each row was added, for a since that is a time."`
}

// ChangedRowsInputs are the inputs of ChangedRows.
type ChangedRowsInputs struct {
	Inputs
	Sort string `input:"sort" help:"A column that rises whenever a row is added or changed: a time, or a version."`
}

// NewRows and ChangedRows have no Open and no Connections.
var (
	NewRows     = declarePoll("sql.new_rows", "Start a job for each row that is added, by a unique key that rises.", "", action.InputsOf[NewRowsInputs]())
	ChangedRows = declarePoll("sql.changed_rows", "Start a job for each row that is added or changed, by a key and a sort column.", "  sort: updated_at\n", action.InputsOf[ChangedRowsInputs]())
)

func declarePoll(name, help, example string, inputs []action.Input) action.Poll {
	return action.Poll{
		Name: name, Help: help, Inputs: inputs, One: "row", Many: "rows", Item: value.AnyRecord,
		Example: name + ":\n  connection: shop\n  table: orders\n  key: id\n" + example + "  since: now\n  every: 5m\n",
		Check: func(inputs *value.Record) error {
			if (inputs.Get("table") == nil) == (inputs.Get("sql") == nil) {
				return &value.Mismatch{Problem: "needs either table or sql"}
			}
			if inputs.Get("sql") != nil && inputs.Get("key") == nil {
				return &value.Mismatch{Path: "sql", Problem: "needs key, since a query has no primary key"}
			}
			return nil
		},
	}
}
