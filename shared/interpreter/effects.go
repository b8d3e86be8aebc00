package interpreter

import (
	"iter"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// Effects is all that the interpreter does outside its own state. Apart from
// Poll, Checkpoint and Log, it calls a method only at the end of the journal,
// and records what the method returns. A returned *Outcome always halts.
type Effects interface {
	// Now returns the host's time.
	Now() job.Instant
	// Poll is called between steps, also during replay, and may halt the job there.
	Poll() *Outcome
	// CheckInterrupts halts a job that is cancelled, paused or past its timeout.
	CheckInterrupts() *Outcome
	// Checkpoint makes the appended journal entries durable.
	Checkpoint() *Outcome
	// Log emits the message of a `log` step.
	Log(step *plan.Step, message string)
	// ReadTable serves a table formula. An *action.Error is the formula's error.
	ReadTable(function string, args []value.Value) (value.Value, *action.Error, *Outcome)
	// RunAction runs an action or a `todo`.
	RunAction(request *ActionRequest) (Result, *Outcome)
	// BeginTransaction returns a transaction, or the failure that prevented it.
	BeginTransaction(request *TransactionRequest) (Transaction, Result, *Outcome)
	// Sleep returns at until, or suspends the job.
	Sleep(until job.Instant) *Outcome

	// CheckCall returns the reason why a new call to callee is rejected, or nil.
	CheckCall(callee string) (*job.Failure, *Outcome)
	// LoadChild returns the record of the child with that id, or nil. If the child
	// belongs to callee under any of its names, its Recipe is callee.
	LoadChild(id, callee string) (*job.Job, *Outcome)
	// CallChild returns the result of a sync child, or suspends the job until the child ends.
	CallChild(request *CallRequest) (Result, *Outcome)
	// StartChildren creates the async children that do not exist yet.
	StartChildren(calls []Call) *Outcome
	// RestartChildren restarts the children that failed before this attempt.
	RestartChildren(children job.ChildSet) *Outcome
	// AwaitChildren returns a page of results, or suspends the job until there is one.
	AwaitChildren(request *WaitRequest) (iter.Seq2[ChildResult, error], *Outcome)

	// Publish creates the jobs of a topic's subscribers that do not exist yet. It lists them also if it halts.
	Publish(request *PublishRequest) (Result, []job.ChildRange, *Outcome)
	// CreateCallback stores a callback unless it exists, and returns its id and URL.
	CreateCallback(request *CallbackRequest) (Result, *Outcome)
	// AwaitCallbacks returns the callbacks once each has a reply or the time has passed, or suspends the job until then.
	AwaitCallbacks(request *CallbackWaitRequest) ([]*job.Callback, *Outcome)

	// OpenBranches returns a group that runs branches concurrently.
	OpenBranches() (BranchGroup, *Outcome)
}

// BranchGroup runs the concurrent branches of one block, and records their
// entries in the journal of the machine that opened it.
type BranchGroup interface {
	// Record adds a KindBranchStarted or a KindBranchEnded entry for the branch with that index.
	Record(index int, entry *journal.Entry)
	// Start runs a branch concurrently, with Machine.RunBranch. If the branch
	// suspends, the group runs it again when it is due. isResumed is set if it may have run before.
	Start(branch *Machine, isResumed bool)
	// Next waits for a branch that returns any outcome but Suspended. It returns a
	// nil branch once every branch that remains is suspended.
	Next() (*Machine, *Outcome)
	// Close records the remaining entries. It returns nil if no branch is suspended
	// and halt is nil, and otherwise the outcome with which the block halts.
	Close(halt *Outcome) *Outcome
}

// Transaction is the Effects of the steps inside a database transaction.
type Transaction interface {
	Effects
	// Commit commits the transaction, whose nested journal of entryCount entries
	// is stored as statements. The Result holds a failure, if any.
	Commit(statements job.Payload, entryCount int) (Result, *Outcome)
	// Close rolls the transaction back unless it was committed.
	Close()
}

// Deadline is the end of a timeout, and the failure to record when it passes.
// The zero value is no deadline.
type Deadline struct {
	At      job.Instant
	Failure *job.Failure
}

// ActionRequest describes one run of an action or a `todo`.
type ActionRequest struct {
	Step      *plan.Step
	Input     value.Value
	InputHash uint64
	Key       job.EffectKey
	// HasOpenIntent is set if the journal ends with this effect's intent.
	HasOpenIntent bool
	// IsIdempotent is set if running the action again repeats no effect.
	IsIdempotent bool
	// IsUndoable is set inside a rollback block, which must know the action's result before it rolls back.
	IsUndoable bool
	// PendingState is the State of the action.Pending that the step last returned.
	PendingState value.Value
	// PartialOutput is the value for action.Call.PartialOutput.
	PartialOutput value.Value
	// ConnectorState is what the connector's earlier steps appended.
	ConnectorState []value.Value
	// BlockDeadline is the earliest deadline of the enclosing blocks.
	BlockDeadline Deadline
	Outage        OutagePolicy
}

// TransactionRequest describes a database transaction.
type TransactionRequest struct {
	Step          *plan.Step
	Connection    string
	Timeout       time.Duration
	IsIdempotent  bool
	HasOpenIntent bool
	BlockDeadline Deadline
	Key           job.EffectKey
	Outage        OutagePolicy
}

// Call describes a child job.
type Call struct {
	Step     *plan.Step
	IDPrefix string
	Ordinal  int
	// Input is the child's `trigger`.
	Input job.Encoded
	// Result, if set, makes StartChildren store the child as already ended with it.
	Result *Result
}

// CallRequest describes a sync call.
type CallRequest struct {
	Call
	// Arguments is the value of `with`, before conversion to the callee's parameters.
	Arguments value.Value
	Deadline  Deadline
	// RetryCount is the number of failed runs of the step in this attempt.
	RetryCount int
	// RetriesUnknown is set if the step's `retry` accepted an unknown outcome.
	RetriesUnknown bool
	// FailsFast is OutagePolicy.FailsFast, which the child inherits.
	FailsFast bool
	// IsUndoable is set inside a rollback block, which must know the call's result before it rolls back.
	IsUndoable bool
}

// WaitRequest selects the page of children with indexes in [From, To).
type WaitRequest struct {
	Children job.ChildSet
	From, To int
	Until    job.Instant
}

// PublishRequest describes one message.
type PublishRequest struct {
	Step    *plan.Step
	Key     job.EffectKey
	Message job.Encoded
}

// CallbackRequest describes one run of a `callback` step.
type CallbackRequest struct {
	Step               *plan.Step
	Key                job.EffectKey
	Title, Description string
}

// CallbackWaitRequest describes a wait for callbacks.
type CallbackWaitRequest struct {
	IDs   []string
	Until job.Instant
	// IsLastWait has the ids of the callbacks that no later wait can collect, which close at Until.
	IsLastWait map[string]bool
}

// Result is the outcome of an effect.
type Result struct {
	// StartedAt, if set, is when the effect began.
	StartedAt job.Instant
	Output    value.Value
	// StoredOutput, if Output is nil, is the output in stored form.
	StoredOutput job.Payload
	// StoredCounts, if set, is the statement count of a transaction that an earlier execution ran.
	StoredCounts []int
	Failure      *job.Failure
	// FailureBody, if set, replaces Failure.Body.
	FailureBody value.Value
	// AppendedState is added to the connector's state.
	AppendedState value.Value
	// ResumeAt, if set, marks the action as pending, with Output as its state.
	ResumeAt job.Instant
	// Log is what a code step printed.
	Log string

	// HasChild is set if a sync call has a child job.
	HasChild bool
	// OutcomeUnknown is set if that child failed after a step whose outcome is unknown.
	OutcomeUnknown bool
	// IsEffectFree is set if that child changed nothing outside itself.
	IsEffectFree bool
}

// NewFailedResult converts an action's error to a Result.
func NewFailedResult(err *action.Error) Result {
	return Result{Output: err.Output, FailureBody: err.Body, Failure: &job.Failure{
		Type: err.Type, Message: job.TruncateText(err.Message, job.MaxMessageBytes), Status: err.Status, RetryAfter: err.RetryAfter,
	}}
}

// ChildResult is an async child's record, with its values loaded.
type ChildResult struct {
	Job                        *job.Job
	Input, Output, FailureBody value.Value
}

// ValueStore is the storage of the job's own values.
type ValueStore interface {
	value.Blobs
	StoreValue(value.Value) (job.Payload, error)
	StoreEncoded(job.Encoded) (job.Payload, error)
	LoadValue(job.Payload) (value.Value, error)
	StoreRows(rows any) (job.Payload, error)
	LoadRows(payload job.Payload, target any) error
}
