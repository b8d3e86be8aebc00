package console

import (
	"context"
	"errors"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

const jobsPerPage = 50

func jobAddress(id string) address { return address{path: "/jobs/" + id} }

// lasting is the context of an action, which closing the page must not leave half done.
func lasting(r *http.Request) context.Context { return context.WithoutCancel(r.Context()) }

type jobsPage struct {
	Recipes  []string
	Statuses []job.Status
	Filter   jobFilter
	// Problems are those of the filter, by parameter.
	Problems ops.FieldErrors
	Jobs     []*ops.Job
	Pager    pager
}

func (c *console) serveJobs(w http.ResponseWriter, r *http.Request) (err error) {
	query, data := r.URL.Query(), &jobsPage{Statuses: job.Statuses}
	data.Recipes, err = c.Ops.Client.ListRecipeNames(r.Context())
	if err != nil {
		return err
	}
	data.Filter, data.Problems = c.parseJobFilter(query)
	var window ops.JobWindow
	countsAll := query.Get("total") == "exact"
	if len(data.Problems) == 0 {
		window, err = c.Ops.BrowseJobs(r.Context(), data.Filter.Filter, query.Get("before"), jobsPerPage, countsAll)
	}
	if errors.Is(err, ops.ErrNoReportColumn) {
		data.Problems["report"] = err.Error()
	} else if err != nil {
		return err
	}
	data.Jobs, err = c.summarizeJobs(r.Context(), window.Jobs)
	if err != nil {
		return err
	}
	first := data.Filter.GetAddress()
	data.Pager = pager{From: window.Offset + 1, To: window.Offset + len(window.Jobs), Total: window.Total.Value, IsLowerBound: window.Total.IsLowerBound}
	if window.Offset > 0 {
		data.Pager.First, data.Pager.Previous = first.String(), first.With("before", window.Previous).String()
	}
	if window.Next != "" {
		data.Pager.Next = first.With("before", window.Next).String()
	}
	p := page{Template: "jobs", Title: "Jobs", Section: "jobs", Data: data}
	if len(data.Problems) > 0 {
		p.Status = http.StatusBadRequest
	} else if data.Filter.isIndexed() && !countsAll {
		p.Refresh = refreshList
	}
	return c.render(w, r, p)
}

// summarizeJobs is ops.Summarize for each record.
func (c *console) summarizeJobs(ctx context.Context, records []*job.Job) ([]*ops.Job, error) {
	jobs := make([]*ops.Job, len(records))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, record := range records {
		group.Go(func() (err error) {
			jobs[i], err = c.Ops.Summarize(ctx, record)
			return err
		})
	}
	return jobs, group.Wait()
}
