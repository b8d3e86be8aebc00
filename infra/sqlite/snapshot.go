package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/store"
)

// useExistingDatabase calls use with a connection of its own, and leaves the database's format unchanged.
func useExistingDatabase(ctx context.Context, path string, use func(*database) error) error {
	connection, err := openDatabase(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	connection.conn.SetInterrupt(ctx)
	return errors.Join(use(connection), connection.close())
}

// WriteSnapshot copies the database at path, as of one commit, to a new file at
// snapshotPath. It does not block the writers of other connections.
func WriteSnapshot(ctx context.Context, path, snapshotPath string) error {
	err := useExistingDatabase(ctx, path, func(d *database) error {
		return d.conn.Exec("VACUUM INTO " + sqlite3.Quote(snapshotPath))
	})
	if err != nil {
		return err
	}
	// An earlier release expects WAL mode, which VACUUM INTO does not keep.
	return useExistingDatabase(ctx, snapshotPath, func(d *database) error { return d.conn.Exec("PRAGMA journal_mode = WAL") })
}

// CheckIntegrity returns an error unless the file at path is an intact job store.
func CheckIntegrity(ctx context.Context, path string) error {
	return useExistingDatabase(ctx, path, func(d *database) error {
		var result string
		if err := d.query("PRAGMA integrity_check(1)", func(row *sqlite3.Stmt) { result = row.ColumnText(0) }); err != nil {
			return err
		}
		if result != "ok" {
			return fmt.Errorf("the database is corrupt: %s", result)
		}
		return d.query("SELECT "+rowColumns+" FROM rows LIMIT 1", nil)
	})
}

// IsEmpty reports whether the store at path is absent, or has rows only in ControlPartition.
func IsEmpty(ctx context.Context, path string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return true, nil
	}
	isEmpty := true
	err = useExistingDatabase(ctx, path, func(d *database) error {
		first := appendKey(nil, store.Key{Partition: ControlPartition})
		last := appendKey(nil, store.Key{Partition: ControlPartition, Sort: "\xff"})
		return d.query("SELECT 1 FROM rows WHERE key NOT BETWEEN ? AND ? LIMIT 1", func(*sqlite3.Stmt) { isEmpty = false }, first, last)
	})
	return isEmpty && err == nil, err
}

// ReplaceDatabase renames the closed database at sourcePath to path, unless
// prepare fails. No process opens the store from the start of prepare until then.
func ReplaceDatabase(path, sourcePath string, prepare func() error) error {
	lock, err := lockSetup(path)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := prepare(); err != nil {
		return err
	}
	for _, suffix := range []string{logSuffix, sharedMemorySuffix} {
		if err := os.RemoveAll(path + suffix); err != nil {
			return err
		}
	}
	return os.Rename(sourcePath, path)
}
