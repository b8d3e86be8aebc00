package store_test

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/store/storetest"
)

var (
	testKey     = store.Key{Partition: "p", Sort: "s"}
	lockKey     = store.Key{Partition: "lock", Sort: "name"}
	startTime   = time.Unix(1_900_000_000, 0)
	errInjected = errors.New("injected write failure")
)

// harness is a memory store with fault injection, and a clock that Sleep advances.
type harness struct {
	memory.Store
	elapsed time.Duration
	// failureCount is the number of writes that return errInjected after being applied.
	failureCount int
	writeCount   int
}

func (h *harness) Write(ctx context.Context, mode store.Mode, writes ...store.Write) ([]store.Outcome, error) {
	outcomes, err := h.Store.Write(ctx, mode, writes...)
	h.writeCount++
	if h.writeCount <= h.failureCount {
		return nil, errInjected
	}
	return outcomes, err
}

func (h *harness) Now() time.Time { return startTime.Add(h.elapsed) }

func (h *harness) Sleep(ctx context.Context, d time.Duration) error {
	if ctx.Err() == nil {
		h.elapsed += d
	}
	return ctx.Err()
}

// newClient returns a client of h whose nonces count up from 1.
func (h *harness) newClient() *store.Client {
	var nonce uint64
	return store.NewClient(h, h, func() uint64 { nonce++; return nonce })
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCanceledContext(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestClientConformsToStore(t *testing.T) {
	storetest.Store(t, func(*testing.T) store.Store { return new(harness).newClient() })
}

func TestNewClientAppliesDefaults(t *testing.T) {
	client := store.NewClient(new(memory.Store), nil, nil)
	first, second := client.Nonce(), client.Nonce()
	if client.Clock != (store.SystemClock{}) || first == second {
		t.Errorf("Clock = %T, nonces = %d and %d, expected SystemClock and distinct nonces", client.Clock, first, second)
	}
}

func TestWriteRetries(t *testing.T) {
	for _, test := range []struct {
		name                         string
		ctx                          context.Context
		failureCount, expectedWrites int
		expectedBackoff              time.Duration
		expectedError                error
	}{
		{"no failure", t.Context(), 0, 1, 0, nil},
		{"last attempt succeeds", t.Context(), 5, 6, 1550 * time.Millisecond, nil},
		{"attempts exhausted", t.Context(), 6, 6, 1550 * time.Millisecond, errInjected},
		{"canceled", newCanceledContext(t), 1, 1, 0, errInjected},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := &harness{failureCount: test.failureCount}
			client := h.newClient()
			err := client.CompareAndSwap(test.ctx, client.BuildReplacement(nil, store.Row{Key: testKey}))
			if !errors.Is(err, test.expectedError) || h.writeCount != test.expectedWrites || h.elapsed != test.expectedBackoff {
				t.Errorf("error = %v after %d writes and %s, expected %v after %d and %s",
					err, h.writeCount, h.elapsed, test.expectedError, test.expectedWrites, test.expectedBackoff)
			}
		})
	}
}

func TestCompareAndSwap(t *testing.T) {
	for _, test := range []struct {
		name            string
		old             *store.Row
		expectedError   error
		expectedVersion uint64
	}{
		{"current version", &store.Row{Version: 1}, nil, 2},
		{"stale version", &store.Row{Version: 9}, store.ErrConflict, 1},
		{"expected absent", nil, store.ErrConflict, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			client := new(harness).newClient()
			requireNoError(t, client.CompareAndSwap(t.Context(), client.BuildReplacement(nil, store.Row{Key: testKey})))
			swapError := client.CompareAndSwap(t.Context(), client.BuildReplacement(test.old, store.Row{Key: testKey}))
			row, err := client.GetRow(t.Context(), testKey)
			requireNoError(t, err)
			if !errors.Is(swapError, test.expectedError) || row.Version != test.expectedVersion {
				t.Errorf("error = %v, Version = %d, expected %v and %d", swapError, row.Version, test.expectedError, test.expectedVersion)
			}
		})
	}
}

func TestModify(t *testing.T) {
	for _, test := range []struct {
		name                    string
		commit, concurrentWrite bool
		expectedInputs          []int
		expectedData            []byte
	}{
		{"absent row", true, false, []int{0}, store.Marshal(1)},
		{"no change", false, false, []int{0}, nil},
		{"conflict", true, true, []int{0, 10}, store.Marshal(11)},
	} {
		t.Run(test.name, func(t *testing.T) {
			client := new(harness).newClient()
			var inputs []int
			_, err := store.Modify(t.Context(), client, testKey, time.Time{}, func(counter *int) bool {
				if test.concurrentWrite && inputs == nil {
					requireNoError(t, client.CompareAndSwap(t.Context(), client.BuildReplacement(nil, store.Row{Key: testKey, Data: store.Marshal(10)})))
				}
				inputs = append(inputs, *counter)
				*counter++
				return test.commit
			})
			requireNoError(t, err)
			row, err := client.GetRow(t.Context(), testKey)
			requireNoError(t, err)
			var data []byte
			if row != nil {
				data = row.Data
			}
			if !slices.Equal(inputs, test.expectedInputs) || !slices.Equal(data, test.expectedData) {
				t.Errorf("inputs = %v, Data = %x, expected %v and %x", inputs, data, test.expectedInputs, test.expectedData)
			}
		})
	}
}

func TestLockWaitsForReleaseOrExpiry(t *testing.T) {
	for _, test := range []struct {
		name         string
		released     bool
		expectedWait time.Duration
	}{
		{"released", true, 0},
		{"expired", false, time.Minute},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := new(harness)
			client := h.newClient()
			release, err := client.Lock(t.Context(), lockKey.Sort)
			requireNoError(t, err)
			if test.released {
				release()
			}
			_, err = client.Lock(t.Context(), lockKey.Sort)
			requireNoError(t, err)
			if h.elapsed != test.expectedWait {
				t.Errorf("waited %s, expected %s", h.elapsed, test.expectedWait)
			}
			release() // A previous holder must not release the current holder's lock.
			_, err = client.Lock(newCanceledContext(t), lockKey.Sort)
			if !errors.Is(err, context.Canceled) {
				t.Errorf("Lock() of a held lock = %v, expected context.Canceled", err)
			}
		})
	}
}

func TestLockRowMatchesFormat1(t *testing.T) {
	const expected = "a20101031b0006c00a3ca64700" // {1: token, 3: deadline in microseconds}
	client := new(harness).newClient()
	_, err := client.Lock(t.Context(), lockKey.Sort)
	requireNoError(t, err)
	row, err := client.GetRow(t.Context(), lockKey)
	requireNoError(t, err)
	if hex.EncodeToString(row.Data) != expected || !row.Expires.Equal(startTime.Add(24*time.Hour)) {
		t.Errorf("Data = %x, Expires = %s, expected %s and 24 hours after %s", row.Data, row.Expires, expected, startTime)
	}
}
