package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/console/browsertest"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
)

// TestEveryPageFitsTheScreen also saves each, light and dark, in the folder that TADKA_SCREENSHOTS names.
func TestEveryPageFitsTheScreen(t *testing.T) {
	b := browsertest.Open(t)
	s, empty := open(t), open(t, func(o *console.Options) { o.Ops.Client.Deploy() })
	locked := open(t, func(o *console.Options) { o.Token = token })
	s.deployManyRecipes()
	s.deploy(map[string]string{recipe.File("crm/brand-new"): invalidRecipe})
	s.importRows(120)
	s.run("approve-order", `{"title": "Approve the order SO-1043"}`, job.Waiting)
	unknown := "/jobs/" + s.run("unknown-outcome", "{}", job.Failed)
	must(t, s.SetStopped(t.Context(), "crm/archive-supplier-documents-103", true))
	s.startJobs("crm/archive-supplier-documents-103", 5)
	for i := range 4 {
		s.run("fulfil-order", order(fmt.Sprint("SO-", 1038+i)), job.Succeeded)
	}
	long := "/jobs/" + s.run("long", "{}", job.Failed)
	route := "/jobs/" + s.run("crm-events", messages("Parcel arrived open"), job.Succeeded)
	wait := "/jobs/" + s.run("billing/close-books", accounts(60, 3), job.Waiting)
	nested := "/jobs/" + s.run("pay-salary", "{}", job.Failed)
	s.run("nightly-export", "{}", job.Waiting)
	s.run("nightly-export", "{}", job.Queued)
	failed := "/jobs/" + s.failedOrder("SO-1042")
	must(t, s.SetStopped(t.Context(), "onboard", true))

	type screen struct {
		width, height int64
		scheme        string
	}
	screens, folder := []screen{{1280, 960, "light"}, {390, 844, "dark"}}, os.Getenv("TADKA_SCREENSHOTS")
	if folder != "" {
		screens = append(screens, screen{1280, 960, "dark"}, screen{390, 844, "light"})
	}
	for name, page := range map[string]string{
		"recipes": s.url, "recipe": s.url + "/recipes/fulfil-order", "recipe-long": s.url + "/recipes/long", "run": s.url + "/run/onboard",
		"jobs": s.url + "/jobs", "job": s.url + failed, "job-loop": s.url + failed + "?step=price", "job-nested": s.url + nested + "?step=each", "job-nested-end": s.url + nested + "?step=log%233", "job-passes": s.url + wait + "?step=checks", "job-long": s.url + long,
		"job-route": s.url + route + "?step=routed", "job-wait": s.url + wait, "timeline": s.url + failed + "?view=timeline",
		"restart": s.url + failed + " #restart", "runs": s.url + failed + "?step=(trigger) #runs summary", "choose": s.url + "/jobs?status=failed [value=restart]",
		"logs": s.url + failed + "/logs", "table": s.url + "/tables/customers?from=100", "row": s.url + "/tables/customers/row", "no-data": s.url + "/jobs/gone",
		"recipes-directory": s.url + "/?dir=finance/accounts-payable", "recipes-backlog": s.url + "/?state=backlog", "recipe-callers": s.url + "/recipes/price-line",
		"recipe-invalid": s.url + "/recipes/crm/brand-new", "run-errors": s.url + "/run/onboard #run", "job-unknown": s.url + unknown, "resolve": s.url + unknown + "/resolve",
		"backfill": s.url + "/backfill/nightly-export?since=6d", "connections": s.url + "/connections", "callbacks": s.url + "/pending-callbacks",
		"empty-recipes": empty.url, "empty-jobs": empty.url + "/jobs", "empty-tables": empty.url + "/tables", "sign-in": locked.url,
	} {
		url, click, _ := strings.Cut(page, " ")
		if b.Go(url); name == "choose" {
			b.Click("[name=all]")
			b.Click(click)
			b.Sees(".option")
		} else if click != "" {
			b.Click(click)
			b.Until(`!document.querySelector("[aria-busy]")`)
		}
		for _, screen := range screens {
			b.Screen(screen.width, screen.height, screen.scheme)
			if over := b.Eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); over != "0" {
				t.Errorf("%s is %s pixels too wide for %d", name, over, screen.width)
			}
			if b.Eval(`[...document.querySelectorAll("#graph")].some(graph => graph.scrollWidth > graph.clientWidth)`) != "false" {
				t.Errorf("the graph of %s is too wide for %d", name, screen.width)
			}
			if folder != "" {
				b.Eval("revealStep()")
				b.Save(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, screen.width, screen.scheme)))
			}
		}
		if b.Eval(`[...document.querySelectorAll("use")].every(use => document.querySelector(use.getAttribute("href")))`) != "true" {
			t.Errorf("%s lacks an icon", name)
		}
	}
}
