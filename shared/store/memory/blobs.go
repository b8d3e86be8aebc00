package memory

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/store"
)

// Blobs implements store.Blobs. Its zero value is empty and ready.
type Blobs struct {
	mu     sync.Mutex
	owners map[string]map[string]blob
}

type blob struct {
	data    []byte
	expires time.Time
}

// Put implements store.Blobs.
func (b *Blobs) Put(_ context.Context, key store.BlobKey, r io.Reader, expires time.Time) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.owners == nil {
		b.owners = map[string]map[string]blob{}
	}
	if b.owners[key.Owner] == nil {
		b.owners[key.Owner] = map[string]blob{}
	}
	b.owners[key.Owner][key.Name] = blob{data, expires}
	return nil
}

// Get implements store.Blobs.
func (b *Blobs) Get(_ context.Context, key store.BlobKey) (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	found, ok := b.owners[key.Owner][key.Name]
	if !ok {
		return nil, fmt.Errorf("%w: %s/%s", store.ErrNoBlob, key.Owner, key.Name)
	}
	return io.NopCloser(bytes.NewReader(found.data)), nil
}

// Copy implements store.Blobs.
func (b *Blobs) Copy(ctx context.Context, from, to store.BlobKey, expires time.Time) error {
	r, err := b.Get(ctx, from)
	if err != nil {
		return err
	}
	return b.Put(ctx, to, r, expires)
}

// List implements store.Blobs.
func (b *Blobs) List(_ context.Context, owner string) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.owners[owner])), nil
}

// Delete implements store.Blobs.
func (b *Blobs) Delete(_ context.Context, owner string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.owners, owner)
	return nil
}

// Expire deletes the blobs whose time has come.
func (b *Blobs) Expire(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, blobs := range b.owners {
		maps.DeleteFunc(blobs, func(_ string, one blob) bool { return !one.expires.IsZero() && one.expires.Before(now) })
	}
}
