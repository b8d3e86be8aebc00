package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const (
	// maxClockGap is the longest time between two sweeps that is trusted at once.
	maxClockGap = time.Hour
	// clockProbation is how long the clock must stay ahead before a longer gap is trusted.
	clockProbation     = 24 * time.Hour
	clockWriteInterval = 10 * time.Minute
)

// clockRecord tracks the clock between sweeps. Downtime and a clock that is wrong
// look the same, so nothing is deleted on account of either until clockProbation ends.
type clockRecord struct {
	SeenAt job.Instant `cbor:"1,keyasint"`
	// Untrusted is the sum of the gaps since FirstGapAt.
	Untrusted  time.Duration `cbor:"2,keyasint,omitempty"`
	FirstGapAt job.Instant   `cbor:"3,keyasint,omitempty"`
}

// observe reports whether the record must be stored.
func (c *clockRecord) observe(now job.Instant) bool {
	before, gap := *c, now.Sub(cmp.Or(c.SeenAt, now))
	if gap < 0 {
		c.Untrusted += gap
	}
	if c.Untrusted <= 0 || now.Sub(c.FirstGapAt) >= clockProbation {
		c.Untrusted, c.FirstGapAt = 0, 0
	}
	if gap > maxClockGap {
		c.Untrusted, c.FirstGapAt = c.Untrusted+gap, cmp.Or(c.FirstGapAt, now)
	}
	if *c == before && c.SeenAt != 0 && gap.Abs() < clockWriteInterval {
		return false
	}
	c.SeenAt = now
	return true
}

// GetTrustedTime returns the time up to which expired data may be deleted.
func (s *Sweeper) GetTrustedTime(ctx context.Context) (job.Instant, error) {
	now := s.jobs.now()
	record, err := store.Modify(ctx, s.jobs.rows, job.ClockKey, time.Time{}, func(record *clockRecord) bool { return record.observe(now) })
	if err != nil {
		return 0, err
	}
	return now.Add(-record.Untrusted), nil
}
