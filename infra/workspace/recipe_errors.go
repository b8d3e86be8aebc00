package workspace

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

// ListRecipeErrors returns the first error of each recipe that has no plan, by
// name, and that of project.yaml under ops.ProjectSubject.
func (p *Project) ListRecipeErrors() map[string]string {
	recipeErrors, diagnostics := map[string]string{}, p.GetErrors()
	if len(diagnostics) == 0 {
		return recipeErrors
	}
	for _, diagnostic := range diagnostics {
		name, isInRecipeDirectory := strings.CutPrefix(path.Dir(diagnostic.File), recipe.Folder+"/")
		if !isInRecipeDirectory {
			name = ops.ProjectSubject
		}
		if p.Plans[name] == nil && recipeErrors[name] == "" {
			recipeErrors[name] = diagnostic.String()
		}
	}
	for _, name := range recipe.ListRecipeNames(os.DirFS(p.Dir)) {
		if p.Plans[name] == nil && recipeErrors[name] == "" {
			recipeErrors[name] = "it depends on a file that has an error, such as " + cmp.Or(recipeErrors[ops.ProjectSubject], diagnostics[0].String())
		}
	}
	return recipeErrors
}
