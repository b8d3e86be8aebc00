package webtest

import (
	"context"
	"sync"
)

// Gate is an action.EffectGate that records its calls. Its Wait is a rate limiter that does not sleep.
type Gate struct {
	// WaitError and BeginError are returned by Wait and Begin.
	WaitError, BeginError error

	mutex  sync.Mutex
	events []string
}

// Wait records the event "wait".
func (g *Gate) Wait(context.Context) error {
	g.Record("wait")
	return g.WaitError
}

// Begin records the event "begin".
func (g *Gate) Begin() error {
	g.Record("begin")
	return g.BeginError
}

// Record appends an event, such as a request that a server received.
func (g *Gate) Record(event string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.events = append(g.events, event)
}

// TakeEvents returns the recorded events in order, and clears them.
func (g *Gate) TakeEvents() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	events := g.events
	g.events = nil
	return events
}
