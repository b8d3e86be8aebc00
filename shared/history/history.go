// Package history reconstructs the steps of a job by observing a replay of its journal.
package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// StepRun is one run of one step as users may see it, without masked data.
type StepRun struct {
	// Order numbers an attempt's runs as they start, from 1. Within is the Order
	// of the enclosing block, or 0.
	Order, Within int
	Depth         int
	Step          *plan.Step
	// Iterations are the indexes in the enclosing loops, outermost first.
	Iterations []int
	// RetryCount is the number of failed runs before this one.
	RetryCount int
	Status     job.Status
	// A pure step starts and ends at the job's last recorded time.
	Started, Ended job.Instant
	// Until is the end of a sleep or of a wait's timeout.
	Until         job.Instant
	Input, Output value.Value
	Failure       *job.Failure
	FailureBody   value.Value
	// Log is what a code step printed.
	Log string
	// Children are the jobs that the step created or waits for.
	Children job.ChildSet
	Masked   bool
	// Reused is set if the step ran in an earlier attempt and not in this one.
	Reused bool
	// IsTimed is set if the step, or one inside it, has a journal entry. Only entries record times.
	IsTimed bool
	// FailedChildCount is the number of a wait's children that had failed when it ended.
	FailedChildCount int
	// Messages is set for a route that has started. It is final once the replay has ended.
	Messages *Messages

	hasEntry, isInTransaction bool
}

// Replay replays the attempt of j with that zero-based index, and passes each
// step run to visit as it ends, so a block follows its steps. It returns the
// attempt's plan, or nil if the attempt never started.
func Replay(ctx context.Context, client *engine.Client, j *job.Job, attempt int, visit func(*StepRun)) (*plan.Plan, error) {
	view, _, err := j.GetAttempt(attempt)
	if err != nil || view.Plan == "" {
		return nil, err
	}
	view.Masked, err = IsJobMasked(ctx, client, j)
	if err != nil {
		return nil, err
	}
	addedMasks, err := FindAddedMasks(ctx, client, j, attempt)
	if err != nil {
		return nil, err
	}
	observer := &tracer{
		job: view, visit: visit, attemptStart: j.GetAttemptStart(attempt), latestMessages: map[*plan.Step]*Messages{},
		laterMaskedSteps: addedMasks.Steps, isTainted: addedMasks.HasTrigger,
	}
	recipePlan, err := client.ReplayAttempt(ctx, j, attempt, observer)
	if err != nil && recipePlan != nil {
		err = fmt.Errorf("the history is incomplete: %w", err)
	}
	return recipePlan, err
}

// tracer implements interpreter.Observer.
type tracer struct {
	job      *job.Job
	visit    func(*StepRun)
	runCount int
	stack    []*StepRun

	attemptStart   job.Instant
	latestMessages map[*plan.Step]*Messages
	// failedRun is the run that has just failed, until another starts.
	failedRun *StepRun

	// laterMaskedSteps are masked by a later attempt. This attempt's plan does not say which steps
	// read their data, so the first of them sets isTainted, which masks every run that ends after it.
	laterMaskedSteps []*plan.Step
	isTainted        bool
}

// getCurrentRun returns the innermost open run, or a throwaway one outside any step.
func (t *tracer) getCurrentRun() *StepRun {
	if len(t.stack) == 0 {
		return new(StepRun)
	}
	return t.stack[len(t.stack)-1]
}

func (t *tracer) StepStarted(start interpreter.StepStart) {
	t.runCount, t.failedRun = t.runCount+1, nil
	t.isTainted = t.isTainted || slices.ContainsFunc(t.laterMaskedSteps, func(step *plan.Step) bool { return step.Key == start.Step.Key })
	t.stack = append(t.stack, &StepRun{
		Order: t.runCount, Within: t.getCurrentRun().Order, Depth: len(t.stack), Step: start.Step, Iterations: start.Iterations,
		RetryCount: start.RetryCount, Started: start.Clock, Masked: start.Step.Masked || t.job.Masked || t.isTainted, isInTransaction: start.IsInTransaction,
	})
}

func (t *tracer) InputEvaluated(input value.Value) { t.getCurrentRun().Input = input }

// TimerSet reports the delay before a retry as a run of its own, since the replay halts before that run starts.
func (t *tracer) TimerSet(until job.Instant) {
	failed := t.failedRun
	if failed == nil || t.job.Status.Ended() {
		t.getCurrentRun().Until = until
		return
	}
	t.runCount, t.failedRun = t.runCount+1, nil
	t.visit(&StepRun{
		Order: t.runCount, Within: failed.Within, Depth: failed.Depth, Step: failed.Step, Iterations: failed.Iterations,
		RetryCount: failed.RetryCount + 1, Status: job.Waiting, Started: failed.Ended, Until: until, Masked: failed.Masked,
	})
}

// RouteStopped may update the Messages of a run that has already been visited.
func (t *tracer) RouteStopped(state interpreter.RouteState) {
	if run := t.getCurrentRun(); run.Step == state.Step {
		run.Messages = &Messages{state: state, run: run}
		t.latestMessages[state.Step] = run.Messages
	} else if messages := t.latestMessages[state.Step]; messages != nil {
		messages.state.IsRolledBack, messages.state.PendingUndos = state.IsRolledBack, state.PendingUndos
	}
}

func (t *tracer) ChildrenAssigned(children []job.ChildRange) {
	t.getCurrentRun().Children = job.NewChildSet(children)
}

// EntryApplied gives a run the start time of its first entry, and a call its child.
func (t *tracer) EntryApplied(entry *journal.Entry) {
	run := t.getCurrentRun()
	if run.Step == nil || run.Step.Key != entry.StepKey || entry.Kind == journal.KindCheckpoint {
		return
	}
	if entry.Kind == journal.KindEffect {
		t.ChildrenAssigned(entry.Children)
		run.Log = entry.Log
	}
	if run.Masked && run.Log != "" {
		run.Log = job.MaskedMessage
	}
	if !run.hasEntry {
		run.hasEntry, run.Started = true, job.PickEarliest(entry.StartedAt, entry.EndedAt)
	}
	run.IsTimed = true
	if entry.Kind == journal.KindResults {
		run.FailedChildCount += interpreter.CountFailedResults(entry)
	}
	run.Reused = !run.isInTransaction && (entry.Reused || entry.Attempt < len(t.job.PreviousAttempts))
}

func (t *tracer) StepEnded(output value.Value, outcome *interpreter.Outcome, clock job.Instant) {
	run := t.getCurrentRun()
	t.stack = t.stack[:len(t.stack)-1]
	run.Status, run.Ended, run.Output, run.Masked = job.Succeeded, clock, output, run.Masked || t.isTainted
	t.failedRun = nil
	if outcome.Is(interpreter.Failed) {
		t.failedRun = run
	}
	switch {
	case outcome != nil && outcome.Error != nil:
		run.Status, run.Failure, run.FailureBody = job.Failed, new(outcome.Error.Failure), outcome.Error.Body
		if outcome.Error.Masked || run.Masked {
			run.Failure, run.FailureBody = run.Failure.Mask(), nil
		}
	case outcome.Halts():
		run.Status, run.Ended = t.job.Status, t.job.Ended
		// A restart conflict has no journal entry.
		if failure := t.job.Failure; failure != nil && failure.Type == job.TypeRestartConflict && failure.Step == run.Step.Key && !t.job.Masked {
			run.Failure = failure
		}
	}
	if run.Ended == 0 || run.Ended >= t.attemptStart { // a block may have begun in an earlier attempt
		run.Started = max(run.Started, t.attemptStart)
	}
	if run.IsTimed {
		t.getCurrentRun().IsTimed = true
	}
	if run.Masked {
		run.Input, run.Output = nil, nil
	}
	t.visit(run)
}
