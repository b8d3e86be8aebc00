package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

func TestBulkRestartSkipsUnknownOutcomes(t *testing.T) {
	for name, isFiltered := range map[string]bool{"filtered": true, "picked": false} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			failedID, unknownID := s.failedOrder("SO-1"), s.run("unknown-outcome", "{}", job.Failed)
			query := url.Values{"do": {"restart"}, "id": {unknownID, failedID}}
			if isFiltered {
				query.Set("all", "1")
			}
			form := s.get("/jobs/choose?"+query.Encode()).says("Restart 1 job?", "skips 1 job").readHiddenFields("do", "restart")
			s.follow(s.post("/jobs/act", form)).says("Restarted 1 job from the failed step.")
			s.await(failedID, job.Succeeded)
			if len(s.job(unknownID).PreviousAttempts) > 0 {
				t.Errorf("job %s has an unknown outcome, and was restarted", unknownID)
			}
		})
	}
}

func TestJobPageShowsPlanAndResolution(t *testing.T) {
	s := open(t)
	id := s.run("unknown-outcome", "{}", job.Failed)
	s.get("/jobs/"+id).says("Plan "+s.Client.GetPlan("unknown-outcome").Hash[:12], "current", "resolve the job")
	resolvePath := "/jobs/" + id + "/resolve"
	form := s.get(resolvePath).says("outcome_unknown").readHiddenFields("output", "{oops")
	s.post(resolvePath, form).is(http.StatusUnprocessableEntity).says("output must be JSON")
	form.Set("output", `{"status": 201}`)
	s.follow(s.post(resolvePath, form)).says("Recorded the step as succeeded")
	s.await(id, job.Succeeded)
	s.get("/jobs/" + id).says("Then a resolve, by user operator").lacks("resolve the job")
}

func TestJobPageShowsConflictAndPolicy(t *testing.T) {
	s := open(t)
	s.down.Store(true)
	id := s.run("restart-conflict", "{}", job.Failed)
	s.down.Store(false)
	must(t, s.Act(t.Context(), ops.Restart, id)[0].Err)
	s.await(id, job.Failed)
	s.get("/jobs/"+id).says("total Failed", "restart_conflict")
	page := s.get("/jobs/"+id).says("Send the step again", "Keep the recorded output")
	s.follow(s.post(page.all(`id="reuse"[^>]*formaction="([^"]+)"`)[0], page.readHiddenFields("do", "restart")))
	s.await(id, job.Succeeded)
	s.get("/jobs/" + id).says("(on conflict: reuse)")
}
