package table

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// change gives each page of the rows that a query chooses to write, which
// returns an outcome for each. A row that someone else changed meanwhile is
// offered again if it still matches.
func (t *Table) change(ctx context.Context, q Query, write func([]Row) ([]store.Outcome, error)) (count int, _ error) {
	f, err := t.filter(q, t.store.clock.Now())
	if err != nil {
		return 0, err
	}
	for page, err := range t.candidates(ctx, f) {
		for err == nil && len(page) > 0 {
			var rows []Row
			var outcomes []store.Outcome
			if rows, err = t.matching(f, page); err == nil {
				outcomes, err = write(rows)
			}
			page = nil
			for _, outcome := range outcomes {
				if outcome.Conflict {
					page = append(page, outcome.Row)
				} else {
					count++
				}
			}
		}
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// Update sets columns of the rows that a query chooses, and counts them. A key cannot change.
func (t *Table) Update(ctx context.Context, q Query, set *value.Record) (int, error) {
	cells, err := t.cells(set)
	if err != nil {
		return 0, err
	}
	if q.once != "" {
		q.updatedCells = cells
	}
	return t.change(ctx, q, func(rows []Row) (_ []store.Outcome, err error) {
		writes := make([]store.Write, len(rows))
		for i, row := range rows {
			for _, name := range t.Key {
				if v, given := cells.Lookup(name); given && (member(v) != member(row.Values.Get(name)) || classifyValue(v) != classifyValue(row.Values.Get(name))) {
					return nil, refuse("the key column %s cannot change; add a new row and delete this one", name)
				}
			}
			writes[i] = store.Write{If: store.IfVersion, Expect: row.stored.Version, Row: store.Row{Key: row.stored.Key, Version: versionOf(q.once, row.ID)}}
			if writes[i].Data, err = t.encodeRow(merge(row.whole, cells)); err != nil {
				return nil, err
			}
		}
		return t.store.write(ctx, writes...)
	})
}

// Delete deletes the rows that a query chooses, and counts them.
func (t *Table) Delete(ctx context.Context, q Query) (int, error) { return t.delete(ctx, q, nil) }

// delete writes each row's copy before it removes the row, so that a crash loses neither.
func (t *Table) delete(ctx context.Context, q Query, except map[string]int) (int, error) {
	stamp, expires := t.store.stamp(), t.store.clock.Now().Add(t.retention)
	return t.change(ctx, q, func(rows []Row) ([]store.Outcome, error) {
		rows = slices.DeleteFunc(rows, func(row Row) bool { return except[row.ID] > 0 })
		copies, deletes := make([]store.Write, len(rows)), make([]store.Write, len(rows))
		for i, row := range rows {
			copies[i].Row = store.Row{Key: store.Key{Partition: t.partition(true), Sort: row.ID + stamp}, Version: rand.Uint64(), Data: row.stored.Data, Expires: expires}
			deletes[i] = store.Write{Verb: store.Delete, Row: store.Row{Key: row.stored.Key}, If: store.IfVersion, Expect: row.stored.Version}
		}
		if _, err := t.store.write(ctx, copies...); err != nil {
			return nil, err
		}
		outcomes, err := t.store.write(ctx, deletes...)
		if err != nil {
			return nil, err
		}
		var stale []store.Write
		for i, outcome := range outcomes {
			if outcome.Conflict && outcome.Row != nil {
				stale = append(stale, store.Write{Verb: store.Delete, Row: store.Row{Key: copies[i].Key}})
			}
		}
		_, err = t.store.write(ctx, stale...)
		return outcomes, err
	})
}

// Restored counts the rows that were restored, and those that were not because their key is in use.
type Restored struct {
	Count   int `json:"count"`
	Skipped int `json:"skipped_count"`
}

// Restore brings back the deleted rows that a query chooses: of each key, the one deleted last.
func (t *Table) Restore(ctx context.Context, q Query) (done Restored, _ error) {
	if t.rekeyed {
		return done, t.errRekeyed()
	}
	q.Deleted, q.Reader = true, Owner
	var puts []store.Write
	var copies []store.Key
	at := map[string]int{}
	flush := func() error {
		outcomes, err := t.store.write(ctx, puts...)
		if err != nil {
			return err
		}
		var used []store.Write
		for i, outcome := range outcomes {
			if outcome.Conflict {
				done.Skipped++
			} else {
				used = append(used, store.Write{Verb: store.Delete, Row: store.Row{Key: copies[i]}})
			}
		}
		done.Count, puts, copies, at = done.Count+len(used), nil, nil, map[string]int{}
		_, err = t.store.write(ctx, used...)
		return err
	}
	for row, err := range t.Search(ctx, q) {
		if err != nil {
			return done, err
		}
		id := row.ID[:len(row.ID)-stampLength]
		if len(t.Key) > 0 { // which may have changed since
			if id, err = t.idOf(row.Values); err != nil {
				return done, err
			}
		}
		put := store.Write{If: store.IfAbsent, Row: store.Row{Key: store.Key{Partition: t.partition(false), Sort: id}, Version: rand.Uint64(), Data: row.stored.Data}}
		if i, again := at[id]; again {
			puts[i], copies[i] = put, row.stored.Key
			continue
		}
		if len(puts) == pageRows {
			if err := flush(); err != nil {
				return done, err
			}
		}
		at[id], puts, copies = len(puts), append(puts, put), append(copies, row.stored.Key)
	}
	err := flush()
	return done, err
}
