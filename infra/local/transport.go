package local

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/engine"
)

const (
	// retryDelay is when a job is tried again after its store failed.
	retryDelay = time.Second
	// handoffDelay lets the notifications of a bulk command share one file.
	handoffDelay = 5 * time.Millisecond
)

// transport implements calls as goroutines, notifications as a queue in memory and watches as timers.
type transport struct {
	engine    *engine.Components
	processes processes
	// handsOff reports whether another process runs the jobs now.
	handsOff       func() bool
	idleGoroutines chan func() // their stacks have already grown

	mutex  sync.Mutex
	isIdle sync.Cond
	queue  fairQueue
	// runningCount counts workers and sync calls.
	runningCount int
	watches      map[string]*watch // by job
	// handoff holds the notifications for another process until they are written.
	handoff  []engine.Notification
	isClosed bool
}

type watch struct {
	engine.Watch
	timer           *time.Timer
	remainingChunks map[string]bool
}

func newTransport(processes processes, handsOff func() bool) *transport {
	t := &transport{processes: processes, handsOff: handsOff, idleGoroutines: make(chan func()), watches: map[string]*watch{}}
	t.isIdle.L = &t.mutex
	return t
}

func (t *transport) startGoroutine(run func()) {
	select {
	case t.idleGoroutines <- run:
	default:
		go func() {
			for timer := time.NewTimer(time.Second); ; {
				run()
				timer.Reset(time.Second)
				select {
				case run = <-t.idleGoroutines:
				case <-timer.C:
					return
				}
			}
		}()
	}
}

// Invoke implements engine.Transport. With no free worker it returns an empty
// reply at once, and the caller then stores the job and queues it.
func (t *transport) Invoke(ctx context.Context, invocation engine.Invocation) (engine.Reply, error) {
	if t.engine.Client.GetPlan(invocation.Recipe) == nil {
		return engine.Reply{}, fmt.Errorf("%w: there is no recipe %s", engine.ErrRejected, invocation.Recipe)
	}
	isSyncCall := invocation.IsSyncCall()
	if !isSyncCall && t.handsOff() {
		return engine.Reply{}, nil
	}
	t.mutex.Lock()
	if t.isClosed || !t.queue.tryAcquire(invocation.Recipe, isSyncCall) {
		t.mutex.Unlock()
		return engine.Reply{}, nil
	}
	t.runningCount++
	t.mutex.Unlock()
	replies := make(chan engine.Reply, 1)
	t.startGoroutine(func() {
		reply, err := t.engine.Worker.HandleInvocation(context.Background(), invocation)
		t.retryIfFailed(invocation.Notification, err)
		replies <- reply
		t.finishRun(invocation.Recipe, isSyncCall)
	})
	timer := time.NewTimer(invocation.Timeout)
	defer timer.Stop()
	select {
	case reply := <-replies:
		return reply, nil
	case <-timer.C:
	case <-ctx.Done():
	}
	return engine.Reply{}, nil
}

func (t *transport) finishRun(recipe string, isSyncCall bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.queue.release(recipe, isSyncCall)
	t.runningCount--
	t.startWorkers()
	if t.runningCount == 0 {
		t.isIdle.Broadcast()
	}
}

func (t *transport) retryIfFailed(notification engine.Notification, err error) {
	switch {
	case err == nil:
	case errors.Is(err, engine.ErrNotOwned) || errors.Is(err, engine.ErrDraining):
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.handOff(notification)
	default:
		t.engine.Config.Log.Error("the job will be tried again", "job", notification.Job, "recipe", notification.Recipe, "error", err)
		_ = t.Watch(context.Background(), engine.Watch{Notification: notification, Deadline: time.Now().Add(retryDelay)}) // a timer cannot fail
	}
}

// Publish implements engine.Transport.
func (t *transport) Publish(_ context.Context, notifications ...engine.Notification) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.enqueue(notifications...)
	return nil
}

// enqueue requires t.mutex, as do startWorkers, handOff and fireWatch.
func (t *transport) enqueue(notifications ...engine.Notification) {
	if t.isClosed || t.handsOff() {
		t.handOff(notifications...)
		return
	}
	for _, notification := range notifications {
		t.queue.push(notification)
	}
	t.startWorkers()
}

func (t *transport) startWorkers() {
	for !t.isClosed {
		notification, ok := t.queue.pop()
		if !ok {
			return
		}
		t.runningCount++
		t.startGoroutine(func() {
			t.retryIfFailed(notification, t.engine.Worker.HandleNotification(context.Background(), notification))
			t.finishRun(notification.Recipe, false)
		})
	}
}

func (t *transport) handOff(notifications ...engine.Notification) {
	if len(t.handoff) == 0 && !t.isClosed {
		time.AfterFunc(handoffDelay, func() {
			if err := t.flushHandoff(); err != nil {
				t.engine.Config.Log.Error("passing jobs to the server failed; its sweeper will find them", "error", err)
			}
		})
	}
	t.handoff = append(t.handoff, notifications...)
}

// flushHandoff writes the notifications that another process must handle. Once
// the transport is closed, those include its queue and its watches.
func (t *transport) flushHandoff() error {
	t.mutex.Lock()
	defer t.mutex.Unlock() // the process must not exit during another goroutine's write
	if t.isClosed {
		for _, w := range t.watches {
			t.fireWatch(w)
		}
		t.handoff = append(t.handoff, t.queue.takeAll()...)
	}
	notifications := t.handoff
	t.handoff = nil
	if len(notifications) == 0 {
		return nil
	}
	return t.processes.writeHandoff(notifications)
}

// Watch implements engine.Transport. A job has one watch, its latest.
func (t *transport) Watch(ctx context.Context, request engine.Watch) error {
	w := &watch{Watch: request, remainingChunks: map[string]bool{}}
	for _, chunk := range w.Chunks {
		w.remainingChunks[chunk] = true
	}
	t.mutex.Lock()
	if old := t.watches[w.Job]; old != nil {
		old.timer.Stop()
	}
	t.watches[w.Job] = w
	w.timer = time.AfterFunc(time.Until(w.Deadline), func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.fireWatch(w)
	})
	t.mutex.Unlock()
	for _, chunk := range w.Chunks {
		if err := t.engine.Worker.RegisterWatch(ctx, chunk, strings.Join([]string{w.Job, chunk, w.Recipe}, " ")); err != nil {
			t.retryIfFailed(w.Notification, err)
			return nil
		}
	}
	return nil
}

func (t *transport) fireWatch(w *watch) {
	w.timer.Stop()
	if t.watches[w.Job] == w {
		delete(t.watches, w.Job)
	}
	t.enqueue(w.Notification)
}

// Signal implements engine.Transport. If the watch is another process's, it
// wakes the job, which then watches from here.
func (t *transport) Signal(_ context.Context, token string) error {
	parts := strings.SplitN(token, " ", 3)
	if len(parts) != 3 {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	w := t.watches[parts[0]]
	if w == nil || !w.remainingChunks[parts[1]] {
		t.enqueue(engine.Notification{Job: parts[0], Recipe: parts[2]})
		return nil
	}
	delete(w.remainingChunks, parts[1])
	if len(w.remainingChunks) == 0 {
		t.fireWatch(w)
	}
	return nil
}

// deleteWatch drops the watch of a job that has ended.
func (t *transport) deleteWatch(jobID string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if w := t.watches[jobID]; w != nil {
		w.timer.Stop()
		delete(t.watches, jobID)
	}
}

// waitUntilIdle waits until no job is running or ready to.
func (t *transport) waitUntilIdle(ctx context.Context) {
	stop := context.AfterFunc(ctx, func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.isIdle.Broadcast()
	})
	defer stop()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for t.runningCount > 0 && ctx.Err() == nil {
		t.isIdle.Wait()
	}
}

func (t *transport) close() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.isClosed = true
}
