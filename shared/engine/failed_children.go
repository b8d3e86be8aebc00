package engine

import (
	"context"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// Each failed async child has a row in a partition of its parent, since it may
// fail long after the parent has ended.

// CountFailedChildren counts the async children of j that have failed and have not been restarted.
func (c *Client) CountFailedChildren(ctx context.Context, j *job.Job) (count int, _ error) {
	if !j.HasChildren && (j.Status.Ended() || j.Started == 0) {
		return 0, nil
	}
	for rows, err := range store.Pages(ctx, c.jobs.rows, buildFailedChildrenQuery(j.ID)) {
		if err != nil {
			return 0, err
		}
		count += len(rows)
	}
	return count, nil
}

func buildFailedChildrenQuery(parentID string) store.Query {
	return store.Query{Partition: job.BuildFailedChildKey(parentID, "").Partition, Limit: pageSize}
}

func (s *jobStore) recordFailedChild(ctx context.Context, child *job.Job) error {
	row := store.Row{Key: job.BuildFailedChildKey(child.Parent.Job, child.ID), Version: s.rows.Nonce(), Expires: child.Parent.RetainUntil.Time()}
	_, err := s.rows.Write(ctx, store.InOrder, store.Write{Row: row})
	return err
}

// deleteFailedChildren resets the count of a parent that starts over.
func (s *jobStore) deleteFailedChildren(ctx context.Context, parentID string) error {
	for rows, err := range store.Pages(ctx, s.rows, buildFailedChildrenQuery(parentID)) {
		if err != nil {
			return err
		}
		deletes := make([]store.Write, len(rows))
		for i, row := range rows {
			deletes[i] = buildDelete(row.Key)
		}
		if _, err := s.rows.Write(ctx, store.Independent, deletes...); err != nil {
			return err
		}
	}
	return nil
}
