package console

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
)

// maxShownCallbacks is the number of pending callbacks that a job's page links to.
const maxShownCallbacks = 3

// pendingCallback is a callback that has no reply, and its job.
type pendingCallback struct {
	*ops.Callback
	Job *job.Job
}

// listPendingCallbacks returns the pending callbacks of jobs, in their order.
func (c *console) listPendingCallbacks(ctx context.Context, jobs ...*job.Job) ([]pendingCallback, error) {
	pendingByJob := make([][]pendingCallback, len(jobs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, j := range jobs {
		if j.Status.Ended() {
			continue
		}
		group.Go(func() error {
			callbacks, err := c.Ops.ListCallbacks(ctx, j)
			for _, callback := range callbacks {
				if callback.Status == job.CallbackPending {
					pendingByJob[i] = append(pendingByJob[i], pendingCallback{callback, j})
				}
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(pendingByJob...), err
}

// listCallbackJobs returns a page of the unfinished jobs of the recipes that have a callback step.
func (c *console) listCallbackJobs(ctx context.Context, rows []*recipeRow, before string) (engine.JobPage, error) {
	filter := ops.Filter{Statuses: ops.Cancel.Statuses()}
	for _, row := range rows {
		if slices.ContainsFunc(row.Plan.All, isCallbackStep) {
			filter.Recipes = append(filter.Recipes, row.Name)
		}
	}
	if len(filter.Recipes) == 0 {
		return engine.JobPage{}, nil
	}
	return c.Ops.List(ctx, filter, before, jobsPerPage)
}

func isCallbackStep(step *plan.Step) bool {
	_, isCallback := step.Do.(*plan.Callback)
	return isCallback
}

// serveCallbacks lists the pending callbacks of one job, or of a page of jobs.
func (c *console) serveCallbacks(w http.ResponseWriter, r *http.Request) error {
	var from int
	if err := numbers(r.URL.Query(), map[string]*int{"from": &from}); err != nil {
		return err
	}
	var jobs engine.JobPage
	rows, err := c.listRecipeRows(r.Context())
	if id := r.FormValue("job"); err == nil && id != "" {
		jobs.Jobs = make([]*job.Job, 1)
		jobs.Jobs[0], err = c.Ops.Client.GetJob(r.Context(), id)
	} else if err == nil {
		jobs, err = c.listCallbackJobs(r.Context(), rows, r.FormValue("before"))
	}
	if err != nil {
		return err
	}
	callbacks, err := c.listPendingCallbacks(r.Context(), jobs.Jobs...)
	if err != nil {
		return err
	}
	pages, low, high := paged(here(r), "from", from, jobsPerPage, len(callbacks))
	return c.render(w, r, page{Template: "callbacks", Title: "Pending callbacks", Section: "jobs", Refresh: refreshList, Data: struct {
		Callbacks []pendingCallback
		Pager     pager
		OlderJobs string
	}{callbacks[low:high], pages, jobs.Next}})
}

type replyPage struct {
	Job      *job.Job
	Callback *ops.Callback
	Form     form
}

func (c *console) newReplyPage(r *http.Request) (*replyPage, error) {
	j, callback, err := c.Ops.GetCallback(r.Context(), r.PathValue("id"), ops.CallbackSelector{ID: r.PathValue("callback")})
	if errors.Is(err, engine.ErrNoCallback) {
		return nil, refusal{http.StatusNotFound, err}
	}
	if err != nil {
		return nil, err
	}
	p := &replyPage{Job: j, Callback: callback}
	p.Form.addFields("", callback.ReplyType, r.PostForm)
	return p, nil
}

func (c *console) renderReplyPage(w http.ResponseWriter, r *http.Request, p *replyPage) error {
	return c.render(w, r, page{Template: "reply", Title: "Reply to " + p.Callback.Step, Section: "jobs", Status: getFormStatus(r), Data: p})
}

func (c *console) serveReplyForm(w http.ResponseWriter, r *http.Request) error {
	p, err := c.newReplyPage(r)
	if err != nil {
		return err
	}
	return c.renderReplyPage(w, r, p)
}

func (c *console) submitReply(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	p, err := c.newReplyPage(r)
	if err != nil {
		return nil, err
	}
	reply := c.readFields(r, p.Form.Fields)
	if p.Form.isValid() {
		_, p.Form.Problem = c.Ops.ReplyToCallback(lasting(r), p.Job.ID, ops.CallbackSelector{ID: p.Callback.ID}, reply)
	}
	if !p.Form.isValid() {
		return nil, c.renderReplyPage(w, r, p)
	}
	return newReceipt(jobAddress(p.Job.ID), "Sent the reply."), nil
}
