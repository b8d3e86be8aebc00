//go:build unix

package localstack

import (
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
)

// interruptTimeout bounds the delay of a timeout or a shutdown on a loaded machine.
const interruptTimeout = 20 * time.Second

// openRecoveryProject serves testdata/own/recovery.txtar on the local host.
func openRecoveryProject(t *testing.T) *host {
	url, err := localEffects()
	must(t, err)
	return laptopWith(t, ownProject(t, "recovery", "$EFFECTS", url+"/local"), nil)
}

// stopServer sends signal to the local server, and checks that it exits within interruptTimeout.
func (h *host) stopServer(signal syscall.Signal) {
	h.t.Helper()
	server := h.local.server
	must(h.t, server.Process.Signal(signal))
	killTimer := time.AfterFunc(interruptTimeout, func() { _ = server.Process.Kill() }) // it may have just exited
	err := server.Wait()
	if !killTimer.Stop() {
		h.t.Fatalf("the server did not exit within %s of the signal %q", interruptTimeout, signal)
	}
	if signal != syscall.SIGKILL {
		must(h.t, err)
	}
}

func TestTimeoutInterruptsPureLoopsAndRetryDelays(t *testing.T) {
	t.Parallel()
	h := openRecoveryProject(t)
	for _, recipe := range []string{"while-timeout", "collect-timeout", "transaction-retry"} {
		h.part(recipe, func(t *testing.T, h *host) {
			failed := h.run(recipe, nil)
			h.has(failed, fields{"status": "failed", "error.type": "timeout"})
			duration := parseTime(t, failed.text("ended_at")).Sub(parseTime(t, failed.text("started_at")))
			if duration > interruptTimeout {
				t.Errorf("the job ran for %s with a timeout of 1s", duration)
			}
		})
	}
}

func TestCancelAndSIGTERMInterruptAPureLoop(t *testing.T) {
	t.Parallel()
	h := openRecoveryProject(t)
	id := h.hook("infinite-loop", nil)
	h.effect("started").await(t, 1)
	h.tadka("jobs", "cancel", id)
	h.await(id, job.Cancelled)

	h.hook("infinite-loop", nil)
	h.effect("started").await(t, 2)
	h.stopServer(syscall.SIGTERM)
}

func TestTimeoutExcludesEveryPause(t *testing.T) {
	const jobTimeout = 10 * time.Second // as in the recipe
	t.Parallel()
	h := openRecoveryProject(t)
	releaseFirst, releaseSecond := h.effect("first").hold(t), h.effect("second").hold(t)
	id := h.hook("three-effects", nil)
	h.effect("first").await(t, 1)
	h.pause("three-effects")
	releaseFirst()
	time.Sleep(jobTimeout)
	h.counts(map[string]int{"second": 0})
	h.tadka("resume", "three-effects")

	h.effect("second").await(t, 1)
	h.pause("three-effects")
	releaseSecond()
	h.tadka("resume", "three-effects")
	h.await(id, job.Succeeded)
	h.counts(map[string]int{"first": 1, "second": 1, "third": 1})
}

func TestShutdownLeavesRateLimitedRequestsUnsent(t *testing.T) {
	const jobCount = 250 // 25 s at the connection's rate_limit
	t.Parallel()
	for signal, maxUnknownCount := range map[syscall.Signal]int{syscall.SIGKILL: 5, syscall.SIGTERM: 0} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			h := openRecoveryProject(t)
			h.pause("rate-limited") // so that all jobs start together
			ids := make([]string, jobCount)
			for index := range ids {
				ids[index] = h.hook("rate-limited", nil)
			}
			h.tadka("resume", "rate-limited")
			limited := h.effect("limited")
			limited.await(t, 20)
			h.stopServer(signal)
			if limited.count() > jobCount*3/4 {
				t.Errorf("%d of %d requests were sent before the server exited", limited.count(), jobCount)
			}
			h.local.serve(t)

			for _, id := range ids {
				eventually(t, "job "+id+" has ended", func() bool { return h.status(id).Ended() })
			}
			failed := h.tadka("jobs", "list", "--status", "failed", "--limit", strconv.Itoa(jobCount))
			failedIDs := failed.each("id")
			if len(failedIDs) > maxUnknownCount {
				t.Errorf("%d jobs failed, expected at most %d", len(failedIDs), maxUnknownCount)
			}
			for _, errorType := range failed.each("error.type") {
				equal(t, "error type", errorType, action.TypeUnknown)
			}
			requestCounts := map[string]int{}
			for _, id := range limited.sent("job") {
				requestCounts[id]++
			}
			for _, id := range ids {
				requestCount := requestCounts[id]
				if requestCount > 1 || requestCount == 0 && !slices.Contains(failedIDs, id) {
					t.Errorf("job %s sent %d requests, expected 1", id, requestCount)
				}
			}
			t.Logf("%d of %d jobs ended as outcome_unknown", len(failedIDs), jobCount)
		})
	}
}
