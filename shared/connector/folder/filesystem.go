package folder

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"syscall"

	"github.com/tadka/tadka/shared/connector/filestore"
)

// writerStatus says whether a process has a file open for writing.
type writerStatus int

const (
	writerUnknown writerStatus = iota
	writerAbsent
	writerPresent
)

// FileSystem implements filestore.FileSystem. Its os.Root confines every name.
type FileSystem struct{ Root *os.Root }

// OpenFileSystem opens an existing directory.
func OpenFileSystem(directory string) (FileSystem, error) {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return FileSystem{}, filestore.Errorf("the connection's directory cannot be opened: %v", err)
	}
	return FileSystem{root}, nil
}

// convertNotDirectory treats a path that leads through a file as missing.
func convertNotDirectory(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	}
	return err
}

func (FileSystem) CheckKey(key string) error { return filestore.CheckKey(key) }

func (f FileSystem) Stat(name string) (fs.FileInfo, error) {
	info, err := f.Root.Stat(name)
	return info, convertNotDirectory(err)
}

func (f FileSystem) Lstat(name string) (fs.FileInfo, error) {
	info, err := f.Root.Lstat(name)
	return info, convertNotDirectory(err)
}

func (f FileSystem) ReadDir(name string) ([]fs.FileInfo, error) {
	// The trailing slash fails for a pipe, on which the call would block.
	directory, err := f.Root.Open(name + "/")
	if err != nil {
		return nil, convertNotDirectory(err)
	}
	defer directory.Close()
	entries, err := directory.Readdir(0)
	return entries, convertNotDirectory(err)
}

func (f FileSystem) Open(name string) (fs.File, error) {
	file, err := f.Root.Open(name)
	if err != nil {
		return nil, err
	}
	if detectWriter(file) == writerPresent {
		return nil, errors.Join(filestore.ErrBeingWritten, file.Close())
	}
	return file, nil
}

func (f FileSystem) Create(name string) (filestore.WritableFile, error) { return f.Root.Create(name) }

func (f FileSystem) MkdirAll(name string) error { return f.Root.MkdirAll(name, 0o777) }

func (f FileSystem) Rename(from, to string, mode filestore.RenameMode) error {
	if info, err := f.Root.Lstat(to); err == nil && info.IsDir() && f.Root.Remove(to) != nil { // an empty directory is no key
		return errors.New("it is a directory that is not empty")
	}
	var err error
	if mode == filestore.RenameExclusive {
		err = cmp.Or(f.Root.Link(from, to), f.Root.Remove(from))
	} else {
		err = f.Root.Rename(from, to)
	}
	if err != nil || runtime.GOOS == "windows" { // Windows cannot sync a directory
		return err
	}
	if directory, err := f.Root.Open(path.Dir(to)); err == nil {
		_, _ = directory.Sync(), directory.Close() // some file systems cannot either, and the rename has succeeded
	}
	return nil
}

func (f FileSystem) Remove(name string) error { return f.Root.Remove(name) }

// RemoveUnchanged renames name before it removes it, and restores a file that replaced name before the rename.
func (f FileSystem) RemoveUnchanged(name string, expected fs.FileInfo) error {
	temporaryName := path.Join(path.Dir(name), filestore.TemporaryPrefix+rand.Text())
	if err := f.Root.Rename(name, temporaryName); err != nil {
		return err
	}
	info, err := f.Root.Stat(temporaryName)
	if err == nil && os.SameFile(info, expected) && filestore.FormatETag(info) == filestore.FormatETag(expected) {
		return f.Root.Remove(temporaryName)
	}
	// Link does not overwrite a still newer file.
	if err := f.Root.Link(temporaryName, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return filestore.Errorf("%s was replaced during its deletion, and the new file is now %s: %v", name, temporaryName, err)
	}
	return cmp.Or(f.Root.Remove(temporaryName), filestore.ErrReplaced)
}

func (FileSystem) Describe(key string, info fs.FileInfo) filestore.Object {
	object := filestore.DescribeFile(key, info)
	object.ArrivedAt, object.Inode = getArrivalTime(info), getInode(info)
	return object
}

func (FileSystem) GetIdentity(info fs.FileInfo) string {
	return fmt.Sprint(getInode(info), "/", filestore.FormatETag(info))
}

func (FileSystem) ConvertError(err error) error { return err }

func (f FileSystem) Close() error { return f.Root.Close() }
