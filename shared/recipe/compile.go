package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// serverConcurrency is the default limit of a recipe that uses a database server.
const serverConcurrency = 25

// compiler turns one document into a plan. For a stored plan the document is
// muted, and only what breaks the plan counts.
type compiler struct {
	*loader
	scope
	doc   *source.Document
	plan  *plan.Plan
	place place
	// notes are what only the compiler needs to know of each step, by Index.
	notes []*stepNotes
	// columns are the same for the report.
	columns []*stepNotes
	sites   map[string]int
	// result is what the recipe returns, and returns whether any step does.
	result  *taint
	returns bool
	// wholeJob is tainted if a masked call may start the recipe, which masks all of its job.
	wholeJob *taint
	// collectionTaints is keyed by a collection's name in lower case.
	collectionTaints map[string]*taint
	// limited says that the recipe sets its own concurrency.
	limited    bool
	usesTables bool
	// polledTable is the `table` of the trigger, or nil.
	polledTable *source.Node
	// overfull says that the steps past MaxSteps were not read.
	overfull bool
	// undoReads are what the formulas of undo steps have read so far.
	undoReads []formula.Read
	// variableReads are the reads of `vars` fields, and currentStep is the step being compiled, or nil.
	variableReads []variableRead
	currentStep   *plan.Step
	// branchIDs maps the id of each step in another branch of an enclosing `parallel` to that branch's name.
	branchIDs map[string]string
	// filterSource is the trigger's filter as it was written.
	filterSource plan.EventFormula
	// unknowns counts the names that formulas could not find.
	unknowns int
	sampled  map[string]*value.Type
	// triggerSource is the trigger as one line of YAML.
	triggerSource string
	// incomplete says that the recipe needs something whose fault is reported elsewhere.
	incomplete bool
	// broken is why a stored plan cannot run in this program.
	broken error
}

// place is where in the recipe the compiler is.
type place struct {
	loop     bool
	undo     bool
	rollback bool
	masked   bool
	disabled bool
	// failure is tainted by each step that may fail into the nearest catch or loop.
	failure *taint
}

type stepNotes struct {
	key   *source.Node // that gives its kind
	node  *source.Node
	taint taint
	// input is the type of a call's parameters.
	input *value.Type
}

// callee is what calls know of a recipe.
type callee struct {
	signature *plan.Signature
	// trigger is its kind, or empty if the trigger has a fault.
	trigger string
	result  *taint
	// wholeJob is that of the recipe's compiler, or nil.
	wholeJob *taint
	// subscription is set if the recipe has a topic trigger that is enabled.
	subscription *subscription
}

func (l *loader) compiler(name string, doc *source.Document) *compiler {
	c := &compiler{loader: l, scope: newScope(), doc: doc, sites: map[string]int{}, result: &taint{}, sampled: map[string]*value.Type{}}
	c.wholeJob, c.collectionTaints = &taint{}, map[string]*taint{}
	c.plan = &plan.Plan{
		Signature: plan.Signature{Name: name}, Project: l.Name, Environment: l.Environment, Zone: l.Zone, Properties: l.Properties,
		Callees: map[string]*plan.Signature{}, Connections: map[string]*plan.Connection{}, Topics: map[string]*plan.Topic{},
		CodeFiles: map[string]string{},
	}
	return c
}

// sample is loader.sample, noting what the plan must carry.
func (c *compiler) sample(n *source.Node) *value.Type {
	c.sampled[resolveFilePath(n)] = c.loader.sample(n)
	return c.sampled[resolveFilePath(n)]
}

func (c *compiler) schema(n *source.Node) *value.Type { return sampler(c.sample).schema(n) }

// cannotRun notes why a stored plan is of no use to this program.
func (c *compiler) cannotRun(n *source.Node, format string, args ...any) {
	if c.broken == nil && !c.place.disabled {
		c.broken = fmt.Errorf("%s:%d: %s", c.doc.File, n.Line, fmt.Sprintf(format, args...))
	}
}

// header reads all of a recipe that other recipes depend on.
func (c *compiler) header() *callee {
	root, recipePlan := c.doc.Root, c.plan
	if root.IsNull() {
		root.Errorf("this recipe is empty; it needs a trigger and steps")
		return &callee{signature: &recipePlan.Signature}
	}
	if root.Is(source.List) {
		root.Errorf("a recipe is a mapping with a trigger and steps; put this list under steps")
		return &callee{signature: &recipePlan.Signature}
	}
	root.Only("a recipe", "description", "trigger", "steps", "concurrency", "timeout", "retention", "disabled", "report", "on_failure", "renamed_from", "lambda")
	recipePlan.Description = getOptionalText(root.Get("description"))
	recipePlan.Disabled = root.Get("disabled").AsBool()
	recipePlan.Timeout = cmp.Or(root.Get("timeout").AsDurationInRange(time.Second, plan.MaxJobTimeout), plan.DefaultJobTimeout)
	recipePlan.Retention = cmp.Or(root.Get("retention").AsDurationInRange(time.Second, maxRetention), c.Retention)
	recipePlan.Lambda = overrideLambda(c.Lambda, root.Get("lambda"))

	c.bind("props", c.propsType, nil)
	c.bind("trigger", nil, &taint{})
	c.trigger(root.Need("a recipe", "trigger"))
	c.compileConcurrency(root.Get("concurrency"))
	recipePlan.SetTriggerSource(c.triggerSource, c.sampled)
	c.sampled = map[string]*value.Type{}
	return &callee{&recipePlan.Signature, recipePlan.Trigger.Kind, c.result, c.wholeJob, c.getSubscription()}
}

func getOptionalText(n *source.Node) string {
	if n.IsNull() {
		return ""
	}
	return n.AsText()
}

// body reads the steps and all else that may name other recipes.
func (c *compiler) body() {
	root, recipePlan := c.doc.Root, c.plan
	if !root.Is(source.Mapping) {
		return
	}
	c.bind("job", jobType, nil)
	c.bind("vars", value.AnyRecord, nil)
	steps := root.Need("a recipe", "steps")
	recipePlan.Steps = c.steps(steps)
	for _, pair := range root.Get("report").Entries() {
		notes := &stepNotes{key: pair.Key}
		c.reader, c.columns = &notes.taint, append(c.columns, notes)
		expr := c.tableless(pair.Value, "a report column cannot use tables; look it up in a step, and report that", func() plan.Expr {
			return c.expr(pair.Value, want{path: pair.Key.Text})
		})
		recipePlan.Report = append(recipePlan.Report, plan.Column{Name: pair.Key.Text, Value: expr})
	}
	c.compileRenamedFrom(root.Get("renamed_from"))
	c.compileOnFailure(root.Get("on_failure"))
	c.checkBranches()
	c.checkCallbacks()
	c.resolveUnknown()

	required := recipePlan.Result != nil && slices.ContainsFunc(recipePlan.Result.Fields, func(f value.Field) bool { return !f.Optional })
	if required && !c.returns && c.doc.ErrorCount == 0 {
		steps.GetHead().Warnf("this recipe declares a result, but no step returns one")
	}
	if c.usesTables {
		c.incomplete = c.incomplete || slices.ContainsFunc(keysOf(c.Tables), func(name string) bool { return c.Tables[name] == nil })
		recipePlan.Tables = c.Tables
	} else {
		recipePlan.Tables = map[string]*action.Table{}
	}
	if !c.limited {
		recipePlan.Concurrency = c.defaultConcurrency()
	}
}

func (c *compiler) defaultConcurrency() int {
	if c.plan.Trigger.Schedule != nil {
		return 1
	}
	for _, connection := range c.plan.Connections {
		if connection.Kind.Server {
			return serverConcurrency
		}
	}
	return 0
}

// settle writes down what is masked, once every recipe has been read.
func (c *compiler) settle() {
	c.checkPolledTable()
	c.plan.MaskedResult = c.result.masked
	for i, step := range c.plan.All {
		step.Masked = c.notes[i].taint.masked
	}
	for _, notes := range c.columns {
		if notes.taint.masked {
			notes.key.Errorf("the report column %s would show masked data to people", notes.key.Text)
		}
	}
}
