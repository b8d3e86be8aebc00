//go:build unix

package localstack

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// control returns once every worker must have seen the change.
func (h *host) control(args ...string) {
	h.t.Helper()
	h.tadka(args...)
	time.Sleep(flagsAge)
}

func (h *host) pause(recipe string) { h.t.Helper(); h.control("pause", recipe) }

func TestQueueIsFirstInFirstOut(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		turn := h.effect("turn")
		release := turn.hold(t)
		var last string
		for n := range 6 {
			last = h.hook("in-turn", fields{"n": n})
		}
		turn.await(t, 1)
		equal(t, "the queue", h.tadka("jobs", "list", "--recipe", "in-turn", "--status", "queued").each("status"), "[queued queued queued queued queued]")
		h.counts(map[string]int{"turn": 1})
		release()
		h.await(last, job.Succeeded)
		equal(t, "the order", turn.sent("n"), "[0 1 2 3 4 5]")
	})
}

func TestConcurrencyIsUsedAndNotExceeded(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("lane").hold(t)
		ids := []string{h.hook("two-lanes", nil), h.hook("two-lanes", nil), h.hook("two-lanes", nil)}
		h.effect("lane").await(t, 2)
		h.has(h.tadka("jobs", "show", ids[2]), fields{"status": "queued"})
		h.counts(map[string]int{"lane": 2})
		release()
		for _, id := range ids {
			h.await(id, job.Succeeded)
		}
		h.counts(map[string]int{"lane": 3})
	})
}

func TestPitfall36SlotSurvivesACrashAndACancel(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		releaseFirst, releaseSecond := h.effect("first").hold(t), h.effect("second").hold(t)
		var ids []string
		h.pause("one-slot") // so that the first step's time is not spent on making the others
		for _, name := range []string{"first", "second", "third"} {
			ids = append(ids, h.hook("one-slot", fields{"name": name}))
		}
		h.tadka("resume", "one-slot")
		h.effect("first").await(t, 1)
		h.restart("one-slot", ids[0])
		releaseFirst()
		h.counts(map[string]int{"second": 0})
		h.tadka("jobs", "cancel", ids[0])
		h.nudgeUntil("one-slot", ids[0], "the next job starts", func() bool { return h.effect("second").count() > 0 })
		equal(t, "the first and the third", []job.Status{h.status(ids[0]), h.status(ids[2])}, "[cancelled queued]")
		releaseSecond()
		h.await(ids[2], job.Succeeded)
		h.counts(map[string]int{"second": 1, "third": 1})
	})
}

func TestStoppedRecipeIsNotCalledButCanBeRun(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		const refusal = "Cannot call a stopped recipe: stoppable"
		h.control("stop", "stoppable")
		for _, async := range []bool{false, true} {
			h.has(h.run("calls-stoppable", fields{"async": async}), fields{"status": "failed", "error.message": refusal})
		}
		refused := h.send(post, "/api/stoppable", h.event(nil))
		equal(t, "the status", refused.status, http.StatusServiceUnavailable)
		contains(t, refused.raw, refusal)
		h.counts(map[string]int{"ran": 0})
		h.has(h.run("stoppable", nil), fields{"status": "succeeded"})
		h.control("start", "stoppable")
		h.has(h.run("calls-stoppable", fields{"async": false}), fields{"status": "succeeded"})
		h.counts(map[string]int{"ran": 2})
		contains(t, strings.Join(h.tadka("audit", "stoppable").each("action"), " "), "start", "stop")
	})
}

func TestWebhookIsKeptWhileItsRecipeIsStopped(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.control("stop", "stoppable-hook")
		id := h.hook("stoppable-hook", nil)
		time.Sleep(flagsAge)
		h.has(h.tadka("jobs", "show", id), fields{"status": "queued"})
		h.counts(map[string]int{"ran": 0})
		h.tadka("start", "stoppable-hook")
		h.await(id, job.Succeeded)
		h.counts(map[string]int{"ran": 1})
	})
}

// holdsAndLosesNone pauses the recipe that it names, or else the project.
func holdsAndLosesNone(name ...string) func(*testing.T, *host) {
	return func(t *testing.T, h *host) {
		release := h.effect("first").hold(t)
		running := h.hook("pausable", nil)
		h.effect("first").await(t, 1)
		h.control(append([]string{"pause"}, name...)...)
		arrived := h.hook("pausable", nil)
		release()
		h.await(running, job.Waiting)
		h.has(h.tadka("jobs", "show", arrived), fields{"status": "queued"})
		h.counts(map[string]int{"first": 1, "second": 0})
		h.tadka(append([]string{"resume"}, name...)...)
		h.await(running, job.Succeeded)
		h.await(arrived, job.Succeeded)
		h.counts(map[string]int{"first": 2, "second": 2})
	}
}

func TestPauseOfARecipe(t *testing.T)    { onBothHosts(t, holdsAndLosesNone("pausable")) }
func TestPauseOfTheProject(t *testing.T) { aloneOnBothHosts(t, holdsAndLosesNone()) }

func TestPitfall49CancelLetsTheRunningStepFinishAndStartsNoOther(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("child-1").hold(t)
		id := h.hook("cancellable", nil)
		child := h.effect("child-1").await(t, 1).body.text("job")
		h.tadka("jobs", "cancel", id)
		release()
		h.await(id, job.Cancelled)
		h.has(h.ended(child, job.Cancelled), fields{"steps.0.step": "first", "steps.0.status": "succeeded"})
		h.restart("cancellable", id)
		h.has(h.tadka("jobs", "show", id), fields{"status": "cancelled"})
		h.counts(map[string]int{"child-1": 1, "child-2": 0, "caught": 0, "after": 0})

		h.has(h.tadka("jobs", "restart", id), fields{"status": "succeeded", "earlier_attempts.0.status": "cancelled"})
		h.counts(map[string]int{"child-1": 1, "child-2": 1, "caught": 0, "after": 1})
		contains(t, h.refuses("jobs", "cancel", id), "already succeeded")
	})
}

func TestPitfall49CancelByFilterOfQueuedAndRetryingJobs(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("try").fail(10)
		ids := []string{h.hook("between-tries", nil), h.hook("between-tries", nil), h.hook("between-tries", nil)}
		h.await(ids[0], job.Waiting)
		equal(t, "the jobs", h.tadka("jobs", "cancel", "--recipe", "between-tries").each("id"), ids)
		for _, id := range ids {
			h.await(id, job.Cancelled)
		}
		h.counts(map[string]int{"try": 1})
	})
}

func TestCancelReachesTheChildrenOfAWait(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("a-1").hold(t)
		id := h.hook("fan-out", fields{"names": []string{"a"}})
		child := h.effect("a-1").await(t, 1).body.text("job")
		h.await(id, job.Waiting)
		h.tadka("jobs", "cancel", id)
		eventually(t, "the cancel reaches the child", func() bool { return h.tadka("jobs", "show", child).text("cancelling") == "true" })
		release()
		h.await(child, job.Cancelled)
		h.await(id, job.Cancelled)
		h.counts(map[string]int{"a-1": 1, "a-2": 0})
	})
}
