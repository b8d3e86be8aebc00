package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// A connection's rate limit is one row with two times. Last is the latest slot that
// was granted, and alone enforces the rate. Tail is the end of the queue of jobs
// that suspended. An entry in that queue is only a retry time, so jobs that
// resume late, as after downtime, cannot send in a burst.

const (
	// maxInProcessSlotWait is the longest wait for a slot during which a job keeps its worker.
	maxInProcessSlotWait = 2 * time.Second
	slotPollInterval     = time.Millisecond
)

// rateLimit is the stored state of a connection's limit.
type rateLimit struct {
	Interval  time.Duration `cbor:"1,keyasint"`
	Last      job.Instant   `cbor:"2,keyasint"`
	Tail      job.Instant   `cbor:"3,keyasint"`
	UpdatedAt job.Instant   `cbor:"4,keyasint"`
}

// slotRequest asks for the time at which one request may be sent.
type slotRequest struct {
	// interval is the connection's. It is zero to remove a cancelled job's queue entry.
	interval time.Duration
	// canSuspend is set if the job can suspend and join the queue instead.
	canSuspend bool
	// retryAt and hasLostSlot are the job's Deferral.SlotAt and HasLostSlot.
	retryAt     job.Instant
	hasLostSlot bool

	// at is a granted slot if isGranted, and otherwise the job's new retry time.
	at                   job.Instant
	isGranted, keepsRank bool
	err                  error
	isDone               atomic.Bool
}

// assignSlot answers request, and advances the limit.
func (l *rateLimit) assignSlot(request *slotRequest, now job.Instant) {
	if request.interval == 0 {
		l.Tail = l.Tail.Add(-l.Interval)
		return
	}
	if request.interval != l.Interval {
		l.Interval, l.Tail = request.interval, 0
	}
	slot := max(now, l.Last.Add(l.Interval))
	if now.Sub(l.Last) > 2*l.Interval+maxInProcessSlotWait { // the queue is not moving, so its jobs were cancelled or paused
		l.Tail = 0
	}
	isFirstInQueue := request.retryAt != 0 || l.Tail.Sub(now) <= maxInProcessSlotWait
	request.isGranted = !request.canSuspend || (isFirstInQueue && slot.Sub(now) <= maxInProcessSlotWait)
	request.keepsRank = !request.isGranted && request.retryAt != 0 && !request.hasLostSlot && now.Sub(request.retryAt) <= maxInProcessSlotWait
	switch {
	case request.isGranted:
		request.at, l.Last = slot, slot
		if request.retryAt == 0 && l.Tail > now {
			l.Tail = l.Tail.Add(l.Interval)
		}
	case request.keepsRank: // a job that came on time keeps its rank once
		request.at = slot
	default:
		l.Tail = max(slot, l.Tail.Add(l.Interval))
		request.at = l.Tail
	}
}

// rateLimiter is this process's access to one connection's limit. Requests that
// arrive together share one write.
type rateLimiter struct {
	jobs *jobStore
	name string

	mutex     sync.Mutex
	pending   []*slotRequest
	isWriting bool
}

// acquireSlot waits until the connection may send one request. Inside a job, the step's gate decides how.
func (r *rateLimiter) acquireSlot(ctx context.Context, interval time.Duration) error {
	if gate, isInJob := action.GetEffectGate(ctx).(*effectGate); isInJob {
		return gate.waitForSlot(ctx, r, interval)
	}
	request := &slotRequest{interval: interval}
	if err := r.submit(ctx, request); err != nil {
		return err
	}
	return r.jobs.rows.Clock.Sleep(ctx, request.at.Sub(r.jobs.now()))
}

// releaseQueueEntry shortens the queue by one entry.
func (r *rateLimiter) releaseQueueEntry(ctx context.Context) error {
	return r.submit(ctx, new(slotRequest))
}

// submit answers request. It polls instead of blocking, so that it also runs on a virtual clock.
func (r *rateLimiter) submit(ctx context.Context, request *slotRequest) error {
	r.mutex.Lock()
	r.pending = append(r.pending, request)
	r.mutex.Unlock()
	for !request.isDone.Load() {
		if r.writePending(ctx) {
			continue
		}
		if err := r.jobs.rows.Clock.Sleep(ctx, slotPollInterval); err != nil {
			return err
		}
	}
	return request.err
}

// writePending answers the pending requests with one write. It returns false if another goroutine is writing.
func (r *rateLimiter) writePending(ctx context.Context) bool {
	r.mutex.Lock()
	if r.isWriting || len(r.pending) == 0 {
		r.mutex.Unlock()
		return false
	}
	batch := r.pending
	r.pending, r.isWriting = nil, true
	r.mutex.Unlock()

	_, err := store.Modify(context.WithoutCancel(ctx), r.jobs.rows, job.BuildRateLimitKey(r.name), time.Time{}, func(limit *rateLimit) bool {
		now := r.jobs.now()
		if limit.UpdatedAt.Sub(now) > deliveryTimeout { // the clock was set back
			*limit = rateLimit{}
		}
		for _, request := range batch {
			limit.assignSlot(request, now)
		}
		limit.UpdatedAt = now
		return true
	})
	for _, request := range batch {
		request.err = err
		request.isDone.Store(true)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.isWriting = false
	return true
}
