// Package journal is a job's append-only log of effects, timers and table
// reads. It reads the entries in the order that one attempt sees them, and
// decides which results of earlier attempts a restart may reuse.
package journal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/job"
)

// Kind is an entry's type. The numbers are stored.
type Kind int

const (
	KindEffect      Kind = 0  // the outcome of an action or a sync call
	KindCheckpoint  Kind = 1  // a pure step that was made durable
	KindPending     Kind = 2  // an action that continues in another system
	KindCalls       Kind = 3  // a batch of async calls
	KindRejected    Kind = 4  // an async call that could not be made
	KindReads       Kind = 5  // what formulas read that the plan does not determine
	KindTimerSet    Kind = 6  // the end time of a sleep or a timeout
	KindTimerFired  Kind = 7  // the end of a sleep or of a retry delay
	KindResults     Kind = 8  // a page of a wait's results
	KindTransaction Kind = 9  // a transaction; Output holds its statements' entries
	KindIntent      Kind = 10 // a non-idempotent effect is about to begin
	KindTimeout     Kind = 11 // a timeout ended a loop of pure steps; InputHash is its position
	KindDeferred    Kind = 12 // an effect met an outage, which closes its intent; it runs again later
	KindInterrupted Kind = 13 // a cancel, or with Failure a limit, ended the job inside a rollback block

	KindFork          Kind = 14 // a block starts its concurrent branches
	KindBranches      Kind = 15 // entries of the last fork's branches
	KindBranchStarted Kind = 16 // a branch's first entry; with Failure, the branch fails before its steps
	KindBranchEnded   Kind = 17 // a branch's last entry; Failure is an error that no handler may catch
)

// Entry is one row of a journal.
type Entry struct {
	Kind    Kind   `cbor:"1,keyasint,omitempty"`
	StepKey string `cbor:"2,keyasint,omitempty"`
	// InputHash is the xxhash of the step's encoded input.
	InputHash uint64 `cbor:"3,keyasint,omitempty"`
	// Attempt is the index of the attempt that wrote the entry.
	Attempt   int         `cbor:"4,keyasint,omitempty"`
	StartedAt job.Instant `cbor:"5,keyasint,omitempty"`
	EndedAt   job.Instant `cbor:"6,keyasint,omitempty"`
	// Until is the end of a timer, or the time to resume a pending action.
	Until          job.Instant  `cbor:"7,keyasint,omitempty"`
	Output         job.Payload  `cbor:"8,keyasint,omitzero"`
	Failure        *job.Failure `cbor:"9,keyasint,omitempty"`
	ConnectorState job.Payload  `cbor:"10,keyasint,omitzero"`
	// Key is an effect's key. Key.Ordinal is also the number of reads before a
	// KindReads entry, and the number of async calls before a KindRejected entry.
	Key      job.EffectKey    `cbor:"11,keyasint,omitzero"`
	Children []job.ChildRange `cbor:"12,keyasint,omitempty"`
	// Counts holds the succeeded, failed and timed-out children of KindResults,
	// and otherwise the number of calls, reads or statements in the entry.
	Counts []int `cbor:"13,keyasint,omitempty"`
	// Supersedes is 1 + the id of the earlier attempt's entry that this one replaces.
	Supersedes int `cbor:"14,keyasint,omitempty"`
	// Reused is set if the outcome was copied from an earlier attempt.
	Reused bool `cbor:"15,keyasint,omitempty"`
	// OutcomeUnknown is set if the child, or a child in a page of results, failed after a step whose outcome is unknown.
	OutcomeUnknown bool `cbor:"17,keyasint,omitempty"`
	// IsEffectFree is the child's job.Job.IsEffectFree.
	IsEffectFree bool `cbor:"19,keyasint,omitempty"`
	// IsUndone is set if a reused effect was undone by a rollback that the attempt must repeat.
	IsUndone bool `cbor:"20,keyasint,omitempty"`
	// IsRewrite is set if a succeeded idempotent write ran again with another input.
	IsRewrite bool `cbor:"21,keyasint,omitempty"`
	// CommitToken is set if a KindDeferred effect lost the response to its commit.
	// Output is then its output if it committed, and otherwise that of the items that succeeded.
	CommitToken string `cbor:"22,keyasint,omitempty"`
	// Branches is the content of a KindBranches entry.
	Branches []BranchEntry `cbor:"23,keyasint,omitempty"`
	// Log is what a code step printed.
	Log string `cbor:"24,keyasint,omitempty"`

	// Position is the entry's position in its own journal, which may be a branch's.
	Position int `cbor:"-"`
	// NestedID and RowPosition are set on a branch's entry when its row is decoded.
	NestedID, RowPosition int `cbor:"-"`
}

// GetID returns a number that identifies a stored entry within its job.
func (e *Entry) GetID() int { return cmp.Or(e.NestedID, e.Position) }

// GetRowPosition returns the position, in the job's journal, of the row that holds a stored entry.
func (e *Entry) GetRowPosition() int {
	if e.NestedID != 0 {
		return e.RowPosition
	}
	return e.Position
}

// DescribeSteps returns the keys of the steps that the entry records.
func (e *Entry) DescribeSteps() string {
	if e.Kind != KindCalls {
		return e.StepKey
	}
	var keys []string
	for _, children := range e.Children {
		if !slices.Contains(keys, children.StepKey) {
			keys = append(keys, children.StepKey)
		}
	}
	return strings.Join(keys, ", ")
}

// Read is one element of a KindReads entry.
type Read struct {
	// Hash identifies a table query, or for any other Kind the step run that reads.
	Hash  uint64   `cbor:"1,keyasint"`
	Value []byte   `cbor:"2,keyasint,omitempty"`
	Error string   `cbor:"3,keyasint,omitempty"`
	Kind  ReadKind `cbor:"4,keyasint,omitempty"`
	// Child is set for ReadChild.
	Child *ChildAssignment `cbor:"5,keyasint,omitempty"`
}

// ChildAssignment gives an async call of a restarted job another child than its default.
type ChildAssignment struct {
	Key job.EffectKey `cbor:"1,keyasint"`
	// IsStarted is set if an earlier attempt started the child.
	IsStarted bool `cbor:"2,keyasint,omitempty"`
	// IsUndone is as in Entry.
	IsUndone bool `cbor:"3,keyasint,omitempty"`
	// InputHash is the hash of the call's arguments.
	InputHash uint64 `cbor:"4,keyasint"`
	// Supersedes, if not zero, is the id of the Record that the call replaces.
	Supersedes int `cbor:"5,keyasint,omitempty"`
}
