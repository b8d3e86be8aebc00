// Package job defines the job record, and every stored key, id and hash input.
// Stored fields are identified by their CBOR numbers, which are never reused.
package job

import (
	"fmt"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

// Format is the version of the job records that this release writes. A record
// with a higher version is rejected.
const Format = 2

// Limits that apply to every job.
const (
	// MaxDepth is the maximum nesting depth of calls.
	MaxDepth = 64
	// MaxChildren is the maximum number of async calls by one job.
	MaxChildren = 500_000
	// MaxRecursiveCalls is the maximum number of calls, by one job and all its
	// descendants, to a recipe that is already among the callers.
	MaxRecursiveCalls = 10_000
	// MaxAttempts is the maximum number of attempts, restarts and repeats included.
	MaxAttempts = 200
	// MaxValueBytes is the maximum memory of a job's variables and step outputs together.
	MaxValueBytes = 256 << 20
	// DedupeWindow is the minimum time for which a repeated delivery creates no new job.
	DedupeWindow = 7 * 24 * time.Hour
)

// Status is a job's lifecycle state. The values are stored.
type Status string

const (
	Queued    Status = "queued"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Statuses lists every Status.
var Statuses = []Status{Queued, Running, Waiting, Succeeded, Failed, Cancelled}

// Ended reports whether s is terminal: only a restart or a repeat changes it.
func (s Status) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// Cause is what triggered a job.
type Cause struct {
	// Kind is user, job (a call), failure (on_failure), or the trigger's kind.
	Kind string `cbor:"1,keyasint"`
	// Name is the user, the other job's id, or the scheduled time.
	Name string `cbor:"2,keyasint,omitempty"`
	// CallerID is a digest of the API client or the JWT subject that sent the request, if any.
	CallerID string `cbor:"3,keyasint,omitempty"`
}

// The values of Cause.Kind that change the engine's behaviour.
const (
	CauseSchedule = "schedule"
	CauseWebhook  = "webhook"
	CauseTopic    = "topic"
	CauseUser     = "user"
	CauseJob      = "job"
	CauseFailure  = "failure"
)

func (c Cause) isKeptWhileStopped() bool { return c.Kind == CauseWebhook || c.Kind == CauseTopic }

func (c Cause) String() string {
	if c.Name == "" {
		return c.Kind
	}
	return c.Kind + " " + c.Name
}

// Job is the job record: one row, changed only by compare-and-swap.
type Job struct {
	Format  int     `cbor:"0,keyasint"`
	ID      string  `cbor:"1,keyasint"`
	Recipe  string  `cbor:"2,keyasint"`
	Status  Status  `cbor:"3,keyasint"`
	Cause   Cause   `cbor:"4,keyasint"`
	RunAs   string  `cbor:"5,keyasint,omitempty"`
	Created Instant `cbor:"6,keyasint"`
	Started Instant `cbor:"7,keyasint,omitempty"`
	Ended   Instant `cbor:"8,keyasint,omitempty"`
	// AttemptCreatedAt is the creation or the last restart. Timeout counts from it.
	AttemptCreatedAt Instant       `cbor:"9,keyasint"`
	Timeout          time.Duration `cbor:"10,keyasint"`
	Retention        time.Duration `cbor:"11,keyasint"`
	// Plan is the hash of the plan that the current attempt runs on.
	Plan string    `cbor:"12,keyasint,omitempty"`
	Seed [2]uint64 `cbor:"13,keyasint"`

	Input   Payload  `cbor:"14,keyasint,omitzero"`
	Result  Payload  `cbor:"15,keyasint,omitzero"`
	Reply   Payload  `cbor:"16,keyasint,omitzero"` // set by `respond`
	Failure *Failure `cbor:"17,keyasint,omitempty"`
	// FailedCount is the number of failed items that the job continued past.
	FailedCount int         `cbor:"18,keyasint,omitempty"`
	Report      [][2]string `cbor:"19,keyasint,omitempty"`
	// Masked hides all of the job's data from users; the next two hide one value each.
	Masked       bool `cbor:"20,keyasint,omitempty"`
	MaskedInput  bool `cbor:"21,keyasint,omitempty"`
	MaskedResult bool `cbor:"22,keyasint,omitempty"`

	Parent *Parent `cbor:"23,keyasint,omitempty"`
	// HasChildren is set when the job ends, if any attempt made a call.
	HasChildren      bool      `cbor:"24,keyasint,omitempty"`
	PreviousAttempts []Attempt `cbor:"25,keyasint,omitempty"`
	// Cancelling asks the job's worker to end it.
	Cancelling bool `cbor:"26,keyasint,omitempty"`

	// Limit is the recipe's concurrency, and Slot is the slot that the job holds, from 1.
	Limit int `cbor:"27,keyasint,omitempty"`
	Slot  int `cbor:"28,keyasint,omitempty"`
	// QueueKey is the Queue.Key of a job whose recipe has a concurrency key.
	QueueKey string `cbor:"60,keyasint,omitempty"`

	Lease Lease `cbor:"29,keyasint,omitzero"`
	// WakeCount counts the notifications that arrived during a live lease. A
	// change fails the holder's attempt to suspend, so that it reads the store again.
	WakeCount int `cbor:"30,keyasint,omitempty"`
	// Due is when the sweeper next examines the job, and RedeliveryCount is the
	// number of notifications that the sweeper has sent since the last claim.
	Due             Instant `cbor:"31,keyasint,omitempty"`
	RedeliveryCount int     `cbor:"32,keyasint,omitempty"`
	// WakeAt is the latest time at which a waiting job must resume.
	WakeAt Instant `cbor:"33,keyasint,omitempty"`
	// InDoubt is set when a format 1 worker crashed, possibly during the first unrecorded effect.
	InDoubt bool `cbor:"34,keyasint,omitempty"`
	// CrashCount is the number of workers that crashed at journal length CrashPosition.
	CrashCount    int  `cbor:"35,keyasint,omitempty"`
	CrashPosition int  `cbor:"36,keyasint,omitempty"`
	HasSnapshot   bool `cbor:"37,keyasint,omitempty"`

	// RestartPoint is where a restart from the failed step resumes.
	RestartPoint RestartPoint `cbor:"38,keyasint,omitzero"`
	// PendingResolution is set on a failed child by a resolve of its ancestor, and applies when the child is restarted.
	PendingResolution *Resolution `cbor:"56,keyasint,omitempty"`
	// IsBlobFree is set if the ended job is known to own no blob, which saves its purge a listing.
	IsBlobFree bool `cbor:"57,keyasint,omitempty"`
	// HasCrashed is set once a worker has lost the job's lease. Unlike CrashCount it is never reset.
	HasCrashed bool `cbor:"58,keyasint,omitempty"`
	// CancelCrashPosition is the CrashPosition of the first crash that was counted after a cancel.
	CancelCrashPosition *int `cbor:"61,keyasint,omitempty"`
	// UpgradePlan lets the next worker switch to the deployed plan, if the journal matches it.
	UpgradePlan         bool          `cbor:"39,keyasint,omitempty"`
	PendingFinalization *Finalization `cbor:"40,keyasint,omitempty"`
	// Keyed is set if the id derives from a key, and so must stay reserved after a purge.
	Keyed  bool `cbor:"41,keyasint,omitempty"`
	Purged bool `cbor:"42,keyasint,omitempty"`

	// RandomVersion selects the derivation of random values. It is fixed when the job starts.
	RandomVersion int `cbor:"43,keyasint,omitempty"`
	// JournalLength is the journal's length when a worker last released the job.
	// A shorter journal has lost entries.
	JournalLength int `cbor:"44,keyasint,omitempty"`
	// HasInitialIntent stands for an intent entry before journal position 0.
	HasInitialIntent bool `cbor:"45,keyasint,omitempty"`
	// ExpiryExtension is added to the expiry of the job's data, to cover paused time.
	ExpiryExtension time.Duration `cbor:"46,keyasint,omitempty"`
	// UnrecordedChildren are the children that the job was creating when it last
	// halted. They may exist, though the journal does not name them.
	UnrecordedChildren []ChildRange `cbor:"47,keyasint,omitempty"`
	// IsEffectFree is set when the job ends, if no attempt can have changed anything outside it.
	IsEffectFree bool `cbor:"48,keyasint,omitempty"`
	// WatchGeneration counts the times that a wait reopened a complete chunk, whose watch had fired.
	WatchGeneration int `cbor:"49,keyasint,omitempty"`
	// UserRunAt is when a user ran the job or its topmost ancestor, if one did.
	UserRunAt Instant `cbor:"50,keyasint,omitempty"`
	// FailsFast is set if a caller is blocked on the attempt or handles its failure, so that no step waits out an outage.
	FailsFast bool `cbor:"51,keyasint,omitempty"`
	// Deferral is set while a step waits for its connection.
	Deferral Deferral `cbor:"52,keyasint,omitzero"`
	// OtherDeferrals are those of the job's other concurrent branches.
	OtherDeferrals []Deferral `cbor:"59,keyasint,omitempty"`
	// IgnoresCallerCancel is set if the job or an ancestor was called inside a rollback block or by an undo step.
	IgnoresCallerCancel bool `cbor:"53,keyasint,omitempty"`
	// InputBytes estimates the memory that Input takes once decoded, if it is in a blob.
	InputBytes int `cbor:"54,keyasint,omitempty"`
	// IsCommandRun is set if the job or its topmost ancestor was started by a command with no server beside it.
	IsCommandRun bool `cbor:"55,keyasint,omitempty"`

	// Version is the row version that this copy was read or written at, if IsStored.
	Version  uint64 `cbor:"-"`
	IsStored bool   `cbor:"-"`
}

// Parent links a job to the job that created it.
type Parent struct {
	Job    string `cbor:"1,keyasint"`
	Recipe string `cbor:"2,keyasint"`
	// Chunk names the row to which the child adds Member when it ends. It is
	// empty if no `wait` names the call.
	Chunk  string `cbor:"3,keyasint,omitempty"`
	Member int    `cbor:"4,keyasint,omitempty"`
	// Watched is set when the parent is suspended on this sync call.
	Watched bool `cbor:"5,keyasint,omitempty"`
	// RestartGeneration is the parent's attempt and retry count that last started the child.
	RestartGeneration int `cbor:"6,keyasint,omitempty"`
	// RetainUntil is the last time at which the parent may read the child.
	RetainUntil Instant `cbor:"7,keyasint"`
	// Blocked lists the ancestors that wait for the child through sync calls.
	// Cancelling one of them cancels the child.
	Blocked []string `cbor:"8,keyasint,omitempty"`
	// Root is the topmost ancestor, or empty if that is the parent. Callers are
	// the recipes of the ancestors above the parent.
	Root    string   `cbor:"9,keyasint,omitempty"`
	Callers []string `cbor:"10,keyasint,omitempty"`
	Depth   int      `cbor:"11,keyasint"`
}

// Lease identifies the worker that may run a job's effects. It lasts while
// Process is alive or, if Process is empty, until Until.
type Lease struct {
	Token   uint64  `cbor:"1,keyasint,omitempty"`
	Process string  `cbor:"2,keyasint,omitempty"`
	Until   Instant `cbor:"3,keyasint,omitempty"`
}

// Finalization lists the actions that remain after a job reaches a terminal
// status. Job.Due stays set until they complete. Each action is idempotent.
type Finalization struct {
	// Cancel lists the children that the job was waiting for when it was cancelled.
	Cancel []ChildRange `cbor:"1,keyasint,omitempty"`
	// Handler is the on_failure recipe to start.
	Handler *plan.Signature `cbor:"2,keyasint,omitempty"`
	// HandlerInterval, if set, groups the failure with others of its type.
	HandlerInterval time.Duration `cbor:"3,keyasint,omitempty"`
}

// NewFinalization returns the actions that recipePlan declares for a job that fails.
func NewFinalization(recipePlan *plan.Plan) Finalization {
	return Finalization{Handler: recipePlan.OnFailure, HandlerInterval: recipePlan.FailureInterval}
}

// Decode reads a job record's data.
func Decode(data []byte) (*Job, error) {
	j := new(Job)
	err := store.Unmarshal(data, j)
	if j.Format > Format {
		return nil, fmt.Errorf("job %s was stored by a newer Tadka (format %d; this one reads %d): upgrade", j.ID, j.Format, Format)
	}
	return j, err
}

// DecodeRow reads a job record with its row version. It returns nil for a nil row.
func DecodeRow(row *store.Row) (*Job, error) {
	if row == nil {
		return nil, nil
	}
	j, err := Decode(row.Data)
	if err != nil {
		return nil, err
	}
	j.Version, j.IsStored = row.Version, true
	return j, nil
}

// Clone returns a copy whose fields, and whose Parent's fields, may be assigned.
func (j *Job) Clone() *Job {
	clone := *j
	if j.Parent != nil {
		clone.Parent = new(*j.Parent)
	}
	return &clone
}

// IsInQueue reports whether the job has a row in its recipe's queue and no slot.
func (j *Job) IsInQueue() bool { return j.Limit > 0 && j.Slot == 0 && !j.Status.Ended() }

// GetRetentionDeadline returns the end of an ended job's retention.
func (j *Job) GetRetentionDeadline() Instant { return j.Ended.Add(j.Retention) }

// IsRetentionExpired reports whether users may no longer see the job.
func (j *Job) IsRetentionExpired(now Instant) bool {
	return j.Purged || (j.Status.Ended() && now >= j.GetRetentionDeadline())
}

// GetExpiry returns the expiry of rows and blobs written at now. It is after the
// job's timeout and retention, and after a parent or a redelivery may need them.
func (j *Job) GetExpiry(now Instant) Instant {
	expiry := max(j.AttemptCreatedAt.Add(j.Timeout+j.ExpiryExtension), now).Add(j.Retention + DedupeWindow)
	if j.Status.Ended() {
		expiry = max(j.GetRetentionDeadline(), j.Created.Add(DedupeWindow))
	}
	if j.Parent != nil {
		expiry = max(expiry, j.Parent.RetainUntil)
	}
	return expiry.Add(time.Second)
}

// HasUnknownOutcome reports whether restarting the job, or a child that it
// waited for, would run a step again whose outcome is unknown.
func (j *Job) HasUnknownOutcome() bool {
	return j.Status == Failed && (j.RestartPoint.OutcomeUnknown || j.RestartPoint.HasUnknownChild || j.Failure.Type == action.TypeUnknown)
}

// NeedsFailureHandler reports whether the job's end is reported to on_failure.
func (j *Job) NeedsFailureHandler() bool { return j.Status == Failed || j.FailedCount > 0 }

// IsFailedChild reports whether the job counts among its parent's failed async children.
func (j *Job) IsFailedChild() bool {
	return j.Status == Failed && j.Cause.Kind == CauseJob && j.Parent != nil && len(j.Parent.Blocked) == 0
}

// NewChildLink returns the Parent field of a job that j creates at now.
func (j *Job) NewChildLink(now Instant) *Parent {
	link := &Parent{Job: j.ID, Recipe: j.Recipe, RetainUntil: j.GetExpiry(now), Depth: 1}
	if j.Parent != nil {
		link.Root, link.Callers, link.Depth = j.GetRootID(), j.Parent.Callers, j.Parent.Depth+1
		if !slices.Contains(link.Callers, j.Parent.Recipe) {
			link.Callers = append(slices.Clip(link.Callers), j.Parent.Recipe)
		}
	}
	return link
}

// GetRootID returns the id of the job's topmost ancestor, or its own id.
func (j *Job) GetRootID() string {
	switch {
	case j.Parent == nil:
		return j.ID
	case j.Parent.Root == "":
		return j.Parent.Job
	}
	return j.Parent.Root
}

// HasRecipeInCallChain reports whether the job or an ancestor belongs to recipe.
func (j *Job) HasRecipeInCallChain(recipe string) bool {
	return j.Recipe == recipe || (j.Parent != nil && (j.Parent.Recipe == recipe || slices.Contains(j.Parent.Callers, recipe)))
}

// ListBlockedJobs returns the job's id followed by Parent.Blocked.
func (j *Job) ListBlockedJobs() []string {
	if j.Parent == nil {
		return []string{j.ID}
	}
	return append([]string{j.ID}, j.Parent.Blocked...)
}
