package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// While a target is down, jobs park: each writes a row in the target's partition
// and suspends. One job, the leader, probes it. After a failed probe the next
// waiting job leads, so that a request that always fails blocks no other. After a
// success the leader releases a batch, whose last job releases one twice as large.
// The sweeper replaces a leader that was lost.

const (
	minProbeInterval = time.Second
	maxProbeInterval = 30 * time.Second
	// A Retry-After is obeyed up to these, since the target may recover sooner, or be replaced.
	maxRetryAfter       = 10 * time.Minute
	maxNewJobRetryAfter = time.Minute
	// leaderTimeout is how long a leader may take before another job replaces it.
	leaderTimeout = 5 * time.Second
	// outageReportDelay is the duration from which an outage is an incident.
	outageReportDelay = 5 * time.Second
	maxReleaseBatch   = pageSize
	// maxOutages bounds the size of the control row. Jobs of further targets retry on their own timers.
	maxOutages = 100
)

// outageStore tracks the unavailable targets and the jobs that wait for them.
type outageStore struct {
	jobs      *jobStore
	controls  *controlStore
	incidents *incidentStore
	notifier  *notifier
	// lastSuccesses has the time of this process's last success with each target, by a hash of its name.
	lastSuccesses [256]atomic.Int64
}

func (s *outageStore) getLastSuccess(target string) *atomic.Int64 {
	return &s.lastSuccesses[job.SelectShard(target, len(s.lastSuccesses))]
}

// modifyOutage applies change to the state of target, which is zero if it has
// none and is deleted if change makes it zero. It reports whether change was stored.
func (s *outageStore) modifyOutage(ctx context.Context, target string, change func(*job.Outage) bool) (_ job.Outage, isChanged bool, _ error) {
	control, err := s.controls.modifyControl(ctx, func(control *job.Control) bool {
		outage, isKnown := control.Outages[target]
		isChanged = (isKnown || len(control.Outages) < maxOutages) && change(&outage)
		switch {
		case !isChanged:
		case outage.Since == 0:
			delete(control.Outages, target)
		case control.Outages == nil:
			control.Outages = map[string]job.Outage{target: outage}
		default:
			control.Outages[target] = outage
		}
		return isChanged
	})
	if err != nil {
		return job.Outage{}, false, err
	}
	return control.Outages[target], isChanged, nil
}

// claimProbe makes jobID the leader if target is down and a probe is due. It returns the current state.
func (s *outageStore) claimProbe(ctx context.Context, target, jobID string, hasWaited bool) (_ job.Outage, isClaimed bool, _ error) {
	return s.modifyOutage(ctx, target, func(outage *job.Outage) bool {
		now := s.jobs.now()
		if !outage.IsDown() || !isProbeDue(*outage, hasWaited, now) {
			return false
		}
		outage.Leader, outage.NextProbeAt, outage.NewJobProbeAt = jobID, now.Add(leaderTimeout), now.Add(leaderTimeout)
		return true
	})
}

func isProbeDue(outage job.Outage, hasWaited bool, now job.Instant) bool {
	return now >= outage.NextProbeAt || (!hasWaited && now >= outage.NewJobProbeAt) || now < outage.Since.Add(-deliveryTimeout) // the clock was set back
}

// failedRequest is a request that found its target unavailable.
type failedRequest struct {
	job *job.Job
	// waiterKey is the row that the job parks under.
	waiterKey store.Key
	failure   *action.Error
	isProbe   bool
}

// recordFailure marks target as down, and after a probe chooses the next leader.
// The returned state is not down if there are too many outages to store.
func (s *outageStore) recordFailure(ctx context.Context, target string, request failedRequest) (job.Outage, error) {
	leader := request.job.ID
	var next []waiter
	if request.isProbe {
		var err error
		next, err = s.findNextProbe(ctx, target, request.waiterKey)
		if err != nil {
			return job.Outage{}, err
		}
		if len(next) > 0 {
			leader = next[0].Job
		}
	}
	isNew := false
	outage, _, err := s.modifyOutage(ctx, target, func(outage *job.Outage) bool {
		isNew = outage.Since == 0
		if outage.IsDown() && !request.isProbe {
			return false
		}
		now, retryAfter := s.jobs.now(), max(request.failure.RetryAfter, minProbeInterval)
		outage.Since, outage.Leader, outage.BatchSize = job.PickEarliest(outage.Since, now), leader, 0
		outage.Recipe, outage.Message = request.job.Recipe, job.TruncateText(request.failure.Message, job.MaxReportBytes)
		outage.NewJobProbeAt = now.Add(min(retryAfter, maxNewJobRetryAfter))
		outage.NextProbeAt = now.Add(max(min(retryAfter, maxRetryAfter), min(now.Sub(outage.Since)/10, maxProbeInterval)))
		return true
	})
	if isNew && err == nil {
		s.notifier.log.Warn("the connection is unavailable, so its jobs wait", "connection", target, "error", request.failure.Message)
	}
	if request.isProbe && err == nil {
		err = cmp.Or(s.wakeWaiters(ctx, next), s.reviewOutage(ctx, target, outage))
	}
	return outage, err
}

// reviewOutage reports an outage that has lasted, and wakes the jobs whose outage_timeout has passed.
func (s *outageStore) reviewOutage(ctx context.Context, target string, outage job.Outage) error {
	if !outage.IsDown() {
		return nil
	}
	if !outage.IsReported && s.jobs.now().Sub(outage.Since) >= outageReportDelay {
		_, isFirst, err := s.modifyOutage(ctx, target, func(outage *job.Outage) bool {
			needsReport := outage.IsDown() && !outage.IsReported
			outage.IsReported = true
			return needsReport
		})
		if isFirst {
			message := fmt.Sprintf("%s is unavailable, and its jobs are waiting: %s", target, outage.Message)
			err = s.incidents.reportIncident(ctx, job.Incident{Kind: job.IncidentConnection, Subject: target, Recipe: outage.Recipe, Message: message})
		}
		if err != nil {
			return err
		}
	}
	return s.wakeExpiredWaiters(ctx, target)
}

// releaseBatch wakes the next batch of waiting jobs if isDue accepts the state of
// target. With no job left it ends the outage.
func (s *outageStore) releaseBatch(ctx context.Context, target string, isDue func(job.Outage) bool) error {
	control, err := s.controls.readControl(ctx)
	if err != nil {
		return err
	}
	before := control.Outages[target]
	if before.Since == 0 || !isDue(before) {
		return nil
	}
	batchSize := min(max(2*before.BatchSize, 2), maxReleaseBatch)
	batch, err := s.findWaiters(ctx, target, "", batchSize)
	if err != nil {
		return err
	}
	after, isChanged, err := s.modifyOutage(ctx, target, func(outage *job.Outage) bool {
		if *outage != before {
			return false
		}
		*outage = job.Outage{}
		if len(batch) > 0 {
			*outage = job.Outage{Since: before.Since, NextProbeAt: s.jobs.now(), Leader: batch[len(batch)-1].Job, BatchSize: batchSize, IsReported: before.IsReported}
		}
		return true
	})
	switch {
	case err != nil:
		return err
	case !isChanged: // the concurrent change may have left this job responsible
		return s.releaseBatch(ctx, target, isDue)
	case len(batch) == 0:
		return s.finishOutage(ctx, target, before)
	}
	// A leader that resumed or was cancelled before it was stored as the leader releases no batch.
	leader, err := s.jobs.loadJob(ctx, after.Leader)
	err = cmp.Or(s.wakeWaiters(ctx, batch), err)
	if err != nil || isParked(leader) {
		return err
	}
	return s.releaseBatch(ctx, target, func(outage job.Outage) bool { return outage == after })
}

// finishOutage follows the deletion of target's state. It wakes the jobs that parked just before it.
func (s *outageStore) finishOutage(ctx context.Context, target string, ended job.Outage) error {
	s.notifier.log.Info("no job waits for the connection any more", "connection", target, "duration", s.jobs.now().Sub(ended.Since).Round(time.Second))
	if ended.IsReported {
		if err := s.incidents.clearIncident(ctx, job.IncidentConnection, target); err != nil {
			return err
		}
	}
	remaining, err := s.findWaiters(ctx, target, "", maxReleaseBatch)
	if err != nil {
		return err
	}
	return s.wakeWaiters(ctx, remaining)
}

// sweepOutages reviews each outage, and advances one whose leader has been silent for leaderTimeout.
func (s *outageStore) sweepOutages(ctx context.Context, control *job.Control) error {
	isLeaderLost := func(outage job.Outage) bool { return isProbeDue(outage, true, s.jobs.now().Add(-leaderTimeout)) }
	var errs []error
	for _, target := range slices.Sorted(maps.Keys(control.Outages)) {
		outage := control.Outages[target]
		errs = append(errs, s.reviewOutage(ctx, target, outage))
		if !isLeaderLost(outage) {
			continue
		}
		next, err := s.findWaiters(ctx, target, "", 1)
		switch {
		case err != nil:
		case outage.IsDown() && len(next) > 0: // the job finds a probe due, and claims it
			err = s.wakeWaiters(ctx, next)
		default:
			err = s.releaseBatch(ctx, target, isLeaderLost)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
