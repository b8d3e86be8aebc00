// Package local runs the engine on one machine: SQLite, files and goroutines.
// Any number of processes may share a project's store.
package local

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/gofrs/flock"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/table"
)

// Role is what a process does with jobs.
type Role int

const (
	// Observer reads and controls jobs, and leaves running them to others.
	Observer Role = iota
	// Runner hands its jobs to a server. With none, it runs the jobs that it starts, restarts or cancels.
	Runner
	// Server runs whatever there is, for as long as it lives.
	Server
)

// Options say where and how a host runs.
type Options struct {
	Dir         string // the project's folder
	Environment string
	Role        Role
	// Assemble makes the engine from the ports.
	Assemble func(engine.Config) *engine.Components
}

// Host is the engine on a project's local store.
type Host struct {
	Engine *engine.Components
	// BeforeHandoff, if set before Start, is called before a server takes jobs from a command.
	BeforeHandoff func()

	role            Role
	directory       storeDirectory
	store           *sqlite.Store
	blobs           Blobs
	transport       *transport
	processes       processes
	lock            *flock.Flock
	stop            context.CancelFunc
	backgroundTasks sync.WaitGroup
}

const (
	inlineBytes = 32 << 10
	// memoryBudgetBytes bounds the large values that all jobs hold together, besides those of one job.
	memoryBudgetBytes = 128 << 20
)

// Open opens the store of one environment, making it if need be.
func Open(options Options) (_ *Host, err error) {
	dir := getStoreDirectory(options.Dir, options.Environment)
	h := &Host{
		role: options.Role, stop: func() {},
		directory: dir, blobs: dir.getBlobs(), processes: dir.getProcesses(),
	}
	if err := errors.Join(os.MkdirAll(h.blobs.Dir, 0o700), os.MkdirAll(h.processes.dir, 0o700)); err != nil {
		return nil, err
	}
	if h.store, err = sqlite.OpenStore(dir.getDatabasePath()); err != nil {
		return nil, err
	}
	isServerRunning := h.processes.cacheServerCheck()
	h.transport = newTransport(h.processes, func() bool { return h.role == Observer || (h.role == Runner && isServerRunning()) })
	config := engine.Config{
		Store: h.store, Blobs: h.blobs, Transport: h.transport, Directory: options.Dir,
		Storage:        action.StorageLocation{Directory: dir.getStoragePath()},
		IsProcessAlive: h.processes.alive, InlineBytes: inlineBytes, MemoryBudgetBytes: memoryBudgetBytes,
		OnJobEnded: func(j *job.Job) { h.transport.deleteWatch(j.ID) },
	}
	if h.role != Server {
		config.IsServerRunning = isServerRunning
	}
	if h.role != Observer {
		config.Process, h.lock, err = h.processes.join(h.role == Server)
		if err != nil {
			return nil, errors.Join(err, h.store.Close())
		}
	}
	h.Engine = options.Assemble(config)
	table.EnableIndexes(h.Engine.Tables, h.store)
	h.transport.engine = h.Engine
	if err := h.verifyIdentity(context.Background()); err != nil {
		return nil, errors.Join(err, h.store.Close())
	}
	return h, nil
}

// WaitUntilIdle returns once no job is running in this process or ready to.
func (h *Host) WaitUntilIdle(ctx context.Context) { h.transport.waitUntilIdle(ctx) }

// Close lets each running job finish its step, for as long as ctx lasts, and
// leaves the rest to the next process.
func (h *Host) Close(ctx context.Context) error {
	h.stop()
	h.Engine.Worker.Drain()
	h.transport.close()
	h.backgroundTasks.Wait()
	h.transport.waitUntilIdle(ctx)
	if ctx.Err() != nil {
		return nil // jobs are still running, and only the end of the process can take them away
	}
	if h.role == Server { // a copy that was taken while it ran is now out of date
		h.logFailure(ctx, "renewing the store's identity", h.updateIdentity(ctx, true))
	}
	handoffErr := h.transport.flushHandoff()
	errs := []error{h.Engine.Connections.Close(), h.store.Close(), handoffErr}
	if h.lock != nil && handoffErr == nil { // or else its file must say that it died
		errs = append(errs, h.lock.Close())
		_ = os.Remove(h.lock.Path()) // another process may have reaped it already
	}
	return errors.Join(errs...)
}
