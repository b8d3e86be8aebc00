package ops

import (
	"context"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
)

// QueueDepth counts the jobs of one recipe that are unfinished and hold no worker.
type QueueDepth struct {
	Recipe                    string
	QueuedCount, WaitingCount int
	// OldestQueuedAt is when the oldest queued job was created or restarted, or zero.
	OldestQueuedAt time.Time
}

// MeasureQueues returns the depth of each recipe that is deployed or has had
// jobs. It reads the record of every unfinished job, one page at a time.
func (o *Ops) MeasureQueues(ctx context.Context) ([]QueueDepth, error) {
	names, err := o.Client.ListRecipeNames(ctx)
	if err != nil {
		return nil, err
	}
	depths := make([]QueueDepth, len(names))
	for i, name := range names {
		depth, oldest := QueueDepth{Recipe: name}, job.Instant(0)
		countJob := func(j *job.Job) bool {
			if j.Status == job.Waiting {
				depth.WaitingCount++
			} else {
				depth.QueuedCount, oldest = depth.QueuedCount+1, job.PickEarliest(oldest, j.AttemptCreatedAt)
			}
			return false // so that the page retains no record
		}
		_, err := o.Client.ListJobs(ctx, engine.Filter{Recipes: []string{name}, Statuses: []job.Status{job.Queued, job.Waiting}, Match: countJob})
		if err != nil {
			return nil, err
		}
		depth.OldestQueuedAt = oldest.Time()
		depths[i] = depth
	}
	return depths, nil
}
