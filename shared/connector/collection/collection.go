// Package collection lets a job load lists and query them with SQL. What was
// loaded is kept with the job, and a SQLite database is only a cache of that.
package collection

import (
	"context"
	"crypto/rand"
	"regexp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers collection.load and collection.query.
func Connector() action.Connector { return action.Connector{Actions: []*action.Spec{load, query}} }

const errorType = "collection"

type loadInputs struct {
	Name          string         `input:"name,required" help:"The collection's name, which queries use as a table's."`
	Rows          value.Sequence `input:"rows,required" help:"A list of records. Other items go in a column named value."`
	Columns       []string       `input:"columns" help:"Columns to create even if no row has them."`
	Index         []string       `input:"index" help:"Columns to index, each by itself."`
	Append        bool           `input:"append" help:"Add to the collection instead of replacing it."`
	InfersNumbers bool           `input:"infer_numbers" help:"Load a column as numbers if each of its values is null or text that spells a number with no leading zero."`
}

type queryInputs struct {
	SQL            value.Template `input:"sql,required,query" help:"One SELECT in SQLite's dialect. Interpolated values are bound."`
	Into           string         `input:"into" help:"Also store the result as the collection of this name."`
	IncludeColumns bool           `input:"include_columns" help:"Also give columns, the names of the result's columns, even if it has no rows."`
}

var (
	countField   = value.Field{Name: "count", Type: value.IntegerType}
	columnsField = value.Field{Name: "columns", Type: value.ListOf(value.StringType), Optional: true}
)

var load = action.Define(action.Spec{
	Name:    "collection.load",
	Help:    "Load a list into one of this job's collections. `count` is the rows that it then has.",
	Example: "collection.load:\n  name: orders\n  rows:\n    - region: north\n      total: 12.5\n",
	Output:  value.RecordOf(countField), Offline: true,
}, func(ctx context.Context, call *action.Call, in loadInputs) (out value.Value, err error) {
	if in.InfersNumbers {
		in.Rows, err = convertNumericColumns(in.Rows, call.Blobs)
		if err != nil {
			return nil, err
		}
	}
	err = using(ctx, call, func(d *database) error {
		count, err := d.keep(call, in)
		out = value.NewRecord().Set("count", value.Int(count))
		return err
	})
	return out, err
})

var query = action.Define(action.Spec{
	Name:    "collection.query",
	Help:    "Join, clean and aggregate this job's collections. Arithmetic, sums and order are exact.",
	Example: "id: sales\ncollection.query:\n  sql: select region, sum(total) as total from orders group by region\n",
	Output:  value.RecordOf(value.Field{Name: "rows", Type: value.ListOf(value.AnyRecord)}, countField, columnsField), Offline: true,
}, func(ctx context.Context, call *action.Call, in queryInputs) (out value.Value, err error) {
	err = using(ctx, call, func(d *database) error {
		rows, names, err := d.query(call, in.SQL)
		if err != nil {
			return err
		}
		result := value.NewRecord().Set("rows", rows).Set("count", value.Int(rows.Len()))
		if in.IncludeColumns {
			result.Set("columns", convertToTexts(names))
		}
		out = result
		if in.Into != "" {
			_, err = d.keep(call, loadInputs{Name: in.Into, Rows: rows, Columns: names})
		}
		return err
	})
	return out, err
})

var goodName = regexp.MustCompile(`^[\pL_][\pL\d_ -]*$`)

// keep loads rows, and has the job remember that.
func (d *database) keep(call *action.Call, in loadInputs) (count int, err error) {
	if !goodName.MatchString(in.Name) {
		return 0, action.Errorf(action.TypeInput, "%q cannot be a collection's name; use letters, digits and _", in.Name)
	}
	if list, inMemory := in.Rows.(value.List); inMemory {
		w := value.NewListWriter(call.Blobs)
		for _, row := range list {
			if err := w.Append(row); err != nil {
				return 0, err
			}
		}
		if in.Rows, err = w.Finish(); err != nil {
			return 0, err
		}
	}
	inputs := value.NewRecord().Set("name", value.String(in.Name)).Set("rows", in.Rows).
		Set("columns", convertToTexts(in.Columns)).Set("index", convertToTexts(in.Index)).Set("append", value.Bool(in.Append))
	call.Remember = value.List{value.String(rand.Text()), inputs}
	return d.apply(call.Remember)
}

func convertToTexts(names []string) (list value.List) {
	for _, name := range names {
		list = append(list, value.String(name))
	}
	return list
}
