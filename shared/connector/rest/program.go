package rest

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Program is the steps of an action, a poll or a connection's test.
type Program struct {
	Steps      []Step
	ErrorRules []ErrorRule
	// Output is nil if the result is NameResponse, the output of the last request.
	Output Expr
	// WrittenID, if set, gives the id that a successful run adds to the recent writes.
	WrittenID Expr
}

// Step has one of Request, Value, Failure and RecentWriteCount.
type Step struct {
	// ID, if set, is the name by which later formulas read the step's result.
	ID string
	// Condition is nil if the step always runs. A step that does not run gives null.
	Condition Expr
	// Items, if set, gives a list. The request is sent for each NameItem, and the result is the list of outputs.
	Items   Expr
	Request *Request
	Value   Expr
	// Failure gives the message of an error. Its type is action.TypeInput or, with IsServiceFailure, the connection's kind.
	Failure          Expr
	IsServiceFailure bool
	// RecentWriteCount, if positive, is the maximum length of the list of ids that the step gives.
	RecentWriteCount int
}

// HasOnlyRequests reports whether isAccepted is true for each request of p.
func (p *Program) HasOnlyRequests(isAccepted func(*Request) bool) bool {
	return !slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Request != nil && !isAccepted(step.Request) })
}

func (p *Program) hasSeveralRequests() bool {
	requestCount := 0
	for _, step := range p.Steps {
		if step.Request != nil {
			requestCount++
		}
		if step.Items != nil {
			return true
		}
	}
	return requestCount > 1
}

// execution is one run of a Program.
type execution struct {
	program *Program
	call    *action.Call
	// pageBlobs, in a poll, stores the items of a paged request that is not under foreach.
	pageBlobs value.Blobs
	// stepIndex and itemIndex identify the current request.
	stepIndex, itemIndex int
	// maxPageCount is the page count of the longest listing so far.
	maxPageCount int
	// hasEffect is set once a request that must not be repeated has succeeded.
	hasEffect bool
}

// deriveRequestKey returns an idempotency key that differs between the requests of one run.
func (e *execution) deriveRequestKey() string {
	return e.call.Key + "-" + strconv.Itoa(e.stepIndex) + "-" + strconv.Itoa(e.itemIndex)
}

// newScope returns the names that every formula of a program reads.
func newScope(call *action.Call, inputs *value.Record) scope {
	names := value.NewRecord().Set(NameInputs, inputs).Set(NameSettings, getSettings(call.Connection))
	return scope{names.Set(NameIdempotencyKey, value.String(call.Key)).Set(NameResponse, nil), call.Zone}
}

// runProgram returns the output. A failure after an effect is of action.TypeUnknown, so that `retry` does not repeat the effect.
func (e *execution) runProgram(ctx context.Context, names scope) (value.Value, error) {
	output, err := e.runSteps(ctx, names)
	if failure, isTyped := errors.AsType[*action.Error](err); isTyped && e.hasEffect && failure.Type != action.TypeUnknown {
		failure.Type, failure.IsUnavailable = action.TypeUnknown, false
		failure.Message += "; an earlier request of this step has taken effect"
	}
	return output, err
}

func (e *execution) runSteps(ctx context.Context, names scope) (value.Value, error) {
	for index, step := range e.program.Steps {
		e.stepIndex, e.itemIndex = index, 0
		isEnabled, err := names.evaluateCondition(step.Condition)
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "%w", err)
		}
		var result value.Value
		if isEnabled {
			result, err = e.runStep(ctx, step, names)
		}
		if err != nil {
			return nil, err
		}
		if isEnabled && step.Request != nil && step.Items == nil {
			names = names.bind(NameResponse, result)
		}
		if step.ID != "" {
			names = names.bind(step.ID, result)
		}
	}
	if e.program.WrittenID != nil {
		id, err := names.evaluateText(e.program.WrittenID)
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "record_write: %w", err)
		}
		getWriteLog(e.call).recordWrite(e.call, id)
	}
	if e.program.Output == nil {
		return names.names.Get(NameResponse), nil
	}
	output, err := names.evaluate(e.program.Output)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "the response does not fit the connector's definition: %w", err)
	}
	return output, nil
}

func (e *execution) runStep(ctx context.Context, step Step, names scope) (value.Value, error) {
	switch {
	case step.Failure != nil:
		message, err := names.evaluateText(step.Failure)
		if err != nil {
			message = err.Error()
		}
		if step.IsServiceFailure {
			return nil, e.newServiceError("%s", message)
		}
		return nil, action.Errorf(action.TypeInput, "%s", message)
	case step.RecentWriteCount > 0:
		return getWriteLog(e.call).listRecentWrites(e.call, step.RecentWriteCount), nil
	case step.Request == nil:
		result, err := names.evaluate(step.Value)
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "%w", err)
		}
		return result, nil
	case step.Items == nil:
		return e.sendRequest(ctx, step.Request, names)
	}
	evaluated, err := names.evaluate(step.Items)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	items, isList := evaluated.(value.Sequence)
	if !isList {
		return nil, action.Errorf(action.TypeInput, "foreach is %s; expected a list", value.Describe(evaluated))
	}
	return mapItems(items, e.call.Blobs, func(item value.Value) (value.Value, error) {
		e.itemIndex++
		return e.sendRequest(ctx, step.Request, names.bind(NameItem, item))
	})
}
