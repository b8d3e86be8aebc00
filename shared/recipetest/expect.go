package recipetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

// filtered is the status of an event that made no job.
const filtered = "filtered"

// want is an expected value and where it is written. A nil *want expects nothing.
type want struct {
	line  int
	value value.Value
}

type expectation struct {
	line                                    int
	status                                  string
	result, error, reply, failedCount, logs *want
	tables                                  []tableExpectation
	steps                                   []stepExpectation
	that                                    []claim
}

type tableExpectation struct {
	name string
	rows *want
}

type stepExpectation struct {
	name                                 string
	sites                                []site
	runs, input, output, inputs, outputs *want
}

type claim struct {
	*formula.Formula
	node *source.Node
}

func wanted(n *source.Node, t *value.Type) *want {
	if n == nil {
		return nil
	}
	return &want{n.Line, n.Value(t)}
}

func wantedCount(n *source.Node) *want {
	n.AsInt(0, 1<<30)
	return wanted(n, value.IntegerType)
}

func wantedList(n *source.Node, item *value.Type) *want {
	if n == nil {
		return nil
	}
	list := value.List{}
	for _, element := range n.Elements() {
		list = append(list, element.Value(item))
	}
	return &want{n.Line, list}
}

func (r *reader) expectation(n *source.Node, line int) expectation {
	e := expectation{line: line, status: string(job.Succeeded)}
	if n == nil {
		return e
	}
	n.Only("expect", "status", "result", "error", "reply", "failed_count", "logs", "tables", "steps", "that")
	e.result, e.failedCount, e.logs = wanted(n.Get("result"), r.plan.Result), wantedCount(n.Get("failed_count")), wantedList(n.Get("logs"), value.StringType)
	if failure := n.Get("error"); failure != nil {
		if e.status = string(job.Failed); failure.Kind == source.Scalar {
			e.error = &want{failure.Line, value.NewRecord().Set("message", value.String(failure.Text))}
		} else {
			failure.Only("an error", "type", "message", "step", "status", "body")
			e.error = wanted(failure, value.RecordOf(value.Field{Name: "message", Type: value.StringType}))
		}
	}
	if status := n.Get("status"); status != nil {
		e.line, e.status = status.Line, status.AsChoice(string(job.Succeeded), string(job.Failed), filtered)
	}
	if reply := n.Get("reply"); reply != nil {
		reply.Only("a reply", "status", "headers", "body")
		e.reply = wanted(reply, nil)
	}
	for _, pair := range n.Get("tables").Entries() {
		e.tables = append(e.tables, tableExpectation{pair.Key.Text, wantedList(pair.Value, r.rowType(pair.Key))})
	}
	for _, pair := range n.Get("steps").Entries() {
		s := pair.Value
		if s.Only("what is expected of a step", stepKeys...); s.IsNull() || s.Kind == source.Mapping && len(s.Pairs) == 0 {
			pair.Key.Errorf("%s needs one of %s", pair.Key.Text, strings.Join(stepKeys, ", "))
		}
		e.steps = append(e.steps, stepExpectation{
			pair.Key.Text, r.sites(pair.Key), wantedCount(s.Get("runs")),
			wanted(s.Get("input"), nil), wanted(s.Get("output"), nil), wantedList(s.Get("inputs"), nil), wantedList(s.Get("outputs"), nil),
		})
	}
	for _, node := range n.Get("that").Elements() {
		f, err := formula.Parse(strings.TrimPrefix(node.AsText(), "="))
		if err != nil {
			node.Errorf("%v", err)
		}
		e.that = append(e.that, claim{f, node})
	}
	return e
}

var stepKeys = []string{"runs", "input", "output", "inputs", "outputs"}

func (r *run) failf(line int, format string, args ...any) {
	r.failures = append(r.failures, Failure{Line: line, Message: fmt.Sprintf(format, args...)})
}

// compare adds a failure unless got is what is wanted.
func (r *run) compare(what string, w *want, got value.Value, exact bool) bool {
	if w == nil {
		return true
	}
	diff := matcher{r.plan.Zone, exact}.diff(w.value, got)
	if diff != "" {
		r.failures = append(r.failures, Failure{Line: w.line, Message: what + " differs", Diff: diff})
	}
	return diff == ""
}

func (r *run) verify(ctx context.Context, got outcome) error {
	e := r.expect
	failure, _ := got.error.(*value.Record)
	if got.status != e.status {
		message := fmt.Sprintf("the status is %s, not %s", got.status, e.status)
		if line, _ := failure.Get("line").(value.Int); line > 0 {
			message += fmt.Sprintf(", at %s:%d", recipe.File(r.plan.Name), line)
		}
		if failure != nil {
			message += fmt.Sprintf(": %s", failure.Get("message"))
		}
		r.failf(e.line, "%s", message)
		return nil
	}
	if e.error != nil {
		wantedError, _ := e.error.value.(*value.Record)
		part, _ := wantedError.Get("message").(value.String)
		if message, _ := failure.Get("message").(value.String); failure != nil && strings.Contains(string(message), string(part)) {
			failure = failure.Clone().Set("message", part)
		}
		r.compare("the error", e.error, failure, false)
	}
	r.compare("the result", e.result, got.result, true)
	r.compare("the reply", e.reply, got.reply, false)
	r.compare("failed_count", e.failedCount, value.Int(got.failedCount), true)
	r.verifyLogs(e.logs)
	for _, s := range e.steps {
		r.verifyStep(s)
	}
	for _, c := range e.that {
		env := formula.Fixed{Names: value.NewRecord().Set("result", got.result).Set("error", got.error), At: r.now.In(r.plan.Zone)}
		if v, err := c.Eval(env); err != nil {
			r.failf(c.node.Line, "%s: %v", c.node.Text, err)
		} else if v != value.Bool(true) {
			r.failf(c.node.Line, "%s is %s", c.node.Text, value.Describe(v))
		}
	}
	for _, expected := range e.tables {
		t, err := r.openTable(ctx, expected.name)
		if err != nil {
			return err
		}
		rows := value.List{}
		for row, err := range t.Values(ctx, table.Query{}) {
			if rows = append(rows, row); err != nil {
				return err
			}
		}
		r.compare("the table "+expected.name, expected.rows, rows, false)
	}
	return nil
}

func (r *run) verifyLogs(w *want) {
	if w == nil {
		return
	}
	rest := r.logs
	for _, item := range w.value.(value.List) {
		text, _ := value.Text(item)
		at := slices.IndexFunc(rest, func(line string) bool { return strings.Contains(line, text) })
		if at < 0 {
			r.failures = append(r.failures, Failure{Line: w.line, Message: fmt.Sprintf("the log lacks %q, or has it earlier", text), Diff: brief(strings.Join(r.logs, "\n"))})
			return
		}
		rest = rest[at+1:]
	}
}

func (r *run) verifyStep(e stepExpectation) {
	var runs []stepRun
	for _, s := range e.sites {
		runs = append(runs, r.steps[s.step]...)
	}
	slices.SortFunc(runs, func(a, b stepRun) int { return cmp.Compare(a.order, b.order) })
	inputs, outputs := value.List{}, value.List{}
	for _, one := range runs {
		if w := cmp.Or(e.output, e.outputs); w != nil && one.masked {
			r.failf(w.line, "%s is masked, so its output cannot be expected", e.name)
			return
		}
		inputs, outputs = append(inputs, one.input), append(outputs, one.output)
	}
	if e.runs != nil && e.runs.value != value.Int(len(runs)) {
		r.failf(e.runs.line, "the number of runs of %s is %d, not %v", e.name, len(runs), e.runs.value)
		return
	} else if w := cmp.Or(e.input, e.output); w != nil && len(runs) == 0 {
		r.failf(w.line, "%s never ran", e.name)
	}
	for i := range runs {
		which := e.name
		if len(runs) > 1 {
			which += fmt.Sprintf(" in run %d of %d", i+1, len(runs))
		}
		if !r.compare("the input of "+which, e.input, inputs[i], false) || !r.compare("the output of "+which, e.output, outputs[i], false) {
			break
		}
	}
	r.compare("the list of inputs of "+e.name, e.inputs, inputs, false)
	r.compare("the list of outputs of "+e.name, e.outputs, outputs, false)
}
