package sam

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

// common is what every stack needs of the root one, as text for sub.
type common struct {
	stack, table, bucket, logs, deadLetters, delivery, jobURL string
}

// parameters names each field as a nested stack's parameter.
func (c *common) parameters() map[string]*string {
	return map[string]*string{
		"Stack": &c.stack, "Table": &c.table, "Bucket": &c.bucket, "Logs": &c.logs,
		"DeadLetters": &c.deadLetters, "Delivery": &c.delivery, "JobUrl": &c.jobURL,
	}
}

// generator is the state that the stacks of one build share.
type generator struct {
	project *recipe.Project
	arch    string
	// retainedPlans are those of Options.
	retainedPlans map[string][]*plan.Plan
	// projectFiles is the project's directory, or nil if code functions are to have no modules.
	projectFiles fs.FS
	// codePackageFiles has the files of the code functions' packages by path.
	codePackageFiles map[string][]byte
	// isCompact saves resources: rules invoke recipes through the delivery role,
	// and no recipe has a failure destination.
	isCompact bool

	root *stack
	// gatewayURL is text for sub in the root stack, and is empty if there is no gateway.
	gatewayURL string
	// stacks has every stack by its directory, and files its template by path.
	stacks        map[string]*stack
	files         map[string][]byte
	variants      map[host.Variant]bool
	functionCount int
	problems      []error
	warnings      []string
}

// stack is the root stack, or the nested stack of one directory.
type stack struct {
	*template
	*generator
	common
	// folder is empty for the root.
	folder string
	// arguments are the parameter values that the root passes to a nested stack.
	arguments object
}

func (s *stack) names() aws.Names { return aws.Names(s.stack) }

func (s *stack) file() string {
	if s.folder == "" {
		return TemplateFile
	}
	return folderFile(s.folder)
}

// getFragment returns the user's additions to the stack's template.
func (s *stack) getFragment() string {
	if s != s.root {
		return ""
	}
	return s.project.AWS.TemplateText
}

// architectures gives Lambda's names for Go's.
var architectures = map[string]string{"arm64": "arm64", "amd64": "x86_64"}

func goArch(arch string) (string, error) {
	if arch = cmp.Or(arch, "arm64"); architectures[arch] == "" {
		return "", fmt.Errorf("the architecture is arm64 or amd64, not %q", arch)
	}
	return arch, nil
}

// Template returns what Build would write to template.yaml. The architecture is arm64 unless given.
func Template(project *recipe.Project, arch string) ([]byte, error) {
	generated, err := generateTemplates(project, nil, Options{Arch: arch})
	if err != nil {
		return nil, err
	}
	return generated.files[TemplateFile], nil
}

// generateTemplates returns a generator whose files are complete.
func generateTemplates(project *recipe.Project, projectFiles fs.FS, options Options) (*generator, error) {
	arch, err := goArch(options.Arch)
	if err != nil {
		return nil, err
	}
	g := &generator{project: project, arch: arch, retainedPlans: options.RetainedPlans, projectFiles: projectFiles, codePackageFiles: map[string][]byte{}}
	g.addStacks()
	if g.checkResourceCounts() != nil {
		g.isCompact = true
		g.addStacks()
	}
	problems := slices.Concat(checkProject(project), g.problems, []error{g.checkResourceCounts()})
	for _, s := range g.listStacks() {
		s.addTags()
		s.limitParallelism("AWS::Serverless::Function", maxParallelFunctions)
		s.limitParallelism("AWS::Serverless::Application", maxParallelStacks)
		text, err := s.encode(s.getFragment())
		g.files[s.file()], problems = text, append(problems, err, s.checkTemplateSize(len(text)))
	}
	return g, errors.Join(problems...)
}

// addStacks replaces the stacks of g. A recipe is always in its directory's
// stack: a function with a fixed name cannot move between stacks, and its bus
// must follow from its name.
func (g *generator) addStacks() {
	g.files, g.variants, g.functionCount, g.problems, g.warnings = map[string][]byte{}, map[host.Variant]bool{}, 0, nil, nil
	g.addRootStack()
	g.stacks = map[string]*stack{"": g.root}
	for _, recipePlan := range g.project.All() {
		directory := aws.Folder(recipePlan.Name)
		if g.stacks[directory] == nil {
			g.stacks[directory] = g.root.addNestedStack(directory)
		}
		g.stacks[directory].addRecipe(recipePlan)
	}
}

func (g *generator) listStacks() []*stack {
	return slices.SortedFunc(maps.Values(g.stacks), func(a, b *stack) int { return strings.Compare(a.folder, b.folder) })
}

// beforeRecipes are what a recipe needs but does not refer to. A sweeper that
// is older than a recipe would fail its jobs as no longer deployed.
var beforeRecipes = []string{"Sweeper", "Waits", "DeadLettersPolicy"}

func (s *stack) addNestedStack(directory string) *stack {
	nested := &stack{
		template:  newTemplate(fmt.Sprintf("The recipes of %s in %s/%s", s.project.Name, recipe.Folder, directory)),
		generator: s.generator, folder: directory, arguments: object{},
	}
	nested.Parameters = map[string]parameter{}
	for name, field := range nested.parameters() {
		*field = "${" + name + "}"
		nested.Parameters[name] = parameter{Type: "String"}
		nested.arguments[name] = sub(*s.parameters()[name])
	}
	nested.addBus()
	application := s.add("Folder"+logicalName(directory), "AWS::Serverless::Application", object{"Location": nested.file(), "Parameters": nested.arguments})
	application.onRemoval("Delete")
	application.DependsOn = beforeRecipes
	return nested
}

// Lambda's control plane accepts 15 requests a second. With these limits the
// root and its nested stacks create or update at most 15 functions at a time.
const (
	maxParallelFunctions = 3
	maxParallelStacks    = 4
)

// limitParallelism adds dependencies, so that CloudFormation deploys at most
// limit resources of resourceType at a time. The sweeper precedes all of them already.
func (s *stack) limitParallelism(resourceType string, limit int) {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Resources)), func(id string) bool {
		return s.Resources[id].Type != resourceType || id == "Sweeper"
	})
	for index := limit; index < len(ids); index++ {
		dependent := s.Resources[ids[index]]
		dependent.DependsOn = append(slices.Clip(dependent.DependsOn), ids[index-limit])
	}
}

func (s *stack) addBus() {
	s.add("Bus", "AWS::Events::EventBus", object{"Name": sub(s.names().Bus(s.folder))})
}

// settings are those that aws.Open reads.
func (s *stack) settings() map[string]string {
	return map[string]string{
		aws.SettingStack: s.stack, aws.SettingProject: s.project.Name, aws.SettingEnvironment: s.project.Environment,
		aws.SettingTable: s.table, aws.SettingBucket: s.bucket, aws.SettingWaits: s.waits(), aws.SettingJobURL: s.jobURL,
	}
}

func (s *stack) waits() string { return arn("states", "stateMachine:"+s.names().Waits()) }
