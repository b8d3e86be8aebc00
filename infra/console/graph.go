package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// skipped is the state of a step that did not run, and will not.
const skipped job.Status = "skipped"

// graph is a plan as nested lists, which the style sheet draws as a flowchart.
type graph struct {
	Trigger *node
	Steps   []*node
}

type node struct {
	Name, Icon, Detail, Description string
	// State is empty in a recipe's graph.
	State      job.Status
	Took, Link string
	Selected   bool
	Progress   *progress
	// Shape is frame around a loop's steps. Alternatives are a fork, side by side, or a stack if that would be too wide.
	Shape string
	Lanes []lane
	Undo  []*node

	columns int
}

const widestFork = 2

// arrange settles a node's shape and width, once its lanes have theirs.
func (n *node) arrange() {
	total := 0
	n.columns = 1
	for _, lane := range n.Lanes {
		widest := 0
		for _, inner := range lane.Steps {
			widest = max(widest, inner.columns)
		}
		total, n.columns = total+widest, max(n.columns, widest)
	}
	if n.Shape == "fork" && total > widestFork {
		n.Shape = "stack"
	} else {
		n.columns = max(n.columns, total)
	}
}

type lane struct {
	Label string
	Steps []*node
}

// progress is how many of a wait's children have ended.
type progress struct{ Ended, Total int }

// drawing colours a graph by a job's trace. Its zero value draws a recipe.
type drawing struct {
	trace    *ops.Trace
	status   job.Status
	page     address
	selected string
	waited   *progress
	// startedAt is the start of the attempt.
	startedAt, now time.Time
}

// triggerSite stands for the trigger where a step is named. No step has this site.
const triggerSite = "(trigger)"

func (d drawing) graph(plan *plan.Plan) graph {
	start := &node{Name: "Trigger", Icon: triggerIcon(plan), Detail: strings.TrimSpace(plan.Trigger.Kind + " " + plan.Trigger.Topic)}
	if plan.Trigger.Schedule != nil {
		start.Detail = plan.Trigger.Schedule.Describe()
	}
	if d.trace != nil {
		start.Link, start.Selected = d.page.With("step", triggerSite).String(), d.selected == triggerSite
	}
	return graph{start, d.nodes(plan.Steps, d.status.Ended())}
}

// nodes draws a list of steps. If it is settled, those that have not run never will.
func (d drawing) nodes(steps []*plan.Step, settled bool) []*node {
	nodes := make([]*node, len(steps))
	for i, s := range steps {
		n := &node{Name: s.Key, Icon: stepIcon(s), Detail: detailOf(s), Description: s.Description, Shape: "frame"}
		if nodes[i] = n; s.Disabled {
			n.State, n.Detail = skipped, "disabled"
		}
		if d.trace != nil {
			d.colour(n, s, settled)
		}
		over := settled || n.State == skipped || n.State.Ended()
		blocks := s.Do.Blocks()
		choice, isIf := s.Do.(*plan.If)
		if isIf && blocks[len(blocks)-1].Label != "else" {
			blocks = append(blocks, plan.Block{Label: "else"})
		}
		if _, isRoute := s.Do.(*plan.Route); isRoute || len(blocks) > 1 {
			n.Shape = "fork"
		}
		for i, block := range blocks {
			if isIf && block.Label == "elsif" {
				block.Label += " " + clip(60, plan.Source(choice.Branches[i].When))
			}
			notTaken := isIf && n.State != job.Queued && !d.standsIn(block.Steps)
			n.Lanes = append(n.Lanes, lane{block.Label, d.nodes(block.Steps, over || notTaken)})
		}
		n.Undo = d.nodes(s.Undo, over)
		n.arrange()
	}
	return nodes
}

func (d drawing) standsIn(steps []*plan.Step) bool {
	return d.trace != nil && slices.ContainsFunc(steps, func(s *plan.Step) bool {
		tally := d.trace.Tallies[s.Key]
		return tally != nil && !tally.Last().Status.Ended()
	})
}

func (d drawing) colour(n *node, s *plan.Step, settled bool) {
	n.Link, n.Selected = d.page.With("step", s.Key).String(), s.Key == d.selected
	tally, at := d.trace.Tallies[s.Key], d.trace.At
	if tally == nil {
		if n.State = job.Queued; settled || s.Disabled || (at != nil && s.Index < at.Run.Step.Index) {
			n.State = skipped
		}
		return
	}
	n.State = tally.Status()
	last, passes := tally.Last(), 1
	if len(last.Passes) > 0 {
		passes = tally.Runs - tally.Retries
	}
	switch {
	case last.Reused:
		n.Took = "reused"
	case last.Status.Ended() && tally.IsTimed && !last.Ended.Before(d.startedAt):
		n.Took = brief(tally.Took)
	case at != nil && at.Name == s.Key:
		n.Progress = d.waited
	}
	switch {
	case n.Progress != nil:
		n.Detail = fmt.Sprintf("%s of %s ended", number(n.Progress.Ended), number(n.Progress.Total))
	case tally.FailedChildCount > 0:
		n.Detail = fmt.Sprintf("%s of %s failed", number(tally.FailedChildCount), plural(tally.Children, "job"))
	case last.Try > 1 && at != nil && at.Name == s.Key && !at.Until.IsZero():
		n.Detail = fmt.Sprintf("Try %d %s", last.Try, describeDelay(at.Until.Sub(d.now)))
	case passes > 1 && tally.Failed() > 0:
		n.Detail = fmt.Sprintf("%s of %s failed", number(tally.Failed()), plural(passes, "pass"))
	case passes > 1:
		n.Detail = plural(passes, "pass") + " · " + n.Detail
	case tally.Runs > 1:
		n.Detail = plural(tally.Runs, "try") + " · " + n.Detail
	case tally.Children > 1:
		n.Detail = plural(tally.Children, "job") + " · " + n.Detail
	}
}

func describeDelay(delay time.Duration) string {
	if delay < time.Second {
		return "is due"
	}
	return relative(delay)
}

// detailOf says in a few words what a step does.
func detailOf(s *plan.Step) string {
	var about []string
	switch op := s.Do.(type) {
	case *plan.If:
		about = append(about, plan.Source(op.Branches[0].When))
	case *plan.While:
		about = append(about, plan.Source(op.Condition))
	case *plan.Log:
		about = append(about, plan.Source(op.Message))
	case *plan.Fail:
		about = append(about, plan.Source(op.Message))
	case *plan.Sleep:
		about = append(about, plan.Source(op.For))
	case *plan.Call:
		about = append(about, op.Callee.Name)
	case *plan.Publish:
		about = append(about, op.Topic)
	case *plan.Action:
		table, _ := op.Literals.Get("table").(value.String)
		about = append(about, cmp.Or(string(table), op.Connection))
	case *plan.Assign:
		for _, entry := range op.Entries {
			about = append(about, entry.Name)
		}
	case *plan.Wait:
		for _, call := range op.Calls {
			about = append(about, call.Key)
		}
	case *plan.Foreach:
		about = append(about, plan.Source(op.Items))
	case *plan.Route:
		about = append(about, plan.Source(op.Items))
	case *plan.Transaction:
		about = append(about, op.Connection)
	}
	if each := s.GetEach(); each != nil && each.Concurrency != nil {
		about = append(about, plan.Describe(each.Concurrency)+" at once")
	}
	detail := clip(200, strings.Join(slices.DeleteFunc(about, func(part string) bool { return part == "" }), ", "))
	if s.ID != "" {
		detail = strings.TrimSpace(s.Kind + " " + detail)
	} else if strings.Contains(s.Key, detail) { // its name says so already
		detail = fmt.Sprint("line ", s.Line)
	}
	return cmp.Or(s.Description, detail)
}

func stepIcon(s *plan.Step) string {
	switch op := s.Do.(type) {
	case *plan.If, *plan.Route, *plan.Parallel:
		return "branch"
	case *plan.Foreach, *plan.While, *plan.Jump:
		return "loop"
	case *plan.Try, *plan.Transaction:
		return "shield"
	case *plan.Call, *plan.Publish:
		return "call"
	case *plan.Wait, *plan.Sleep, *plan.Callback:
		return "clock"
	case *plan.Log:
		return "lines"
	case *plan.Return, *plan.Respond, *plan.Fail:
		return "flag"
	case *plan.Action:
		if family, _, _ := strings.Cut(s.Kind, "."); slices.Contains([]string{"sql", "table", "csv"}, family) {
			return "data"
		} else if op.Connection != "" || family == "http" {
			return "globe"
		}
	}
	return "braces"
}

func triggerIcon(plan *plan.Plan) string {
	switch t := plan.Trigger; {
	case t.Poll != nil:
		return "data"
	case t.Schedule != nil:
		return "waiting"
	case t.Endpoint != nil:
		return "globe"
	}
	return "bolt"
}
