package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

const (
	rowsInInspector = 25
	runsOffered     = 16
)

// inspector is all that is known of one run of one step.
type inspector struct {
	Step  *plan.Step
	Icon  string
	State job.Status
	// Run is nil if the step has not run, or not in the pass that was asked for.
	Run    *ops.Step
	Number int
	Tally  *ops.Tally
	// Marks are the runs that are a click away: the first few, failures and the last.
	Marks []ops.Mark
	// Link leads to the step, and Logs to its log.
	Link, Logs address
	Facts      []fact
	Values     []shownValue
	Lines      []ops.Line
	Progress   *progress
	Children   *children
	Board      *board
}

type fact struct{ Name, Text, Link string }

type children struct {
	ops.Children
	Pager pager
	More  string
}

func (c *console) inspect(r *http.Request, v view, d drawing, s *plan.Step) (in *inspector, err error) {
	run := d.trace.Chosen
	in = &inspector{Step: s, Icon: stepIcon(s), Run: run, Number: d.trace.Run, Tally: d.trace.Tallies[s.Key], Lines: d.trace.Lines, Link: v.base.With("step", s.Key)}
	in.Logs = in.Link.Under("logs").With("view", "")
	if in.Tally != nil {
		in.Marks = slices.DeleteFunc(slices.Clone(in.Tally.Marks), func(m ops.Mark) bool {
			return m.Run > runsOffered && m.Run < in.Tally.Runs && m.Status != job.Failed && !m.IsSlowest
		})
	}
	if run == nil {
		var n node
		d.colour(&n, s, d.status.Ended())
		in.State = n.State
		return in, nil
	}
	in.State, in.Facts = run.Status, c.facts(run)
	if run.Run.FailedChildCount > 0 {
		in.State = job.Failed
	}
	this := in.Link.With("run", in.Number)
	add := func(name, part string) {
		if v := partOf(run, part); v != nil {
			in.Values = append(in.Values, show(name, v, this.Under("data").With("view", "", "part", part)))
		}
	}
	add("Error body", "error")
	if _, isCall := s.Do.(*plan.Call); isCall {
		add("Parameters", "input")
	} else {
		add("Input", "input")
	}
	add("Output", "output")
	if run.Run.Messages != nil {
		in.Board, err = buildBoard(run.Run.Messages, this, r.FormValue("show"), v.from)
	}
	if run.Children == 0 {
		return in, err
	}
	if in.Progress = d.waited; d.trace.At == nil || d.trace.At.Order != run.Order {
		in.Progress = nil
	}
	pages, low, _ := paged(this, "from", v.from, rowsInInspector, run.Children)
	in.Children = &children{Pager: pages}
	if v.isEarlierAttempt() {
		in.Children.Children, err = c.Ops.ListPastChildren(r.Context(), run, v.shown.EndedAt, low, rowsInInspector, r.FormValue("before"))
	} else {
		in.Children.Children, err = c.Ops.Children(r.Context(), v.head, run, low, rowsInInspector, r.FormValue("before"))
	}
	if in.Children.MoreFailures != "" {
		in.Children.More = this.With("before", in.Children.MoreFailures).String()
	}
	return in, err
}

func partOf(run *ops.Step, part string) value.Value {
	switch {
	case part == "input":
		return run.Input.Value
	case part == "output":
		return run.Output.Value
	case run.Error != nil && run.Error.Step == run.Name:
		return run.Error.Body.Value
	}
	return nil
}

func (c *console) facts(run *ops.Step) (facts []fact) {
	add := func(name, text string) {
		if text != "" {
			facts = append(facts, fact{Name: name, Text: text})
		}
	}
	if !run.StartedAt.IsZero() && (run.Run.IsTimed || !run.Status.Ended()) {
		add("Started", c.instant(run.StartedAt))
		if run.Status.Ended() {
			add("Took", brief(run.EndedAt.Sub(run.StartedAt)))
		} else {
			add("So far", brief(c.now().Sub(run.StartedAt)))
		}
	}
	if !run.Until.IsZero() && !run.Status.Ended() {
		label := "Until"
		if run.Try > 1 && run.Input.Value == nil {
			label = "Next try"
		}
		add(label, c.instant(run.Until))
	}
	if run.Run.FailedChildCount > 0 && run.Run.Masked { // otherwise its output has the count
		add("Failed", number(run.Run.FailedChildCount))
	}
	if run.Reused {
		add("Reused", "from an earlier attempt")
	}
	input, _ := run.Input.Value.(*value.Record)
	output, _ := run.Output.Value.(*value.Record)
	switch op := run.Run.Step.Do.(type) {
	case *plan.Call:
		return append(facts, fact{"Recipe", op.Callee.Name, address{path: "/recipes/" + op.Callee.Name}.String()})
	case *plan.Transaction:
		add("Connection", op.Connection)
	case *plan.Action:
		add("Connection", op.Connection)
		table, _ := input.Get("table").(value.String)
		add("Table", string(table))
		if rows, ok := input.Get("rows").(value.Sequence); ok {
			add("Rows in", number(rows.Len()))
		}
		if rows, ok := output.Get("rows").(value.Sequence); ok {
			add("Rows out", number(rows.Len()))
		}
	case *plan.Assign, *plan.Route:
		return facts // its names are the user's, or its board has the counts
	}
	for name, v := range output.All() {
		if n, ok := v.(value.Int); ok && (name == "count" || strings.HasSuffix(name, "_count")) {
			add(sentence(strings.ReplaceAll(strings.TrimSuffix(name, "_count"), "_", " ")), number(int(n)))
		}
	}
	return facts
}
