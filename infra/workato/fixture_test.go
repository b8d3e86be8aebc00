package workato_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tadka/tadka/infra/codepool"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/workato"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
	"github.com/tadka/tadka/shared/testenv"
)

// shorthand spells out what fixtures abbreviate, as Workato would write it:
//
//	"on":"clock.scheduled_event t"   a trigger, with the handle t
//	"do":"logger.log_message a"      an action
//	"?(lhs|operand|rhs)"             a condition with one test
//	"%(id:integer! lines:[ sku ])"   an encoded schema; ! is required, and { } an object
//	"%%(…)"                          the same, not encoded
//	@(a.rows.*.id)                   a datapill of the step a; * is current_item, # size and ^ current_index
//	@(type:key) or @(type:line:key)  a datapill of another type
var shorthand = []struct {
	pattern string
	expand  func(match []string) string
}{
	{`"(on|do)":"(\w+)\.(\w+) ?(\w*)"`, func(m []string) string {
		keyword := map[string]string{"on": "trigger", "do": "action"}[m[1]]
		return `"keyword":"` + keyword + `","provider":"` + m[2] + `","name":"` + m[3] + `","as":"` + m[4] + `"`
	}},
	{`"\?\(([^|]*)\|(\w+)\|([^"]*)\)"`, func(m []string) string {
		return `{"type":"compound","operand":"and","conditions":[{"lhs":"` + m[1] + `","operand":"` + m[2] + `","rhs":"` + m[3] + `"}]}`
	}},
	{`"(%%?)\(([^)]*)\)"`, func(m []string) string {
		words := strings.Fields(m[2])
		schema := asJSON(fieldsOf(&words))
		return map[string]string{"%": asJSON(schema), "%%": schema}[m[1]]
	}},
	{`@\(([^)]*)\)`, func(m []string) string {
		return strings.Trim(asJSON("_dp('"+asJSON(pillOf(m[1]))+"')"), `"`)
	}},
}

func asJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func fieldsOf(words *[]string) (fields []map[string]any) {
	for len(*words) > 0 {
		word, required := strings.CutSuffix((*words)[0], "!")
		if *words = (*words)[1:]; word == "]" || word == "}" {
			break
		}
		name, kind, _ := strings.Cut(word, ":")
		f := map[string]any{"name": name, "type": kind, "optional": !required}
		switch kind {
		case "":
			f["type"] = "string"
		case "[":
			f["type"], f["of"], f["properties"] = "array", "object", fieldsOf(words)
		case "{":
			f["type"], f["properties"] = "object", fieldsOf(words)
		}
		fields = append(fields, f)
	}
	return fields
}

func pillOf(short string) map[string]any {
	switch parts := strings.Split(short, ":"); {
	case len(parts) == 3:
		return map[string]any{"pill_type": parts[0], "line": parts[1], "key": parts[2]}
	case parts[0] == "job_context":
		return map[string]any{"pill_type": parts[0], "path": strings.Split(parts[1], ".")}
	case len(parts) == 2:
		return map[string]any{"pill_type": parts[0], "property_name": parts[1]}
	}
	names, path := strings.Split(short, "."), []any{}
	for _, name := range names[1:] {
		if kind := map[string]string{"*": "current_item", "#": "size", "^": "current_index"}[name]; kind != "" {
			path = append(path, map[string]string{"path_element_type": kind})
		} else if key, joined := strings.CutPrefix(name, "+"); joined {
			path = append(path, map[string]string{"path_element_type": "join", "action": "get_custom_object", "src_key": key})
		} else {
			path = append(path, name)
		}
	}
	return map[string]any{"pill_type": "output", "line": names[0], "path": path}
}

func expand(text string) string {
	for _, each := range shorthand {
		pattern := regexp.MustCompile(each.pattern)
		text = pattern.ReplaceAllStringFunc(text, func(found string) string { return each.expand(pattern.FindStringSubmatch(found)) })
	}
	return text
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, file, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644))
}

func translate(t testing.TB, path string) *workato.Import {
	t.Helper()
	export, err := workato.Read(path)
	must(t, err)
	imported, err := workato.Translate(export, host.Catalog())
	must(t, err)
	return imported
}

// TestFixturesImportCheckAndRun takes each archive's JSON files as an export,
// and runs its recipe tests on the import. Each line of its file `holds` must
// be in the report or the project, or with a leading ! in neither. Its file
// `todo` has a line for each todo that the report may list, and its file `review`,
// if it has one, a line for each note. Its file `interpreters` names the
// programs that its code steps need. The starter tests must pass too.
func TestFixturesImportCheckAndRun(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	for _, path := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			must(t, err)
			export, dir, expected := t.TempDir(), t.TempDir(), map[string]string{}
			for _, f := range archive.Files {
				switch filepath.Ext(f.Name) {
				case ".json":
					write(t, export, f.Name, expand(string(f.Data)))
				case ".test":
					write(t, dir, recipetest.File(strings.TrimSuffix(f.Name, ".test")), string(f.Data))
				default:
					expected[f.Name] = string(f.Data)
				}
			}
			imported := translate(t, export)
			must(t, imported.Write(dir, false))
			var all strings.Builder
			imported.Report.Write(&all)
			if got, want := strings.Count(all.String(), ", to do: "), strings.Count(expected["todo"], "\n"); got != want {
				t.Errorf("%d todos, want %d", got, want)
			}
			if lines, listsNotes := expected["review"]; listsNotes && countNotes(imported.Report) != strings.Count(lines, "\n") {
				t.Errorf("%d notes, expected %d", countNotes(imported.Report), strings.Count(lines, "\n"))
			}
			for _, file := range slices.Sorted(maps.Keys(imported.Files)) {
				fmt.Fprintf(&all, "\n--- %s\n%s", file, imported.Files[file])
			}
			if strings.Contains(all.String(), "_dp(") {
				t.Error("the source text of a datapill is left")
			}
			for line := range strings.Lines(expected["holds"] + expected["todo"] + expected["review"]) {
				if text, absent := strings.CutPrefix(strings.TrimSpace(line), "!"); strings.Contains(all.String(), text) == absent {
					t.Errorf("does not hold: %s", line)
				}
			}
			project, findings := recipe.Load(os.DirFS(dir), "", host.Catalog())
			if findings.HasErrors() {
				t.Fatalf("%v\n%s", findings, &all)
			}
			runRecipeTests(t, toFS(imported), project, nil)
			for program := range strings.FieldsSeq(expected["interpreters"]) {
				if _, err := exec.LookPath(program); err != nil {
					testenv.Missing(t, program)
				}
			}
			pool := codepool.New(dir)
			defer pool.Close()
			runRecipeTests(t, os.DirFS(dir), project, pool)
			if t.Failed() || testing.Verbose() {
				t.Log(all.String())
			}
		})
	}
}

func countNotes(report workato.Report) (noteCount int) {
	for _, each := range report.Recipes {
		noteCount += len(each.Notes)
	}
	return noteCount
}

func toFS(imported *workato.Import) fs.FS {
	files := fstest.MapFS{}
	for file, content := range imported.Files {
		files[file] = &fstest.MapFile{Data: content}
	}
	return files
}

func runRecipeTests(t *testing.T, files fs.FS, project *recipe.Project, runner action.CodeRunner) {
	t.Helper()
	report := recipetest.Run(t.Context(), files, project, project.Names(), "", runner)
	for _, result := range report.Tests {
		for _, failure := range result.Failures {
			t.Errorf("%s: %s: %s\n%s", result.Recipe, result.Name, failure.Message, failure.Diff)
		}
	}
	if !report.OK() || len(report.Untested) > 0 {
		t.Errorf("%d passed; untested: %v; findings: %v", report.Passed, report.Untested, report.Findings)
	}
}
