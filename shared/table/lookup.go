package table

import (
	"context"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// Lookup answers the formulas. Workato names a project before a data table, which is ignored.
func (s *Store) Lookup(ctx context.Context, plan *plan.Plan, function string, args []value.Value) (value.Value, error) {
	if function != "lookup" && len(args) > 1 && value.KindOf(args[1]) == value.KindString {
		args = args[1:]
	}
	name, _ := args[0].(value.String)
	where, _ := args[len(args)-1].(*value.Record)
	isQuery := function == "data_table_query"
	if faulty := len(args) != 2 || where.Len() == 0; faulty && isQuery {
		return nil, refuse(`give a table and options, as in data_table_query("rates", where: {code: "EUR"}, mode: "some")`)
	} else if faulty {
		return nil, refuse(`give a table and the values to find, as in %s("rates", code: "EUR")`, function)
	}
	t, err := s.Open(ctx, plan.Tables, string(name), plan.Zone, plan.Retention)
	if err != nil {
		return nil, err
	} else if isQuery {
		return t.query(ctx, where)
	}
	return t.first(ctx, where)
}
