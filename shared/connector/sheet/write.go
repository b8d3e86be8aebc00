package sheet

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tadka/tadka/shared/value"
)

// Layout is the inputs that csv.format and excel.format share.
type Layout struct {
	Columns []string `input:"columns" help:"The fields to write, in order. Unless set, every field of any row."`
	Header  *bool    `input:"header" default:"true" help:"Whether to write a header."`
}

// Rows yields the header's cells, if there is one, and then each item's. An
// item is a record or a list of cells. Without Columns, items is read twice.
// The slice is reused.
func (l Layout) Rows(items iter.Seq2[value.Value, error]) iter.Seq2[[]value.Value, error] {
	return func(yield func([]value.Value, error) bool) {
		names, err := l.names(items)
		if err != nil {
			yield(nil, err)
			return
		}
		var cells []value.Value
		for _, name := range names {
			cells = append(cells, value.String(name))
		}
		if len(names) > 0 && (l.Header == nil || *l.Header) && !yield(cells, nil) {
			return
		}
		i, checker := 0, newFieldChecker(l.Columns)
		for item, err := range items {
			if err == nil {
				cells, err = appendCells(cells[:0], item, names)
				if err == nil {
					err = checker.checkFields(item, cells)
				}
				if err != nil {
					err = fmt.Errorf("rows[%d] %w", i, err)
				}
			}
			if !yield(cells, err) || err != nil {
				return
			}
			i++
		}
	}
}

func (l Layout) names(items iter.Seq2[value.Value, error]) ([]string, error) {
	if len(l.Columns) > 0 {
		return l.Columns, nil
	}
	seen := map[string]bool{}
	var names []string
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		record, _ := item.(*value.Record)
		for _, name := range record.Names() {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names, nil
}

func appendCells(cells []value.Value, item value.Value, names []string) ([]value.Value, error) {
	switch item := item.(type) {
	case *value.Record:
		for _, name := range names {
			cells = append(cells, item.Get(name))
		}
	case value.Sequence:
		list, err := value.Collect(item)
		if err != nil {
			return nil, fmt.Errorf("cannot be read: %w", err)
		}
		if len(names) > 0 && len(list) != len(names) {
			return nil, fmt.Errorf("has %d cells, and there are %d columns", len(list), len(names))
		}
		cells = append(cells, list...)
	default:
		return nil, fmt.Errorf("must be a record or a list of cells, not %s", value.Describe(item))
	}
	for i, v := range cells {
		if value.KindOf(v) == value.KindMarker {
			cells[i] = nil
		}
	}
	return cells, nil
}

// fieldChecker finds a field that a name in columns misses only by letter case, spacing or punctuation.
type fieldChecker struct {
	columns []string
	// similarColumns has, for each field name seen, the other spelling in columns, or "".
	similarColumns map[string]string
}

func newFieldChecker(columns []string) fieldChecker {
	return fieldChecker{columns: columns, similarColumns: map[string]string{}}
}

func (c fieldChecker) findSimilarColumn(field string) string {
	column, isCached := c.similarColumns[field]
	if isCached {
		return column
	}
	index := slices.IndexFunc(c.columns, func(name string) bool { return fold(name) == fold(field) })
	if index >= 0 && !slices.Contains(c.columns, field) {
		column = c.columns[index]
	}
	c.similarColumns[field] = column
	return column
}

// checkFields returns an error if item lacks a column and has a similar field. cells are item's values.
func (c fieldChecker) checkFields(item value.Value, cells []value.Value) error {
	record, isRecord := item.(*value.Record)
	if !isRecord || len(c.columns) == 0 || !slices.Contains(cells, nil) {
		return nil
	}
	fields := record.Names()
	for _, field := range fields {
		if column := c.findSimilarColumn(field); column != "" && !slices.Contains(fields, column) {
			return fmt.Errorf("has the field %q, but columns has %q; use the same spelling in both", field, column)
		}
	}
	return nil
}
