package web

import (
	"context"
	"errors"
	"time"

	"github.com/tadka/tadka/shared/action"
)

// gateError carries an error of the rate limiter or the action.EffectGate past the retry loop.
type gateError struct{ error }

// GetRequestInterval implements action.RateLimited.
func (c *Client) GetRequestInterval() time.Duration {
	limit := c.options.RateLimit
	if limit == nil {
		return 0
	}
	return limit.Per / time.Duration(limit.Requests)
}

// SetRateLimiter implements action.RateLimited.
func (c *Client) SetRateLimiter(acquireSlot func(context.Context) error) { c.acquireSlot = acquireSlot }

func (c *Client) waitForRateLimit(ctx context.Context) error {
	if c.acquireSlot == nil {
		return nil
	}
	err := c.acquireSlot(ctx)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return action.Errorf(action.TypeTimeout, "the time ran out while the request waited for the connection's rate_limit")
	}
	return gateError{err}
}
