package engine

import (
	"context"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// GetLastSuccess returns the scheduled time of recipe's latest scheduled job that succeeded, or zero.
func (c *Client) GetLastSuccess(ctx context.Context, recipe string) (job.Instant, error) {
	return c.jobs.advanceLastSuccess(ctx, recipe, 0)
}

// advanceLastSuccess stores scheduledAt if it is later than recipe's last success, and returns the later of the two.
func (s *jobStore) advanceLastSuccess(ctx context.Context, recipe string, scheduledAt job.Instant) (job.Instant, error) {
	last, err := store.Modify(ctx, s.rows, job.BuildLastSuccessKey(recipe), time.Time{}, func(last *job.Instant) bool {
		if last.Sub(s.now()) > deliveryTimeout { // a clock that was ahead wrote it
			*last = 0
		}
		isLater := scheduledAt > *last
		*last = max(*last, scheduledAt)
		return isLater
	})
	if err != nil {
		return 0, err
	}
	return *last, nil
}

func isScheduledSuccess(j *job.Job) bool {
	return j.Status == job.Succeeded && j.Cause.Kind == job.CauseSchedule
}

func (s *jobStore) recordScheduledSuccess(ctx context.Context, j *job.Job) error {
	scheduledAt, err := time.Parse(time.RFC3339, j.Cause.Name)
	if err == nil {
		_, err = s.advanceLastSuccess(ctx, j.Recipe, job.InstantOf(scheduledAt))
	}
	return err
}

// refreshLastSuccess sets `last_success_at` in the input of a scheduled job that
// is about to start, since earlier jobs may have succeeded while it was queued.
func (s *jobStore) refreshLastSuccess(ctx context.Context, j *job.Job) error {
	last, err := s.advanceLastSuccess(ctx, j.Recipe, 0)
	if err != nil || last == 0 {
		return err
	}
	values := s.openValues(ctx, j)
	input, err := values.LoadValue(j.Input)
	event, _ := input.(*value.Record)
	scheduledAt, ok := event.Get("scheduled_at").(value.Time)
	if err != nil || !ok || last >= job.InstantOf(scheduledAt.Time) {
		return err
	}
	j.Input, err = values.StoreValue(event.Clone().Set("last_success_at", value.Time{Time: last.Time().In(scheduledAt.Location())}))
	return err
}
