package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	events "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/tadka/tadka/shared/engine"
)

const maxEventsInCall = 10

// Transport is engine.Transport on Lambda, EventBridge and Step Functions.
type Transport struct {
	names     Names
	waits     *string
	functions *lambda.Client
	events    *eventbridge.Client
	machines  *sfn.Client
}

// NewTransport reaches a stack's functions and buses, and the state machine with that ARN.
func NewTransport(cfg sdk.Config, names Names, waits string) *Transport {
	return &Transport{
		names: names, waits: &waits,
		functions: lambda.NewFromConfig(cfg, func(o *lambda.Options) { o.Retryer, o.RetryMaxAttempts = patient(), 0 }),
		events:    eventbridge.NewFromConfig(cfg, func(o *eventbridge.Options) { o.Retryer = patient() }),
		machines:  sfn.NewFromConfig(cfg, func(o *sfn.Options) { o.Retryer = patient() }),
	}
}

func (t *Transport) Invoke(ctx context.Context, call engine.Invocation) (engine.Reply, error) {
	if call.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, call.Timeout)
		defer cancel()
	}
	return Ask[engine.Reply](ctx, t, t.names.Function(call.Recipe), Message{Call: &call})
}

// Ask invokes a function and decodes its answer. A Call is sent only once, since
// a second would only meet the lease of the first.
func Ask[Answer any](ctx context.Context, t *Transport, function string, message Message) (answer Answer, err error) {
	payload, err := json.Marshal(message)
	if err != nil {
		return answer, err
	}
	out, err := t.functions.Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: payload}, func(o *lambda.Options) {
		if message.Call != nil {
			o.Retryer = sdk.NopRetryer{}
		}
	})
	switch {
	// AccessDeniedException is not a rejection: a new grant takes time to propagate, and the caller falls back to a notification.
	case hasCode(err, "ResourceNotFoundException"):
		return answer, fmt.Errorf("%w: %w", engine.ErrRejected, err)
	case err != nil:
		return answer, err
	case out.FunctionError != nil:
		return answer, fmt.Errorf("the function %s failed: %.1000s", function, out.Payload)
	}
	err = json.Unmarshal(out.Payload, &answer)
	return answer, err
}

func (t *Transport) Publish(ctx context.Context, hints ...engine.Notification) error {
	entries := make([]events.PutEventsRequestEntry, len(hints))
	for i, hint := range hints {
		detail, err := json.Marshal(Message{Hint: &hint})
		if err != nil {
			return err
		}
		entries[i] = events.PutEventsRequestEntry{
			EventBusName: new(t.names.Bus(Folder(hint.Recipe))),
			Source:       new(Source), DetailType: new("Hint"), Detail: new(string(detail)),
		}
	}
	return inBatches(entries, maxEventsInCall, func(_ int, batch []events.PutEventsRequestEntry) error {
		return resend(ctx, batch, func(batch []events.PutEventsRequestEntry) (left []events.PutEventsRequestEntry, err error) {
			out, err := t.events.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: batch})
			if err != nil {
				return nil, err
			}
			for i, result := range out.Entries {
				if result.ErrorCode != nil {
					left = append(left, batch[i])
					err = fmt.Errorf("EventBridge refused %d of %d events: %s: %s",
						out.FailedEntryCount, len(batch), *result.ErrorCode, sdk.ToString(result.ErrorMessage))
				}
			}
			return left, err
		})
	})
}

func (t *Transport) Watch(ctx context.Context, watch engine.Watch) error {
	input, err := json.Marshal(waitInput{
		Function: t.names.Function(watch.Recipe), Hint: watch.Notification, Chunks: watch.Chunks,
		// Step Functions drops fractions of a second, and an early wake would be wasted.
		Deadline: watch.Deadline.Add(time.Second - 1).UTC().Format(time.RFC3339),
	})
	if err != nil {
		return err
	}
	_, err = t.machines.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: t.waits, Name: &watch.Name, Input: new(string(input))})
	if hasCode(err, "ExecutionAlreadyExists") {
		return nil
	}
	return err
}

func (t *Transport) Signal(ctx context.Context, token string) error {
	_, err := t.machines.SendTaskSuccess(ctx, &sfn.SendTaskSuccessInput{TaskToken: &token, Output: new("{}")})
	if hasCode(err, "TaskTimedOut", "InvalidToken", "TaskDoesNotExist") {
		return nil
	}
	return err
}
