package table

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the table actions and polls, which need a context from WithStore.
func Connector() action.Connector {
	return action.Connector{
		Actions: []*action.Spec{getAction, searchAction, addAction, upsertAction, updateAction, deleteAction, truncateAction, restoreAction},
		Polls:   []*action.Poll{newRowsPoll, changedRowsPoll},
	}
}

// Named is the input that every table action has.
type Named struct {
	Table string `input:"table,required,literal" help:"A table of the project."`
}

func (n Named) name() string { return n.Table }

// define completes a spec whose action works on an open table. Every one is safe to repeat.
func define[In interface{ name() string }](spec action.Spec, run func(context.Context, *action.Call, *Table, In) (value.Value, error)) *action.Spec {
	spec.Idempotent, spec.Timeout = action.Always, 7*time.Minute
	own := spec.Check
	spec.Check = func(literals *value.Record, given []string, tables map[string]*action.Table) error {
		if declared := declaredBy(literals, tables); declared == nil {
			return nil
		} else if err := checkLiterals(describe(declared, time.UTC), literals); err != nil || own == nil {
			return err
		}
		return own(literals, given, tables)
	}
	return action.Define(spec, func(ctx context.Context, call *action.Call, in In) (value.Value, error) {
		t, err := openFromContext(ctx, call, in.name())
		if err != nil {
			return nil, err
		}
		return run(ctx, call, t, in)
	})
}

func openFromContext(ctx context.Context, call *action.Call, name string) (*Table, error) {
	tables, _ := ctx.Value(storeContextKey{}).(*Store)
	if tables == nil {
		return nil, errors.New("the context has no table store; call table.WithStore")
	}
	return tables.Open(ctx, call.Tables, name, call.Zone, call.Retention)
}

func declaredBy(literals *value.Record, tables map[string]*action.Table) *action.Table {
	name, _ := literals.Get("table").(value.String)
	return tables[string(name)]
}

func checkLiterals(t *Table, literals *value.Record) (err error) {
	for name, v := range literals.All() {
		switch where, _ := v.(*value.Record); name {
		case "where":
			_, err = t.filter(Query{Where: where}, time.Time{})
		case "set", "rows":
			for row, readErr := range oneOrMany(v) {
				_, err = t.cells(row)
				err = cmp.Or(readErr, err)
				if err != nil {
					break
				}
			}
		}
		if err != nil {
			return &value.Mismatch{Path: name, Problem: "does not fit: " + err.Error()}
		}
	}
	return nil
}

func oneOrMany(v value.Value) Rows {
	if list, ok := v.(value.Sequence); ok {
		return list.All()
	}
	return value.List{v}.All()
}

// withRow is an OutputFor that depends on the type of the table's rows.
func withRow(output func(row *value.Type) *value.Type) func(*value.Record, map[string]*action.Table) *value.Type {
	return func(literals *value.Record, tables map[string]*action.Table) *value.Type {
		if declared := declaredBy(literals, tables); declared != nil {
			return output(value.RecordOf(declared.Columns...))
		}
		return nil
	}
}

func counters(names ...string) *value.Type {
	t := value.RecordOf()
	for _, name := range names {
		t.Fields = append(t.Fields, value.Field{Name: name, Type: value.IntegerType})
	}
	return t
}

func counted(n int) *value.Record { return value.NewRecord().Set("count", value.Int(n)) }

// Chosen is the inputs of an action that must be told which rows.
type Chosen struct {
	Named
	Where *value.Record `input:"where,required" help:"Columns and the values that they must have. A list stands for any of its items."`
}

func (c Chosen) query() (Query, error) {
	if !slices.ContainsFunc(c.Where.Values(), func(v value.Value) bool { return v != value.Skip }) {
		return Query{}, refuse("where names no column, so it would choose every row of %s", c.Table)
	}
	return Query{Where: c.Where}, nil
}

// Required is Chosen, for an action that may insist on a match.
type Required struct {
	Chosen
	Insist bool `input:"required" help:"Fail if no row matches."`
}

func (r Required) check(found bool, err error) error {
	if err == nil && r.Insist && !found {
		return refuse("%s has no row with %s", r.Table, phrase(r.Where))
	}
	return err
}

func getOutput(row *value.Type) *value.Type {
	return value.RecordOf(value.Field{Name: "found", Type: value.BooleanType}, value.Field{Name: "row", Type: row, Optional: true})
}

var getAction = define(action.Spec{
	Name:     "table.get",
	Help:     "Read the first row that matches. row is nil if there is none.",
	Example:  "id: rate\ntable.get:\n  table: rates\n  where:\n    code: EUR\n",
	ReadOnly: action.Always, Output: getOutput(value.AnyRecord), OutputFor: withRow(getOutput),
}, func(ctx context.Context, _ *action.Call, t *Table, in Required) (value.Value, error) {
	q, err := in.query()
	if err != nil {
		return nil, err
	}
	row, err := t.first(ctx, q.Where)
	if err = in.check(row != nil, err); err != nil {
		return nil, err
	}
	return value.NewRecord().Set("found", value.Bool(row != nil)).Set("row", row), nil
})

type searchInputs struct {
	Named
	Where *value.Record `input:"where" help:"Columns and the values that they must have. A list stands for any of its items. Every row unless set."`
	Limit *int          `input:"limit" help:"The most rows to give. All unless set."`
}

func searchOutput(row *value.Type) *value.Type {
	return value.RecordOf(value.Field{Name: "rows", Type: value.ListOf(row)})
}

var searchAction = define(action.Spec{
	Name:     "table.search",
	Help:     "Read the rows that match, however many, in the order of the key.",
	Example:  "id: found\ntable.search:\n  table: rates\n  where:\n    code: [EUR, GBP]\n",
	ReadOnly: action.Always, Output: searchOutput(value.AnyRecord), OutputFor: withRow(searchOutput),
}, func(ctx context.Context, call *action.Call, t *Table, in searchInputs) (value.Value, error) {
	list, count := value.NewListWriter(call.Blobs), 0
	for row, err := range t.Values(ctx, Query{Where: in.Where}) {
		if count++; err == nil && in.Limit != nil && count > *in.Limit {
			break
		} else if err == nil {
			err = list.Append(row)
		}
		if err != nil {
			return nil, err
		}
	}
	rows, err := list.Finish()
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("rows", rows), nil
})

type rowsInputs struct {
	Named
	Rows    value.Value `input:"rows,required" help:"A record, or a list of them. All are checked before any is written."`
	OnError string      `input:"on_error" default:"stop" choices:"stop" help:"A row that is refused fails the step, and none is written. To go on past one, write each row in a foreach."`
}

var addAction = define(action.Spec{
	Name:    "table.add",
	Help:    "Add rows. A key that is taken fails the step.",
	Example: "table.add:\n  table: rates\n  rows:\n    - code: EUR\n      rate: 1.08\n",
	Output:  counters("count"),
}, func(ctx context.Context, call *action.Call, t *Table, in rowsInputs) (value.Value, error) {
	counts, err := t.Add(ctx, oneOrMany(in.Rows), call.Key)
	return counted(counts.Added), err
})

var upsertAction = define(action.Spec{
	Name:    "table.upsert",
	Help:    "Add rows whose key is new, and change the given columns of the rest.",
	Example: "table.upsert:\n  table: rates\n  rows:\n    - code: EUR\n      rate: 1.09\n",
	Output:  counters("count", "added_count", "updated_count"),
	Check: func(literals *value.Record, _ []string, tables map[string]*action.Table) error {
		if len(declaredBy(literals, tables).Key) == 0 {
			return &value.Mismatch{Path: "table", Problem: "has no key to upsert by; declare one, or use table.add"}
		}
		return nil
	},
}, func(ctx context.Context, _ *action.Call, t *Table, in rowsInputs) (value.Value, error) {
	counts, err := t.Upsert(ctx, oneOrMany(in.Rows))
	return counted(counts.Added+counts.Updated).Set("added_count", value.Int(counts.Added)).Set("updated_count", value.Int(counts.Updated)), err
})

type updateInputs struct {
	Required
	Set *value.Record `input:"set,required" help:"Columns and their new values."`
}

var updateAction = define(action.Spec{
	Name:    "table.update",
	Help:    "Change the rows that match. Each is tested and changed in one step, so of two jobs that race for a row only one gets it.",
	Example: "table.update:\n  table: rates\n  where:\n    code: EUR\n  set:\n    rate: 1.10\n",
	Output:  counters("count"),
}, func(ctx context.Context, call *action.Call, t *Table, in updateInputs) (value.Value, error) {
	q, err := in.query()
	if err != nil {
		return nil, err
	}
	q.once = call.Key
	count, err := t.Update(ctx, q, in.Set)
	return counted(count), in.check(count > 0, err)
})

var deleteAction = define(action.Spec{
	Name:    "table.delete",
	Help:    "Delete the rows that match. They can be restored until the recipe's retention ends.",
	Example: "table.delete:\n  table: rates\n  where:\n    code: EUR\n",
	Output:  counters("count"),
}, func(ctx context.Context, _ *action.Call, t *Table, in Chosen) (value.Value, error) {
	q, err := in.query()
	if err != nil {
		return nil, err
	}
	count, err := t.Delete(ctx, q)
	return counted(count), err
})

var truncateAction = define(action.Spec{
	Name:    "table.truncate",
	Help:    "Delete every row. They can be restored until the recipe's retention ends.",
	Example: "table.truncate:\n  table: rates\n",
	Output:  counters("count"),
}, func(ctx context.Context, _ *action.Call, t *Table, _ Named) (value.Value, error) {
	count, err := t.Delete(ctx, Query{})
	return counted(count), err
})

var restoreAction = define(action.Spec{
	Name:    "table.restore",
	Help:    "Bring back deleted rows that match: of each key the last, unless the key is in use again.",
	Example: "table.restore:\n  table: rates\n  where:\n    code: EUR\n",
	Output:  counters("count", "skipped_count"),
}, func(ctx context.Context, _ *action.Call, t *Table, in Chosen) (value.Value, error) {
	q, err := in.query()
	if err != nil {
		return nil, err
	}
	done, err := t.Restore(ctx, q)
	return counted(done.Count).Set("skipped_count", value.Int(done.Skipped)), err
})
