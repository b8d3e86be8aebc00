package engine

import (
	"context"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// maxBacklogRedeliveries is how many jobs of a backlog one sweep notifies again.
// The others keep their due time, so every sweep checks that the backlog still moves.
const maxBacklogRedeliveries = 100

// backlog is a recipe's jobs whose notifications wait in the transport behind earlier ones.
type backlog struct {
	// reachedAt is the creation of the newest job that is known to have succeeded
	// within deliveryTimeout, or zero if the recipe shows no such progress.
	reachedAt job.Instant
	// jobCount counts the jobs of the backlog that this sweep has seen.
	jobCount int
}

// findBacklog returns the moving backlog that has not reached j yet, or nil.
func (s *sweep) findBacklog(ctx context.Context, j *job.Job, now job.Instant) (*backlog, error) {
	if j.Status != job.Queued || j.Started != 0 || j.Limit > 0 || j.Cancelling || !s.jobs.isMetered {
		return nil, nil
	}
	queue := s.backlogs[j.Recipe]
	if queue == nil {
		entries, err := s.jobs.rows.Query(ctx, store.Query{Index: store.ByListed, Partition: job.BuildListPartition(j.Recipe, job.Succeeded, 0), Reverse: true, Limit: 1})
		if err != nil {
			return nil, err
		}
		newest, err := s.jobs.loadIndexedJobs(ctx, entries)
		if err != nil {
			return nil, err
		}
		queue = new(backlog)
		if len(newest) > 0 && now.Sub(newest[0].Ended) < deliveryTimeout {
			queue.reachedAt = newest[0].Created
		}
		s.backlogs[j.Recipe] = queue
	}
	if queue.reachedAt == 0 || j.AttemptCreatedAt < queue.reachedAt {
		return nil, nil
	}
	queue.jobCount++
	return queue, nil
}
