package sam

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// outputTree writes the files of a build, and skips those that are unchanged.
// It does nothing after its first error.
type outputTree struct {
	rootDirectory string
	// writtenPaths has each file of this build, and its parent directories.
	writtenPaths map[string]bool
	err          error
}

func (t *outputTree) resolvePath(name string) string {
	return filepath.Join(t.rootDirectory, filepath.FromSlash(name))
}

// writeFile reports whether content differs from the existing file.
func (t *outputTree) writeFile(name string, content []byte, mode fs.FileMode) (isChanged bool) {
	for parent := name; parent != "."; parent = path.Dir(parent) {
		t.writtenPaths[parent] = true
	}
	target := t.resolvePath(name)
	previous, err := os.ReadFile(target)
	if t.err != nil || err == nil && bytes.Equal(previous, content) {
		return false
	}
	// Lambda reads a package as another user, so the mode must not depend on the umask.
	t.err = errors.Join(os.RemoveAll(target), os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, content, mode), os.Chmod(target, mode))
	return true
}

// removeStaleFiles removes everything in directory that this build did not write.
func (t *outputTree) removeStaleFiles(directory string) {
	if t.err != nil {
		return
	}
	var entries []os.DirEntry
	entries, t.err = os.ReadDir(t.resolvePath(directory))
	for _, entry := range entries {
		name := path.Join(directory, entry.Name())
		if !t.writtenPaths[name] {
			t.err = errors.Join(t.err, os.RemoveAll(t.resolvePath(name)))
		} else if entry.IsDir() {
			t.removeStaleFiles(name)
		}
	}
}
