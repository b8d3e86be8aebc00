package engine

import (
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

// branch is one concurrent branch in a branchGroup. Each run has an execution of
// its own, which reads and writes the job's rows only through the group.
type branch struct {
	group   *branchGroup
	machine *interpreter.Machine
	signal  Signal
	// execution is the current or last run, and outcome is what that returned.
	execution *execution
	outcome   *interpreter.Outcome
	// isStartUnsaved is set until the branch's KindBranchStarted entry is known to be durable.
	isStartUnsaved bool
	// pollAt is when a suspended branch that awaits another job next runs, and pollInterval is the last delay.
	pollAt       job.Instant
	pollInterval time.Duration
}

// branchRequest asks the group to store a branch's unsaved entries, or to read the job's record.
type branchRequest struct {
	branch *branch
	isRead bool

	// The group sets these under its mutex.
	isDone  bool
	records []*job.Job
	err     error
}

// start runs the branch in a goroutine. deferrals are those of its last suspension.
func (b *branch) start(isResumed bool, deferrals []job.Deferral) {
	parent, now := b.group.parent, b.group.parent.jobs.now()
	e := &execution{
		ctx: parent.ctx, worker: parent.worker, jobs: parent.jobs, job: parent.job, program: parent.program, values: parent.values,
		deadline: parent.deadline, journal: b.machine.GetJournal(), machine: b.machine, memo: parent.memo, branch: b, storedDeferrals: deferrals,
		isResumed: isResumed, refreshedAt: parent.refreshedAt, needsRefresh: b.group.isInterrupted, polledAt: now, claimedAt: now, workerStartedAt: parent.workerStartedAt,
		memory: memoryMeter{reservation: &reservation{blockedJobs: parent.memory.reservation.blockedJobs}, polledAt: now, duration: parent.memory.duration},
	}
	e.journal.OnAppend = func(entry *journal.Entry) {
		if e.noteProgress(entry) && entry.Kind != journal.KindBranches {
			b.noteProgress()
		}
	}
	b.execution, b.isStartUnsaved = e, !isResumed
	b.group.runningCount++
	e.worker.goroutines.Go(func() {
		b.outcome = runWithRecovery(e.worker.log, e.job.ID, func() *interpreter.Outcome { return b.machine.RunBranch(e.buildEffects()) })
		e.worker.memory.tryResize(e.memory.reservation, 0)
		b.group.mutex.Lock()
		b.group.returned = append(b.group.returned, b)
		b.group.mutex.Unlock()
		b.group.signal.Notify()
	})
}

func (b *branch) noteProgress() {
	for ; b != nil; b = b.group.parent.branch {
		b.group.hasProgressed.Store(true)
	}
}

// isStopping reports whether the branch's group, or one around it, is ending this execution.
func (b *branch) isStopping() bool {
	return b != nil && (b.group.isStopping.Load() || b.group.parent.branch.isStopping())
}

// submit blocks until the group has served a request.
func (b *branch) submit(isRead bool) ([]*job.Job, error) {
	g, request := b.group, &branchRequest{branch: b, isRead: isRead}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.requests = append(g.requests, request)
	g.signal.Notify()
	for !request.isDone {
		g.mutex.Unlock()
		b.signal.Wait(0)
		g.mutex.Lock()
	}
	b.isStartUnsaved = b.isStartUnsaved && isRead
	return request.records, request.err
}
