// Package ops is what people do with recipes and jobs. The command, the console
// and the MCP server all go through it, on either host, and nothing that it
// returns holds masked data.
package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// Ops acts on one environment's jobs.
type Ops struct {
	Client     *engine.Client
	TableStore *table.Store
	Clock      store.Clock
	Log        *slog.Logger
	// User is the principal of a context that has none. See GetPrincipal.
	User      string
	Interface Interface
	// HasRecipeFile, if set, reports whether a recipe exists although it may have no current plan.
	HasRecipeFile func(name string) bool
	// FetchPlan gives a recipe's whole plan, where the engine has only outlines.
	FetchPlan func(ctx context.Context, name string) (*plan.Plan, error)
	// LogsURL, if set, links to the host's own logs of a recipe.
	LogsURL func(recipe string) string
	// TestRemoteConnection, if set, tests a connection from a recipe's own host. It returns the failure, or "".
	TestRemoteConnection func(ctx context.Context, recipe, connection string) string

	components   *engine.Components
	rows         *store.Client
	triggers     *trigger.Host
	localProject atomic.Pointer[localProject]
	// tableUser names the recipe in which the tables were last found.
	tableUser atomic.Value
}

// New returns the operations of user on the engine's jobs and tables.
func New(components *engine.Components, user string) *Ops {
	config := components.Config
	return &Ops{
		Client: components.Client, TableStore: components.Tables, Clock: config.Clock, Log: config.Log, User: user,
		rows: store.NewClient(config.Store, config.Clock, config.Nonce), triggers: trigger.NewHost(components), components: components,
	}
}

// localProject is what was loaded from a project's files. It is zero for a stack.
type localProject struct {
	project      *recipe.Project
	recipeErrors map[string]string
}

// SetLocalProject sets the project that declares the tables, and the error of each invalid recipe by name.
func (o *Ops) SetLocalProject(project *recipe.Project, recipeErrors map[string]string) {
	o.localProject.Store(&localProject{project, recipeErrors})
}

func (o *Ops) getLocalProject() *localProject {
	return cmp.Or(o.localProject.Load(), new(localProject))
}

// GetConsoleSettings returns the console settings of the local project. They are zero for a stack.
func (o *Ops) GetConsoleSettings() recipe.ConsoleSettings {
	return cmp.Or(o.getLocalProject().project, new(recipe.Project)).Console
}

// ErrNoRecipe is wrapped by the error for a name that no recipe has.
var ErrNoRecipe = errors.New("there is no recipe")

// NoRecipe is the error for a name that is not among the known ones.
func NoRecipe(name string, known []string) error {
	return fmt.Errorf("%w %s%s", ErrNoRecipe, name, text.DidYouMean(name, known))
}

// Outline returns a current recipe's plan, which may lack its steps.
func (o *Ops) Outline(name string) (*plan.Plan, error) {
	if plan := o.Client.GetPlan(name); plan != nil {
		return plan, nil
	}
	var names []string
	for _, plan := range o.Client.ListPlans() {
		names = append(names, plan.Name)
	}
	return nil, NoRecipe(name, names)
}

// Plan returns a current recipe's whole plan.
func (o *Ops) Plan(ctx context.Context, name string) (*plan.Plan, error) {
	plan, err := o.Outline(name)
	if err == nil && plan.IsOutline() {
		return o.FetchPlan(ctx, name)
	}
	return plan, err
}

// Input builds the event that a person gives a recipe. Files go in the job's blobs.
type Input = func(value.Blobs) (value.Value, error)

// Run starts a job, even of a stopped recipe, and returns it as it stands once
// it is stored. An event that does not fit the trigger is an error, and no job.
func (o *Ops) Run(ctx context.Context, name string, input Input) (*job.Job, error) {
	if err := o.Authorize(ctx, OperationRun); err != nil {
		return nil, err
	}
	plan, err := o.Outline(name)
	if err != nil {
		return nil, err
	}
	j, err := o.Client.PrepareJob(ctx, plan, engine.Event{
		Cause: job.Cause{Kind: job.CauseUser, Name: o.GetPrincipal(ctx).User},
		Input: func(blobs value.Blobs) (value.Value, error) {
			given, err := input(blobs)
			if err != nil {
				return nil, err
			}
			return trigger.Sample(plan, given, o.Clock.Now())
		},
	})
	if err != nil {
		return nil, err
	}
	// The entry precedes the job, so that a failure to record it cannot make a user run the recipe twice.
	if err := o.appendAuditRow(ctx, AuditEntry{Action: OperationRun, Recipe: name, JobIDs: []string{j.ID}}); err != nil {
		return nil, fmt.Errorf("%s was not run, because the audit log cannot be written: %w", name, err)
	}
	return o.Client.RunJob(ctx, j, runTimeout)
}
