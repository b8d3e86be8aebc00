package engine

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// A backlog joins the queue, and then every job returns at once after downtime.
func TestLateJobsCannotExceedTheRate(t *testing.T) {
	const jobCount = 50
	limit, now := new(rateLimit), job.InstantOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	var slots, retryTimes []job.Instant
	request := func(retryAt job.Instant) {
		r := &slotRequest{interval: time.Second, canSuspend: true, retryAt: retryAt}
		limit.assignSlot(r, now)
		if r.isGranted {
			slots = append(slots, r.at)
		} else {
			retryTimes = append(retryTimes, r.at)
		}
	}
	for range jobCount {
		request(0)
	}
	now = now.Add(time.Hour)
	resumedAt := now
	for len(retryTimes) > 0 {
		retryAt := retryTimes[0]
		retryTimes, now = retryTimes[1:], max(now, retryAt)
		request(retryAt)
	}
	for i := 1; i < len(slots); i++ {
		if gap := slots[i].Sub(slots[i-1]); gap < time.Second {
			t.Errorf("slots %d and %d are %s apart, expected at least 1s", i-1, i, gap)
		}
	}
	if elapsed := slots[len(slots)-1].Sub(resumedAt); len(slots) != jobCount || elapsed > jobCount*time.Second {
		t.Errorf("%d slots took %s, expected %d in at most as many seconds", len(slots), elapsed, jobCount)
	}
}
