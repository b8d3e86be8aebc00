package filestore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/connector/content"
)

// FileSystem is a directory tree, open for one operation of a Tree. Names are keys.
type FileSystem interface {
	// CheckKey returns an error if key is malformed or resolves outside the tree.
	CheckKey(key string) error
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	// ReadDir does not follow the symbolic links among the entries.
	ReadDir(name string) ([]fs.FileInfo, error)
	// Open returns ErrBeingWritten for a file that is known to be open for writing.
	Open(name string) (fs.File, error)
	Create(name string) (WritableFile, error)
	MkdirAll(name string) error
	Rename(from, to string, mode RenameMode) error
	// Remove removes a file or an empty directory.
	Remove(name string) error
	// RemoveUnchanged returns ErrReplaced instead of removing a file that is no longer the one of info.
	RemoveUnchanged(name string, info fs.FileInfo) error
	// Describe returns DescribeFile(key, info), with any further metadata.
	Describe(key string, info fs.FileInfo) Object
	// GetIdentity returns a value that a rename preserves, and that other changes to the file do not.
	GetIdentity(info fs.FileInfo) string
	// ConvertError returns the error to report for err, which may be nil.
	ConvertError(err error) error
	Close() error
}

// WritableFile is a file that FileSystem.Create has opened.
type WritableFile interface {
	io.WriteCloser
	Chmod(mode fs.FileMode) error
	Sync() error
}

// RenameMode says how FileSystem.Rename treats an existing target.
type RenameMode int

const (
	// RenameExclusive returns fs.ErrExist.
	RenameExclusive RenameMode = iota
	// RenameReplace replaces it, and removes it first if the file system has no atomic rename.
	RenameReplace
	// RenameAtomic replaces it atomically, or returns an error.
	RenameAtomic
)

// DescribeFile returns the metadata that every file system has.
func DescribeFile(key string, info fs.FileInfo) Object {
	return Object{
		Key: escapeInvalidBytes(key), Size: info.Size(), ContentType: content.GuessType(key), ModifiedAt: info.ModTime(), ArrivedAt: info.ModTime(),
		ETag: FormatETag(info), HasInvalidName: !utf8.ValidString(key),
	}
}

// FormatETag returns the etag of a file in a file system.
func FormatETag(info fs.FileInfo) string {
	return fmt.Sprintf("%x-%x", info.ModTime().UnixNano(), info.Size())
}

// VerifiedFile is a Download. Its Read returns an error instead of io.EOF if
// the file was modified meanwhile, or if its version is not the expected one.
type VerifiedFile struct {
	ctx             context.Context
	file            fs.File
	info            fs.FileInfo
	digest          hash.Hash
	readSize        int64
	expectedVersion string
}

// NewVerifiedFile reads file until ctx ends. It closes file if it returns an error.
func NewVerifiedFile(ctx context.Context, file fs.File, expected Precondition) (*VerifiedFile, error) {
	info, err := file.Stat()
	if err == nil {
		err = expected.CheckETag(FormatETag(info))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &VerifiedFile{ctx: ctx, file: file, info: info, digest: sha256.New(), expectedVersion: expected.Version}, nil
}

func (f *VerifiedFile) Read(buffer []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	length, err := f.file.Read(buffer)
	f.digest.Write(buffer[:length])
	f.readSize += int64(length)
	if !errors.Is(err, io.EOF) {
		return length, err
	}
	info, err := f.file.Stat()
	switch {
	case err != nil:
		return length, err
	case FormatETag(info) != FormatETag(f.info):
		return length, ErrBeingWritten
	case f.readSize < info.Size():
		return length, Errorf("%s ended after %d bytes, but its size is %d", info.Name(), f.readSize, info.Size())
	case f.expectedVersion != "" && f.expectedVersion != f.GetVersion():
		return length, ErrReplaced
	}
	return length, io.EOF
}

// Close closes the file.
func (f *VerifiedFile) Close() error { return f.file.Close() }

// GetInfo returns the file's metadata from before the first Read.
func (f *VerifiedFile) GetInfo() fs.FileInfo { return f.info }

// GetVersion implements Download.
func (f *VerifiedFile) GetVersion() string { return hex.EncodeToString(f.digest.Sum(nil)[:16]) }
