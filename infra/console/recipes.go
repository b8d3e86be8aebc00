package console

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/trigger"
)

const (
	recipesPerPage = 50
	recentJobs     = 12
	readsAtOnce    = 8
	planKeptFor    = 5 * time.Minute
)

type fetchedPlan struct {
	plan *plan.Plan
	at   time.Time
}

// plan is a recipe's whole plan. That of a deployed one costs an invocation, and is kept for a while.
func (c *console) plan(ctx context.Context, name string) (*plan.Plan, error) {
	outline, err := c.Ops.Outline(name)
	if err != nil || !outline.IsOutline() {
		return outline, err
	}
	if kept, ok := c.plans.Load(name); ok && c.now().Sub(kept.(fetchedPlan).at) < planKeptFor {
		return kept.(fetchedPlan).plan, nil
	}
	plan, err := c.Ops.Plan(ctx, name)
	if err == nil {
		c.plans.Store(name, fetchedPlan{plan, c.now()})
	}
	return plan, err
}

// recipeRow is a recipe, and what it has been doing. An invalid recipe that has no plan is given an empty one.
type recipeRow struct {
	ops.Recipe
	// Recent are its latest jobs, newest first.
	Recent           []*ops.Job
	Backlog          ops.Backlog
	Callers, Callees []string
	// Unread is why its plan could not be fetched. Its jobs can still be seen.
	Unread error
}

// The conditions of a recipe that has incidents.
const (
	conditionInvalid = "invalid"
	conditionFailing = "failing"
)

// GetCondition returns conditionInvalid, conditionFailing, or "" if the recipe has no incident.
func (r recipeRow) GetCondition() string {
	if slices.ContainsFunc(r.Incidents, func(incident ops.Incident) bool { return incident.Kind == job.IncidentRecipe }) {
		return conditionInvalid
	}
	if len(r.Incidents) > 0 {
		return conditionFailing
	}
	return ""
}

// HasPlan reports whether the recipe can run.
func (r recipeRow) HasPlan() bool { return r.State != conditionInvalid }

// Path is where a webhook or an API listens.
func (r recipeRow) Path() string {
	switch endpoint := r.Plan.Trigger.Endpoint; {
	case endpoint == nil:
		return ""
	case r.Trigger == job.CauseWebhook:
		return gateway.HooksPath + endpoint.Path
	default:
		return gateway.APIPath + endpoint.Path
	}
}

func (r recipeRow) Icon() string { return triggerIcon(r.Plan) }

// listRecipeRows lists every recipe with its callers and callees.
func (c *console) listRecipeRows(ctx context.Context) ([]*recipeRow, error) {
	recipes, err := c.Ops.Recipes(ctx)
	rows, byName := make([]*recipeRow, len(recipes)), map[string]*recipeRow{}
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, r := range recipes {
		row := &recipeRow{Recipe: r}
		rows[i], byName[r.Name] = row, row
		if !row.HasPlan() {
			row.Plan = new(plan.Plan)
			continue
		}
		group.Go(func() error {
			var plan *plan.Plan
			if plan, row.Unread = c.plan(ctx, r.Name); row.Unread == nil {
				row.Plan, row.Callees = plan, slices.Sorted(maps.Keys(plan.Callees))
			}
			return nil
		})
	}
	_ = group.Wait() // each error is in its row
	for _, row := range rows {
		for _, name := range row.Callees {
			if callee := byName[name]; callee != nil {
				callee.Callers = append(callee.Callers, row.Name)
			}
		}
	}
	return rows, err
}

// readEach calls read concurrently for each of rows. An invalid recipe that has never had a job is no error.
func readEach(ctx context.Context, rows []*recipeRow, read func(context.Context, *recipeRow) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for _, row := range rows {
		group.Go(func() error {
			if err := read(ctx, row); !errors.Is(err, ops.ErrNoRecipe) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *console) readBacklog(ctx context.Context, row *recipeRow) (err error) {
	row.Backlog, err = c.Ops.MeasureBacklog(ctx, row.Name)
	return err
}

func (c *console) readRecentJobs(ctx context.Context, row *recipeRow) (err error) {
	row.Recent, err = c.recent(ctx, row.Name)
	return err
}

func (c *console) recent(ctx context.Context, name string) ([]*ops.Job, error) {
	listed, err := c.Ops.List(ctx, ops.Filter{Recipes: []string{name}}, "", recentJobs)
	return c.describeJobs(ctx, listed.Jobs), err
}

func (c *console) describeJobs(ctx context.Context, heads []*job.Job) []*ops.Job {
	jobs := make([]*ops.Job, len(heads))
	for i, head := range heads {
		jobs[i] = c.Ops.Describe(ctx, head)
	}
	return jobs
}

type recipePage struct {
	*recipeRow
	Graph   graph
	Chart   chart
	Fields  []trigger.FormField
	LogsURL string
}

// serveRecipe shows a recipe, or redirects the name of a directory to its list.
func (c *console) serveRecipe(w http.ResponseWriter, r *http.Request) error {
	ctx, name := r.Context(), strings.TrimSuffix(r.PathValue("name"), "/")
	rows, err := c.listRecipeRows(ctx)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(rows, func(row *recipeRow) bool { return row.Name == name })
	if index < 0 && slices.ContainsFunc(rows, func(row *recipeRow) bool { return isInDirectory(row.Name, name) }) {
		return redirect(w, r, address{path: "/"}.With("dir", name))
	}
	if index < 0 {
		_, err := c.Ops.Outline(name)
		return cmp.Or(err, ops.NoRecipe(name, nil))
	}
	row := rows[index]
	data := recipePage{recipeRow: row, Graph: drawing{}.graph(row.Plan), Fields: trigger.ListFormFields(schemaOf(row.Plan), nil), LogsURL: c.logsURL(name)}
	err = readEach(ctx, rows[index:index+1], func(ctx context.Context, row *recipeRow) (err error) {
		data.Chart, err = c.buildChart(ctx, name, r.FormValue("range"))
		return cmp.Or(err, c.readBacklog(ctx, row), c.readRecentJobs(ctx, row))
	})
	if err != nil {
		return err
	}
	shown := page{Template: "recipe", Title: name, Section: "recipes", Data: data}
	if data.Chart.Range == "" { // a longer range reads too many jobs to refresh
		shown.Refresh = refreshList
	}
	return c.render(w, r, shown)
}

func (c *console) logsURL(name string) string {
	if c.Ops.LogsURL == nil {
		return ""
	}
	return c.Ops.LogsURL(name)
}

// controlNotices has the verb of each control's notice.
var controlNotices = map[string]string{"start": "Started", "stop": "Stopped", "pause": "Paused", "resume": "Resumed"}

// submitControl starts, stops, pauses or resumes a recipe. With no recipe it pauses or resumes the project.
func (c *console) submitControl(_ http.ResponseWriter, r *http.Request) (_ *ops.Receipt, err error) {
	name, do := r.PostFormValue("recipe"), r.PostFormValue("do")
	switch do {
	case "start", "stop":
		err = c.Ops.SetStopped(r.Context(), name, do == "stop")
	case "pause", "resume":
		err = c.Ops.SetPaused(r.Context(), name, do == "pause")
	default:
		err = badRequest("%q is not start, stop, pause or resume", do)
	}
	if err != nil {
		return nil, err
	}
	return newReceipt(back(r), controlNotices[do]+" "+cmp.Or(name, "the project")+"."), nil
}
