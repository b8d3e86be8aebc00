package workato

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
)

// Write puts the import in a project's folder, and writes nothing outside it.
// A file that is there already is replaced only if overwrite is set, and
// project.yaml only ever gains entries. A test is never replaced, nor added beside a recipe that was kept.
// The report lists what was kept.
func (im *Import) Write(dir string, overwrite bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(im.Files)), func(file string) bool { return file == recipe.ProjectFile })
	keptFiles := map[string]bool{}
	for _, file := range append([]string{recipe.ProjectFile}, others...) {
		isTest := path.Base(file) == path.Base(recipetest.File(""))
		if isTest && keptFiles[path.Join(path.Dir(file), path.Base(recipe.File("")))] {
			continue
		}
		data := im.Files[file]
		old, err := root.ReadFile(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = root.MkdirAll(path.Dir(file), 0o755)
		case err != nil:
		case file == recipe.ProjectFile:
			data, err = im.merged(old)
		case isTest:
			continue
		case !overwrite && !bytes.Equal(old, data):
			keptFiles[file] = true
			im.Report.Kept = append(im.Report.Kept, Problem{file, "it differs from the import's; --force replaces it"})
			continue
		}
		if err == nil && !bytes.Equal(old, data) {
			err = root.WriteFile(file, data, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// merged adds to a project's own file the entries that it lacks.
func (im *Import) merged(old []byte) ([]byte, error) {
	var theirs, ours node
	if err := errors.Join(yaml.Unmarshal(old, &theirs), yaml.Unmarshal(im.Files[recipe.ProjectFile], &ours)); err != nil {
		return nil, err
	}
	if len(theirs.Content) == 0 || theirs.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("it must be a mapping, with at least a name")
	}
	project, added := theirs.Content[0], false
	if zone := child(project, "timezone"); zone == nil || zone.Value != workatoZone {
		im.Report.Kept = append(im.Report.Kept, Problem{recipe.ProjectFile, "its timezone is not " + workatoZone + ", which now and today had in Workato"})
	}
	for _, section := range []string{"properties", "connections", "tables", "topics"} {
		entries := child(ours.Content[0], section)
		for i := 0; entries != nil && i < len(entries.Content); i += 2 {
			if child(project, section) == nil {
				put(project, section, mapping())
			}
			into, name := child(project, section), entries.Content[i].Value
			if into.Kind == yaml.ScalarNode && into.Value == "" {
				*into = *mapping()
			} else if into.Kind != yaml.MappingNode {
				return nil, fmt.Errorf("%s must be a mapping for the import to add to it", section)
			}
			if own := child(into, name); own == nil {
				into.Content, into.Style, added = append(into.Content, entries.Content[i:i+2]...), 0, true
			} else if section == "tables" && !sameYAML(own, entries.Content[i+1]) {
				im.Report.Kept = append(im.Report.Kept, Problem{recipe.ProjectFile, "its table " + name + " differs from the import's"})
			}
		}
	}
	if !added {
		return old, nil
	}
	return encode(&theirs)
}

func sameYAML(a, b *node) bool {
	return a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameYAML)
}
