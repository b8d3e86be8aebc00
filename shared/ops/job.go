package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

// runTimeout is how long Run blocks on its invocation before it reads the store instead.
const runTimeout = time.Second

// Masked stands in for data that people may not see.
const Masked = value.String("[masked]")

// Job is a job as people see it.
type Job struct {
	ID     string     `json:"id"`
	Recipe string     `json:"recipe"`
	Status job.Status `json:"status"`
	// Plan is the hash of the current attempt's plan. It is empty until the job starts.
	Plan string `json:"plan,omitempty"`
	// Result, and the Body of Error, are filled in only by Whole.
	Result      value.JSON `json:"result"`
	Error       *Error     `json:"error"`
	TriggeredBy Cause      `json:"triggered_by"`
	RunAs       string     `json:"run_as,omitempty"`
	Parent      string     `json:"parent,omitempty"`
	CreatedAt   time.Time  `json:"created_at"`
	StartedAt   time.Time  `json:"started_at,omitzero"`
	EndedAt     time.Time  `json:"ended_at,omitzero"`
	ExpiresAt   time.Time  `json:"expires_at,omitzero"`
	// FailedCount counts the failures that it continued past.
	FailedCount int `json:"failed_count"`
	// FailedChildren counts its async children that are failed now. Brief leaves it zero.
	FailedChildren int               `json:"failed_children,omitempty"`
	Report         map[string]string `json:"report,omitempty"`
	Cancelling     bool              `json:"cancelling,omitempty"`
	// WaitingFor is set while a step waits for its connection.
	WaitingFor string `json:"waiting_for,omitempty"`
	// Attempt counts from 1, and Earlier are the attempts before it.
	Attempt int       `json:"attempt"`
	Earlier []Attempt `json:"earlier_attempts,omitempty"`

	// Head is the job as it is stored, masked data included.
	Head *job.Job `json:"-"`
}

// Cause is what triggered a job: a user, a job, a failure, or a kind of trigger.
type Cause struct {
	Kind     string `json:"kind"`
	Name     string `json:"name,omitempty"`
	CallerID string `json:"-"`
}

func (c Cause) String() string { return job.Cause(c).String() }

// Error is why a job or a step failed.
type Error struct {
	Type    string     `json:"type"`
	Message string     `json:"message"`
	Step    string     `json:"step,omitempty"`
	Line    int        `json:"line,omitempty"`
	Status  int        `json:"status,omitempty"`
	Body    value.JSON `json:"body,omitzero"`
}

// Attempt is a past attempt at a job, and who ran it again and how.
type Attempt struct {
	Status    job.Status      `json:"status"`
	Plan      string          `json:"plan,omitempty"`
	Error     *Error          `json:"error"`
	StartedAt time.Time       `json:"started_at,omitzero"`
	EndedAt   time.Time       `json:"ended_at"`
	Then      job.RestartMode `json:"then"`
	By        string          `json:"by,omitempty"`
	// OnConflict is the conflict policy of the restart that followed. It is empty for the default.
	OnConflict job.ConflictPolicy `json:"on_conflict,omitempty"`
}

func errorOf(f *job.Failure, masked bool) *Error {
	if f == nil {
		return nil
	}
	f = f.MaskStepFailure(masked)
	return &Error{Type: f.Type, Message: job.RedactTokens(f.Message), Step: f.Step, Line: f.Line, Status: f.Status}
}

// Brief shows a job without reading anything more.
func Brief(j *job.Job) *Job {
	shown := &Job{
		ID: j.ID, Recipe: j.Recipe, Status: j.Status, Plan: j.Plan, Error: errorOf(j.Failure, j.Masked), TriggeredBy: Cause(j.Cause), RunAs: j.RunAs,
		CreatedAt: j.Created.Time(), StartedAt: j.GetAttemptStart(len(j.PreviousAttempts)).Time(), EndedAt: j.Ended.Time(), FailedCount: j.FailedCount,
		Cancelling: j.Cancelling && !j.Status.Ended(), Attempt: len(j.PreviousAttempts) + 1, Head: j,
	}
	if j.Status == job.Waiting {
		shown.WaitingFor = describeDeferral(j.Deferral)
	}
	if j.Parent != nil {
		shown.Parent = j.Parent.Job
	}
	if j.Status.Ended() {
		shown.ExpiresAt = j.GetRetentionDeadline().Time()
	}
	if len(j.Report) > 0 {
		shown.Report = map[string]string{}
	}
	for _, column := range j.Report {
		shown.Report[column[0]] = column[1]
	}
	for index, a := range j.PreviousAttempts {
		shown.Earlier = append(shown.Earlier, Attempt{
			Status: a.Status, Plan: a.Plan, Error: errorOf(a.Failure, j.Masked), StartedAt: j.GetAttemptStart(index).Time(), EndedAt: a.Ended.Time(),
			Then: a.NextMode, By: a.RestartedBy, OnConflict: a.NextPolicy,
		})
	}
	return shown
}

func describeDeferral(deferral job.Deferral) string {
	switch {
	case deferral.SlotAt != 0:
		return fmt.Sprintf("the rate_limit of %s, until %s", deferral.Target, deferral.SlotAt.Time().Format(time.RFC3339))
	case deferral.Since != 0:
		return fmt.Sprintf("%s, which has been unavailable to it since %s", deferral.Target, deferral.Since.Time().Format(time.RFC3339))
	}
	return ""
}

// GetRecoveryAdvice returns the commands that apply to a job with an unknown outcome, and "" for any other job.
func (j *Job) GetRecoveryAdvice() string {
	if !j.Head.HasUnknownOutcome() {
		return ""
	}
	return "A step's outcome is unknown. " + FormatUnknownOutcomeAdvice(j.ID)
}

// FormatUnknownOutcomeAdvice returns the commands that recover the job id from an unknown outcome.
func FormatUnknownOutcomeAdvice(id string) string {
	return fmt.Sprintf("If the step took effect, run `tadka jobs resolve %s`; if not, `tadka jobs restart %[1]s` runs it again.", id)
}

// Duration is how long the job ran, or has run by now.
func (j *Job) Duration(now time.Time) time.Duration {
	switch {
	case j.StartedAt.IsZero():
		return 0
	case j.EndedAt.IsZero():
		return now.Sub(j.StartedAt)
	}
	return j.EndedAt.Sub(j.StartedAt)
}

// Describe is Brief with the masks that a later attempt of an ancestor added. If those cannot be read, it masks j's messages.
func (o *Ops) Describe(ctx context.Context, j *job.Job) *Job {
	if j.Failure == nil && len(j.PreviousAttempts) == 0 { // it has no message
		return Brief(j)
	}
	isMasked, err := history.IsJobMasked(ctx, o.Client, j)
	if isMasked || err != nil {
		j = j.Clone()
		j.Masked = true
	}
	return Brief(j)
}

// Summarize is Describe with the count of failed children.
func (o *Ops) Summarize(ctx context.Context, j *job.Job) (shown *Job, err error) {
	shown = o.Describe(ctx, j)
	shown.FailedChildren, err = o.Client.CountFailedChildren(ctx, j)
	return shown, err
}

// Whole shows a job with its result, whose files and long lists can be read while ctx lasts.
func (o *Ops) Whole(ctx context.Context, j *job.Job) (shown *Job, err error) {
	shown, err = o.Summarize(ctx, j)
	if err != nil {
		return shown, err
	}
	if j.Status == job.Succeeded {
		shown.Result.Value, err = o.value(ctx, j, j.Result, j.MaskedResult)
	} else if j.Failure != nil && !shown.Head.Masked {
		shown.Error.Body.Value, err = o.value(ctx, j, j.Failure.Body, false)
	}
	return shown, err
}

// Event is what the job's `trigger` holds.
func (o *Ops) Event(ctx context.Context, j *job.Job) (value.Value, error) {
	return o.value(ctx, j, j.Input, j.MaskedInput)
}

func (o *Ops) value(ctx context.Context, j *job.Job, p job.Payload, masked bool) (value.Value, error) {
	isJobMasked, err := history.IsJobMasked(ctx, o.Client, j)
	if err != nil || masked || isJobMasked {
		return Masked, err
	}
	content, err := o.Client.LoadValue(ctx, j, p)
	return job.RedactTokensInValue(content), err
}
