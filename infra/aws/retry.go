package aws

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/store"
)

const (
	maxAttempts = 10
	// Throttling gets about a minute. A fan-out outruns a table until DynamoDB has
	// split its partitions, and a worker that gives up leaves its job in doubt.
	maxThrottled = 70
)

// patient is a retryer that rides out throttling. The SDK's own gives up after
// a few attempts, and sooner when many requests are being retried.
func patient(also ...retry.IsErrorRetryable) sdk.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxThrottled
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if attempt >= maxAttempts && !throttled(err) {
				return 0, &retry.MaxAttemptsError{Attempt: attempt, Err: err}
			}
			return backoff(attempt), nil
		})
		o.Retryables = append(o.Retryables, also...)
	})
}

func throttled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() ||
		cancelledFor(err, "ThrottlingError", "ProvisionedThroughputExceeded")
}

func backoff(attempt int) time.Duration {
	return rand.N(min(10*time.Millisecond<<min(attempt, maxAttempts), 2*time.Second))
}

// resend is for batch calls, which succeed while leaving part of the batch
// undone. send returns that part, and why. A call that gets anywhere is no
// failure: DynamoDB reads only 1 MB of a partition at a time.
func resend[T any](ctx context.Context, batch []T, send func(batch []T) (left []T, err error)) error {
	for attempt := 1; ; attempt++ {
		left, err := send(batch)
		if len(left) < len(batch) {
			attempt = 1
		}
		if len(left) == 0 || attempt == maxAttempts {
			return err
		}
		if err := (store.SystemClock{}).Sleep(ctx, backoff(attempt)); err != nil {
			return err
		}
		batch = left
	}
}

// inBatches calls do, in parallel, for each batch of items and its offset.
func inBatches[T any](items []T, size int, do func(offset int, batch []T) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	for offset := 0; offset < len(items); offset += size {
		group.Go(func() error { return do(offset, items[offset:min(offset+size, len(items))]) })
	}
	return group.Wait()
}

// hasCode reports whether a service answered with one of those error codes.
func hasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode())
}
