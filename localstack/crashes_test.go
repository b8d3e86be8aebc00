//go:build unix

package localstack

import (
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// keysSent lists the idempotency key of each request.
func keysSent(t *testing.T, e *effect) (keys []string) {
	for _, r := range e.all() {
		if keys = append(keys, r.header.Get("Idempotency-Key")); r.header.Get("Idempotency-Key") == "" {
			t.Errorf("a request for %s has no idempotency key", e.path)
		}
	}
	return keys
}

func TestKilledWorkersJobFinishesAndRepeatsNoRecordedStep(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		second := h.effect("second")
		release := second.hold(t)
		id := h.hook("killed", nil)
		second.await(t, 1)
		h.crash(t, "killed")
		release()
		h.nudgeUntil("killed", id, "the step is sent again", func() bool { return second.count() == 2 })
		h.await(id, job.Succeeded)
		h.counts(map[string]int{"first": 1, "second": 2, "third": 1})
		keys := keysSent(t, second)
		equal(t, "the second key", keys[1], keys[0])
	})
}

func TestKilledWorkersEffectIsNotRepeatedSilently(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("pay").hold(t)
		id := h.hook("in-doubt", nil)
		h.effect("pay").await(t, 1)
		h.crash(t, "in-doubt")
		release()
		h.nudgeUntil("in-doubt", id, "the job ends", func() bool { return h.status(id).Ended() })
		h.has(h.ended(id, job.Failed), fields{"error.type": "outcome_unknown"})
		h.counts(map[string]int{"pay": 1})
		h.has(h.tadka("jobs", "restart", id), fields{"status": "succeeded"})
		h.counts(map[string]int{"pay": 2})
	})
}

func TestKilledRunFinishesAtTheNextStart(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	h.crash(t, "")
	release := h.effect("second").hold(t)
	run := h.background(h.event(nil), "run", "killed", "--input", "-")
	h.effect("second").await(t, 1)
	must(t, run.Process.Kill())
	_ = run.Wait() // it says that it was killed
	release()
	h.has(h.run("work", fields{"name": "other"}), fields{"status": "succeeded"})
	equal(t, "the statuses", h.tadka("jobs", "list", "--recipe", "killed").each("status"), "[succeeded]")
	h.counts(map[string]int{"first": 1, "second": 2, "third": 1})
}

// A lease ends with the deadline on AWS. Locally it lasts as long as its process.
func TestPitfall48WorkerPresumedDeadChangesNothing(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		pay := h.effect("pay")
		release := pay.hold(t)
		id := h.hook("frozen", nil)
		pay.await(t, 1)
		attempts := 1
		if h.aws != nil {
			h.aws.needRig(t)
			signal := h.aws.Signal(h.aws.names.Function("frozen"), syscall.SIGSTOP)
			// A signal takes a moment, in which an answer could still be recorded.
			h.nudgeUntil("frozen", id, "another worker has the job", func() bool { return pay.count() == 2 || h.status(id).Ended() })
			release()
			h.await(id, job.Succeeded)
			signal(syscall.SIGCONT)
			h.aws.settle(t, "frozen")
			attempts = 2
		} else {
			h.has(h.run("work", fields{"name": "beside"}), fields{"status": "succeeded"})
			release()
		}
		h.has(h.ended(id, job.Succeeded), fields{"result.n": attempts})
		h.counts(map[string]int{"pay": attempts, "after": 1})
		keys := keysSent(t, pay)
		equal(t, "the last key", keys[len(keys)-1], keys[0])
	})
}

func TestPitfall38ChildThatWaitedAcrossARestartGivesItsResult(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		id := h.hook("patient", nil)
		child := h.effect("before").await(t, 1).body.text("job")
		eventually(t, "the child sleeps", func() bool { return h.status(child) != job.Running })
		if h.local != nil { // on AWS, each wake is a new invocation
			h.restart("napper", child)
		}
		h.has(h.ended(id, job.Succeeded), fields{"result.n": 2})
		h.counts(map[string]int{"before": 1, "after": 1})
	})
}

// loseEvents drops a recipe's events until the function that it returns is called.
func (c *cloud) loseEvents(t *testing.T, recipe string) (untilOneIsLost func()) {
	c.needRig(t)
	var lost atomic.Int32
	c.Tamper(c.names.Function(recipe), func([]byte) int {
		lost.Add(1)
		return 0
	})
	return func() {
		eventually(t, "an event is lost", func() bool { return lost.Load() > 0 })
		c.Tamper(c.names.Function(recipe), nil)
	}
}

// sweepUntilEnded takes a minute, which is how long the sweeper gives an event to arrive.
func (h *host) sweepUntilEnded(id string) {
	var swept time.Time
	eventually(h.t, "the sweeper has moved the job", func() bool {
		if time.Since(swept) > 5*time.Second {
			h.aws.sweep(h.t)
			swept = time.Now()
		}
		return h.status(id).Ended()
	})
}

func TestLostEventIsMadeUpFor(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		var id string
		if h.aws != nil {
			untilLost := h.aws.loseEvents(t, "unheard")
			id = h.hook("unheard", nil)
			untilLost()
			h.counts(map[string]int{"heard": 0})
			h.sweepUntilEnded(id)
		} else { // the hint of a resume is lost when no process is there to take it
			h.pause("unheard")
			id = h.hook("unheard", nil)
			h.crash(t, "unheard")
			h.tadka("resume", "unheard")
			h.counts(map[string]int{"heard": 0})
			h.nudge(t, "unheard", id)
		}
		h.await(id, job.Succeeded)
		h.counts(map[string]int{"heard": 1})
	})
}

func TestPitfall39LostWakeOfAParentIsMadeUpFor(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		finish := h.effect("finish").hold(t)
		id := h.hook("forgotten", nil)
		child := h.effect("finish").await(t, 1).body.text("job")
		h.await(id, job.Waiting)
		if h.aws != nil {
			untilLost := h.aws.loseEvents(t, "forgotten")
			finish()
			untilLost()
			h.sweepUntilEnded(id)
		} else {
			h.pause("forgotten")
			finish()
			h.await(child, job.Succeeded)
			h.crash(t, "forgotten")
			h.tadka("resume", "forgotten")
			h.nudge(t, "forgotten", id)
		}
		h.await(id, job.Succeeded)
		h.counts(map[string]int{"finish": 1, "after": 1})
	})
}

func TestRepeatedEventsRepeatNothing(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		if h.aws != nil {
			h.aws.needRig(t)
			for _, recipe := range []string{"echoed", "echoed-child"} {
				h.aws.Tamper(h.aws.names.Function(recipe), func([]byte) int { return 3 })
			}
		}
		id := h.hook("echoed", nil)
		if child := h.effect("child-1").await(t, 1).body.text("job"); h.local != nil {
			// Each start sends a hint for every unfinished job.
			eventually(t, "the child sleeps", func() bool { return h.status(child) != job.Running })
			h.restart("echoed", id)
		}
		h.has(h.ended(id, job.Succeeded), fields{"result.succeeded_count": 1})
		h.counts(map[string]int{"child-1": 1, "child-2": 1, "parent": 1})
	})
}
