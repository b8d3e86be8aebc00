//go:build unix

package localstack

import (
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

func TestSyncCallGivesTheResultAndTheFailure(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		parent := h.run("call-work", fields{"name": "good"})
		h.has(parent, fields{"status": "succeeded", "result.child.name": "good", "triggered_by.kind": "user", "triggered_by.name": "tester"})
		child := h.tadka("jobs", "show", h.effect("good").await(t, 1).body.text("job"))
		h.has(child, fields{"recipe": "work", "triggered_by.kind": "job", "triggered_by.name": parent.at("id"), "input.name": "good"})

		h.effect("bad").fail(1)
		h.has(h.run("call-work", fields{"name": "bad"}), fields{"status": "failed", "error.status": 422})
		h.counts(map[string]int{"good": 1, "bad": 1})
	})
}

func TestParameterErrorsNameTheRecipeAndTheField(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		for field, input := range map[string]fields{"name": {}, "key": {"name": "a", "key": 7}, "colour": {"name": "a", "colour": "red"}} {
			o := h.try(h.event(input), "run", "work", "--input", "-")
			equal(t, "the exit status", o.status, 1)
			contains(t, o.err, "work: parameter", field)
			contains(t, h.run("call-work", input).at("error.message"), "work: parameter", field)
		}
		h.counts(map[string]int{"a": 0})
	})
}

func TestPitfall40WaitSeesChildrenThatFailedEndedEarlyOrOutlastIt(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		beginWait, finishSlow := h.effect("before-wait").hold(t), h.effect("slow").hold(t)
		h.effect("bad").fail(1)
		id := h.hook("impatient", fields{"names": []string{"early", "bad", "slow"}})
		h.await(h.effect("early").await(t, 1).body.text("job"), job.Succeeded)
		h.await(h.effect("bad").await(t, 1).body.text("job"), job.Failed)
		beginWait()

		done := h.ended(id, job.Succeeded).at("result")
		h.has(done, fields{
			"all_succeeded": false, "succeeded_count": 1, "failed_count": 1, "timed_out_count": 1,
			"results.0.result.name": "early", "results.1.error.status": 422, "results.2.input.name": "slow",
		})
		equal(t, "the statuses", done.at("results").each("status"), "[succeeded failed timed_out]")
		finishSlow()
		h.await(done.text("results.2.job_id"), job.Succeeded)
		h.counts(map[string]int{"early": 1, "bad": 1, "slow": 1})
	})
}

func TestWaitWhoseChildrenHaveAllEnded(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		beginWait := h.effect("before-wait").hold(t)
		id := h.hook("fan-out", fields{"names": []string{"a"}})
		h.await(h.effect("a-1").await(t, 1).body.text("job"), job.Succeeded)
		beginWait()
		h.has(h.ended(id, job.Succeeded), fields{"result.all_succeeded": true, "result.results.0.result.name": "a"})
	})
}

func TestPitfall41WaitTimesOutThoughTheStoreFailedAsItBegan(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		beginWait := h.effect("before-wait").hold(t)
		id := h.hook("outage", nil)
		h.effect("before-wait").await(t, 1)
		if h.aws != nil {
			h.aws.needRig(t)
			h.aws.FailWrites(h.aws.names.Function("outage"), 11) // one more than the SDK's attempts
		}
		beginWait()
		if h.local != nil {
			eventually(t, "the wait has begun", func() bool { return h.status(id) != job.Running })
			h.restart("outage", id)
		}
		h.has(h.ended(id, job.Succeeded), fields{"result.succeeded_count": 0, "result.timed_out_count": 1})
	})
}

func TestThreeLevelsAcrossFoldersWithASyncChildThatWaits(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("leaf").hold(t)
		id := h.hook("top", nil)
		h.effect("leaf").await(t, 2)
		h.await(id, job.Waiting)
		release()
		h.has(h.ended(id, job.Succeeded), fields{"result.names": "[A B]"})
		h.counts(map[string]int{"leaf": 2})
	})
}

func TestTenMegabyteParameter(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		text := strings.Repeat("0123456789é", 1<<20)
		h.has(h.run("large", fields{"text": text}), fields{"status": "succeeded", "result.text": text + "!!"})
	})
}

func TestJobOutlivesItsLambdasDeadline(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("slow").slow(3 * time.Second)
		h.has(h.run("long-haul", nil), fields{"status": "succeeded", "result.seen": "[1 2 3 4 5 6 7]"})
		h.counts(map[string]int{"slow": 7})
		if h.aws != nil && strings.Contains(h.aws.Logs(h.aws.names.Function("long-haul")), "FAILED") {
			t.Error("an invocation ran out of time")
		}
	})
}

func TestPitfall37FailureOfAChildThatWaitedReachesItsParent(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.effect("awake").fail(2)
		h.has(h.run("retrying", nil), fields{"status": "failed", "error.status": 422, "error.body.n": 2})
		h.counts(map[string]int{"awake": 2})
	})
}

func TestPitfall42WaitingParentsHoldNoWorker(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.tadka("pause", "held-back")
		time.Sleep(flagsAge)
		ids := []string{h.hook("crowd", nil), h.hook("crowd", nil), h.hook("crowd", nil)}
		for _, id := range ids {
			h.await(id, job.Waiting)
		}
		if h.aws != nil && h.aws.Own {
			h.aws.settle(t, "crowd")
		}
		h.tadka("resume", "held-back")
		for _, id := range ids {
			h.await(id, job.Succeeded)
		}
	})
}
