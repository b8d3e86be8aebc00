// Package memory is a store and blob storage that last as long as the process, for tests of recipes and of the engine.
package memory

import (
	"cmp"
	"context"
	"sync"

	"github.com/google/btree"

	"github.com/tadka/tadka/shared/store"
)

// Store implements store.Store. Its zero value is empty and ready.
type Store struct {
	mu   sync.Mutex
	rows rows
}

// rows are the rows, and their order in each index.
type rows struct {
	byKey map[store.Key]*store.Row
	order *btree.BTreeG[place]
}

type place struct {
	index    store.Index
	key, row store.Key
}

func compareKeys(a, b store.Key) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Sort, b.Sort))
}

func (a place) before(b place) bool {
	if a.index != b.index {
		return a.index < b.index
	}
	return cmp.Or(compareKeys(a.key, b.key), compareKeys(a.row, b.row)) < 0
}

func placesOf(row *store.Row) (places [3]place) {
	if row != nil {
		for index, key := range []store.Key{store.Primary: row.Key, store.ByDue: row.Due, store.ByListed: row.Listed} {
			if key != (store.Key{}) {
				places[index] = place{store.Index(index), key, row.Key}
			}
		}
	}
	return places
}

func (r *rows) Row(key store.Key) (*store.Row, error) { return r.byKey[key], nil }

func (r *rows) Set(key store.Key, row *store.Row) {
	if r.byKey == nil {
		r.byKey, r.order = map[store.Key]*store.Row{}, btree.NewG(16, place.before)
	}
	old := placesOf(r.byKey[key])
	for i, next := range placesOf(row) {
		if next != old[i] && old[i] != (place{}) {
			r.order.Delete(old[i])
		}
		if next != old[i] && next != (place{}) {
			r.order.ReplaceOrInsert(next)
		}
	}
	if r.byKey[key] = row; row == nil {
		delete(r.byKey, key)
	}
}

// Get implements store.Store.
func (s *Store) Get(_ context.Context, keys ...store.Key) ([]*store.Row, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := make([]*store.Row, len(keys))
	for i, key := range keys {
		found[i] = s.rows.byKey[key]
	}
	return found, nil
}

// Write implements store.Store.
func (s *Store) Write(_ context.Context, mode store.Mode, writes ...store.Write) ([]store.Outcome, error) {
	if err := store.CheckWrites(mode, writes); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return store.Apply(&s.rows, mode, writes)
}

// Query implements store.Store.
func (s *Store) Query(_ context.Context, q store.Query) (found []*store.Row, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const afterAnyText = "\xff\xff\xff\xff"
	first := place{index: q.Index, key: store.Key{Partition: q.Partition, Sort: q.From}}
	last := place{q.Index, store.Key{Partition: q.Partition, Sort: cmp.Or(q.To, afterAnyText)}, store.Key{Partition: afterAnyText}}
	visit := func(p place) bool {
		if p.before(first) || last.before(p) {
			return false
		}
		switch q.Index {
		case store.Primary:
			found = append(found, s.rows.byKey[p.row])
		case store.ByDue:
			found = append(found, &store.Row{Key: p.row, Due: p.key})
		case store.ByListed:
			found = append(found, &store.Row{Key: p.row, Listed: p.key})
		}
		return len(found) < q.Limit
	}
	switch {
	case s.rows.order == nil:
	case q.Reverse:
		s.rows.order.DescendLessOrEqual(last, visit)
	default:
		s.rows.order.AscendGreaterOrEqual(first, visit)
	}
	return found, nil
}

// All returns every row, in the order of their keys.
func (s *Store) All() (all []*store.Row) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows.order != nil {
		s.rows.order.AscendLessThan(place{index: store.ByDue}, func(p place) bool {
			all = append(all, s.rows.byKey[p.row])
			return true
		})
	}
	return all
}
