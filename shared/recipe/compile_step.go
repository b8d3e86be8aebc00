package recipe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// StepKind is a built-in kind of step.
type StepKind struct {
	Name string
	// Keys may stand beside the kind's own key, as may CommonKeys.
	Keys []string
}

// StepKinds are all kinds but the connectors' actions.
var StepKinds = []StepKind{
	{"set", nil}, {"append", nil}, {"append_all", nil},
	{"if", []string{"then", "elsif", "else"}},
	{"foreach", []string{"as", "steps", "batch", "collect", "on_error", "concurrency"}},
	{"route", []string{"as", "rules", "on_error", "concurrency"}},
	{"parallel", nil},
	{"repeat", []string{"while", "limit"}},
	{"while", []string{"steps", "limit"}},
	{"break", nil}, {"next", nil},
	{"try", []string{"catch"}},
	{"call", []string{"with"}}, {"call_async", []string{"with"}}, {"wait", nil},
	{"publish", []string{"with"}}, {"callback", nil},
	{"return", nil}, {"stop", nil}, {"fail", nil},
	{"sleep", nil}, {"log", nil}, {"respond", nil},
	{"transaction", []string{"steps"}},
	{"todo", []string{"with", "output"}},
}

// CommonKeys may stand in a step of any kind.
var CommonKeys = []string{"id", "description", "timeout", "retry", "idempotent", "mask", "disabled", "undo", "checkpoint"}

func kindNamed(name string) (StepKind, bool) {
	i := slices.IndexFunc(StepKinds, func(k StepKind) bool { return k.Name == name })
	if i < 0 {
		return StepKind{Name: name}, false
	}
	return StepKinds[i], true
}

func (c *compiler) steps(n *source.Node) []*plan.Step {
	var steps []*plan.Step
	items := n.Elements()
	if n.Is(source.Mapping) { // it lacks only its dash
		items = []*source.Node{n}
	}
	for _, item := range items {
		if len(c.plan.All) >= plan.MaxSteps && !c.doc.Stored {
			if !c.overfull {
				c.doc.Report(source.SeverityError, item.Offset, item.Offset+1, "a recipe holds at most %d steps; move some to a function recipe", plan.MaxSteps)
			}
			c.overfull = true
			break
		}
		steps = append(steps, c.step(item))
	}
	return steps
}

func (c *compiler) step(n *source.Node) *plan.Step {
	if n.Is(source.Scalar) && slices.Contains([]string{"break", "next", "stop", "return"}, n.Text) {
		empty := &source.Node{Kind: source.Scalar, Plain: true, Document: n.Document, Offset: n.Offset, Line: n.Line, Key: n}
		n = &source.Node{Kind: source.Mapping, Pairs: []source.Pair{{Key: n, Value: empty}}, Document: n.Document, Offset: n.Offset, Line: n.Line}
	}
	s := &plan.Step{Index: len(c.plan.All), Line: n.Line, Disabled: n.Get("disabled").AsBool()}
	notes := &stepNotes{node: n}
	c.plan.All, c.notes = append(c.plan.All, s), append(c.notes, notes)
	s.Inner[0] = len(c.plan.All)
	name := c.declare(n.Get("id"), s)

	outer, reader, muted, outerStep := c.place, c.reader, c.doc.Muted, c.currentStep
	c.currentStep = s
	c.place.masked = n.Get("mask").AsBool() || outer.masked
	c.place.disabled = s.Disabled || outer.disabled
	c.reader, c.doc.Muted = &notes.taint, muted || s.Disabled
	if c.place.masked {
		notes.taint.mark()
	}
	// What fails inside the step may reach its retry, and whatever encloses it.
	c.place.failure = &taint{}
	c.place.failure.flowInto(outer.failure)
	notes.taint.flowInto(c.place.failure)

	var output *value.Type
	if notes.key = c.kindOf(n); notes.key != nil {
		s.Kind = notes.key.Text
		c.site(s, n.Get(s.Kind))
		s.Do, output = c.operation(s, n)
		c.options(s, n)
	}
	if s.Do == nil { // only in a disabled step, or beside an error
		s.Kind, s.Do = "todo", &plan.Todo{Reason: "this step is not understood", With: plan.EmptyRecord}
		c.site(s, nil)
	}
	if c.place.disabled {
		output = nil
	}
	c.finish(name, output)
	c.undo(s, n.Get("undo"), outer)
	s.Inner[1] = len(c.plan.All)
	if !c.place.disabled {
		c.checkEnclosed(s)
	}
	c.place, c.reader, c.doc.Muted, c.currentStep = outer, reader, muted, outerStep
	return s
}

// kindOf finds the key that gives a step's kind, and reports the keys that do not belong.
func (c *compiler) kindOf(n *source.Node) *source.Node {
	if !n.Is(source.Mapping) {
		n.Errorf("a step is a mapping whose key gives its kind, such as log: or set:, not %s", n.Describe())
		return nil
	}
	var key *source.Node
	for _, pair := range n.Pairs {
		_, builtin := kindNamed(pair.Key.Text)
		isKind := builtin || c.catalog.Actions[pair.Key.Text] != nil
		if isKind && (key == nil || key.Text == "while" && pair.Key.Text == "repeat") {
			key = pair.Key
		}
	}
	if key == nil {
		c.unknownKind(n)
		return nil
	}
	kind, _ := kindNamed(key.Text)
	for _, pair := range n.Pairs {
		name := pair.Key.Text
		if pair.Key == key || slices.Contains(CommonKeys, name) || slices.Contains(kind.Keys, name) {
			continue
		}
		_, builtin := kindNamed(name)
		switch spec := c.catalog.Actions[key.Text]; {
		case spec != nil && (name == "connection" || slices.Contains(inputNames(spec.Inputs), name)):
			pair.Key.Errorf("%s is an input of %s; indent it under %[2]s", name, key.Text)
			n.Get(key.Text).Partial = true
		case builtin || c.catalog.Actions[name] != nil:
			pair.Key.Errorf("a step has one kind, and this one is %s; start another with a dash: - %s", key.Text, name)
			c.giveUpOn(pair.Value)
			c.lostNames = c.lostNames || name == "set" || strings.HasPrefix(name, "append")
		default:
			known := slices.Concat(kind.Keys, CommonKeys)
			pair.Key.Errorf("%s is not a key of this %s step%s", name, key.Text, cmp.Or(c.doc.SuggestName(name, known), c.doc.SuggestOrListNames(name, kind.Keys)))
			c.giveUpOn(pair.Value)
		}
	}
	return key
}

func (c *compiler) unknownKind(n *source.Node) {
	c.giveUpOn(n)
	c.lostNames = true
	rest := n.OmitKeys(CommonKeys...).Pairs
	if len(rest) == 0 {
		if !n.Partial {
			n.Errorf("this step does nothing; it needs a key that gives its kind, such as set, if, call or an action")
		}
		c.cannotRun(n, "this program does not know this kind of step")
		return
	}
	owners := map[string]string{"then": "if", "elsif": "if", "else": "if", "catch": "try", "with": "call", "rules": "route", "as": "foreach", "steps": "foreach"}
	key := rest[max(slices.IndexFunc(rest, func(p source.Pair) bool { return owners[p.Key.Text] == "" }), 0)].Key
	c.cannotRun(key, "this program has no action %s", key.Text)
	actions := slices.Sorted(slices.Values(append(keysOf(c.catalog.Actions), c.omittedActions...)))
	connector, _, dotted := strings.Cut(key.Text, ".")
	siblings := slices.DeleteFunc(slices.Clone(actions), func(name string) bool { return !strings.HasPrefix(name, connector+".") })
	switch {
	case n.Partial:
	case owners[key.Text] != "":
		key.Errorf("%s belongs to a step such as %s; take away its dash, and line it up with that key", key.Text, owners[key.Text])
	case len(siblings) > 0:
		key.Errorf("%s is not an action%s", key.Text, c.doc.SuggestOrListNames(key.Text, siblings))
	case dotted:
		key.Errorf("%s is not an action%s", key.Text, explainUnknownKind(c.doc, key.Text, actions))
	default:
		for _, kind := range StepKinds {
			actions = append(actions, kind.Name)
		}
		key.Errorf("%s is not a kind of step%s", key.Text, explainUnknownKind(c.doc, key.Text, actions))
	}
}

// site names the step in the journal. operand is the value of its kind's key.
func (c *compiler) site(s *plan.Step, operand *source.Node) {
	if s.Key = s.ID; s.ID != "" {
		return
	}
	name := s.Kind
	if connection := operand.Get("connection"); connection != nil && strings.Contains(s.Kind, ".") {
		name += " " + connection.Text
	} else if s.Kind == "call" || s.Kind == "call_async" || s.Kind == "publish" || s.Kind == "transaction" {
		name += " " + operand.Text
	}
	c.sites[name]++
	s.Key = name + "#" + strconv.Itoa(c.sites[name])
}

// options reads the keys that any step may have, but for id, mask, disabled and undo.
func (c *compiler) options(s *plan.Step, n *source.Node) {
	s.Description = cmp.Or(getOptionalText(n.Get("description")), s.Description)
	s.Checkpoint = n.Get("checkpoint").AsBool()
	if idempotent := n.Get("idempotent"); idempotent != nil {
		s.Idempotent = new(idempotent.AsBool())
	}
	timeout := n.Get("timeout")
	s.Timeout, s.HasOwnTimeout = timeout.AsDurationInRange(time.Millisecond, plan.MaxJobTimeout), timeout != nil
	if s.Timeout > c.plan.Timeout && s.Kind == "wait" && s.Timeout <= plan.MaxJobTimeout {
		timeout.Errorf("this wait could outlast the job, whose timeout is %s; raise the recipe's timeout", value.FormatDuration(c.plan.Timeout))
	}
	if s.Kind == "wait" && s.Timeout == 0 {
		s.Timeout = min(plan.DefaultWaitTimeout, c.plan.Timeout)
	}
	s.Retry = c.retry(n.Get("retry"), s)
}

// setDefaultTimeout gives a step that cannot be suspended a timeout that fits one Lambda invocation, if it sets none.
func (c *compiler) setDefaultTimeout(s *plan.Step, defaultTimeout time.Duration) {
	if c.notes[s.Index].node.Get("timeout") == nil {
		s.Timeout = min(defaultTimeout, c.plan.Lambda.Timeout/2)
	}
}

func (c *compiler) retry(n *source.Node, s *plan.Step) *plan.Retry {
	if n == nil {
		return nil
	}
	if n.Is(source.Scalar) {
		n.Errorf("retry must be a mapping, such as attempts: 3")
		return nil
	}
	n.Only("retry", "attempts", "delay", "backoff", "when", "from")
	r := &plan.Retry{Attempts: cmp.Or(n.Get("attempts").AsInt(1, 10_000), 3), Delay: time.Second, Backoff: 2}
	if delay := n.Get("delay"); delay != nil {
		r.Delay = delay.AsDurationInRange(0, plan.MaxJobTimeout)
	}
	if backoff := n.Get("backoff"); backoff != nil {
		var err error
		if r.Backoff, err = strconv.ParseFloat(backoff.Text, 64); err != nil || !(r.Backoff >= 1 && r.Backoff <= 100) {
			backoff.Errorf("backoff multiplies the delay, and must be a number from 1 to 100, not %s", backoff.Describe())
		}
	}
	r.FromBeginning = n.Get("from").AsChoice("failed", "beginning") == "beginning"
	if when := n.Get("when"); when != nil {
		defer c.restore(c.mark())
		c.bind("error", errorType, c.place.failure)
		r.When = c.condition(when)
	}
	if s.Kind == "wait" {
		n.GetHead().Warnf("a wait never fails, so this retry does nothing; put it inside the called recipe")
	}
	return r
}

func (c *compiler) undo(s *plan.Step, n *source.Node, outer place) {
	if n == nil {
		return
	}
	if !outer.rollback {
		n.GetHead().Warnf("this undo never runs, since the step is in no foreach or route with on_error: rollback")
	}
	defer c.restore(c.mark())
	c.place.loop, c.place.rollback, c.place.undo = false, false, true
	before := len(c.undoReads)
	s.Undo = c.steps(n)
	s.UndoReads = slices.Clip(c.undoReads[before:])
}
