package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/tadka/tadka/shared/job"
)

// ErrNotOwned is returned by a restricted Worker for a job that its process did not start.
var ErrNotOwned = errors.New("another process must run the job")

// ownership tracks the jobs that a process may run. A process that is not a server
// may lack the secrets of other jobs, so it runs only those that its user asked
// for, and their descendants.
type ownership struct {
	// isServerRunning is nil in a process that owns every job.
	isServerRunning func() bool
	jobIDs          sync.Map
}

func (o *ownership) isRestricted() bool { return o.isServerRunning != nil }

func (o *ownership) adoptJob(id string) {
	if o.isRestricted() {
		o.jobIDs.Store(id, nil)
	}
}

func (o *ownership) ownsJob(j *job.Job) bool {
	isAdopted := func(id string) bool {
		_, ok := o.jobIDs.Load(id)
		return ok
	}
	switch {
	case !o.isRestricted() || isAdopted(j.ID) || isAdopted(j.GetRootID()):
		return true
	case j.Parent != nil && isAdopted(j.Parent.Job): // the descendant of a child that was restarted by itself
		o.adoptJob(j.ID)
		return true
	}
	return false
}

// adoptIfCommandRun adopts j's call tree if a command started it with no server.
func (s *Sweeper) adoptIfCommandRun(ctx context.Context, j *job.Job) error {
	isCommandRun := j.IsCommandRun
	if j.IsFormat1() {
		root, err := s.jobs.loadJob(ctx, j.GetRootID())
		if err != nil {
			return err
		}
		isCommandRun = root != nil && root.Cause.Kind == job.CauseUser
	}
	if isCommandRun {
		s.ownership.adoptJob(j.GetRootID())
	}
	return nil
}
