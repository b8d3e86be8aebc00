package sftp

import (
	"context"
	"sync"

	"github.com/tadka/tadka/shared/connector/filestore"
)

// pool lends each session to one operation at a time, so that a timeout can close it.
type pool struct {
	dialer *dialer
	// slots has an element for each session that is in use.
	slots        chan struct{}
	mutex        sync.Mutex
	idleSessions []*session
	isClosed     bool
}

func newPool(server *dialer, maxSessions int) *pool {
	return &pool{dialer: server, slots: make(chan struct{}, maxSessions)}
}

func (p *pool) mountFileSystem(ctx context.Context) (filestore.FileSystem, error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	acquired, err := p.acquireSession(ctx)
	if err != nil {
		<-p.slots
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, acquired.close)
	return &fileSystem{session: acquired, ctx: ctx, dialer: p.dialer, release: func() {
		if stopWatching() {
			p.addIdleSession(acquired)
		}
		<-p.slots
	}}, nil
}

// acquireSession probes an idle session first, since servers and firewalls drop them.
func (p *pool) acquireSession(ctx context.Context) (*session, error) {
	for ctx.Err() == nil {
		idle := p.takeIdleSession()
		if idle == nil {
			break
		}
		stopWatching := context.AfterFunc(ctx, idle.close)
		isAlive := idle.isAlive()
		if stopWatching() && isAlive {
			return idle, nil
		}
	}
	return p.dialer.dial(ctx)
}

func (p *pool) takeIdleSession() *session {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.idleSessions) == 0 {
		return nil
	}
	lastIndex := len(p.idleSessions) - 1
	idle := p.idleSessions[lastIndex]
	p.idleSessions = p.idleSessions[:lastIndex]
	return idle
}

func (p *pool) addIdleSession(idle *session) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.isClosed {
		idle.close()
		return
	}
	p.idleSessions = append(p.idleSessions, idle)
}

// close lets running operations finish.
func (p *pool) close() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, idle := range p.idleSessions {
		idle.close()
	}
	p.idleSessions, p.isClosed = nil, true
	return nil
}
