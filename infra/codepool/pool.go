// Package codepool runs code steps in warm interpreter processes.
//
// Each process runs an adapter, which reads one line of JSON for each request.
// An empty line resets it: the adapter discards all state, or else exits. Its
// output is what the code prints, and between that the frames that frame.go reads.
package codepool

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/code"
)

const (
	// maxConcurrentRuns bounds the runs of one language. Further ones wait.
	maxConcurrentRuns = 32
	idleTimeout       = 5 * time.Minute
	spareTimeout      = time.Minute
)

// Pool implements action.CodeRunner for the project in one directory. It starts no process until it is used.
type Pool struct{ groups map[string]*processGroup }

// New returns a pool for the project at the absolute path projectDirectory.
func New(projectDirectory string) *Pool {
	pool := &Pool{map[string]*processGroup{}}
	for _, language := range code.Languages {
		pool.groups[language.Name] = &processGroup{language: language, projectDirectory: projectDirectory, slots: make(chan struct{}, maxConcurrentRuns)}
	}
	return pool
}

// RunCode implements action.CodeRunner.
func (p *Pool) RunCode(ctx context.Context, request *action.CodeRequest) (action.CodeResponse, error) {
	group := p.groups[request.Language]
	select {
	case group.slots <- struct{}{}:
		defer func() { <-group.slots }()
	case <-ctx.Done():
		return action.CodeResponse{}, ctx.Err()
	}
	interpreter, err := group.prepareProcess(ctx, group.takeProcess(request.JobID), request.JobID)
	if err != nil {
		return action.CodeResponse{}, err
	}
	defer group.releaseProcess(interpreter)
	err = action.BeginEffect(ctx)
	if err != nil {
		return action.CodeResponse{}, err
	}
	return interpreter.runRequest(ctx, request)
}

// Close ends the idle processes, and each other one once its run ends.
func (p *Pool) Close() {
	for _, group := range p.groups {
		group.mutex.Lock()
		idle := group.idle
		group.idle, group.isClosed = nil, true
		group.mutex.Unlock()
		for _, interpreter := range idle {
			interpreter.terminate()
		}
	}
}

// processGroup holds the processes of one language.
type processGroup struct {
	language         code.Language
	projectDirectory string
	slots            chan struct{}

	mutex sync.Mutex
	// idle is ordered from the least recently used.
	idle                       []*process
	isPreparingSpare, isClosed bool
}

// takeProcess returns the idle process that needs the least preparation for jobID, or nil.
// Once jobs alternate, it keeps a reset process in reserve, so that no job waits for a reset.
func (g *processGroup) takeProcess(jobID string) *process {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	index := g.findIdle(jobID)
	if index >= 0 || len(g.idle) == 0 {
		return g.removeIdle(index)
	}
	taken := g.removeIdle(max(g.findIdle(""), 0))
	if g.findIdle("") < 0 && !g.isPreparingSpare {
		g.isPreparingSpare = true
		go g.prepareSpare(g.removeIdle(0))
	}
	return taken
}

func (g *processGroup) findIdle(jobID string) int {
	return slices.IndexFunc(g.idle, func(interpreter *process) bool { return interpreter.jobID == jobID })
}

// removeIdle returns nil if index is out of range. The caller holds the mutex.
func (g *processGroup) removeIdle(index int) *process {
	if index < 0 || index >= len(g.idle) {
		return nil
	}
	interpreter := g.idle[index]
	interpreter.idleTimer.Stop()
	g.idle = slices.Delete(g.idle, index, index+1)
	return interpreter
}

func (g *processGroup) prepareSpare(used *process) {
	ctx, cancel := context.WithTimeout(context.Background(), spareTimeout)
	defer cancel()
	spare, err := g.prepareProcess(ctx, used, "")
	if err == nil { // the next run reports an error that persists
		g.releaseProcess(spare)
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.isPreparingSpare = false
}

// prepareProcess returns a process that holds no state of a job other than jobID: candidate, which may be nil, or a new one.
func (g *processGroup) prepareProcess(ctx context.Context, candidate *process, jobID string) (*process, error) {
	if candidate == nil {
		return startProcess(ctx, g.language, g.projectDirectory)
	}
	holdsOtherJob := candidate.jobID != "" && candidate.jobID != jobID
	if candidate.hasExited() || (holdsOtherJob && candidate.resetState(ctx) != nil) {
		candidate.terminate()
		return startProcess(ctx, g.language, g.projectDirectory)
	}
	return candidate, nil
}

func (g *processGroup) releaseProcess(interpreter *process) {
	g.mutex.Lock()
	isKept := !g.isClosed && !interpreter.hasExited()
	if isKept {
		interpreter.idleTimer = time.AfterFunc(idleTimeout, func() { g.expireProcess(interpreter) })
		g.idle = append(g.idle, interpreter)
	}
	g.mutex.Unlock()
	if !isKept {
		interpreter.terminate()
	}
}

func (g *processGroup) expireProcess(interpreter *process) {
	g.mutex.Lock()
	expired := g.removeIdle(slices.Index(g.idle, interpreter))
	g.mutex.Unlock()
	if expired != nil {
		expired.terminate()
	}
}
