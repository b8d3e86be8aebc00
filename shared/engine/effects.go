package engine

import (
	"errors"
	"math"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxInProcessSleep is the longest sleep during which a job keeps its worker.
	maxInProcessSleep = time.Second
	// maxCancelDelay is how long a resumed job repeats pure steps before it obeys a cancel.
	maxCancelDelay = 2 * time.Second
)

// liveEffects implements interpreter.Effects for a job that a worker is running.
type liveEffects struct{ *execution }

func (l liveEffects) Now() job.Instant { return l.jobs.now() }

func (l liveEffects) CheckInterrupts() *interpreter.Outcome {
	return l.checkInterrupts(maxJobStaleness)
}

func (l liveEffects) Checkpoint() *interpreter.Outcome {
	if !l.hasUnsavedWrites() {
		return nil
	}
	l.memory.hasWaited = true
	return interpreter.Abort(l.flush())
}

func (l liveEffects) Poll() *interpreter.Outcome {
	if halt := l.checkMemory(l.branch == nil); halt != nil {
		return halt
	}
	if err := l.saveMemo(); err != nil {
		return interpreter.Abort(err)
	}
	if l.deadline != 0 && l.machine.GetReplayCost() > 1 && l.getTimeLeft() <= 0 {
		return l.suspendWith(suspension{yields: true, forcesSnapshot: true})
	}
	maxStaleness := maxJobStaleness
	switch {
	case l.isAfterEffect:
		if l.defersRefresh {
			maxStaleness = math.MaxInt64
		}
		l.isAfterEffect, l.defersRefresh = false, false
	case !l.isPollDue():
		return nil
	case l.worker.isDraining.Load():
		return l.suspendWith(suspension{yields: true, forcesSnapshot: true})
	default:
		// The claim makes a long computation visible, and a crash during it count.
		if err := l.flush(); err != nil {
			return interpreter.Abort(err)
		}
		maxStaleness = maxIdleStaleness
	}
	// A replay runs to its end first, since a cancel must find the awaited children.
	if next, err := l.journal.Peek(); next != nil || err != nil {
		return interpreter.Abort(err)
	}
	halt := l.checkInterrupts(maxStaleness)
	if (halt.Is(interpreter.Cancelled) || halt.Is(interpreter.Fatal)) && l.isReplaying() && l.jobs.now().Sub(l.claimedAt) < maxCancelDelay {
		return nil // the job may be replaying towards a sync call, which has no entry yet
	}
	// An earlier worker may have created children that the journal does not name. The
	// job continues to its next effect, so that the pause renews them.
	if halt.Is(interpreter.Suspended) && l.suspension.isPaused && l.isReplaying() {
		return nil
	}
	return halt
}

func (l liveEffects) Log(step *plan.Step, message string) {
	if l.isReplaying() {
		return
	}
	if step.Masked || l.job.Masked {
		message = job.MaskedMessage
	}
	l.worker.log.Info(job.TruncateText(job.RedactTokens(message), job.MaxMessageBytes), "job", l.job.ID, "recipe", l.job.Recipe, "step", step.Key)
}

func (l liveEffects) ReadTable(function string, args []value.Value) (value.Value, *action.Error, *interpreter.Outcome) {
	result, err := l.worker.lookup(l.ctx, l.program.Plan, function, args)
	if rejection, ok := errors.AsType[*action.Error](err); ok {
		return nil, rejection, nil
	}
	return result, nil, interpreter.Abort(err)
}

func (l liveEffects) Sleep(until job.Instant) *interpreter.Outcome {
	if halt := l.checkInterrupts(maxJobStaleness); halt != nil {
		return halt
	}
	remaining := until.Sub(l.jobs.now())
	if remaining > 0 {
		if remaining > min(maxInProcessSleep, l.getTimeLeft()) {
			return l.suspendWith(l.buildWatch(until, false, nil))
		}
		if err := l.flush(); err != nil {
			return interpreter.Abort(err)
		}
		if err := l.jobs.rows.Clock.Sleep(l.ctx, remaining); err != nil {
			return interpreter.Abort(err)
		}
	}
	l.markEffect()
	return nil
}
