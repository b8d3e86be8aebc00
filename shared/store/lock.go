package store

import (
	"context"
	"fmt"
	"time"
)

const (
	lockDuration     = time.Minute
	lockPollInterval = 50 * time.Millisecond
	lockRowRetention = 24 * time.Hour
)

// lockRecord is the data of a lock's row. CBOR key 2 is reserved.
type lockRecord struct {
	Token uint64 `cbor:"1,keyasint,omitempty"`
	// Deadline is in Unix microseconds. It is 0 after a release.
	Deadline int64 `cbor:"3,keyasint,omitempty"`
}

// Lock blocks until it acquires the cross-process lock called name, or ctx is
// done. The lock expires after one minute if release is not called.
func (c *Client) Lock(ctx context.Context, name string) (release func(), err error) {
	key, token := Key{"lock", name}, c.Nonce()
	for {
		now := c.Clock.Now().Truncate(time.Microsecond).UTC()
		current, err := Modify(ctx, c, key, now.Add(lockRowRetention), func(record *lockRecord) bool {
			if record.Deadline > now.UnixMicro() {
				return false
			}
			*record = lockRecord{Token: token, Deadline: now.Add(lockDuration).UnixMicro()}
			return true
		})
		if err != nil {
			return nil, err
		}
		if current.Token == token {
			break
		}
		err = c.Clock.Sleep(ctx, lockPollInterval)
		if err != nil {
			return nil, fmt.Errorf("waiting for lock %q, which another job holds: %w", name, err)
		}
	}
	return func() {
		// The error is ignored because an unreleased lock expires at its Deadline.
		_, _ = Modify(context.WithoutCancel(ctx), c, key, c.Clock.Now(), func(record *lockRecord) bool {
			record.Deadline = 0
			return record.Token == token
		})
	}, nil
}
