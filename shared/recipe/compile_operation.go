package recipe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// noOutput is the type of a step that gives nothing to read.
var noOutput = &value.Type{Kind: value.KindNull}

// ReplyInputs are the keys of `respond` and `acknowledge`.
var ReplyInputs = action.InputsOf[struct {
	Status  int               `input:"status" help:"The HTTP status."`
	Headers map[string]string `input:"headers" help:"The reply's headers."`
	Body    value.Value       `input:"body" help:"Text, a file, or data to send as JSON."`
}]()

// operation reads what a step does, and gives the type of its output.
func (c *compiler) operation(s *plan.Step, n *source.Node) (plan.Operation, *value.Type) {
	operand, key := n.Get(s.Kind), c.notes[s.Index].key
	if c.place.undo && slices.Contains([]string{"return", "stop", "respond"}, s.Kind) {
		key.Errorf("%s cannot be in an undo, which must run to its end", s.Kind)
	}
	switch s.Kind {
	case "set", "append", "append_all":
		return c.assign(plan.AssignMode(s.Kind), operand)
	case "if":
		return c.branches(n), noOutput
	case "foreach":
		return c.foreach(s, n)
	case "route":
		return c.route(s, n)
	case "parallel":
		return c.compileParallel(operand), noOutput
	case "while", "repeat":
		return c.while(s, n), noOutput
	case "try":
		return c.try(n), noOutput
	case "break", "next":
		if !c.place.loop {
			key.Errorf("%s must be inside a loop", s.Kind)
		}
		requireEmpty(operand)
		return &plan.Jump{Break: s.Kind == "break"}, noOutput
	case "call", "call_async":
		return c.call(s, n)
	case "wait":
		return c.wait(operand)
	case "publish":
		return c.compilePublish(n), publishedType
	case "callback":
		return c.compileCallback(operand), callbackType
	case "return":
		return c.returnStep(operand), noOutput
	case "stop":
		if operand.Is(source.Scalar) && !isFormula(operand.Text) && operand.ParseScalar(nil).Kind() == value.KindString {
			s.Description = operand.Text
		} else {
			requireEmpty(operand)
		}
		return &plan.Return{}, noOutput
	case "fail":
		return &plan.Fail{Message: c.message(operand)}, noOutput
	case "log":
		return &plan.Log{Message: c.message(operand)}, nil
	case "sleep":
		return c.sleep(operand), noOutput
	case "respond":
		return c.respond(key, operand), noOutput
	case "transaction":
		return c.transaction(n), noOutput
	case "todo":
		c.returns = true // for all that anyone knows
		todo := &plan.Todo{Reason: operand.AsText(), Output: c.schema(n.Get("output"))}
		todo.With, _ = c.record(n.Get("with"), want{})
		key.Warnf("this step is left to do: %s", todo.Reason)
		return todo, todo.Output
	}
	return c.action(c.catalog.Actions[s.Kind], operand)
}

func requireEmpty(n *source.Node) {
	if !n.IsNull() && n.Text != "true" && (n.Kind != source.Mapping || len(n.Pairs) > 0) {
		n.Errorf("%s takes no value; to %[1]s only sometimes, put it inside an if", n.GetLabel())
	}
}

func (c *compiler) assign(mode plan.AssignMode, n *source.Node) (plan.Operation, *value.Type) {
	if !n.Is(source.Mapping) || len(n.Pairs) == 0 && !n.Partial {
		n.Errorf("%s takes the names of variables and their values, as in total: 0", mode)
	}
	c.lostNames = c.lostNames || !n.Is(source.Mapping) || n.Partial
	assign, output, step := &plan.Assign{Mode: mode}, value.RecordOf(), c.reader
	for _, pair := range n.Pairs {
		name := pair.Key.Text
		if rest, ok := strings.CutPrefix(name, "vars."); ok {
			pair.Key.Errorf("name the variable without vars., as in %s:", rest)
			name = rest
		}
		w := want{path: name}
		if mode == plan.AppendAll {
			w.typ, w.nullable = value.ListOf(nil), true
		}
		c.reader = &taint{masked: c.place.masked}
		expr, t := c.value(pair.Value, w)
		c.reader.flowInto(step)
		c.assigned(name, c.reader)
		assign.Entries = append(assign.Entries, plan.Entry{Name: name, Value: expr})
		output.Fields = append(output.Fields, field(name, t))
	}
	if c.reader = step; mode != plan.Set {
		return assign, value.AnyRecord
	}
	return assign, output
}

// message reads what `log` or `fail` says.
func (c *compiler) message(n *source.Node) plan.Expr {
	if n.IsNull() {
		n.Errorf("%s needs a message", n.GetLabel())
	}
	w := want{path: n.GetLabel()}
	if n.Is(source.Scalar) {
		w.typ, w.hint = value.StringType, true
	}
	return c.expr(n, w)
}

func (c *compiler) returnStep(n *source.Node) plan.Operation {
	c.returns = true
	result, _ := c.record(n, want{typ: c.plan.Result, noun: "result field", owner: c.plan.Name, keepAbsent: true})
	if !c.place.disabled {
		c.reader.flowInto(c.result)
	}
	return &plan.Return{Result: result}
}

func (c *compiler) sleep(n *source.Node) plan.Operation {
	if !n.Is(source.Scalar) {
		n.Errorf("sleep takes a duration such as 30s, or a datetime, not %s", n.Describe())
	} else if at, ok := value.ParseISOTime(n.Text, c.Zone); ok {
		return &plan.Sleep{For: plan.NewConstant(value.Time{Time: at})}
	} else if !isFormula(n.Text) && n.AsDuration() > c.plan.Timeout {
		n.Errorf("this sleep would outlast the job, whose timeout is %s; raise the recipe's timeout", value.FormatDuration(c.plan.Timeout))
	}
	expr, t := c.value(n, want{path: "sleep"})
	if n.Is(source.Scalar) && isFormula(n.Text) && t != nil && (!readsAsText(t) || t.Kind == value.KindBoolean) {
		n.Errorf("sleep takes a duration such as 30s, or a datetime, not %s", kindPhrase(t))
	}
	return &plan.Sleep{For: expr}
}

func (c *compiler) respond(key, n *source.Node) plan.Operation {
	if kind := c.plan.Trigger.Kind; kind != "api" && kind != "" && kind != "todo" {
		key.Errorf("respond needs an api trigger, and this recipe's is %s", kind)
	}
	c.returns = true
	return &plan.Respond{Reply: c.compileReply(n, "respond")}
}

// compileReply compiles the status, headers and body under the key owner.
func (c *compiler) compileReply(n *source.Node, owner string) plan.Expr {
	if status := n.Get("status"); status.Is(source.Scalar) && value.KindOf(status.ParseScalar(value.IntegerType)) == value.KindInteger {
		status.AsInt(200, 599)
	}
	return c.inputs(n, ReplyInputs, want{noun: "key", owner: owner})
}

func (c *compiler) action(spec *action.Spec, n *source.Node) (plan.Operation, *value.Type) {
	before := c.doc.ErrorCount
	a, w := &plan.Action{Spec: spec}, want{noun: "input", owner: spec.Name}
	if len(spec.Connections) > 0 {
		w.others = []string{"connection"}
		connection := n.Get("connection")
		if !spec.ConnectionOptional {
			connection = n.Need(spec.Name, "connection")
		}
		if connection != nil {
			a.Connection = connection.Text
			c.use(connection, spec.Name, c.catalog.ConnectionsFor(spec))
		}
	}
	unsure := false
	if spec.Connector() == "table" {
		c.usesTables = c.usesTables || !c.place.disabled
		w.columns, unsure = c.columnsOf(n.Get("table"))
	}
	if spec.IsCode {
		w.keepAbsent = true // code reads an absent field as null
		n, a.CodeLocation = c.resolveCode(n, spec.Name)
	}
	a.Inputs = c.inputs(n, spec.Inputs, w)
	a.Literals = literalsOf(a.Inputs)
	c.trackStoredData(a, n)
	if unsure || c.doc.Stored || c.doc.ErrorCount > before || n.HasErrors() {
		if spec.OutputFor != nil {
			return a, nil
		}
		return a, spec.Output
	}
	if spec.Check != nil {
		var given []string
		for _, pair := range n.OmitKeys(w.others...).Pairs {
			given = append(given, pair.Key.Text)
		}
		if err := spec.Check(a.Literals, given, c.Tables); err != nil {
			n.ReportMismatch(err)
			return a, nil
		}
	}
	if spec.OutputFor != nil {
		return a, cmp.Or(spec.OutputFor(a.Literals, c.Tables), spec.Output)
	}
	return a, spec.Output
}

// columnsOf gives the columns of the table that a node names. unsure says that
// the table's declaration has a fault.
func (c *compiler) columnsOf(n *source.Node) (columns *value.Type, unsure bool) {
	if !n.Is(source.Scalar) || isFormula(n.Text) {
		return nil, c.unreadable
	}
	columns, problem := withTables{c: c}.Row(n.Text)
	if problem != "" {
		n.Errorf("%s", problem)
	}
	return columns, columns == nil
}

// withTables is a scope that is also a formula.Tables.
type withTables struct {
	inScope
	c *compiler
}

func (s withTables) Row(name string) (*value.Type, string) {
	switch table, found := s.c.Tables[name]; {
	case table != nil:
		return value.RecordOf(table.Columns...), ""
	case found || s.c.unreadable:
		return nil, ""
	}
	return nil, "there is no table " + name + cmp.Or(hintFrom(s.c.doc, name, s.c.Tables), "; declare it under tables in "+ProjectFile)
}
