package engine

import (
	"context"
	"time"

	"github.com/tadka/tadka/shared/plan"
)

const connectionTestTimeout = 30 * time.Second

// TestConnection opens and tests connection. It returns the error's text with secrets redacted, or "" on success.
func (e *Components) TestConnection(ctx context.Context, connection *plan.Connection, zone *time.Location) string {
	ctx, cancel := context.WithTimeout(ctx, connectionTestTimeout)
	defer cancel()
	opened, err := e.Connections.Open(ctx, connection, zone)
	if err == nil {
		err = opened.Test(ctx)
	}
	if err != nil {
		return e.Config.Secrets.Redact(err.Error())
	}
	return ""
}
