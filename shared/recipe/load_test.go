package recipe_test

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
	"github.com/tadka/tadka/shared/value"
)

const everything = "testdata/everything.txtar"

func loadEverything(t *testing.T, environment string) *recipe.Project {
	t.Helper()
	project, findings := recipe.Load(fixture.Archived(t, everything), environment, fixture.Catalog)
	if len(findings) > 0 {
		t.Fatal(printed(findings))
	}
	return project
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func asJSON(t *testing.T, v value.Value) string {
	t.Helper()
	data, err := value.AppendJSON(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEnvironments(t *testing.T) {
	sandbox, production := loadEverything(t, ""), loadEverything(t, "production")
	same(t, "environments", sandbox.Environments, "[production sandbox staging]")
	same(t, "the default", sandbox.Environment, "sandbox")
	same(t, "zone", sandbox.Zone, "Asia/Kolkata")
	same(t, "retention", []time.Duration{sandbox.Retention, production.Retention}, "[168h0m0s 2160h0m0s]")
	same(t, "properties", asJSON(t, production.Properties), `{"alert_to":"oncall@example.com","zip":"0042","pattern":"${kept}"}`)
	same(t, "an overridden connection", asJSON(t, production.Connections["crm"].Settings), `{"base_url":"https://crm.example.com"}`)
	same(t, "seed", sandbox.Tables["marks"].Seed, "source\norders\n")
	same(t, "lambda", sandbox.Plans["close-books"].Lambda, "{1024 10m0s [subnet-1] [sg-1] 0 0 []}")

	project, findings := recipe.Load(fixture.Files(nil), "prod", fixture.Catalog)
	if project != nil || !strings.Contains(printed(findings), "there is no environment prod; use production or sandbox") {
		t.Errorf("an unknown environment gave %v", findings)
	}
	if _, findings = recipe.Load(fstest.MapFS{}, "", fixture.Catalog); len(findings) != 1 || !strings.Contains(findings[0].Message, "tadka init") {
		t.Errorf("no project gave %v", findings)
	}
}

func TestTriggers(t *testing.T) {
	plans := loadEverything(t, "").Plans
	var limits []string
	for _, name := range []string{"nightly", "new-orders", "blocks", "notify", "close-books"} {
		limits = append(limits, fmt.Sprint(plans[name].Concurrency))
	}
	same(t, "concurrency", limits, "[1 1 25 0 0]")
	same(t, "parameters", plans["billing/total"].Parameters, "{id: integer, note?: string, due?: date, lines: [{price: decimal, quantity: integer}]}")
	same(t, "parameters from a sample", plans["blocks"].Parameters, "{id?: integer, lines?: [{price?: decimal}]}")

	nightly := plans["nightly"]
	same(t, "schedule", []any{nightly.Disabled, nightly.Trigger.Missed, nightly.Connections["shop"].Name}, "[true all admin.shop]")
	api := plans["orders"].Trigger.Endpoint
	same(t, "api", []any{api.Path, api.Methods, api.Timeout, api.Schema.Open, *api.Token}, "[orders/{id} [GET POST] 5s true {API_TOKEN }]")
	hook := plans["pushes"].Trigger
	same(t, "hmac", *hook.Endpoint.HMAC, "{stripe STRIPE_KEY false Stripe-Signature sha256 hex v1= , [ {timestamp} . {body} ]   t= 5m0s}")
	same(t, "webhook", []any{hook.Endpoint.Path, hook.Masked, plan.Describe(hook.Endpoint.DeliveryID)}, "[pushes true =trigger.body.id]")
	poll := plans["new-orders"].Trigger.Poll
	same(t, "poll", []any{poll.Batch, poll.Since.UTC(), asJSON(t, poll.Inputs)}, `[100 2026-12-31 18:30:00 +0000 UTC {"table":"orders","key":"id"}]`)
	same(t, "pattern", asJSON(t, plans["shipped"].Trigger.Pattern), `{"source":["shop.orders"],"detail":{"state":["shipped"]}}`)
}

func TestSteps(t *testing.T) {
	plans := loadEverything(t, "").Plans
	var got []string
	for _, s := range plans["blocks"].All {
		got = append(got, fmt.Sprint(s.Key, " ", s.Inner[1]-s.Inner[0], " ", s.Timeout))
	}
	want := []string{
		"set#1 0 0s", "while#1 5 0s", "if#1 1 0s", "next#1 0 0s", "append#1 0 0s", "append_all#1 0 0s", "break#1 0 0s",
		"repeat#1 2 0s", "page 0 1m0s", "set#2 0 0s", "try#1 2 0s", "batches 0 0s", "log#1 0 0s",
		"transaction shop#1 1 1m0s", "sql.upsert shop#1 0 1m0s", "board 1 1m0s", "sql.upsert shop#2 0 1m0s",
		"foreach#1 2 0s", "made 1 1m0s", "http.request#1 0 1m0s", "sheet 0 1m0s", "table.upsert#1 0 1m0s",
		"s3.put#1 0 1m0s", "s3.put#2 0 0s", "sleep#1 0 0s", "sleep#2 0 0s", "log#2 0 0s",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	all := plans["blocks"].All
	same(t, "retry's defaults", *all[10].Retry, "{3 1s 2 <nil> true}")
	same(t, "a rollback of SQL", all[15].Do.(*plan.Route).Transaction, "shop")
	same(t, "a rollback by undo", all[17].Do.(*plan.Foreach).Transaction, "")
	same(t, "a column's type", plan.Describe(all[21].Do.(*plan.Action).Inputs), "{table: marks, row: {source: 0042, at: =now}}")

	books := plans["close-books"].All
	same(t, "a wait", []any{books[2].Timeout, books[1].Do.(*plan.Call).Awaited}, "[24h0m0s true]")
	same(t, "a choice", plans["notify"].All[0].Do.(*plan.Action).Literals.Get("method"), "POST")
}

func TestMaskFollowsData(t *testing.T) {
	project := loadEverything(t, "")
	var masked []string
	for _, name := range project.Names() {
		for _, s := range project.Plans[name].All {
			if s.Masked {
				masked = append(masked, name+" "+s.Key)
			}
		}
	}
	same(t, "what is masked", strings.Join(masked, ", "), "close-books told, close-books log#1, notify reply, notify return#1, pushes log#1")

	later := fixture.Load(t, map[string]string{"a": `
trigger: function
steps:
  - foreach: [1, 2]
    steps:
      - log: =vars.card
      - log: =vars.values
      - log: =vars.open
      - set: {open: 1}
      - set: {card: 4242}
        mask: true
`}).Plans["a"].All
	same(t, "reads in the next pass", []bool{later[1].Masked, later[2].Masked, later[3].Masked}, "[true true false]")
}

func TestSecretsAndGrantsAreOnlyThoseUsed(t *testing.T) {
	plans := loadEverything(t, "").Plans
	same(t, "a step's", plans["notify"].Secrets(), "[{CRM_KEY false} {CRM_TOKEN true}]")
	same(t, "run_as", plans["nightly"].Secrets(), "[{ADMIN_URL false}]")
	same(t, "auth", plans["pushes"].Secrets(), "[{STRIPE_KEY false}]")
	same(t, "none", plans["close-books"].Secrets(), "[]")
	same(t, "grants", plans["blocks"].Grants(), "[{[s3:PutObject] [reports]}]")
}

func TestABrokenRecipeLeavesTheOthers(t *testing.T) {
	project, findings := recipe.Load(fixture.Files(map[string]string{
		"broken": "trigger: function\nsteps:\n  - log: =nope\n",
		"caller": "trigger: function\nsteps:\n  - call: broken\n",
		"later":  "trigger:\n  todo: a poll\nsteps:\n  - todo: a step\n  - disabled: true\n    nope: =nope\n",
	}), "", fixture.Catalog)
	same(t, "plans", project.Names(), "[caller later]")
	same(t, "findings", len(findings), 3)
}

// samePlans compares all that two plans export, and their expressions by source.
var samePlans = cmp.Options{
	cmp.FilterPath(func(p cmp.Path) bool {
		field, ok := p.Last().(cmp.StructField)
		return ok && field.Name()[0] >= 'a'
	}, cmp.Ignore()),
	cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type() == reflect.TypeFor[plan.Expr]() }, cmp.Transformer("source", plan.Describe)),
	cmp.Comparer(func(a, b *value.Record) bool { equal, _ := value.Equal(a, b); return equal }),
	cmp.Comparer(func(a, b *time.Location) bool { return a.String() == b.String() }),
	cmp.Comparer(func(a, b *action.Spec) bool { return a == b }),
	cmp.Comparer(func(a, b *action.Poll) bool { return a == b }),
	cmp.Comparer(func(a, b *action.ConnectionKind) bool { return a == b }),
}

func TestEncodeAndDecodeKeepThePlan(t *testing.T) {
	again := loadEverything(t, "").Plans
	for name, recipePlan := range loadEverything(t, "").Plans {
		if !bytes.Equal(recipePlan.Encode(), again[name].Encode()) {
			t.Errorf("%s is encoded differently each time", name)
		}
		for _, p := range []*plan.Plan{recipePlan, recipePlan.Outline()} {
			back, err := recipe.Decode(p.Encode(), fixture.Catalog)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(p, back, samePlans); diff != "" || back.IsOutline() != p.IsOutline() {
				t.Errorf("%s: %s", name, diff)
			}
		}
	}
}

func TestHashCoversPropertiesAndAnOutlineIgnoresSteps(t *testing.T) {
	load := func(message, project string) *plan.Plan {
		files := fixture.Files(map[string]string{"a": "trigger: function\nsteps:\n  - log: " + message})
		files[recipe.ProjectFile].Data = []byte(project)
		loaded, _ := recipe.Load(files, "", fixture.Catalog)
		return loaded.Plans["a"]
	}
	first, edited := load("a", "name: p"), load("b", "name: p")
	if first.Hash == edited.Hash || first.Outline().Hash != edited.Outline().Hash {
		t.Error("a step must change the plan's hash, and not the outline's")
	}
	if first.Hash == load("a", "name: p\nproperties: {a: 1}").Hash {
		t.Error("a property must change the hash")
	}
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	data := fixture.Load(t, map[string]string{"a": "trigger: function\nsteps:\n  - s3.put: {bucket: b}\n"}).Plans["a"].Encode()
	for want, damaged := range map[string][]byte{
		"is not a plan": []byte("hello"),
		"is damaged":    data[:len(data)-9],
		"functions/a/recipe.yaml:3: this program has no action s3.put": data,
	} {
		if _, err := recipe.Decode(damaged, action.NewCatalog()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
