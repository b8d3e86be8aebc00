package recipe_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
	"github.com/tadka/tadka/shared/source"
)

func loadPoll(environment, settings string) (*recipe.Project, source.Diagnostics) {
	return recipe.Load(fstest.MapFS{
		recipe.ProjectFile: {Data: []byte(`name: p
properties: {schema: test, since: beginning, batch: 5, every: 1h, none: null}
connections: {shop: {postgres: {url: {secret: URL}}}}
environments: {production: {properties: {schema: live, since: "2027-01-31T09:00:00Z"}}}
`)},
		recipe.File("watch"): {Data: []byte("trigger:\n  sql.new_rows: {connection: shop, key: id, " + settings + "}\nsteps:\n  - log: hi\n")},
	}, environment, fixture.Catalog)
}

func TestPollSettingsReadProps(t *testing.T) {
	project, findings := loadPoll("production", `table: "${props.schema}.orders", since: =props.since, batch: =props.batch * 2, every: =props.every`)
	recipePlan := project.Plans["watch"]
	if recipePlan == nil {
		t.Fatal(printed(findings))
	}
	for _, plan := range []*plan.Plan{recipePlan, recipePlan.Outline()} {
		stored, err := recipe.Decode(plan.Encode(), fixture.Catalog)
		if err != nil {
			t.Fatal(err)
		}
		poll := stored.Trigger.Poll
		next, _ := stored.Trigger.Schedule.Next(poll.Since)
		same(t, "the settings", []any{poll.Inputs.Get("table"), poll.Since.UTC().Hour(), poll.Batch, next.UTC().Hour()}, "[live.orders 9 10 10]")
	}
	for settings, want := range map[string]string{
		"table: t, since: =now":                  "can read only props",
		"table: t, since: =1.day.ago":            "can read only props",
		"table: =trigger.row.name, since: now":   "can read only props",
		"table: =props.shema, since: now":        "did you mean schema",
		"table: =props.none, since: now":         "is null in sandbox",
		"table: t, since: =props.schema":         "since must be beginning",
		"table: t, since: now, batch: =props.ev": "ev",
	} {
		if _, findings := loadPoll("", settings); len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("%s: want only %q in:\n%s", settings, want, printed(findings))
		}
	}
}
