package console

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// view is what a request asks to see of a job.
type view struct {
	head *job.Job
	// attempt counts from 1, and is 0 for the latest.
	attempt int
	shown   ops.Attempt
	focus   ops.Focus
	// from is where a page of children, messages or lines starts.
	from int
	// base is the job's page for this attempt, with no step chosen.
	base address
}

func (v view) isEarlierAttempt() bool {
	return v.attempt > 0 && v.attempt <= len(v.head.PreviousAttempts)
}

func (c *console) view(r *http.Request) (v view, err error) {
	query := r.URL.Query()
	if err := numbers(query, map[string]*int{"attempt": &v.attempt, "run": &v.focus.Run, "from": &v.from}); err != nil {
		return v, err
	}
	v.focus.Step = query.Get("step")
	for _, text := range strings.FieldsFunc(query.Get("pass"), func(r rune) bool { return strings.ContainsRune("[],. ", r) }) {
		pass, err := strconv.Atoi(text)
		if err != nil {
			return v, badRequest("a pass is a number such as 3, or in nested loops [3][0], and not %q", query.Get("pass"))
		}
		v.focus.Passes = append(v.focus.Passes, pass)
	}
	if v.head, err = c.Ops.Client.GetJob(r.Context(), r.PathValue("id")); err != nil {
		return v, err
	}
	if v.shown, err = c.Ops.Describe(r.Context(), v.head).AttemptAt(v.attempt); err != nil {
		return v, refusal{http.StatusNotFound, err}
	}
	v.base = jobAddress(v.head.ID).With("attempt", v.attempt, "view", query.Get("view"))
	return v, nil
}

type jobPage struct {
	Job *ops.Job
	// Shown is the attempt that is shown, and Number its number.
	Shown  ops.Attempt
	Number int
	Took   string
	Base   address
	// Runs are the latest jobs of the same recipe.
	Runs []*ops.Job
	// Deployed is false once its recipe has been removed, and Edited says that it has changed.
	Deployed, Edited, Held bool
	// CurrentPlan is the hash of the recipe as it is now, if that is known.
	CurrentPlan string
	Broken      error
	LogsURL     string
	// Callbacks are the first of those that are pending.
	Callbacks         []pendingCallback
	MoreCallbackCount int

	Graph    *graph
	Timeline *timeline
	// One of these is shown beside them.
	Step     *inspector
	Overview []shownValue
}

func (c *console) job(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	v, err := c.view(r)
	if err != nil {
		return err
	}
	p := &jobPage{Shown: v.shown, Base: v.base, LogsURL: c.logsURL(v.head.Recipe)}
	p.Job, err = c.Ops.Summarize(ctx, v.head)
	if err != nil {
		return err
	}
	if p.Number = cmp.Or(v.attempt, p.Job.Attempt); !v.shown.StartedAt.IsZero() {
		p.Took = brief(cmp.Or(v.shown.EndedAt, c.now()).Sub(v.shown.StartedAt))
	}
	if p.Runs, err = c.recent(ctx, v.head.Recipe); err != nil {
		return err
	}
	callbacks, err := c.listPendingCallbacks(ctx, v.head)
	if err != nil {
		return err
	}
	p.Callbacks, p.MoreCallbackCount = callbacks[:min(len(callbacks), maxShownCallbacks)], max(0, len(callbacks)-maxShownCallbacks)
	control, err := c.Ops.Client.GetControl(ctx)
	if err != nil {
		return err
	}
	p.Held = !v.head.Status.Ended() && control.Blocks(v.head)
	current, _ := c.plan(ctx, v.head.Recipe) // a job outlives its recipe
	p.Deployed, p.Edited = c.Ops.Client.GetPlan(v.head.Recipe) != nil, current != nil && v.head.Plan != "" && current.Hash != v.head.Plan
	if current != nil {
		p.CurrentPlan = current.Hash
	}

	var trace ops.Trace
	trace, p.Broken = c.Ops.Trace(ctx, v.head, v.attempt, v.focus)
	d := drawing{trace: &trace, status: v.shown.Status, page: v.base, selected: triggerSite, startedAt: v.shown.StartedAt, now: c.now()}
	if d.waited, err = c.progress(ctx, trace.At); err != nil {
		return err
	}
	plan := cmp.Or(trace.Plan, current, &plan.Plan{})
	if trace.Chosen != nil {
		v.focus.Step = trace.Chosen.Name
	}
	if s := ops.StepAt(plan, v.focus.Step); s != nil {
		d.selected = s.Key
		p.Step, err = c.inspect(r, v, d, s)
	} else {
		p.Overview, err = c.showInputAndResult(ctx, v, trace)
	}
	if err != nil {
		return err
	}
	if v.base.Get("view") == "timeline" {
		p.Timeline = new(c.timeline(d, v.shown))
	} else {
		p.Graph = new(d.graph(plan))
	}
	shown := page{Template: "job", Title: sentence(v.shown.Status) + " · " + v.head.Recipe, Section: "jobs", Data: p}
	if !v.head.Status.Ended() {
		shown.Refresh = refreshJob
	}
	return c.render(w, r, shown)
}

// progress is that of a wait, and nil for any other step.
func (c *console) progress(ctx context.Context, s *ops.Step) (*progress, error) {
	if s == nil || s.Kind != "wait" || s.Run.Step.Do.(*plan.Wait).IsForCallbacks() {
		return nil, nil
	}
	ended, err := c.Ops.Client.CountEndedChildren(ctx, s.Run.Children)
	return &progress{ended, s.Children}, err
}

// showInputAndResult returns the job's own input, and the result of an attempt that succeeded.
func (c *console) showInputAndResult(ctx context.Context, v view, trace ops.Trace) ([]shownValue, error) {
	event, err := c.Ops.Event(ctx, v.head)
	if err != nil {
		return nil, err
	}
	data := v.base.Under("data").With("view", "")
	values := []shownValue{show("Input", event, data.With("part", "input"))}
	if v.shown.Status != job.Succeeded {
		return values, nil
	}
	result, err := c.loadResult(ctx, v, func() (ops.Trace, error) { return trace, nil })
	return append(values, show("Result", result, data.With("part", "output"))), err
}

// loadResult returns the result of the attempt of v. Only the latest is stored, so an earlier one comes from its trace.
func (c *console) loadResult(ctx context.Context, v view, loadTrace func() (ops.Trace, error)) (value.Value, error) {
	if !v.isEarlierAttempt() {
		whole, err := c.Ops.Whole(ctx, v.head)
		return whole.Result.Value, err
	}
	if v.head.MaskedResult {
		return ops.Masked, nil
	}
	trace, err := loadTrace()
	if trace.Return == nil {
		return nil, err
	}
	return trace.Return.Input.Value, err
}
