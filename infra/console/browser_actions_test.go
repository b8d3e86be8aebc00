package console_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/console/browsertest"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
)

func doubleClickActsOnce(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	s.importRows(60)
	b.Go(s.url + "/tables/customers")
	b.ClickTwice("tbody tr:nth-child(45) button", `document.querySelector("#notices").innerText.includes("Deleted the row with id 45")`)
	if b.Eval("scrollY > 0") != "true" {
		t.Error("the page lost its scroll position")
	}
	b.Click("[rel=next]")
	b.Sees(".pager", "51–59 of 59")
	b.Go(s.url)
	b.ClickTwice("#recipe-restart-conflict [value=stop]", `document.querySelector("#recipe-restart-conflict [value=start]")`)
	b.Sees("#notices p", "Stopped restart-conflict.")
	control, err := s.Client.GetControl(t.Context())
	must(t, err)
	if rowCount := s.countRows("customers"); rowCount != 59 || !control.IsStopped("restart-conflict") {
		t.Errorf("there are %d rows and the flags are %+v, expected 59 rows and a stopped recipe", rowCount, control.Recipes)
	}
}

func rejectedFormKeepsItsInput(t *testing.T, b *browsertest.Browser) {
	s := open(t, func(o *console.Options) { o.Token = token })
	chooseFile := func(content string) {
		b.Eval(fmt.Sprintf(`(files => (files.items.add(new File([%s], "terms.txt")), document.querySelector("[name=contract]").files = files.files))(new DataTransfer)`, content))
	}
	b.Go(s.url + "/run/onboard")
	b.Type("[name=token]", token+kb.Enter)
	b.Type("[name=seats]", "12x")
	b.Type("[name=credit]", "1,50")
	b.Eval(`document.querySelector("[name=name]").value = "one\ntwo"`)
	b.Click("#as-json")
	b.Sees("[name=event]")
	b.Click("#as-form")
	chooseFile("new Uint8Array(34e6)")
	b.Type("[name=credit]", "1,50"+kb.Enter)
	b.Sees("#submit-error", "at most 32 MB")
	chooseFile(`"The terms"`)
	b.Press(kb.Enter)
	b.Sees("#field-credit", "credit must be a decimal")
	b.Until(`document.activeElement.name == "seats" && document.activeElement.ariaInvalid`)

	b.Eval(`fetch("/sign-out", {method: "POST"})`)
	b.Type("[name=credit]", "1.50")
	b.Type("[name=seats]", "3"+kb.Enter)
	b.Sees("#submit-error", "session has ended", "Sign in")
	b.Eval(fmt.Sprintf(`fetch("/sign-in", {method: "POST", body: new URLSearchParams({token: %q})})`, token))
	b.Press(kb.Enter)
	b.Sees("#panel", "Result", `"one\ntwo"`, `"seats": 3`, "terms.txt")
	if content := b.Eval(`fetch(document.querySelector(".files a").href).then(reply => reply.text())`); content != "The terms" {
		t.Errorf("the file's download has %q, expected its content", content)
	}
}

func actionUsesTheVisibleFilter(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	id := s.failedOrder("SO-1")
	s.run("long", "{}", job.Failed)
	chooseRecipe := func() { b.Eval(`document.querySelector("[name=recipe]").value = "fulfil-order"`) }
	b.Go(s.url + "/jobs")
	chooseRecipe()
	b.Click("#status-failed")
	b.Until(`location.search.includes("recipe=fulfil-order") && location.search.includes("status=failed")`)

	b.Go(s.url + "/jobs?status=failed")
	chooseRecipe()
	b.Click("[name=all]")
	b.Click("[value=restart]")
	b.Sees("#selection", "fulfil-order", "failed")
	b.Go(b.Eval("location.href"))
	b.Sees("h1", "Restart 1 job?")
	b.Click("[value=restart]")
	b.Sees("#notices p", "Restarted 1 job")
	s.await(id, job.Succeeded)
	b.Eval("history.back()")
	b.Sees("h1", "Nothing to restart")

	// A step's link leads to a job that has expired.
	b.Go(s.url + "/jobs/" + id)
	b.Eval(`(addEventListener("unhandledrejection", event => window.scriptError = event.reason), document.querySelector("[data-step=save]").href = "/jobs/expired?step=save")`)
	b.Click("[data-step=save]")
	b.Until(`location.pathname == "/jobs/expired"`)
	b.Sees("h1", "No data")
	if scriptError := b.Eval("new Promise(resolve => setTimeout(() => resolve(window.scriptError)))"); scriptError != "undefined" {
		t.Error("the script failed:", scriptError)
	}
}

func overviewLeadsToEachProblem(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	s.deploy(map[string]string{recipe.File("finance/brand-new"): invalidRecipe})
	s.run("billing/close-books", accounts(50, -1), job.Succeeded)
	unknownID := s.run("unknown-outcome", "{}", job.Failed)
	must(t, s.SetStopped(t.Context(), "crm-events", true))
	s.startJobs("crm-events", 50)
	b.Go(s.url)
	b.Sees("#incidents", "finance/brand-new is invalid", "recipe.yaml:3")
	b.Sees("#metric-children", "1")
	b.Click("#directories [href$=billing]")
	b.Sees("#recipe-count", "2 of")
	b.Go(s.url)
	b.Click("#metric-held")
	b.Sees("#recipe-crm-events .queue", "50 held")

	b.Go(s.url + "/jobs/" + unknownID)
	b.Click("#recovery a")
	b.Click("#resolve")
	b.Sees("#status", "Succeeded")
	b.Sees("#runs summary", "Attempt 2 of 2")
	b.Go(s.url + "/recipes/billing/check-account")
	b.Hover("#outcome-chart .failed")
	b.Sees("#tip", "1 failed", "Median")
}
