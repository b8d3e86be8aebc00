package engine_test

import (
	"context"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/value"
)

// inMemoryHost has a metered store, and a transport that records notifications and watches.
type inMemoryHost struct {
	engine.Transport
	rows          memory.Store
	blobs         memory.Blobs
	notifications []engine.Notification
	watches       []engine.Watch
}

func (h *inMemoryHost) Watch(_ context.Context, watch engine.Watch) error {
	h.watches = append(h.watches, watch)
	return nil
}

func (h *inMemoryHost) Publish(_ context.Context, notifications ...engine.Notification) error {
	h.notifications = append(h.notifications, notifications...)
	return nil
}

// startProcess returns a new engine on the host's store, with deployed as its only plan.
func (h *inMemoryHost) startProcess(deployed *plan.Plan) *engine.Components {
	process := engine.New(engine.Config{
		Store: &h.rows, Blobs: &h.blobs, Transport: h, IsMetered: true, Concurrency: 1,
		DecodePlan: func(data []byte) (*plan.Plan, error) { return recipe.Decode(data, action.NewCatalog()) },
	})
	process.Client.Deploy(deployed)
	return process
}

// compileReturningRecipe returns the plan of a recipe named orders that returns text.
func compileReturningRecipe(t *testing.T, text string) *plan.Plan {
	t.Helper()
	return compileSteps(t, "- return: {text: "+text+"}\n")
}

// compileSteps returns the plan of a function named orders.
func compileSteps(t *testing.T, steps string, connectors ...action.Connector) *plan.Plan {
	t.Helper()
	project, diagnostics := recipe.Load(fstest.MapFS{
		"functions/project.yaml": {Data: []byte("name: test\n")},
		recipe.File("orders"):    {Data: []byte("trigger: function\nsteps:\n" + steps)},
	}, "", action.NewCatalog(connectors...))
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	return project.Plans["orders"]
}

// queueJob stores a job of the deployed plan, and returns its id.
func queueJob(t *testing.T, process *engine.Components) string {
	t.Helper()
	prepared, err := process.Client.PrepareJob(t.Context(), process.Client.GetPlan("orders"), engine.Event{Input: engine.NewInput(value.NewRecord())})
	requireNoError(t, err)
	requireNoError(t, process.Client.StartJobs(t.Context(), prepared))
	return prepared.ID
}

// runQueuedJob delivers the notification of job id, and returns the job, which must succeed.
func runQueuedJob(t *testing.T, process *engine.Components, id string) *job.Job {
	t.Helper()
	requireNoError(t, process.Worker.HandleNotification(t.Context(), engine.Notification{Recipe: "orders", Job: id}))
	ended, err := process.Client.GetJob(t.Context(), id)
	requireNoError(t, err)
	if ended.Status != job.Succeeded {
		t.Fatalf("job %s is %s, expected succeeded", id, ended.Status)
	}
	return ended
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
