package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// minReusableWatchDelay is the remaining time below which an earlier watch with the same name may have fired.
const minReusableWatchDelay = 2 * time.Second

// suspension says how a suspended job resumes.
type suspension struct {
	// until is the latest time to resume.
	until job.Instant
	// watches notify the job. It has more than one only if its branches wait for different things.
	watches []Watch
	// yields asks for a new worker at once, and isPaused for one after a resume.
	yields, isPaused bool
	// awaitsJob is set if the job relies on another job's notification, which may be lost.
	awaitsJob bool
	// awaitsReply is set if the job waits for a callback, whose reply cannot be lost.
	awaitsReply bool
	// forcesSnapshot stores a snapshot however cheap the replay is.
	forcesSnapshot bool
	// deferred are the steps that wait for their connections.
	deferred []deferredStep
}

// deferredStep is a step that waits for its connection. waiterKey is set if the job parks.
type deferredStep struct {
	job.Deferral
	waiterKey store.Key
	hasTimer  bool
}

// getRank orders deferred steps so that a parked one comes first, and among those one with a timer.
func (d deferredStep) getRank() int {
	switch {
	case d.IsParked && d.hasTimer:
		return 0
	case d.IsParked:
		return 1
	}
	return 2
}

func (s *suspension) listDeferrals() (deferrals []job.Deferral) {
	for _, step := range s.deferred {
		deferrals = append(deferrals, step.Deferral)
	}
	return deferrals
}

// merge makes s resume whenever other would. Of the watches that are only timers it keeps the earliest.
func (s *suspension) merge(other suspension) {
	s.until, s.deferred = job.PickEarliest(s.until, other.until), append(s.deferred, other.deferred...)
	s.yields, s.isPaused = s.yields || other.yields, s.isPaused || other.isPaused
	s.awaitsReply = s.awaitsReply || other.awaitsReply
	s.awaitsJob, s.forcesSnapshot = s.awaitsJob || other.awaitsJob, s.forcesSnapshot || other.forcesSnapshot
	for _, watch := range other.watches {
		timerIndex := slices.IndexFunc(s.watches, func(own Watch) bool { return len(own.Chunks) == 0 })
		if len(watch.Chunks) > 0 || timerIndex < 0 {
			s.watches = append(s.watches, watch)
		} else if watch.Deadline.Before(s.watches[timerIndex].Deadline) {
			s.watches[timerIndex] = watch
		}
	}
}

var suspendedOutcome = &interpreter.Outcome{Kind: interpreter.Suspended}

func (e *execution) suspendWith(s suspension) *interpreter.Outcome {
	e.suspension = s
	return suspendedOutcome
}

// buildWatch returns a suspension until a time, or until chunks are complete. Its
// watch has the same name each time the job suspends at this position, so that a
// repeat starts no second one, unless needsNewName says that the last may have fired.
func (e *execution) buildWatch(until job.Instant, needsNewName bool, chunks []string) suspension {
	until = job.PickEarliest(until, e.getJobDeadline())
	return e.buildNamedWatch(until, needsNewName || until.Sub(e.jobs.now()) < minReusableWatchDelay, chunks)
}

// buildTimer is buildWatch for the short, frequent waits of a deferred step. It
// reuses a name until that watch is due, or each repeated notification would add
// a watch. If a clock that is behind loses the notification, the sweeper sends one.
func (e *execution) buildTimer(until job.Instant) suspension {
	until = job.PickEarliest(until, e.getJobDeadline())
	return e.buildNamedWatch(until, until <= e.jobs.now(), nil)
}

func (e *execution) buildNamedWatch(until job.Instant, needsNewName bool, chunks []string) suspension {
	position := strconv.Itoa(e.journal.GetPosition())
	if e.branch != nil {
		position = "b" + job.ComputeDigest(8, position, job.FormatBase32(e.machine.GetBranchID(), 1))
	}
	name := fmt.Sprintf("%s-%d-%s-%s", e.job.ID, len(e.job.PreviousAttempts), position, until.FormatKey())
	if e.job.WatchGeneration > 0 {
		name += "-g" + job.FormatBase32(uint64(e.job.WatchGeneration), 1)
	}
	if needsNewName {
		name += "-" + job.FormatBase32(e.jobs.rows.Nonce(), 13)
	}
	return suspension{until: until, watches: []Watch{{Name: name, Deadline: until.Time(), Chunks: chunks}}}
}

func computeSweepInterval(elapsed time.Duration) time.Duration {
	return min(max(elapsed, deliveryTimeout), maxSweepInterval)
}

// suspendJob stores the job as waiting, and arranges its next notification.
func (e *execution) suspendJob() (*job.Job, error) {
	s := e.suspension
	hasNewSnapshot, err := e.saveSnapshot()
	if err == nil && s.isPaused {
		err = e.worker.controls.indexPausedJob(e.ctx, e.job)
	}
	if err != nil {
		return nil, err
	}
	mustRunAgain := false
	j, _, err := e.releaseLease(func(j *job.Job) (store.Mode, []store.Write) {
		j.HasSnapshot = j.HasSnapshot || hasNewSnapshot
		// A notification that arrived during this execution may report what it waits for.
		mustRunAgain = (j.Cancelling && !e.defersInterrupts()) || (j.WakeCount != e.initialWakeCount && !s.yields)
		if mustRunAgain {
			j.Lease = e.job.Lease
		} else {
			e.markSuspended(j, hasNewSnapshot)
		}
		return store.InOrder, []store.Write{e.jobs.buildWrite(j)}
	})
	switch {
	case err != nil:
		return nil, err
	case mustRunAgain:
		return nil, store.ErrConflict
	case s.yields:
		e.worker.notifier.tryPublish(e.ctx, newNotification(j))
	case s.isPaused:
		e.worker.controls.notifyIfResumed(e.ctx, j)
	default:
		err = e.startWatches(j, s.watches)
	}
	parkedTargets := map[string]bool{}
	for _, step := range s.deferred {
		if step.IsParked && !parkedTargets[step.Target] && err == nil {
			parkedTargets[step.Target], err = true, e.worker.outages.parkJob(e.ctx, j, step)
		}
	}
	return j, err
}

func (e *execution) markSuspended(j *job.Job, hasNewSnapshot bool) {
	s, now := e.suspension, e.jobs.now()
	j.Due = now.Add(deliveryTimeout)
	if hasNewSnapshot || !s.yields { // the job got as far as it could, so it does not cause the crashes
		j.CrashCount = 0
	}
	if s.yields {
		return
	}
	j.Status, j.WakeAt = job.Waiting, job.PickEarliest(s.until, e.getJobDeadline())
	j.Due = j.WakeAt.Add(deliveryTimeout)
	if s.awaitsJob || s.isPaused {
		j.Due = min(j.Due, now.Add(computeSweepInterval(now.Sub(j.AttemptCreatedAt))))
	}
}

// startWatches starts watches for the waiting job j, the earliest last. If that fails, it makes j due for the next sweep.
func (e *execution) startWatches(j *job.Job, watches []Watch) (err error) {
	slices.SortStableFunc(watches, func(a, b Watch) int { return b.Deadline.Compare(a.Deadline) })
	for _, watch := range watches {
		watch.Notification = newNotification(j)
		err = cmp.Or(e.worker.notifier.Watch(e.ctx, watch), err)
	}
	if err == nil {
		return nil
	}
	e.worker.log.Warn("starting a watch failed; the sweeper will notify the job", "job", j.ID, "error", err)
	_, err = e.jobs.updateJob(e.ctx, j, func(j *job.Job) bool {
		j.Due = min(j.Due, e.jobs.now().Add(deliveryTimeout))
		return j.Status == job.Waiting
	})
	return err
}

// saveSnapshot stores the interpreter's state if replaying to it has become costly.
func (e *execution) saveSnapshot() (isSaved bool, _ error) {
	if err := e.machine.RecordReads(); err != nil || (!e.suspension.forcesSnapshot && !e.machine.NeedsSnapshot()) {
		return false, err
	}
	if err := e.flush(); err != nil {
		return false, err
	}
	payload, ok, err := e.machine.StoreSnapshot()
	if !ok {
		return false, err
	}
	err = e.writePayloadRow(job.BuildSnapshotKey(e.job.ID), payload)
	return err == nil, err
}

func (e *execution) loadSnapshot() error {
	row, err := e.jobs.rows.GetRow(e.ctx, job.BuildSnapshotKey(e.job.ID))
	if err != nil || row == nil {
		return err
	}
	payload, err := decodePayloadRow(row)
	if err != nil {
		return err
	}
	return e.machine.RestoreSnapshot(payload)
}
