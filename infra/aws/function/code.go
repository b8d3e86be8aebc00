package function

import (
	"context"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/codepool"
)

// codeHandler serves a code function. That has a managed runtime, whose exec
// wrapper is this program, so the runtime only supplies the interpreter.
type codeHandler struct{ pool *codepool.Pool }

// Invoke implements lambda.Handler.
func (h codeHandler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	return aws.HandleCodeInvocation(ctx, h.pool, payload)
}
