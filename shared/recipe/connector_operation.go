package recipe

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/rest"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

var (
	// requestStepKeys describe a request. They stand in a step, or in an action or poll that has no steps.
	requestStepKeys = []string{"request", "response_type", "item_type", "idempotent", "read_only"}
	operationKeys   = slices.Concat([]string{"help", "example", "inputs", "steps", "errors"}, requestStepKeys)
	actionKeys      = slices.Concat(operationKeys, []string{"output", "output_type", "timeout", "record_write"})
	pollKeys        = slices.Concat(operationKeys, []string{"items", "key", "sort", "sort_format", "version"})
	// reservedPollInputs are the keys that every poll trigger has.
	reservedPollInputs = slices.Concat([]string{"connection", "since", "batch", "run_as"}, triggerOptions, inputNames(scheduleInputs))
	reservedStepIDs    = []string{rest.NameInputs, rest.NameSettings, rest.NameResponse, rest.NameItem, rest.NameSince, rest.NameIdempotencyKey}
)

func (c *connectorCompiler) compileAction(name string, n *source.Node) *action.Spec {
	n.Only("an action", actionKeys...)
	c.referencedTypes = nil
	spec := action.Spec{
		Name: c.name + "." + name, Help: strings.TrimSpace(n.Get("help").AsText()), Example: c.buildExample(name, n, ""), Connections: []string{c.kindName},
		Timeout: n.Get("timeout").AsDurationInRange(time.Second, plan.DefaultLambdaTimeout),
	}
	inputs, inputsType := c.compileInputs(n.Get("inputs"), []string{"connection"}, false)
	c.enterScope(inputsType)
	program := c.compileProgram(n, "an action")
	program.WrittenID = c.compileOptionalValue(n.Get("record_write"))
	spec.Output = c.names[rest.NameResponse].typ
	declaredOutput := c.compileType(n.Get("output_type"))
	if output := n.Get("output"); output != nil {
		program.Output, spec.Output = c.value(output, want{typ: opened(declaredOutput), path: "output", noun: "field", owner: spec.Name, nullable: true})
	}
	spec.Output = cmp.Or(declaredOutput, spec.Output)
	c.leaveScope(n)
	spec.Definition = c.defineOperation("actions", name, n)
	return rest.DefineAction(spec, inputs, program)
}

func (c *connectorCompiler) compilePoll(name string, n *source.Node) *action.Poll {
	n.Only("a poll", pollKeys...)
	c.referencedTypes = nil
	spec := action.Poll{Name: c.name + "." + name, Help: strings.TrimSpace(n.Get("help").AsText()), Example: c.buildExample(name, n, "since: now\nevery: 5m"), Connections: []string{c.kindName}}
	poll := rest.Poll{SortFormat: n.Get("sort_format").AsChoice(rest.SortFormats...)}
	var inputsType, itemsType *value.Type
	poll.Inputs, inputsType = c.compileInputs(n.Get("inputs"), reservedPollInputs, false)
	c.enterScope(inputsType)
	itemScope := c.mark()
	c.bind(rest.NameSince, nil, nil)
	poll.Program = c.compileProgram(n, "a poll")
	for _, step := range append([]*source.Node{n}, n.Get("steps").Elements()...) {
		if limit := c.applyPagingDefaults(step.Get("request")).Get("paging").Get("max_items"); limit != nil {
			limit.GetHead().Errorf("a poll must read every item, so it cannot have max_items")
		}
	}
	items := n.Get("items")
	if items == nil {
		items = &source.Node{Kind: source.Scalar, Text: "=response.body", Document: c.doc, Offset: n.Offset, Line: n.Line}
		if _, isPaged := c.names[rest.NameResponse].typ.Field("items"); isPaged {
			items.Text = "=response.items"
		}
	}
	poll.Program.Output, itemsType = c.value(items, want{typ: value.ListOf(nil), path: "items"})
	spec.Item = cmp.Or(c.compileType(n.Get("item_type")), itemsType.GetItem())

	c.restore(itemScope)
	c.bind(rest.NameItem, spec.Item, nil)
	poll.Key, poll.Sort = c.compileItemField(n.Need("a poll", "key")), c.compileItemField(n.Need("a poll", "sort"))
	poll.Version = c.compileItemField(n.Get("version"))
	c.leaveScope(n)
	spec.Definition = c.defineOperation("polls", name, n)
	return rest.DefinePoll(spec, poll)
}

// buildExample returns a step or a trigger with the inputs in the `example` of n, and then extraLines.
func (c *connectorCompiler) buildExample(name string, n *source.Node, extraLines string) string {
	inputs := strings.TrimSpace(strings.TrimSpace(n.Get("example").AsText()) + "\n" + extraLines)
	lines := strings.TrimSpace(c.name + "." + name + ":\nconnection: " + c.kindName + "\n" + inputs)
	return strings.ReplaceAll(lines, "\n", "\n  ") + "\n"
}

func (c *connectorCompiler) compileItemField(n *source.Node) rest.Expr {
	if n != nil && !isFormula(n.Text) {
		n.Errorf("%s needs a formula that reads the item, such as =item.%s", n.GetLabel(), cmp.Or(n.Text, "id"))
	}
	return c.compileOptionalValue(n)
}

// compileProgram reads the request or the steps of owner at n, and binds `response` and the steps' ids.
func (c *connectorCompiler) compileProgram(n *source.Node, owner string) *rest.Program {
	program := &rest.Program{ErrorRules: slices.Concat(c.compileRules(n.Get("errors")), c.errorRules)}
	c.bind(rest.NameResponse, nil, nil)
	steps := n.Get("steps")
	if steps == nil {
		if n.Need(owner, "request") != nil {
			program.Steps = []rest.Step{c.compileStep(n.OmitKeys("id", "if", "foreach"))}
		}
		return program
	}
	for _, key := range requestStepKeys {
		if found := n.Get(key); found != nil && (key != "item_type" || owner != "a poll") {
			found.GetHead().Errorf("%s cannot stand beside steps; put it in a step", key)
		}
	}
	for _, step := range steps.Elements() {
		switch {
		case step.Get("fail") != nil:
			step.Only("a fail step", "if", "fail", "error_type")
		case step.Get("recent_writes") != nil:
			step.Only("a recent_writes step", "id", "if", "recent_writes")
		case step.Get("value") != nil:
			step.Only("a value step", "id", "if", "value")
		default:
			step.Only("a step", slices.Concat([]string{"id", "if", "foreach", "value", "fail", "recent_writes"}, requestStepKeys)...)
			if step.Get("request") == nil {
				step.Errorf("a step needs request, value or fail")
			}
		}
		program.Steps = append(program.Steps, c.compileStep(step))
	}
	if program.HasOnlyRequests(func(*rest.Request) bool { return false }) && !steps.HasErrors() {
		steps.GetHead().Errorf("%s needs at least one request", owner)
	}
	return program
}

func (c *connectorCompiler) compileStep(n *source.Node) rest.Step {
	step := rest.Step{Condition: c.compileOptionalCondition(n.Get("if")), Failure: c.compileOptionalValue(n.Get("fail"))}
	step.IsServiceFailure = n.Get("error_type").AsChoice("input", "service") == "service"
	var resultType *value.Type
	switch request, items := n.Get("request"), n.Get("foreach"); {
	case request != nil && items != nil:
		var itemsType *value.Type
		step.Items, itemsType = c.value(items, want{typ: value.ListOf(nil), path: "foreach"})
		outerScope := c.mark()
		c.bind(rest.NameItem, itemsType.GetItem(), nil)
		step.Request, resultType = c.compileRequest(request, n)
		resultType = value.ListOf(resultType)
		c.restore(outerScope)
	case request != nil:
		step.Request, resultType = c.compileRequest(request, n)
		c.bind(rest.NameResponse, resultType, nil)
	case n.Get("value") != nil:
		step.Value, resultType = c.value(n.Get("value"), want{})
	case n.Get("recent_writes") != nil:
		step.RecentWriteCount, resultType = n.Get("recent_writes").AsInt(1, rest.MaxRecentWrites), value.ListOf(value.StringType)
	}
	if id := n.Get("id"); id != nil && checkName(id) {
		if slices.Contains(reservedStepIDs, id.Text) || c.names[id.Text] != nil {
			id.Errorf("formulas already have the name %s; choose another", id.Text)
		}
		step.ID = id.Text
		c.bind(step.ID, resultType, nil)
	}
	return step
}
