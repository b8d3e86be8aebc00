package workato_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/workato"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
)

func function(block string) string {
	return expand(`{"name":"F","code":{"on":"workato_recipe_function.execute t","input":{"parameters_schema_json":"%(s n:integer b:boolean)"},"block":[` + block + `]}}`)
}

var small = function(`{"do":"slack.post_message_to_channel","input":{"channel":"ops","text":"#{@(project_property:greeting)}"}}`)

func TestConditionsKeepWorkatosMeaning(t *testing.T) {
	// The parameters s, n and b have types, and x has none.
	cases := []struct{ condition, event, want string }{
		{"s|equals_to|open", "s: open", "true"}, {"s|equals_to|Open", "s: open", "false"},
		{"s|equals_to|", "", "false"}, {"s|not_equals_to|a", "", "true"},
		{"n|equals_to|5.0", "n: 5", "true"}, {"n|equals_to|010", "n: 8", "true"}, {"n|equals_to|five", "n: 5", "false"},
		{"x|equals_to|5", "x: 5", "true"}, {"x|equals_to|5", `x: "5"`, "true"}, {"x|not_equals_to|5", "x: 6", "true"},
		{"n|equals_to|#{@(t.parameters.s)}", `n: 5, s: "5"`, "true"}, {"n|equals_to|#{@(t.parameters.s)}", `n: 0, s: x`, "false"},
		{"b|equals_to|true", "b: true", "true"}, {"b|equals_to|=true", "b: true", "true"},
		{"s|greater_than|9", `s: "10"`, "true"}, {"n|less_than|9", "n: 10", "false"}, {"s|greater_than|b", "s: c", "true"},
		{"n|greater_than|0", "", "fails"}, {"s|less_than|1", "", "fails"},
		{"s|contains|pe", "s: open", "true"}, {"s|contains|pe", "", "false"}, {"x|contains|a", "x: [a, b]", "true"}, {"n|contains|2", "n: 123", "true"},
		{"s|not_contains|z", "s: open", "true"}, {"s|not_contains|z", "", "false"},
		{"s|starts_with|op", "s: open", "true"}, {"s|not_starts_with|z", "s: open", "true"}, {"s|not_starts_with|z", "", "false"},
		{"s|ends_with|en", "s: open", "true"}, {"s|ends_with|en", "", "false"}, {"s|not_ends_with|en", "s: open", "false"}, {"s|not_ends_with|z", "", "false"},
		{"s|present|", `s: " "`, "false"}, {"n|present|", "n: 0", "true"}, {"s|blank|", "", "true"},
		{"b|is_true|", "b: true", "true"}, {"s|is_true|", `s: ""`, "false"}, {"b|is_not_true|", "", "true"},
	}
	export, dir := t.TempDir(), t.TempDir()
	for i, c := range cases {
		write(t, export, fmt.Sprintf("c%d.recipe.json", i), function(`{"keyword":"if","input":"?(#{@(t.parameters.`+c.condition[:1]+`)}`+c.condition[1:]+`)","block":[
			{"do":"logger.log_message","input":{"message":"true"}},{"keyword":"else","block":[{"do":"logger.log_message","input":{"message":"false"}}]}]}`))
		expect := fmt.Sprintf("{logs: [%q]}", c.want)
		if c.want == "fails" {
			expect = "{status: failed}"
		}
		write(t, dir, recipetest.File(fmt.Sprint("c", i)), fmt.Sprintf("tests:\n  - {name: %q, event: {%s}, expect: %s}\n", c.condition+" "+c.event, c.event, expect))
	}
	imported := translate(t, export)
	must(t, imported.Write(dir, false))
	project, _ := recipe.Load(os.DirFS(dir), "", host.Catalog())
	report := recipetest.Run(t.Context(), os.DirFS(dir), project, project.Names(), "", nil)
	for _, result := range report.Tests {
		if !result.Passed {
			t.Errorf("%s: %v\n%s", result.Name, result.Failures, imported.Files[recipe.File(result.Recipe)])
		}
	}
	if report.Passed != len(cases) || imported.Report.Count(workato.StatusTodo) > 0 {
		t.Errorf("%d of %d passed, %d have todos; %v", report.Passed, len(cases), imported.Report.Count(workato.StatusTodo), report.Findings)
	}
}

func TestAZipsPathsStayInTheProject(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range []string{"../../up.recipe.json", "/abs.recipe.json", `Win\dows.recipe.json`, "a/Same.recipe.json", "A/same.recipe.json", "__MACOSX/._x.recipe.json", "日本/語.recipe.json"} {
		f, err := archive.Create(name)
		must(t, err)
		_, err = f.Write([]byte(small))
		must(t, err)
	}
	must(t, archive.Close())
	dir := t.TempDir()
	write(t, dir, "export.zip", packed.String())
	var got []string
	for _, r := range translate(t, filepath.Join(dir, "export.zip")).Report.Recipes {
		got = append(got, r.Name)
	}
	if want := "up abs a/same win/dows a/same-2 f"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestOneRecipeInAnyUnicodeEncoding(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(small)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	var first []byte
	for _, text := range []string{small, "\ufeff" + small, string(wide)} {
		dir := t.TempDir()
		write(t, dir, "one.json", text)
		got := translate(t, filepath.Join(dir, "one.json")).Files[recipe.File("one")]
		if first == nil {
			first = got
		}
		if len(got) == 0 || !bytes.Equal(got, first) {
			t.Errorf("got %s, want %s", got, first)
		}
	}
}

func TestNothingIsOverwrittenUnlessAsked(t *testing.T) {
	export, dir := t.TempDir(), t.TempDir()
	write(t, export, "f.recipe.json", small)
	write(t, dir, recipe.File("f"), "mine")
	write(t, dir, recipe.ProjectFile, "# Ours\nname: acme\nproperties:\n  greeting: hello\n")
	read := func(file string) string {
		data, err := os.ReadFile(filepath.Join(dir, file))
		must(t, err)
		return string(data)
	}
	imported := translate(t, export)
	must(t, imported.Write(dir, false))
	if read(recipe.File("f")) != "mine" || len(imported.Report.Kept) != 2 {
		t.Errorf("the recipe is %q, and the report says %v", read(recipe.File("f")), imported.Report.Kept)
	}
	if _, err := os.Stat(filepath.Join(dir, recipetest.File("f"))); err == nil {
		t.Error("a starter test was written beside a recipe that was kept")
	}
	write(t, dir, recipetest.File("f"), "my test")
	must(t, imported.Write(dir, true))
	if read(recipetest.File("f")) != "my test" {
		t.Error("--force replaced a test")
	}
	if got := read(recipe.ProjectFile); !strings.HasPrefix(got, "# Ours\nname: acme\nproperties:\n  greeting: hello\nconnections:\n") {
		t.Errorf("project.yaml is %s", got)
	}
	if project, findings := recipe.Load(os.DirFS(dir), "", host.Catalog()); findings.HasErrors() || len(project.Plans) != 1 {
		t.Errorf("after --force: %v", findings)
	}
}

// FuzzValues holds that any text in an input gives a recipe that checks.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{
		"a: b # c", "='a' + ", "#{_dp('{')}", "#{_('data.x.t.parameters.s')", "=_('data.')", "\\${x}\t\n ", `="a#{"`, "=", "{{#a}}", "'", "0042", " =1",
		expand("= @(t.parameters.s.*.a) + @(t)"), "=lookup('T', 'a': 1)", "\x00\u2028", "a\\#{_('data.x.t.parameters.s')}$#{_('data.x.t.parameters.n')}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		write(t, dir, "f.recipe.json", strings.ReplaceAll(function(`{"do":"logger.log_message","input":{"message":"X"}},
			{"do":"postgresql.search_rows_sql","input":{"sql":"X"}},{"do":"workato_template.create_document","input":{"template_id":"t"}},
			{"keyword":"if","input":"?(X|equals_to|X)"}`), `"X"`, asJSON(text)))
		write(t, dir, "t.workato_template.json", `{"content":`+asJSON(text)+`}`)
		if imported := translate(t, dir); imported.Report.Count(workato.StatusError) > 0 {
			t.Errorf("%v\n%s", imported.Report.Recipes, imported.Files[recipe.File("f")])
		}
	})
}

func BenchmarkImport(b *testing.B) {
	step := `{"keyword":"if","input":"?(#{@(t.parameters.n)}|greater_than|1)","block":[{"do":"logger.log_message","input":{"message":"='n is ' + @(t.parameters.s).upcase"}}]}`
	text := function(strings.Repeat(step+",", 9) + step)
	for _, recipes := range []int{500, 5000} {
		b.Run(fmt.Sprint(recipes), func(b *testing.B) {
			dir := b.TempDir()
			for i := range recipes {
				write(b, dir, fmt.Sprintf("%d/r%d.recipe.json", i/20, i), text)
			}
			for b.Loop() {
				if ready := translate(b, dir).Report.Count(workato.StatusReady); ready != recipes {
					b.Fatalf("%d are ready", ready)
				}
			}
		})
	}
}
