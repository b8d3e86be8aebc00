package local

import (
	"context"
	"errors"
	"time"
)

const (
	sweepInterval = 500 * time.Millisecond
	// handoffPollInterval is how soon a server sees the jobs of a command.
	handoffPollInterval = 25 * time.Millisecond
	expiryInterval      = time.Hour
	minShrinkInterval   = 2 * time.Second
)

// Start sweeps until Close. A server also takes over every unfinished job. The
// engine must have every recipe of the project by now.
func (h *Host) Start() {
	ctx, stop := context.WithCancel(context.Background())
	h.stop = stop
	if h.role == Server {
		h.logFailure(ctx, "checking for renamed recipes", h.Engine.Sweeper.ReconcileNames(ctx))
		isRecovered := h.recoverJobs(ctx, true)
		h.backgroundTasks.Go(func() { h.runRecovery(ctx, isRecovered) })
		h.backgroundTasks.Go(func() { h.runExpiry(ctx) })
	}
	h.backgroundTasks.Go(func() { h.runSweeper(ctx) })
}

// ResumeCommandJobs continues the jobs that earlier commands started and did not
// finish, unless a server will. A server that starts later examines every job.
func (h *Host) ResumeCommandJobs(ctx context.Context) {
	if h.processes.serverAlive() {
		return
	}
	notifications, hasCrashed, err := h.processes.reap()
	if hasCrashed || len(notifications) > 0 {
		err = errors.Join(err, h.Engine.Sweeper.RecoverJobs(ctx))
	}
	h.logFailure(ctx, "resuming interrupted jobs", err)
}

// runRecovery takes the jobs of other processes until ctx ends.
func (h *Host) runRecovery(ctx context.Context, isRecovered bool) {
	for checkedAt := time.Now(); h.Engine.Config.Clock.Sleep(ctx, handoffPollInterval) == nil; {
		hasHandoff := isRecovered && h.processes.hasHandoff()
		if hasHandoff && h.BeforeHandoff != nil {
			h.BeforeHandoff()
		}
		if hasHandoff || time.Since(checkedAt) > sweepInterval {
			isRecovered, checkedAt = h.recoverJobs(ctx, !isRecovered), time.Now()
		}
	}
}

// recoverJobs publishes the notifications that other processes handed off. It
// examines every unfinished job if one of them crashed, or with examinesAll.
func (h *Host) recoverJobs(ctx context.Context, examinesAll bool) (ok bool) {
	notifications, hasCrashed, err := h.processes.reap()
	if hasCrashed || examinesAll {
		err = errors.Join(err, h.Engine.Sweeper.RecoverJobs(ctx))
	} else {
		err = errors.Join(err, h.transport.Publish(ctx, notifications...))
	}
	if err != nil { // so that another server retries if this one is stopping
		h.logFailure(ctx, "taking over unfinished jobs", errors.Join(err, h.processes.writeHandoff(nil)))
	}
	return err == nil
}

// runSweeper sweeps until ctx ends, except in a command that runs beside a server.
func (h *Host) runSweeper(ctx context.Context) {
	var shrunkAt time.Time
	hasPurged := false
	for {
		startedAt, interval := time.Now(), sweepInterval
		if h.role == Server || !h.processes.serverAlive() {
			report, err := h.Engine.Sweeper.Sweep(ctx)
			h.logFailure(ctx, "sweeping", errors.Join(err, h.Engine.Connections.CloseIdle()))
			hasPurged = hasPurged || report.Purged > 0
		}
		if hasPurged && time.Since(shrunkAt) > minShrinkInterval {
			h.logFailure(ctx, "shrinking the store", h.store.Shrink())
			hasPurged, shrunkAt = false, time.Now()
		}
		if h.role != Server { // the due jobs of a stopped server stay due, and may be many
			interval = max(interval, 10*time.Since(startedAt))
		}
		if h.Engine.Config.Clock.Sleep(ctx, interval) != nil {
			return
		}
	}
}

// runExpiry deletes the expired rows and blobs that no purge covers, until ctx ends.
func (h *Host) runExpiry(ctx context.Context) {
	for {
		now, err := h.Engine.Sweeper.GetTrustedTime(ctx)
		if err == nil {
			err = errors.Join(h.store.Expire(ctx, now.Time()), h.blobs.Expire(now.Time()))
		}
		h.logFailure(ctx, "deleting expired data", err)
		if h.Engine.Config.Clock.Sleep(ctx, expiryInterval) != nil {
			return
		}
	}
}

func (h *Host) logFailure(ctx context.Context, activity string, err error) {
	if err != nil && ctx.Err() == nil {
		h.Engine.Config.Log.Error("failed while "+activity, "error", err)
	}
}
