package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// Action is something that a person does to a job.
type Action string

const (
	Cancel Action = "cancel"
	// Restart goes on from the failed step, on the recipe as it is now.
	Restart Action = "restart"
	// RestartOriginal goes on from the failed step, on the recipe that the job started with.
	RestartOriginal  Action = "restart-original"
	RestartBeginning Action = "restart-beginning"
	Repeat           Action = "repeat"
	// Resolve records a step with an unknown outcome as succeeded, and then acts as Restart.
	Resolve Action = "resolve"
)

// Statuses are those of the jobs that the action applies to.
func (a Action) Statuses() []job.Status {
	switch a {
	case Cancel:
		return []job.Status{job.Queued, job.Running, job.Waiting}
	case Repeat:
		return []job.Status{job.Succeeded, job.Failed, job.Cancelled}
	case Resolve:
		return []job.Status{job.Failed}
	}
	return []job.Status{job.Failed, job.Cancelled}
}

// Outcome is what came of an action on one job: the job as it then stood, or an error.
type Outcome struct {
	ID  string
	Job *job.Job
	Err error
}

// Choose lists the jobs that a filter chooses and an action applies to, oldest first.
func (o *Ops) Choose(ctx context.Context, request Request, f Filter) (Selection, error) {
	a, asked := request.Action, f.Statuses
	if f.Statuses = a.Statuses(); len(asked) > 0 {
		f.Statuses = slices.DeleteFunc(f.Statuses, func(s job.Status) bool { return !slices.Contains(asked, s) })
	}
	if len(f.Statuses) == 0 {
		return Selection{}, fmt.Errorf("only a job that is one of %v can be chosen for that", a.Statuses())
	}
	var jobs []*job.Job
	err := o.visitJobs(ctx, f, func(j *job.Job) {
		jobs = append(jobs, &job.Job{ID: j.ID, Parent: j.Parent, Created: j.Created, HasChildren: j.HasChildren, PreviousAttempts: j.PreviousAttempts}) // there may be very many
		if j.HasUnknownOutcome() {
			jobs[len(jobs)-1] = j
		}
	})
	if err != nil {
		return Selection{}, err
	}
	slices.Reverse(jobs)
	return o.buildSelection(ctx, request, jobs)
}

// Among is Choose for jobs that were picked by id. It keeps their order.
func (o *Ops) Among(ctx context.Context, request Request, picked []string) (Selection, error) {
	jobs, err := o.Client.GetJobs(ctx, picked...)
	if err != nil {
		return Selection{}, err
	}
	return o.buildSelection(ctx, request, slices.DeleteFunc(jobs, func(j *job.Job) bool { return j == nil || !slices.Contains(request.Action.Statuses(), j.Status) }))
}

// targets leaves out the jobs that one of the others will run again, as its descendants.
func (o *Ops) targets(ctx context.Context, a Action, jobs []*job.Job) (ids []string, err error) {
	chosen, links := map[string]bool{}, map[string]string{}
	for _, j := range jobs {
		chosen[j.ID], links[j.ID] = true, a.rerunBy(j)
	}
	// The jobs between two chosen ones may not have been chosen.
	for level := jobs; len(level) > 0; {
		var unread []string
		for _, j := range level {
			parent := links[j.ID]
			if _, known := links[parent]; parent != "" && !known && chosen[j.Parent.Root] {
				unread, links[parent] = append(unread, parent), ""
			}
		}
		level = nil
		for page := range slices.Chunk(unread, jobsInRead) {
			parents, err := o.Client.GetJobs(ctx, page...)
			if err != nil {
				return nil, err
			}
			for _, j := range parents {
				if j != nil && (!a.ResumesFromFailedStep() || slices.Contains(a.Statuses(), j.Status)) {
					level, links[j.ID] = append(level, j), a.rerunBy(j)
				}
			}
		}
	}
	for _, j := range jobs {
		above := links[j.ID]
		for above != "" && !chosen[above] {
			above = links[above]
		}
		if above == "" {
			ids = append(ids, j.ID)
		}
	}
	return ids, nil
}

// ResumesFromFailedStep reports whether a is a restart that reuses succeeded steps.
func (a Action) ResumesFromFailedStep() bool { return a == Restart || a == RestartOriginal }

// rerunBy is the id of j's parent, if doing the action to that runs j again. A
// parent that goes on from its failed step resumes only the children that it waits for.
func (a Action) rerunBy(j *job.Job) string {
	p := j.Parent
	if a == Cancel || p == nil || (a.ResumesFromFailedStep() && p.Chunk == "" && len(p.Blocked) == 0) {
		return ""
	}
	return p.Job
}

const (
	actsAtOnce = 64
	jobsInRead = 100
)

// Act is ApplyRequest for an action with default options.
func (o *Ops) Act(ctx context.Context, a Action, ids ...string) []Outcome {
	return o.ApplyRequest(ctx, Request{Action: a}, ids...)
}

// ApplyRequest applies request to each job, and does not wait for any to end. The jobs of
// a recipe with a concurrency of 1 run again in the order given. Once ctx
// ends, the jobs not yet reached are left alone.
func (o *Ops) ApplyRequest(ctx context.Context, request Request, ids ...string) []Outcome {
	outcomes := make([]Outcome, len(ids))
	if err := o.Authorize(ctx, Operation(request.Action)); err != nil {
		for i, id := range ids {
			outcomes[i] = Outcome{ID: id, Err: err}
		}
		return outcomes
	}
	var plans sync.Map // recipe name to its plan, fetched once
	plan := func(name string) (*plan.Plan, error) {
		once, _ := plans.LoadOrStore(name, sync.OnceValues(func() (*plan.Plan, error) { return o.Plan(ctx, name) }))
		return once.(func() (*plan.Plan, error))()
	}
	var group errgroup.Group
	group.SetLimit(actsAtOnce)
	order := make([]*Outcome, len(ids))
	for i, id := range ids {
		outcomes[i].ID, order[i] = id, &outcomes[i]
	}
	if request.Action == Cancel {
		slices.Reverse(order) // so that freeing a slot starts no job that is yet to be cancelled
	}
	for page := range slices.Chunk(order, jobsInRead) {
		for i, j := range o.read(ctx, page) {
			outcome := page[i]
			act := func() error {
				if outcome.Err = ctx.Err(); outcome.Err == nil {
					outcome.Job, outcome.Err = o.act(ctx, request, j, plan)
				}
				return nil
			}
			if j != nil && j.Limit > 0 {
				_ = act()
			} else if j != nil {
				group.Go(act)
			}
		}
	}
	_ = group.Wait() // each error is in its outcome
	o.auditOutcomes(ctx, request, outcomes)
	return outcomes
}

// read gives the job of each outcome, or else puts the reason in it.
func (o *Ops) read(ctx context.Context, outcomes []*Outcome) []*job.Job {
	ids := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		ids[i] = outcome.ID
	}
	jobs, err := o.Client.GetJobs(ctx, ids...)
	if err != nil {
		jobs = make([]*job.Job, len(ids))
	}
	for i, outcome := range outcomes {
		if jobs[i] == nil {
			jobs[i], outcome.Err = o.Client.GetJob(ctx, outcome.ID)
		}
	}
	return jobs
}

func (o *Ops) act(ctx context.Context, request Request, j *job.Job, plan func(string) (*plan.Plan, error)) (next *job.Job, err error) {
	restart := engine.RestartRequest{Mode: job.FromFailed, OnConflict: request.OnConflict, RequestedBy: job.Cause{Kind: job.CauseUser, Name: o.GetPrincipal(ctx).User}.String()}
	restart.ExpectedAttempt = request.Attempts[j.ID]
	switch request.Action {
	case Cancel:
		if err := engine.CheckAttempt(j, restart.ExpectedAttempt); err != nil {
			return nil, err
		}
		return o.Client.CancelJob(ctx, j.ID)
	case Repeat:
		restart.Mode = job.Repeat
	case RestartBeginning:
		restart.Mode = job.FromBeginning
	case Restart, Resolve:
		// Of a removed recipe the engine says more, and names the job.
		restart.CorrectedPlan, err = plan(j.Recipe)
		if err != nil && !errors.Is(err, ErrNoRecipe) {
			return nil, err
		}
	case RestartOriginal:
	default:
		return nil, fmt.Errorf("%q is not something to do to a job", request.Action)
	}
	if request.Action == Resolve {
		next, err = o.Client.ResolveJob(ctx, j.ID, engine.ResolveRequest{
			RequestedBy: restart.RequestedBy, CorrectedPlan: restart.CorrectedPlan, ExpectedAttempt: restart.ExpectedAttempt, Step: request.Step, Output: request.Output,
		})
	} else {
		next, err = o.Client.RestartJob(ctx, j.ID, restart)
	}
	if _, isMismatch := errors.AsType[*interpreter.MismatchError](err); isMismatch {
		advice := "restart it on the original recipe, or restore the recorded steps. A restart from the beginning repeats every effect"
		if request.Action == Resolve {
			advice = "restore the recorded steps in the recipe, and resolve the job again"
		}
		err = fmt.Errorf("job %s cannot go on with %s as it is now: %w; %s", j.ID, j.Recipe, err, advice)
	}
	return next, err
}
