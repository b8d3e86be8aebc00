package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

func TestRouteBoardHasEveryMessage(t *testing.T) {
	s := open(t)
	const request = `{id: create, http.request: {connection: billing, method: POST, url: "/create/${message}"}, undo: [{id: revert, http.request: {connection: billing, method: POST, url: "/undo/${message}"}}]}`
	for _, c := range []struct {
		name, onError, step string
		status              job.Status
		expected            []string
	}{
		{"rollback", "rollback", request, job.Failed, []string{"All 5 Failed 1 Rolled back 1 Pending 1 Succeeded 2", "[3] Failed", "[2] Rolled back", "[4] Pending", "[0] Succeeded"}},
		{"break", "continue", "{if: =message == 2, then: [break]}", job.Succeeded, []string{"All 5 Pending 3 Succeeded 2"}},
		{"return", "continue", "{if: =message == 2, then: [{return: {}}]}", job.Succeeded, []string{"All 5 Pending 3 Succeeded 2"}},
		{"waiting", "continue", "{if: =message == 2, then: [{sleep: 1h}]}", job.Waiting, []string{"All 5 Waiting 1 Pending 3 Succeeded 1"}},
		{"cancelled", "rollback", request + ", {if: =message == 3, then: [{sleep: 1h}]}", job.Waiting, []string{"All 5 Waiting 1 Pending 2 Succeeded 2"}},
		{"undone", "rollback", strings.Replace(request, "/undo/", "/remove/", 1) + ", {if: =message == 3, then: [{sleep: 1h}]}", job.Waiting, []string{"All 5 Waiting 1"}},
		{"masked", "continue", "{mask: true, http.request: {connection: billing, url: /salary}}", job.Succeeded, []string{"All 5 Succeeded 5", "[0] Succeeded all [1]"}},
	} {
		s.deployRecipe(c.name, fmt.Sprintf("trigger: function\nsteps:\n  - {id: board, route: [1, 2, 3, 4, 5], on_error: %s, rules: [{name: all, steps: [%s]}]}", c.onError, c.step))
		id := s.run(c.name, "{}", c.status)
		s.get("/jobs/" + id + "?step=board").says(c.expected...).lacks(private)
		switch c.name {
		case "rollback":
			s.get("/jobs/"+id+"?step=revert").says("1 of 2 passes failed", "[2] [1]").lacks("2 tries")
		case "cancelled": // the undo of the second message fails
			must(t, s.Act(t.Context(), ops.Cancel, id)[0].Err)
			s.eventually("the job has ended", func() bool { return s.job(id).Status.Ended() })
			s.get("/jobs/"+id+"?step=board").says("All 5", "Pending 2 Succeeded 2", "[3] Pending", "[0] Succeeded", "[1] Succeeded")
		case "undone":
			must(t, s.Act(t.Context(), ops.Cancel, id)[0].Err)
			s.await(id, job.Cancelled)
			s.get("/jobs/"+id+"?step=board").says("Rolled back 2 Pending 2", "[2] Cancelled")
		case "waiting":
			must(t, s.Act(t.Context(), ops.Cancel, id)[0].Err)
			s.await(id, job.Cancelled)
			s.get("/jobs/" + id + "?step=board").says("All 5 Cancelled 1 Pending 3 Succeeded 1")
		}
	}
}

func TestFailedChildrenAreShownInEachAttempt(t *testing.T) {
	s := open(t)
	succeededID := s.run("billing/close-books", accounts(100, -1), job.Succeeded)
	s.eventually("both failures are counted", func() bool { return strings.Contains(s.get("/jobs/"+succeededID).text(), "2 child jobs failed") })
	s.get("/jobs/"+succeededID).says("checked Failed 2 of 100 jobs failed", "100 child jobs", "does not balance")
	s.get("/jobs?recipe=billing/close-books").says("2 child jobs failed")
	s.get("/jobs?status=failed&parent=" + succeededID).says("Jobs 2 ")
	s.get("/").says("2 Of those, child jobs")

	s.deployRecipe("child", "trigger: function\nsteps:\n  - http.request: {connection: billing, url: /invoices}")
	s.deployRecipe("parent", "trigger: function\nsteps:\n  - {foreach: [1, 2], steps: [{id: kids, call_async: child}]}\n  - {id: done, wait: [kids]}\n"+
		"  - {if: =!done.all_succeeded, then: [{fail: Incomplete}]}")
	s.down.Store(true)
	id := s.run("parent", "{}", job.Failed)
	s.get("/jobs/"+id).says("done Failed 2 of 2 jobs failed", "2 child jobs Failed")
	s.down.Store(false)
	must(t, s.Act(t.Context(), ops.Restart, id)[0].Err)
	s.await(id, job.Succeeded)
	s.get("/jobs/"+id+"?step=done").says("2 child jobs Succeeded", "Succeeded")
	if links := s.get("/jobs/"+id+"?step=done&attempt=1").says("2 child jobs Failed", "409", "Failed").all(`-000\d(\?attempt=1)"`); len(links) != 2 {
		t.Errorf("%d children link to their first attempt, expected 2", len(links))
	}
}

func TestPendingRetryIsShown(t *testing.T) {
	s := open(t)
	s.deployRecipe("retries", "trigger: function\nsteps:\n  - {id: send, retry: {attempts: 3, delay: 1h}, http.request: {connection: billing, url: /invoices}}")
	s.down.Store(true)
	s.get("/jobs/"+s.run("retries", "{}", job.Waiting)).says("send Waiting Try 2 in 59 min", "try 1 try 2", "Next try")
}

func TestEachAttemptHasItsOwnTimesAndResult(t *testing.T) {
	s := open(t)
	id := s.failedOrder("SO-1")
	restartedAt := time.Now().Truncate(time.Millisecond)
	must(t, s.Act(t.Context(), ops.Restart, id)[0].Err)
	s.await(id, job.Succeeded)
	must(t, s.Act(t.Context(), ops.Repeat, id)[0].Err)
	s.await(id, job.Succeeded)
	if startedAt := ops.Brief(s.job(id)).Earlier[1].StartedAt; startedAt.Before(restartedAt) {
		t.Errorf("attempt 2 started at %s, before the restart at %s", startedAt, restartedAt)
	}
	s.get("/jobs/" + id + "/logs?attempt=2").says("Attempt 2: restart from the failed step, by user operator")
	s.get("/jobs/"+id+"?attempt=2").says("Result", "INV-7")
	s.get("/jobs/" + id + "/data?attempt=2&part=output").says(`{"invoice":"INV-7"}`)
}

func TestStepTimesAreThoseOfEffects(t *testing.T) {
	s := open(t)
	s.deployRecipe("timed", `trigger: function
steps:
  - {id: compute, set: {total: 1}}
  - {id: child, call: price-line, with: {price: 1, quantity: 1}}
  - foreach: =trigger.accounts
    steps:
      - {id: send, http.request: {connection: billing, url: "=item == 70 ? '/slow' : '/invoices'"}}`)
	id := s.run("timed", accounts(100, -1), job.Succeeded)
	s.get("/jobs/" + id + "?step=compute").says("compute Succeeded set total child").lacks("<dt>Took")
	trace, err := s.Trace(t.Context(), s.job(id), 0, ops.Focus{Step: "child"})
	must(t, err)
	if createdAt := s.job(trace.Chosen.Child).Created.Time(); !trace.Chosen.StartedAt.Equal(createdAt) {
		t.Errorf("the call started at %s, expected the creation of its child at %s", trace.Chosen.StartedAt, createdAt)
	}
	if tips := s.get("/jobs/" + id + "?view=timeline&step=send").says("[70] ·").all(`data-tip="(send\[70\])`); len(tips) != 1 {
		t.Errorf("the slow iteration has %d bars, expected 1", len(tips))
	}
}

func TestDownloadsHaveContentAndDistinctNames(t *testing.T) {
	s := open(t)
	s.deployRecipe("fetch", "trigger: function\nsteps:\n  - {id: get, http.request: {connection: billing, url: /report.pdf}}")
	jobPath := "/jobs/" + s.run("fetch", "{}", job.Succeeded)
	if content := s.get(s.get(jobPath + "?step=get").all(`href="([^"]+file=[^"]+)"`)[0]).body; content != pdfContent {
		t.Errorf("the download has %d bytes, expected %d", len(content), len(pdfContent))
	}
	for _, path := range []string{"/", "/99/", "/-1/", "/x/"} {
		s.send(http.MethodGet, jobPath+"/data?step=get&part=output&file="+path, "").is(http.StatusNotFound)
	}
	var names []string
	for _, path := range []string{"/logs?download=1", "/logs?download=1&step=get", "/data?part=input", "/data?part=input&step=get"} {
		names = append(names, s.get(jobPath+path).header.Get("Content-Disposition"))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
		t.Errorf("the downloads share a name: %v", names)
	}
}
