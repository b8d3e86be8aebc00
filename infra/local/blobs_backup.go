package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tadka/tadka/shared/store"
)

// A backup holds the deletion lock exclusively, from before its snapshot of the
// database until it has read every blob. Meanwhile Delete moves blobs into the
// trash, where the backup finds them, so neither waits for the other.

const lockRetryInterval = 20 * time.Millisecond

func (b Blobs) newDeletionLock() *flock.Flock { return flock.New(b.Dir + ".lock") }

// getTrashDirectory returns the directory that has a subdirectory, laid out as Dir is, for each deferred deletion.
func (b Blobs) getTrashDirectory() string { return b.Dir + ".trash" }

// deleteUnlessLocked calls deleteFiles and returns true, unless a backup is running.
func (b Blobs) deleteUnlessLocked(deleteFiles func() error) (bool, error) {
	lock := b.newDeletionLock()
	defer lock.Close()
	isAcquired, err := lock.TryRLock()
	if !isAcquired {
		return false, err
	}
	return true, deleteFiles()
}

func (b Blobs) moveToTrash(owner string) error {
	if err := os.MkdirAll(b.getTrashDirectory(), 0o700); err != nil {
		return err
	}
	directory, err := os.MkdirTemp(b.getTrashDirectory(), "")
	if err != nil {
		return err
	}
	return ignoreNotExist(os.Rename(filepath.Join(b.Dir, owner), filepath.Join(directory, owner)))
}

// deferDeletions keeps every existing blob available to visitBlobs until resume is called.
func (b Blobs) deferDeletions(ctx context.Context) (resume func(), err error) {
	lock := b.newDeletionLock()
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return nil, err
	}
	return func() {
		_ = os.RemoveAll(b.getTrashDirectory()) // Expire deletes what remains
		lock.Close()
	}, nil
}

// visitBlobs calls visit with each blob, and then with those in the trash. A blob that moves there may be visited twice.
func (b Blobs) visitBlobs(visit func(store.BlobKey, *os.File) error) error {
	if err := visitBlobDirectory(b.Dir, visit); err != nil {
		return err
	}
	deletions, err := os.ReadDir(b.getTrashDirectory())
	for _, deletion := range deletions {
		if err := visitBlobDirectory(filepath.Join(b.getTrashDirectory(), deletion.Name()), visit); err != nil {
			return err
		}
	}
	return ignoreNotExist(err)
}

func visitBlobDirectory(directory string, visit func(store.BlobKey, *os.File) error) error {
	// The trailing separator follows a symbolic link.
	return filepath.WalkDir(directory+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), partialPrefix) {
			return ignoreNotExist(err)
		}
		file, err := os.Open(path)
		if err != nil {
			return ignoreNotExist(err)
		}
		defer file.Close()
		return visit(store.BlobKey{Owner: filepath.Base(filepath.Dir(path)), Name: entry.Name()}, file)
	})
}

// retainCopiedBlobs keeps, until their jobs are purged, the blobs whose expiry
// a copy replaced with its own time.
func (b Blobs) retainCopiedBlobs() error {
	cutoff := time.Now().Add(24 * time.Hour)
	return visitBlobDirectory(b.Dir, func(_ store.BlobKey, file *os.File) error {
		info, err := file.Stat()
		if err != nil || info.ModTime().After(cutoff) {
			return err
		}
		return keepUntil(file.Name(), never)
	})
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
