package console_test

import (
	"bytes"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

const (
	listedIDs = `type="checkbox" name="id" value="([^"]+)"`
	nextPage  = `rel="next" href="([^"]+)"`
)

func TestRecipesShowTheirStateAndActivity(t *testing.T) {
	s := open(t)
	s.failedOrder("SO-1")
	s.run("nightly-export", "{}", job.Waiting)
	s.run("nightly-export", "{}", job.Queued)
	s.post("/control", url.Values{"do": {"stop"}, "recipe": {"onboard"}}).is(http.StatusSeeOther)
	s.get("/").says("Latest failures", "fulfil-order invoice POST", "/hooks/crm-events", "Failed, just now", "Calls price-line",
		"nightly-export", "Next in", "Queued, just now 1", "onboard", "Stopped", "Called by pay-salary Start")
	s.get("/?q=WAREHOUSE").says("nightly-export").lacks("onboard")
	s.get("/recipes/billing/close-books").says("4 steps", "checks call_async billing/check-account", "checked wait checks", "accounts [integer]")
	s.get("/recipes/fulfil-order").says("large if trigger.lines.length > 10", "then approval", "else reserve")
	s.send(http.MethodGet, "/recipes/gone", "").is(http.StatusNotFound).says("There is no recipe gone")
	s.post("/control", url.Values{"do": {"stop"}}).is(http.StatusNotFound)
}

func TestAStacksPlansAreFetchedOnce(t *testing.T) {
	var fetches atomic.Int64
	s := open(t, func(o *console.Options) {
		whole, outlines := map[string]*plan.Plan{}, []*plan.Plan{}
		for _, plan := range o.Ops.Client.ListPlans() {
			whole[plan.Name], outlines = plan, append(outlines, plan.Outline())
		}
		o.Ops.Client.Deploy(outlines...)
		o.Ops.LogsURL = func(name string) string { return "https://logs.test/" + name }
		o.Ops.FetchPlan = func(_ context.Context, name string) (*plan.Plan, error) {
			fetches.Add(1)
			return whole[name], nil
		}
	})
	s.get("/").says("Called by fulfil-order")
	if links := s.get("/recipes/long").says("200 steps").all(`href="(https:[^"]+)"`); !slices.Equal(links, []string{"https://logs.test/long"}) {
		t.Errorf("the links to logs are %v", links)
	}
	if got, want := int(fetches.Load()), len(s.Client.ListPlans()); got != want {
		t.Errorf("%d plans were fetched for %d recipes", got, want)
	}
}

func TestJobsAreFilteredAndPaged(t *testing.T) {
	s := open(t)
	failed, succeeded := s.failedOrder("SO-1"), s.run("fulfil-order", order("SO-2"), job.Succeeded)
	s.run("billing/close-books", accounts(120, -1), job.Succeeded)
	for query, want := range map[string][]string{
		"recipe=fulfil-order": {succeeded, failed}, "recipe=fulfil-order&status=failed": {failed}, "report=Order%3Dso-2": {succeeded},
		"recipe=fulfil-order&since=1h": {succeeded, failed}, "until=1h": nil, "since=2999-01-01": nil,
	} {
		if got := s.get("/jobs?" + query).all(listedIDs); !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", query, got, want)
		}
	}
	var seen []string
	for next := []string{"/jobs?recipe=billing/check-account"}; len(next) > 0; {
		page := s.get(next[0])
		seen, next = append(seen, page.all(listedIDs)...), page.all(nextPage)
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(seen)))); len(seen) != 120 || distinct != 120 {
		t.Errorf("the pages list %d jobs, %d of them distinct, want 120", len(seen), distinct)
	}
	for query, problem := range map[string]string{"since=soon": `Since: "soon" is not a time`, "status=done": "is not a status", "report=1042": "name=value", "report=ordr%3D1": "did you mean order?"} {
		s.send(http.MethodGet, "/jobs?"+query, "").is(http.StatusBadRequest).says(problem)
	}
}

func TestManyJobsAreRestartedAfterAQuestion(t *testing.T) {
	s := open(t)
	first, second, fine := s.failedOrder("SO-1"), s.failedOrder("SO-2"), s.run("fulfil-order", order("SO-3"), job.Succeeded)
	other := s.run("long", "{}", job.Failed)
	s.get("/jobs/choose?do=restart&id="+fine+"&id="+first).says("Restart 1 job?", "You picked 2", "From the failed step", "From the beginning")
	s.get("/jobs/choose?do=cancel&all=1&status=failed").says("Nothing to cancel")

	form := s.get("/jobs/choose?do=restart&all=1&recipe=fulfil-order").says("Restart 2 jobs?", "Recipe fulfil-order").readHiddenFields("do", "restart")
	late := s.failedOrder("SO-4")
	s.follow(s.post("/jobs/act", form)).says("Restarted 2 jobs from the failed step.")
	s.await(first, job.Succeeded)
	s.await(second, job.Succeeded)
	for _, id := range []string{fine, other, late} {
		if j := s.job(id); len(j.PreviousAttempts) > 0 {
			t.Errorf("a job of %s that was not asked about ran again", j.Recipe)
		}
	}
	s.post("/jobs/act", url.Values{"do": {"restart"}, "id": {fine, late}}).is(http.StatusConflict).says("1 job did not change", "Restarted 1 job")
}

func TestAJobShowsEachStepPassAndAttempt(t *testing.T) {
	s := open(t)
	id := s.failedOrder("SO-1")
	jobPath := "/jobs/" + id
	s.get(jobPath).says("Restart…", "price Succeeded 2 passes", "approval Skipped", "invoice Failed 2 tries", "done Skipped",
		"try 1 try 2", "status 409", "Connection billing", "Error body", "period_closed", "Input", "EUR")
	s.get(jobPath+"?step=save").says("Table orders", "Rows in 1", "Added 1")
	s.get(jobPath+"?step=note&pass=0").says("Pass [0]", "pan costs 58.31").lacks("ladle costs")
	s.get(jobPath + "?step=note&pass=9").says("It did not run in that pass")
	s.get(jobPath+"?step=lines").says("Logs", "note[0] pan costs", "note[1] ladle costs")
	child := s.get(jobPath+"?step=price&run=1").says("1 child job", "Parameters", "24.50", "Output", "58.31").all(`href="(/jobs/\w+-0000)"`)
	if up := s.get(child[0]).says("Called by fulfil-order").all(`rel="up" href="([^"]+)"`); !slices.Equal(up, []string{jobPath}) {
		t.Errorf("the child leads to %v", up)
	}
	if tips := s.get(jobPath + "?view=timeline").all(`data-tip="(invoice[^\n]+)`); !slices.Equal(tips, []string{"invoice, try 1", "invoice, try 2"}) {
		t.Errorf("the timeline has %q", tips)
	}
	s.get(jobPath+"/logs").says("Started by user operator", "pan costs", "Ended as failed")
	s.get(jobPath+"/logs?step=lines&download=1").says("+0", "info note[0]: pan costs", "note[1]").lacks("invoice", "Started")
	s.get(jobPath + "/data?step=invoice&part=error").says(`{"error":"period_closed"}`)

	s.post("/jobs/act", url.Values{"do": {"restart"}, "id": {id}}).is(http.StatusSeeOther)
	s.await(id, job.Succeeded)
	s.get(jobPath).says("Attempt 2 of 2", "reserve Succeeded", "reused", "invoice Succeeded", "Result", "INV-7").lacks("Restart…", "Cancel…")
	s.get(jobPath+"?attempt=1").says("earlier attempt", "invoice Failed", "period_closed")
	s.send(http.MethodGet, jobPath+"?attempt=3", "").is(http.StatusNotFound).says("no attempt 3")
	s.send(http.MethodGet, jobPath+"?run=-1", "").is(http.StatusBadRequest)
}

func TestARestartThatNoLongerFitsOffersTheOriginalRecipe(t *testing.T) {
	s := open(t)
	id := s.failedOrder("SO-1")
	edited, findings := recipe.Load(fstest.MapFS{
		recipe.ProjectFile:          {Data: []byte("name: acme")},
		recipe.File("fulfil-order"): {Data: []byte("trigger: function\nsteps:\n  - sleep: 1s")},
	}, "", host.Catalog())
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	s.Client.Deploy(edited.Plans["fulfil-order"], s.Client.GetPlan("price-line"))
	s.get("/jobs/"+id).says("on the original recipe", "invoice Failed")
	refused := s.post("/jobs/act", url.Values{"do": {"restart"}, "id": {id}}).is(http.StatusConflict).says("cannot go on", "From the failed step, on the original recipe", "From the beginning")
	s.post("/jobs/act", url.Values{"do": {"restart-original"}, "id": refused.all(`name="id" value="([^"]+)"`)}).is(http.StatusSeeOther)
	s.await(id, job.Succeeded)
}

func TestAnExpiredJobSaysNoData(t *testing.T) {
	s := open(t)
	s.Client.GetPlan("price-line").Retention = 1
	j, err := s.Client.PrepareJob(t.Context(), s.Client.GetPlan("price-line"), engine.Event{Input: engine.NewInput(nil)})
	must(t, err)
	must(t, s.Client.StartJobs(t.Context(), j))
	s.eventually("it has expired", func() bool { return s.send(http.MethodGet, "/jobs/"+j.ID, "").status == http.StatusNotFound })
	for _, page := range []string{"", "/logs", "/data?part=input"} {
		s.send(http.MethodGet, "/jobs/"+j.ID+page, "").is(http.StatusNotFound).says("No data")
	}
}

func TestAWaitShowsProgressAndFailuresFirst(t *testing.T) {
	s := open(t)
	s.run("billing/close-books", `{"accounts": [999]}`, job.Succeeded) // another job's child fails too
	job := "/jobs/" + s.run("billing/close-books", accounts(260, 3), job.Waiting)
	s.eventually("all but one have ended", func() bool { return strings.Contains(s.get(job).text(), "259 of 260 have ended") })
	s.get(job).says("checked Waiting", "log#1 Queued", "260 child jobs", "Account 249", "Account 49 does not", "Succeeded", "Waiting", "1–25 of 260").lacks("Account 999", "Restart…")
	s.get(job+"?step=checks&pass=200").says("Run 201 of 260", `"account" : 200`)
	s.get(job+"?step=foreach%231").says("… 240 more", "Logs")
}

func TestARouteShowsItsBoard(t *testing.T) {
	s := open(t)
	job := "/jobs/" + s.run("crm-events", messages("Late"), job.Succeeded)
	s.get(job+"?step=routed").says("went on past 1 failure", "All 3 Failed 1 Unmatched 1 Succeeded 1", "[2] Failed complaints", "[1] Unmatched", "[0] Succeeded customers")
	s.get(job + "?step=routed&show=unmatched").says("[1] Unmatched").lacks("[2] Failed")
}

// crawl reads every page that can be reached from the front one, and gives each to visit.
func (s *site) crawl(visit func(reply)) (pages int) {
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		page := s.send(http.MethodGet, queue[0], "")
		if page.status != http.StatusOK && page.status != http.StatusSeeOther {
			s.t.Errorf("%s gave the status %d: %.500s", queue[0], page.status, page.text())
		}
		visit(page)
		for _, link := range page.all(`href="(/[^"]*)"`) {
			if !seen[link] && !strings.Contains(link, "&status=") && !strings.Contains(link, "&since=") {
				seen[link], queue = true, append(queue, link)
			}
		}
	}
	return len(seen)
}

func TestMaskedDataIsOnNoPage(t *testing.T) {
	s := open(t)
	s.get("/jobs/" + s.run("pay-salary", "{}", job.Failed) + "?step=salary").says("Output Masked")
	if pages := s.crawl(func(page reply) { page.lacks(private) }); pages < 50 {
		t.Errorf("only %d pages were reached", pages)
	}
}

func TestMarkupStaysTextOnEveryPage(t *testing.T) {
	s := open(t)
	s.run("crm-events", messages(markup), job.Succeeded)
	s.failedOrder(markup)
	shown := 0
	s.crawl(func(page reply) {
		if page.header.Get("Content-Disposition") != "" || !strings.HasPrefix(page.header.Get("Content-Type"), "text/html") {
			return
		}
		if strings.Contains(page.body, "<img src=x") || strings.Contains(page.body, "<script>") {
			t.Errorf("markup is in: %.500s", page.text())
		}
		shown += min(strings.Count(page.body, "&lt;img src=x"), 1)
	})
	if shown < 20 {
		t.Errorf("only %d pages showed the text", shown)
	}
}

func TestALogsMessageCannotPoseAsAnotherLine(t *testing.T) {
	s := open(t)
	id := s.run("crm-events", `{"messages": [{"type": "complaint", "text": "one\n2027 error two\u001b[2J"}]}`, job.Succeeded)
	if log := s.get("/jobs/" + id + "/logs?step=say&download=1").body; !strings.HasSuffix(log, "say[0]: one\n\t2027 error two\ufffd[2J\n") {
		t.Errorf("the log is %q", log)
	}
}

// submit sends a run form. A field whose name starts with @ is a file.
func (s *site) submit(path string, fields map[string]string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, text := range fields {
		if file, ok := strings.CutPrefix(name, "@"); ok {
			part, err := form.CreateFormFile(file, "terms.txt")
			must(s.t, err)
			fmt.Fprint(part, text)
		} else {
			must(s.t, form.WriteField(name, text))
		}
	}
	must(s.t, form.Close())
	return s.send(http.MethodPost, path, body.String(), "Content-Type", form.FormDataContentType())
}

func TestTheRunFormGivesTypedParameters(t *testing.T) {
	s := open(t)
	input := func(r reply) reply {
		return s.get(r.is(http.StatusSeeOther).header.Get("Location") + "/data?part=input")
	}
	given := input(s.submit("/run/onboard", map[string]string{
		"name": "0042", "seats": " 9007199254740993 ", "credit": "0.10", "trial": "false", "starts": "2027-02-01", "call_at": "2027-02-01T09:30",
		"@contract": "terms", "contacts": `[{"email": "a@example.com"}]`,
	}))
	for _, part := range []string{`"name":"0042"`, `"seats":9007199254740993`, `"credit":0.10`, `"trial":false`, `"2027-02-01T09:30:00+01:00"`, `"terms.txt"`, `"contacts":[{"email":"a@example.com"}]`} {
		given.says(part)
	}
	input(s.submit("/run/onboard", map[string]string{"name": "A", "seats": "1", "contract": "", "contacts": "\r\n", "trial": ""})).lacks("contacts\":[", "terms")
	input(s.submit("/run/onboard?as=json", map[string]string{"event": `{"name": "B", "seats": 2}`})).says(`"name":"B"`)
	input(s.submit("/run/nightly-export", nil)).says("scheduled_at")

	s.submit("/run/onboard", map[string]string{"name": "C", "seats": "1,5"}).is(http.StatusUnprocessableEntity).says("seats must be an integer")
	s.submit("/run/onboard", map[string]string{"name": "C", "seats": "1", "contacts": "[{oops"}).is(http.StatusUnprocessableEntity).says("[{oops", "contacts must be JSON")
	if jobs := s.get("/jobs?recipe=onboard").all(listedIDs); len(jobs) != 3 {
		t.Errorf("there are %d jobs, want 3", len(jobs))
	}
}

func TestTablesAreSearchedEditedAndRestored(t *testing.T) {
	s := open(t)
	const table = "/tables/customers"
	for id := range 55 {
		s.post(table+"/row", url.Values{"cell.id": {fmt.Sprint(id)}, "cell.name": {fmt.Sprintf("Firm %02d", id)}}).is(http.StatusSeeOther)
	}
	s.get(s.get(table).says("Firm 00", "Firm 49").lacks("Firm 50").all(nextPage)[0]).says("Firm 50", "Firm 54").lacks("Firm 49")
	found := s.get(table + "?q=firm+07").lacks("Firm 08")
	edit, id := found.all(`href="([^"]+)">Edit`)[0], found.all(`name="id" value="([^"]+)"`)[0]
	s.get(edit).says("Edit a row", "Firm 07")

	_, err := s.SaveRow(t.Context(), "customers", ops.RowEdit{ID: id, Cells: map[string]string{"name": "Renamed meanwhile"}})
	must(t, err)
	form := url.Values{"cell.id": {"7"}, "was.id": {"7"}, "cell.name": {"Firm 07"}, "was.name": {"Firm 07"}, "cell.credit": {"lots"}}
	s.post(edit, form).is(http.StatusUnprocessableEntity).says("credit must be a decimal", "lots")
	form.Set("cell.credit", "12.50")
	s.post(edit, form).is(http.StatusSeeOther)
	s.get(table).says("7 Renamed meanwhile – 12.50")

	s.post(table, url.Values{"do": {"delete"}}).is(http.StatusNotFound)
	s.post(table, url.Values{"do": {"delete"}, "id": {id}}).is(http.StatusSeeOther)
	s.get(table).says("Firm 06", "Firm 08").lacks("Renamed")
	restore := url.Values{"do": {"restore"}, "id": s.get(table + "?deleted=1").says("Renamed").all(`name="id" value="([^"]+)"`)}
	s.post(table, restore).is(http.StatusSeeOther)
	s.post(table, restore).is(http.StatusConflict)
	rows, err := s.TableRows(t.Context(), "customers", ops.TableQuery{}, 100)
	if must(t, err); len(rows.Rows) != 55 {
		t.Errorf("there are %d rows, want 55", len(rows.Rows))
	}
	s.send(http.MethodGet, "/tables/gone", "").is(http.StatusNotFound)
}
