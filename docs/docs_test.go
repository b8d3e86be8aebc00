package docs

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
)

func TestReferenceIsCurrent(t *testing.T) {
	pages := GenerateReference(host.Catalog())
	for path, expected := range pages {
		if os.Getenv("TADKA_UPDATE") != "" {
			if err := errors.Join(os.MkdirAll("connectors", 0o777), os.WriteFile(path, []byte(expected), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		if read(t, path) != expected {
			t.Errorf("%s is stale; run TADKA_UPDATE=1 go test ./docs", path)
		}
	}
	existingPaths, _ := filepath.Glob("connectors/*.md")
	for _, path := range existingPaths {
		if pages[filepath.ToSlash(path)] == "" {
			t.Errorf("%s describes no connector; delete it", path)
		}
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func eachPage(t *testing.T, check func(t *testing.T, name, text string)) {
	pages, _ := filepath.Glob("*.md")
	referencePages, _ := filepath.Glob("connectors/*.md")
	for _, name := range slices.Concat(pages, referencePages, []string{"../README.md", "../CHANGELOG.md", "../functions/README.md"}) {
		t.Run(path.Base(name), func(t *testing.T) { check(t, name, read(t, name)) })
	}
}

var (
	markedBlock = regexp.MustCompile("(?ms)^```\\w+\n# (functions/\\S+)\n(.*?)^```$")
	anyCode     = regexp.MustCompile("(?ms)^```.*?^```$|`[^`\n]*`")
	fenced      = regexp.MustCompile("(?ms)^```.*?^```$")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// load checks a project, and runs the tests that it has.
func load(t *testing.T, files fstest.MapFS) {
	t.Helper()
	if files[recipe.ProjectFile] == nil {
		files[recipe.ProjectFile] = &fstest.MapFile{Data: []byte("name: acme\n")}
	}
	project, findings := recipe.Load(files, "", host.Catalog())
	if findings.HasErrors() {
		var text strings.Builder
		findings.Write(&text)
		t.Fatal(text.String())
	}
	if report := recipetest.Run(t.Context(), files, project, project.Names(), "", nil); !report.OK() {
		t.Error(report.Text(false))
	}
}

// A page's blocks are one project, in which a later version of a file takes over
// from an earlier one. A page that runs `tadka init` starts with what that makes.
func TestMarkedExamplesCheckAndPassTheirTests(t *testing.T) {
	checked := 0
	eachPage(t, func(t *testing.T, _, text string) {
		files, shown := fstest.MapFS{}, map[string]bool{}
		if strings.Contains(text, "tadka init") {
			files = starter(t)
		}
		for _, block := range markedBlock.FindAllStringSubmatch(text, -1) {
			if shown[block[1]] {
				load(t, maps.Clone(files))
			}
			files[block[1]], shown[block[1]] = &fstest.MapFile{Data: []byte("\n" + block[2])}, true
			checked++
		}
		load(t, files)
	})
	if checked == 0 {
		t.Error("no page has a marked example")
	}
}

func starter(t *testing.T) fstest.MapFS {
	const root = "../infra/cli/starter/"
	files := fstest.MapFS{}
	for _, pattern := range []string{"events/*", "functions/*.*", "functions/*/*"} {
		names, _ := filepath.Glob(root + pattern)
		for _, name := range names {
			files[strings.TrimPrefix(filepath.ToSlash(name), root)] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(read(t, name), "PROJECT_NAME", "acme"))}
		}
	}
	return files
}

var namedConnection = regexp.MustCompile(`connection: (\S+)`)

func TestEverySpecHasHelpAndAnExampleThatChecks(t *testing.T) {
	catalog := host.Catalog()
	check := func(name, help, example string, kinds []string, text string) {
		t.Run(name, func(t *testing.T) {
			if help == "" || example == "" {
				t.Fatal("it needs Help and an Example")
			}
			project := "name: acme\ntables:\n  rates:\n    key: [code]\n    columns: {code: string, rate: decimal}\n"
			if match := namedConnection.FindStringSubmatch(text); match != nil {
				project += "connections:\n  " + match[1] + ":\n    " + kinds[0] + ":\n" + indent(indent(indent(catalog.Connections[kinds[0]].Example)))
			}
			if !strings.Contains(project+text, name+":") {
				t.Error("its Example does not use it")
			}
			load(t, fstest.MapFS{recipe.ProjectFile: {Data: []byte(project)}, recipe.File("example"): {Data: []byte(text)}})
		})
	}
	for name, kind := range catalog.Connections {
		check(name, kind.Help, kind.Example, []string{name}, "# connection: one\ntrigger: function\nsteps:\n  - stop:\n")
	}
	for name, spec := range catalog.Actions {
		check(name, spec.Help, spec.Example, spec.Connections, "trigger: function\nsteps:\n  -\n"+indent(indent(spec.Example)))
	}
	for name, poll := range catalog.Polls {
		check(name, poll.Help, poll.Example, poll.Connections, "steps:\n  - stop:\ntrigger:\n"+indent(poll.Example))
	}
}

func anchors(text string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, name, text string) {
		for _, match := range link.FindAllStringSubmatch(anyCode.ReplaceAllString(text, ""), -1) {
			to, err := url.Parse(match[1])
			if err == nil && to.Scheme != "" {
				continue
			}
			target := name
			if err == nil && to.Path != "" {
				target = path.Join(path.Dir(name), to.Path)
				_, err = os.Stat(target)
			}
			if err != nil {
				t.Errorf("the link to %s: %v", match[1], err)
			} else if to.Fragment != "" && path.Ext(target) == ".md" && !slices.Contains(anchors(read(t, target)), to.Fragment) {
				t.Errorf("the link to %s names no heading", match[1])
			}
		}
	})
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	readme := read(t, "../README.md")
	pageNames, _ := filepath.Glob("*.md")
	for _, name := range pageNames {
		if !strings.Contains(readme, "](docs/"+name+")") {
			t.Errorf("README.md has no link to docs/%s", name)
		}
	}
}
