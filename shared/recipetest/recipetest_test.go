package recipetest_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/tools/txtar"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/schema"
	"github.com/tadka/tadka/shared/recipetest"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

func run(tb testing.TB, files fs.FS) *recipetest.Report {
	project, findings := recipe.Load(files, "", host.Catalog())
	if findings.HasErrors() {
		tb.Fatal(findings)
	}
	return recipetest.Run(tb.Context(), files, project, project.Names(), "", nil)
}

// open gives a project of testdata, whose connections lead to address.
func open(tb testing.TB, name, address string) fstest.MapFS {
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		tb.Fatal(err)
	}
	files := fstest.MapFS{}
	for _, f := range archive.Files {
		files[f.Name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(f.Data), "ADDRESS", address))}
	}
	return files
}

// watched is the address of a server that nothing may reach.
func watched(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var reached atomic.Bool
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reached.Store(true)
			conn.Close()
		}
	}()
	t.Cleanup(func() {
		if listener.Close(); reached.Load() {
			t.Error("a test reached a server")
		}
	})
	return listener.Addr().String()
}

func TestTestsThatShouldPassDo(t *testing.T) {
	if report := run(t, open(t, "pass", watched(t))); !report.OK() || report.Passed != 12 {
		t.Error(report.Text(true))
	}
}

func TestEachFailureAndMistakeIsReported(t *testing.T) {
	report := run(t, open(t, "fail", watched(t)))
	got := report.Text(true)
	if os.Getenv("TADKA_UPDATE") != "" {
		if err := os.WriteFile("testdata/fail.golden", []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile("testdata/fail.golden")
	if diff := cmp.Diff(string(want), got); diff != "" || err != nil || report.Passed > 0 {
		t.Errorf("%d passed, %v\n%s", report.Passed, err, diff)
	}
}

func TestRandomValuesAreTheSameOnEveryRun(t *testing.T) {
	files := fstest.MapFS{
		recipe.ProjectFile:    {Data: []byte("name: acme")},
		recipe.File("id"):     {Data: []byte("trigger: function\nsteps:\n  - fail: ${uuid} ${job.id}")},
		recipetest.File("id"): {Data: []byte("tests:\n  - name: shows")},
	}
	if first, second := run(t, files).Text(false), run(t, files).Text(false); first != second || !strings.Contains(first, "FAIL") {
		t.Errorf("%s\n%s", first, second)
	}
}

func BenchmarkChildren(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			files := open(b, "pass", "127.0.0.1:9")
			for name := range files {
				if strings.HasSuffix(name, "_test.yaml") {
					delete(files, name)
				}
			}
			files[recipetest.File("fan")] = &fstest.MapFile{Data: fmt.Appendf(nil, "tests:\n  - {name: many, event: {count: %d, nap: 1s}, expect: {result: {done: %[1]d, late: 0}}}", n)}
			for b.Loop() {
				if report := run(b, files); report.Passed != 1 {
					b.Fatal(report.Text(false))
				}
			}
		})
	}
}

func TestTheSchemaAcceptsGoodFilesAndRefusesTypos(t *testing.T) {
	var document jsonschema.Schema
	if err := json.Unmarshal(schema.Test(), &document); err != nil {
		t.Fatal(err)
	}
	resolved, err := document.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	files, typos := open(t, "pass", ""), recipetest.File("typos")
	files[typos] = open(t, "fail", "")[typos]
	for name, file := range files {
		if !strings.HasSuffix(name, "_test.yaml") {
			continue
		}
		var data any
		text, _ := value.AppendJSON(nil, source.ParseYAML(name, file.Data).Root.Value(nil))
		if err := json.Unmarshal(text, &data); err != nil {
			t.Fatal(err)
		} else if err := resolved.Validate(data); (err != nil) != (name == typos) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
