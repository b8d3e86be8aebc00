package interpreter

import (
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// RequestShape is the shape of `trigger` for a webhook or an API.
var RequestShape = value.NewShape("body", "query", "headers", "path", "method")

// NewRequest returns the `trigger` of a POST request that has only a body.
func NewRequest(body value.Value) *value.Record {
	empty := value.NewRecord()
	return RequestShape.Record(body, empty, empty, empty, value.String("POST"))
}

// ConvertArguments checks a call's arguments and returns the callee's `trigger`.
func ConvertArguments(callee *plan.Signature, arguments value.Value, zone *time.Location) (value.Value, error) {
	schema := callee.Parameters
	if schema == nil {
		schema = value.AnyRecord
	}
	parameters, err := schema.Conform(arguments, zone)
	if mismatch, ok := errors.AsType[*value.Mismatch](err); ok {
		if mismatch.Path == "" {
			return nil, fmt.Errorf("%s: the parameters %s", callee.Name, mismatch.Problem)
		}
		return nil, fmt.Errorf("%s: parameter %w", callee.Name, mismatch)
	}
	if err == nil && callee.API {
		return NewRequest(parameters), nil
	}
	return parameters, err
}

// encodeChildInput checks a call, and encodes the child's `trigger`.
func encodeChildInput(m *Machine, step *plan.Step, callee *plan.Signature, arguments value.Value) (job.Encoded, *Outcome) {
	parameters, err := ConvertArguments(callee, arguments, m.program.Zone)
	if err != nil {
		return job.Encoded{}, m.raiseError(step, job.TypeSchema, err)
	}
	if m.job.Parent != nil && m.job.Parent.Depth >= job.MaxDepth {
		return job.Encoded{}, m.raiseError(step, job.TypeLimit, fmt.Errorf("cannot call %s: calls may nest at most %d deep", callee.Name, job.MaxDepth))
	}
	input, err := job.Encode(parameters)
	if err != nil {
		return job.Encoded{}, m.raiseError(step, job.TypeLimit, err)
	}
	return input, nil
}

func runSyncCall(m *Machine, step *plan.Step, operation *plan.Call) (value.Value, *Outcome) {
	e, outcome := prepareEffect(m, step, operation.With)
	if outcome != nil {
		return nil, outcome
	}
	input, outcome := encodeChildInput(m, step, operation.Callee, e.input)
	if outcome != nil {
		return nil, outcome
	}
	m.HasChildren = true
	var until job.Instant
	if step.Timeout > 0 {
		until, outcome = startTimeout(m, step)
		if outcome != nil {
			return nil, outcome
		}
	}
	// No checkpoint follows the entry, since the child's record holds the same result.
	entry, halt := e.resolveEntry(m, func(entry *journal.Entry) *Outcome {
		if halt := selectChildKey(m, e, entry, input); halt != nil {
			return halt
		}
		return performSyncCall(m, e, entry, input, until)
	})
	if halt != nil {
		return nil, halt
	}
	m.HasEffects = m.HasEffects || (len(entry.Children) > 0 && !entry.IsEffectFree)
	return e.loadResult(m, entry)
}

// selectChildKey changes entry.Key if it names a child that an earlier attempt
// created with another recipe or input. The new key derives from the call, so
// that every later attempt finds the same child.
func selectChildKey(m *Machine, e *effect, entry *journal.Entry, input job.Encoded) *Outcome {
	if len(m.job.PreviousAttempts) == 0 || m.EffectKey != nil || e.isSameAsRecorded {
		return nil
	}
	callee := e.step.Do.(*plan.Call).Callee.Name
	child, halt := m.effects.LoadChild(entry.Key.DeriveChildID(m.job.ID, e.step.Key), callee)
	if child == nil || child.Purged || (child.Recipe == callee && child.Input.Holds(input)) {
		return halt
	}
	newKey := entry.Key
	newKey.StepKey = fmt.Sprintf("%s %s %x", e.step.Key, callee, e.inputHash)
	replacement, halt := m.effects.LoadChild(newKey.DeriveChildID(m.job.ID, ""), callee)
	policy := m.job.GetConflictPolicy()
	switch {
	case halt != nil:
		return halt
	case replacement != nil || e.isIdempotent || (child.Status.Ended() && child.IsEffectFree) || policy == job.RerunOnConflict:
		entry.Key = newKey
	case child.Recipe != callee:
		return raiseConflict(m, e, fmt.Sprintf("an earlier attempt called %s instead, as job %s, which may have had effects", child.Recipe, child.ID), nil)
	case policy != job.ReuseOnConflict:
		recorded := &journal.Record{Step: e.step, InputText: "that of job " + child.ID}
		if previousInput, err := value.Decode(child.Input.Data, m.values); err == nil && !child.Masked && child.Input.Blob == "" {
			recorded.InputText = describeInput(m, e.step, previousInput)
		}
		return raiseConflict(m, e, journal.ReasonChangedInput, recorded)
	}
	return nil
}

func performSyncCall(m *Machine, e *effect, entry *journal.Entry, input job.Encoded, until job.Instant) *Outcome {
	request := &CallRequest{
		Call:      Call{Step: e.step, IDPrefix: entry.Key.DeriveChildIDPrefix(m.job.ID, e.step.Key), Ordinal: entry.Key.Ordinal, Input: input},
		Arguments: e.input, Deadline: findBlockDeadline(m),
		RetryCount: m.RetryCount, RetriesUnknown: m.LastUnknownPosition > m.StepPosition, FailsFast: getOutagePolicy(m, e.step).FailsFast,
		IsUndoable: findUndoOwner(m, m.Frames) != nil,
	}
	if until != 0 && (request.Deadline.At == 0 || until <= request.Deadline.At) {
		request.Deadline = Deadline{until, NewTimeoutFailure(e.step)}
	}
	m.awaitedChildren = []job.ChildRange{{IDPrefix: request.IDPrefix, From: request.Ordinal, To: request.Ordinal + 1}}
	m.observer.ChildrenAssigned(m.awaitedChildren)
	result, halt := m.effects.CallChild(request)
	if halt != nil {
		return halt
	}
	if result.HasChild {
		entry.Children = m.awaitedChildren
	}
	return e.storeResult(m, entry, result)
}
