package console_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

const invalidRecipe = "trigger: {function: {parameters: {id: integer}}}\nsteps:\n  - log: =trigger.idd"

func TestInvalidRecipesAndIncidentsAreShown(t *testing.T) {
	s := open(t)
	s.deployRecipe("edited", "trigger: function\nsteps:\n  - log: Valid")
	s.deploy(map[string]string{recipe.File("edited"): invalidRecipe, recipe.File("brand-new"): invalidRecipe})
	must(t, s.Client.ReportIncident(t.Context(), job.Incident{Kind: job.IncidentRequest, Subject: "crm-events", Message: "The signature is wrong"}))
	s.get("/").says("3 Incidents", "brand-new is invalid", "recipe.yaml:3", "edited is invalid. Its last valid version still runs", "crm-events rejects requests", "signature")
	s.get("/?state=invalid").says("2 of", "brand-new Invalid", "edited Invalid").lacks("crm-events")
	s.get("/?state=failing").says("1 of", "crm-events", "Failing")
	for _, page := range []string{"/recipes/", "/run/"} {
		s.get(page+"edited").says("last valid version still runs", "recipe.yaml:3", "idd")
		s.get(page+"brand-new").says("Invalid", "recipe.yaml:3", "It cannot run").lacks("Run now")
	}
	const zoneError = "functions/project.yaml:2:11: error: no such zone"
	s.SetLocalProject(nil, map[string]string{ops.ProjectSubject: zoneError, "edited": "it depends on a file that has an error, such as " + zoneError})
	s.get("/").says("2 Incidents", "project.yaml is invalid", zoneError, "crm-events rejects").lacks("it depends on")
}

func TestLatestFailuresAreOrderedByTheirEnd(t *testing.T) {
	s := open(t)
	oldestID, restartedID := s.failedOrder("SO-1"), s.failedOrder("SO-2")
	for range 6 {
		s.run("billing/check-account", `{"account": 49, "slow": false}`, job.Failed)
	}
	must(t, s.Act(t.Context(), ops.Restart, restartedID)[0].Err)
	s.await(restartedID, job.Succeeded)
	s.down.Store(true)
	restartedAt := time.Now()
	must(t, s.Act(t.Context(), ops.Restart, oldestID)[0].Err)
	s.await(oldestID, job.Failed)
	if listed := s.get("/").says("7 Failed in 24 hours").all(`id="failure-([^"]+)"`); len(listed) != 5 || listed[0] != oldestID {
		t.Errorf("the latest failures are %v, expected 5 from %s", listed, oldestID)
	}
	for limit := 1; limit < 4; limit++ {
		if failures, err := s.Client.ListRecentFailures(t.Context(), limit); err != nil || len(failures) != limit || failures[0].ID != oldestID {
			t.Errorf("ListRecentFailures(%d) returned %d jobs and %v, expected %s first", limit, len(failures), err, oldestID)
		}
	}
	if listed := s.get("/jobs?status=failed&ended=" + restartedAt.UTC().Format(time.RFC3339Nano)).all(listedIDs); !slices.Equal(listed, []string{oldestID}) {
		t.Errorf("the jobs that failed since the restart are %v, expected %s", listed, oldestID)
	}
}

func TestBacklogCountsEveryQueuedJob(t *testing.T) {
	for name, concurrency := range map[string]string{"paused": "unlimited", "limited": "5", "serial": "1", "stopped": "unlimited"} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			s.deployRecipe("hook", "trigger: {webhook: {auth: none}}\nconcurrency: "+concurrency+"\nsteps:\n  - log: Received")
			if name == "stopped" {
				must(t, s.SetStopped(t.Context(), "hook", true))
			} else {
				must(t, s.SetPaused(t.Context(), job.ProjectScope, true))
			}
			s.startJobs("hook", 50)
			s.get("/").says("50 Queued 50 Held", "hook", "50 queued 50 held")
			s.get("/recipes/hook").says("Queue 50 queued; 50 held")
			s.get("/jobs?status=queued").says("Jobs 50 ")
			s.get("/?state=backlog").says("1 of", "hook")
		})
	}
}

func TestRecipesAreBrowsedByDirectoryAndFilter(t *testing.T) {
	s := open(t)
	s.deployManyRecipes()
	s.get("/").says("billing/ 52", "finance/ 100", "1–50 of 31").lacks("accounts-payable/ 100")
	s.follow(s.send(http.MethodGet, "/recipes/finance/accounts-payable", "")).says("100 of 31", "accounts-payable/ 100 americas/ 50 europe/ 50")
	s.get("/?q=invoices+billing").says("50 of 31")
	s.get("/?dir=hr&trigger=schedule").says("17 of 31")
	s.get("/?from=300").says("301–31", "First Previous").lacks("Latest failures")
	s.get(s.get("/recipes/price-line").says("Called by", "and 298 more").all(`href="([^"]+)">298 more`)[0]).says("301 of 31")
}

func TestJobsArePagedBothWays(t *testing.T) {
	s := open(t)
	must(t, s.SetStopped(t.Context(), "crm-events", true))
	s.startJobs("crm-events", 1020)
	const previousPage = `rel="prev" href="([^"]+)"`
	first := s.get("/jobs").says("Jobs 1,000+ Count all", "1–50 of 1,000+")
	second := s.get(first.all(nextPage)[0]).says("51–100 of")
	third := s.get(second.all(nextPage)[0]).says("101–150 of", "Newest Newer Older")
	for _, c := range []struct{ page, expected reply }{{third, second}, {second, first}} {
		if listed := s.get(c.page.all(previousPage)[0]).all(listedIDs); !slices.Equal(listed, c.expected.all(listedIDs)) {
			t.Errorf("Newer lists %v, expected %v", listed, c.expected.all(listedIDs))
		}
	}
	s.get("/jobs?total=exact").says("Jobs 1,020 ")
	day := s.job(first.all(listedIDs)[0]).Created.Time().In(s.Client.GetPlan("crm-events").Zone).Format(time.DateOnly)
	s.get("/jobs?since=" + day + "&until=" + day).lacks("No job matches")
}

func TestRecipePageChartsOutcomesAndDurations(t *testing.T) {
	s := open(t)
	s.failedOrder("SO-1")
	s.run("fulfil-order", order("SO-2"), job.Succeeded)
	for _, query := range []string{"", "?range=24h", "?range=30d"} {
		page := s.get("/recipes/fulfil-order"+query).says("Outcomes of 2 jobs", "Duration")
		bars := slices.Compact(slices.Sorted(slices.Values(page.all(`<rect class="(\w+)"`))))
		if expected := []string{"failed", "longest", "median", "succeeded", "target"}; !slices.Equal(bars, expected) {
			t.Errorf("the chart of %q has the bars %v, expected %v", query, bars, expected)
		}
		s.get(page.all(`href="([^"]+)" data-tip="From [^"]*1 failed`)[0]).says("SO-1")
	}
}
