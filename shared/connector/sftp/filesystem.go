package sftp

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
)

const (
	atomicRenameExtension = "posix-rename@openssh.com"
	syncExtension         = "fsync@openssh.com"
)

// fileSystem implements filestore.FileSystem on a session that it holds until Close.
type fileSystem struct {
	session *session
	ctx     context.Context
	dialer  *dialer
	release func()
}

func (f *fileSystem) resolvePath(name string) string { return path.Join(f.session.root, name) }

// CheckKey has the server resolve the deepest part of key that exists, if the connection has a root.
func (f *fileSystem) CheckKey(key string) error {
	if err := filestore.CheckKey(strings.TrimPrefix(key, "/")); err != nil || f.session.root == "" {
		return err
	}
	for name := key; name != "."; name = path.Dir(name) {
		realPath, err := f.session.RealPath(f.resolvePath(name))
		if isServerResponse(err) {
			continue
		}
		if err == nil && !strings.HasPrefix(realPath+"/", strings.TrimSuffix(f.session.root, "/")+"/") {
			return action.Errorf(action.TypeInput, "%s leads outside the connection's root through a symbolic link", key)
		}
		return err
	}
	return nil
}

func (f *fileSystem) Stat(name string) (fs.FileInfo, error) {
	return f.session.Stat(f.resolvePath(name))
}

func (f *fileSystem) Lstat(name string) (fs.FileInfo, error) {
	return f.session.Lstat(f.resolvePath(name))
}

func (f *fileSystem) ReadDir(name string) ([]fs.FileInfo, error) {
	return f.session.ReadDir(f.resolvePath(name))
}

type readableFile struct {
	*sftp.File
	buffer *bufio.Reader
}

func (r readableFile) Read(data []byte) (int, error) { return r.buffer.Read(data) }

func (f *fileSystem) Open(name string) (fs.File, error) {
	file, err := f.session.Open(f.resolvePath(name))
	if err != nil {
		return nil, err
	}
	return readableFile{file, bufio.NewReaderSize(file, filestore.TransferBufferBytes)}, nil
}

type writableFile struct {
	*sftp.File
	canSync bool
}

func (w writableFile) Sync() error {
	if !w.canSync {
		return nil
	}
	return w.File.Sync()
}

func (f *fileSystem) Create(name string) (filestore.WritableFile, error) {
	file, err := f.session.OpenFile(f.resolvePath(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC) // some servers refuse O_RDWR
	_, canSync := f.session.HasExtension(syncExtension)
	return writableFile{file, canSync}, err
}

func (f *fileSystem) MkdirAll(name string) error {
	if name == "." {
		return nil
	}
	return f.session.MkdirAll(f.resolvePath(name))
}

func (f *fileSystem) Rename(from, to string, mode filestore.RenameMode) error {
	source, target := f.resolvePath(from), f.resolvePath(to)
	sourceInfo, err := f.session.Lstat(source)
	if err != nil {
		return err
	}
	targetInfo, err := f.session.Lstat(target)
	hasTarget := err == nil
	switch {
	case hasTarget && targetInfo.IsDir():
		return errors.New("it is a directory")
	case hasTarget && mode == filestore.RenameExclusive: // some servers' plain rename overwrites
		return fs.ErrExist
	case hasTarget && filestore.IsTemporaryKey(from):
		f.advanceModificationTime(source, sourceInfo, targetInfo)
	}
	if _, isAtomic := f.session.HasExtension(atomicRenameExtension); isAtomic && mode != filestore.RenameExclusive {
		return f.session.PosixRename(source, target)
	}
	err = f.session.Rename(source, target)
	if !isServerResponse(err) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Version 3 of the protocol has no status for an existing target.
	if _, statErr := f.session.Lstat(target); statErr != nil {
		return err
	}
	return f.resolveExistingTarget(source, target, mode)
}

func (f *fileSystem) resolveExistingTarget(source, target string, mode filestore.RenameMode) error {
	switch mode {
	case filestore.RenameExclusive:
		return fs.ErrExist
	case filestore.RenameAtomic:
		return errors.New("the server cannot replace a file atomically, since it lacks the extension " + atomicRenameExtension)
	case filestore.RenameReplace:
	}
	if err := f.session.Remove(target); err != nil {
		return err
	}
	return f.session.Rename(source, target)
}

// advanceModificationTime gives a replacement a new etag, if it has the size of its target and was written within the same second.
func (f *fileSystem) advanceModificationTime(source string, sourceInfo, targetInfo fs.FileInfo) {
	if sourceInfo.Size() == targetInfo.Size() && !sourceInfo.ModTime().After(targetInfo.ModTime()) {
		advanced := targetInfo.ModTime().Add(time.Second)
		_ = f.session.Chtimes(source, advanced, advanced) // some servers do not set times
	}
}

func (f *fileSystem) Remove(name string) error { return f.session.Remove(f.resolvePath(name)) }

// RemoveUnchanged does not rename the file first, since an account may only have permission to delete.
func (f *fileSystem) RemoveUnchanged(name string, expected fs.FileInfo) error {
	info, err := f.Stat(name)
	if err != nil {
		return err
	}
	if filestore.FormatETag(info) != filestore.FormatETag(expected) {
		return filestore.ErrReplaced
	}
	return f.Remove(name)
}

func (*fileSystem) Describe(key string, info fs.FileInfo) filestore.Object {
	return filestore.DescribeFile(key, info)
}

func (*fileSystem) GetIdentity(info fs.FileInfo) string { return filestore.FormatETag(info) }

// ConvertError probes the session, since a lost connection appears as many different errors.
func (f *fileSystem) ConvertError(err error) error {
	switch {
	case err == nil || isServerResponse(err) || errors.As(err, new(*action.Error)):
		return err
	case f.ctx.Err() != nil:
		return f.ctx.Err()
	case f.session.isAlive():
		return err
	}
	return f.dialer.newUnavailableError("closed the connection: %v", err)
}

func (f *fileSystem) Close() error {
	f.release()
	return nil
}
