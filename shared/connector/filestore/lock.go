package filestore

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// keyLocks has a lock for each file that this process is writing. It avoids conflicts
// between the process's own jobs; each store resolves those between processes.
var keyLocks = struct {
	sync.Mutex
	byLocation map[string]*keyLock
}{byLocation: map[string]*keyLock{}}

type keyLock struct {
	location       string
	semaphore      chan struct{}
	referenceCount int
}

// referenceLock returns the lock of key. The caller must call its dereference.
func (s step) referenceLock(key string) *keyLock {
	location := s.hashLocation(key)
	keyLocks.Lock()
	defer keyLocks.Unlock()
	if keyLocks.byLocation[location] == nil {
		keyLocks.byLocation[location] = &keyLock{location: location, semaphore: make(chan struct{}, 1)}
	}
	lock := keyLocks.byLocation[location]
	lock.referenceCount++
	return lock
}

func (l *keyLock) dereference() {
	keyLocks.Lock()
	defer keyLocks.Unlock()
	l.referenceCount--
	if l.referenceCount == 0 {
		delete(keyLocks.byLocation, l.location)
	}
}

func (l *keyLock) tryAcquire() bool {
	select {
	case l.semaphore <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l *keyLock) acquire(ctx context.Context) error {
	select {
	case l.semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *keyLock) release() { <-l.semaphore }

// runLocked calls write while no other step of this process writes key.
func (s step) runLocked(ctx context.Context, key string, write func() error) error {
	lock := s.referenceLock(key)
	defer lock.dereference()
	if err := lock.acquire(ctx); err != nil {
		return err
	}
	defer lock.release()
	return write()
}

// WaitAfterConflict sleeps for a random time that grows with conflictCount, up to about a second.
func WaitAfterConflict(ctx context.Context, conflictCount int) error {
	select {
	case <-time.After(rand.N(4 * time.Millisecond << min(conflictCount, 8))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
