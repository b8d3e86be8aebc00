package table

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/google/btree"

	"github.com/tadka/tadka/shared/store"
)

// indexEntry says that the row id had values with this hash in the indexed columns.
type indexEntry struct {
	hash uint64
	id   string
}

func isEntryLess(a, b indexEntry) bool {
	return a.hash < b.hash || a.hash == b.hash && a.id < b.id
}

var indexSeed = maphash.MakeSeed()

// extendHash adds the result of member for one more column to hash.
func extendHash(hash uint64, columnValue string) uint64 {
	return hash*31 + maphash.String(indexSeed, columnValue)
}

// columnIndex is an in-memory index of a table by some of its columns. It holds
// no values: every search reads its rows from the store and filters them again,
// so an obsolete entry or a hash collision cannot change a result.
//
// The index is built in steps, each of as many rows as searches have scanned
// without it. A search that runs once therefore builds nothing, and repeated
// searches cost at most about two scans of the table together.
type columnIndex struct {
	columns   []string
	changeLog store.ChangeLog

	mutex sync.Mutex
	// entries covers the rows before nextID, or all rows if isComplete, as of logPosition.
	entries     *btree.BTreeG[indexEntry]
	nextID      string
	isComplete  bool
	logPosition int64
	// builtCount is the number of entries that the build added.
	builtCount int
	// buildBudget is the number of rows that the next step of the build may read.
	buildBudget int
}

// addScannedRows records that a search scanned rowCount rows instead of using the index.
func (x *columnIndex) addScannedRows(rowCount int) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.buildBudget += rowCount
}

// refresh applies the logged writes and continues the build. It returns the
// entries if they cover every write that has completed, and otherwise nil.
func (x *columnIndex) refresh(ctx context.Context, t *Table) (*btree.BTreeG[indexEntry], error) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.entries != nil {
		if err := x.applyChanges(ctx, t); err != nil {
			return nil, err
		}
	}
	for !x.isComplete && x.buildBudget >= pageRows {
		if err := x.buildPage(ctx, t); err != nil {
			return nil, err
		}
	}
	if !x.isComplete {
		return nil, nil
	}
	return x.entries, nil
}

// maxIndexGrowth bounds the obsolete entries: an index that exceeds this
// multiple of its built size is built again.
const maxIndexGrowth = 4

// applyChanges indexes the rows that were written after logPosition, or discards the entries.
func (x *columnIndex) applyChanges(ctx context.Context, t *Table) error {
	changes, err := x.changeLog.ListChanges(ctx, t.partition(false), x.logPosition)
	if err != nil {
		return storage(err)
	}
	if changes.IsTruncated || x.entries.Len() > maxIndexGrowth*max(x.builtCount, pageRows) {
		x.entries, x.nextID, x.isComplete, x.builtCount, x.buildBudget = nil, "", false, 0, 0
		return nil
	}
	ids := slices.DeleteFunc(changes.SortKeys, func(id string) bool { return !x.isComplete && id >= x.nextID })
	slices.Sort(ids)
	for page := range slices.Chunk(slices.Compact(ids), pageRows) {
		rows, err := t.getRows(ctx, false, page)
		if err != nil {
			return err
		}
		if err := x.addRows(t, rows); err != nil {
			return err
		}
	}
	x.logPosition = changes.Position
	return nil
}

func (x *columnIndex) buildPage(ctx context.Context, t *Table) error {
	if err := ctx.Err(); err != nil {
		return storage(err)
	}
	if x.entries == nil {
		// The position is read first, so that a write during the build is applied afterwards.
		position, err := x.changeLog.GetLogPosition(ctx, t.partition(false))
		if err != nil {
			return storage(err)
		}
		const degree = 32
		x.entries, x.logPosition = btree.NewG(degree, isEntryLess), position
	}
	rows, err := t.store.rows.Query(ctx, store.Query{Partition: t.partition(false), From: x.nextID, Limit: pageRows})
	if err != nil {
		return storage(err)
	}
	if err := x.addRows(t, rows); err != nil {
		return err
	}
	x.builtCount += len(rows)
	x.buildBudget -= pageRows
	x.isComplete = len(rows) < pageRows
	if !x.isComplete {
		x.nextID = rows[len(rows)-1].Sort + "\x00"
	}
	return nil
}

// addRows adds an entry for each row that is not nil.
func (x *columnIndex) addRows(t *Table, rows []*store.Row) error {
	for _, stored := range rows {
		if stored == nil {
			continue
		}
		hash, err := x.hashRow(t, stored)
		if err != nil {
			return err
		}
		x.entries.ReplaceOrInsert(indexEntry{hash, strings.Clone(stored.Sort)})
	}
	return nil
}

func (x *columnIndex) hashRow(t *Table, stored *store.Row) (hash uint64, _ error) {
	row, err := t.decode(stored)
	if err != nil {
		return 0, err
	}
	for _, name := range x.columns {
		hash = extendHash(hash, member(row.Values.Get(name)))
	}
	return hash, nil
}

// readPage reads the rows of the first limit entries that have one of hashes and
// an ID after afterID, and deletes those entries that are obsolete. entries is
// the result of refresh. lastID is empty if no entry follows the page.
func (x *columnIndex) readPage(ctx context.Context, t *Table, entries *btree.BTreeG[indexEntry], hashes []uint64, afterID string, limit int) (rows []*store.Row, lastID string, _ error) {
	// The lock spans the read, so that an entry which another search adds for a later write is not deleted.
	x.mutex.Lock()
	defer x.mutex.Unlock()
	page := listEntries(entries, hashes, afterID, limit)
	if len(page) == 0 {
		return nil, "", nil
	}
	ids := make([]string, len(page))
	for i, entry := range page {
		ids[i] = entry.id
	}
	rows, err := t.getRows(ctx, false, ids)
	if err != nil {
		return nil, "", err
	}
	for i, stored := range rows {
		if stored != nil {
			hash, err := x.hashRow(t, stored)
			if err != nil {
				return nil, "", err
			}
			if hash == page[i].hash {
				continue
			}
		}
		entries.Delete(page[i])
	}
	if len(page) == limit {
		lastID = ids[limit-1]
	}
	return rows, lastID, nil
}

// listEntries returns the first limit entries, in the order of their IDs, that
// have one of hashes and an ID after afterID. It returns one entry for each ID.
func listEntries(entries *btree.BTreeG[indexEntry], hashes []uint64, afterID string, limit int) (page []indexEntry) {
	maxID := ""
	truncate := func() {
		slices.SortFunc(page, func(a, b indexEntry) int { return strings.Compare(a.id, b.id) })
		page = slices.CompactFunc(page, func(a, b indexEntry) bool { return a.id == b.id })
		if len(page) >= limit {
			page, maxID = page[:limit], page[limit-1].id
		}
	}
	for _, hash := range hashes {
		maxCount := len(page) + limit
		entries.AscendGreaterOrEqual(indexEntry{hash, afterID + "\x00"}, func(entry indexEntry) bool {
			if entry.hash != hash || maxID != "" && entry.id > maxID {
				return false
			}
			page = append(page, entry)
			return len(page) < maxCount
		})
		if len(page) >= 2*limit {
			truncate()
		}
	}
	truncate()
	return page
}
