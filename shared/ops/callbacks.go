package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

// maxListedCallbacks is the number of callbacks that an error message names.
const maxListedCallbacks = 10

// Callback is a callback as users see it, without its token.
type Callback struct {
	ID        string             `json:"id"`
	Step      string             `json:"step"`
	Title     string             `json:"title"`
	Status    job.CallbackStatus `json:"status"`
	CreatedAt time.Time          `json:"created_at"`
	RepliedAt time.Time          `json:"replied_at,omitzero"`
	// RepliedBy is empty for a reply to the callback's URL.
	RepliedBy string `json:"replied_by,omitempty"`

	ReplyType *value.Type `json:"-"`
}

// ListCallbacks returns j's callbacks, oldest first.
func (o *Ops) ListCallbacks(ctx context.Context, j *job.Job) ([]*Callback, error) {
	stored, err := o.Client.ListCallbacks(ctx, j)
	if err != nil || len(stored) == 0 {
		return []*Callback{}, err
	}
	isMasked, err := history.HasAddedMasks(ctx, o.Client, j)
	if err != nil {
		return nil, err
	}
	callbacks := make([]*Callback, len(stored))
	for i, c := range stored {
		callbacks[i] = &Callback{c.ID, c.StepKey, job.RedactTokens(c.Title), c.GetStatus(j), c.CreatedAt.Time(), c.RepliedAt.Time(), c.RepliedBy, c.ReplyType}
		if c.IsMasked || isMasked && (len(j.PreviousAttempts) == 0 || c.CreatedAt < j.AttemptCreatedAt) {
			callbacks[i].Title = string(Masked)
		}
	}
	return callbacks, nil
}

// CallbackSelector chooses among a job's callbacks. An empty field matches all.
type CallbackSelector struct{ Step, ID string }

// GetCallback returns a job, and its only pending callback that selector matches or else the newest match.
func (o *Ops) GetCallback(ctx context.Context, jobID string, selector CallbackSelector) (*job.Job, *Callback, error) {
	j, err := o.Client.GetJob(ctx, jobID)
	if err != nil {
		return nil, nil, err
	}
	callbacks, err := o.ListCallbacks(ctx, j)
	if err != nil {
		return nil, nil, err
	}
	selected, err := selectCallback(jobID, callbacks, selector)
	return j, selected, err
}

// ReplyToCallback answers the callback that GetCallback selects, and returns it.
func (o *Ops) ReplyToCallback(ctx context.Context, jobID string, selector CallbackSelector, reply value.Value) (*Callback, error) {
	if err := o.Authorize(ctx, OperationReply); err != nil {
		return nil, err
	}
	user := o.GetPrincipal(ctx).User
	j, selected, err := o.GetCallback(ctx, jobID, selector)
	if err != nil {
		return nil, err
	}
	stored, err := o.Client.GetCallback(ctx, jobID, selected.ID)
	if err == nil {
		err = o.Client.ReplyToCallback(ctx, stored, reply, user)
	}
	if err != nil {
		return nil, fmt.Errorf("%s of job %s: %w", selected.Step, jobID, err)
	}
	selected.Status, selected.RepliedAt, selected.RepliedBy = job.CallbackAnswered, o.Clock.Now().UTC(), user
	return selected, o.AppendAuditEntry(ctx, AuditEntry{Action: OperationReply, Recipe: j.Recipe, JobIDs: []string{jobID}, Detail: selected.Step})
}

func selectCallback(jobID string, callbacks []*Callback, selector CallbackSelector) (*Callback, error) {
	matches := slices.DeleteFunc(slices.Clone(callbacks), func(c *Callback) bool {
		return (selector.Step != "" && c.Step != selector.Step) || (selector.ID != "" && c.ID != selector.ID)
	})
	pending := slices.DeleteFunc(slices.Clone(matches), func(c *Callback) bool { return c.Status != job.CallbackPending })
	switch {
	case len(callbacks) == 0:
		return nil, fmt.Errorf("%w: job %s has not run a callback step", engine.ErrNoCallback, jobID)
	case len(matches) == 0:
		return nil, fmt.Errorf("%w: job %s has%s", engine.ErrNoCallback, jobID, describeCallbacks(callbacks))
	case len(pending) > 1:
		return nil, fmt.Errorf("job %s has %d pending callbacks; choose one with --step or --callback:%s", jobID, len(pending), describeCallbacks(pending))
	case len(pending) == 1:
		return pending[0], nil
	}
	return matches[len(matches)-1], nil
}

func describeCallbacks(callbacks []*Callback) string {
	var description strings.Builder
	for _, c := range callbacks[:min(len(callbacks), maxListedCallbacks)] {
		fmt.Fprintf(&description, "\n  --step %s --callback %s  %q", c.Step, c.ID, c.Title)
	}
	return description.String()
}
