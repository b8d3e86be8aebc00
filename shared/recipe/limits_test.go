package recipe_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
	"github.com/tadka/tadka/shared/source"
)

func load(text string) (*recipe.Project, source.Diagnostics) {
	return recipe.Load(fixture.Files(map[string]string{"a": text}), "", fixture.Catalog)
}

// chain is a recipe in which each step reads the one before.
func chain(steps int) string {
	var text strings.Builder
	text.WriteString("trigger: function\nsteps:\n  - id: s0\n    http.request: {url: /}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&text, "  - id: s%d\n    http.request:\n      connection: crm\n      url: /orders/${s%d.body.id}\n", i, i-1)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	aliases := "trigger: function\nsteps:\n  - log: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		aliases += fmt.Sprintf("  - log: &a%d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for want, text := range map[string]string{
		"aliases repeat more than the limit of 200000 values": aliases,
		"nested deeper than the limit of 200 levels":          "steps: " + strings.Repeat("[", 300) + strings.Repeat("]", 300),
		"nested deeper than the limit":                        "steps: " + strings.Repeat("[", 100_000),
		"larger than the limit of 8 MB":                       strings.Repeat("#", source.MaxFileSize+1),
		"at most 10000 steps":                                 chain(plan.MaxSteps + 1),
	} {
		if project, findings := load(text); len(project.Plans) > 0 || len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("got %.300v, want %q", findings, want)
		}
	}
	if project, findings := load(chain(plan.MaxSteps)); len(findings) > 0 || len(project.Plans["a"].All) != plan.MaxSteps {
		t.Errorf("the longest recipe gave %.300v", findings)
	}
	_, findings := load("trigger: function\nsteps:\n  - log: " + strings.Repeat("${x}", 5*source.MaxDiagnostics))
	if len(findings) != source.MaxDiagnostics || !strings.Contains(findings[source.MaxDiagnostics-1].Message, "no more are listed") {
		t.Errorf("a flood of errors gave %d findings", len(findings))
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const good = "trigger: function\nsteps:\n  - log: |\n      Café\t${job.id}\n      closed\n"
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			return out
		}
	}
	clean, _ := load(good)
	for name, save := range map[string]func(string) string{
		"byte order mark":      func(s string) string { return "\ufeff" + s },
		"CRLF":                 strings.NewReplacer("\n", "\r\n").Replace,
		"CR":                   strings.NewReplacer("\n", "\r").Replace,
		"UTF-16":               utf16(unicode.LittleEndian),
		"UTF-16 big-endian":    utf16(unicode.BigEndian),
		"tab after a colon":    strings.NewReplacer("trigger: ", "trigger:\t").Replace,
		"trailing white space": strings.NewReplacer("function\n", "function \t\n", "steps:\n", "steps:\t \n").Replace,
		"document markers":     func(s string) string { return "---\n" + s + "...\n" },
	} {
		t.Run(name, func(t *testing.T) {
			project, findings := load(save(good))
			if len(findings) > 0 {
				t.Fatal(findings)
			}
			message := func(p *recipe.Project) string { return plan.Describe(p.Plans["a"].Steps[0].Do.(*plan.Log).Message) }
			same(t, "the message", message(project), message(clean))
			if _, findings = load(save(strings.Replace(good, "job", "jbo", 1))); len(findings) != 1 || findings[0].Marked != "jbo" || findings[0].Column != 14 {
				t.Errorf("a mistake gave %v", findings)
			}
		})
	}
	for want, text := range map[string]string{
		"4:10: error: this is not UTF-8 text":      strings.Replace(good, "é", "\xe9", 1),
		"3:1: error: YAML does not allow tabs":     strings.Replace(good, "  - ", "\t- ", 1),
		"1:1: error: this is a Markdown fence":     "```yaml\n" + good + "```\n",
		"1:9: error: a no-break space follows":     strings.Replace(good, ": ", ":\u00a0", 1),
		"3:9: error: a no-break space follows":     "trigger: function\nsteps:\n  - log:\u00a0a\n",
		"is indented with no-break spaces":         "trigger:\n\u00a0\u00a0function:\nsteps: []\n",
		"1:2: error: this is not UTF-8 text; save": utf16(unicode.LittleEndian)(good)[2:],
	} {
		if _, findings := load(text); !strings.Contains(printed(findings), want) {
			t.Errorf("got %v, want %q", findings, want)
		}
	}
}

// Whatever a file holds, its findings have a place, and a plan that loads can be stored and read back.
func FuzzLoad(f *testing.F) {
	paths, _ := filepath.Glob("testdata/check/*.txtar")
	for _, path := range append(paths, everything) {
		for name, file := range fixture.Archived(f, path) {
			f.Add(file.Data, name == recipe.ProjectFile)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, isProject bool) {
		files, name := fixture.Files(map[string]string{"a": chain(2)}), recipe.File("a")
		if isProject {
			name = recipe.ProjectFile
		}
		files[name] = &fstest.MapFile{Data: data}
		project, findings := recipe.Load(files, "", fixture.Catalog)
		for _, finding := range findings {
			if finding.Line < 1 || finding.Column < 1 || finding.Message == "" {
				t.Errorf("%#v", finding)
			}
		}
		if project == nil || project.Plans["a"] == nil {
			if !findings.HasErrors() {
				t.Fatal("there is no plan, and no error says why")
			}
			return
		}
		for _, plan := range []*plan.Plan{project.Plans["a"], project.Plans["a"].Outline()} {
			if back, err := recipe.Decode(plan.Encode(), fixture.Catalog); err != nil || len(back.All) != len(plan.All) {
				t.Fatalf("the plan was not read back: %v", err)
			}
		}
	})
}

func benchmarkLoad(b *testing.B, name string, recipes map[string]string) {
	files := onDisk(b, fixture.Files(recipes))
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if _, findings := recipe.Load(files, "", fixture.Catalog); len(findings) > 0 {
				b.Fatal(findings[0])
			}
		}
	})
}

// onDisk copies files to a folder, since a MapFS searches all its files to list one folder.
func onDisk(b *testing.B, files fstest.MapFS) fs.FS {
	dir := b.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		b.Fatal(err)
	}
	return os.DirFS(dir)
}

func BenchmarkLoad(b *testing.B) {
	for _, steps := range []int{1000, 10_000} {
		benchmarkLoad(b, fmt.Sprint(steps, " steps"), map[string]string{"a": chain(steps)})
	}
	for _, count := range []int{50, 500, 5000} {
		recipes := map[string]string{"r0": chain(10)}
		for i := 1; i < count; i++ {
			recipes[fmt.Sprint("r", i)] = chain(9) + fmt.Sprintf("  - call: r%d\n", i-1)
		}
		benchmarkLoad(b, fmt.Sprint(count, " recipes"), recipes)
	}
}
