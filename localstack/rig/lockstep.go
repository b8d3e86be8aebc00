package rig

import (
	"sync"
	"time"
)

// quiet is how long a caller must send nothing before it is taken to be waiting for answers.
const quiet = 400 * time.Millisecond

// lockstep lets a caller's requests through in rounds.
type lockstep struct {
	mu       sync.Mutex
	gate     chan struct{} // nil while no request is held
	held     int
	inFlight int
	active   time.Time
	rounds   int
}

// Lockstep answers a function's requests only when it has sent all that it can
// without an answer, and gives each call its Round. So there is a round for each
// request that it makes in sequence, however fast moto is.
func (r *Rig) Lockstep(function string) (stop func()) {
	r.locksteps.Store(function, &lockstep{})
	return func() { r.locksteps.Delete(function) }
}

// turn returns when a caller's request may go on. Call done once it is answered.
func (r *Rig) turn(caller string) (round int, done func()) {
	known, ok := r.locksteps.Load(caller)
	if !ok {
		return 0, func() {}
	}
	l := known.(*lockstep)
	l.mu.Lock()
	if l.gate == nil {
		l.gate = make(chan struct{})
		go l.openWhenQuiet()
	}
	gate, round := l.gate, l.rounds+1
	l.held, l.active = l.held+1, time.Now()
	l.mu.Unlock()
	<-gate
	return round, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.inFlight, l.active = l.inFlight-1, time.Now()
	}
}

func (l *lockstep) openWhenQuiet() {
	for opened := false; !opened; {
		time.Sleep(quiet / 10)
		l.mu.Lock()
		if opened = l.inFlight == 0 && time.Since(l.active) > quiet; opened {
			close(l.gate)
			l.gate, l.inFlight, l.held, l.rounds = nil, l.held, 0, l.rounds+1
		}
		l.mu.Unlock()
	}
}
