package recipe

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/tadka/tadka/shared/source"
)

// CheckEnvironment returns an error if the project at fsys does not have the environment
// name. It returns nil if project.yaml does not parse, which Load reports.
func CheckEnvironment(fsys fs.FS, name string) error {
	names := []string{Production, Sandbox}
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	document := (&loader{fsys: fsys}).open(ProjectFile)
	for _, pair := range document.Root.Get("environments").Entries() {
		names = append(names, pair.Key.Text)
	}
	if document.ErrorCount > 0 || slices.Contains(names, name) {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("there is no environment %s; use %s, or declare it under environments in %s", name, source.JoinWords(slices.Compact(names), "or"), ProjectFile)
}
