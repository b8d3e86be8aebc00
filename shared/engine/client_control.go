package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

// ErrWrongStatus matches the error for a request that a job's status does not allow.
var ErrWrongStatus = errors.New("wrong status")

type statusError string

func newStatusError(format string, args ...any) error {
	return statusError(fmt.Sprintf(format, args...))
}

func (e statusError) Error() string      { return string(e) }
func (statusError) Is(target error) bool { return target == ErrWrongStatus }

// GetControl returns the stop and pause flags, which may be a second stale.
func (c *Client) GetControl(ctx context.Context) (*job.Control, error) {
	return c.controls.getControl(ctx)
}

// SetStopped stops or starts recipe.
func (c *Client) SetStopped(ctx context.Context, recipe string, isStopped bool) error {
	return c.controls.setFlags(ctx, func(control *job.Control) { control.SetStopped(recipe, isStopped, c.jobs.now()) })
}

// SetPaused pauses or resumes recipe, or with job.ProjectScope the project.
// Resuming the project leaves each recipe's own pause in place.
func (c *Client) SetPaused(ctx context.Context, recipe string, isPaused bool) error {
	return c.controls.setFlags(ctx, func(control *job.Control) {
		if isPaused {
			control.Pause(recipe, c.jobs.now())
		} else {
			control.Resume(recipe, c.jobs.now())
		}
	})
}

// PauseRestoredStore pauses the project of a store that was restored or copied,
// until a resume. Jobs that a user runs afterwards are exempt.
func (c *Client) PauseRestoredStore(ctx context.Context, reason string) error {
	return c.controls.setFlags(ctx, func(control *job.Control) { control.PauseRestoredStore(reason, c.jobs.now()) })
}

// CancelJob ends a job that has not started, and asks any other to end after its
// running step. It returns the job's latest record.
func (c *Client) CancelJob(ctx context.Context, id string) (*job.Job, error) {
	j, err := c.GetJob(ctx, id)
	if err != nil {
		return nil, err
	}
	if j.Status.Ended() && j.Status != job.Cancelled {
		return nil, newStatusError("job %s has already %s", id, j.Status)
	}
	c.ownership.adoptJob(id)
	return c.finalizer.cancelJob(ctx, j)
}

// RestartRequest describes a new attempt of an ended job.
type RestartRequest struct {
	Mode        job.RestartMode
	RequestedBy string
	OnConflict  job.ConflictPolicy
	// ExpectedAttempt, if set, is the attempt that must be the job's latest, counted from 1.
	ExpectedAttempt int
	// CorrectedPlan, if set, is the recipe's current plan, which a restart from the
	// failed step switches to. The restart fails with an *interpreter.MismatchError
	// if the recorded steps do not match it.
	CorrectedPlan *plan.Plan
}

// CheckAttempt returns an error unless expectedAttempt is 0, or the number of j's latest attempt.
func CheckAttempt(j *job.Job, expectedAttempt int) error {
	if attempt := len(j.PreviousAttempts) + 1; expectedAttempt != 0 && attempt != expectedAttempt {
		return newStatusError("job %s has run again since attempt %d was selected, and is now at attempt %d", j.ID, expectedAttempt, attempt)
	}
	return nil
}

// RestartJob runs an ended job again under the same id, and returns its new record.
func (c *Client) RestartJob(ctx context.Context, id string, request RestartRequest) (*job.Job, error) {
	for {
		j, err := c.GetJob(ctx, id)
		if err != nil {
			return nil, err
		}
		next, err := c.prepareRestart(ctx, j, request)
		if err != nil {
			return nil, err
		}
		if err := c.restarter.startAttempt(ctx, j, next); !errors.Is(err, store.ErrConflict) {
			return next, err
		}
	}
}

// prepareRestart checks request, and returns j as it would be stored to run again.
func (c *Client) prepareRestart(ctx context.Context, j *job.Job, request RestartRequest) (*job.Job, error) {
	if err := CheckAttempt(j, request.ExpectedAttempt); err != nil {
		return nil, err
	}
	deployed := c.GetPlan(j.Recipe)
	switch {
	case !j.Status.Ended():
		return nil, newStatusError("job %s is still %s; wait for it to end, or cancel it", j.ID, j.Status)
	case j.Status == job.Succeeded && request.Mode != job.Repeat:
		return nil, newStatusError("job %s succeeded, and only a failed or cancelled job can be restarted; repeat it instead", j.ID)
	case deployed == nil:
		return nil, fmt.Errorf("job %s cannot run again, since there is no recipe %s now", j.ID, j.Recipe)
	}
	next, err := c.restarter.buildNextAttempt(ctx, j, request, &deployed.Signature)
	if err != nil {
		return nil, err
	}
	next.UpgradePlan = request.CorrectedPlan != nil && next.Plan != ""
	if next.UpgradePlan && request.CorrectedPlan.Hash != next.Plan {
		if err := c.replayer.verifyReplay(ctx, next, request.CorrectedPlan); err != nil {
			return nil, err
		}
	}
	if next.Parent != nil {
		next.Parent.Blocked = nil
	}
	c.ownership.adoptJob(j.ID)
	return next, nil
}
