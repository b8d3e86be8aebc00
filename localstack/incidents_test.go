//go:build unix

package localstack

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
)

// listFailedChecks returns the checks of `tadka doctor` that fail, and verifies its exit status.
func (h *host) listFailedChecks() (checks []string) {
	h.t.Helper()
	result := h.try("", "doctor", "--json")
	findings := parse(result.out)
	for i, isOK := range findings.each("ok") {
		if isOK != "true" {
			checks = append(checks, findings.each("check")[i])
		}
	}
	equal(h.t, "the exit status of doctor", result.status, min(len(checks), 1))
	return slices.Compact(checks)
}

func (h *host) scrapeMetrics() string { return h.send(http.MethodGet, "/metrics", "").raw }

// editProjectFile replaces text in project.yaml. A stack gets it with the next change of a recipe.
func (h *host) editProjectFile(oldText, newText string) {
	h.t.Helper()
	if h.aws != nil {
		h.aws.project[recipe.ProjectFile] = strings.ReplaceAll(h.aws.project[recipe.ProjectFile], oldText, newText)
		return
	}
	path, reloadCount := filepath.Join(h.local.dir, recipe.ProjectFile), strings.Count(h.local.log(), "msg=reloaded")
	text, err := os.ReadFile(path)
	must(h.t, err)
	must(h.t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), oldText, newText)), 0o644))
	eventually(h.t, "project.yaml is reloaded", func() bool { return strings.Count(h.local.log(), "msg=reloaded") > reloadCount })
}

func TestFailingPollsAndRejectedRequestsAreReported(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		url, err := localEffects()
		must(t, err)
		shop, key := sqltest.Postgres(t), filepath.Base(t.Name())
		h := open("incidents", ownProject(t, "incidents", "$EFFECTS", url, "$SHOP", shop.URL, "$KEY", key), map[string]string{"API_TOKEN": "correct-token"})
		pollAlert, requestAlert := effectAt("/alerts/"+key+"/copy-orders/poll"), effectAt("/alerts/"+key+"/order/request")

		h.nudge(t, "copy-orders", "")
		pollAlert.await(t, 1)
		for range 3 {
			equal(t, "the status", h.send(post, "/hooks/order", "{}", "Authorization", "Bearer wrong-token").status, http.StatusUnauthorized)
		}
		requestAlert.await(t, 1)
		recipes := h.tadka("recipes")
		h.has(recipes, fields{"0.incidents": nil, "1.incidents.0.kind": "poll", "2.incidents.0.kind": "request"})
		contains(t, recipes, "does not exist", "HTTP 401")
		contains(t, h.try("", "recipes").out, "started, failing", "does not exist", "HTTP 401")
		if h.aws != nil {
			_, err := aws.Ask[any](t.Context(), aws.NewTransport(h.aws.Config(), h.aws.names, ""), h.aws.names.Function("copy-orders"), aws.Message{Hint: &engine.Notification{Recipe: "copy-orders"}})
			must(t, err)
			h.aws.sweep(t)
			contains(t, h.aws.Logs(h.aws.names.Sweeper()), `"`+aws.MetricIncidents+`":2`)
		} else {
			contains(t, h.scrapeMetrics(), `tadka_rejected_requests_total{recipe="order",status="401"} 3`,
				`tadka_incident_occurrences{kind="poll",subject="copy-orders"}`, "tadka_active_incidents 2")
			contains(t, h.send(http.MethodGet, "/", "").raw, "Failing", "does not exist")
			contains(t, h.send(http.MethodGet, "/recipes/order", "").raw, "Failing", "HTTP 401")
			contains(t, h.local.log(), `msg="requests rejected" recipe=order status=401`, `msg="the trigger failed`)
		}
		equal(t, "the failed checks", h.listFailedChecks(), "[polls requests]")

		execute(t, shop.DB, "create table orders (id int primary key); insert into orders values (1)")
		h.nudgeUntil("copy-orders", "", "the poll recovers", func() bool { return effectAt("/"+key+"/copied").count() == 1 })
		eventually(t, "the incident is cleared", func() bool { return slices.Equal(h.listFailedChecks(), []string{"requests"}) })
		equal(t, "the alerts of the poll", pollAlert.count(), 1)
		equal(t, "the alerts of the requests", requestAlert.count(), 1)
	})
}

func openLastGoodProject(t *testing.T) *host {
	t.Parallel()
	url, err := localEffects()
	must(t, err)
	return laptopWith(t, ownProject(t, "last-good", "$EFFECTS", url+"/"+t.Name()), nil)
}

func TestServeStartsWithLastGoodPlans(t *testing.T) {
	h := openLastGoodProject(t)
	assertGreeting := func(expected string) {
		t.Helper()
		h.has(h.send(post, "/api/greeting", "").body, fields{"text": expected})
	}
	getAlerts := func(subject string) *effect { return effectAt("/" + t.Name() + "/last-good/alerts/" + subject) }
	h.edit("greeting", "hello", "namaste")
	h.edit("greeting", "namaste", "=nobody.knows")
	getAlerts("greeting").await(t, 1)
	eventually(t, "the alert ends", func() bool { return h.tadka("jobs", "list", "--recipe", "alert").text("0.status") == "succeeded" })
	h.restart("", "")
	assertGreeting("namaste")
	h.await(h.hook("kept", nil), job.Succeeded)
	contains(t, h.local.log(), "functions/greeting/recipe.yaml:3:")
	contains(t, h.scrapeMetrics(), `tadka_incident_occurrences{kind="recipe",subject="greeting"} 1`)
	equal(t, "the failed checks", h.listFailedChecks(), "[recipes]")
	h.edit("greeting", "=nobody.knows", "hola")
	contains(t, h.scrapeMetrics(), "tadka_active_incidents 0")
	equal(t, "the failed checks", h.listFailedChecks(), "[]")

	h.editProjectFile("name: last-good", "name: [last-good")
	getAlerts("project.yaml").await(t, 1)
	h.restart("", "")
	assertGreeting("hola")
	equal(t, "the failed checks", h.listFailedChecks(), "[recipes]")
	equal(t, "the alerts of the recipe", getAlerts("greeting").count(), 1)
	contains(t, h.refuses("--env", "production", "serve", "--listen", "127.0.0.1:0"), "functions/project.yaml:")
}

func TestJobsOfAnInvalidRecipeWithNoLastGoodPlanWait(t *testing.T) {
	h := openLastGoodProject(t)
	h.tadka("pause")
	eventually(t, "the server is paused", func() bool { return strings.Contains(h.scrapeMetrics(), `tadka_project_paused{cause="user"} 1`) })
	id := h.hook("kept", nil)
	h.edit("kept", "return:", "retrun:")
	h.crash(t, "")
	must(t, os.RemoveAll(filepath.Join(h.local.dataDir(), "last-good-plans")))
	h.tadka("resume")
	h.nudge(t, "", "")
	h.has(h.send(post, "/api/greeting", "").body, fields{"text": "hello"})
	eventually(t, "the incident is logged", func() bool {
		return strings.Contains(h.local.log(), `msg="incident is active" kind=recipe subject=kept`)
	})
	contains(t, h.send(http.MethodGet, "/", "").raw, "kept</a> is invalid", "retrun is not a kind of step")
	h.edit("kept", "retrun:", "return:")
	h.has(h.ended(id, job.Succeeded), fields{"result.text": "done"})
}

func TestServeLogsFailureMessagesUnlessMasked(t *testing.T) {
	h := openLastGoodProject(t)
	h.hook("failing", nil)
	h.hook("masked", fields{"card": "card-4242"})
	eventually(t, "both failures are logged", func() bool { return strings.Count(h.local.log(), `msg="job failed"`) == 2 })
	contains(t, h.local.log(), `error="The order has no lines"`, `error="`+job.MaskedMessage)
	equal(t, "whether the log has masked data", strings.Contains(h.local.log(), "card-4242"), false)
}

func TestMetricsCountQueuedAndWaitingJobs(t *testing.T) {
	h := openLastGoodProject(t)
	h.await(h.hook("queued", nil), job.Waiting)
	h.hook("queued", nil)
	h.hook("queued", nil)
	var metrics string
	eventually(t, "the queue is counted", func() bool {
		metrics = h.scrapeMetrics()
		return strings.Contains(metrics, `tadka_queued_jobs{recipe="queued"} 2`+"\n")
	})
	contains(t, metrics, `tadka_waiting_jobs{recipe="queued"} 1`+"\n", `tadka_oldest_queued_job_age_seconds{recipe="kept"} 0`+"\n", "tadka_store_readable 1")
	equal(t, "whether the age is zero", strings.Contains(metrics, `tadka_oldest_queued_job_age_seconds{recipe="queued"} 0`+"\n"), false)
}
