package recipetest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// mockedEffects wraps a job's live effects, and answers the mocked steps itself.
type mockedEffects struct {
	interpreter.Effects
	ctx   context.Context
	run   *run
	job   *job.Job
	blobs value.Blobs
	world *world
}

// runsUnmocked reports whether a step with no mock runs for real.
func runsUnmocked(step *plan.Step) bool {
	switch operation := step.Do.(type) {
	case *plan.Call, *plan.Publish, *plan.Callback:
		return true
	case *plan.Action:
		spec := operation.Spec
		return spec.Offline || spec.Connector() == "table" || (spec.IsCode && spec.ReadOnly(operation.Literals))
	}
	return false
}

// takeMockResult returns the next reply of step's mock, or nil if the step runs for real.
func (m *mockedEffects) takeMockResult(step *plan.Step, input value.Value) *interpreter.Result {
	mocked := m.takeMockReply(step, input)
	switch {
	case mocked == nil:
		return nil
	case mocked.failure != nil:
		return new(interpreter.NewFailedResult(mocked.failure))
	}
	return &interpreter.Result{Output: mocked.output}
}

func (m *mockedEffects) takeMockReply(step *plan.Step, input value.Value) *reply {
	r := m.run
	if step.Masked || m.job.Masked {
		r.maskedInputs[step] = append(r.maskedInputs[step], input)
	}
	stepMock := r.mocks[step]
	if stepMock == nil && runsUnmocked(step) {
		return nil
	}
	notMocked := &reply{failure: &action.Error{Type: job.TypeFail, Message: "the test has no mock for this step"}}
	if stepMock == nil {
		name := cmp.Or(step.ID, kindName(step))
		if step.ID != "" && m.job.Recipe != r.plan.Name {
			name = m.job.Recipe + "/" + step.ID
		}
		r.stop(r.line, fmt.Sprintf("%s at %s:%d is not mocked; add %s to mocks", step.Kind, recipe.File(m.job.Recipe), step.Line, cmp.Or(name, "an id to it, and that")))
		return notMocked
	}
	index := 0
	if stepMock.sequence {
		index = r.used[stepMock.key]
		r.used[stepMock.key]++
	}
	if index >= len(stepMock.replies) {
		r.stop(stepMock.key.Line, fmt.Sprintf("%s ran more often than its mock has entries (%d)", stepMock.key.Text, len(stepMock.replies)))
		return notMocked
	}
	return &stepMock.replies[index]
}

func (m *mockedEffects) RunAction(request *interpreter.ActionRequest) (interpreter.Result, *interpreter.Outcome) {
	if halt := m.CheckInterrupts(); halt != nil {
		return interpreter.Result{}, halt
	}
	if deadline := request.BlockDeadline; deadline.At != 0 && deadline.At <= m.Now() {
		return interpreter.Result{Failure: deadline.Failure}, nil
	}
	if result := m.takeMockResult(request.Step, request.Input); result != nil {
		return *result, nil
	}
	return m.Effects.RunAction(request)
}

func (m *mockedEffects) CallChild(request *interpreter.CallRequest) (interpreter.Result, *interpreter.Outcome) {
	if halt := m.CheckInterrupts(); halt != nil {
		return interpreter.Result{}, halt
	}
	if result := m.takeMockResult(request.Step, request.Arguments); result != nil {
		return *result, nil
	}
	return m.Effects.CallChild(request)
}

func (m *mockedEffects) StartChildren(calls []interpreter.Call) *interpreter.Outcome {
	for i, call := range calls {
		input, err := value.Decode(call.Input.Data, m.blobs)
		if err != nil {
			return interpreter.Abort(err)
		}
		calls[i].Result = m.takeMockResult(call.Step, input)
	}
	return m.Effects.StartChildren(calls)
}

func (m *mockedEffects) Publish(request *interpreter.PublishRequest) (interpreter.Result, []job.ChildRange, *interpreter.Outcome) {
	message, err := value.Decode(request.Message.Data, m.blobs)
	if err != nil {
		return interpreter.Result{}, nil, interpreter.Abort(err)
	}
	if result := m.takeMockResult(request.Step, message); result != nil {
		if output, isRecord := result.Output.(*value.Record); result.Failure == nil && (!isRecord || output.Get("jobs") == nil) {
			result.Output = value.NewRecord().Set("jobs", value.List{})
		}
		return *result, nil, nil
	}
	return m.Effects.Publish(request)
}

// CreateCallback creates a real callback, and schedules the mock's reply to it.
func (m *mockedEffects) CreateCallback(request *interpreter.CallbackRequest) (interpreter.Result, *interpreter.Outcome) {
	result, halt := m.Effects.CreateCallback(request)
	if halt != nil {
		return result, halt
	}
	mocked := m.takeMockReply(request.Step, value.NewRecord().Set("title", value.String(request.Title)))
	if mocked == nil || mocked.output == nil {
		return result, nil
	}
	id, _ := result.Output.(*value.Record).Get("id").(value.String)
	m.world.runAfter(mocked.delay, func() error {
		client := m.run.engine.Client
		callback, err := client.GetCallback(m.ctx, m.job.ID, string(id))
		if err == nil && callback.CheckPending() == nil { // otherwise the reply comes too late
			err = client.ReplyToCallback(m.ctx, callback, mocked.output, "")
		}
		return err
	})
	return result, nil
}

func (m *mockedEffects) BeginTransaction(*interpreter.TransactionRequest) (interpreter.Transaction, interpreter.Result, *interpreter.Outcome) {
	if halt := m.CheckInterrupts(); halt != nil {
		return nil, interpreter.Result{}, halt
	}
	return mockedTransaction{m}, interpreter.Result{}, nil
}

// mockedTransaction opens no connection, since every statement in it is mocked.
type mockedTransaction struct{ *mockedEffects }

func (mockedTransaction) Close() {}

func (mockedTransaction) Commit(job.Payload, int) (interpreter.Result, *interpreter.Outcome) {
	return interpreter.Result{}, nil
}

// Sleep never suspends, since a transaction cannot resume.
func (t mockedTransaction) Sleep(until job.Instant) *interpreter.Outcome {
	return interpreter.Abort(t.world.Sleep(t.ctx, until.Sub(t.Now())))
}
