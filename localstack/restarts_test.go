//go:build unix

package localstack

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// failedRun gives the id of a job that must fail.
func (h *host) failedRun(recipe string, input fields) string {
	h.t.Helper()
	j := h.run(recipe, input)
	h.has(j, fields{"status": "failed"})
	return j.text("id")
}

func TestPitfall43RestartKeepsEarlierValuesAndHistory(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		second := h.effect("second")
		second.fail(1)
		id := h.failedRun("lottery", fields{"prize": "goat"})
		h.has(h.tadka("jobs", "restart", id), fields{
			"id": id, "status": "succeeded", "attempt": 2, "earlier_attempts.0.error.step": "second", "earlier_attempts.0.by": "user tester",
		})
		h.counts(map[string]int{"first": 1, "second": 2})
		ticket := h.effect("first").await(t, 1).body.text("ticket")
		h.has(second.await(t, 2).body, fields{"ticket": ticket, "prize": "goat", "earlier": 1})

		shown := h.tadka("jobs", "show", id)
		h.has(shown, fields{
			"input.prize": "goat", "steps.2.step": "first", "steps.2.reused": true, "steps.2.input.json.ticket": ticket, "steps.3.output.body.n": 2,
		})
		for _, at := range append(shown.at("steps").each("started_at"), shown.at("steps").each("ended_at")...) {
			_, err := time.Parse(time.RFC3339, at)
			must(t, err)
		}
		equal(t, "the first attempt", h.tadka("jobs", "show", id, "--attempt", "1").at("steps").each("status"), "[succeeded succeeded succeeded failed]")
		contains(t, h.tadka("jobs", "logs", id).each("message"), "Drew "+ticket)
		contains(t, h.refuses("jobs", "restart", id), "only a failed or cancelled job")
	})
}

func TestPitfall44RestartResumesOnlyTheFailedChild(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.effect("c-2").fail(1)
		h.has(h.tadka("jobs", "restart", h.failedRun("each-child", nil)), fields{"status": "succeeded"})
		h.counts(map[string]int{"a-1": 1, "a-2": 1, "b-1": 1, "b-2": 1, "c-1": 1, "c-2": 2})
	})
}

func TestRestartFromTheBeginningRerunsAllChildren(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("c-2").fail(1)
		id := h.failedRun("each-child", nil)
		h.has(h.tadka("jobs", "restart", id, "--from", "beginning"), fields{"id": id, "status": "succeeded", "attempt": 2})
		h.counts(map[string]int{"a-1": 2, "a-2": 2, "b-1": 2, "b-2": 2, "c-1": 2, "c-2": 2})
		if children := h.effect("a-1").sent("job"); len(slices.Compact(children)) != 2 {
			t.Errorf("the children are %s", children)
		}
	})
}

func TestRestartResumesTheFailedChildrenOfAWait(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.effect("b-2").fail(1)
		id := h.hook("fan-out", fields{"names": []string{"a", "b"}, "strict": true})
		h.has(h.ended(id, job.Failed), fields{"error.message": "1 children failed"})
		h.has(h.tadka("jobs", "restart", id), fields{"status": "succeeded", "result.succeeded_count": 2})
		h.counts(map[string]int{"a-1": 1, "a-2": 1, "b-1": 1, "b-2": 2, "before-wait": 1})
	})
}

func TestPitfall45JobThatFailsAgainStaysFailedAndIsReportedEachTime(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("doomed").fail(2)
		id := h.failedRun("watched", nil)
		told := h.effectAt("/told/" + id)
		first := told.await(t, 1).body
		h.has(first, fields{"job.recipe": "watched", "job.status": "failed", "error.step": "doomed", "error.status": 422})
		h.has(h.ended(first.text("handler"), job.Succeeded), fields{"triggered_by.kind": "failure", "triggered_by.name": id})

		again := h.try("", "jobs", "restart", id, "--json")
		equal(t, "the exit status", again.status, 1)
		h.has(parse(again.out), fields{"status": "failed", "attempt": 2, "error.body.n": 2, "earlier_attempts.0.status": "failed"})
		h.await(told.await(t, 2).body.text("handler"), job.Succeeded)
		equal(t, "the reports", told.count(), 2)
	})
}

func TestPitfall46RestartedParentReadsAChildThatEndedMeanwhile(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("a-1").hold(t)
		h.effect("before-wait").fail(1)
		id := h.hook("fan-out", fields{"names": []string{"a"}})
		h.await(id, job.Failed)
		release()
		h.await(h.effect("a-1").await(t, 1).body.text("job"), job.Succeeded)
		h.has(h.tadka("jobs", "restart", id), fields{"status": "succeeded", "result.results.0.result.name": "a"})
		h.counts(map[string]int{"a-1": 1, "a-2": 1, "before-wait": 2})
	})
}

func TestRestartAndRepeatOnACorrectedRecipe(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("typo").fail(2)
		fits, misfits := h.failedRun("corrected", nil), h.failedRun("corrected", nil)
		h.edit("corrected", "/typo", "/mended")
		restarted := h.tadka("jobs", "restart", fits)
		h.has(restarted, fields{"status": "succeeded"})
		h.counts(map[string]int{"first": 2, "typo": 2, "mended": 1})

		h.edit("corrected", "id: early", "id: renamed")
		contains(t, h.refuses("jobs", "restart", misfits), `"early"`, "from the beginning")
		h.has(h.tadka("jobs", "restart", misfits, "--original"), fields{"status": "succeeded"})
		h.counts(map[string]int{"first": 2, "typo": 3, "mended": 1})

		repeated := h.tadka("jobs", "repeat", fits)
		h.has(repeated, fields{"id": fits, "status": "succeeded", "attempt": 3, "earlier_attempts.1.then": "repeat"})
		if repeated.text("expires_at") <= restarted.text("expires_at") {
			t.Errorf("the repeat left the job to expire at %s", repeated.at("expires_at"))
		}
		h.counts(map[string]int{"first": 3, "typo": 3, "mended": 2})
		equal(t, "the first attempt", h.tadka("jobs", "show", fits, "--attempt", "1").at("steps").each("step"), "[early late]")
	})
}

func TestFiltersChooseJobsToListRestartAndRepeat(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("a").fail(1)
		h.effect("b").fail(1)
		first := h.failedRun("reported", fields{"order": "a"})
		between := time.Now().Format(time.RFC3339Nano)
		second := h.failedRun("reported", fields{"order": "b"})
		h.run("reported", fields{"order": "c"})
		jobs := func(verb string, flags ...string) []string {
			return append([]string{"jobs", verb, "--recipe", "reported", "--report", "batch=" + h.key}, flags...)
		}
		orders := func(verb string, flags ...string) []string {
			return h.tadka(jobs(verb, flags...)...).each("report.order")
		}

		equal(t, "all", orders("list"), "[c b a]")
		equal(t, "the newest", orders("list", "--limit", "1"), "[c]")
		equal(t, "by status", orders("list", "--status", "failed"), "[b a]")
		equal(t, "by report", orders("list", "--report", "order=b"), "[b]")
		equal(t, "since", orders("list", "--since", between), "[c b]")
		equal(t, "until", orders("list", "--until", between), "[a]")
		equal(t, "a dry run", strings.Fields(h.try("", jobs("restart", "--dry-run")...).out), []string{first, second})
		h.counts(map[string]int{"a": 1, "b": 1, "c": 1})

		equal(t, "restarted", h.tadka(jobs("restart")...).each("status"), "[succeeded succeeded]")
		equal(t, "repeated", orders("repeat", "--since", between), "[b c]")
		h.counts(map[string]int{"a": 2, "b": 3, "c": 2})
	})
}
