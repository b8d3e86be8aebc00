package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/plan"
)

const (
	// MaxBacklog is how many jobs may wait for a recipe's slots before its
	// requests are refused. Counting is costly, so it is done only after
	// countEvery requests, or after recountAfter while the queue is full.
	MaxBacklog   = 100_000
	countEvery   = 1000
	recountAfter = 10 * time.Second
)

type backlog struct {
	mu       sync.Mutex
	requests int
	fullAt   time.Time
}

func (g *Gateway) checkBacklog(ctx context.Context, plan *plan.Plan) error {
	if plan.Concurrency == 0 {
		return nil
	}
	known, _ := g.backlogs.LoadOrStore(plan.Name, new(backlog))
	b := known.(*backlog)
	b.mu.Lock()
	defer b.mu.Unlock()
	now := g.clock.Now()
	b.requests++
	if full := !b.fullAt.IsZero(); (full && now.Sub(b.fullAt) > recountAfter) || (!full && b.requests%countEvery == 0) {
		length, err := g.client.CountQueuedJobs(ctx, plan.Name, MaxBacklog)
		if err != nil {
			return err
		}
		if b.fullAt = (time.Time{}); length == MaxBacklog {
			b.fullAt = now
		}
	}
	if !b.fullAt.IsZero() {
		return refuse(http.StatusTooManyRequests, "%s has %d jobs in its queue, which is the limit", plan.Name, MaxBacklog)
	}
	return nil
}
