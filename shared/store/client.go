package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// maxWriteAttempts bounds the attempts of one Write. Too few would turn a
// completed effect into an unknown outcome after a transient failure.
const maxWriteAttempts = 6

// ErrConflict is returned by CompareAndSwap when a write's condition fails.
var ErrConflict = errors.New("write condition failed")

// Client is a Store that retries failed writes and generates row versions.
// It is safe for concurrent use if its fields are.
type Client struct {
	Store Store
	Clock Clock
	// Nonce generates row versions and lock tokens.
	Nonce func() uint64
}

// NewClient returns a client of s. A nil clock defaults to SystemClock, and a
// nil nonce to rand.Uint64.
func NewClient(s Store, clock Clock, nonce func() uint64) *Client {
	if clock == nil {
		clock = SystemClock{}
	}
	if nonce == nil {
		nonce = rand.Uint64
	}
	return &Client{Store: s, Clock: clock, Nonce: nonce}
}

// Get calls Store.Get.
func (c *Client) Get(ctx context.Context, keys ...Key) ([]*Row, error) {
	return c.Store.Get(ctx, keys...)
}

// Query calls Store.Query.
func (c *Client) Query(ctx context.Context, q Query) ([]*Row, error) { return c.Store.Query(ctx, q) }

// GetRow returns the row at key, or nil if it is absent.
func (c *Client) GetRow(ctx context.Context, key Key) (*Row, error) {
	rows, err := c.Store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// Write calls Store.Write and retries errors with exponential backoff. A retry
// is idempotent because each row's Version is a nonce.
func (c *Client) Write(ctx context.Context, mode Mode, writes ...Write) ([]Outcome, error) {
	for attempt := 1; ; attempt++ {
		outcomes, err := c.Store.Write(ctx, mode, writes...)
		if err == nil {
			return outcomes, nil
		}
		if attempt == maxWriteAttempts || c.Clock.Sleep(ctx, 25*time.Millisecond<<attempt) != nil {
			return nil, fmt.Errorf("writing to the job store: %w", err)
		}
	}
}

// CompareAndSwap applies writes atomically. It returns ErrConflict if any condition fails.
func (c *Client) CompareAndSwap(ctx context.Context, writes ...Write) error {
	outcomes, err := c.Write(ctx, Atomic, writes...)
	if FindConflict(outcomes) >= 0 {
		return ErrConflict
	}
	return err
}

// BuildReplacement returns a Put of row with a new Version. Its condition is that
// the stored row still has old.Version, or is absent if old is nil.
func (c *Client) BuildReplacement(old *Row, row Row) Write {
	row.Version = c.Nonce()
	if old == nil {
		return Write{Row: row, If: IfAbsent}
	}
	return Write{Row: row, If: IfVersion, Expect: old.Version}
}

// Modify updates the T stored at key by compare-and-swap and returns its final
// value. change receives the zero T for an absent row, and is called again after
// each conflict. If change returns false, nothing is written.
func Modify[T any](ctx context.Context, c *Client, key Key, expires time.Time, change func(*T) bool) (*T, error) {
	old, err := c.GetRow(ctx, key)
	if err != nil {
		return nil, err
	}
	for {
		data := new(T)
		if old != nil {
			err = Unmarshal(old.Data, data)
			if err != nil {
				return nil, err
			}
		}
		if !change(data) {
			return data, nil
		}
		outcomes, err := c.Write(ctx, Atomic, c.BuildReplacement(old, Row{Key: key, Data: Marshal(data), Expires: expires}))
		if err != nil {
			return nil, err
		}
		if !outcomes[0].Conflict {
			return data, nil
		}
		old = outcomes[0].Row
	}
}

// FindConflict returns the index of the first outcome with Conflict set, or -1.
func FindConflict(outcomes []Outcome) int {
	return slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Conflict })
}
