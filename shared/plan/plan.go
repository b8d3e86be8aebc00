// Package plan defines a compiled recipe: its steps, expressions, trigger and stored encoding.
package plan

import (
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

// Defaults and limits that the checker and the engine agree on.
const (
	DefaultJobTimeout    = 30 * 24 * time.Hour
	MaxJobTimeout        = 365 * 24 * time.Hour
	DefaultWaitTimeout   = 24 * time.Hour
	DefaultReplyTimeout  = 30 * time.Second
	DefaultLambdaTimeout = 15 * time.Minute
	DefaultLoopLimit     = 1_000_000
	MaxConcurrency       = 10_000
	MaxBranchCount       = 1000
	MaxSteps             = 10_000
)

// Plan is one recipe in one environment, with all that running it needs from
// the rest of the project. It never changes once it is loaded.
type Plan struct {
	Signature
	// Hash names the plan. It covers all that Encode writes.
	Hash        string
	Project     string
	Environment string
	Description string
	Disabled    bool // its trigger does not fire
	Zone        *time.Location
	Properties  *value.Record
	Lambda      Lambda

	Trigger Trigger
	Steps   []*Step
	// All is every step, nested ones too, by Index.
	All []*Step
	// Report are the searchable columns. They may read any name of the top
	// level, and are worked out when a job starts and again when it ends.
	Report []Column
	// OnFailure is the function recipe that is told of each failed job.
	OnFailure *Signature
	// FailureInterval, if set, groups the failures that OnFailure receives.
	FailureInterval time.Duration
	// InheritsOnFailure is set if OnFailure is the project's.
	InheritsOnFailure bool
	// Callees are the recipes that it calls, OnFailure included, by name.
	Callees map[string]*Signature
	// Topics are those that it publishes to, by name. Their subscribers are among Callees.
	Topics map[string]*Topic
	// Connections are those that it uses, by name, after Trigger.RunAs.
	Connections map[string]*Connection
	// Tables are all the project's tables if it uses any, and otherwise none.
	Tables map[string]*action.Table
	// CodeFiles has the text of each file that a code step names, by its path from the project's root.
	CodeFiles map[string]string

	// parts are what Encode joins. Plans of one project share some.
	parts   [3]*part
	outline bool
	// triggerSource and triggerSamples are all that an outline keeps of the file.
	triggerSource  string
	triggerSamples map[string]*value.Type
	// triggerDefinitions are the connector definitions that the trigger uses.
	triggerDefinitions []action.Definition
}

// Signature is what a caller must know of a recipe.
type Signature struct {
	Name string `json:"Name"`
	// Parameters and Result are nil if any record will do.
	Parameters *value.Type `json:"Parameters"`
	Result     *value.Type `json:"Result"`
	// API says that a call's parameters become `trigger.body`.
	API bool `json:"API"`
	// Concurrency is the most jobs that run at once, defaults applied. Zero is no limit.
	Concurrency int           `json:"Concurrency"`
	Timeout     time.Duration `json:"Timeout"` // a job's greatest age
	Retention   time.Duration `json:"Retention"`
	// ConcurrencyKey, if set, makes Concurrency a limit on the jobs that have the same key.
	ConcurrencyKey EventFormula `json:"ConcurrencyKey,omitempty"`
	// MaskedResult says that the result derives from masked data.
	MaskedResult bool `json:"MaskedResult"`
	// RenamedFrom is the recipe's former name, whose state it takes over.
	RenamedFrom string `json:"RenamedFrom,omitempty"`
}

// Lambda is how the recipe's function is set up.
type Lambda struct {
	Memory         int           `json:"Memory"` // in MB
	Timeout        time.Duration `json:"Timeout"`
	Subnets        []string      `json:"Subnets"`
	SecurityGroups []string      `json:"SecurityGroups"`
	// Storage is the size of /tmp in MB. It and ReservedConcurrency are zero unless set.
	Storage             int `json:"Storage,omitempty"`
	ReservedConcurrency int `json:"ReservedConcurrency,omitempty"`
	// Policies are the ARNs of managed policies for the function's role.
	Policies []string `json:"Policies,omitempty"`
}

// Connection is a named connection of the project.
type Connection struct {
	Name string
	Kind *action.ConnectionKind
	// Settings hold the names of secrets, never their values.
	Settings *value.Record
}

// Column is one column of a recipe's report.
type Column struct {
	Name  string
	Value Expr
}

// Step is one step of a plan.
type Step struct {
	// Index is its place in Plan.All, in the order written.
	Index int
	ID    string // may be empty
	// Key names the step in the journal. It is the ID, or else the kind, what
	// it acts on and a count among steps with the same two ("call notify#2"),
	// so that edits elsewhere in the recipe leave it alone.
	Key         string
	Kind        string // the key that gives its kind: foreach, http.request
	Description string
	Line        int
	// Timeout is zero if the step has none. Actions, transactions and waits
	// always have one, defaults applied.
	Timeout time.Duration
	// HasOwnTimeout is set if the step was written with a `timeout`.
	HasOwnTimeout bool
	Retry         *Retry
	Idempotent    *bool // nil leaves it to the action
	// Masked is true for `mask`, inside a masked block, and for any step that
	// reads what a masked step gave, however indirectly.
	Masked     bool
	Disabled   bool
	Checkpoint bool
	// Undo reverses the step in a rollback. It sees the names that the step
	// saw, and the step's own output.
	Undo []*Step
	// UndoReads are the names that the formulas of Undo read.
	UndoReads []formula.Read
	// Inner are the Indexes of all the steps nested in it, from and up to.
	Inner [2]int
	// Do is one of the types in step.go.
	Do Operation
}

// Retry is a step's `retry`.
type Retry struct {
	Attempts int // the first included
	Delay    time.Duration
	// Backoff multiplies the delay after each attempt. It is at least 1.
	Backoff       float64
	When          Expr // may read `error`; nil is always
	FromBeginning bool
}
