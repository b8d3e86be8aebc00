package local

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/storage"
)

const storageEntryPrefix = storageDirectoryName + "/"

func (d storeDirectory) getStorageSnapshotPath() string { return d.getStoragePath() + ".snapshot" }

// writeSnapshots writes a snapshot of the database, and one of the storage files at the same
// point of every job. Storage files are never modified in place, so hard links preserve them.
func (d storeDirectory) writeSnapshots(ctx context.Context, databaseSnapshotPath string) error {
	if err := os.RemoveAll(d.getStorageSnapshotPath()); err != nil {
		return err
	}
	resumeWrites, err := storage.SuspendWrites(ctx, d.getStoragePath())
	if err != nil {
		return err
	}
	defer resumeWrites()
	if err := sqlite.WriteSnapshot(ctx, d.getDatabasePath(), databaseSnapshotPath); err != nil {
		return err
	}
	return visitStorageFiles(d.getStoragePath(), func(key, filePath string) error {
		linkPath := filepath.Join(d.getStorageSnapshotPath(), key)
		if err := os.MkdirAll(filepath.Dir(linkPath), 0o700); err != nil {
			return err
		}
		if filestore.IsTemporaryKey(key) { // only its existence matters, and it may be growing
			return os.WriteFile(linkPath, nil, 0o600)
		}
		return os.Link(filePath, linkPath)
	})
}

func visitStorageFiles(directory string, visit func(key, filePath string) error) error {
	root := directory + string(filepath.Separator) // the separator follows a symbolic link
	return filepath.WalkDir(root, func(filePath string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return ignoreNotExist(err)
		}
		return visit(filepath.ToSlash(strings.TrimPrefix(filePath, root)), filePath)
	})
}

func (w *archiveWriter) writeStorageFile(key, filePath string) error {
	return w.writeFileAt(storageEntryPrefix+key, filePath)
}

func extractStorageFile(header *tar.Header, content io.Reader, directory string) error {
	key := strings.TrimPrefix(header.Name, storageEntryPrefix)
	if !filepath.IsLocal(key) || key != path.Clean(key) || header.Typeflag != tar.TypeReg {
		return fmt.Errorf("the entry %q is not a file under %s", header.Name, storageEntryPrefix)
	}
	filePath := filepath.Join(directory, key)
	if err := os.MkdirAll(filepath.Dir(filePath), 0o700); err != nil {
		return err
	}
	err := createSyncedFile(filePath, func(output io.Writer) error {
		_, err := io.Copy(output, content)
		return err
	})
	if err != nil {
		return err
	}
	// Polls identify a file's version by its modification time.
	return errors.Join(os.Chtimes(filePath, time.Time{}, header.ModTime), syncDir(filepath.Dir(filePath)))
}
