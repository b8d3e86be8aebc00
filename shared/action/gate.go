package action

import (
	"context"
)

// EffectGate separates an action's preparation, which may be abandoned and
// repeated, from its effect, which may not. The engine passes one to each action
// in its context. An action must return any error from the gate without sending.
type EffectGate interface {
	// Begin makes the step's intent durable. Calls after the first have no effect.
	Begin() error
}

type gateKey struct{}

// WithEffectGate returns a context that carries gate.
func WithEffectGate(ctx context.Context, gate EffectGate) context.Context {
	return context.WithValue(ctx, gateKey{}, gate)
}

// GetEffectGate returns the gate that ctx carries, or nil outside a job.
func GetEffectGate(ctx context.Context) EffectGate {
	gate, _ := ctx.Value(gateKey{}).(EffectGate)
	return gate
}

// BeginEffect must be called by an action whose Spec sets DefersIntent, after it
// has its connection and immediately before it sends anything that can change
// the target system. Outside a job, as in a poll, it does nothing.
func BeginEffect(ctx context.Context) error {
	gate := GetEffectGate(ctx)
	if gate == nil {
		return nil
	}
	return gate.Begin()
}
