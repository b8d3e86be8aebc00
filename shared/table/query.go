package table

import (
	"context"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// The rows that data_table_query gives unless told, and at most: a formula's values are held in memory.
const (
	usualQueryRows = 50
	MaxQueryRows   = 10_000
)

var (
	queryOptions = value.RecordOf(
		value.Field{Name: "mode", Type: value.StringType},
		value.Field{Name: "where", Type: value.AnyRecord, Optional: true},
		value.Field{Name: "select", Type: value.ListOf(value.StringType), Optional: true},
		value.Field{Name: "order", Optional: true, Type: value.RecordOf(
			value.Field{Name: "by", Type: value.StringType}, value.Field{Name: "direction", Type: value.StringType, Optional: true})},
		value.Field{Name: "limit", Type: value.IntegerType, Optional: true},
		value.Field{Name: "timezone_offset_secs", Type: value.IntegerType, Optional: true},
	)
	queryModes = []string{"one_unique", "one_unique_optional", "one_first", "one_first_optional", "all", "some"}
	// orderings are the results of value.Compare that satisfy each operator.
	orderings = map[string][]int{"$gt": {1}, "$gte": {0, 1}, "$lt": {-1}, "$lte": {-1, 0}}
)

// selection is the options of a data_table_query, made to fit a table.
type selection struct {
	// equal holds the conditions that a search can meet by the key, and tests the rest.
	equal   *value.Record
	tests   []func(row *value.Record) bool
	order   func(a, b *value.Record) int // nil for the table's own
	columns []string
}

// query is Workato's data_table_query.
func (t *Table) query(ctx context.Context, given *value.Record) (value.Value, error) {
	conformed, err := queryOptions.Conform(given, t.zone)
	if err != nil {
		return nil, refuse("the option %v", err)
	}
	options := conformed.(*value.Record)
	mode, limit := string(options.Get("mode").(value.String)), value.Int(usualQueryRows)
	if v := options.Get("limit"); v != nil {
		limit, _ = v.(value.Int)
	}
	one := strings.HasPrefix(mode, "one_")
	switch {
	case !slices.Contains(queryModes, mode):
		return nil, refuse("the mode must be one of %s, not %s", strings.Join(queryModes, ", "), mode)
	case one:
		limit = 1
	case limit < 1 || limit > MaxQueryRows:
		return nil, refuse("the limit must be from 1 to %d; table.search has none", MaxQueryRows)
	}
	s, err := t.selection(options)
	if err != nil {
		return nil, err
	}
	rows, err := t.top(ctx, s, int(limit)+1)
	switch {
	case err != nil:
		return nil, err
	case len(rows) > int(limit) && (mode == "all" || strings.HasPrefix(mode, "one_unique")):
		return nil, refuse("more rows of %s match than the %d that the mode %s allows", t.Name, limit, mode)
	case len(rows) == 0 && strings.HasSuffix(mode, "_optional"):
		return nil, nil
	case len(rows) == 0 && one:
		return nil, refuse("no row of %s matches; the mode %s_optional gives nil instead", t.Name, mode)
	}
	records := value.List{}
	for _, row := range rows[:min(len(rows), int(limit))] {
		fields := value.NewRecord()
		for _, name := range s.columns {
			fields.Set(name, row.Get(name))
		}
		records = append(records, value.NewRecord().Set("fields", fields))
	}
	if one {
		return records[0], nil
	}
	return value.NewRecord().Set("records", records), nil
}

func (t *Table) selection(options *value.Record) (*selection, error) {
	s := &selection{equal: value.NewRecord(), columns: t.schema.FieldNames()}
	if names, ok := options.Get("select").(value.List); ok {
		s.columns = nil
		for _, name := range names {
			text, _ := name.(value.String)
			column, err := t.queried(string(text))
			if err != nil {
				return nil, err
			}
			s.columns = append(s.columns, column.Name)
		}
	}
	if order, ok := options.Get("order").(*value.Record); ok {
		column, err := t.queried(string(order.Get("by").(value.String)))
		direction, _ := order.Get("direction").(value.String)
		sign := map[value.String]int{"": 1, "asc": 1, "desc": -1}[direction]
		if err != nil {
			return nil, err
		} else if sign == 0 {
			return nil, refuse("the direction must be asc or desc, not %s", direction)
		}
		s.order = func(a, b *value.Record) int {
			x, y := a.Get(column.Name), b.Get(column.Name)
			if x == nil || y == nil { // null comes last either way
				return strings.Compare(member(y), member(x))
			}
			order, _ := value.Compare(x, y)
			return sign * order
		}
	}
	where, _ := options.Get("where").(*value.Record)
	return s, t.narrow(s, where)
}

// queried finds a column by the name that a query gives it, in which $$ stands for $.
func (t *Table) queried(name string) (value.Field, error) {
	if strings.HasPrefix(name, "$$") {
		name = name[1:]
	}
	return t.column(name)
}

// narrow adds the conditions of a where.
func (t *Table) narrow(s *selection, where *value.Record) error {
	for name, v := range where.All() {
		if parts, isList := v.(value.List); name == "$and" && isList {
			for _, part := range parts {
				record, ok := part.(*value.Record)
				if !ok {
					return refuse("$and takes a list of conditions, not %s", value.Describe(part))
				} else if err := t.narrow(s, record); err != nil {
					return err
				}
			}
			continue
		}
		column, err := t.queried(name)
		if err != nil {
			return err
		}
		conditions, ok := v.(*value.Record)
		if !ok {
			conditions = value.NewRecord().Set("$eq", v)
		}
		for operator, operand := range conditions.All() {
			if err := t.condition(s, column, operator, operand); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) condition(s *selection, column value.Field, operator string, operand value.Value) error {
	if operator == "$eq" || operator == "$in" || operator == "$ne" {
		if _, taken := s.equal.Lookup(column.Name); !taken && operator != "$ne" {
			s.equal.Set(column.Name, operand)
			return nil
		}
		f, err := t.filter(Query{Where: value.NewRecord().Set(column.Name, operand)}, t.store.clock.Now())
		s.tests = append(s.tests, func(row *value.Record) bool { return f.matches(Row{Values: row}) == (operator != "$ne") })
		return err
	}
	if orderings[operator] == nil && operator != "$starts_with" {
		return refuse("%s is not an operator; they are $eq, $ne, $gt, $gte, $lt, $lte, $in and $starts_with", operator)
	}
	operand, err := t.cell(column, operand)
	prefix, isText := operand.(value.String)
	if err == nil && (operand == nil || operator == "$starts_with" && !isText) {
		return refuse("%s cannot compare %s with %s", operator, column.Name, value.Describe(operand))
	}
	s.tests = append(s.tests, func(row *value.Record) bool {
		v := row.Get(column.Name)
		if text, ok := v.(value.String); operator == "$starts_with" {
			return ok && strings.HasPrefix(string(text), string(prefix))
		}
		order, ok := value.Compare(v, operand)
		return ok && slices.Contains(orderings[operator], order)
	})
	return err
}

// top gives the first count rows of a selection, and holds at most twice as many.
func (t *Table) top(ctx context.Context, s *selection, count int) (rows []*value.Record, _ error) {
	trim := func() {
		if s.order != nil {
			slices.SortStableFunc(rows, s.order)
		}
		rows = rows[:min(len(rows), count)]
	}
	for row, err := range t.Search(ctx, Query{Where: s.equal}) {
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.tests, func(holds func(*value.Record) bool) bool { return !holds(row.Values) }) {
			continue
		}
		if rows = append(rows, row.Values); len(rows) == count && s.order == nil {
			break
		} else if len(rows) == 2*count {
			trim()
		}
	}
	trim()
	return rows, nil
}
