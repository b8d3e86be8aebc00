// Package workato turns a Workato export into a Tadka project.
//
// A recipe is translated in passes, because a later step decides things about
// an earlier one: the fields that a query selects, the outputs that outlive a
// loop. The result is then checked as `tadka check` would check it, and each
// formula or step that is refused becomes a todo.
package workato

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
)

// workspace is what the recipes of one export share.
type workspace struct {
	export    *Export
	recipes   []*translation
	recipeOf  map[*asset]*translation
	endpoints map[*asset][]*asset // by recipe

	connections  map[connectionKey]*connection
	topics       map[string]*topic
	botEndpoints map[*connection]*botEndpoint
	// secretNames are the secrets that generated recipes name.
	secretNames   map[string]bool
	properties    map[string]*property
	tables        []*table
	tableOf       map[*asset]*table
	missingTables map[string]*table

	recipeNames, connectionNames, propertyNames, tableNames, topicNames names
	skipped                                                             []Problem
}

// Import is a translated export, not yet written.
type Import struct {
	// Files are by their paths from the project's root.
	Files  map[string][]byte
	Report Report
}

// maxRepairs bounds the rounds of checking, since one todo can expose another fault.
const maxRepairs = 6

// Translate translates every recipe of an export.
func Translate(export *Export, catalog *action.Catalog) (*Import, error) {
	w := newWorkspace(export)
	files := fstest.MapFS{}
	for round := 0; ; round++ {
		// The first pass finds what is read, the second what those reads need, and the last writes it all.
		for range 3 {
			for _, t := range w.recipes {
				t.translate()
			}
		}
		generated := w.buildProviderRecipes()
		project, seeds, report := w.project()
		documents := map[string]*node{recipe.ProjectFile: project}
		for name, document := range generated {
			documents[recipe.File(name)] = document
		}
		report.Generated = append(report.Generated, slices.Sorted(maps.Keys(generated))...)
		result := &Import{Files: seeds, Report: report}
		for _, t := range w.recipes {
			documents[recipe.File(t.name)] = t.document
			for name, code := range t.sourceFiles {
				result.Files[path.Join(path.Dir(recipe.File(t.name)), name)] = []byte(code)
			}
		}
		for file, document := range documents {
			var err error
			if result.Files[file], err = encode(document); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
		}
		for file, data := range result.Files {
			files[file] = &fstest.MapFile{Data: data}
		}
		loaded, findings := recipe.Load(files, "", catalog)
		faults := map[string]source.Diagnostics{}
		for _, f := range findings {
			if f.Severity == source.SeverityError {
				faults[f.File] = append(faults[f.File], f)
			}
		}
		repaired := false
		for _, t := range w.recipes {
			if file := recipe.File(t.name); round < maxRepairs && len(faults[file]) > 0 {
				repaired = t.repair(result.Files[file], faults[file]) || repaired
			}
		}
		if !repaired {
			w.finish(&result.Report, faults)
			return result, w.addStarterTests(result, loaded)
		}
	}
}

func newWorkspace(export *Export) *workspace {
	w := &workspace{
		export: export, recipeOf: map[*asset]*translation{}, endpoints: map[*asset][]*asset{}, skipped: export.unreadable,
		connections: map[connectionKey]*connection{}, topics: map[string]*topic{},
		botEndpoints: map[*connection]*botEndpoint{}, secretNames: map[string]bool{}, recipeNames: names{}, topicNames: names{}, properties: map[string]*property{}, tableOf: map[*asset]*table{}, missingTables: map[string]*table{},
		connectionNames: names{}, propertyNames: names{}, tableNames: names{},
	}
	for _, a := range export.assets {
		switch a.kind {
		case "recipe":
			t := w.newTranslation(a, w.recipeNames.claim(recipeName(a), "-"))
			w.recipes, w.recipeOf[a] = append(w.recipes, t), t
		case "lookup_table", "workato_db_table":
			w.tableOf[a] = w.addTable(a, a.title())
		case "topic":
			w.addTopic(a, a.title())
		case "properties":
			for name, given := range a.entries() {
				w.addProperty(name, given)
			}
		case "api_endpoint":
			if served := export.find("recipe", a.get("recipe_id").or(a.get("recipe_name")), a); served != nil {
				w.endpoints[served] = append(w.endpoints[served], a)
			} else {
				w.skipped = append(w.skipped, Problem{a.path, "its recipe is not in the export"})
			}
		case "connection", "api_group", "workato_template", "workato_schema": // they are read, or copied, where they are used
		default:
			w.skipped = append(w.skipped, Problem{a.path, "Tadka has nothing like a " + a.kind})
		}
	}
	return w
}

func (w *workspace) buildProviderRecipes() map[string]*node {
	recipes := map[string]*node{}
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		if build := providers[name].buildRecipes; build != nil {
			maps.Copy(recipes, build(w))
		}
	}
	return recipes
}

// recipeName keeps a recipe's folders. Only words are kept of them, so it cannot lead out of the project.
func recipeName(a *asset) string {
	var folders []string
	for folder := range strings.SplitSeq(path.Dir(a.path), "/") {
		if name := slug(folder, "-"); name != "" {
			folders = append(folders, name)
		}
	}
	return path.Join(append(folders, cmp.Or(slug(a.stem(), "-"), slug(a.title(), "-"), "recipe"))...)
}

// repair marks each formula or step that has a fault, and says whether that changes anything.
func (t *translation) repair(file []byte, faults source.Diagnostics) (changed bool) {
	var parsed node
	if err := yaml.Unmarshal(file, &parsed); err != nil || len(parsed.Content) == 0 {
		return false
	}
	// What was read back has the shape of what was written, and knows its lines.
	type owner struct {
		line    int
		step    *step
		formula *formulaKey
	}
	var owners []owner
	var walk func(written, read *node, in owner)
	walk = func(written, read *node, in owner) {
		in.line, in.step = read.Line, cmp.Or(t.stepAt[written], in.step)
		if at, ok := t.formulaAt[written]; ok {
			in.formula = &at
		}
		owners = append(owners, in)
		for i := range min(len(written.Content), len(read.Content)) {
			walk(written.Content[i], read.Content[i], in)
		}
	}
	walk(t.document, parsed.Content[0], owner{})
	for _, fault := range faults {
		after, _ := slices.BinarySearchFunc(owners, fault.Line+1, func(o owner, line int) int { return cmp.Compare(o.line, line) })
		switch at := owners[max(after-1, 0)]; {
		case strings.Contains(fault.Message, "can deadlock"):
			changed, t.deadlocks = changed || !t.deadlocks, true
		case at.formula != nil && t.formulaErrors[*at.formula] == "" && (at.step != t.root || at.formula.ordinal == t.root.formulas-1 && !t.root.get("filter").empty()):
			t.formulaErrors[*at.formula], changed = fault.Message, true
		case at.formula != nil && t.formulaErrors[*at.formula] != "":
		case at.step != nil && at.step.checkError == "":
			at.step.checkError, changed = fault.Message, true
		}
	}
	return changed
}
