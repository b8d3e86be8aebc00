package plan

import (
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Operation is what a step does.
type Operation interface {
	// Blocks lists the steps nested directly in it, for those who draw or walk a plan.
	Blocks() []Block
}

// Block is a labelled list of nested steps: then, catch, a rule's name.
type Block struct {
	Label string
	Steps []*Step
}

type leaf struct{}

func (leaf) Blocks() []Block { return nil }

// Assign is `set`, `append` or `append_all`. All its values are worked out
// before any variable changes.
type Assign struct {
	leaf
	Mode    AssignMode
	Entries []Entry
}

// AssignMode is the key that an Assign was written with.
type AssignMode string

const (
	Set       AssignMode = "set"
	Append    AssignMode = "append"
	AppendAll AssignMode = "append_all"
)

// If is `if` and each `elsif`, then `else`.
type If struct {
	Branches []Branch
	Else     []*Step
}

// Branch is a condition and its steps.
type Branch struct {
	When  Expr
	Steps []*Step
}

// OnError is what a failed item does to the rest.
type OnError string

const (
	OnErrorStop     OnError = "stop"
	OnErrorContinue OnError = "continue"
	OnErrorRollback OnError = "rollback"
)

// Each is what `foreach` and `route` share.
type Each struct {
	Items   Expr
	As      string
	OnError OnError
	// Concurrency gives the most iterations that run at once. It is nil for a sequential loop.
	Concurrency Expr
	// Transaction is the connection whose transaction carries a rollback. If it
	// is empty, a rollback runs each step's Undo instead.
	Transaction string
	// KeepResults is true if the step has an ID, or is a route. Otherwise
	// nothing can read its results, and only the counts are kept.
	KeepResults bool
}

// Foreach is `foreach`.
type Foreach struct {
	Each
	Batch   Expr // nil for single items
	Collect Expr // nil for no result
	Steps   []*Step
}

// Route is `route`.
type Route struct {
	Each
	Rules []Rule
}

// Rule is one rule of a route.
type Rule struct {
	Name   string
	When   Expr        // nil matches every message
	Schema *value.Type // nil takes any; other fields are allowed
	Steps  []*Step
}

// Parallel is `parallel`. Each branch's label is its name.
type Parallel struct {
	Branches []Block
}

// While is `while` with `steps`, or `repeat` with `while`.
type While struct {
	Condition Expr
	TestAfter bool
	Limit     int
	Steps     []*Step
}

// Jump is `break` or `next`.
type Jump struct {
	leaf
	Break bool
}

// Try is `try` and `catch`.
type Try struct {
	Steps []*Step
	Catch []*Step
	// Catches is false with no `catch` key, when a failure goes on outward.
	Catches bool
}

// Call is `call` or `call_async`.
type Call struct {
	leaf
	Callee *Signature
	With   Expr // never nil
	Async  bool
	// Awaited is true if a `wait` names this step.
	Awaited bool
}

// Wait is `wait`. Its timeout is the step's.
type Wait struct {
	leaf
	Calls []*Step
}

// Return is `return`, or with a nil Result, `stop`.
type Return struct {
	leaf
	Result Expr
}

// Fail is `fail`.
type Fail struct {
	leaf
	Message Expr
}

// Sleep is `sleep`, for a duration or until a datetime.
type Sleep struct {
	leaf
	For Expr
}

// Log is `log`.
type Log struct {
	leaf
	Message Expr
}

// Respond is `respond`. Reply gives a record with any of status, headers and body.
type Respond struct {
	leaf
	Reply Expr
}

// Transaction is `transaction`.
type Transaction struct {
	Connection string
	Steps      []*Step
}

// Todo is a step that the importer could not translate.
type Todo struct {
	leaf
	Reason string
	With   Expr // never nil
	Output *value.Type
}

// Action is a connector's action.
type Action struct {
	leaf
	Spec *action.Spec
	// Connection is a key of Plan.Connections, or empty. It is not among Inputs.
	Connection string
	Inputs     Expr // gives a record
	// Literals are the inputs that hold no formula.
	Literals *value.Record
	// CodeLocation is set if Spec has IsCode.
	CodeLocation action.CodeLocation
}

func (o *If) Blocks() []Block {
	var blocks []Block
	for i, branch := range o.Branches {
		label := "then"
		if i > 0 {
			label = "elsif"
		}
		blocks = append(blocks, Block{label, branch.Steps})
	}
	if len(o.Else) > 0 {
		blocks = append(blocks, Block{"else", o.Else})
	}
	return blocks
}

func (o *Route) Blocks() []Block {
	blocks := make([]Block, len(o.Rules))
	for i, rule := range o.Rules {
		blocks[i] = Block{rule.Name, rule.Steps}
	}
	return blocks
}

func (o *Foreach) Blocks() []Block     { return []Block{{"steps", o.Steps}} }
func (o *Parallel) Blocks() []Block    { return o.Branches }
func (o *While) Blocks() []Block       { return []Block{{"steps", o.Steps}} }
func (o *Transaction) Blocks() []Block { return []Block{{"steps", o.Steps}} }
func (o *Try) Blocks() []Block         { return []Block{{"try", o.Steps}, {"catch", o.Catch}} }
