package sam

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/connector/code"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

const (
	// codeOverheadMB is the memory that a code function needs for Tadka's process and an idle interpreter.
	codeOverheadMB = 256
	// codeHandlerFile fills the Handler property, and keeps a package from being empty. The exec wrapper never loads it.
	codeHandlerFile = "tadka"
)

// codeFunction runs the code steps of one recipe in one language.
type codeFunction struct {
	recipeName string
	language   code.Language
	memoryMB   int
	// sourceDirectories hold the modules that the code may import, from the project's root.
	sourceDirectories map[string]bool
}

// listCodeFunctions returns the code functions of a recipe whose function may run any of plans.
func listCodeFunctions(recipeName string, plans []*plan.Plan) (functions []codeFunction) {
	for _, language := range code.Languages {
		next := codeFunction{recipeName: recipeName, language: language, sourceDirectories: map[string]bool{}}
		for _, recipePlan := range plans {
			for _, operation := range recipePlan.ListCodeActions() {
				if operation.Spec.Connector() == language.Name {
					next.memoryMB = max(next.memoryMB, code.GetMemoryMB(operation.Literals)+codeOverheadMB)
					next.sourceDirectories[path.Dir(operation.CodeLocation.File)] = true
				}
			}
		}
		if next.memoryMB > 0 {
			functions = append(functions, next)
		}
	}
	return functions
}

func (f codeFunction) getName(names aws.Names) string {
	return names.CodeFunction(f.recipeName, f.language.Name)
}

func (f codeFunction) getPackageDirectory() string {
	return path.Join(buildFolder, "code", aws.Slug(f.recipeName), f.language.Name)
}

// addCodeFunction adds f with a role that may only write logs.
func (s *stack) addCodeFunction(f codeFunction, recipeSettings plan.Lambda) {
	files, err := f.readPackage(s.projectFiles)
	s.problems = append(s.problems, err)
	for name, content := range files {
		s.codePackageFiles[path.Join(f.getPackageDirectory(), name)] = content
	}
	id := f.language.Title + logicalName(path.Base(f.recipeName))
	added := s.addBareFunction(function{
		id: id, roleID: "RoleOf" + id, name: f.getName(s.names()), kind: aws.KindCode, packageDirectory: f.getPackageDirectory(),
		description: "The " + f.language.Title + " code of the recipe " + f.recipeName,
		settings:    plan.Lambda{Memory: f.memoryMB, Timeout: 15 * time.Minute, Storage: recipeSettings.Storage},
	}, object{"AWS_LAMBDA_EXEC_WRAPPER": "/opt/bootstrap"})
	added.Properties["Runtime"], added.Properties["Handler"] = f.language.LambdaRuntime, codeHandlerFile+".main"
	if files[f.language.Manifest] != nil {
		added.Metadata = nil // so that `sam build` installs the dependencies
		s.warnings = append(s.warnings, fmt.Sprintf("%s has a %s, so run `sam build` before `sam deploy`", f.recipeName, f.language.Manifest))
	}
}

// readPackage returns the files of f's package by path: the recipe's manifest at
// the root, and the importable modules at their paths in the project.
func (f codeFunction) readPackage(projectFiles fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{codeHandlerFile: []byte("The layer's bootstrap serves this function.\n")}
	if projectFiles == nil {
		return files, nil
	}
	sourcePaths := map[string]string{}
	for _, name := range []string{f.language.Manifest, f.language.LockFile} {
		if name != "" {
			sourcePaths[name] = path.Join(path.Dir(recipe.File(f.recipeName)), name)
		}
	}
	var problems []error
	for _, directory := range slices.Sorted(maps.Keys(f.sourceDirectories)) {
		problems = append(problems, fs.WalkDir(projectFiles, directory, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist): // only an earlier plan used the directory
			case err != nil:
				return err
			case name != directory && entry.IsDir() && !isModuleDirectory(projectFiles, name, entry):
				return fs.SkipDir
			case !entry.IsDir() && (slices.Contains(f.language.Extensions, path.Ext(name)) || entry.Name() == f.language.Manifest):
				sourcePaths[name] = name
			}
			return nil
		}))
	}
	for name, sourcePath := range sourcePaths {
		content, err := fs.ReadFile(projectFiles, sourcePath)
		if err == nil {
			files[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return files, errors.Join(problems...)
}

// isModuleDirectory is false for the directory of another recipe, and for one of installed dependencies.
func isModuleDirectory(projectFiles fs.FS, directory string, entry fs.DirEntry) bool {
	return !recipe.IsIgnoredDirectory(entry) && !slices.ContainsFunc([]string{"recipe.yaml", "pyvenv.cfg", "bundle/ruby"}, func(marker string) bool {
		_, err := fs.Stat(projectFiles, path.Join(directory, marker))
		return err == nil
	})
}
