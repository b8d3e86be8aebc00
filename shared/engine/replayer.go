package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
)

// The replay of a queued or running job runs the pure steps after its last entry
// for at least minUnrecordedSteps, and then for at most maxUnrecordedDuration.
// Those steps may never end, and no timeout or memory limit applies to a replay.
const (
	minUnrecordedSteps    = 16
	maxUnrecordedDuration = 50 * time.Millisecond
)

// replayer runs the interpreter over stored journals, with no effects.
type replayer struct {
	jobs    *jobStore
	plans   *planCatalog
	jobURL  string
	log     *slog.Logger
	ledgers ledgerCache
}

// runWithRecovery calls run, and turns a panic into a failure of the job, so
// that the other jobs in the process continue.
func runWithRecovery(log *slog.Logger, jobID string, run func() *interpreter.Outcome) (outcome *interpreter.Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("panic", "job", jobID, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
			outcome = interpreter.Abort(errPanic)
		}
	}()
	return run()
}

// buildConfig returns the configuration that replays j on program, up to endPosition.
func (r *replayer) buildConfig(ctx context.Context, j *job.Job, program *interpreter.Program, endPosition int) interpreter.Config {
	return interpreter.Config{
		Job: j, Program: program, Journal: journal.Open(ctx, r.jobs.rows, j, endPosition), Values: r.jobs.openValues(ctx, j),
		Effects: interpreter.ReplayOnly{Context: ctx}, JobURL: r.jobURL,
	}
}

// buildAttemptConfig returns the configuration that replays one attempt of j on its own plan.
func (r *replayer) buildAttemptConfig(ctx context.Context, j *job.Job, attempt int) (interpreter.Config, error) {
	view, endPosition, err := j.GetAttempt(attempt)
	if err != nil {
		return interpreter.Config{}, err
	}
	program, err := r.plans.loadProgram(ctx, j.Recipe, view.Plan)
	if err != nil {
		return interpreter.Config{}, err
	}
	config := r.buildConfig(ctx, view, program, endPosition)
	switch {
	case view.Failure != nil && view.Failure.Step == "" && view.Failure.Type != job.TypeSchema:
		// A job that was ended from outside did nothing that its journal does not show.
		config.Effects = interpreter.ReplayOnly{Context: ctx, StopAtEndOf: config.Journal}
	case view.Status == job.Queued || view.Status == job.Running:
		config.Effects = interpreter.ReplayOnly{Context: ctx, StopAtEndOf: config.Journal, MayContinue: r.limitUnrecordedSteps()}
	}
	return config, nil
}

// limitUnrecordedSteps returns a ReplayOnly.MayContinue for one replay.
func (r *replayer) limitUnrecordedSteps() func() bool {
	var stepCount int
	var startedAt job.Instant
	return func() bool {
		stepCount++
		if stepCount <= minUnrecordedSteps {
			startedAt = r.jobs.now()
		}
		return r.jobs.now().Sub(startedAt) <= maxUnrecordedDuration
	}
}

// runReplay returns the machine and its outcome. The error is that of an Aborted outcome.
func (r *replayer) runReplay(config interpreter.Config) (*interpreter.Machine, *interpreter.Outcome, error) {
	machine := interpreter.New(config)
	if err := machine.LoadTrigger(); err != nil {
		return nil, nil, err
	}
	outcome := runWithRecovery(r.log, config.Job.ID, machine.Run)
	if outcome.Is(interpreter.Aborted) {
		return nil, nil, outcome.Cause
	}
	return machine, outcome, nil
}

// verifyReplay returns an *interpreter.MismatchError unless candidate reproduces
// the entries that j's current attempt keeps.
func (r *replayer) verifyReplay(ctx context.Context, j *job.Job, candidate *plan.Plan) error {
	config := r.buildConfig(ctx, j, r.plans.getProgram(candidate), -1)
	recorded, err := r.plans.loadProgram(ctx, j.Recipe, j.Plan)
	if errors.Is(err, errPlanUnusable) { // the entries' step keys and input hashes can still be verified
		recorded, err = config.Program, nil
	}
	if err != nil {
		return err
	}
	config.RecordedPlan = recorded
	machine, outcome, err := r.runReplay(config)
	if err != nil {
		return err
	}
	return machine.CheckJournalConsumed(outcome)
}
