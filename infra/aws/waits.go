package aws

import (
	_ "embed"

	"github.com/tadka/tadka/shared/engine"
)

// WaitsDefinition is the state machine that Transport.Watch starts, with
// ${Partition} left to be filled in. A Parallel state ends early only when a
// branch fails, so whichever of the Map and the Wait finishes first fails on
// purpose. Every ending wakes the job, and the job decides what happened.
// A chunk outlasts two hours of throttling, since the children themselves may
// be using all of the account's concurrency.
//
//go:embed waits.json
var WaitsDefinition string

// waitInput is the input of an execution.
type waitInput struct {
	Function string              `json:"function"`
	Hint     engine.Notification `json:"hint"`
	Deadline string              `json:"deadline"`
	Chunks   []string            `json:"chunks,omitempty"`
}
