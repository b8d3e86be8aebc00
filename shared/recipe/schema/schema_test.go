package schema_test

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
	"github.com/tadka/tadka/shared/recipe/schema"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

const everything = "../testdata/everything.txtar"

func parsed(t *testing.T, data []byte) *jsonschema.Schema {
	t.Helper()
	var s jsonschema.Schema
	if err := json.Unmarshal(data, &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

// validator checks YAML against a schema.
func validator(t *testing.T, data []byte) func(yaml string) error {
	t.Helper()
	resolved, err := parsed(t, data).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(yaml string) error {
		doc := source.ParseYAML("file", []byte(yaml))
		text, _ := value.AppendJSON(nil, doc.Root.Value(nil))
		var instance any
		if err := json.Unmarshal(text, &instance); err != nil || len(doc.Diagnostics()) > 0 {
			t.Fatal(err, doc.Diagnostics())
		}
		return resolved.Validate(instance)
	}
}

func TestWhatChecksIsValid(t *testing.T) {
	files := fixture.Archived(t, everything)
	project, _ := recipe.Load(files, "", fixture.Catalog)
	for _, known := range []*recipe.Project{project, nil} {
		validate := validator(t, schema.Recipe(known, fixture.Catalog))
		for name, file := range files {
			if path.Base(name) == "recipe.yaml" {
				if err := validate(string(file.Data)); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
	if err := validator(t, schema.Project(fixture.Catalog))(string(files[recipe.ProjectFile].Data)); err != nil {
		t.Error(err)
	}
}

// Each case is a good file, and the one change that both the schema and the checker refuse.
func TestMistakesAreInvalid(t *testing.T) {
	project, _ := recipe.Load(fixture.Archived(t, everything), "", fixture.Catalog)
	recipes, projects := validator(t, schema.Recipe(project, fixture.Catalog)), validator(t, schema.Project(fixture.Catalog))
	for _, c := range []struct{ file, good, bad string }{
		{"close-books", "call: notify", "call: nightly"},
		{"close-books", "id: =invoice.id", "id: seven"},
		{"close-books", "id: =invoice.id", ""},
		{"close-books", "note: 1.10", "nte: 1.10"},
		{"close-books", "concurrency: unlimited", "concurrency: 0"},
		{"close-books", "timeout: 2d", "timeout: soon"},
		{"close-books", "wait: [totals]", "wait: [totals]\n    log: a"},
		{"close-books", "wait: [totals]", "wait: [totals]\n    as: a"},
		{"close-books", "if: =done.all_succeeded", "if: done.all_succeeded"},
		{"notify", "method: post", "method: psot"},
		{"notify", "connection: crm", "connection: shop"},
		{"notify", "url: /alerts", "ulr: /alerts"},
		{"notify", "{name: a}", "{size: 1}"},
		{"notify", "subject?: string", "subject?: text"},
		{"blocks", "while: =page.rows.present?", ""},
		{"nightly", "sql: select", "sql: =select"},
		{"orders", "token: {secret: API_TOKEN}", "token: abc"},
		{"new-orders", "since: 2027-01-01", ""},
		{"", "name: acme", ""},
		{"", "bearer: {secret: CRM_TOKEN}", "bearer: abc"},
		{"", "postgres:", "postgress:"},
		{"", "retention: 90d", "tables: {}"},
	} {
		files, name, validate := fixture.Archived(t, everything), recipe.File(c.file), recipes
		if c.file == "" {
			name, validate = recipe.ProjectFile, projects
		}
		text := strings.Replace(string(files[name].Data), c.good, c.bad, 1)
		files[name].Data = []byte(text)
		if _, findings := recipe.Load(files, "", fixture.Catalog); !findings.HasErrors() || validate(text) == nil {
			t.Errorf("%q for %q: the checker says %v, and the schema %v", c.bad, c.good, findings, validate(text))
		}
	}
}

func TestEveryKeyOfAStepIsOffered(t *testing.T) {
	keys := parsed(t, schema.Recipe(nil, fixture.Catalog)).Definitions["step"].Properties
	want := slices.Clone(recipe.CommonKeys)
	for _, kind := range recipe.StepKinds {
		want = append(append(want, kind.Name), kind.Keys...)
	}
	for _, key := range want {
		if keys[key] == nil {
			t.Errorf("the schema lacks %s", key)
		}
	}
	if got := keys["http.request"].Properties["method"]; got.Description != "The verb." || string(got.Default) != `"GET"` {
		t.Errorf("an input's help and default are %q and %s", got.Description, got.Default)
	}
}
