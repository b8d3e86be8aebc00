package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// CheckWrites returns an error if writes exceed a Store's limits, so that every
// implementation accepts the same calls.
func CheckWrites(mode Mode, writes []Write) error {
	size := 0
	for i := range writes {
		w := &writes[i]
		size += len(w.Data)
		switch {
		case w.Partition == "" || w.Sort == "" || len(w.Partition) > MaxPartitionKey || len(w.Sort) > MaxSortKey:
			return fmt.Errorf("invalid key in write %d: partition key is %d bytes (expected 1 to %d), sort key is %d bytes (expected 1 to %d)",
				i, len(w.Partition), MaxPartitionKey, len(w.Sort), MaxSortKey)
		case max(len(w.Due.Partition), len(w.Due.Sort), len(w.Listed.Partition), len(w.Listed.Sort)) > MaxIndexKeyBytes:
			return fmt.Errorf("index key in write %d exceeds %d bytes", i, MaxIndexKeyBytes)
		case len(w.Data) > MaxRowBytes:
			return fmt.Errorf("row data in write %d is %d bytes (maximum %d)", i, len(w.Data), MaxRowBytes)
		case mode != Atomic:
		case i >= MaxAtomicWrites || size > MaxAtomicBytes:
			return fmt.Errorf("atomic call exceeds %d writes or %d bytes", MaxAtomicWrites, MaxAtomicBytes)
		case w.Verb > AddMembers:
			return fmt.Errorf("write %d is an in-place update, which an atomic call does not allow", i)
		case slices.ContainsFunc(writes[:i], func(other Write) bool { return other.Key == w.Key }):
			return fmt.Errorf("duplicate key %v in an atomic call", w.Key)
		}
	}
	return nil
}

// Rows is exclusive access to all of a store's rows. A nil *Row is an absent row.
type Rows interface {
	Row(Key) (*Row, error)
	Set(Key, *Row)
}

// Apply implements Store.Write for a store without native conditional writes.
func Apply(rows Rows, mode Mode, writes []Write) ([]Outcome, error) {
	outcomes := make([]Outcome, len(writes))
	failed := false
	for i := range writes {
		w := &writes[i]
		old, err := rows.Row(w.Key)
		if err != nil {
			return nil, err
		}
		satisfied := w.isSatisfiedBy(old)
		repeated := !satisfied && w.Verb == Put && old != nil && old.Version == w.Version
		switch {
		case repeated && mode == Atomic:
			return readMemberRows(rows, writes)
		case repeated:
		case !satisfied:
			outcomes[i], failed = Outcome{Conflict: true, Row: old}, true
			if mode == InOrder {
				return outcomes, nil
			}
		case mode != Atomic:
			outcomes[i].Row = w.apply(rows, old)
		}
	}
	for i := 0; mode == Atomic && !failed && i < len(writes); i++ {
		old, err := rows.Row(writes[i].Key)
		if err != nil {
			return nil, err
		}
		outcomes[i].Row = writes[i].apply(rows, old)
	}
	return outcomes, nil
}

// readMemberRows returns the outcomes of atomic writes that an earlier attempt applied.
func readMemberRows(rows Rows, writes []Write) (outcomes []Outcome, err error) {
	outcomes = make([]Outcome, len(writes))
	for i := 0; i < len(writes) && err == nil; i++ {
		if writes[i].Verb == AddMembers {
			outcomes[i].Row, err = rows.Row(writes[i].Key)
		}
	}
	return outcomes, err
}

func (w *Write) isSatisfiedBy(old *Row) bool {
	if w.Verb == SetData {
		version := cmp.Or(old, &Row{}).Version
		return version == w.Expect || version == w.Version
	}
	return w.If == Always || (w.If == IfAbsent && old == nil) || (w.If == IfVersion && old != nil && old.Version == w.Expect)
}

// apply returns the updated row for an in-place update, and otherwise nil.
func (w *Write) apply(rows Rows, old *Row) *Row {
	row := w.Row
	if w.Verb >= AddMembers {
		row = Row{Key: w.Key}
		if old != nil {
			row = *old
		}
	}
	row.Expires = w.Expires
	if !w.Expires.IsZero() {
		row.Expires = time.Unix(w.Expires.Unix(), 0)
	}
	switch w.Verb {
	case Check:
		return nil
	case Delete:
		rows.Set(w.Key, nil)
		return nil
	case Put:
		rows.Set(w.Key, &row)
		return nil
	case AddMembers:
		row.Members = slices.Concat(row.Members, w.Members)
		slices.Sort(row.Members)
		row.Members = slices.Compact(row.Members)
	case RemoveMembers:
		row.Members = slices.DeleteFunc(slices.Clone(row.Members), func(m int) bool { return slices.Contains(w.Members, m) })
	case SetData:
		row.Data, row.Version = w.Data, w.Version
	}
	rows.Set(w.Key, &row)
	return &row
}
