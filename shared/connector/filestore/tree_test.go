package filestore_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/folder"
)

var errCrashed = errors.New("the process has crashed")

// crashingFileSystem fails every change after the first *remainingCount.
type crashingFileSystem struct {
	folder.FileSystem
	remainingCount *int
}

func (f crashingFileSystem) runUnlessCrashed(change func() error) error {
	*f.remainingCount--
	if *f.remainingCount < 0 {
		return errCrashed
	}
	return change()
}

func (f crashingFileSystem) Create(name string) (file filestore.WritableFile, err error) {
	err = f.runUnlessCrashed(func() (err error) {
		file, err = f.FileSystem.Create(name)
		return err
	})
	return file, err
}

func (f crashingFileSystem) Rename(from, to string, mode filestore.RenameMode) error {
	return f.runUnlessCrashed(func() error { return f.FileSystem.Rename(from, to, mode) })
}

func (f crashingFileSystem) Remove(name string) error {
	return f.runUnlessCrashed(func() error { return f.FileSystem.Remove(name) })
}

func mergeOwnLine(output io.Writer, existing io.Reader) error {
	_, err := io.Copy(output, io.MultiReader(existing, strings.NewReader("own\n")))
	return err
}

func TestAppendIsAppliedOnceAfterCrashes(t *testing.T) {
	filestore.SetStallTimeout(t, time.Millisecond)
	const maxChangeCount = 10
	write := filestore.Write{Token: "own"}
	for firstCrash := range maxChangeCount {
		for secondCrash := range maxChangeCount {
			job := openFolder(t)
			for _, remainingCount := range []int{firstCrash, secondCrash} {
				crashing := filestore.Tree{Mount: func(context.Context) (filestore.FileSystem, error) {
					fileSystem, err := folder.OpenFileSystem(job.directory)
					return crashingFileSystem{fileSystem, &remainingCount}, err
				}}
				_ = crashing.Append(t.Context(), "log", mergeOwnLine, write)
			}
			requireNoError(t, appendLine(job, "other"))
			requireNoError(t, job.store.Append(t.Context(), "log", mergeOwnLine, write))
			if actual := job.readFile("log"); actual != "own\nother\n" && actual != "other\nown\n" {
				t.Errorf("with crashes after %d and %d changes, the file contains %q", firstCrash, secondCrash, actual)
			}
		}
	}
}

func TestRevokedAppendIsRepeated(t *testing.T) {
	filestore.SetStallTimeout(t, time.Millisecond)
	job := startSFTP(t)(t)
	hasStalled := false
	stall := gateFunc(func() error {
		if hasStalled {
			return nil
		}
		hasStalled = true
		return appendLine(job, "other")
	})
	requireNoError(t, job.store.Append(action.WithEffectGate(t.Context(), stall), "log", mergeOwnLine, filestore.Write{Token: "own"}))
	job.assertContent("log", "other\nown\n")
}

func TestMovedSymbolicLinkKeepsItsContent(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("creating a symbolic link needs a privilege")
	}
	job := openFolder(t)
	job.writeFile("target", "1")
	requireNoError(t, os.Symlink("target", filepath.Join(job.directory, "link")))
	job.repeatsPhases = true
	job.runStep("move", `{"from":"link","to":"done/link"}`)
	job.assertKeys(`{}`, "done/link", "target")
	job.assertContent("done/link", "1")
}

func TestRemotePollSkipsAGrowingFileWithAnOldTime(t *testing.T) {
	job := startSFTP(t)(t)
	writeWithOldTime := func(name, text string) {
		filePath := filepath.Join(job.directory, name)
		requireNoError(t, errors.Join(os.WriteFile(filePath, []byte(text), 0o600), os.Chtimes(filePath, time.Time{}, time.Now().Add(-time.Hour))))
	}
	writeWithOldTime("complete", "1")
	writeWithOldTime("growing", "1")
	job.writeFile("recent", "1")
	source, err := job.catalog.Polls["sftp.new_files"].Open(t.Context(), &action.Call{Connection: job.store}, nil)
	requireNoError(t, err)
	entries, err := source.(action.Inventory).ListEntries(t.Context())
	requireNoError(t, err)
	writeWithOldTime("growing", "12")
	for index, expected := range []bool{true, false, false} {
		if isComplete, err := entries[index].IsComplete(); isComplete != expected || err != nil {
			t.Errorf("%v: IsComplete returned %t and %v", entries[index].GetItem().Key, isComplete, err)
		}
	}
}
