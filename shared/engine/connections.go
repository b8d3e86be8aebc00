package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxSecretStaleness is how often an open connection's secrets are compared with their current values.
	maxSecretStaleness = time.Second
	// connectionIdleTimeout is how long after its last use a connection is closed. A running statement still finishes.
	connectionIdleTimeout = time.Hour
)

// Connections caches open connections. Plans with the same settings share one.
type Connections struct {
	jobs      *jobStore
	directory string
	storage   action.StorageLocation
	secrets   action.Secrets
	entries   sync.Map // connectionKey to *connectionEntry
	// retired is the set of *connectionEntry that were replaced, and that a step may still be using.
	retired      sync.Map
	rateLimiters sync.Map // connection name to *rateLimiter
}

type connectionKey struct{ name, kind, definitionHash, zone, settings string }

type connectionEntry struct {
	mutex      sync.Mutex
	connection action.Connection
	// secrets are those that opening it read, which the connection has copied.
	secrets           map[action.Secret]string
	usedAt, checkedAt job.Instant
}

// Open returns the open connection for declared. It opens it on first use, and again after one of its secrets changes.
func (c *Connections) Open(ctx context.Context, declared *plan.Connection, zone *time.Location) (action.Connection, error) {
	settings, _, err := value.Encode(declared.Settings)
	if err != nil {
		return nil, err
	}
	cached, _ := c.entries.LoadOrStore(connectionKey{declared.Name, declared.Kind.Name, declared.Kind.DefinitionHash, zone.String(), string(settings)}, new(connectionEntry))
	entry := cached.(*connectionEntry)
	entry.mutex.Lock()
	defer entry.mutex.Unlock()
	now := c.jobs.now()
	if entry.connection != nil && now.Sub(entry.checkedAt).Abs() > maxSecretStaleness {
		entry.checkedAt = now
		if c.hasChangedSecret(ctx, entry) {
			c.retired.Store(&connectionEntry{connection: entry.connection, usedAt: now}, nil)
			entry.connection = nil
		}
	}
	entry.usedAt = now
	if entry.connection != nil {
		return entry.connection, nil
	}
	recorder := &secretRecorder{Secrets: c.secrets, revealed: map[action.Secret]string{}}
	connection, err := declared.Kind.Open(ctx, action.Host{Name: declared.Name, Dir: c.directory, Secrets: recorder, Zone: zone, Storage: c.storage}, declared.Settings)
	if err != nil {
		return nil, fmt.Errorf("connection %s: %w", declared.Name, err)
	}
	if limited, ok := connection.(action.RateLimited); ok && limited.GetRequestInterval() > 0 {
		limiter := c.getRateLimiter(declared.Name)
		limited.SetRateLimiter(func(ctx context.Context) error { return limiter.acquireSlot(ctx, limited.GetRequestInterval()) })
	}
	entry.connection, entry.checkedAt, entry.secrets, recorder.revealed = connection, now, recorder.revealed, nil
	return connection, nil
}

func (c *Connections) getRateLimiter(name string) *rateLimiter {
	limiter, _ := c.rateLimiters.LoadOrStore(name, &rateLimiter{jobs: c.jobs, name: name})
	return limiter.(*rateLimiter)
}

// hasChangedSecret is false for a secret that cannot be read, so that the open connection stays in use.
func (c *Connections) hasChangedSecret(ctx context.Context, entry *connectionEntry) bool {
	for name, opened := range entry.secrets {
		if current, err := c.secrets.Reveal(ctx, name); err == nil && current != opened {
			return true
		}
	}
	return false
}

// secretRecorder notes the secrets that are revealed while revealed is not nil.
type secretRecorder struct {
	action.Secrets
	revealed map[action.Secret]string
}

func (r *secretRecorder) Reveal(ctx context.Context, name action.Secret) (string, error) {
	text, err := r.Secrets.Reveal(ctx, name)
	if err == nil && r.revealed != nil {
		r.revealed[name] = text
	}
	return text, err
}

// CloseIdle closes the connections that have not been used for connectionIdleTimeout, such as those of edited settings.
func (c *Connections) CloseIdle() error {
	return c.closeUnusedSince(c.jobs.now().Add(-connectionIdleTimeout))
}

// Close closes every connection. No job may be running.
func (c *Connections) Close() error { return c.closeUnusedSince(math.MaxInt64) }

func (c *Connections) closeUnusedSince(cutoff job.Instant) error {
	var errs []error
	closeIfUnused := func(entry *connectionEntry) (isClosed bool) {
		entry.mutex.Lock()
		defer entry.mutex.Unlock()
		if entry.connection == nil || entry.usedAt > cutoff {
			return false
		}
		errs, entry.connection = append(errs, entry.connection.Close()), nil
		return true
	}
	for _, cached := range c.entries.Range {
		closeIfUnused(cached.(*connectionEntry))
	}
	for entry := range c.retired.Range {
		if closeIfUnused(entry.(*connectionEntry)) {
			c.retired.Delete(entry)
		}
	}
	return errors.Join(errs...)
}
