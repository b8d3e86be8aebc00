package interpreter

import (
	"slices"

	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
)

// OutagePolicy tells Effects how a step deals with an unavailable connection.
type OutagePolicy struct {
	// FailsFast is set if the recipe handles the step's failure or limits its time itself.
	FailsFast bool
	// Deferral is the step's last KindDeferred entry, or nil.
	Deferral *journal.Entry
}

// getOutagePolicy returns the policy of step, which is about to run.
func getOutagePolicy(m *Machine, step *plan.Step) OutagePolicy {
	policy := OutagePolicy{FailsFast: step.HasOwnTimeout || step.Retry != nil}
	if m.deferral != nil && m.deferral.StepKey == step.Key {
		policy.Deferral = m.deferral
	}
	for _, f := range slices.Backward(m.Frames[1:]) {
		if f.isRollingBack() { // no handler outside the rollback applies to its undo steps
			break
		}
		block := m.getStep(f)
		_, isTry := block.Do.(*plan.Try)
		policy.FailsFast = policy.FailsFast || (f.Try.Caught == nil && (isTry || block.HasOwnTimeout || block.Retry != nil))
	}
	return policy
}

// hasPartialEffect reports whether deferral stands for items that succeeded, or for a commit in doubt.
func hasPartialEffect(deferral *journal.Entry) bool {
	return len(deferral.Output.Data) > 0 || deferral.Output.Blob != "" || deferral.CommitToken != ""
}

// applyDeferral gives e the output of the items that succeeded before its outage.
// A deferral that stands for such items, or for a commit, must belong to e.
func applyDeferral(m *Machine, e *effect) *Outcome {
	deferral := m.deferral
	if deferral == nil || m.isInTransaction() {
		return nil
	}
	switch {
	case !hasPartialEffect(deferral):
	case deferral.StepKey != e.step.Key:
		return newMismatch(deferral.StepKey, problemNotReached)
	case deferral.CommitToken == "":
		e.partialOutput = &deferral.Output
	}
	return nil
}
