package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

// The bounds of the interval at which AwaitJob polls for a job that another process runs.
const (
	minPollInterval = 20 * time.Millisecond
	maxPollInterval = 500 * time.Millisecond
)

// endWaiters passes the jobs that end in this process to the goroutines that await them.
type endWaiters struct {
	mutex   sync.Mutex
	byJobID map[string][]*func(*job.Job)
}

// subscribe calls onEnd, which must not block, at most once.
func (w *endWaiters) subscribe(id string, onEnd func(*job.Job)) (unsubscribe func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byJobID == nil {
		w.byJobID = map[string][]*func(*job.Job){}
	}
	w.byJobID[id] = append(w.byJobID[id], &onEnd)
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.byJobID[id] = slices.DeleteFunc(w.byJobID[id], func(other *func(*job.Job)) bool { return other == &onEnd })
		if len(w.byJobID[id]) == 0 {
			delete(w.byJobID, id)
		}
	}
}

func (w *endWaiters) notify(j *job.Job) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, onEnd := range w.byJobID[j.ID] {
		(*onEnd)(j)
	}
	delete(w.byJobID, j.ID)
}

// AwaitJob returns a job once it has ended, or its latest record at deadline. A
// zero deadline is no deadline.
func (c *Client) AwaitJob(ctx context.Context, id string, deadline time.Time) (*job.Job, error) {
	ended := make(chan *job.Job, 1)
	defer c.finalizer.waiters.subscribe(id, func(j *job.Job) { ended <- j })()
	for interval := minPollInterval; ; interval = min(interval*3/2, maxPollInterval) {
		j, err := c.jobs.loadJob(ctx, id)
		if !deadline.IsZero() {
			interval = min(interval, deadline.Sub(c.jobs.rows.Clock.Now()))
		}
		switch {
		case err != nil:
			return nil, err
		case j == nil || j.Purged:
			return c.GetJob(ctx, id)
		case j.Status.Ended() || interval <= 0:
			return j, nil
		}
		select {
		case j := <-ended:
			return j, nil
		case <-time.After(interval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// AwaitDescendants returns once every descendant of the ended job j has ended too.
func (c *Client) AwaitDescendants(ctx context.Context, j *job.Job) error {
	var ids []string
	if j.HasChildren {
		children, err := journal.ReadChildren(ctx, c.jobs.rows, j.ID)
		if err != nil {
			return err
		}
		ids = job.ListUniqueIDs(children)
	}
	if j.NeedsFailureHandler() {
		ids = append(ids, job.DeriveHandlerID(j))
	}
	for page := range slices.Chunk(ids, childPageSize) {
		children, err := c.jobs.loadJobs(ctx, page...)
		for i := 0; i < len(children) && err == nil; i++ {
			child := children[i]
			if child == nil || child.Purged {
				continue
			}
			if !child.Status.Ended() {
				child, err = c.AwaitJob(ctx, child.ID, time.Time{})
			}
			if err == nil {
				err = c.AwaitDescendants(ctx, child)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
