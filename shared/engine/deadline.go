package engine

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// extendableContext is a context whose deadline can be moved later, up to its
// parent's, so that a wait for a rate limit does not count towards a step's timeout.
type extendableContext struct {
	context.Context // the parent
	// signal is cancelled once err is set.
	signal       context.Context
	cancelSignal context.CancelFunc

	mutex    sync.Mutex
	deadline time.Time
	timer    *time.Timer
	err      error
}

func withExtendableTimeout(parent context.Context, timeout time.Duration) (*extendableContext, context.CancelFunc) {
	c := &extendableContext{Context: parent, deadline: time.Now().Add(timeout)}
	c.signal, c.cancelSignal = context.WithCancel(context.Background())
	c.timer = time.AfterFunc(timeout, func() { c.finish(context.DeadlineExceeded) })
	stop := context.AfterFunc(parent, func() { c.finish(parent.Err()) })
	return c, func() {
		stop()
		c.timer.Stop()
		c.finish(context.Canceled)
	}
}

func (c *extendableContext) finish(err error) {
	c.mutex.Lock()
	c.err = cmp.Or(c.err, err)
	c.mutex.Unlock()
	c.cancelSignal()
}

// pauseTimeout stops the timeout from running down until resume is called. The
// context still ends maxTimeout from now, unless its deadline is later already.
func (c *extendableContext) pauseTimeout(maxTimeout time.Duration) (resume func()) {
	deadline, _ := c.Deadline()
	timeLeft, pausedAt := time.Until(deadline), time.Now()
	maxTimeout = max(maxTimeout, timeLeft)
	c.resetTimeout(maxTimeout)
	return func() { c.resetTimeout(min(timeLeft, maxTimeout-time.Since(pausedAt))) }
}

func (c *extendableContext) resetTimeout(timeout time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.timer.Stop() {
		c.deadline = time.Now().Add(timeout)
		c.timer.Reset(timeout)
	}
}

func (c *extendableContext) Done() <-chan struct{} { return c.signal.Done() }

// AfterFunc lets package context derive children without a goroutine for each.
func (c *extendableContext) AfterFunc(f func()) (stop func() bool) {
	return context.AfterFunc(c.signal, f)
}

func (c *extendableContext) Deadline() (time.Time, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if parent, ok := c.Context.Deadline(); ok && parent.Before(c.deadline) {
		return parent, true
	}
	return c.deadline, true
}

func (c *extendableContext) Err() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.err
}
