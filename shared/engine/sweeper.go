package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// maxAbortRedeliveries is how often a cancelled or timed-out job is asked to end
// itself, which records more, before its function is assumed to be broken.
const maxAbortRedeliveries = 3

// Sweeper recovers jobs from lost notifications and crashed workers, and ends
// those that timed out or whose recipe was removed. Every recipe must be deployed.
type Sweeper struct {
	jobs      *jobStore
	plans     *planCatalog
	controls  *controlStore
	leases    *leaseRegistry
	notifier  *notifier
	scheduler *scheduler
	finalizer *finalizer
	alerts    *alerter
	outages   *outageStore
	ownership *ownership
	names     *nameStore
}

// SweepReport describes one sweep. Its JSON is stored in the AWS heartbeat.
type SweepReport struct {
	// Overdue counts the jobs that no notification had advanced, and Oldest is the longest delay.
	Overdue int           `json:"Overdue"`
	Oldest  time.Duration `json:"Oldest"`
	// Purged counts the deleted jobs.
	Purged int `json:"Purged"`
}

// sweep is the state of one call of Sweep.
type sweep struct {
	*Sweeper
	startedAt job.Instant
	control   *job.Control
	// reconciled is the deployment whose names were reconciled, or nil if that failed.
	reconciled *deployment
	report     SweepReport
	// writes give jobs a later due time, and notifications wake the overdue ones.
	// They are sent in batches, since there may be very many.
	writes        []store.Write
	notifications []Notification
	backlogs      map[string]*backlog
}

// Sweep examines every job that is due.
func (s *Sweeper) Sweep(ctx context.Context) (SweepReport, error) {
	current := &sweep{Sweeper: s, startedAt: s.jobs.now(), reconciled: s.plans.deployment.Load(), backlogs: map[string]*backlog{}}
	errs := []error{s.ReconcileNames(ctx)}
	if errs[0] != nil {
		current.reconciled = nil
	}
	control, err := s.controls.getControl(ctx)
	if err != nil {
		return SweepReport{}, err
	}
	current.control = control
	var partitions []string
	for shard := range s.jobs.dueShardCount {
		partitions = append(partitions, job.BuildDuePartition(shard))
	}
	for _, partition := range s.jobs.filterOccupied(ctx, store.ByDue, partitions, s.jobs.now()) {
		errs = append(errs, s.visitDueJobs(ctx, partition, s.jobs.now(), func(j *job.Job) error {
			err := current.sweepJob(ctx, j)
			if len(current.writes) == pageSize {
				err = cmp.Or(current.rescheduleBatch(ctx), err)
			}
			return err
		}), current.rescheduleBatch(ctx))
	}
	errs = append(errs, s.controls.resumeJobs(ctx, control), s.alerts.closeDueGroups(ctx), s.outages.sweepOutages(ctx, control))
	s.scheduler.dispatchAllQueues(ctx)
	current.report.Purged, err = s.purgeExpiredJobs(ctx)
	return current.report, errors.Join(append(errs, err)...)
}

// RecoverJobs notifies every unfinished job that has no live lease. A host that
// keeps notifications in memory calls it after a process has crashed. A restricted
// process recovers only the jobs that commands started.
func (s *Sweeper) RecoverJobs(ctx context.Context) error {
	var errs []error
	for shard := range s.jobs.dueShardCount {
		errs = append(errs, s.visitDueJobs(ctx, job.BuildDuePartition(shard), 0, func(j *job.Job) error {
			if s.ownership.isRestricted() {
				if err := s.adoptIfCommandRun(ctx, j); err != nil {
					return err
				}
			}
			if j.IsInQueue() || s.leases.isLive(j.Lease) || !s.ownership.ownsJob(j) {
				return nil
			}
			return s.notifier.Publish(ctx, Notification{Recipe: j.Recipe, Job: j.ID, IsRecovery: j.Status != job.Waiting})
		}))
	}
	s.scheduler.dispatchAllQueues(ctx)
	return errors.Join(errs...)
}

// visitDueJobs visits the jobs of a due-index partition that are due by dueBy,
// or all if it is zero. It continues past errors, and returns the first.
func (s *Sweeper) visitDueJobs(ctx context.Context, partition string, dueBy job.Instant, visit func(*job.Job) error) error {
	var firstErr error
	for jobs, err := range s.jobs.readIndex(ctx, store.ByDue, partition, dueBy) {
		firstErr = cmp.Or(firstErr, err)
		for _, j := range jobs {
			if j.Due != 0 && (dueBy == 0 || j.Due <= dueBy) {
				firstErr = cmp.Or(firstErr, ignoreConflict(visit(j)))
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return firstErr
}

func ignoreConflict(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

func (s *sweep) rescheduleBatch(ctx context.Context) error {
	writes, notifications := s.writes, s.notifications
	s.writes, s.notifications = nil, nil
	if len(writes) == 0 {
		return nil
	}
	// A write that conflicts belongs to a job that is advancing, and a redundant notification is harmless.
	if _, err := s.jobs.rows.Write(ctx, store.Independent, writes...); err != nil || len(notifications) == 0 {
		return err
	}
	return s.notifier.Publish(ctx, notifications...)
}

func (s *sweep) sweepJob(ctx context.Context, j *job.Job) error {
	key := job.BuildRecordKey(j.ID)
	if slices.ContainsFunc(s.writes, func(write store.Write) bool { return write.Key == key }) {
		return nil // a lagging index may list a job on two pages
	}
	if !s.ownership.ownsJob(j) {
		return nil
	}
	abort := func(status job.Status, failure *job.Failure) error {
		_, err := s.finalizer.abortJob(ctx, j, status, failure)
		return err
	}
	now, isPaused := s.jobs.now(), s.control.Blocks(j)
	hasTimedOut := !isPaused && now >= s.control.GetJobDeadline(j, now)
	switch {
	case j.Status.Ended():
		return s.finalizer.finalizeJob(ctx, j)
	case s.leases.isLive(j.Lease):
		j.Due = max(j.Lease.Until, now.Add(deliveryTimeout))
	case s.names.resolveName(j.Recipe) != j.Recipe:
		return s.names.moveJob(ctx, j, s.names.resolveName(j.Recipe))
	case s.plans.getDeployed(j.Recipe) == nil && s.mayStillExist(j.Recipe) && !j.Cancelling:
		j.Due = now.Add(deliveryTimeout)
	case s.plans.getDeployed(j.Recipe) == nil:
		isNewer, err := s.mayBeOfNewerDeploy(ctx, j)
		if isNewer || err != nil {
			return err // the next sweep decides
		}
		return abort(job.Failed, job.NewFailure(job.TypeEngine, "The recipe %s is no longer deployed", j.Recipe))
	case j.Cancelling && j.RedeliveryCount >= maxAbortRedeliveries:
		return abort(job.Cancelled, nil)
	case hasTimedOut && (j.Started == 0 || j.IsInQueue() || j.RedeliveryCount >= maxAbortRedeliveries):
		return abort(job.Failed, newJobTimeoutFailure(j))
	case j.IsInQueue():
		j.Due = max(s.control.GetJobDeadline(j, now), now.Add(deliveryTimeout))
	case isPaused && !j.Cancelling && j.Status != job.Running: // otherwise a worker first records where the job stands
		j.Due = now.Add(maxSweepInterval)
		if err := s.controls.indexPausedJob(ctx, j); err != nil {
			return err
		}
	case j.Deferral.IsParked && j.Status == job.Waiting && !j.Cancelling && now < j.WakeAt && s.control.Outages[j.Deferral.Target].IsDown():
		j.Due = min(j.WakeAt, now.Add(computeSweepInterval(now.Sub(j.Deferral.Since))))
	default:
		queue, err := s.findBacklog(ctx, j, now)
		if err != nil || (queue != nil && queue.jobCount > maxBacklogRedeliveries) {
			return err
		}
		s.redeliverJob(j, now, queue == nil)
	}
	if !s.leases.isLive(j.Lease) {
		if err := s.jobs.renewIfBlocked(ctx, j, s.control); err != nil {
			return err
		}
	}
	s.writes = append(s.writes, s.jobs.buildWrite(j))
	return nil
}

// mayStillExist reports whether a recipe that is not deployed may be invalid or renamed, rather than removed.
func (s *sweep) mayStillExist(recipe string) bool {
	return s.reconciled != s.plans.deployment.Load() || s.plans.hasUnknownRecipe() || s.names.isSuspected(recipe)
}

// redeliverJob queues another notification for j, with exponential backoff.
func (s *sweep) redeliverJob(j *job.Job, now job.Instant, mayBeOverdue bool) {
	if mayBeOverdue && (j.Status != job.Waiting || now > j.WakeAt) {
		s.report.Overdue++
		s.report.Oldest = max(s.report.Oldest, now.Sub(j.Due)+deliveryTimeout<<min(j.RedeliveryCount, 20)-deliveryTimeout)
	}
	j.Due = now.Add(computeSweepInterval(deliveryTimeout << min(j.RedeliveryCount, 8)))
	j.RedeliveryCount++
	s.notifications = append(s.notifications, newNotification(j))
}

// mayBeOfNewerDeploy reports whether j was created, or moved by a rename, after this sweep
// began. Its recipe may then come from a deploy that this process predates.
func (s *sweep) mayBeOfNewerDeploy(ctx context.Context, j *job.Job) (bool, error) {
	if j.AttemptCreatedAt > s.startedAt && j.AttemptCreatedAt <= s.jobs.now() {
		return true, nil
	}
	control, err := s.controls.readControl(ctx)
	if err != nil {
		return false, err
	}
	for _, rename := range control.Renames {
		if rename.NewName == j.Recipe && rename.At > s.startedAt && rename.At <= s.jobs.now() {
			return true, nil
		}
	}
	return false, nil
}
