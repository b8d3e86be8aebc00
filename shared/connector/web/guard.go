package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/tadka/tadka/shared/action"
)

var errReplayBlocked = errors.New("the connection closed before the response")

// SendGuard observes one HTTP request. It calls action.BeginEffect after the
// transport has a connection and before the first byte is written, and aborts
// the request if that call fails.
type SendGuard struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// blocksReplay stops net/http from resending the request on another connection.
	blocksReplay bool
	maybeSent    atomic.Bool
	wasReplayed  atomic.Bool
	gateError    atomic.Pointer[error]
}

// NewSendGuard returns the context to send one request with, and its guard.
// The caller must call Close after it has read the response.
func NewSendGuard(ctx context.Context) (context.Context, *SendGuard) {
	guard := &SendGuard{}
	guard.ctx, guard.cancel = context.WithCancelCause(ctx)
	return httptrace.WithClientTrace(guard.ctx, &httptrace.ClientTrace{GetConn: guard.handleGetConn, GotConn: guard.handleGotConn}), guard
}

// Close releases the request's context.
func (g *SendGuard) Close() { g.cancel(nil) }

// MaybeSent is false only if the server cannot have received the request.
func (g *SendGuard) MaybeSent() bool { return g.maybeSent.Load() }

// GateError returns the error of action.BeginEffect, or nil.
func (g *SendGuard) GateError() error {
	stored := g.gateError.Load()
	if stored == nil {
		return nil
	}
	return *stored
}

// handleGetConn runs a second time if net/http resends the request, which it does
// when the server has not processed it or when isReplayedByTransport holds.
func (g *SendGuard) handleGetConn(string) {
	if g.blocksReplay && g.MaybeSent() {
		g.cancel(errReplayBlocked)
		return
	}
	if g.maybeSent.Swap(false) {
		g.wasReplayed.Store(true)
	}
}

func (g *SendGuard) handleGotConn(info httptrace.GotConnInfo) {
	if g.ctx.Err() == nil {
		err := action.BeginEffect(g.ctx)
		if err != nil {
			g.gateError.Store(&err)
			g.cancel(err)
		}
	}
	if g.ctx.Err() == nil {
		g.maybeSent.Store(true)
		return
	}
	// HTTP/2 checks the context before it writes the headers, and other requests share
	// its connection. HTTP/1 writes without that check, so its connection is closed.
	encrypted, isTLS := info.Conn.(*tls.Conn)
	if !isTLS || encrypted.ConnectionState().NegotiatedProtocol != "h2" {
		info.Conn.Close()
	}
}

// isReplayedByTransport reports whether net/http assumes that request is idempotent,
// and resends it when a reused connection closes without a response.
func isReplayedByTransport(request *http.Request) bool {
	return Safe(request.Method) || request.Header.Values("Idempotency-Key") != nil || request.Header.Values("X-Idempotency-Key") != nil
}

// IsGatewayFailure reports whether status means that a gateway got no valid response
// from the upstream server, which may have processed the request (RFC 9110, 15.6.3 and 15.6.5).
func IsGatewayFailure(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusGatewayTimeout
}

// MarkOutcomeUnknown gives failure the type action.TypeUnknown and appends reason
// to its message. Its status and body are kept.
func MarkOutcomeUnknown(failure *action.Error, reason string) {
	failure.Type = action.TypeUnknown
	failure.Message += "; " + reason + ", so it may or may not have taken effect"
}
