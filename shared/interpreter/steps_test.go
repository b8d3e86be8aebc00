package interpreter_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
)

// Each file of testdata is a project, whose recipe_test.yaml files say what
// steps mean. Its recipes are correct, so a finding of any kind is a fault.
func TestSteps(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no projects to run")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) { runProject(t, path) })
	}
}

func runProject(t *testing.T, path string) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	project, findings := recipe.Load(files, "", host.Catalog())
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	report := recipetest.Run(t.Context(), files, project, project.Names(), "", nil)
	if len(report.Findings) > 0 || len(report.Tests) == 0 {
		t.Fatal(report.Text(false))
	}
	for _, result := range report.Tests {
		t.Run(result.Recipe+"/"+result.Name, func(t *testing.T) {
			if !result.Passed {
				t.Error("\n" + result.Details())
			}
		})
	}
}
