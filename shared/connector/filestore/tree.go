package filestore

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/tadka/tadka/shared/action"
)

// Tree implements the file operations of a Store on a FileSystem.
type Tree struct {
	// Mount returns the file system for one operation, which ends if ctx does.
	Mount func(ctx context.Context) (FileSystem, error)
}

// TransferBufferBytes lets a remote file system have many requests in flight for one read or write.
const TransferBufferBytes = 1 << 20

// operation is one call of a Tree's method.
type operation struct {
	FileSystem
	ctx   context.Context
	write Write
	// hasBegunEffect is set once the change may have been sent.
	hasBegunEffect bool
}

func (t Tree) startOperation(ctx context.Context, write Write, keys ...string) (*operation, error) {
	fileSystem, err := t.Mount(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		err := fileSystem.CheckKey(key)
		if err == nil {
			err = checkNameEncoding(fileSystem, key)
		}
		if err != nil {
			return nil, cmp.Or(fileSystem.ConvertError(err), fileSystem.Close())
		}
	}
	return &operation{FileSystem: fileSystem, ctx: ctx, write: write}, nil
}

// runOperation mounts the file system, checks keys, and calls run.
func (t Tree) runOperation(ctx context.Context, write Write, keys []string, run func(*operation) error) error {
	o, err := t.startOperation(ctx, write, keys...)
	if err != nil {
		return err
	}
	defer o.Close()
	err = o.ConvertError(run(o))
	if isUnavailable(err) && o.hasBegunEffect && !write.IsIdempotent {
		return action.Errorf(action.TypeUnknown, "%v; the change may or may not have been applied", err)
	}
	return err
}

func isUnavailable(err error) bool {
	failure, isTyped := errors.AsType[*action.Error](err)
	return isTyped && failure.IsUnavailable
}

// beginEffect waits for other processes' appends to keys, which would undo the change.
func (o *operation) beginEffect(keys ...string) error {
	for _, key := range keys {
		if err := o.waitForAppends(key); err != nil {
			return err
		}
	}
	err := action.BeginEffect(o.ctx)
	o.hasBegunEffect = err == nil
	return err
}

// Test implements action.Connection.
func (t Tree) Test(ctx context.Context) error {
	return t.runOperation(ctx, Write{}, nil, func(o *operation) error {
		_, err := o.Stat(".")
		return err
	})
}

func (o *operation) openFile(key string, expected Precondition) (*VerifiedFile, error) {
	info, err := o.Stat(key)
	if err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	file, err := o.Open(key)
	if err != nil {
		return nil, err
	}
	return NewVerifiedFile(o.ctx, file, expected)
}

// verifyFile returns the metadata of key if it satisfies expected.
func (o *operation) verifyFile(key string, expected Precondition) (fs.FileInfo, error) {
	file, err := o.openFile(key, expected)
	if err != nil {
		return nil, err
	}
	if expected.Version != "" {
		_, err = io.Copy(io.Discard, file)
	}
	return file.info, cmp.Or(err, file.Close())
}

// treeDownload keeps its file system mounted until Close.
type treeDownload struct {
	*VerifiedFile
	fileSystem FileSystem
}

func (d treeDownload) Read(buffer []byte) (int, error) {
	length, err := d.VerifiedFile.Read(buffer)
	if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a lost connection
		return length, err
	}
	return length, d.fileSystem.ConvertError(err)
}

func (d treeDownload) Close() error { return errors.Join(d.VerifiedFile.Close(), d.fileSystem.Close()) }

// Get implements Store.
func (t Tree) Get(ctx context.Context, key string, expected Precondition) (Object, Download, error) {
	o, err := t.startOperation(ctx, Write{}, key)
	if err != nil {
		return Object{}, nil, err
	}
	file, err := o.openFile(key, expected)
	if err != nil {
		return Object{}, nil, cmp.Or(o.ConvertError(err), o.Close())
	}
	return o.Describe(key, file.info), treeDownload{file, o.FileSystem}, nil
}

// Put implements Store.
func (t Tree) Put(ctx context.Context, key string, content io.Reader, write Write) error {
	return t.runOperation(ctx, write, []string{key}, func(o *operation) error { return o.putFile(key, content) })
}

func buildSiblingKey(key, suffix string) string {
	return path.Join(path.Dir(key), TemporaryPrefix+suffix)
}

func (o *operation) createParent(key string) error {
	if err := o.MkdirAll(path.Dir(key)); err != nil {
		return o.describeFailure(err, "the directory of %s cannot be created", key)
	}
	return nil
}

// describeFailure names the file of a failed write, and hides any fs.ErrNotExist in err.
func (o *operation) describeFailure(err error, format, key string) error {
	err = o.ConvertError(err)
	if errors.As(err, new(*action.Error)) {
		return err
	}
	return Errorf(format+": %v", key, err)
}

// writeDurably closes file once the output of write is on disk.
func writeDurably(file WritableFile, write func(io.Writer) error) error {
	// The wrapper hides ReadFrom, which would bypass the buffer.
	buffer := bufio.NewWriterSize(struct{ io.Writer }{file}, TransferBufferBytes)
	err := write(buffer)
	if err == nil {
		err = cmp.Or(buffer.Flush(), file.Sync())
	}
	return cmp.Or(err, file.Close())
}

func (o *operation) putFile(key string, content io.Reader) error {
	if err := o.createParent(key); err != nil {
		return err
	}
	// An attempt after a crash has the same token, and so replaces the incomplete file. That
	// file may also be a hard link to key, from a RenameExclusive, and must not be truncated.
	temporaryKey := buildSiblingKey(key, o.write.Token)
	_ = o.Remove(temporaryKey) // usually there is none
	file, err := o.Create(temporaryKey)
	if err != nil {
		return o.describeFailure(err, "a temporary file for %s cannot be created", key)
	}
	err = writeDurably(file, func(output io.Writer) error {
		_, err := io.Copy(output, content)
		return err
	})
	if err == nil {
		err = o.publishFile(temporaryKey, key)
	}
	if err != nil {
		_ = o.Remove(temporaryKey) // List omits it if it remains
	}
	return err
}

func (o *operation) publishFile(temporaryKey, key string) error {
	if err := o.beginEffect(key); err != nil {
		return err
	}
	mode := RenameReplace
	if o.write.IsExclusive {
		mode = RenameExclusive
	}
	err := o.Rename(temporaryKey, key, mode)
	if err == nil || o.write.IsExclusive && errors.Is(err, fs.ErrExist) {
		return err
	}
	return o.describeFailure(err, "%s cannot be written", key)
}

// Copy implements Store.
func (t Tree) Copy(ctx context.Context, from, to string, expected Precondition, write Write) (version string, err error) {
	err = t.runOperation(ctx, write, []string{from, to}, func(o *operation) (err error) {
		version, err = o.copyFile(from, to, expected)
		return err
	})
	return version, err
}

func (o *operation) copyFile(from, to string, expected Precondition) (version string, _ error) {
	file, err := o.openFile(from, expected)
	if err != nil {
		return "", err
	}
	defer file.Close()
	err = o.putFile(to, file)
	return file.GetVersion(), err
}

// Delete implements Store.
func (t Tree) Delete(ctx context.Context, key string, expected Precondition, write Write) error {
	return t.runOperation(ctx, write, []string{key}, func(o *operation) error { return IgnoreNotExist(o.deleteFile(key, expected)) })
}

func (o *operation) deleteFile(key string, expected Precondition) error {
	info, err := o.Lstat(key)
	if err != nil || info.IsDir() {
		return err
	}
	isConditional := expected != Precondition{}
	if isConditional {
		info, err = o.verifyFile(key, expected)
	}
	if err == nil {
		err = o.beginEffect(key)
	}
	switch {
	case err != nil:
		return err
	case isConditional:
		return o.RemoveUnchanged(key, info)
	}
	return o.Remove(key)
}

// IgnoreNotExist returns nil if err is fs.ErrNotExist, and otherwise err.
func IgnoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
