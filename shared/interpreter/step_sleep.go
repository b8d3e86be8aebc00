package interpreter

import (
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

func runSleep(m *Machine, step *plan.Step, operation *plan.Sleep) *Outcome {
	if halt := m.beginRecordedStep(); halt != nil {
		return halt
	}
	input, outcome := m.evaluateInput(step, operation.For)
	if outcome != nil {
		return outcome
	}
	computeEnd, err := parseSleepEnd(m, input)
	if err != nil {
		return m.raiseError(step, job.TypeFormula, err)
	}
	computeEnd, halt := skipIfSlept(m, computeEnd)
	if halt != nil {
		return halt
	}
	until, halt := setTimer(m, step, computeEnd)
	if halt != nil {
		return halt
	}
	timeoutAt := m.Clock.Add(step.Timeout)
	if step.Timeout == 0 || until <= timeoutAt {
		if outcome := waitForTimer(m, step, until); outcome != nil {
			return outcome
		}
		return m.recorder.recordRead(m, journal.Read{Kind: journal.ReadSleep})
	}
	if outcome := waitForTimer(m, step, timeoutAt); outcome != nil {
		return outcome
	}
	return m.raiseRecordedFailure(step, NewTimeoutFailure(step))
}

// skipIfSlept returns a function that ends the sleep at once if an earlier
// attempt completed it before an effect that is reused, and otherwise computeEnd.
func skipIfSlept(m *Machine, computeEnd func(now job.Instant) job.Instant) (func(now job.Instant) job.Instant, *Outcome) {
	next, halt := m.peekEntry()
	if next != nil || halt != nil {
		return computeEnd, halt
	}
	_, hasSlept, halt := findEarlierRead(m, journal.ReadSleep, 0)
	if hasSlept {
		return func(now job.Instant) job.Instant { return now }, nil
	}
	return computeEnd, halt
}

// parseSleepEnd converts a datetime or a duration to a function of the start time.
func parseSleepEnd(m *Machine, input value.Value) (func(now job.Instant) job.Instant, error) {
	end, err := value.TimeType.Conform(input, m.program.Zone)
	if err == nil {
		return func(job.Instant) job.Instant { return job.InstantOf(end.(value.Time).Time) }, nil
	}
	duration, err := value.DurationOf(input)
	return func(now job.Instant) job.Instant { return now.Add(duration) }, err
}

// setTimer records, or replays, the time at which a step's sleep or timeout ends.
func setTimer(m *Machine, step *plan.Step, computeEnd func(now job.Instant) job.Instant) (job.Instant, *Outcome) {
	entry, halt := m.replayEntry(journal.KindTimerSet, step.Key)
	if halt != nil {
		return 0, halt
	}
	if entry != nil {
		return entry.Until, nil
	}
	if halt := m.effects.CheckInterrupts(); halt != nil {
		return 0, halt
	}
	now := m.effects.Now()
	entry = &journal.Entry{Kind: journal.KindTimerSet, StepKey: step.Key, EndedAt: now, Until: computeEnd(now)}
	return entry.Until, m.appendEntry(entry)
}

// waitForTimer waits until a time. The timeout of an enclosing block can end the wait early and fail step.
func waitForTimer(m *Machine, step *plan.Step, until job.Instant) *Outcome {
	return runTimer(m, step, step.Key, until, findBlockDeadline(m))
}

// waitForRetry waits out the delay before step runs again. Only the timeout of an
// enclosing transaction ends it early, since no retry is scheduled past a block's.
func waitForRetry(m *Machine, step *plan.Step) *Outcome {
	outcome := runTimer(m, step, "", m.RetryAt, findTransactionDeadline(m))
	if !outcome.Halts() {
		m.RetryAt = 0
	}
	return outcome
}

func runTimer(m *Machine, step *plan.Step, entryKey string, until job.Instant, deadline Deadline) *Outcome {
	entry, halt := m.replayEntry(journal.KindTimerFired, entryKey)
	if halt != nil {
		return halt
	}
	if entry == nil {
		entry = &journal.Entry{Kind: journal.KindTimerFired, StepKey: entryKey}
		if deadline.At != 0 && deadline.At < until {
			until, entry.Failure = deadline.At, deadline.Failure
		}
		m.observer.TimerSet(until)
		if halt := m.effects.Sleep(until); halt != nil {
			return halt
		}
		entry.EndedAt = max(m.effects.Now(), until)
		if halt := m.appendEntry(entry); halt != nil {
			return halt
		}
	}
	if entry.Failure != nil {
		return m.raiseRecordedFailure(step, entry.Failure)
	}
	return nil
}
