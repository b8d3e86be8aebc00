package ops_test

import (
	"context"
	"errors"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/value"
)

// idle runs no job.
type idle struct{ engine.Transport }

func (idle) Publish(context.Context, ...engine.Notification) error { return nil }

func TestAnInterruptedActionLeavesJobsAlone(t *testing.T) {
	project, findings := recipe.Load(fstest.MapFS{
		recipe.ProjectFile:   {Data: []byte("name: acme")},
		recipe.File("greet"): {Data: []byte("trigger: {function: {}}\nsteps: [{log: hello}]")},
	}, "", action.NewCatalog())
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	e := engine.New(engine.Config{Store: new(memory.Store), Blobs: new(memory.Blobs), Transport: idle{}, Clock: store.SystemClock{}})
	e.Client.Deploy(project.All()...)
	j, err := e.Client.PrepareJob(t.Context(), e.Client.GetPlan("greet"), engine.Event{Input: engine.NewInput(value.NewRecord())})
	if err == nil {
		err = e.Client.StartJobs(t.Context(), j)
	}
	if err != nil {
		t.Fatal(err)
	}
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if outcome := (ops.New(e, "")).Act(interrupted, ops.Cancel, j.ID)[0]; !errors.Is(outcome.Err, context.Canceled) {
		t.Errorf("got %+v", outcome)
	}
	if j, err = e.Client.GetJob(t.Context(), j.ID); err != nil || j.Status != job.Queued {
		t.Errorf("got %+v, %v", j, err)
	}
}
