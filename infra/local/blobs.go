package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/store"
)

// Blobs keeps each blob as a file, in a folder for its owner. A file's
// modification time is its expiry, and a copy is a hard link.
type Blobs struct{ Dir string }

const partialPrefix = ".partial-"

var never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func (b Blobs) path(key store.BlobKey) string { return filepath.Join(b.Dir, key.Owner, key.Name) }

// Put implements store.Blobs.
func (b Blobs) Put(_ context.Context, key store.BlobKey, r io.Reader, expires time.Time) error {
	return b.place(key, expires, func(partial string) error {
		f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if _, err = io.Copy(f, r); err == nil {
			err = errors.Join(keepUntil(partial, expires), f.Sync())
		}
		return errors.Join(err, f.Close())
	})
}

// place makes a file under a passing name, and then gives it the key's, durably.
func (b Blobs) place(key store.BlobKey, expires time.Time, create func(partial string) error) error {
	dir := filepath.Join(b.Dir, key.Owner)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	partial := filepath.Join(dir, partialPrefix+rand.Text())
	defer os.Remove(partial)
	if err := create(partial); err != nil {
		return err
	}
	if err := errors.Join(keepUntil(partial, expires), os.Rename(partial, b.path(key))); err != nil {
		return err
	}
	return errors.Join(syncDir(dir), syncDir(b.Dir))
}

// keepUntil never shortens a file's life, since other owners may share it.
func keepUntil(path string, expires time.Time) error {
	if expires.IsZero() {
		expires = never
	}
	info, err := os.Stat(path)
	if err != nil || !info.ModTime().Before(expires) {
		return err
	}
	return os.Chtimes(path, time.Time{}, expires)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func missing(key store.BlobKey, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s of %s", store.ErrNoBlob, key.Name, key.Owner)
	}
	return err
}

// Get implements store.Blobs.
func (b Blobs) Get(_ context.Context, key store.BlobKey) (io.ReadCloser, error) {
	f, err := os.Open(b.path(key))
	if err != nil {
		return nil, missing(key, err)
	}
	return f, nil
}

// Copy implements store.Blobs.
func (b Blobs) Copy(ctx context.Context, from, to store.BlobKey, expires time.Time) error {
	if from == to {
		return missing(from, keepUntil(b.path(from), expires))
	}
	if b.place(to, expires, func(partial string) error { return os.Link(b.path(from), partial) }) == nil {
		return nil
	}
	// A file can have only so many links, and some file systems have none.
	r, err := b.Get(ctx, from)
	if err != nil {
		return err
	}
	defer r.Close()
	return b.Put(ctx, to, r, expires)
}

// List implements store.Blobs.
func (b Blobs) List(_ context.Context, owner string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(b.Dir, owner))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), partialPrefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Delete implements store.Blobs.
func (b Blobs) Delete(_ context.Context, owner string) error {
	directory := filepath.Join(b.Dir, owner)
	if _, err := os.Lstat(directory); err != nil {
		return ignoreNotExist(err)
	}
	isDeleted, err := b.deleteUnlessLocked(func() error { return os.RemoveAll(directory) })
	if isDeleted || err != nil {
		return err
	}
	return b.moveToTrash(owner)
}

// Expire removes what no purge will: blobs written for a job that was never
// stored, and the parts that a dead process left. It does nothing during a backup.
func (b Blobs) Expire(now time.Time) error {
	_, err := b.deleteUnlessLocked(func() error { return errors.Join(os.RemoveAll(b.getTrashDirectory()), b.deleteExpiredFiles(now)) })
	return err
}

func (b Blobs) deleteExpiredFiles(now time.Time) error {
	cutoff := now.Add(-24 * time.Hour) // a file being written has the time of its last write
	return filepath.WalkDir(b.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != b.Dir {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && info.ModTime().Before(cutoff) {
				_ = os.Remove(path) // a folder stays until it is empty
			}
		}
		return ignoreNotExist(err)
	})
}

// CreateTemporaryFile creates a file on the disk of the blobs. The caller deletes it, or else Expire does.
func (b Blobs) CreateTemporaryFile() (*os.File, error) { return os.CreateTemp(b.Dir, partialPrefix) }
