package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
)

// defaultSettle replaces filestore.DefaultSettle for a file that is known to have no writer.
const defaultSettle = 10 * time.Second

type entry struct {
	*filestore.Object
	directory string
	settle    *time.Duration
}

func (s store) NewEntry(object *filestore.Object, listing *filestore.Listing) action.Entry {
	return entry{Object: object, directory: s.directory, settle: listing.Settle}
}

func (e entry) GetFingerprint() string { return formatFingerprint(*e.Object) }

func formatFingerprint(object filestore.Object) string {
	return fmt.Sprint(object.Inode, "/", object.ArrivedAt.UnixNano(), "/", object.ETag)
}

func (e entry) openFile() (*os.File, error) {
	fileSystem, err := OpenFileSystem(e.directory)
	if err != nil {
		return nil, err
	}
	defer fileSystem.Close()
	info, err := fileSystem.Stat(e.Key)
	if err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	return fileSystem.Root.Open(e.Key)
}

func (e entry) IsComplete() (bool, error) {
	status := writerUnknown
	file, err := e.openFile()
	switch {
	case err == nil:
		defer file.Close()
		status = detectWriter(file)
	case errors.Is(err, fs.ErrNotExist) && !e.HasInvalidName:
		return false, nil
	case !errors.Is(err, fs.ErrPermission) && !e.HasInvalidName:
		return false, err
	}
	settle := defaultSettle
	if e.settle != nil {
		settle = *e.settle
	} else if status == writerUnknown {
		settle = filestore.DefaultSettle
	}
	return status != writerPresent && e.HasSettled(settle), nil
}

// ReadVersion combines the file's birth time with a hash of its content. An unreadable
// file is delivered with its fingerprint instead, so that its job reports the error.
func (e entry) ReadVersion(ctx context.Context) (string, error) {
	var verified *filestore.VerifiedFile
	file, err := e.openFile()
	if err == nil {
		verified, err = filestore.NewVerifiedFile(ctx, file, filestore.Precondition{})
	}
	if err == nil {
		defer verified.Close()
		_, err = io.Copy(io.Discard, verified)
	}
	switch {
	case errors.Is(err, fs.ErrPermission), e.HasInvalidName:
		return e.GetFingerprint(), nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, filestore.ErrBeingWritten):
		return "", nil
	case err != nil:
		return "", err
	case formatFingerprint(FileSystem{}.Describe(e.Key, verified.GetInfo())) != e.GetFingerprint():
		return "", nil
	}
	return fmt.Sprint(getBirthTime(file, verified.GetInfo()).UnixNano(), "/", verified.GetVersion()), nil
}
