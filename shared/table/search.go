package table

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// Query chooses rows. Its zero value chooses all that are not deleted.
type Query struct {
	// Where gives columns' values. A list stands for any of its items.
	Where *value.Record
	// Text must be in some column, in any letter case.
	Text string
	// IDs, unless nil, are the only rows looked at, and After is the ID to start after.
	IDs   []string
	After string
	// Deleted chooses among the rows that can be restored, deleted between Since and Until.
	Deleted      bool
	Since, Until time.Time
	Reader       Reader
	// Match, if set, is applied to each row that the other fields select.
	Match func(Row) bool
	// Redact, if set, replaces the Values of each row before it is matched.
	Redact func(*value.Record) *value.Record

	// once names an update, whose repeat also chooses the rows that it has already changed.
	once string
	// updatedCells is what that update writes. An index by these columns would not find those rows.
	updatedCells *value.Record
}

// maxRanges bounds the reads that lists of several key columns multiply into.
const maxRanges = 100_000

// filter is a Query that fits a table.
type filter struct {
	Query
	now time.Time
	// sets holds the keyPart of each value allowed in a column, with "" for null, and the classes of those values.
	sets map[string]map[string]valueClass
	// exact holds the values of columns that hold lists and records.
	exact map[string]value.Value
}

func (t *Table) filter(q Query, now time.Time) (*filter, error) {
	f := &filter{Query: q, now: now, sets: map[string]map[string]valueClass{}, exact: map[string]value.Value{}}
	f.Text = strings.ToLower(q.Text)
	for name, v := range q.Where.All() {
		column, err := t.column(name)
		if err != nil {
			return nil, err
		} else if v == value.Skip {
			continue
		}
		choices, isList := v.(value.Sequence)
		if value.KindOf(v) == value.KindRecord || column.Type != nil && column.Type.Kind == value.KindList {
			if f.exact[name], err = t.cell(column, v); err != nil {
				return nil, err
			}
			continue
		} else if !isList {
			choices = value.List{v}
		}
		f.sets[name] = map[string]valueClass{}
		for choice, err := range choices.All() {
			if err == nil {
				choice, err = t.cell(column, choice)
			}
			if err != nil {
				return nil, err
			}
			f.sets[name][member(choice)] |= classifyValue(choice)
		}
	}
	return f, nil
}

func member(v value.Value) string {
	if v == nil {
		return ""
	}
	return keyPart(v)
}

func (f *filter) matches(row Row) bool {
	if f.once != "" && row.stored.Version == versionOf(f.once, row.ID) {
		return true
	}
	for name, set := range f.sets {
		cell := row.Values.Get(name)
		if set[member(cell)]&classifyValue(cell) == 0 {
			return false
		}
	}
	for name, v := range f.exact {
		if equal, _ := value.Equal(v, row.Values.Get(name)); !equal {
			return false
		}
	}
	if f.Deleted && (!row.stored.Expires.After(f.now) || row.DeletedAt.Before(f.Since) || !f.Until.IsZero() && row.DeletedAt.After(f.Until)) {
		return false
	}
	hasText := f.Text == "" || slices.ContainsFunc(row.Values.Values(), func(v value.Value) bool {
		text, _ := value.Text(v)
		return strings.Contains(strings.ToLower(text), f.Text)
	})
	return hasText && (f.Match == nil || f.Match(row))
}

// ranges returns, in order, the starts of all IDs that can match. whole says that they are entire IDs.
func (t *Table) ranges(f *filter) (starts []string, whole bool) {
	starts = []string{""}
	if f.IDs != nil {
		starts, whole = slices.Clone(f.IDs), true
	}
	for i := 0; i < len(t.Key) && f.IDs == nil && !t.rekeyed; i++ {
		set, given := f.sets[t.Key[i]]
		if !given || len(starts) > 1 && len(starts)*len(set) > maxRanges {
			break
		}
		var longer []string
		for _, start := range starts {
			for part := range set {
				if part != "" && len(start+part) <= MaxKeyBytes {
					longer = append(longer, start+part)
				}
			}
		}
		starts, whole = longer, i == len(t.Key)-1 && !f.Deleted
	}
	starts = slices.DeleteFunc(starts, func(id string) bool {
		return whole && id <= f.After || len(id) > store.MaxSortKey || !utf8.ValidString(id)
	})
	slices.Sort(starts)
	return slices.Compact(starts), whole
}

// rowPages yields pages of stored rows, in the order of their IDs.
type rowPages = iter.Seq2[[]*store.Row, error]

// candidates yields the pages of stored rows that may match. A key that has no row gives nil.
func (t *Table) candidates(ctx context.Context, f *filter) rowPages {
	starts, whole := t.ranges(f)
	if !whole {
		scan := t.scanRanges(ctx, f, starts)
		if t.store.searchIndex == nil {
			return scan
		}
		return t.store.searchIndex(ctx, t, f, scan)
	}
	return func(yield func([]*store.Row, error) bool) {
		for ids := range slices.Chunk(starts, pageRows) {
			if !yield(t.getRows(ctx, f.Deleted, ids)) {
				return
			}
		}
	}
}

// getRows returns the stored row, or nil, for each of ids.
func (t *Table) getRows(ctx context.Context, isDeleted bool, ids []string) ([]*store.Row, error) {
	partition, keys := t.partition(isDeleted), make([]store.Key, len(ids))
	for i, id := range ids {
		keys[i] = store.Key{Partition: partition, Sort: id}
	}
	return t.store.get(ctx, keys...)
}

// scanRanges yields the pages of the stored rows whose IDs begin with one of starts.
func (t *Table) scanRanges(ctx context.Context, f *filter, starts []string) rowPages {
	return func(yield func([]*store.Row, error) bool) {
		partition := t.partition(f.Deleted)
		for _, start := range starts {
			q := store.Query{Partition: partition, From: start, Limit: pageRows}
			if f.After != "" {
				q.From = max(start, f.After+"\x00")
			}
			if start != "" {
				if q.To = strings.TrimSuffix(start, partEnd) + afterPartEnd; q.From > q.To {
					continue
				}
			}
			for page, err := range store.Pages(ctx, t.store.rows, q) {
				if !yield(page, storage(err)) {
					return
				}
			}
		}
	}
}

// matching decodes the stored rows that match.
func (t *Table) matching(f *filter, stored []*store.Row) (rows []Row, _ error) {
	for _, one := range stored {
		if one == nil {
			continue
		}
		row, err := t.decode(one)
		if err != nil {
			return nil, err
		}
		if f.Redact != nil {
			row.Values = f.Redact(row.Values)
		}
		if f.matches(row) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// Search yields the rows that a query chooses, in the order of the key, or with
// no key in the order added. It stops after an error.
func (t *Table) Search(ctx context.Context, q Query) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		f, err := t.filter(q, t.store.clock.Now())
		if err != nil {
			yield(Row{}, err)
			return
		}
		for page, err := range t.candidates(ctx, f) {
			var rows []Row
			if err == nil {
				rows, err = t.matching(f, page)
			}
			if err != nil {
				yield(Row{}, err)
				return
			}
			for _, row := range rows {
				if err := t.checkAccess(q.Reader, row); err != nil {
					yield(Row{}, err)
					return
				}
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// Values is Search for the rows' values alone.
func (t *Table) Values(ctx context.Context, q Query) iter.Seq2[value.Value, error] {
	return func(yield func(value.Value, error) bool) {
		for row, err := range t.Search(ctx, q) {
			if !yield(row.Values, err) {
				return
			}
		}
	}
}

// first returns the first row that has these values, or null.
func (t *Table) first(ctx context.Context, where *value.Record) (value.Value, error) {
	for row, err := range t.Values(ctx, Query{Where: where}) {
		return row, err
	}
	return nil, nil
}
