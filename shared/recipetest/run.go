package recipetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// The limits of one test.
const (
	maxJobs = 100_000
	maxTime = time.Minute
)

// run is one test as it runs.
type run struct {
	*test
	project *recipe.Project
	engine  *engine.Components
	cancel  context.CancelFunc

	used         map[*source.Node]int
	maskedInputs map[*plan.Step][]value.Value
	jobs         []*job.Job
	logs         []string
	// steps has the runs of the steps that the test expects something of, and ran every step that ran.
	steps    map[*plan.Step][]stepRun
	ran      map[*plan.Step]bool
	failures []Failure
}

type stepRun struct {
	order         int
	input, output value.Value
	masked        bool
}

// outcome is what came of a test's own job.
type outcome struct {
	status               string
	result, error, reply value.Value
	failedCount          int
}

// stop fails the test at once, where no catch can hide it.
func (r *run) stop(line int, message string) {
	if len(r.failures) == 0 {
		r.failures = append(r.failures, Failure{Line: line, Message: message})
	}
	r.cancel()
}

func (t *test) run(ctx context.Context, project *recipe.Project, codeRunner action.CodeRunner) *run {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A deadline would be the engine's to read, as a Lambda's is.
	defer time.AfterFunc(maxTime, cancel).Stop()
	r := &run{
		test: t, project: project, cancel: cancel, used: map[*source.Node]int{},
		maskedInputs: map[*plan.Step][]value.Value{}, steps: map[*plan.Step][]stepRun{}, ran: map[*plan.Step]bool{},
	}
	got, err := r.play(ctx, r.assemble(ctx, codeRunner))
	if err == nil && len(r.failures) == 0 {
		err = r.verify(ctx, got)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the test was interrupted, or ran for more than %s", value.FormatDuration(maxTime))
	}
	if err != nil {
		r.stop(t.line, err.Error())
	}
	return r
}

func (r *run) assemble(ctx context.Context, codeRunner action.CodeRunner) *world {
	w, random, mu := newWorld(ctx, r.now), rand.New(rand.NewPCG(1, 2)), new(sync.Mutex)
	config := engine.Config{
		Store: new(memory.Store), Blobs: new(memory.Blobs), Transport: w, Clock: w, Goroutines: w, Log: slog.New(logs{&r.logs}), Secrets: noSecrets{},
		CodeRunner: codeRunner,
		JobURL:     "https://tadka.test/jobs/", GatewayURL: "https://tadka.test", Process: "test", IsProcessAlive: func(string) bool { return true }, WrapEffects: func(j *job.Job, blobs value.Blobs, live interpreter.Effects) interpreter.Effects {
			return &mockedEffects{Effects: live, ctx: ctx, run: r, job: j, blobs: blobs, world: w}
		},
		Nonce: func() uint64 {
			mu.Lock()
			defer mu.Unlock()
			return random.Uint64()
		},
		OnJobEnded: func(j *job.Job) {
			w.forget(j.ID)
			mu.Lock()
			defer mu.Unlock()
			if r.jobs = append(r.jobs, j); len(r.jobs) > maxJobs {
				r.stop(r.line, fmt.Sprintf("the test made more than %d jobs", maxJobs))
			}
		},
	}
	r.engine = engine.New(config)
	plans := make([]*plan.Plan, len(r.plans))
	for i, plan := range r.plans {
		plans[i] = new(*plan)
		plans[i].Properties = r.props
		if plan.InheritsOnFailure { // a recipe's test should not have to mock the project's handler
			plans[i].OnFailure = nil
		}
	}
	r.engine.Client.Deploy(plans...)
	w.engine = r.engine
	return w
}

func (r *run) openTable(ctx context.Context, name string) (*table.Table, error) {
	return r.engine.Tables.Open(ctx, r.project.Tables, name, r.plan.Zone, r.plan.Retention)
}

// play runs the job and all that it starts.
func (r *run) play(ctx context.Context, w *world) (outcome, error) {
	for name, rows := range r.tables {
		t, err := r.openTable(ctx, name)
		if err == nil {
			_, err = t.Replace(ctx, rows.All())
		}
		if err != nil {
			return outcome{}, fmt.Errorf("in the table %s: %w", name, err)
		}
	}
	plan := r.engine.Client.GetPlan(r.plan.Name)
	event, err := trigger.Sample(plan, r.event, r.now)
	if err != nil {
		return outcome{status: string(job.Failed), error: errorRecord(&job.Failure{Type: job.TypeSchema, Message: err.Error()}, nil)}, nil
	}
	if passes, err := trigger.Passes(trigger.NewHost(r.engine), plan, event); err != nil {
		return outcome{status: string(job.Failed), error: errorRecord(&job.Failure{Type: job.TypeFormula, Message: err.Error()}, nil)}, nil
	} else if !passes {
		return outcome{status: filtered}, nil
	}
	j, err := r.engine.Client.PrepareJob(ctx, plan, engine.Event{Key: "test", Cause: job.Cause{Kind: job.CauseUser, Name: "test"}, Input: engine.NewInput(event)})
	if err == nil {
		err = r.engine.Client.StartJobs(ctx, j)
	}
	if err == nil {
		err = cmp.Or(w.settle(), ctx.Err())
	}
	if err != nil {
		return outcome{}, err
	}
	at := slices.IndexFunc(r.jobs, func(ended *job.Job) bool { return ended.ID == j.ID })
	if at < 0 {
		return outcome{}, errors.New("the job waits for something that never comes")
	}
	got, err := r.outcomeOf(ctx, r.jobs[at])
	return got, cmp.Or(err, r.trace(ctx))
}

func (r *run) outcomeOf(ctx context.Context, j *job.Job) (got outcome, err error) {
	read := func(p job.Payload) value.Value {
		v, readErr := r.engine.Client.LoadValue(ctx, j, p)
		err = cmp.Or(err, readErr)
		return v
	}
	got = outcome{status: string(j.Status), result: read(j.Result), reply: read(j.Reply), failedCount: j.FailedCount}
	if j.Failure != nil {
		got.error = errorRecord(j.Failure, read(j.Failure.Body))
	}
	return got, err
}

func errorRecord(f *job.Failure, body value.Value) *value.Record {
	record := value.NewRecord().Set("type", value.String(f.Type)).Set("message", value.String(f.Message)).Set("step", value.String(f.Step))
	if f.Status != 0 {
		record.Set("status", value.Int(f.Status))
	}
	return record.Set("body", body).Set("line", value.Int(f.Line))
}

// trace replays every job, oldest first, to learn what its steps did.
func (r *run) trace(ctx context.Context) error {
	expected, order := map[*plan.Step]bool{}, 0
	for _, e := range r.expect.steps {
		for _, s := range e.sites {
			expected[s.step] = true
		}
	}
	slices.SortStableFunc(r.jobs, func(a, b *job.Job) int { return cmp.Compare(a.Created, b.Created) })
	for _, j := range r.jobs {
		if _, err := history.Replay(ctx, r.engine.Client, j, len(j.PreviousAttempts), func(s *history.StepRun) {
			if r.ran[s.Step] = true; expected[s.Step] && !s.Reused {
				order++
				r.steps[s.Step] = append(r.steps[s.Step], stepRun{order, s.Input, s.Output, s.Masked})
			}
		}); err != nil {
			return err
		}
	}
	for s, inputs := range r.maskedInputs {
		for i := range min(len(inputs), len(r.steps[s])) {
			if r.steps[s][i].masked {
				r.steps[s][i].input = inputs[i]
			}
		}
	}
	return nil
}

// logs keeps the messages of log steps.
type logs struct{ lines *[]string }

func (logs) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelInfo }
func (l logs) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l logs) WithGroup(string) slog.Handler                  { return l }

func (l logs) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "step" {
			*l.lines = append(*l.lines, record.Message)
		}
	}
	return nil
}
