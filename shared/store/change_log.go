package store

import "context"

// LoggedPartitionPrefix starts the name of each partition that a ChangeLog covers.
const LoggedPartitionPrefix = "table/"

// ChangeLog lists the rows of a Store that any process has added or
// replaced, so that a cache of a partition can be updated without a scan.
// Deletions are not listed. A write is in the log before Write returns.
type ChangeLog interface {
	// GetLogPosition returns the position of the last logged write to partition.
	GetLogPosition(ctx context.Context, partition string) (int64, error)
	// ListChanges returns the writes to partition that follow position.
	ListChanges(ctx context.Context, partition string, position int64) (Changes, error)
}

// Changes is a range of a ChangeLog.
type Changes struct {
	// SortKeys identifies the written rows, in any order and possibly repeated.
	SortKeys []string
	// Position is the end of the range.
	Position int64
	// IsTruncated is true if the log no longer holds the whole range. The other fields are then undefined.
	IsTruncated bool
}
