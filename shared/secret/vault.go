// Package secret gives secrets to connections and takes them out of text.
package secret

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/store"
)

// ErrMissing is what a Source returns, or wraps, for a secret that is not set.
var ErrMissing = errors.New("the secret is not set")

// Source is where secrets are kept. One that caches also has a method
// Refresh(name string), after which Get reads the name afresh.
type Source interface {
	Get(ctx context.Context, name string) (string, error)
	Put(ctx context.Context, name, value string) error
	// List returns the names in order.
	List(ctx context.Context) ([]string, error)
}

// Vault is the action.Secrets of a process.
type Vault struct {
	Redactor
	source Source
	rows   *store.Client
}

var _ action.Secrets = (*Vault)(nil)

// New returns a vault of source's secrets. Rotate and ShareToken coordinate processes through rows.
func New(source Source, rows *store.Client) *Vault { return &Vault{source: source, rows: rows} }

// Reveal returns a secret, and hides it from then on.
func (v *Vault) Reveal(ctx context.Context, name action.Secret) (string, error) {
	text, err := v.source.Get(ctx, string(name))
	if err != nil {
		return "", fmt.Errorf("secret %s: %w", name, err)
	}
	if text == "" {
		return "", fmt.Errorf("secret %s is empty", name)
	}
	v.Hide(text)
	return text, nil
}

// Rotate replaces a secret with what renew makes of its latest value.
func (v *Vault) Rotate(ctx context.Context, name action.Secret, renew func(current string) (string, error)) error {
	release, err := v.rows.Lock(ctx, string(name))
	if err != nil {
		return fmt.Errorf("locking secret %s: %w", name, err)
	}
	defer release()
	current, err := v.revealLatest(ctx, name)
	if err != nil {
		return err
	}
	renewed, err := renew(current)
	if err != nil || renewed == current || renewed == "" {
		return err
	}
	v.Hide(renewed)
	// The old value is spent, so the new one is stored even if the step's time is up.
	ctx = context.WithoutCancel(ctx)
	if err := v.source.Put(ctx, string(name), renewed); err != nil {
		return fmt.Errorf("secret %s was renewed but could not be stored, so it may have to be set again: %w", name, err)
	}
	digest := sha256.Sum256([]byte(current))
	_ = v.storeRow(ctx, buildSpentKey(name), digest[:], spentRetention) // without it, a reader only does not wait
	return nil
}

// Secrets Manager may return a replaced value for a moment, and a server that
// sees a refresh token twice may revoke the grant. So a row has the digest of
// the last value that was spent, and a reader that gets that value reads again.
const (
	spentRetention    = 10 * time.Minute
	staleReadInterval = 200 * time.Millisecond
	maxStaleReads     = 50
)

func buildSpentKey(name action.Secret) store.Key {
	return store.Key{Partition: "token/spent", Sort: string(name)}
}

// revealLatest is Reveal without any cache. If the spent value persists, a user has set it again.
func (v *Vault) revealLatest(ctx context.Context, name action.Secret) (string, error) {
	cache, isCached := v.source.(interface{ Refresh(name string) })
	if !isCached {
		return v.Reveal(ctx, name)
	}
	spent, err := v.rows.GetRow(ctx, buildSpentKey(name))
	for readCount := 1; err == nil; readCount++ {
		cache.Refresh(string(name))
		current, revealErr := v.Reveal(ctx, name)
		digest := sha256.Sum256([]byte(current))
		if revealErr != nil || spent == nil || !bytes.Equal(spent.Data, digest[:]) || readCount == maxStaleReads {
			return current, revealErr
		}
		err = v.rows.Clock.Sleep(ctx, staleReadInterval)
	}
	return "", fmt.Errorf("secret %s: %w", name, err)
}

func (v *Vault) storeRow(ctx context.Context, key store.Key, data []byte, retention time.Duration) error {
	row := store.Row{Key: key, Version: v.rows.Nonce(), Data: data, Expires: v.rows.Clock.Now().Add(retention)}
	_, err := v.rows.Write(ctx, store.InOrder, store.Write{Row: row})
	return err
}
