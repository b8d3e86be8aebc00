package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
)

const (
	// interruptInterval is how often a job that waits or computes checks for a drain and its timeout.
	interruptInterval = 100 * time.Millisecond
	// maxIdleStaleness is how often such a job reads its record, for a cancel.
	maxIdleStaleness = 500 * time.Millisecond
)

var errInterrupted = errors.New("the job was interrupted before the effect began")

// effectGate implements action.EffectGate for one run of an action or a
// transaction. The action may call it from any goroutine; until close returns,
// the execution's own goroutine uses the execution only through the gate.
type effectGate struct {
	execution    *execution
	step         *plan.Step
	isIdempotent bool
	access       *targetAccess
	// timeoutContext and blockDeadline bound the run.
	timeoutContext *extendableContext
	blockDeadline  interpreter.Deadline
	// checkInterrupts is called before the effect begins, with the maximum age of the job record.
	checkInterrupts func(maxStaleness time.Duration) *interpreter.Outcome

	mutex              sync.Mutex
	hasBegun, isClosed bool
	// hasResponse and hasAppliedEffect are set by RecordResponse.
	hasResponse, hasAppliedEffect bool
	// isSlowlyPaced is set if a retry would wait long for the rate limit.
	isSlowlyPaced bool
	// halt, once set, replaces the action's result.
	halt *interpreter.Outcome
}

// runUnlessBegun calls check unless the effect has begun, and returns an error if the action must stop.
func (g *effectGate) runUnlessBegun(check func() *interpreter.Outcome) error {
	return g.runCheck(false, check)
}

func (g *effectGate) runCheck(appliesAfterBegin bool, check func() *interpreter.Outcome) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.halt == nil && (!g.hasBegun || appliesAfterBegin) && !g.isClosed {
		g.halt = check()
	}
	if g.halt != nil || g.isClosed {
		return errInterrupted
	}
	return nil
}

// RecordResponse implements action.OutageGate.
func (g *effectGate) RecordResponse(isEffect bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.hasResponse, g.hasAppliedEffect = true, g.hasAppliedEffect || isEffect
}

// GetMaxRetryDelay implements action.OutageGate. An action that has made progress, as in paging, keeps retrying by itself.
func (g *effectGate) GetMaxRetryDelay() (time.Duration, bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	// Deferring closes the intent, so that a crash before the retry leaves no unknown outcome.
	if g.access.isProbe || g.hasIntent() || g.isSlowlyPaced || g.execution.worker.isDraining.Load() {
		return 0, !g.hasResponse && g.access.canWait()
	}
	return maxInProcessSleep, !g.hasResponse && g.access.canWait()
}

// hasIntent reports whether an intent has been written.
func (g *effectGate) hasIntent() bool { return g.hasBegun && !g.isIdempotent }

// Begin implements action.EffectGate.
func (g *effectGate) Begin() error {
	return g.runUnlessBegun(func() *interpreter.Outcome {
		if halt := g.checkInterrupts(maxJobStaleness); halt != nil {
			return halt
		}
		g.hasBegun = true
		if g.isIdempotent {
			return nil
		}
		return interpreter.Abort(g.execution.writeIntent(&journal.Entry{StepKey: g.step.Key}))
	})
}

// claimLater writes the claim if the action has not begun its effect within
// interruptInterval, so that the job shows as running. A virtual clock has no timers.
func (g *effectGate) claimLater() (stop func() bool) {
	timers, ok := g.execution.jobs.rows.Clock.(interface {
		AfterFunc(time.Duration, func()) *time.Timer
	})
	if !ok || !g.execution.isUnclaimed {
		return func() bool { return false }
	}
	return timers.AfterFunc(interruptInterval, func() {
		_ = g.runUnlessBegun(func() *interpreter.Outcome { return interpreter.Abort(g.execution.flush()) }) // close returns the halt
	}).Stop
}

// interruptOnCancel ends the action's context once the job is cancelled, even after the effect has begun.
func (g *effectGate) interruptOnCancel() (stop func() bool) {
	return time.AfterFunc(maxIdleStaleness, func() {
		for g.runCheck(true, g.detectCancel) == nil {
			select {
			case <-g.timeoutContext.Done():
				return
			case <-time.After(maxIdleStaleness):
			}
		}
		g.timeoutContext.finish(context.Canceled)
	}).Stop
}

// detectCancel ignores a failure of the store, which is no reason to end a running effect.
func (g *effectGate) detectCancel() *interpreter.Outcome {
	halt := g.execution.refreshJob()
	if halt.Is(interpreter.Cancelled) {
		return halt
	}
	return nil
}

// close rejects later calls, and returns whether the effect began and any halt.
func (g *effectGate) close() (hasBegun bool, _ *interpreter.Outcome) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.isClosed = true
	return g.hasBegun, g.halt
}

// writeIntent makes intent durable. Its row must be absent, which also fences a
// stale worker. A job's first claim carries the intent for position 0 instead,
// since no other worker can have held the job.
func (e *execution) writeIntent(intent *journal.Entry) error {
	if e.isUnclaimed && !e.isResumed && e.journal.GetPosition() == 0 && len(e.job.PreviousAttempts) == 0 {
		e.job.HasInitialIntent = true
	} else {
		intent.Kind = journal.KindIntent
		e.journal.Append(intent)
	}
	startedAt := e.jobs.now()
	if e.branch != nil && e.deadline != 0 { // a later attempt inherits no intent of a branch
		startedAt = min(startedAt, e.deadline.Add(-leaseSlack))
	}
	if err := e.flush(); err != nil || e.jobs.now().Sub(startedAt) <= leaseSlack {
		return err
	}
	// The write may have outlasted the lease, and the job may since have been
	// restarted as an attempt that skips this worker's entries.
	_, err := e.loadBlockedJobs()
	return err
}

// isOutcomeUnknown reports whether an earlier worker may have begun the next
// effect. hasOpenIntent is set if the journal ends with its intent.
func (e *execution) isOutcomeUnknown(hasOpenIntent bool) bool {
	return hasOpenIntent || e.isInDoubt || (e.job.HasInitialIntent && e.branch == nil && e.journal.GetPosition() == 0)
}

func newInterruptedResult(step *plan.Step) interpreter.Result {
	return interpreter.Result{Failure: newUnknownOutcome(step, "its worker stopped before the step was recorded")}
}

func newUnknownOutcome(step *plan.Step, reason string) *job.Failure {
	return job.NewFailure(action.TypeUnknown, "Outcome unknown: %s, so %s may or may not have happened. "+
		"Check the other system, then use `jobs resolve` if it happened, or `jobs restart` to run it again", reason, step.Key)
}
