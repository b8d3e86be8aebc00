package simulation

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
)

// requestInterval is the rate limit of the connection `api`. It is long enough to suspend jobs.
const requestInterval = 3 * time.Second

// serviceState is the availability of the connections `api` and `db`, and what they have received.
type serviceState struct {
	downUntil     time.Time
	lastRequestAt time.Time
	// commits holds the outcome of each commit whose response was lost, by token.
	commits map[string]bool
}

// limitedService is the connection `api`.
type limitedService struct {
	database
	acquireSlot func(context.Context) error
}

func (*limitedService) GetRequestInterval() time.Duration { return requestInterval }

func (s *limitedService) SetRateLimiter(acquireSlot func(context.Context) error) {
	s.acquireSlot = acquireSlot
}

func canWaitForOutage(ctx context.Context) bool {
	_, canWait := action.GetOutageGate(ctx).GetMaxRetryDelay()
	return canWait
}

// checkAvailability fails only a step that can wait, so that an outage must change no result.
func (w *world) checkAvailability(ctx context.Context) error {
	if !w.now.Before(w.service.downUntil) || !canWaitForOutage(ctx) {
		return nil
	}
	w.fired[unavailable]++
	w.logf("fault: %s", unavailable)
	return &action.Error{Type: "outside", Message: "unavailable", IsUnavailable: true}
}

// beginLimitedRequest waits for the rate limit, and meets an outage before or after the intent.
func (w *world) beginLimitedRequest(ctx context.Context, service *limitedService) error {
	startedAt := w.now
	if err := service.acquireSlot(ctx); err != nil {
		return err
	}
	if w.now.Sub(startedAt) > time.Second {
		w.fired[rateLimited]++
	}
	// The store's latency can delay a request past its slot, towards the next one.
	if gap := w.now.Sub(w.service.lastRequestAt); !w.current.late && !w.current.dead {
		if gap < requestInterval/3 {
			w.violate("two requests were %s apart, and the rate limit is one in %s", gap, requestInterval)
		}
		w.service.lastRequestAt = w.now
	}
	if w.random.IntN(2) == 0 {
		if err := w.checkAvailability(ctx); err != nil {
			return err
		}
	}
	return cmp.Or(action.BeginEffect(ctx), w.alive(), w.checkAvailability(ctx))
}

// loseCommit returns the error of a commit whose response is lost, and whether it took effect.
func (w *world) loseCommit() (isCommitted bool, _ error) {
	if w.service.commits == nil {
		w.service.commits = map[string]bool{}
	}
	token := fmt.Sprint(len(w.service.commits))
	w.service.commits[token] = w.random.IntN(2) == 0
	return w.service.commits[token], &action.Error{Type: action.TypeUnknown, Message: "no response", InDoubt: &action.InDoubtCommit{Token: token}}
}

func (*database) ResolveCommit(ctx context.Context, token string) (bool, error) {
	w := ctx.Value(worldKey{}).(*world)
	return w.service.commits[token], w.checkAvailability(ctx)
}
