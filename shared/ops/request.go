package ops

import (
	"fmt"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

// Request is an action with its options.
type Request struct {
	Action Action
	// OnConflict applies to a restart from the failed step.
	OnConflict job.ConflictPolicy
	// Step applies to Resolve, as in engine.ResolveRequest.
	Step string
	// Output applies to Resolve. It is the resolved step's output, or nil.
	Output value.Value
	// Attempts maps a job's id to the attempt that a user selected. A job that has run again since is left unchanged.
	Attempts map[string]int
}

// ParseConflictPolicy returns the policy named fail, rerun or reuse.
func ParseConflictPolicy(name string) (job.ConflictPolicy, error) {
	switch job.ConflictPolicy(name) {
	case "fail":
		return job.FailOnConflict, nil
	case job.RerunOnConflict, job.ReuseOnConflict:
		return job.ConflictPolicy(name), nil
	}
	return "", fmt.Errorf("invalid conflict policy %q: expected fail, rerun or reuse", name)
}
