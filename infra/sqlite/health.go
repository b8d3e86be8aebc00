package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/tadka/tadka/shared/store"
)

// ControlPartition holds rows about the store itself, which do not count as its content.
const ControlPartition = "control"

const (
	logSuffix          = "-wal"
	sharedMemorySuffix = "-shm"
)

// openFile is a file that the connections have open.
type openFile struct {
	path string
	info fs.FileInfo
}

// statOpenFiles identifies the database at path and its write-ahead log.
func statOpenFiles(path string) ([]openFile, error) {
	var files []openFile
	for _, filePath := range []string{path, path + logSuffix} {
		info, err := os.Stat(filePath)
		if err != nil {
			return nil, err
		}
		os.SameFile(info, info) // on Windows, the first comparison reads the file's id
		files = append(files, openFile{filePath, info})
	}
	return files, nil
}

// verifyOpenFiles returns an error unless the next process would open the same
// files for writing. A commit to a deleted file succeeds, and is lost at exit.
func verifyOpenFiles(files []openFile) error {
	for _, file := range files {
		info, err := os.Stat(file.path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("the job store's file %s was deleted or moved while it was open; restart Tadka", file.path)
		case err != nil:
			return fmt.Errorf("the job store is inaccessible: %w", err)
		case !os.SameFile(file.info, info):
			return fmt.Errorf("the job store's file %s was replaced while it was open; restart Tadka", file.path)
		case info.Mode().Perm()&0o222 == 0:
			return fmt.Errorf("the job store's file %s is read-only", file.path)
		}
	}
	return nil
}

// CheckHealth commits a write, and so fails if the store is deleted, replaced or unwritable.
func (s *Store) CheckHealth(ctx context.Context) error {
	probe := store.Row{Key: store.Key{Partition: ControlPartition, Sort: "health"}, Version: rand.Uint64()}
	_, err := s.Write(ctx, store.Independent, store.Write{Row: probe})
	return err
}
