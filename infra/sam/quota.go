package sam

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// AWS's quotas. A stack reaches its resource limit before its bus reaches its rule limit.
const (
	maxStackResources  = 500
	maxAllResources    = 2500
	maxTemplateBytes   = 1_000_000
	maxPolicyBytes     = 10_240
	maxRulesOnBus      = 300
	maxPatternBytes    = 2048
	maxCron            = 256
	accountRoles       = 1000
	maxAccountBuses    = 100
	maxManagedPolicies = 20
	// maxReservableConcurrency is the default limit of 1,000, less the 100 that must stay unreserved.
	maxReservableConcurrency = 900
)

// invocationMargin is what an invocation reserves to record a step that timed out.
const invocationMargin = 2 * time.Second

// checkProject finds what no arrangement of stacks could deploy.
func checkProject(project *recipe.Project) (problems []error) {
	eventRules := 1 // the sweeper's
	bySlug := map[string]string{}
	for _, name := range project.Names() {
		recipePlan := project.Plans[name]
		for step := range recipePlan.Live() {
			if todo, ok := step.Do.(*plan.Todo); ok {
				problems = append(problems, fmt.Errorf("%s:%d: a todo cannot be deployed: %s", recipe.File(name), step.Line, todo.Reason))
			}
			if maxTimeout := recipePlan.Lambda.Timeout - invocationMargin; step.RunsOnOneWorker() && step.Timeout > maxTimeout {
				problems = append(problems, fmt.Errorf("%s:%d: the timeout of %s is %s, but on AWS this step must end within one Lambda invocation of %s; set it to at most %s",
					recipe.File(name), step.Line, step.Kind, value.FormatDuration(step.Timeout), value.FormatDuration(recipePlan.Lambda.Timeout), value.FormatDuration(maxTimeout)))
			}
		}
		if other, taken := bySlug[aws.Slug(name)]; taken {
			problems = append(problems, fmt.Errorf("the recipes %s and %s would have one function; rename either", other, name))
		}
		bySlug[aws.Slug(name)] = name
		if recipePlan.Trigger.Pattern != nil {
			eventRules++
		}
	}
	for _, use := range listDiskConnections(project) {
		if !use.isTemporary {
			problems = append(problems, fmt.Errorf("%s, and a function can write only under /tmp; override the connection for the %s environment", use.description, project.Environment))
		}
	}
	if busCount := countBuses(project); busCount > maxAccountBuses {
		problems = append(problems, fmt.Errorf("the project needs %d event buses, one for each directory of recipes, and an account has %d in a region; merge some directories", busCount, maxAccountBuses))
	}
	if eventRules > maxRulesOnBus {
		problems = append(problems, fmt.Errorf("the event triggers and the sweeper need %d rules on the default bus, which holds %d; let one recipe take several kinds of event and call the others",
			eventRules, maxRulesOnBus))
	}
	return problems
}

func countBuses(project *recipe.Project) int {
	directories := map[string]bool{"": true}
	for name := range project.Plans {
		directories[aws.Folder(name)] = true
	}
	return len(directories)
}

// diskConnection is a connection to a local file or directory that a recipe uses.
type diskConnection struct {
	description string
	// isTemporary is set for a path under /tmp.
	isTemporary bool
}

func listDiskConnections(project *recipe.Project) (connections []diskConnection) {
	isListed := map[string]bool{}
	for _, recipePlan := range project.All() {
		for _, key := range slices.Sorted(maps.Keys(recipePlan.Connections)) {
			connection := recipePlan.Connections[key]
			if isListed[connection.Name] || !slices.Contains([]string{"sqlite", "folder"}, connection.Kind.Name) {
				continue
			}
			isListed[connection.Name] = true
			location, _ := connection.Settings.Get("path").(value.String)
			connections = append(connections, diskConnection{
				description: fmt.Sprintf("%s uses the %s connection %s at %s", recipePlan.Name, connection.Kind.Name, connection.Name, location),
				isTemporary: strings.HasPrefix(path.Clean(string(location))+"/", "/tmp/"),
			})
		}
	}
	return connections
}

// countResources counts as CloudFormation does, after the SAM transform.
func (s *stack) countResources() int {
	count := len(s.Resources) + countFragmentResources(s.getFragment())
	for _, r := range s.Resources {
		if r.Properties["EventInvokeConfig"] != nil {
			count++
		}
		if r.Properties["FunctionUrlConfig"] != nil {
			count += 3 // the URL and two permissions
		}
	}
	return count
}

func (s *stack) newSizeError(size, limit int, unit string) error {
	directory := path.Join(recipe.Folder, s.folder)
	advice := fmt.Sprintf("move some of the recipes directly in %s/ into folders, each of which gets a stack of its own, and give each `renamed_from`", directory)
	return fmt.Errorf("the stack of %s/ needs %d %s, and CloudFormation allows %d; %s", directory, size, unit, limit, advice)
}

func (s *stack) checkTemplateSize(byteCount int) error {
	if byteCount > maxTemplateBytes {
		return s.newSizeError(byteCount, maxTemplateBytes, "bytes of template")
	}
	return nil
}

func (g *generator) checkResourceCounts() error {
	var problems []error
	totalCount := 0
	for _, s := range g.listStacks() {
		count := s.countResources()
		totalCount += count
		if count > maxStackResources {
			problems = append(problems, s.newSizeError(count, maxStackResources, "resources"))
		}
	}
	if totalCount > maxAllResources {
		problems = append(problems, fmt.Errorf("the project needs %d resources, and one deploy can make %d; split it into two projects", totalCount, maxAllResources))
	}
	return errors.Join(problems...)
}

// longestStackName is the most characters that the stack's name can have.
func longestStackName(project *recipe.Project) int {
	longest := len(aws.Names("").Sweeper())
	for name, recipePlan := range project.Plans {
		longest = max(longest, len(aws.Names("").Function(name)))
		for _, codeFunction := range listCodeFunctions(name, []*plan.Plan{recipePlan}) {
			longest = max(longest, len(codeFunction.getName("")))
		}
	}
	return aws.MaxName - longest
}

// listWarnings describes what may fail or misbehave, depending on the account.
func (g *generator) listWarnings() (warnings []string) {
	project, settings := g.project, g.project.AWS
	addWarning := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if 2*len(project.Plans) > accountRoles-100 {
		addWarning("each of the %d recipes has a role, and an account holds %d unless its quota is raised", len(project.Plans), accountRoles)
	}
	if busCount := countBuses(project); 2*busCount > maxAccountBuses {
		addWarning("the project needs %d event buses, so a second stack in the same account and region would exceed the quota of %d", busCount, maxAccountBuses)
	}
	warnings = append(warnings, g.warnings...)
	if g.isCompact {
		addWarning("to fit CloudFormation's resource limits, rules invoke recipes through a role, and not through resource-based policies")
	}
	reservedConcurrency := settings.Gateway.ReservedConcurrency + settings.SweeperReservedConcurrency
	for _, recipePlan := range project.All() {
		reservedConcurrency += recipePlan.Lambda.ReservedConcurrency
		if recipePlan.API && settings.Gateway.Type == recipe.GatewayHTTPAPI && recipePlan.Trigger.Endpoint.Timeout > plan.DefaultReplyTimeout {
			addWarning("%s has a timeout of %s, but behind an HTTP API it answers 202 after %s",
				recipePlan.Name, value.FormatDuration(recipePlan.Trigger.Endpoint.Timeout), value.FormatDuration(aws.MaxHTTPAPIReplyTimeout))
		}
	}
	if reservedConcurrency > maxReservableConcurrency {
		addWarning("the functions reserve a concurrency of %d, and an account can reserve %d unless its quota is raised", reservedConcurrency, maxReservableConcurrency)
	}
	for _, use := range listDiskConnections(project) {
		addWarning("%s, which lasts only as long as one Lambda execution environment; override the connection for the %s environment", use.description, project.Environment)
	}
	return warnings
}
