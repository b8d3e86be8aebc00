package store

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrNoBlob is wrapped by the error for a blob that does not exist.
var ErrNoBlob = errors.New("no such blob")

// BlobKey identifies a blob. Both parts must be valid in a file name.
type BlobKey struct{ Owner, Name string }

// Blobs is durable storage for byte streams. Each blob is retained at least
// until expires, or indefinitely if expires is zero.
type Blobs interface {
	Put(ctx context.Context, key BlobKey, r io.Reader, expires time.Time) error
	Get(ctx context.Context, key BlobKey) (io.ReadCloser, error)
	// Copy is idempotent. If from equals to, it renews the expiry.
	Copy(ctx context.Context, from, to BlobKey, expires time.Time) error
	// List returns the names of owner's blobs.
	List(ctx context.Context, owner string) ([]string, error)
	// Delete removes all of owner's blobs.
	Delete(ctx context.Context, owner string) error
}
