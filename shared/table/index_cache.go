package table

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/store"
)

const (
	// indexIdleTimeout is how long an index that no search uses stays in memory.
	indexIdleTimeout = 10 * time.Minute
	// maxIndexedCombinations bounds the combinations of values in a search that uses an index.
	maxIndexedCombinations = 2000
)

// indexKey identifies an index. The columns' types and the zone determine how stored values are converted.
type indexKey struct{ storageName, zone, columns string }

// EnableIndexes makes s index its repeated searches, with changeLog as the log of
// its rows. Call it before s is used. A program that never calls it links no index code.
func EnableIndexes(s *Store, changeLog store.ChangeLog) {
	cache := &indexCache{changeLog: changeLog, indexes: map[indexKey]cachedIndex{}}
	s.searchIndex = cache.searchIndex
}

// indexCache holds the indexes of one process.
type indexCache struct {
	changeLog store.ChangeLog

	mutex   sync.Mutex
	indexes map[indexKey]cachedIndex
}

type cachedIndex struct {
	index         *columnIndex
	evictionTimer *time.Timer
}

// getIndex returns the index of t by columns, which it creates empty on first use.
func (c *indexCache) getIndex(t *Table, columns []string) *columnIndex {
	key := indexKey{storageName: t.storageName, zone: t.zone.String()}
	for _, name := range columns {
		column, _ := t.schema.Field(name)
		key.columns += fmt.Sprintf("%q: %s, ", name, column.Type)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	cached, isCached := c.indexes[key]
	if isCached {
		cached.evictionTimer.Reset(indexIdleTimeout)
		return cached.index
	}
	cached = cachedIndex{&columnIndex{columns: columns, changeLog: c.changeLog}, time.AfterFunc(indexIdleTimeout, func() { c.evictIndex(key) })}
	c.indexes[key] = cached
	return cached.index
}

func (c *indexCache) evictIndex(key indexKey) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.indexes, key)
}

// selectIndex returns the index that can serve f, or nil, and the hashes of the values that f allows.
func (c *indexCache) selectIndex(t *Table, f *filter) (*columnIndex, []uint64) {
	if f.Deleted || f.Redact != nil {
		return nil, nil
	}
	var columns []string
	hashes := []uint64{0}
	for _, column := range t.Columns {
		set, isFiltered := f.sets[column.Name]
		_, isUpdated := f.updatedCells.Lookup(column.Name)
		if !isFiltered || isUpdated || len(hashes)*len(set) > maxIndexedCombinations {
			continue
		}
		extended := make([]uint64, 0, len(hashes)*len(set))
		for _, hash := range hashes {
			for columnValue := range set {
				extended = append(extended, extendHash(hash, columnValue))
			}
		}
		columns, hashes = append(columns, column.Name), extended
	}
	if !slices.ContainsFunc(columns, func(name string) bool { return !t.isInKeyPrefix(f, name) }) {
		return nil, nil
	}
	return c.getIndex(t, columns), hashes
}

// isInKeyPrefix reports whether name is a key column, and f gives values for every key column before it.
func (t *Table) isInKeyPrefix(f *filter, name string) bool {
	position := slices.Index(t.Key, name)
	return position >= 0 && !t.rekeyed && !slices.ContainsFunc(t.Key[:position], func(earlier string) bool { return f.sets[earlier] == nil })
}

// searchIndex yields the pages of stored rows that may match f. It yields
// the pages of scan if f has no index or that is incomplete.
func (c *indexCache) searchIndex(ctx context.Context, t *Table, f *filter, scan rowPages) rowPages {
	index, hashes := c.selectIndex(t, f)
	if index == nil {
		return scan
	}
	return func(yield func([]*store.Row, error) bool) {
		entries, err := index.refresh(ctx, t)
		if err != nil {
			yield(nil, err)
			return
		}
		if entries == nil {
			for page, err := range scan {
				index.addScannedRows(len(page))
				if !yield(page, err) {
					return
				}
			}
			return
		}
		// Pages start small, since most searches need only their first row.
		const firstPageRows, pageGrowth = 2, 8
		for afterID, limit := f.After, firstPageRows; ; limit = min(limit*pageGrowth, pageRows) {
			page, lastID, err := index.readPage(ctx, t, entries, hashes, afterID, limit)
			if !yield(page, err) || lastID == "" {
				return
			}
			afterID = lastID
		}
	}
}
