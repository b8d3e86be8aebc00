package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/middleware"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
)

// effectOperations change the bucket's objects. The parts of a multipart upload
// are invisible until CompleteMultipartUpload.
var effectOperations = []string{"PutObject", "CompleteMultipartUpload", "CopyObject", "DeleteObject"}

// writeState is shared by one write action and the SDK's middleware.
type writeState struct {
	idempotent bool
	// terminalError is the gate's error or an unknown outcome. It replaces the SDK's error.
	terminalError error
}

type writeStateKey struct{}

// runWrite calls send, which must use its context for the SDK's operations.
func (b *bucket) runWrite(ctx context.Context, idempotent bool, send func(context.Context) error) error {
	state := &writeState{idempotent: idempotent}
	err := send(context.WithValue(ctx, writeStateKey{}, state))
	if state.terminalError != nil {
		return state.terminalError
	}
	return b.convertError(err)
}

// nonRetryableError ends the SDK's retry loop.
type nonRetryableError struct{ error }

func (nonRetryableError) RetryableError() bool { return false }

// addWriteGuard registers guardWrite inside the retry loop, after the request is signed.
func addWriteGuard(stack *middleware.Stack) error {
	if !slices.Contains(effectOperations, stack.ID()) {
		return nil
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("WriteGuard", guardWrite), middleware.After)
}

// guardWrite sends one attempt through a web.SendGuard. A non-idempotent write whose response
// is lost is not retried, since a conditional write would then conflict with its own object.
func guardWrite(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	state := ctx.Value(writeStateKey{}).(*writeState)
	ctx, guard := web.NewSendGuard(ctx)
	defer guard.Close()
	out, metadata, err := next.HandleFinalize(ctx, in)
	state.terminalError = guard.GateError()
	if err != nil && guard.MaybeSent() && !state.idempotent {
		state.terminalError = getUnknownOutcome(middleware.GetOperationName(ctx), err)
	}
	if state.terminalError != nil {
		err = nonRetryableError{state.terminalError}
	}
	return out, metadata, err
}

// getUnknownOutcome returns nil if err is a rejection by S3, and otherwise an error of action.TypeUnknown.
func getUnknownOutcome(operation string, err error) error {
	failure := &action.Error{Message: fmt.Sprintf("%s: %v", operation, err)}
	response, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	if hasResponse {
		failure.Status = response.HTTPStatusCode()
	}
	if failure.Status >= http.StatusMultipleChoices && !web.IsGatewayFailure(failure.Status) {
		return nil
	}
	web.MarkOutcomeUnknown(failure, "no complete response came from S3")
	return failure
}
