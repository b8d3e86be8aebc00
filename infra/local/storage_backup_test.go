//go:build unix

package local

import (
	"archive/tar"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/storage"
)

func openStorage(t *testing.T, projectDirectory string) filestore.Store {
	location := action.StorageLocation{Directory: getStoreDirectory(projectDirectory, testEnvironment).getStoragePath()}
	connection, err := storage.Connector().Connections[0].Open(t.Context(), action.Host{Storage: location}, nil)
	requireNoError(t, err)
	return connection.(filestore.Store)
}

func listETags(t *testing.T, files filestore.Store) map[string]string {
	etags := map[string]string{}
	for object, err := range files.List(t.Context(), "", true) {
		requireNoError(t, err)
		etags[object.Key] = object.ETag
	}
	return etags
}

func moveFile(ctx context.Context, files filestore.Store, from, to string) error {
	state, err := files.Move(ctx, from, to, filestore.Precondition{}, "", filestore.Write{})
	if err == nil {
		_, err = files.Move(ctx, from, to, filestore.Precondition{}, state, filestore.Write{})
	}
	return err
}

func TestBackupDuringMovesHasEachStorageFileOnce(t *testing.T) {
	const fileCount = 30
	source := t.TempDir()
	useHost(t, source, Server, func(*Host) {
		files := openStorage(t, source)
		// The file 0 moves between the first directory and the last.
		keys := []string{"a/0", "z/0"}
		requireNoError(t, files.Put(t.Context(), keys[0], strings.NewReader("0"), filestore.Write{Token: "token"}))
		for index := 1; index < fileCount; index++ {
			requireNoError(t, files.Put(t.Context(), fmt.Sprint("mé/", index), strings.NewReader("1"), filestore.Write{Token: "token"}))
		}
		expectedETag := listETags(t, files)["mé/1"]
		moveFirstFile := func(index int) error { return moveFile(t.Context(), files, keys[index%2], keys[1-index%2]) }
		backUpDuringChanges(t, source, moveFirstFile, func(target string) {
			if etags := listETags(t, openStorage(t, target)); len(etags) != fileCount || etags["mé/1"] != expectedETag {
				t.Errorf("the restored files are %v, expected %d, and the etag %s for mé/1", etags, fileCount, expectedETag)
			}
		})
	})
}

func TestRestoreRejectsStorageEntriesOutsideItsDirectory(t *testing.T) {
	for _, header := range []tar.Header{
		{Name: "storage/../escaped", Typeflag: tar.TypeReg}, {Name: "storage/link", Typeflag: tar.TypeSymlink, Linkname: ".."},
	} {
		if extractStorageFile(&header, strings.NewReader(""), filepath.Join(t.TempDir(), "storage")) == nil {
			t.Errorf("the entry %s was extracted", header.Name)
		}
	}
}
