package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxSlotLateness is how late a request may still use its slot. Later, the slots of a stalled process would be used together.
	maxSlotLateness = 200 * time.Millisecond
	maxMissedSlots  = 3
)

// waitForSlot waits until limiter lets the action send a request. Before the
// effect begins, a long wait suspends the job.
func (g *effectGate) waitForSlot(ctx context.Context, limiter *rateLimiter, interval time.Duration) error {
	e := g.execution
	defer g.timeoutContext.pauseTimeout(limitTimeout(e.getTimeLeft(), g.blockDeadline, e.jobs.now()))()
	for missedCount := 0; ; missedCount++ {
		slot, err := g.reserveSlot(ctx, limiter, interval)
		if err != nil || slot <= e.jobs.now() {
			return err
		}
		if err := g.sleepUntil(ctx, slot); err != nil || e.jobs.now().Sub(slot) < max(interval, maxSlotLateness) || missedCount == maxMissedSlots {
			return err
		}
	}
}

// reserveSlot returns a granted slot, or halts the job until its retry time.
func (g *effectGate) reserveSlot(ctx context.Context, limiter *rateLimiter, interval time.Duration) (job.Instant, error) {
	e, deferral := g.execution, &g.access.deferral
	request := &slotRequest{interval: interval}
	g.mutex.Lock()
	g.isSlowlyPaced = interval > maxInProcessSleep
	if !g.hasBegun {
		request.canSuspend, request.retryAt, request.hasLostSlot = true, deferral.SlotAt, deferral.HasLostSlot
	}
	g.mutex.Unlock()
	err := g.runUnlessBegun(func() *interpreter.Outcome {
		switch {
		case request.retryAt == 0:
			return nil
		case request.retryAt.Sub(e.jobs.now()) > maxInProcessSlotWait: // a repeated notification woke the job early
			return g.access.suspendUntil(job.PickEarliest(request.retryAt, g.blockDeadline.At))
		}
		return interpreter.Abort(e.flush()) // the claim keeps a repeated notification from taking a second slot
	})
	if err != nil {
		return 0, err
	}
	if err := limiter.submit(ctx, request); err != nil {
		return 0, cmp.Or(ctx.Err(), error(&value.StorageError{Err: err}))
	}
	return request.at, g.runUnlessBegun(func() *interpreter.Outcome {
		deferral.SlotAt, deferral.HasLostSlot = request.at, request.keepsRank
		if request.isGranted { // if the job misses the slot, it asks again as the head of the queue
			return nil
		}
		return g.access.suspendUntil(job.PickEarliest(request.at, g.blockDeadline.At))
	})
}

// sleepUntil is ended by an interrupt, unless the action has begun an effect that it cannot repeat.
func (g *effectGate) sleepUntil(ctx context.Context, until job.Instant) error {
	jobs := g.execution.jobs
	for delay := until.Sub(jobs.now()); delay > 0; delay = until.Sub(jobs.now()) {
		if err := jobs.rows.Clock.Sleep(ctx, min(delay, interruptInterval)); err != nil {
			return err
		}
		if err := g.runCheck(g.isIdempotent, func() *interpreter.Outcome { return g.checkInterrupts(maxIdleStaleness) }); err != nil {
			return err
		}
	}
	return nil
}
