package table

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

var (
	newRowsPoll     = definePoll("table.new_rows", "Start a job for each row that is added to a table.", false)
	changedRowsPoll = definePoll("table.changed_rows", "Start a job for each row of a table that is added, or whose values have changed since the last poll.", true)
)

func definePoll(name, help string, detectsChanges bool) *action.Poll {
	return action.DefinePoll(action.Poll{
		Name: name, Help: help, Example: name + ":\n  table: rates\n  since: now\n  every: 1m\n",
		One: "row", Many: "rows", Item: value.AnyRecord,
	}, func(ctx context.Context, call *action.Call, in Named) (action.Source, error) {
		opened, err := openFromContext(ctx, call, in.Table)
		return rowInventory{opened, detectsChanges}, err
	})
}

// A row has no timestamp, so all have rowSort, and `since: now` is a position after it.
var (
	rowSort         = value.Time{Time: time.Unix(0, 0).UTC()}
	positionPastEnd = action.Position{Sort: value.Time{Time: rowSort.Add(time.Second)}, Key: value.String("")}
)

// rowInventory is a table as an action.Inventory.
type rowInventory struct {
	table          *Table
	detectsChanges bool
}

// Start implements action.Source.
func (rowInventory) Start(_ context.Context, since time.Time, isNow bool) (*action.Position, error) {
	switch {
	case isNow:
		return new(positionPastEnd), nil
	case since.IsZero():
		return nil, nil
	}
	return nil, errors.New("a table's rows have no timestamps, so since must be beginning or now")
}

// Read implements action.Source. The rows are read by ListEntries only.
func (rowInventory) Read(context.Context, *action.Position, int) ([]action.Item, error) {
	return nil, nil
}

// GetScope implements action.Inventory. A renamed table keeps its scope.
func (i rowInventory) GetScope() string { return i.table.storageName }

// ListEntries implements action.Inventory.
func (i rowInventory) ListEntries(ctx context.Context) (entries []action.Entry, _ error) {
	for row, err := range i.table.Search(ctx, Query{}) {
		if err != nil {
			return nil, err
		}
		entry := rowEntry{id: row.ID, values: row.Values, version: "added"}
		if i.detectsChanges {
			entry.version = computeRowVersion(row.whole)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// computeRowVersion ignores null cells and the order of columns, so an edit of the declaration changes no row.
func computeRowVersion(cells *value.Record) string {
	var sum uint64
	for name, cell := range cells.All() {
		if cell != nil {
			sum += xxhash.Sum64String(name + "\x00" + member(cell))
		}
	}
	return strconv.FormatUint(sum, 36)
}

// rowEntry implements action.Entry.
type rowEntry struct {
	id, version string
	values      *value.Record
}

func (e rowEntry) GetItem() action.Item {
	return action.Item{Position: action.Position{Sort: rowSort, Key: value.String(e.id)}, Data: e.values}
}

func (rowEntry) GetFingerprint() string                        { return "" }
func (rowEntry) IsComplete() (bool, error)                     { return true, nil }
func (e rowEntry) ReadVersion(context.Context) (string, error) { return e.version, nil }
