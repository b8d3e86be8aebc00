// Package store defines the storage ports (Store, Blobs and Clock) and a Client
// that adds retries, nonces, compare-and-swap and locks to any Store.
package store

import (
	"context"
	"time"
)

// The limits of every Store, which are DynamoDB's.
const (
	MaxRowBytes      = 390 << 10 // length of Row.Data
	MaxPartitionKey  = 2048
	MaxSortKey       = 1024
	MaxAtomicWrites  = 100
	MaxAtomicBytes   = 4<<20 - 100<<10 // total length of Data in one Atomic call
	MaxIndexKeyBytes = 1024
)

// Key is a row's primary key. Both parts must be non-empty. The rows of a
// partition are ordered bytewise by Sort.
type Key struct{ Partition, Sort string }

// Row is the unit of storage. A Store does not interpret Data.
type Row struct {
	Key
	// Version is a nonce that the writer generates for each write.
	Version uint64
	Data    []byte
	// Members is a set of small integers, in ascending order.
	Members []int
	// Due and Listed are the keys in the ByDue and ByListed indexes. A zero key
	// omits the row from that index.
	Due, Listed Key
	// Expires, if non-zero, is the time after which the store may delete the row.
	// It is truncated to seconds. An expired row is readable until it is deleted.
	Expires time.Time
}

// GetSortKey returns the row's sort key in index.
func (r *Row) GetSortKey(index Index) string {
	switch index {
	case ByDue:
		return r.Due.Sort
	case ByListed:
		return r.Listed.Sort
	}
	return r.Sort
}

// Verb is the operation of a Write.
type Verb uint8

const (
	// Put replaces the whole row.
	Put Verb = iota
	// Delete removes the row if it exists.
	Delete
	// Check only evaluates its condition, as part of an Atomic call.
	Check
	// AddMembers and RemoveMembers update Members, and SetData updates Data and
	// Version. Each also sets Expires, preserves the other fields, creates the row if
	// it is absent and returns the updated row. They ignore Write.If. Only
	// AddMembers can be Atomic, and only in a store that uses Apply. SetData requires the stored Version, which is 0 for an absent row, to
	// equal Write.Expect or the new Version.
	AddMembers
	RemoveMembers
	SetData
)

// Condition is the precondition of a Write.
type Condition uint8

const (
	Always Condition = iota
	IfAbsent
	// IfVersion requires that the row exists and its Version equals Write.Expect.
	IfVersion
)

// Write is one change to a row.
type Write struct {
	Verb Verb
	Row
	If     Condition
	Expect uint64
}

// Mode is the atomicity and ordering of the writes in one call. Keys must be
// unique within an Atomic or Independent call.
type Mode uint8

const (
	// Atomic applies all writes or none.
	Atomic Mode = iota
	// InOrder applies writes sequentially and stops at the first failed
	// condition. After a crash, any prefix may have been applied.
	InOrder
	// Independent applies each write separately, in any order. The count is unlimited.
	Independent
)

// Outcome is the result of one Write.
type Outcome struct {
	// Conflict is true if this write's condition failed. A Put whose Version is
	// already stored is not a conflict: an earlier attempt applied it.
	Conflict bool
	// Row is the row that failed the condition, or nil if it is absent. For
	// AddMembers, RemoveMembers and SetData it is the updated row.
	Row *Row
}

// Index selects the index that a Query reads.
type Index uint8

const (
	// Primary is strongly consistent and returns complete rows.
	Primary Index = iota
	// ByDue and ByListed are eventually consistent, and return only a row's Key
	// and its key in that index.
	ByDue
	ByListed
)

// Query reads a range of one partition.
type Query struct {
	Index     Index
	Partition string
	// From and To are inclusive bounds on the sort key. An empty string is unbounded.
	From, To string
	Reverse  bool
	// Limit is the maximum row count. A shorter result is the end of the range.
	Limit int
}

// Store is durable row storage. If Write returns an error, the writes may or may
// not have been applied. A Row's slices are immutable once passed or returned.
type Store interface {
	// Get returns the latest row for each key, or nil for an absent row.
	// keys must be distinct; their count is unlimited.
	Get(ctx context.Context, keys ...Key) ([]*Row, error)
	Query(ctx context.Context, q Query) ([]*Row, error)
	// Write returns one Outcome per write, after the writes are durable.
	Write(ctx context.Context, mode Mode, writes ...Write) ([]Outcome, error)
}
