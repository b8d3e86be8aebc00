package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
)

// ConnectorDirectory holds a project's connector files.
const ConnectorDirectory = Folder + "/connectors"

// GetConnectorPath returns the path of a connector's file from the project's root.
func GetConnectorPath(name string) string { return path.Join(ConnectorDirectory, name+".yaml") }

var connectorNamePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

// CheckConnectorName fails unless a connector file may have name. A file may replace an application's connector in catalog, but no other.
func CheckConnectorName(name string, catalog *action.Catalog) error {
	if !connectorNamePattern.MatchString(name) {
		return fmt.Errorf("%q cannot be a connector's name; use lower-case letters, digits, - and _, and start with a letter", name)
	}
	isReserved := name == "http"
	if kind := catalog.Connections[name]; kind != nil {
		isReserved = isReserved || !kind.ServesHTTP
	} else {
		for _, spec := range catalog.Actions {
			isReserved = isReserved || spec.Definition == nil && spec.Connector() == name
		}
	}
	if isReserved {
		return fmt.Errorf("%s is a built-in connector that a file cannot replace; choose another name", name)
	}
	return nil
}

// AddConnectors returns catalog with the connector files in directory of fsys. It omits those whose name isOmitted, which may be nil, accepts.
func AddConnectors(fsys fs.FS, directory string, catalog *action.Catalog, isOmitted func(name string) bool) (*action.Catalog, source.Diagnostics) {
	l := &loader{fsys: fsys, catalog: catalog}
	diagnostics := l.loadConnectors(directory, isOmitted, nil)
	return l.catalog, diagnostics.SortUnique()
}

// CheckConnector returns the diagnostics of data as the file of the connector name.
func CheckConnector(name string, data []byte, catalog *action.Catalog) source.Diagnostics {
	l, document := &loader{catalog: catalog}, source.ParseYAML(GetConnectorPath(name), data)
	l.compileConnectors([]*connectorCompiler{l.newConnectorCompiler(name, document)})
	return document.Diagnostics()
}

// loadConnectors adds the connector files in directory to the catalog. Unless usage is nil, it
// may omit the actions that usage lacks.
func (l *loader) loadConnectors(directory string, isOmitted func(name string) bool, usage connectorUsage) source.Diagnostics {
	names, diagnostics := l.listConnectorNames(directory)
	if isOmitted != nil {
		names = slices.DeleteFunc(names, isOmitted)
	}
	documents, omittedActions := make([]*source.Document, len(names)), make([][]string, len(names))
	var parsers sync.WaitGroup
	for index, name := range names {
		parsers.Go(func() { documents[index], omittedActions[index] = l.openConnector(directory, name, usage) })
	}
	parsers.Wait()
	files := make([]*connectorCompiler, len(names))
	for index, name := range names {
		files[index] = l.newConnectorCompiler(name, documents[index])
	}
	originalCatalog := l.catalog
	l.compileConnectors(files)
	for index, document := range documents {
		if document.ErrorCount > 0 && len(omittedActions[index]) > 0 { // the diagnostics must describe the whole file
			l.catalog = originalCatalog
			return l.loadConnectors(directory, isOmitted, nil)
		}
		diagnostics = append(diagnostics, document.Diagnostics()...)
	}
	l.omittedActions = slices.Concat(omittedActions...)
	return diagnostics
}

// openConnector parses a connector file. If usage is not nil and the file is large, it skips omittedActions.
func (l *loader) openConnector(directory, name string, usage connectorUsage) (_ *source.Document, omittedActions []string) {
	file := path.Join(directory, name+".yaml")
	data, err := l.readFile(file)
	if err != nil {
		return source.NewInvalidDocument(file, err.Error()), nil
	}
	if usage == nil || len(data) < minPrunedSize {
		return source.ParseYAML(file, data), nil
	}
	text, err := source.DecodeFile(data)
	pruned, omittedActions := pruneConnector(name, text, usage)
	if err != nil || len(omittedActions) == 0 {
		return source.ParseYAML(file, data), nil
	}
	return source.ParseYAML(file, []byte(pruned)), omittedActions
}

func (l *loader) listConnectorNames(directory string) (names []string, diagnostics source.Diagnostics) {
	entries, err := fs.ReadDir(l.fsys, directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, source.Diagnostics{source.NewFileDiagnostic(directory, source.SeverityError, "%v", err)}
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == recipeFile }) {
		return nil, nil // the directory is a recipe named connectors
	}
	for _, entry := range entries {
		extension := path.Ext(entry.Name())
		name := strings.TrimSuffix(entry.Name(), extension)
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(extension)) {
			continue
		}
		err := CheckConnectorName(name, l.catalog)
		if err == nil && extension != ".yaml" {
			err = fmt.Errorf("this file is not read; rename it to %s.yaml", name)
		}
		if err != nil {
			diagnostics = append(diagnostics, source.NewFileDiagnostic(path.Join(directory, entry.Name()), source.SeverityError, "%v", err))
		} else {
			names = append(names, name)
		}
	}
	return names, diagnostics
}

// compileConnectors adds files to a copy of the catalog, those that declare a kind of connection first.
func (l *loader) compileConnectors(files []*connectorCompiler) {
	if len(files) == 0 {
		return
	}
	l.catalog, l.invalidConnectors = l.catalog.Clone(), map[string]bool{}
	for _, isExtension := range []bool{false, true} {
		for _, file := range files {
			if isExtension == (file.doc.Root.Get("extends") != nil) {
				file.compileFile()
				l.invalidConnectors[file.name] = file.doc.ErrorCount > 0
			}
		}
	}
}

// removeConnector removes what a file that declares the kind name replaces.
func (l *loader) removeConnector(name string) {
	isReplaced := func(fullName string, definition action.Definition, kinds []string) bool {
		return action.GetConnectorName(fullName) == name || definition != nil && slices.Contains(kinds, name)
	}
	maps.DeleteFunc(l.catalog.Actions, func(_ string, spec *action.Spec) bool {
		return isReplaced(spec.Name, spec.Definition, spec.Connections)
	})
	maps.DeleteFunc(l.catalog.Polls, func(_ string, poll *action.Poll) bool {
		return isReplaced(poll.Name, poll.Definition, poll.Connections)
	})
	delete(l.catalog.Connections, name)
	delete(l.catalog.Signatures, name)
}

func (l *loader) usesInvalidConnector(recipePlan *plan.Plan) bool {
	return slices.Contains(slices.Collect(maps.Values(l.invalidConnectors)), true) &&
		slices.ContainsFunc(recipePlan.ListFragments(), func(fragment action.Fragment) bool { return l.invalidConnectors[fragment.Connector] })
}

// restoreConnectors compiles the sorted fragments of a stored plan, which replace the program's own versions.
func (l *loader) restoreConnectors(fragments []action.Fragment) error {
	sections := map[string]map[string][]action.Fragment{}
	for _, fragment := range fragments {
		if sections[fragment.Connector] == nil {
			sections[fragment.Connector] = map[string][]action.Fragment{}
		}
		sections[fragment.Connector][fragment.Section] = append(sections[fragment.Connector][fragment.Section], fragment)
	}
	var files []*connectorCompiler
	for _, name := range keysOf(sections) {
		document := source.ParseStored(GetConnectorPath(name), joinFragments(sections[name]))
		if !document.Root.Is(source.Mapping) || document.Root.HasErrors() {
			return fmt.Errorf("its definition of the connector %s is corrupt: %v", name, document.Diagnostics())
		}
		files = append(files, l.newConnectorCompiler(name, document))
	}
	l.compileConnectors(files)
	var err error
	for _, file := range files {
		err = cmp.Or(err, file.broken)
	}
	return err
}

// joinFragments returns the YAML of a connector file that has only the fragments in sections.
func joinFragments(sections map[string][]action.Fragment) []byte {
	var text []byte
	for _, section := range keysOf(sections) {
		text = append(text, section+":\n"...)
		for _, fragment := range sections[section] {
			if fragment.Name != "" {
				text = append(text, "  "+strconv.Quote(fragment.Name)+":"...)
			}
			text = append(text, " "+fragment.Source+"\n"...)
		}
	}
	return text
}
