package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tadka/tadka/shared/connector/filestore"
)

// createFile returns a file system with the file a, which is open for writing.
func createFile(t *testing.T) (FileSystem, *os.File, fs.FileInfo) {
	directory := t.TempDir()
	writer, createErr := os.Create(filepath.Join(directory, "a"))
	fileSystem, openErr := OpenFileSystem(directory)
	info, statErr := writer.Stat()
	if err := errors.Join(createErr, openErr, statErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = writer.Close(), fileSystem.Close() })
	return fileSystem, writer, info
}

func TestRemoveUnchangedRestoresAReplacedFile(t *testing.T) {
	fileSystem, writer, info := createFile(t)
	_, writeErr := writer.WriteString("22")
	err := errors.Join(writeErr, fileSystem.RemoveUnchanged("a", info))
	data, _ := fileSystem.Root.ReadFile("a")
	entries, _ := fileSystem.ReadDir(".")
	if !errors.Is(err, filestore.ErrReplaced) || string(data) != "22" || len(entries) != 1 {
		t.Errorf("error is %v, content is %q, entries are %v", err, data, entries)
	}
}

func TestFileBeingWrittenIsRejected(t *testing.T) {
	fileSystem, writer, _ := createFile(t)
	if _, err := fileSystem.Open("a"); runtime.GOOS == "linux" && !errors.Is(err, filestore.ErrBeingWritten) {
		t.Errorf("Open returned %v, expected %v", err, filestore.ErrBeingWritten)
	}
	file, err := fileSystem.Root.Open("a")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	verified, verifyErr := filestore.NewVerifiedFile(t.Context(), file, filestore.Precondition{})
	_, writeErr := writer.WriteString("1")
	if err := errors.Join(verifyErr, writeErr); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(verified); !errors.Is(err, filestore.ErrBeingWritten) {
		t.Errorf("Read returned %v, expected %v", err, filestore.ErrBeingWritten)
	}
}
