package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// RecentFailureWindow is how long a failure stays in the index by end time.
const RecentFailureWindow = 24 * time.Hour

// buildFailureWrite returns the index row of the failed job j. A restart leaves it to expire.
func (s *jobStore) buildFailureWrite(j *job.Job) store.Write {
	expires := j.Ended.Add(min(j.Retention, RecentFailureWindow) + time.Second).Time()
	return store.Write{Row: store.Row{Key: job.BuildFailureKey(j), Version: s.rows.Nonce(), Expires: expires}}
}

// ListRecentFailures returns up to limit of the jobs that failed within
// RecentFailureWindow and have not been restarted, the latest to fail first.
func (c *Client) ListRecentFailures(ctx context.Context, limit int) ([]*job.Job, error) {
	since := c.jobs.now().Add(-RecentFailureWindow)
	// Only the list index has a job that was rejected before it started, or that an earlier release ended.
	newest, err := c.ListJobs(ctx, Filter{Statuses: []job.Status{job.Failed}, Since: since.Time(), Limit: limit})
	if err != nil {
		return nil, err
	}
	failures, isListed := newest.Jobs, map[string]bool{}
	for _, j := range failures {
		isListed[j.ID] = true
	}
	cursors := make([]*indexCursor, job.FailureShardCount)
	for shard := range cursors {
		cursors[shard] = &indexCursor{query: store.Query{Partition: job.BuildFailurePartition(shard), From: since.FormatKey(), Reverse: true}}
	}
	for indexedCount := 0; indexedCount < limit; {
		rows, err := mergeCursors(ctx, c.jobs.rows, cursors, limit)
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			break
		}
		var unreadIDs []string
		for _, row := range rows {
			id := job.ParseSortKey(row.Sort)
			if isListed[id] {
				continue
			}
			isListed[id], unreadIDs = true, append(unreadIDs, id)
		}
		jobs, err := c.GetJobs(ctx, unreadIDs...)
		if err != nil {
			return nil, err
		}
		failures = append(failures, slices.DeleteFunc(jobs, func(j *job.Job) bool { return j == nil || j.Status != job.Failed })...)
		indexedCount = countEndedSince(failures, rows[len(rows)-1].Sort)
	}
	slices.SortFunc(failures, func(a, b *job.Job) int { return cmp.Or(cmp.Compare(b.Ended, a.Ended), cmp.Compare(b.ID, a.ID)) })
	return failures[:min(len(failures), limit)], nil
}

// countEndedSince counts the jobs whose key in the failure index is at least sortKey.
func countEndedSince(jobs []*job.Job, sortKey string) (count int) {
	for _, j := range jobs {
		if job.BuildSortKey(j.Ended, j.ID) >= sortKey {
			count++
		}
	}
	return count
}
