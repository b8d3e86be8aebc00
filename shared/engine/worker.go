package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

const (
	// A job with CrashCount >= quarantineCrashCount runs under quarantineMutex, so a
	// process crash increments the CrashCount of one quarantined job only. The job
	// fails at maxCrashCount.
	quarantineCrashCount = 3
	maxCrashCount        = 8
	// resourcePollInterval is how often a job that waits for quarantine or memory tries again.
	resourcePollInterval = 20 * time.Millisecond
)

// ErrDraining is wrapped by the error for a job that a draining Worker did not start.
var ErrDraining = errors.New("this process runs no more jobs")

// Worker claims jobs and runs them.
type Worker struct {
	jobs      *jobStore
	plans     *planCatalog
	controls  *controlStore
	chunks    *chunkStore
	leases    *leaseRegistry
	notifier  *notifier
	scheduler *scheduler
	finalizer *finalizer
	restarter *restarter
	replayer  *replayer
	outages   *outageStore
	names     *nameStore
	ownership *ownership
	memory    *memoryBudget

	goroutines  Goroutines
	connections *Connections
	tables      *table.Store
	lookup      func(context.Context, *plan.Plan, string, []value.Value) (value.Value, error)
	secrets     action.Secrets
	codeRunner  action.CodeRunner
	log         *slog.Logger
	jobURL      string
	callbackURL string
	wrapEffects func(*job.Job, value.Blobs, interpreter.Effects) interpreter.Effects

	quarantineMutex sync.Mutex
	// recursionMutex serializes this process's updates of recursion counts, which would otherwise conflict.
	recursionMutex sync.Mutex
	isDraining     atomic.Bool
}

// Drain makes each running job finish its step and leave the rest to another process.
func (w *Worker) Drain() { w.isDraining.Store(true) }

// HandleInvocation runs the invoked job until it ends or suspends.
func (w *Worker) HandleInvocation(ctx context.Context, invocation Invocation) (_ Reply, err error) {
	j := invocation.Record.job
	if j == nil {
		return Reply{}, errors.New("the invocation has no job record")
	}
	w.controls.adoptIfNewer(invocation.Flags)
	if j.IsInQueue() {
		if err := w.scheduler.createJobs(ctx, []*job.Job{j}); err != nil {
			return Reply{}, err
		}
		w.scheduler.dispatchQueue(ctx, j.GetQueue(), j.ID)
		j, err = w.jobs.loadJob(ctx, j.ID)
		if err != nil {
			return Reply{}, err
		}
	}
	j, err = w.processJob(ctx, j, false)
	if err != nil || j == nil || !j.Status.Ended() {
		return Reply{}, err
	}
	return Reply{Envelope{j}}, nil
}

// HandleNotification runs the notified job if it has work to do. After an error
// the job remains as stored, and a later notification or sweep resumes it.
func (w *Worker) HandleNotification(ctx context.Context, notification Notification) error {
	j, err := w.jobs.loadJob(ctx, notification.Job)
	if err == nil {
		_, err = w.processJob(ctx, j, notification.IsRecovery)
	}
	return err
}

// RegisterWatch stores a watch's token in one of its chunks, and signals the
// token at once if the chunk's children have ended.
func (w *Worker) RegisterWatch(ctx context.Context, chunkReference, token string) error {
	return w.chunks.registerWatch(ctx, chunkReference, token)
}

// processJob advances j as far as possible, and returns its latest record.
func (w *Worker) processJob(ctx context.Context, j *job.Job, isRecovery bool) (*job.Job, error) {
	lease := w.leases.acquireLease(ctx)
	defer w.leases.releaseLease(lease)
	for j != nil {
		var next *job.Job
		var err error
		switch {
		case !w.ownership.ownsJob(j):
			return nil, ErrNotOwned
		case j.Status.Ended():
			return j, w.finalizer.finalizeJob(ctx, j)
		case j.IsInQueue():
			return j, nil
		case j.Lease.Token != lease.Token && w.leases.isLive(j.Lease):
			// The lease holder may be about to suspend on the event that this notification reports.
			next = j.Clone()
			next.WakeCount++
			err = w.jobs.save(ctx, next)
		default:
			next, err = w.claimAndRun(ctx, j, lease, isRecovery)
		}
		if err == nil {
			return next, nil
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, fmt.Errorf("job %s: %w", j.ID, err)
		}
		j, err = w.finalizer.reloadAfterConflict(ctx, j)
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// claimAndRun runs a job that has no live lease.
func (w *Worker) claimAndRun(ctx context.Context, stored *job.Job, lease job.Lease, isRecovery bool) (*job.Job, error) {
	j, startedAt := stored.Clone(), w.jobs.now()
	hasCrashed := j.Lease.Token != 0 && j.Lease.Token != lease.Token
	releaseQuarantine := func() {}
	if hasCrashed {
		if err := w.countCrash(ctx, j); err != nil {
			return nil, err
		}
		if j.CrashCount >= maxCrashCount {
			return w.finalizer.abortJob(ctx, j, job.Failed, job.NewFailure(job.TypeEngine,
				"The job's worker died %d times at the same step; it may need more memory or time", j.CrashCount))
		}
		if j.CrashCount >= quarantineCrashCount {
			if err := w.pollUntil(ctx, w.quarantineMutex.TryLock); err != nil {
				return stored, err
			}
			releaseQuarantine = sync.OnceFunc(w.quarantineMutex.Unlock)
			defer releaseQuarantine()
		}
	}
	if w.plans.isRemoved(j.Recipe) && !j.Cancelling {
		return stored, w.deferToSweeper(ctx, j)
	}
	program, err := w.selectProgram(ctx, j)
	if errors.Is(err, errPlanUnusable) {
		return w.finalizer.abortJob(ctx, j, job.Failed, job.NewFailure(job.TypeEngine, "The job cannot go on, since %v", err))
	}
	if err != nil || program == nil {
		return stored, err
	}

	if w.jobs.now().Sub(j.AttemptCreatedAt) > renewalThreshold {
		control, err := w.controls.getControl(ctx)
		if err == nil {
			err = w.jobs.renewIfBlocked(ctx, j, control)
		}
		if err != nil {
			return nil, err
		}
	}

	reserved := &reservation{blockedJobs: j.ListBlockedJobs()}
	run := newExecution(ctx, w, j, program, reserved, releaseQuarantine)
	run.workerStartedAt = startedAt
	if j.Started == 0 {
		isPaused, err := w.controls.isJobPaused(ctx, j)
		if err != nil {
			return stored, err
		}
		if isPaused && !j.Cancelling {
			return stored, w.controls.deferUnstartedJob(ctx, j)
		}
		if j.Cause.Kind == job.CauseSchedule {
			if err := w.jobs.refreshLastSuccess(ctx, j); err != nil {
				return stored, err
			}
		}
	}
	if err := w.pollUntil(ctx, func() bool { return w.memory.tryResize(reserved, getInputBytes(j)) }); err != nil {
		return stored, err
	}
	defer w.memory.tryResize(reserved, 0)
	if j.Started == 0 {
		j.Started, j.Plan, j.RandomVersion = w.jobs.now(), program.Hash, job.RandomVersion
	}
	// The claim is normally part of the first write. A job that may crash its
	// worker before then is claimed at once, so that the crash is counted.
	claimsEagerly := hasCrashed || isRecovery || j.RedeliveryCount > 0
	j.Due = job.PickEarliest(j.Due, w.jobs.now().Add(deliveryTimeout))
	j.Format, j.Status, j.Lease, j.RedeliveryCount, j.WakeAt = job.Format, job.Running, lease, 0, 0
	if claimsEagerly {
		if err := run.flush(); err != nil {
			return nil, err
		}
	}
	return run.storeOutcome(runWithRecovery(w.log, j.ID, run.runSteps))
}

// pollUntil waits until tryAcquire succeeds. It returns an error if ctx ends or the worker drains.
func (w *Worker) pollUntil(ctx context.Context, tryAcquire func() bool) error {
	for !tryAcquire() {
		if err := w.jobs.rows.Clock.Sleep(ctx, resourcePollInterval); err != nil {
			return err
		}
		if w.isDraining.Load() {
			return ErrDraining
		}
	}
	return nil
}

// deferToSweeper makes j due, since only the sweeper can tell a removed recipe from a renamed one.
func (w *Worker) deferToSweeper(ctx context.Context, j *job.Job) error {
	j.Due = w.jobs.now()
	return w.jobs.save(ctx, j)
}

// countCrash records in j that its last worker crashed.
func (w *Worker) countCrash(ctx context.Context, j *job.Job) error {
	length, err := journal.ReadLength(ctx, w.jobs.rows, j.ID)
	if length != j.CrashPosition {
		j.CrashCount, j.CrashPosition = 0, length
	}
	j.CrashCount, j.HasCrashed = j.CrashCount+1, true
	if j.Cancelling && j.CancelCrashPosition == nil {
		j.CancelCrashPosition = &length
	}
	j.MarkInDoubtIfFormat1()
	return err
}

// selectProgram returns the plan that j continues on, or nil if j has not
// started and this process does not have its recipe.
func (w *Worker) selectProgram(ctx context.Context, j *job.Job) (*interpreter.Program, error) {
	deployed, mayUpgrade := w.plans.getDeployed(j.Recipe), j.UpgradePlan
	j.UpgradePlan = false
	if deployed != nil && (j.Plan == "" || (mayUpgrade && deployed.Hash != j.Plan)) {
		var err error
		if j.Plan != "" {
			err = w.replayer.verifyReplay(ctx, j, deployed)
		}
		if err == nil {
			j.Plan = deployed.Hash
			w.maskPreviousAttempts(ctx, j, deployed)
			return w.plans.getProgram(deployed), w.plans.storePlan(ctx, deployed)
		}
		if convertToJobFailure(err) == nil { // otherwise the job continues on its own plan
			return nil, err
		}
	}
	if j.Plan == "" {
		return nil, nil
	}
	return w.plans.loadProgram(ctx, j.Recipe, j.Plan)
}
