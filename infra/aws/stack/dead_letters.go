package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/tadka/tadka/infra/aws"
)

// DeadLetter is an asynchronous invocation that failed. Its payload may hold masked data, so it is not exported.
type DeadLetter struct {
	ID     string    `json:"id"`
	SentAt time.Time `json:"sent_at"`
	// Kind is event, notification, tick, sweep or unknown.
	Kind string `json:"kind"`
	// Function is empty if the message does not identify its target.
	Function string `json:"function"`
	Error    string `json:"error"`

	payload json.RawMessage
}

const (
	// visibilityTimeoutSeconds hides each received message while the rest of the queue is read.
	visibilityTimeoutSeconds = 300
	maxMessagesInBatch       = 10
	// receiveWaitSeconds enables long polling, without which SQS can return nothing from a queue that has messages.
	receiveWaitSeconds = 1
)

// VisitDeadLetters calls visit once for each message in the queue, and deletes those
// for which it returns true. It stops at the first error. Other messages stay in the queue.
func (s *Stack) VisitDeadLetters(ctx context.Context, visit func(DeadLetter) (shouldDelete bool, err error)) (err error) {
	client, queueURL := sqs.NewFromConfig(s.cfg), new(s.outputs[aws.OutputDeadLetters])
	receiptHandles := map[string]*string{} // of the messages to make visible again, by id
	defer func() {
		for _, handle := range receiptHandles {
			_, releaseErr := client.ChangeMessageVisibility(context.WithoutCancel(ctx), &sqs.ChangeMessageVisibilityInput{QueueUrl: queueURL, ReceiptHandle: handle})
			err = cmp.Or(err, releaseErr)
		}
	}()
	for {
		received, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
			QueueUrl: queueURL, MaxNumberOfMessages: maxMessagesInBatch, VisibilityTimeout: visibilityTimeoutSeconds, WaitTimeSeconds: receiveWaitSeconds,
			MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameSentTimestamp},
		})
		if err != nil || len(received.Messages) == 0 {
			return err
		}
		var unvisited []types.Message
		for _, message := range received.Messages {
			if receiptHandles[*message.MessageId] == nil {
				unvisited = append(unvisited, message)
			}
			receiptHandles[*message.MessageId] = message.ReceiptHandle
		}
		for _, message := range unvisited {
			shouldDelete, err := visit(parseDeadLetter(message, s.Names))
			if shouldDelete && err == nil {
				delete(receiptHandles, *message.MessageId)
				_, err = client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: queueURL, ReceiptHandle: message.ReceiptHandle})
			}
			if err != nil {
				return err
			}
		}
	}
}

// parseDeadLetter reads a message from a rule, a schedule, a function's dead-letter setting or its failure destination.
func parseDeadLetter(message types.Message, names aws.Names) DeadLetter {
	getAttribute := func(name string) string { return sdk.ToString(message.MessageAttributes[name].StringValue) }
	sentMilliseconds, _ := strconv.ParseInt(message.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64)
	letter := DeadLetter{
		ID: *message.MessageId, SentAt: time.UnixMilli(sentMilliseconds).UTC(), Kind: "unknown", payload: []byte(sdk.ToString(message.Body)),
	}
	var envelope struct {
		// A failure destination's record.
		RequestContext  struct{ FunctionARN, Condition string }
		RequestPayload  json.RawMessage
		ResponsePayload struct{ ErrorMessage string }
		// A schedule's Invoke request.
		Payload string
		// An event.
		Source string
		Detail json.RawMessage
	}
	_ = json.Unmarshal(letter.payload, &envelope) // each sender sets only some of the fields
	switch {
	case envelope.RequestPayload != nil:
		letter.payload = envelope.RequestPayload
	case envelope.Payload != "":
		letter.payload = []byte(envelope.Payload)
	case envelope.Source == aws.Source && strings.Contains(getAttribute("RULE_ARN"), ":rule/"+names.Prefix()) && strings.Count(getAttribute("RULE_ARN"), "/") == 2:
		letter.payload = envelope.Detail // a rule on one of the stack's buses passes on only the detail
	}
	letter.Error = cmp.Or(getAttribute("ERROR_MESSAGE"), getAttribute("ErrorMessage"), envelope.ResponsePayload.ErrorMessage, envelope.RequestContext.Condition)
	_, qualifiedName, _ := strings.Cut(cmp.Or(getAttribute("TARGET_ARN"), envelope.RequestContext.FunctionARN), ":function:")
	letter.Function, _, _ = strings.Cut(qualifiedName, ":")

	var invocation aws.Message
	switch err := json.Unmarshal(letter.payload, &invocation); {
	case err != nil:
	case invocation.DetailType != nil:
		letter.Kind = "event"
	case invocation.Sweep:
		letter.Kind, letter.Function = "sweep", names.Sweeper()
	case invocation.Hint != nil && invocation.Hint.Job == "":
		letter.Kind, letter.Function = "tick", names.Function(invocation.Hint.Recipe)
	case invocation.Hint != nil:
		letter.Kind, letter.Function = "notification", names.Function(invocation.Hint.Recipe)
	}
	return letter
}

// ErrNoTarget is returned by Redrive for a dead letter that names no function of the stack.
var ErrNoTarget = errors.New("it does not identify a function of this stack")

// Redrive invokes the letter's function asynchronously with its original payload.
func (s *Stack) Redrive(ctx context.Context, letter DeadLetter) error {
	if !strings.HasPrefix(letter.Function, s.Names.Prefix()) {
		return ErrNoTarget
	}
	_, err := lambda.NewFromConfig(s.cfg).Invoke(ctx, &lambda.InvokeInput{
		FunctionName: &letter.Function, Payload: letter.payload, InvocationType: lambdatypes.InvocationTypeEvent,
	})
	if err != nil {
		return fmt.Errorf("invoking %s: %w", letter.Function, err)
	}
	return nil
}
