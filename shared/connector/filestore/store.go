// Package filestore declares the interface of a file store, and implements the
// actions and the poll that every kind of store has.
package filestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Store is an open connection to files. Its methods return fs.ErrNotExist for a
// missing file, and fs.ErrExist for one that must not be replaced. A method that
// writes calls action.BeginEffect immediately before its change becomes visible.
type Store interface {
	action.Connection
	// NormalizePath returns the canonical form of a key or a prefix.
	NormalizePath(keyOrPrefix string) string
	// List yields files in the byte order of their keys. Unless isRecursive, it
	// omits the keys that have a slash after prefix.
	List(ctx context.Context, prefix string, isRecursive bool) iter.Seq2[Object, error]
	Get(ctx context.Context, key string, expected Precondition) (Object, Download, error)
	Put(ctx context.Context, key string, content io.Reader, write Write) error
	// Copy returns the version that it copied.
	Copy(ctx context.Context, from, to string, expected Precondition, write Write) (version string, _ error)
	// Delete returns nil for a missing file.
	Delete(ctx context.Context, key string, expected Precondition, write Write) error
	// Move runs one idempotent phase of a move. state is "" in the first. The caller
	// makes nextState durable and passes it to the next phase, unless it is "".
	Move(ctx context.Context, from, to string, expected Precondition, state string, write Write) (nextState string, _ error)
	// Append atomically replaces key with the output of merge. It keeps a receipt,
	// so a call with the write.Token of an applied call changes nothing.
	Append(ctx context.Context, key string, merge MergeFunc, write Write) error
	// RevokeAppend releases any lock that an interrupted Append with write.Token holds.
	RevokeAppend(ctx context.Context, key string, write Write) error
	// DeleteReceipt deletes the receipt of Append.
	DeleteReceipt(ctx context.Context, key string, write Write) error
	// GetCurrentTime returns a lower bound for the ArrivedAt of files that are stored from now on.
	GetCurrentTime() time.Time
	// GetLocation identifies the bucket or directory. Poll cursors store it.
	GetLocation() string
	// NewEntry returns object as an entry of listing.
	NewEntry(object *Object, listing *Listing) action.Entry
}

// Write has the parameters of a write.
type Write struct {
	// Token is the same in every attempt of a step, and differs between steps.
	Token        string
	IsIdempotent bool
	// ContentType applies to Put, and to an Append that creates the file.
	ContentType string
	// IsExclusive makes Put return fs.ErrExist instead of replacing a file.
	IsExclusive bool
}

// MergeFunc writes existing and then the appended content to output. It may be called repeatedly.
type MergeFunc func(output io.Writer, existing io.Reader) error

// Download is the content of a file.
type Download interface {
	io.ReadCloser
	// GetVersion returns the version for a Precondition. It is valid after Read has returned io.EOF.
	GetVersion() string
}

// Object is the metadata of a file.
type Object struct {
	Key, ETag, ContentType string
	Size                   int64
	ModifiedAt             time.Time
	// ArrivedAt is when the file got its key, which is after ModifiedAt for a renamed file.
	ArrivedAt time.Time
	// Inode is zero outside a local directory.
	Inode uint64
	// HasInvalidName is true if the path is not valid UTF-8. Key is then escaped, and cannot be opened.
	HasInvalidName bool
}

var (
	objectType = value.RecordOf(
		value.Field{Name: "key", Type: value.StringType},
		value.Field{Name: "name", Type: value.StringType},
		value.Field{Name: "size", Type: value.IntegerType},
		value.Field{Name: "modified_at", Type: value.TimeType},
		value.Field{Name: "etag", Type: value.StringType},
	)
	objectShape = value.NewShape(objectType.FieldNames()...)
)

func (o *Object) buildRecord() *value.Record {
	return objectShape.Record(value.String(o.Key), value.String(path.Base(o.Key)), value.Int(o.Size), value.Time{Time: o.ModifiedAt.UTC()}, value.String(o.ETag))
}

// The errors of a Store that have an HTTP status, besides those of io/fs.
var (
	ErrETagMismatch = errors.New("the etag is not if_etag")
	ErrReplaced     = errors.New("the file has been replaced")
	// ErrChangedDuringMove is returned for a source that changed between two phases of Move.
	ErrChangedDuringMove = errors.New("the file changed during the move")
	// ErrBeingWritten is returned for a file that is open for writing, or that is modified during a read.
	ErrBeingWritten = errors.New("the file is being written")
)

// Errorf returns an error that wraps no other, so that it cannot match fs.ErrNotExist.
// The action that receives it sets its type to the connector's name.
func Errorf(format string, args ...any) error {
	return &action.Error{Message: fmt.Sprintf(format, args...)}
}
