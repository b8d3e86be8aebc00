package action

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// outageSettings are the settings that every kind of connection has.
type outageSettings struct {
	OutageTimeout time.Duration `input:"outage_timeout" default:"1h" help:"How long a job waits while the connection is unavailable. With 0s its step fails at once."`
}

const outageTimeoutSetting = "outage_timeout"

// GetOutageTimeout returns the outage_timeout in a connection's settings, which may be nil.
func GetOutageTimeout(settings *value.Record) time.Duration {
	if setting := settings.Get(outageTimeoutSetting); setting != nil {
		return decodeOutageTimeout(setting)
	}
	return getDefaultOutageTimeout()
}

var getDefaultOutageTimeout = sync.OnceValue(func() time.Duration { return decodeOutageTimeout(nil) })

func decodeOutageTimeout(setting value.Value) time.Duration {
	decoded, _ := Decode[outageSettings](value.NewRecord().Set(outageTimeoutSetting, setting), time.UTC) // the compiler has checked it
	return decoded.OutageTimeout
}

// omitOutageSettings returns the settings that a kind of connection declares itself.
func omitOutageSettings(settings *value.Record) *value.Record {
	own := value.NewRecord()
	for name, content := range settings.All() {
		if name != outageTimeoutSetting {
			own.Set(name, content)
		}
	}
	return own
}

// IsDialError reports whether err is a failure to resolve a host or to connect to it.
func IsDialError(err error) bool {
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	operation, isNetworkError := errors.AsType[*net.OpError](err)
	return isUnresolved || (isNetworkError && (operation.Op == "dial" || operation.Op == "proxyconnect"))
}

// OutageGate is an EffectGate of a step that can wait for an unavailable connection.
type OutageGate interface {
	// RecordResponse notes a request that the service processed. isEffect is set
	// if sending it again would repeat an effect.
	RecordResponse(isEffect bool)
	// GetMaxRetryDelay returns the longest delay that the action should spend on a
	// retry of its own. ok is false if the step cannot wait for the connection instead.
	GetMaxRetryDelay() (_ time.Duration, ok bool)
}

// GetOutageGate returns the gate that ctx carries, or one that never waits.
func GetOutageGate(ctx context.Context) OutageGate {
	if gate, ok := GetEffectGate(ctx).(OutageGate); ok {
		return gate
	}
	return noOutageGate{}
}

type noOutageGate struct{}

func (noOutageGate) RecordResponse(bool)                     {}
func (noOutageGate) GetMaxRetryDelay() (time.Duration, bool) { return 0, false }

// InDoubtCommit is a commit whose response was lost, and whose outcome a CommitResolver can look up.
type InDoubtCommit struct {
	Token string
	// Output is the action's output if the commit succeeded.
	Output value.Value
}

// CommitResolver is a Connection that can look up the outcome of an InDoubtCommit.
type CommitResolver interface {
	// ResolveCommit returns an *Error with IsUnavailable if it may know later. After
	// any other error the outcome stays unknown.
	ResolveCommit(ctx context.Context, token string) (isCommitted bool, _ error)
}

// RateLimited is a Connection that may have a rate_limit. The engine enforces the
// limit, since it holds across processes.
type RateLimited interface {
	// GetRequestInterval returns the minimum time between two requests, or zero.
	GetRequestInterval() time.Duration
	// SetRateLimiter sets the function that the connection calls before each request.
	// The action must return its error without sending.
	SetRateLimiter(acquireSlot func(context.Context) error)
}
