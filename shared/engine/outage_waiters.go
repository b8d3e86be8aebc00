package engine

import (
	"context"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// waiter is a parked job and its row.
type waiter struct {
	Notification
	row *store.Row
	// hasFailed is set if the job's own request has failed.
	hasFailed bool
}

// parkJob writes the row by which the suspended job j is woken. It then covers
// a change of the outage that came before that row.
func (s *outageStore) parkJob(ctx context.Context, j *job.Job, step deferredStep) error {
	row := &store.Row{Key: step.waiterKey, Version: s.jobs.rows.Nonce(), Expires: j.WakeAt.Add(job.DedupeWindow).Time()}
	if _, err := s.jobs.rows.Write(ctx, store.InOrder, store.Write{Row: *row}); err != nil {
		return err
	}
	control, err := s.controls.readControl(ctx)
	if err != nil {
		return err
	}
	outage := control.Outages[step.Target]
	if outage.Since != 0 && (outage.Leader != j.ID || step.hasTimer) {
		return nil
	}
	return s.wakeWaiters(ctx, []waiter{{Notification: newNotification(j), row: row}})
}

// findWaiters returns up to count of the jobs that wait for target, from the sort
// key from and then from the first. It wakes the paused jobs that it passes, and drops the ended ones.
func (s *outageStore) findWaiters(ctx context.Context, target, from string, count int) ([]waiter, error) {
	query := store.Query{Partition: job.BuildWaiterKey(target, 0, "").Partition, From: from, Limit: count}
	for {
		rows, err := s.jobs.rows.Query(ctx, query)
		if err != nil || (len(rows) == 0 && query.From == "") {
			return nil, err
		}
		runnable, others, err := s.loadWaiters(ctx, rows)
		if err == nil {
			err = s.wakeWaiters(ctx, others)
		}
		if err != nil || len(runnable) > 0 {
			return runnable[:min(len(runnable), count)], err
		}
		if len(rows) == 0 {
			query.From = ""
		}
		query.Limit = min(2*query.Limit, pageSize)
	}
}

// findNextProbe returns the job that probes after the one with the key previous, if another waits.
// The newest job goes first if it has not tried, since the older ones may all fail for reasons of their own.
func (s *outageStore) findNextProbe(ctx context.Context, target string, previous store.Key) ([]waiter, error) {
	rows, err := s.jobs.rows.Query(ctx, store.Query{Partition: previous.Partition, Reverse: true, Limit: 1})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	newest, _, err := s.loadWaiters(ctx, rows)
	if err != nil || (len(newest) > 0 && !newest[0].hasFailed) {
		return newest, err
	}
	return s.findWaiters(ctx, target, previous.Sort+"\x00", 1)
}

// loadWaiters separates the jobs of rows that can lead from those that have ended, are paused or are running.
func (s *outageStore) loadWaiters(ctx context.Context, rows []*store.Row) (runnable, others []waiter, _ error) {
	if len(rows) == 0 {
		return nil, nil, nil
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = job.ParseSortKey(row.Sort)
	}
	jobs, err := s.jobs.loadJobs(ctx, slices.Compact(slices.Sorted(slices.Values(ids)))...) // a job may have a stale row too
	if err != nil {
		return nil, nil, err
	}
	byID := make(map[string]*job.Job, len(jobs))
	for _, j := range jobs {
		if j != nil && !j.Status.Ended() {
			byID[j.ID] = j
		}
	}
	for i, row := range rows {
		switch j := byID[ids[i]]; {
		case j == nil:
			others = append(others, waiter{row: row})
		case !isParked(j) || s.controls.getCached().Blocks(j):
			others = append(others, waiter{Notification: newNotification(j), row: row})
		default:
			runnable = append(runnable, waiter{newNotification(j), row, j.Deferral.FailedAt != 0})
		}
	}
	return runnable, others, nil
}

// isParked reports whether j waits to be woken. A job that its timer woke keeps its row and its Deferral while it runs.
func isParked(j *job.Job) bool {
	return j != nil && j.Status == job.Waiting && j.Deferral.IsParked
}

// wakeWaiters notifies the jobs and deletes their rows. A job that parks again has a row with another version.
func (s *outageStore) wakeWaiters(ctx context.Context, waiters []waiter) error {
	if len(waiters) == 0 {
		return nil
	}
	var notifications []Notification
	deletes := make([]store.Write, len(waiters))
	for i, w := range waiters {
		deletes[i] = store.Write{Verb: store.Delete, Row: store.Row{Key: w.row.Key}, If: store.IfVersion, Expect: w.row.Version}
		if w.Job != "" {
			notifications = append(notifications, w.Notification)
		}
	}
	// The rows go first, so that the batch's leader does not find its own batch again.
	_, err := s.jobs.rows.Write(ctx, store.Independent, deletes...)
	s.notifier.tryPublish(ctx, notifications...)
	return err
}

// wakeExpiredWaiters wakes the jobs whose outage_timeout has passed, so that their steps fail.
func (s *outageStore) wakeExpiredWaiters(ctx context.Context, target string) error {
	end := job.BuildWaiterKey(target, s.jobs.now(), "")
	for rows, err := range store.Pages(ctx, s.jobs.rows, store.Query{Partition: end.Partition, To: end.Sort, Limit: pageSize}) {
		if err != nil {
			return err
		}
		runnable, others, err := s.loadWaiters(ctx, rows)
		if err == nil {
			err = s.wakeWaiters(ctx, append(runnable, others...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
