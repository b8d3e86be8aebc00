package recipe

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// Where a project keeps its files.
const (
	Folder      = "functions"
	ProjectFile = Folder + "/project.yaml"
	recipeFile  = "recipe.yaml"
)

// File is the path of a recipe's file from the project's root.
func File(name string) string { return path.Join(Folder, name, recipeFile) }

// Project is a project in one environment.
type Project struct {
	Name         string
	Environment  string
	Environments []string
	Zone         *time.Location
	Retention    time.Duration
	Lambda       plan.Lambda
	AWS          AWSSettings
	Console      ConsoleSettings
	Properties   *value.Record
	// Plans lacks each recipe that has an error, or that needs a connection, a
	// table or another recipe's trigger that has one.
	Plans       map[string]*plan.Plan
	Connections map[string]*plan.Connection
	// RunAs are the sets that a trigger's run_as may name. Each maps the names
	// that steps use to the connections that they get instead.
	RunAs  map[string]map[string]*plan.Connection
	Tables map[string]*action.Table
	// TableErrors has the first error of each declared table that is not in Tables.
	TableErrors map[string]error
	Topics      map[string]*plan.Topic
}

// Names lists the recipes in Plans, sorted.
func (p *Project) Names() []string { return keysOf(p.Plans) }

// All lists the plans, by name.
func (p *Project) All() []*plan.Plan {
	plans := make([]*plan.Plan, 0, len(p.Plans))
	for _, name := range p.Names() {
		plans = append(plans, p.Plans[name])
	}
	return plans
}

func keysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// loader is what the compilers of one project share. While it loads, a nil
// connection or table is one whose fault has been reported.
type loader struct {
	Project
	fsys    fs.FS
	catalog *action.Catalog
	// invalidConnectors is the set of connector files that have an error, by name.
	invalidConnectors map[string]bool
	// omittedActions are declared in connector files, but absent from catalog because no recipe uses them.
	omittedActions []string
	// isConnectorFile is set in the loader of a connector file, whose formulas read none of a recipe's names.
	isConnectorFile bool
	// unreadable says that project.yaml could not be read, so no name is known to be missing from it.
	unreadable bool
	propsType  *value.Type
	callees    map[string]*callee
	samples    map[string]*value.Type // by path
	sealer     plan.Sealer
	// storedCodeFiles replaces fsys while a stored plan is decoded.
	storedCodeFiles map[string]string
	// tableTaints has the taint of each table that a recipe uses, by name.
	tableTaints map[string]*taint
	// failureHandlerNodes are the `on_failure` of the project and then of the
	// environment, and defaultHandler is the last that is set.
	failureHandlerNodes [2]*source.Node
	defaultHandler      *failureHandler
	// successors maps each renamed_from to the recipe that has it.
	successors map[string]string
	// guesses counts the searches for a misspelled recipe.
	guesses int
}

// Load reads and checks the project whose root is fsys. The environment is
// sandbox unless named. The Project is nil only if project.yaml is unusable.
func Load(fsys fs.FS, environment string, catalog *action.Catalog) (*Project, source.Diagnostics) {
	l := &loader{fsys: fsys, catalog: catalog, callees: map[string]*callee{}, samples: map[string]*value.Type{}}
	names, findings := l.discover()
	documents, usage := make([]*source.Document, len(names)), connectorUsage{}
	for i, name := range names {
		documents[i] = l.open(File(name))
		usage.addKeys(documents[i].Root)
	}
	findings = append(findings, l.loadConnectors(ConnectorDirectory, nil, usage)...)
	project := l.open(ProjectFile)
	usable := l.project(project.Root, environment)

	// Every trigger is read before any step, since a call needs its callee's.
	compilers := make([]*compiler, len(names))
	for i, name := range names {
		compilers[i] = l.compiler(name, documents[i])
		l.callees[name] = compilers[i].header()
	}
	l.addSubscribers()
	l.compileProjectOnFailure(project)
	findings = append(findings, project.Diagnostics()...)
	for _, c := range compilers {
		c.body()
	}
	l.checkFormerNames(compilers)
	checkCycles(compilers)
	checkPaths(compilers)
	l.markMaskedTables()
	for _, c := range compilers {
		c.settle()
	}

	l.Plans = make(map[string]*plan.Plan, len(compilers))
	maps.DeleteFunc(l.Connections, func(_ string, c *plan.Connection) bool { return c == nil })
	maps.DeleteFunc(l.Topics, func(_ string, t *plan.Topic) bool { return t == nil })
	maps.DeleteFunc(l.Tables, func(_ string, t *action.Table) bool { return t == nil })
	for _, c := range compilers {
		findings = append(findings, c.doc.Diagnostics()...)
		if usable && c.doc.ErrorCount == 0 && !c.incomplete && !l.usesInvalidConnector(c.plan) {
			c.sealer.Seal(c.plan, c.doc.Text(), c.sampled)
			l.Plans[c.plan.Name] = c.plan
		}
	}
	if !usable {
		return nil, findings.SortUnique()
	}
	return &l.Project, findings.SortUnique()
}

func (l *loader) open(file string) *source.Document {
	data, err := l.readFile(file)
	if err == nil {
		return source.ParseYAML(file, data)
	}
	if errors.Is(err, fs.ErrNotExist) && file == ProjectFile {
		return source.NewInvalidDocument(file, "this file is missing; run tadka in a project's root, or make a project with tadka init")
	}
	return source.NewInvalidDocument(file, err.Error())
}

func (l *loader) readFile(file string) ([]byte, error) {
	f, err := l.fsys.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, source.MaxFileSize+1))
	if len(data) > source.MaxFileSize {
		return nil, source.ErrTooLarge
	}
	return data, err
}

// readNamed returns the text of a file that a node names from the project's
// root or, after ./, from the node's own folder.
func (l *loader) readNamed(n *source.Node) (text string, ok bool) {
	file := resolveFilePath(n)
	if !fs.ValidPath(file) {
		n.Errorf("%s is outside the project; give a path from the project's root", n.Text)
		return "", false
	}
	data, err := l.readFile(file)
	if err == nil {
		text, err = source.DecodeFile(data)
	}
	if errors.Is(err, fs.ErrNotExist) {
		n.Errorf("there is no file %s; a path starts at the project's root, or with ./ at this file's folder", file)
	} else if err != nil {
		n.Errorf("%s: %v", file, err)
	}
	return text, err == nil
}

func resolveFilePath(n *source.Node) string {
	if strings.HasPrefix(n.Text, "./") || strings.HasPrefix(n.Text, "../") {
		return path.Join(path.Dir(n.Document.File), n.Text)
	}
	return path.Clean(n.Text)
}

func (l *loader) sample(n *source.Node) *value.Type {
	t, known := l.samples[resolveFilePath(n)]
	if known || l.fsys == nil {
		return t
	}
	text, ok := l.readNamed(n)
	if !ok {
		return nil
	}
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		n.Errorf("%s: %v", resolveFilePath(n), err)
		return nil
	}
	l.samples[resolveFilePath(n)] = sampleType(v)
	return l.samples[resolveFilePath(n)]
}

var (
	plainName  = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)
	recipeName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*(/[A-Za-z0-9_][A-Za-z0-9_-]*)*$`)
	// misnamed matches files that were surely meant to be read.
	misnamed = regexp.MustCompile(`(?i)^(recipe|recipe_test|project)\.ya?ml(\.txt)?$`)
)

// ListRecipeNames returns the names of the recipes in the project at fsys, valid or not.
func ListRecipeNames(fsys fs.FS) []string {
	names, _ := (&loader{fsys: fsys}).discover()
	return names
}

// IsIgnoredDirectory reports whether entry is a directory that is hidden, or that an interpreter or a package manager writes.
func IsIgnoredDirectory(entry fs.DirEntry) bool {
	name := entry.Name()
	return entry.IsDir() && (strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__")
}

// discover lists the recipes, and the files that look like ones but would not be read.
func (l *loader) discover() (names []string, findings source.Diagnostics) {
	problem := func(file, format string, args ...any) {
		findings = append(findings, source.NewFileDiagnostic(file, source.SeverityError, format, args...))
	}
	folded := map[string]string{}
	// The walk reports its own errors, and returns none.
	_ = fs.WalkDir(l.fsys, Folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			if file != Folder || !errors.Is(err, fs.ErrNotExist) {
				problem(file, "%v", err)
			}
			return nil
		}
		if IsIgnoredDirectory(entry) {
			return fs.SkipDir
		}
		match := misnamed.FindStringSubmatch(entry.Name())
		if entry.IsDir() || match == nil {
			return nil
		}
		name, nested := strings.CutPrefix(path.Dir(file), Folder+"/")
		switch proper := strings.ToLower(match[1]) + ".yaml"; {
		case entry.Name() != proper:
			problem(file, "this file is not read; rename it to %s", proper)
		case proper != recipeFile:
		case !nested:
			problem(file, "a recipe needs a folder of its own, whose path is its name: %s", File("NAME"))
		case !recipeName.MatchString(name):
			problem(file, "%q cannot be a recipe's name; name its folders with letters, digits, - and _", name)
		case folded[strings.ToLower(name)] != "":
			problem(file, "%s and %s differ only in letter case, which some file systems ignore", name, folded[strings.ToLower(name)])
		default:
			folded[strings.ToLower(name)] = name
			names = append(names, name)
		}
		return nil
	})
	return names, findings
}
