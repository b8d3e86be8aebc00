package recipe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/cron"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// defaultPollInterval is for a poll that gives neither every nor cron.
const defaultPollInterval = "5m"

var (
	triggerKinds = []string{"function", "schedule", "webhook", "api", "event", "topic", "todo"}
	// triggerOptions may stand beside a trigger's kind or among its settings.
	triggerOptions = []string{"filter", "mask"}
	scheduleInputs = action.InputsOf[cron.Settings]()
)

// trigger reads the trigger, and leaves Kind empty if callers cannot rely on it.
func (c *compiler) trigger(n *source.Node) {
	kind, settings := c.triggerKind(n)
	if kind == nil {
		return
	}
	var flowYAML strings.Builder
	n.WriteFlow(&flowYAML)
	c.triggerSource = flowYAML.String()
	options := map[string]*source.Node{}
	for _, key := range triggerOptions {
		if options[key] = cmp.Or(n.Get(key), settings.Get(key)); n.Get(key) != nil && settings.Get(key) != nil {
			n.Get(key).GetHead().Errorf("%s is given twice; the other is on line %d", key, settings.Get(key).Line)
		}
	}
	t, name := &c.plan.Trigger, c.names["trigger"]
	if t.Masked = options["mask"].AsBool(); t.Masked {
		name.taint.mark()
	}

	before := c.doc.ErrorCount
	switch t.Kind = kind.Text; t.Kind {
	case "function":
		settings.Only("a function trigger", "parameters", "result", "filter", "mask")
		c.plan.Parameters = sampler(c.sample).record(settings.Get("parameters"))
		c.plan.Result = sampler(c.sample).record(settings.Get("result"))
		name.typ = orAnyRecord(c.plan.Parameters)
	case "schedule":
		c.schedule(settings, want{noun: "setting", owner: "a schedule", others: []string{"missed", "run_as", "filter", "mask"}}, "")
		t.Missed = cmp.Or(plan.Missed(settings.Get("missed").AsChoice("latest", "all", "none")), plan.MissedLatest)
		c.triggerRunAs(settings.Get("run_as"))
		name.typ = ScheduleType
	case "webhook", "api":
		c.endpoint(settings)
	case "event":
		name.typ = c.event(settings.OmitKeys(triggerOptions...))
	case "topic":
		name.typ = c.compileTopicTrigger(settings)
	case "todo":
		kind.Warnf("this trigger is left to do: %s", settings.AsText())
		name.typ = c.schema(n.Get("output"))
	default:
		name.typ = c.poll(c.catalog.Polls[t.Kind], settings)
	}
	if t.Kind == "function" && (c.doc.ErrorCount > before || settings.HasErrors()) {
		t.Kind = ""
	}
	if filter := options["filter"]; filter != nil {
		t.Filter = c.early(filter, func() plan.Expr { return c.condition(filter) })
		c.filterSource = plan.EventFormula("=" + strings.TrimPrefix(plan.Describe(t.Filter), "="))
	}
}

func (c *compiler) triggerKind(n *source.Node) (kind, settings *source.Node) {
	if n == nil || n.IsInvalid() {
		return nil, nil
	}
	kinds := slices.Concat(triggerKinds, keysOf(c.catalog.Polls))
	if n.Is(source.Scalar) && n.Text == "function" {
		return n, &source.Node{Kind: source.Scalar, Plain: true, Document: n.Document, Offset: n.Offset, Line: n.Line}
	}
	if !n.Is(source.Mapping) || len(n.OmitKeys(triggerOptions...).Pairs) == 0 {
		n.Errorf("a trigger needs its kind as a key: %s", source.JoinWords(kinds, "or"))
		return nil, nil
	}
	if i := slices.IndexFunc(n.Pairs, func(p source.Pair) bool { return slices.Contains(kinds, p.Key.Text) }); i >= 0 {
		kind, settings = n.Pairs[i].Key, n.Pairs[i].Value
	}
	misplaced := false
	for _, pair := range n.OmitKeys(triggerOptions...).Pairs {
		switch key := pair.Key; {
		case kind == nil:
			key.Errorf("%s is not a kind of trigger%s", key.Text, explainUnknownKind(c.doc, key.Text, kinds))
			c.cannotRun(key, "this program has no trigger %s", key.Text)
			return nil, nil
		case key == kind, key.Text == "output" && kind.Text == "todo":
		case slices.Contains(kinds, key.Text):
			key.Errorf("a recipe has one trigger, and this one has %s; for two, let both call a function recipe", kind.Text)
		default:
			key.Errorf("%s cannot stand beside %s; if it is one of its settings, indent it under %[2]s", key.Text, kind.Text)
			misplaced = true
		}
	}
	if misplaced {
		return nil, nil
	}
	return kind, settings
}

// early compiles a formula that runs before there is a job, and so has no tables.
func (c *compiler) early(n *source.Node, compile func() plan.Expr) plan.Expr {
	return c.tableless(n, n.GetLabel()+" cannot use tables, since it runs before there is a job; use an if step", compile)
}

// tableless compiles a value that is worked out where tables cannot be read.
func (c *compiler) tableless(n *source.Node, refusal string, compile func() plan.Expr) plan.Expr {
	elsewhere := c.usesTables
	c.usesTables = false
	expr := compile()
	if c.usesTables {
		n.Errorf("%s", refusal)
	}
	c.usesTables = elsewhere
	return expr
}

func (c *compiler) triggerRunAs(n *source.Node) {
	c.plan.Trigger.RunAs = n.AsText()
	if _, found := c.RunAs[c.plan.Trigger.RunAs]; !found && n.Is(source.Scalar) && !c.unreadable {
		n.Errorf("run_as in %s has no set %s%s", ProjectFile, n.Text, hintFrom(c.doc, n.Text, c.RunAs))
	}
}

// schedule reads the keys that say when. every stands in if there are none.
func (c *compiler) schedule(n *source.Node, w want, every string) {
	before := c.doc.ErrorCount
	w.literal, w.props = true, true
	literals := literalsOf(c.inputs(n, scheduleInputs, w))
	if every != "" && n.Get("cron") == nil && n.Get("every") == nil {
		literals.Set("every", value.String(every))
	}
	if c.doc.ErrorCount > before || n.HasErrors() {
		return
	}
	settings, err := action.Decode[cron.Settings](literals, c.Zone)
	if err == nil {
		c.plan.Trigger.Schedule, err = cron.New(settings, c.Zone)
	}
	if err != nil {
		n.ReportMismatch(err)
		c.cannotRun(n, "%v", err)
	}
}

func inputNames(inputs []action.Input) []string {
	names := make([]string, len(inputs))
	for i, in := range inputs {
		names[i] = in.Name
	}
	return names
}

func (c *compiler) poll(spec *action.Poll, n *source.Node) *value.Type {
	before := c.doc.ErrorCount
	poll := &plan.Poll{Spec: spec}
	c.plan.Trigger.Poll, c.plan.Trigger.Missed = poll, plan.MissedLatest
	c.plan.AddTriggerDefinition(spec.Definition)
	c.triggerRunAs(n.Get("run_as"))

	own := inputNames(spec.Inputs)
	when := slices.DeleteFunc(inputNames(scheduleInputs), func(name string) bool { return slices.Contains(own, name) })
	others := slices.Concat([]string{"since", "batch", "run_as"}, triggerOptions, when)
	if len(spec.Connections) > 0 {
		others = append(others, "connection")
		if name := n.Need(spec.Name, "connection"); name != nil {
			poll.Connection = name.Text
			c.use(name, spec.Name, c.catalog.ExpandKinds(spec.Connections))
		}
	}
	inputs := c.inputs(n, spec.Inputs, want{noun: "setting", owner: spec.Name, literal: true, props: true, others: others})
	poll.Inputs, _ = plan.GetConstant(inputs).(*value.Record)
	if spec.Check != nil && c.doc.ErrorCount == before && !n.HasErrors() && !c.doc.Stored {
		if err := spec.Check(poll.Inputs); err != nil {
			n.ReportMismatch(err)
		}
	}
	timing := n.OmitKeys()
	timing.Pairs = slices.DeleteFunc(timing.Pairs, func(p source.Pair) bool { return !slices.Contains(when, p.Key.Text) })
	c.schedule(timing, want{noun: "setting", owner: spec.Name}, defaultPollInterval)

	const sinceCanBe = "beginning, now, or a time such as 2027-01-31T09:00:00Z"
	switch since := c.withProps(n.Get("since")); {
	case since == nil:
		if n.IsMissingKey("since", nil) {
			n.GetHead().Errorf("%s needs since, which says where its first poll starts: %s", spec.Name, sinceCanBe)
		}
	case since.Text == "now":
		poll.SinceNow = true
	case since.Text != "beginning":
		var ok bool
		if poll.Since, ok = value.ParseISOTime(since.Text, c.Zone); !ok {
			since.Errorf("since must be %s, not %s", sinceCanBe, since.Describe())
		}
	}

	itemType := spec.Item
	if action.GetConnectorName(spec.Name) == "table" {
		itemType = c.compileTablePoll(n, poll)
	}
	switch batch := c.withProps(n.Get("batch")); {
	case batch != nil && spec.Many == "":
		batch.GetHead().Errorf("%s has no batches", spec.Name)
	case batch != nil:
		poll.Batch = batch.AsInt(1, plan.DefaultLoopLimit)
		return value.RecordOf(field(spec.Many, value.ListOf(itemType)))
	case spec.One != "":
		return value.RecordOf(field(spec.One, itemType))
	}
	return itemType
}

// eventType is the envelope of an EventBridge event.
var eventType = &value.Type{Kind: value.KindRecord, Open: true, Fields: []value.Field{
	field("source", value.StringType), field("detail-type", value.StringType), field("detail", nil),
}}

func (c *compiler) event(n *source.Node) *value.Type {
	n.Only("an event pattern", "source", "detail-type", "detail", "account", "region", "resources", "id", "time", "version", "replay-name", "$or")
	if n.IsNull() || n.Is(source.Mapping) && len(n.Pairs) == 0 {
		n.Errorf("an event trigger needs a pattern, such as source: [shop.orders]")
	}
	checkPattern(n)
	c.plan.Trigger.Pattern, _ = n.Value(nil).(*value.Record)
	return eventType
}

func checkPattern(n *source.Node) {
	for _, pair := range n.Pairs {
		switch v := pair.Value; {
		case v.Kind == source.Scalar:
			v.Errorf("an event pattern lists the values that match, as in %s: [%s]", pair.Key.Text, cmp.Or(v.Text, "null"))
		case len(v.Items)+len(v.Pairs) == 0:
			v.Errorf("%s is empty, which EventBridge refuses", pair.Key.Text)
		case pair.Key.Text == "$or":
			for _, choice := range v.Elements() {
				checkPattern(choice)
			}
		default:
			checkPattern(v)
		}
	}
}
