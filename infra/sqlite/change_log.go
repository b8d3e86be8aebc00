package sqlite

import (
	"context"
	"encoding/binary"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/store"
)

// changeLogSchema has one entry for each commit and logged partition. A
// partition's positions are consecutive. sort_keys is a sequence of
// length-prefixed keys, or NULL in an entry that only preserves the position.
const changeLogSchema = `
CREATE TABLE IF NOT EXISTS change_log (
	partition BLOB NOT NULL,
	position  INTEGER NOT NULL,
	sort_keys BLOB,
	PRIMARY KEY (partition, position)
) WITHOUT ROWID;
`

// maxLogEntries is the number of entries that are retained for each partition.
const maxLogEntries = 1024

func (d *database) getLogPosition(partition []byte) (position int64, err error) {
	err = d.query("SELECT max(position) FROM change_log WHERE partition = ?", func(row *sqlite3.Stmt) { position = row.ColumnInt64(0) }, partition)
	return position, err
}

// logChanges appends the added and replaced rows of logged partitions to the change log.
func (d *database) logChanges(changes []*change) error {
	var keysByPartition map[string][]byte
	for _, c := range changes {
		if c.row == nil || c.row == c.old || !strings.HasPrefix(c.key.Partition, store.LoggedPartitionPrefix) {
			continue
		}
		if keysByPartition == nil {
			keysByPartition = map[string][]byte{}
		}
		sortKeys := binary.BigEndian.AppendUint16(keysByPartition[c.key.Partition], uint16(len(c.key.Sort)))
		keysByPartition[c.key.Partition] = append(sortKeys, c.key.Sort...)
	}
	for partition, sortKeys := range keysByPartition {
		if err := d.appendLogEntry([]byte(partition), sortKeys); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) appendLogEntry(partition, sortKeys []byte) error {
	position, err := d.getLogPosition(partition)
	if err != nil {
		return err
	}
	position++
	if err := d.query("INSERT INTO change_log VALUES (?, ?, ?)", nil, partition, position, sortKeys); err != nil {
		return err
	}
	return d.query("DELETE FROM change_log WHERE partition = ? AND position <= ?", nil, partition, position-maxLogEntries)
}

// truncateChangeLog removes every sort key from the log, so that the key of a
// deleted row does not outlast the row's retention.
func (d *database) truncateChangeLog() error {
	const deleteAllButLast = "DELETE FROM change_log AS entry WHERE position < (SELECT max(position) FROM change_log WHERE partition = entry.partition)"
	if err := d.query(deleteAllButLast, nil); err != nil {
		return err
	}
	return d.query("UPDATE change_log SET sort_keys = NULL WHERE sort_keys IS NOT NULL", nil)
}

// GetLogPosition implements store.ChangeLog.
func (s *Store) GetLogPosition(_ context.Context, partition string) (position int64, err error) {
	err = s.read(func(d *database) error {
		position, err = d.getLogPosition([]byte(partition))
		return err
	})
	return position, err
}

// ListChanges implements store.ChangeLog.
func (s *Store) ListChanges(_ context.Context, partition string, position int64) (store.Changes, error) {
	changes := store.Changes{Position: position}
	addEntry := func(row *sqlite3.Stmt) {
		changes.Position++
		sortKeys := row.ColumnRawBlob(1)
		changes.IsTruncated = changes.IsTruncated || row.ColumnInt64(0) != changes.Position || len(sortKeys) == 0
		for len(sortKeys) > 0 && !changes.IsTruncated {
			end := 2 + int(binary.BigEndian.Uint16(sortKeys))
			changes.SortKeys, sortKeys = append(changes.SortKeys, string(sortKeys[2:end])), sortKeys[end:]
		}
	}
	err := s.read(func(d *database) error {
		return d.query("SELECT position, sort_keys FROM change_log WHERE partition = ? AND position > ? ORDER BY position", addEntry, []byte(partition), position)
	})
	return changes, err
}
