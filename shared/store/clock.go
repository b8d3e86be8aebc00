package store

import (
	"context"
	"time"
)

// Clock is a time source, which tests replace.
type Clock interface {
	Now() time.Time
	// Sleep blocks for d. It returns ctx.Err() early if ctx is done.
	Sleep(ctx context.Context, d time.Duration) error
}

// SystemClock is the operating system's clock.
type SystemClock struct{}

func (SystemClock) Now() time.Time { return time.Now() }

func (SystemClock) Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AfterFunc calls f in its own goroutine after delay.
func (SystemClock) AfterFunc(delay time.Duration, f func()) *time.Timer {
	return time.AfterFunc(delay, f)
}
