package engine

import (
	"context"
	"io"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

const (
	// yieldMargin is reserved before a worker's deadline, to pass the job to a new worker.
	yieldMargin = time.Second
	// maxJobStaleness is the maximum age of the cached job record when an effect starts.
	maxJobStaleness = 20 * time.Millisecond
	// minDeployDuration is the least time from a deploy's update of a function to its deletion of another.
	minDeployDuration = 5 * time.Second
	// rollbackTimeout is added to the timeout of a job while it defers interrupts.
	rollbackTimeout = 24 * time.Hour
)

var cancelledOutcome = &interpreter.Outcome{Kind: interpreter.Cancelled}

// execution is one worker's run of one job, which owns the job's lease and
// writes, or of one of its concurrent branches.
type execution struct {
	ctx     context.Context
	worker  *Worker
	jobs    *jobStore
	job     *job.Job
	program *interpreter.Program
	journal *journal.Journal
	values  *job.Values
	machine *interpreter.Machine
	memo    *interpreter.Memo
	// deadline is the worker's, or zero.
	deadline job.Instant
	// branch is nil for the job's own execution.
	branch *branch
	// storedDeferrals are those of the last suspension.
	storedDeferrals []job.Deferral

	// isUnclaimed is set until the lease has been written.
	isUnclaimed bool
	isInDoubt   bool
	// isResumed is set if an earlier execution started the job.
	isResumed bool
	// isInUndoableEffect is set while a step inside a rollback block may have had an effect, and has no recorded result.
	isInUndoableEffect bool
	// hasProgressed is set once this execution has appended an entry.
	hasProgressed bool
	// isAfterEffect is set between an effect and the next step boundary.
	isAfterEffect bool
	// defersRefresh is set after a sync call. The next effect, or the write that ends the job, finds a cancel.
	defersRefresh bool
	refreshedAt   job.Instant
	needsRefresh  bool
	// hasPendingIntent is set while an action runs whose intent, with any claim, precedes its effect.
	hasPendingIntent bool
	claimedAt        job.Instant
	// workerStartedAt is when the worker began to process the job, with the recipes deployed then.
	workerStartedAt job.Instant
	// polledAt is the end of the last effect or periodic check.
	polledAt job.Instant
	// initialWakeCount is the job's WakeCount at the claim.
	initialWakeCount int
	// indexedColumns are the report columns that already have index rows.
	indexedColumns [][2]string
	// suspension describes the Suspended outcome, if there is one.
	suspension suspension
	memory     memoryMeter
	blobs      trackedBlobs
}

// trackedBlobs records whether a blob has been written.
type trackedBlobs struct {
	store.Blobs
	hasWritten atomic.Bool
}

func (b *trackedBlobs) Put(ctx context.Context, key store.BlobKey, content io.Reader, expires time.Time) error {
	b.hasWritten.Store(true)
	return b.Blobs.Put(ctx, key, content, expires)
}

func (b *trackedBlobs) Copy(ctx context.Context, from, to store.BlobKey, expires time.Time) error {
	b.hasWritten.Store(true)
	return b.Blobs.Copy(ctx, from, to, expires)
}

// isBlobFree reports whether this execution knows that the job owns no blob.
func (e *execution) isBlobFree() bool {
	isOnlyRun := !e.isResumed && len(e.job.PreviousAttempts) == 0
	return e.jobs.isMetered && isOnlyRun && !e.blobs.hasWritten.Load() && e.job.Input.Blob == "" && !e.job.Input.HasReferences
}

func newExecution(ctx context.Context, w *Worker, j *job.Job, program *interpreter.Program, reserved *reservation, onProgress func()) *execution {
	now := w.jobs.now()
	e := &execution{
		ctx: ctx, worker: w, jobs: w.jobs, job: j, program: program,
		journal: journal.Open(ctx, w.jobs.rows, j, -1), values: w.jobs.openValues(ctx, j), memo: new(interpreter.Memo),
		isUnclaimed: true, isInDoubt: j.InDoubt, isResumed: j.Started != 0, storedDeferrals: j.ListDeferrals(),
		refreshedAt: now, polledAt: now, claimedAt: now, initialWakeCount: j.WakeCount, indexedColumns: j.Report,
		memory: memoryMeter{reservation: reserved, polledAt: now},
	}
	e.blobs.Blobs, e.values.Blobs = e.values.Blobs, &e.blobs
	if deadline, ok := ctx.Deadline(); ok {
		e.deadline = job.InstantOf(deadline)
	}
	e.journal.OnAppend = func(entry *journal.Entry) {
		if e.noteProgress(entry) {
			onProgress()
		}
	}
	return e
}

// noteProgress reports whether entry, which has just been appended, advances the job.
func (e *execution) noteProgress(entry *journal.Entry) bool {
	if entry.Kind == journal.KindIntent || entry.Kind == journal.KindDeferred {
		return false
	}
	if entry.Output.Blob != "" { // a large output is worth a measurement
		e.memory.work += minMeasureInterval
	}
	// An effect that was in doubt would have been the first to be recorded after its reads.
	e.isInDoubt, e.hasProgressed = e.isInDoubt && entry.Kind == journal.KindReads, true
	return true
}

func (e *execution) buildEffects() interpreter.Effects {
	if e.worker.wrapEffects != nil {
		return e.worker.wrapEffects(e.job, e.values, liveEffects{e})
	}
	return liveEffects{e}
}

// runSteps runs the interpreter from the job's snapshot, or from its start.
func (e *execution) runSteps() *interpreter.Outcome {
	config := interpreter.Config{Job: e.job, Program: e.program, Journal: e.journal, Values: e.values, Effects: e.buildEffects(), JobURL: e.worker.jobURL, Memo: e.memo}
	if len(e.job.PreviousAttempts) > 0 {
		config.LoadLedger = func() (*journal.Ledger, error) { return e.worker.replayer.loadLedger(e.ctx, e.job, e.program.Plan) }
	}
	e.machine = interpreter.New(config)
	if err := e.machine.LoadTrigger(); err != nil {
		return interpreter.Abort(err)
	}
	if e.job.Report == nil {
		e.job.Report = e.machine.EvaluateReport()
	}
	if halt := e.checkEventFormulas(); halt != nil {
		return halt
	}
	if e.job.HasSnapshot {
		if err := e.loadSnapshot(); err != nil {
			return interpreter.Abort(err)
		}
	}
	return e.machine.Run()
}

// isReplaying reports whether the current step may have run in an earlier execution.
func (e *execution) isReplaying() bool { return e.isResumed && !e.hasProgressed }

func (e *execution) hasUnsavedWrites() bool {
	return e.isUnclaimed || len(e.journal.ListUnsaved()) > 0 || (e.branch != nil && e.branch.isStartUnsaved)
}

// appendReportWrites adds index rows for new report columns. A row is written
// before the record that has its column, so it may be stale but is never missing.
func (e *execution) appendReportWrites(writes []store.Write) []store.Write {
	for _, column := range e.job.Report {
		if !slices.Contains(e.indexedColumns, column) {
			writes = append(writes, store.Write{Row: store.Row{Key: job.BuildReportKey(e.job, column), Version: e.jobs.rows.Nonce(), Expires: e.values.Expires}})
		}
	}
	e.indexedColumns = e.job.Report
	return writes
}

// takeUnsavedWrites returns, in order, the report columns, the claim and the new entries.
func (e *execution) takeUnsavedWrites() []store.Write {
	writes := e.appendReportWrites(make([]store.Write, 0, len(e.journal.ListUnsaved())+4))
	if e.isUnclaimed {
		writes, e.isUnclaimed = append(writes, e.jobs.buildWrite(e.job)), false
	}
	return e.journal.AppendWrites(writes, e.jobs.rows.Nonce, e.values.Expires)
}

// flush makes the claim and every entry durable. It returns store.ErrConflict if another worker wrote first.
func (e *execution) flush() error {
	if !e.hasUnsavedWrites() {
		return nil
	}
	if e.branch != nil {
		_, err := e.branch.submit(false)
		return err
	}
	return e.writeInOrder(e.takeUnsavedWrites())
}

func (e *execution) writeInOrder(writes []store.Write) error {
	rows := e.jobs.rows
	outcomes, err := rows.Write(e.ctx, store.InOrder, writes...)
	// Only this worker knows its effect's result, so it retries through a store outage such as a full disk.
	for err != nil && e.isAfterEffect && !e.worker.isDraining.Load() && e.getTimeLeft() > 0 && rows.Clock.Sleep(e.ctx, time.Second) == nil {
		e.worker.log.Warn("cannot record a step, and will go on trying", "job", e.job.ID, "error", err)
		outcomes, err = rows.Write(e.ctx, store.InOrder, writes...)
	}
	conflictIndex := store.FindConflict(outcomes)
	if conflictIndex < 0 {
		return err
	}
	if writes[conflictIndex].Key != job.BuildRecordKey(e.job.ID) {
		return store.ErrConflict
	}
	// A claim that reported an error may have succeeded, and a notification may have
	// changed the record before the retry. The lease then shows that it is ours.
	current, err := job.DecodeRow(outcomes[conflictIndex].Row)
	if err == nil {
		err = e.adoptRecord(current)
	}
	if err != nil || conflictIndex == len(writes)-1 {
		return err
	}
	return e.writeInOrder(writes[conflictIndex+1:])
}

// refreshJob reads the records of the job and of the ancestors blocked on it,
// and halts if one is cancelled or the lease has a new owner.
func (e *execution) refreshJob() *interpreter.Outcome {
	records, err := e.loadBlockedJobs()
	if err == nil && e.isCancelling(records) && !e.defersInterrupts() {
		return cancelledOutcome
	}
	return interpreter.Abort(err)
}

// loadBlockedJobs returns the records of job.Job.ListBlockedJobs, and adopts the job's own.
func (e *execution) loadBlockedJobs() (records []*job.Job, err error) {
	if e.branch != nil {
		records, err = e.branch.submit(true)
	} else {
		records, err = e.jobs.loadJobs(e.ctx, e.job.ListBlockedJobs()...)
	}
	if err != nil {
		return nil, err
	}
	e.refreshedAt, e.needsRefresh = e.jobs.now(), false
	if e.isUnclaimed {
		return records, nil
	}
	return records, e.adoptRecord(records[0])
}

// isCancelling reports whether a cancel of one of the records from loadBlockedJobs applies to the job.
func (e *execution) isCancelling(records []*job.Job) bool {
	if e.job.IgnoresCallerCancel {
		records = records[:1]
	}
	return slices.ContainsFunc(records, func(j *job.Job) bool { return j != nil && j.Cancelling })
}

// adoptRecord replaces the cached record with current, if that still has this execution's lease.
func (e *execution) adoptRecord(current *job.Job) error {
	if current == nil || current.Lease.Token != e.job.Lease.Token {
		return store.ErrConflict
	}
	if e.branch == nil { // a branch shares the record, and never changes it
		current.Report = e.job.Report
	}
	e.job = current
	return nil
}

// checkInterrupts halts a job that is cancelled, drained, paused or past its
// timeout. It reads the job's record if the cached one is older than maxStaleness.
func (e *execution) checkInterrupts(maxStaleness time.Duration) *interpreter.Outcome {
	switch {
	case e.job.Cancelling && !e.defersInterrupts():
		return cancelledOutcome
	case e.worker.isDraining.Load() || e.branch.isStopping():
		return e.suspendWith(suspension{yields: true})
	case e.isClaimSufficient() && e.hasPendingIntent:
	case e.needsRefresh || e.jobs.now().Sub(e.refreshedAt) > maxStaleness:
		if halt := e.refreshJob(); halt != nil {
			return halt
		}
	}
	isPaused, err := e.worker.controls.isJobPaused(e.ctx, e.job)
	switch {
	case err != nil:
		return interpreter.Abort(err)
	case isPaused:
		return e.suspendWith(suspension{isPaused: true})
	case e.jobs.now() >= e.getJobDeadline():
		return interpreter.NewFatal(newJobTimeoutFailure(e.job))
	}
	return nil
}

// defersInterrupts reports whether a cancel or the job's timeout must wait, so that a rollback is complete.
func (e *execution) defersInterrupts() bool {
	return e.isInUndoableEffect || e.machine.IsInUndoableAction() || e.machine.IsRollingBack()
}

func newJobTimeoutFailure(j *job.Job) *job.Failure {
	return job.NewFailure(action.TypeTimeout, "The job did not end within its timeout of %s", value.FormatDuration(j.Timeout))
}

func (e *execution) getJobDeadline() job.Instant {
	deadline := e.worker.controls.getCached().GetJobDeadline(e.job, e.jobs.now())
	if e.defersInterrupts() {
		return deadline.Add(rollbackTimeout)
	}
	return deadline
}

// flushAndVerifyLease makes everything before an effect durable, and then checks
// for interrupts. For an external effect it also confirms the lease. It returns
// what allowEffect does.
func (e *execution) flushAndVerifyLease(timeout time.Duration, isExternal bool) (time.Duration, *interpreter.Outcome) {
	isClaimSufficient := e.isClaimSufficient()
	if isClaimSufficient {
		e.refreshedAt = e.jobs.now()
	} else if isExternal && e.hasUnsavedWrites() {
		e.needsRefresh = true
	}
	if err := e.flush(); err != nil {
		return 0, interpreter.Abort(err)
	}
	if isClaimSufficient && !isExternal { // a child exists only once, however slow the claim was
		e.refreshedAt = e.jobs.now()
	}
	return e.allowEffect(timeout)
}

// isClaimSufficient reports whether the pending claim makes a read of the job
// unnecessary. Its condition covers the job's own record, but not its ancestors'.
func (e *execution) isClaimSufficient() bool {
	return e.isUnclaimed && (e.job.Parent == nil || len(e.job.Parent.Blocked) == 0)
}

// allowEffect checks for interrupts. It returns the part of timeout that this
// worker can allow, or yields to a new worker.
func (e *execution) allowEffect(timeout time.Duration) (time.Duration, *interpreter.Outcome) {
	if halt := e.checkInterrupts(maxJobStaleness); halt != nil {
		return 0, halt
	}
	timeLeft := e.getTimeLeft()
	if timeLeft < timeout && e.canYield() {
		return 0, e.suspendWith(suspension{yields: true})
	}
	// This worker has only just started, so no other would have more time.
	return min(timeout, max(timeLeft, yieldMargin/2)), nil
}

// canYield reports whether a new worker would get further than this one.
func (e *execution) canYield() bool {
	if e.branch != nil {
		return e.branch.group.hasProgressed.Load()
	}
	return e.hasProgressed || e.machine.HasRunManySteps()
}

// markEffect notes that an effect has just ended.
func (e *execution) markEffect() {
	e.isAfterEffect, e.memory.hasWaited, e.polledAt = true, true, e.jobs.now()
}

// isPollDue reports whether the job has computed or waited for interruptInterval since its last check.
func (e *execution) isPollDue() bool {
	now := e.jobs.now()
	if now.Sub(e.polledAt) < interruptInterval {
		return false
	}
	e.polledAt = now
	return true
}

// getTimeLeft returns how long this worker may continue.
func (e *execution) getTimeLeft() time.Duration {
	if e.deadline == 0 {
		return math.MaxInt64
	}
	return e.deadline.Sub(e.jobs.now()) - yieldMargin
}
