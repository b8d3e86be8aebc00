package storage

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/folder"
)

const lockRetryInterval = 5 * time.Millisecond

// localStore is a directory that only Tadka writes, and only by renaming complete files.
type localStore struct{ filestore.Tree }

func newLocalStore(directory string) localStore {
	return localStore{filestore.Tree{Mount: func(ctx context.Context) (filestore.FileSystem, error) {
		if err := os.MkdirAll(directory, 0o700); err != nil {
			return nil, filestore.Errorf("the storage directory cannot be created: %v", err)
		}
		fileSystem, err := folder.OpenFileSystem(directory)
		return localFileSystem{fileSystem, ctx, directory}, err
	}}}
}

func (localStore) Close() error { return nil }

func (localStore) NormalizePath(keyOrPrefix string) string { return normalizePath(keyOrPrefix) }

// GetLocation is constant, so poll cursors stay valid in a restored store.
func (localStore) GetLocation() string { return Kind }

func (localStore) GetCurrentTime() time.Time { return folder.GetCurrentTime() }

// NewEntry identifies a version by its modification time and size, which a backup preserves.
func (localStore) NewEntry(object *filestore.Object, _ *filestore.Listing) action.Entry {
	return filestore.AtomicEntry{Object: object}
}

func newSnapshotLock(directory string) *flock.Flock { return flock.New(directory + ".lock") }

// SuspendWrites blocks each rename and removal in the local storage at directory, in every process, until resume is called.
func SuspendWrites(ctx context.Context, directory string) (resume func(), _ error) {
	lock := newSnapshotLock(directory)
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// localFileSystem takes part in SuspendWrites.
type localFileSystem struct {
	folder.FileSystem
	ctx       context.Context
	directory string
}

func (f localFileSystem) runUnlessSuspended(write func() error) error {
	lock := newSnapshotLock(f.directory)
	defer lock.Close()
	if _, err := lock.TryRLockContext(f.ctx, lockRetryInterval); err != nil {
		return err
	}
	return write()
}

// Open detects no writer, since a file is complete before it has a key.
func (f localFileSystem) Open(name string) (fs.File, error) { return f.Root.Open(name) }

// Rename sets the modification time, so a moved file is a new version, as it is in a bucket.
func (f localFileSystem) Rename(from, to string, mode filestore.RenameMode) error {
	return f.runUnlessSuspended(func() error {
		if err := f.Root.Chtimes(from, time.Time{}, time.Now()); err != nil {
			return err
		}
		return f.FileSystem.Rename(from, to, mode)
	})
}

func (f localFileSystem) Remove(name string) error {
	return f.runUnlessSuspended(func() error { return f.FileSystem.Remove(name) })
}

func (f localFileSystem) RemoveUnchanged(name string, info fs.FileInfo) error {
	return f.runUnlessSuspended(func() error { return f.FileSystem.RemoveUnchanged(name, info) })
}

func (localFileSystem) Describe(key string, info fs.FileInfo) filestore.Object {
	return filestore.DescribeFile(key, info)
}

// GetIdentity omits the modification time, which Rename changes. Each write has a new inode.
func (f localFileSystem) GetIdentity(info fs.FileInfo) string {
	return fmt.Sprint(f.FileSystem.Describe("", info).Inode, "/", info.Size())
}
