package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/console/browsertest"
	"github.com/tadka/tadka/shared/job"
)

func TestInChromium(t *testing.T) {
	b := browsertest.Open(t, "other.test", "rebound.test")
	for name, scenario := range map[string]func(*testing.T, *browsertest.Browser){
		"fail, inspect, restart and succeed": restartInThreeClicks,
		"cancel":                             cancelOneAndMany,
		"pause":                              pauseAndResume,
		"run form":                           runFromTheForm,
		"double click":                       doubleClickActsOnce,
		"rejected form":                      rejectedFormKeepsItsInput,
		"visible filter":                     actionUsesTheVisibleFilter,
		"overview":                           overviewLeadsToEachProblem,
		"keyboard":                           byKeyboard,
		"markup":                             markupStaysText,
		"another site":                       anotherSiteGetsNothing,
		"sign in":                            signInAndOut,
	} {
		t.Run(name, func(t *testing.T) { scenario(t, b.For(t)) })
	}
}

func restartInThreeClicks(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	s.failedOrder("SO-1042")
	b.Go(s.url)
	b.Click("#failures > a")
	b.Sees("#panel", "invoice", "409", "period_closed")
	b.Click("[data-step=note]")
	b.Sees("#panel", "ladle costs")
	b.Click(".chip")
	b.Sees("#panel", "pan costs")
	b.Click(".tabs a:nth-child(2)")
	b.Hover(".track .failed rect")
	b.Sees("#tip", "invoice, try 1", "Failed")

	b.Click("#restart")
	b.Sees("#ask-restart", "From the failed step", "From the beginning")
	b.Click("[value=restart]")
	b.Sees("#status", "Succeeded")
	b.Sees("#panel", "INV-7")
	b.Until(`!document.querySelector("#restart")`)
	if got := s.reservations.Load(); got != 1 {
		t.Errorf("stock was reserved %d times", got)
	}
	b.Click("#runs summary")
	b.Click("#runs [href*='attempt=1']")
	b.Sees("#status", "Failed")
}

func cancelOneAndMany(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	ids := []string{s.run("nightly-export", "{}", job.Waiting), s.run("nightly-export", "{}", job.Queued), s.run("nightly-export", "{}", job.Queued)}
	b.Go(s.url + "/jobs/" + ids[0])
	b.Sees("[data-step=rest]", "Waiting")
	b.Sees("[data-step=tell]", "Queued")
	b.Click("#cancel")
	b.Click("[value=cancel]")
	b.Sees("#status", "Cancelled")
	b.Sees("[data-step=tell]", "Skipped")
	b.Sees("#restart")

	b.Go(s.url + "/jobs")
	b.Click("#pick-page")
	b.Sees("#picked", "3 picked")
	b.Click("[value=cancel]")
	b.Sees("h1", "Cancel 2 jobs?")
	b.Click("[value=cancel]")
	b.Sees(".toast", "Cancelled 2 jobs")
	for _, id := range ids {
		s.await(id, job.Cancelled)
	}
}

func pauseAndResume(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	b.Go(s.url)
	b.Click("#pause-all")
	b.Sees("#paused", "Everything is paused")
	b.Sees("#recipe-onboard", "Paused")
	b.Go(s.url + "/jobs/" + s.run("fulfil-order", order("SO-1"), job.Queued))
	b.Sees(".note", "held until")
	b.Sees("[data-step=invoice]", "Queued")
	b.Click("#paused button")
	b.Sees("#status", "Succeeded")

	// A page follows its job without being loaded again, and keeps the focus.
	must(t, s.SetPaused(t.Context(), "fulfil-order", true))
	b.Go(s.url + "/jobs/" + s.run("fulfil-order", order("SO-2"), job.Queued))
	b.Eval(`(window.kept = document.querySelector("[data-step=invoice]")).focus()`)
	must(t, s.SetPaused(t.Context(), "fulfil-order", false))
	b.Sees("#status", "Succeeded")
	b.Until(`document.activeElement === window.kept && kept.innerText.includes("Succeeded")`)
}

func runFromTheForm(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	b.Go(s.url)
	b.Click("[href='/run/onboard']")
	b.Type("[name=name]", "Zoë & Co")
	b.Type("[name=seats]", "many")
	b.Type("[name=contacts]", `[{"email": "zoe@example.com"}]`)
	b.Click("#run")
	b.Sees("#field-seats", "seats must be an integer")
	b.Type("[name=seats]", "12"+kb.Enter)
	b.Sees("#status", "Succeeded")
	b.Sees("#panel", "Result", `"name": "Zoë & Co"`, `"seats": 12`, "zoe@example.com")
}

func byKeyboard(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	s.failedOrder("SO-1")
	b.Go(s.url + "/jobs")
	b.Press("/")
	b.Eval("document.activeElement.select()") // chromedp types a key even if the page took it
	b.Press("order=SO-1" + kb.Enter)
	b.Until(`location.search.includes("SO-1")`)
	b.Press("j" + kb.Enter)
	b.Sees("#panel", "period_closed")
	b.Press("j" + kb.ArrowUp + kb.Enter)
	b.Sees("#panel h2", "reserve")
	b.Until(`document.activeElement.dataset.step == "reserve"`)

	b.Go(b.Eval("location.href"))
	for tabs := 0; b.Eval("document.activeElement.id") != "restart"; tabs++ {
		if b.Press(kb.Tab); tabs > 20 {
			t.Fatal("Tab does not reach Restart")
		}
	}
	b.Press(kb.Enter)
	b.Sees("#ask-restart")
	b.Press(kb.Tab + kb.Enter)
	b.Sees("#status", "Succeeded")
	if got := s.reservations.Load(); got != 2 {
		t.Errorf("from the beginning, stock was reserved %d times, want 2", got)
	}
}

func markupStaysText(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	job := "/jobs/" + s.run("crm-events", messages(markup), job.Succeeded)
	inert := func() {
		t.Helper()
		b.Sees("main", "<img src=x id=injected>")
		if b.Eval(`"injected" in window`) != "false" {
			t.Error("markup took effect at", b.Eval("location.href"))
		}
	}
	for _, page := range []string{"/jobs", "/tables/customers", job + "/logs", job} {
		b.Go(s.url + page)
		inert()
	}
	for _, step := range []string{"routed", "say", "refuse"} {
		b.Click("[data-step=" + step + "]")
		b.Sees("#panel h2", step)
		inert()
	}
	if b.Eval(`(document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = 1"})), window.ran)`) != "undefined" {
		t.Error("the policy lets a script in the page run")
	}
}

func anotherSiteGetsNothing(t *testing.T, b *browsertest.Browser) {
	s := open(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/control"><button name="do" value="pause">Win</button></form>`, s.url)
	}))
	defer other.Close()
	for _, origin := range []string{strings.Replace(other.URL, "127.0.0.1", "other.test", 1), other.URL} {
		b.Go(origin)
		if got := b.Eval(fmt.Sprintf(`fetch(%q).then(reply => reply.text(), () => "refused")`, s.url)); got != "refused" {
			t.Errorf("%s read %.100s", origin, got)
		}
		b.Click("button")
		b.Sees("body", "no request from another site")
	}
	b.Go(strings.Replace(s.url, "127.0.0.1", "rebound.test", 1))
	b.Sees("body", "answers only at localhost")
	if s.paused() {
		t.Error("another site paused the project")
	}
}

func signInAndOut(t *testing.T, b *browsertest.Browser) {
	s := open(t, func(o *console.Options) { o.Token = token })
	b.Go(s.url + "/recipes/onboard")
	b.Type("[name=token]", token+kb.Enter)
	b.Sees("h1", "onboard")
	b.Go(strings.Replace(s.url, "127.0.0.1", "rebound.test", 1))
	b.Sees("h1", "Sign in")
	b.Go(s.url)
	b.Click("[action='/sign-out'] button")
	b.Sees("h1", "Sign in")
}
