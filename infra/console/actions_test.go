package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
)

func TestConfirmationFixesItsJobs(t *testing.T) {
	s := open(t)
	s.deployRecipe("fails-later", "trigger: function\nsteps:\n  - {if: =trigger.is_slow, then: [{sleep: 1h}]}\n  - fail: Failed")
	failedID, unfinishedID := s.run("fails-later", "{}", job.Failed), s.run("fails-later", `{"is_slow": true}`, job.Waiting)
	form := s.get("/jobs/choose?do=repeat&all=1&recipe=fails-later&since=1h").says("Repeat 1 job?", "Recipe fails-later Since").readHiddenFields("do", "repeat")
	_, err := s.Client.CancelJob(t.Context(), unfinishedID)
	must(t, err)
	s.await(unfinishedID, job.Cancelled)
	form.Set("back", "/jobs?since=1ms") // the filter now matches no job
	s.follow(s.post("/jobs/act", form)).says("Repeated 1 job.")
	s.await(failedID, job.Failed)

	s.follow(s.post("/jobs/act", form)).says("Repeated 1 job.")
	form.Set("tadka.submission", "another tab")
	s.post("/jobs/act", form).is(http.StatusConflict).says("has run again since attempt 1")
	if repeatCount, otherCount := len(s.job(failedID).PreviousAttempts), len(s.job(unfinishedID).PreviousAttempts); repeatCount != 1 || otherCount != 0 {
		t.Errorf("the jobs were repeated %d and %d times, expected 1 and 0", repeatCount, otherCount)
	}
	s.get("/jobs/choose?do=restart&all=1").says("Recipe All recipes")
}

func TestRepeatedSubmissionCreatesOneJob(t *testing.T) {
	s := open(t)
	form := s.get("/run/price-line").readHiddenFields("price", "1", "quantity", "2")
	var requests sync.WaitGroup
	for range 4 {
		requests.Go(func() { s.post("/run/price-line", form) })
	}
	requests.Wait()
	s.get("/jobs?recipe=price-line").says("Jobs 1 ")
	form.Set("quantity", "3")
	s.post("/run/price-line", form).is(http.StatusSeeOther)
	s.get("/jobs?recipe=price-line").says("Jobs 2 ")
}

func TestResumingProjectKeepsRecipePause(t *testing.T) {
	s := open(t)
	s.follow(s.post("/control", url.Values{"do": {"pause"}, "recipe": {"onboard"}})).says("Paused onboard.")
	s.follow(s.post("/control", url.Values{"do": {"pause"}})).says("catches up", "onboard", "Paused by name")
	s.follow(s.post("/control", url.Values{"do": {"resume"}})).says("Resumed the project.")
	s.get("/?state=paused").says("Recipes 1 of", "onboard")
}

func TestBackfillCreatesThePreviewedJobs(t *testing.T) {
	s := open(t)
	s.deployRecipe("hourly", "trigger: {schedule: {cron: 0 * * * *}}\nsteps:\n  - log: Ran")
	s.send(http.MethodGet, "/backfill/hourly?since=soon", "").is(http.StatusUnprocessableEntity).says("since must be a date")
	s.send(http.MethodGet, "/backfill/onboard", "").is(http.StatusBadRequest).says("its trigger is function")
	until := time.Now().UTC().Truncate(time.Hour).Add(-time.Hour)
	preview := "/backfill/hourly?" + url.Values{"since": {until.Add(-2 * time.Hour).Format(time.RFC3339)}, "until": {until.Format(time.RFC3339)}}.Encode()
	form := s.get(preview).says("Create 3 jobs?", "No job").readHiddenFields()
	s.get("/jobs?recipe=hourly").says("No job matches")
	s.follow(s.post("/backfill/hourly", form)).says("Jobs 3 ", "Created 3 jobs for hourly.")
	s.get(preview).says("Nothing to create", "Has had a job")
}

func TestConnectionIsTested(t *testing.T) {
	s := open(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	project := strings.Replace(string(s.files[recipe.ProjectFile].Data), "connections:", "connections:\n  closed:\n    http: {base_url: "+closed.URL+"}", 1)
	s.deploy(map[string]string{recipe.ProjectFile: project})
	s.get("/connections").says("billing http fulfil-order", "closed http No recipe")
	s.follow(s.post("/connections", url.Values{"connection": {"billing"}})).says("The test of billing succeeded.")
	s.post("/connections", url.Values{"connection": {"closed"}}).is(http.StatusUnprocessableEntity).says("closed The test failed", "refused")
	s.post("/connections", url.Values{"connection": {"gone"}}).is(http.StatusNotFound)
}
