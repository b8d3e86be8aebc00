package job

import "fmt"

// RestartMode is a way to run an ended job again. The values are stored.
type RestartMode string

const (
	// FromFailed reuses every step that succeeded.
	FromFailed RestartMode = "restart from the failed step"
	// FromBeginning runs every step again, with new children and idempotency keys.
	FromBeginning RestartMode = "restart from the beginning"
	// Repeat is FromBeginning for a job of any terminal status.
	Repeat RestartMode = "repeat"
	// CallerRetry is FromFailed, requested by the `retry` of the parent's call.
	CallerRetry RestartMode = "retry by the caller"
	// Resolve is FromFailed after an operator declared an unknown outcome succeeded.
	Resolve RestartMode = "resolve"
)

// ConflictPolicy says how an attempt resolves every restart conflict. The values are stored.
type ConflictPolicy string

const (
	// FailOnConflict ends the job as restart_conflict before the effect.
	FailOnConflict ConflictPolicy = ""
	// RerunOnConflict runs the effect with its new input.
	RerunOnConflict ConflictPolicy = "rerun"
	// ReuseOnConflict takes the recorded output.
	ReuseOnConflict ConflictPolicy = "reuse"
)

// GetConflictPolicy returns the policy of the current attempt.
func (j *Job) GetConflictPolicy() ConflictPolicy {
	if len(j.PreviousAttempts) == 0 {
		return FailOnConflict
	}
	return j.PreviousAttempts[len(j.PreviousAttempts)-1].NextPolicy
}

// Resolution declares that the effect whose entry has the id Position succeeded with Output.
type Resolution struct {
	Position int     `cbor:"1,keyasint"`
	Output   Payload `cbor:"2,keyasint,omitzero"`
}

// StartsOver reports whether the mode discards all recorded steps.
func (m RestartMode) StartsOver() bool { return m == FromBeginning || m == Repeat }

// Attempt is a finished attempt of a job, and how the next attempt continued from it.
type Attempt struct {
	Status  Status    `cbor:"1,keyasint"`
	Failure *Failure  `cbor:"2,keyasint,omitempty"`
	Plan    string    `cbor:"3,keyasint,omitempty"`
	Started Instant   `cbor:"4,keyasint,omitempty"`
	Ended   Instant   `cbor:"5,keyasint"`
	Seed    [2]uint64 `cbor:"6,keyasint"`
	// JournalLength is the journal's length when the attempt ended. The next
	// attempt replays the entries before TruncateAt, and skips the rest.
	JournalLength int            `cbor:"7,keyasint,omitempty"`
	TruncateAt    int            `cbor:"8,keyasint,omitempty"`
	RestartPoint  RestartPoint   `cbor:"9,keyasint,omitzero"`
	NextMode      RestartMode    `cbor:"10,keyasint"`
	RestartedBy   string         `cbor:"11,keyasint,omitempty"`
	RandomVersion int            `cbor:"12,keyasint,omitempty"`
	NextPolicy    ConflictPolicy `cbor:"13,keyasint,omitempty"`
	Resolution    *Resolution    `cbor:"14,keyasint,omitempty"`
	// CreatedAt is the attempt's Job.AttemptCreatedAt. Earlier releases did not store it.
	CreatedAt Instant `cbor:"15,keyasint,omitempty"`
}

// GetAttemptStart returns when the attempt with that zero-based index started, or 0 if it has not. An
// attempt that resumes another keeps its Started, which the replay needs, and so counts from the restart.
func (j *Job) GetAttemptStart(index int) Instant {
	started, createdAt := j.Started, j.AttemptCreatedAt
	if index < len(j.PreviousAttempts) {
		started, createdAt = j.PreviousAttempts[index].Started, j.PreviousAttempts[index].CreatedAt
	}
	if index == 0 || started == 0 {
		return started
	}
	return max(started, createdAt, j.PreviousAttempts[index-1].Ended)
}

// RestartPoint is the journal position that a failure originates from. It can
// precede the step that ended the job: a `fail` in a `catch`, or after a `wait`
// with failed children, only propagates an earlier failure.
type RestartPoint struct {
	// IsSet is false for the end of the journal.
	IsSet    bool `cbor:"1,keyasint,omitempty"`
	Position int  `cbor:"2,keyasint,omitempty"`
	// RequiresNewKeys is set if the block that starts at Position was rolled back.
	RequiresNewKeys bool `cbor:"3,keyasint,omitempty"`
	// Rewinds is set if steps may have succeeded after Position.
	Rewinds bool `cbor:"4,keyasint,omitempty"`
	// OutcomeUnknown is set if resuming at Position reaches a step whose outcome is unknown.
	OutcomeUnknown bool `cbor:"5,keyasint,omitempty"`
	// HasUnknownChild is set if it reaches a wait for a child with such a step.
	HasUnknownChild bool `cbor:"6,keyasint,omitempty"`
}

// ForbidsReuse reports whether no entry after the point may be reused.
func (p RestartPoint) ForbidsReuse() bool { return p.RequiresNewKeys && !p.Rewinds }

// GetAttempt returns the job as it was during the attempt with that zero-based
// index, and the journal position at which that attempt ends, or -1 for the current one.
func (j *Job) GetAttempt(index int) (_ *Job, endPosition int, _ error) {
	if index < 0 || index > len(j.PreviousAttempts) {
		return nil, 0, fmt.Errorf("job %s has no attempt %d", j.ID, index+1)
	}
	view := j.Clone()
	if index == len(j.PreviousAttempts) {
		return view, -1, nil
	}
	attempt := j.PreviousAttempts[index]
	view.Status, view.Failure, view.Plan, view.Seed = attempt.Status, attempt.Failure, attempt.Plan, attempt.Seed
	view.Started, view.Ended, view.PreviousAttempts = attempt.Started, attempt.Ended, j.PreviousAttempts[:index]
	view.RandomVersion = attempt.RandomVersion
	return view, attempt.JournalLength, nil
}

// GetFirstReusableAttempt returns the index of the first attempt after the last that started over.
func (j *Job) GetFirstReusableAttempt() int {
	first := len(j.PreviousAttempts)
	for first > 0 && !j.PreviousAttempts[first-1].NextMode.StartsOver() {
		first--
	}
	return first
}
