package functions_test

import (
	"os"
	"testing"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
)

func TestEveryExampleHasTestsThatPass(t *testing.T) {
	root := os.DirFS("..")
	project, findings := recipe.Load(root, "", host.Catalog())
	for _, finding := range findings {
		t.Error(finding)
	}
	if project == nil {
		t.FailNow()
	}
	report := recipetest.Run(t.Context(), root, project, project.Names(), "", nil)
	if !report.OK() || len(report.Untested) > 0 || report.Passed < len(project.Plans) {
		t.Error(report.Text(false))
	}
}
