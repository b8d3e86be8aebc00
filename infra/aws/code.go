package aws

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/tadka/tadka/shared/action"
)

// maxCodePayloadBytes is the limit of a synchronous invocation's request and response.
const maxCodePayloadBytes = 6 << 20

// codeInvocation is the payload of a code function.
type codeInvocation struct {
	Request  *action.CodeRequest `json:"request"`
	Deadline time.Time           `json:"deadline"`
}

// codeReply is the response of a code function.
type codeReply struct {
	action.CodeResponse
	IsTimedOut bool `json:"timed_out,omitempty"`
	// ErrorType and ErrorMessage are set if the code neither returned nor raised.
	ErrorType    string `json:"error_type,omitempty"`
	ErrorMessage string `json:"error_message,omitempty"`
}

// RunCode implements action.CodeRunner with the code function of the request's recipe and language.
func (t *Transport) RunCode(ctx context.Context, request *action.CodeRequest) (action.CodeResponse, error) {
	// The function stops the code slightly early, so that its log arrives in time.
	deadline, _ := ctx.Deadline()
	payload, err := compressCodePayload(codeInvocation{request, deadline.Add(-min(time.Second, time.Until(deadline)/10))}, "input")
	if err == nil {
		err = action.BeginEffect(ctx)
	}
	if err != nil {
		return action.CodeResponse{}, err
	}
	function := t.names.CodeFunction(request.Recipe, request.Language)
	output, err := t.functions.Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: payload}, retryOnlyRejections)
	switch {
	case ctx.Err() != nil:
		return action.CodeResponse{}, ctx.Err()
	case hasCode(err, rejectionCodes...):
		return action.CodeResponse{}, fmt.Errorf("the function %s did not start: %w", function, err)
	case err == nil && output.FunctionError != nil:
		err = fmt.Errorf("%.1000s", output.Payload)
	}
	var reply codeReply
	if err == nil {
		err = decompressCodePayload(output.Payload, &reply)
	}
	switch {
	case err != nil:
		return action.CodeResponse{}, &action.LostCodeResponseError{Cause: fmt.Errorf("the function %s failed: %w", function, err)}
	case reply.IsTimedOut:
		<-ctx.Done()
		return reply.CodeResponse, ctx.Err()
	case reply.ErrorType != "":
		return reply.CodeResponse, action.Errorf(reply.ErrorType, "%s", reply.ErrorMessage)
	}
	return reply.CodeResponse, nil
}

// rejectionCodes are the errors of Invoke that precede the function's start.
var rejectionCodes = []string{"TooManyRequestsException", "ResourceConflictException", "ResourceNotReadyException", "ResourceNotFoundException", "AccessDeniedException"}

// retryOnlyRejections keeps the SDK from running code twice. A function that is missing or forbidden may be in the middle of a deploy.
func retryOnlyRejections(options *lambda.Options) {
	options.Retryer = retry.NewStandard(func(standard *retry.StandardOptions) {
		standard.MaxAttempts, standard.RateLimiter = 8, ratelimit.None
		standard.Retryables = []retry.IsErrorRetryable{retry.IsErrorRetryableFunc(func(err error) sdk.Ternary {
			return sdk.BoolTernary(hasCode(err, rejectionCodes...))
		})}
	})
}

// HandleCodeInvocation runs the payload of a code function with runner, and returns the function's response.
func HandleCodeInvocation(ctx context.Context, runner action.CodeRunner, payload []byte) ([]byte, error) {
	var invocation codeInvocation
	err := decompressCodePayload(payload, &invocation)
	if err != nil {
		return nil, fmt.Errorf("the payload is not from a code step: %w", err)
	}
	ctx, cancel := context.WithDeadline(ctx, invocation.Deadline)
	defer cancel()
	var reply codeReply
	reply.CodeResponse, err = runner.RunCode(ctx, invocation.Request)
	reply.IsTimedOut = errors.Is(err, context.DeadlineExceeded)
	if err == nil {
		payload, err = compressCodePayload(reply, "result")
		if err == nil {
			return payload, nil
		}
	}
	typed, _ := errors.AsType[*action.Error](err)
	reply.Result, reply.ErrorType, reply.ErrorMessage = nil, cmp.Or(typed, &action.Error{Type: invocation.Request.Language}).Type, err.Error()
	return compressCodePayload(reply, "log")
}

// compressCodePayload returns message as a JSON string of gzipped JSON. subject names it in the error for one that is too large.
func compressCodePayload(message any, subject string) ([]byte, error) {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // the level is valid
	err := errors.Join(json.NewEncoder(writer).Encode(message), writer.Close())
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(compressed.Bytes())
	if len(payload) > maxCodePayloadBytes {
		return nil, action.Errorf("limit", "the %s of the code is %.1f MB compressed and encoded, and Lambda takes at most %d MB; process it in batches",
			subject, float64(len(payload))/(1<<20), maxCodePayloadBytes>>20)
	}
	return payload, err
}

func decompressCodePayload(payload []byte, message any) error {
	var compressed []byte
	err := json.Unmarshal(payload, &compressed)
	if err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(message)
}
