// Package action is how a connector declares what it can do. Each action is
// declared once, and the checker, the JSON Schema and the reference pages all
// derive from that declaration.
package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// Spec declares an action. Make one with Define.
type Spec struct {
	Name string // connector and verb: http.request
	Help string
	// Example is a step in YAML, shown in the reference and checked by a test.
	Example string
	// Connections are the kinds of connection that the `connection` input may
	// name. With none, the action has no such input.
	Connections []string
	// ConnectionOptional says that the action also works without a connection.
	ConnectionOptional bool
	// Inputs are filled in by Define.
	Inputs []Input
	Output *value.Type
	// OutputFor gives a more exact Output from the inputs that are literals.
	// tables is the project's tables by name.
	OutputFor func(literals *value.Record, tables map[string]*Table) *value.Type
	// Check finds mistakes offline. It is given the inputs that are literals,
	// and the names of all that were given. A *value.Mismatch points at an input.
	Check func(literals *value.Record, given []string, tables map[string]*Table) error
	// Idempotent says whether running again with these inputs repeats no
	// effect. Nil means never.
	Idempotent func(inputs *value.Record) bool
	// ReadOnly says whether it changes nothing with these inputs, so that a
	// rollback has nothing to undo. It may be given only the inputs that are
	// literals. Nil means never.
	ReadOnly func(inputs *value.Record) bool
	// Offline says that the action touches nothing outside its job, as parsing
	// a file does. It is always idempotent, and tests run it without a mock.
	Offline bool
	// IsCode says that the action runs the project's own code, which is its input
	// `source` or `file`. A cancel interrupts it, and tests run it if it is ReadOnly.
	IsCode bool
	// DefersIntent says that the action calls BeginEffect itself. Otherwise the
	// engine writes the intent before Run, and a crash at any point in Run leaves
	// the outcome unknown.
	DefersIntent bool
	// GetTarget names the service that a step with no connection reaches, so that
	// jobs can wait out its outages. It is optional, and may return "".
	GetTarget func(inputs *value.Record) string
	// Timeout applies unless the step sets one. Zero means DefaultTimeout.
	Timeout time.Duration
	// Grants lists what a step needs from AWS, given its literal inputs and
	// its connection's settings, beyond what the connection itself is granted.
	Grants func(literals, connection *value.Record) []Grant

	// Definition is nil unless a connector file declares the action.
	Definition Definition

	// Run is filled in by Define.
	Run func(ctx context.Context, call *Call, inputs *value.Record) (value.Value, error)
}

// DefaultTimeout bounds an action that names no timeout.
const DefaultTimeout = 2 * time.Minute

// Always is the Idempotent of an action that is safe to repeat.
func Always(*value.Record) bool { return true }

// Grant is a statement of a recipe's AWS role. A resource may use
// ${AWS::Partition}, ${AWS::Region} and ${AWS::AccountId}.
type Grant struct {
	Actions   []string
	Resources []string
}

// Define completes spec with the inputs that the struct In declares (see
// InputsOf) and a Run that decodes them.
func Define[In any](spec Spec, run func(ctx context.Context, call *Call, in In) (value.Value, error)) *Spec {
	spec.Inputs = InputsOf[In]()
	spec.Run = func(ctx context.Context, call *Call, inputs *value.Record) (value.Value, error) {
		in, err := Decode[In](inputs, call.Zone)
		if err != nil {
			return nil, err
		}
		return run(ctx, call, in)
	}
	return &spec
}

// Call is what an action is told of the step that runs it.
type Call struct {
	JobID  string
	Recipe string
	// Key is the same on every attempt at this step, and differs between steps,
	// passes of a loop and jobs. Send it as the idempotency key.
	Key string
	// Idempotent is true if the spec or the step says that a repeat is safe.
	Idempotent bool
	// Connection is what ConnectionKind.Open returned, a Transaction begun on
	// it, or nil.
	Connection Connection
	Blobs      value.Blobs
	Secrets    Secrets
	Zone       *time.Location
	Tables     map[string]*Table
	// Retention is how long the job's recipe keeps what it deletes.
	Retention time.Duration
	// State is the State of the *Pending that this step last returned, or nil.
	State value.Value
	// PartialOutput is the Error.Output of an earlier run of this non-idempotent
	// step, if its `succeeded_count` is positive, or nil. The action must not send
	// those items again, and must include them in its output.
	PartialOutput value.Value
	// Memory is what this connector's earlier steps of this job gave to
	// Remember, in order. It survives waits and crashes.
	Memory []value.Value
	// Remember, if the action sets it and succeeds, is added to Memory.
	Remember value.Value
	// CodeRunner is nil if the host runs no code. CodeLocation is set if the spec has IsCode.
	CodeRunner   CodeRunner
	CodeLocation CodeLocation
	// Log, if the action sets it, is stored with the step's result.
	Log string
}

// Pending is returned as an error by an action whose work goes on elsewhere.
// The engine records State, frees the worker, and runs the action again after
// that long. Those later runs must be safe to repeat.
type Pending struct {
	After time.Duration
	State value.Value
}

func (p *Pending) Error() string { return "the action has not finished" }

// The error types that the engine and many actions share. A connector adds its
// own, such as http or sql.
const (
	TypeInput   = "input"
	TypeTimeout = "timeout"
	// TypeUnknown is for an effect that may or may not have happened.
	TypeUnknown = "outcome_unknown"
)

// Error is a failure that a `catch` can tell apart. Any other error that an
// action returns gets its connector's name as its type.
type Error struct {
	Type    string
	Message string
	Status  int         // an HTTP status, or zero
	Body    value.Value // what the service answered
	// Output is the step's output in spite of the failure, such as each
	// record's outcome in a batch.
	Output value.Value
	// RetryAfter is the least that a `retry` waits before the next attempt.
	RetryAfter time.Duration
	// IsUnavailable says that the service could not be reached or refused the
	// request for now, and that sending that request again repeats no effect.
	IsUnavailable bool
	// InDoubt may be set with TypeUnknown.
	InDoubt *InDoubtCommit
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error of that type. If it wraps a failure of blob storage,
// it returns that instead, since the recipe is not at fault.
func Errorf(errorType, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if _, ok := errors.AsType[*value.StorageError](err); ok {
		return err
	}
	return &Error{Type: errorType, Message: err.Error()}
}
