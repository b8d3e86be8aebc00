package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tadka/tadka/infra/codepool"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/table"
)

// CheckContents adds the diagnostics of table seeds and of code. They are slow to
// find, so other commands leave them to the first use of a table or a step.
func (p *Project) CheckContents(ctx context.Context) {
	if p.Project != nil {
		p.checkSeeds()
		p.checkCode(ctx)
	}
}

// checkSeeds adds a diagnostic for each table whose seed does not fit it.
func (p *Project) checkSeeds() {
	data, err := os.ReadFile(filepath.Join(p.Dir, recipe.ProjectFile))
	if err != nil { // the loader has said why
		return
	}
	doc := source.ParseYAML(recipe.ProjectFile, data)
	for _, pair := range doc.Root.Get("tables").Entries() {
		if declared, seed := p.Tables[pair.Key.Text], pair.Value.Get("seed"); declared != nil && seed != nil {
			if seed.Is(source.Mapping) {
				seed = seed.Get("file")
			}
			if err := table.CheckSeed(declared, p.Zone); err != nil {
				seed.Errorf("in %s: %v", seed.Text, err)
			}
		}
	}
	for _, finding := range doc.Diagnostics() {
		if !slices.Contains(p.Diagnostics, finding) {
			p.Diagnostics = append(p.Diagnostics, finding)
		}
	}
}

// RunTests runs the tests of the recipes and folders that the user typed, or all.
// The errors that keep any of them from loading are among the findings.
// Pure code steps run only if allowsCode is set.
func (p *Project) RunTests(ctx context.Context, typed []string, only string, allowsCode bool) (*recipetest.Report, error) {
	names, faults := p.Names(), p.GetErrors()
	if len(typed) > 0 {
		within := func(path string) bool {
			return slices.ContainsFunc(typed, func(one string) bool {
				name := p.ResolveRecipeName(one)
				return name == recipe.Folder || strings.HasPrefix(path, recipe.Folder+"/"+name+"/")
			})
		}
		for _, one := range typed {
			name := p.ResolveRecipeName(one)
			if _, err := os.Stat(p.Dir + "/" + recipe.Folder + "/" + name); err != nil && name != recipe.Folder {
				return nil, ops.NoRecipe(name, names)
			} else if p.HasRecipeFile(name) && p.Plans[name] == nil {
				within = func(string) bool { return true } // its fault may lie in another file
				names = nil
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !within(recipe.File(name)) })
		faults = slices.DeleteFunc(faults, func(f source.Diagnostic) bool { return !within(f.File) && f.File != recipe.ProjectFile })
	}
	var codeRunner action.CodeRunner
	if allowsCode {
		pool := codepool.New(p.Dir)
		defer pool.Close()
		codeRunner = pool
	}
	report := recipetest.Run(ctx, os.DirFS(p.Dir), p.Project, names, only, codeRunner)
	report.Findings = append(report.Findings, faults...)
	if len(report.Tests) == 0 && report.OK() && only != "" {
		return nil, NewUsageError("no test has %q in its name", only)
	} else if len(report.Tests) == 0 && report.OK() && len(typed) > 0 {
		return nil, fmt.Errorf("there is no %s", recipetest.File(p.ResolveRecipeName(typed[0])))
	}
	return report, nil
}
