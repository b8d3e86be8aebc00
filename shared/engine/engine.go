// Package engine runs jobs durably on any host that supplies a store, blob
// storage, a transport and a clock.
//
// A Client creates, reads and controls jobs. A Worker runs them. A Sweeper
// recovers those whose notification or worker was lost. The stored rows are the
// only authority: notifications, replies and tokens may be lost, repeated or
// reordered. The engine starts no goroutine to run a job; the host does.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

// CallbackPath precedes the token in the path of a callback's URL.
const CallbackPath = "/callbacks/"

const (
	defaultInlineBytes = 8 << 10
	defaultConcurrency = 64
)

// Config is what a host gives the engine.
type Config struct {
	Store     store.Store
	Blobs     store.Blobs
	Transport Transport
	Clock     store.Clock
	Log       *slog.Logger
	Secrets   action.Secrets
	// DecodePlan compiles a stored plan.
	DecodePlan func(data []byte) (*plan.Plan, error)
	// CodeRunner runs code steps. If it is nil, they fail.
	CodeRunner action.CodeRunner
	// Directory is the base of a connection's relative paths.
	Directory string
	// Storage locates the files of storage connections.
	Storage action.StorageLocation
	// JobURL is the prefix of `job.url`; the id follows it.
	JobURL string
	// GatewayURL is the gateway's address, which starts the URL of each callback.
	GatewayURL string

	// Process, if set, names this process in its leases, and IsProcessAlive
	// reports whether a named process still runs. Without them a lease ends just
	// after the deadline of the context that the job runs under.
	Process        string
	IsProcessAlive func(process string) bool
	// IsServerRunning, if set, restricts this process to the jobs that it starts,
	// restarts or cancels, and their descendants. It reports whether a server shares the store.
	IsServerRunning func() bool
	// MemoryBudgetBytes, if set, bounds the large values that the process's jobs hold together.
	MemoryBudgetBytes int
	// InlineBytes is the size of the largest value that is stored in a row.
	InlineBytes int
	// IsMetered is set for a store that bills each write and limits a partition's throughput. The
	// indexes are then sharded, a job passes its slot on, and the purge scans instead of keeping an
	// index. It must never change for a given store.
	IsMetered bool
	// Concurrency, if set, replaces the number of blobs or jobs that one operation
	// handles at once. With 1, the engine starts no goroutine.
	Concurrency int
	// Goroutines, if set, replaces the Go runtime for concurrent branches.
	Goroutines Goroutines
	// Nonce, if set, replaces the random number generator.
	Nonce func() uint64

	// Lookup, if set, replaces the table store for the formulas that read tables.
	Lookup func(ctx context.Context, recipePlan *plan.Plan, function string, args []value.Value) (value.Value, error)
	// WrapEffects, if set, decorates the live effects of each run of a job.
	WrapEffects func(j *job.Job, blobs value.Blobs, live interpreter.Effects) interpreter.Effects
	// OnJobEnded, if set, is called for each job that this process ends. It must not block.
	OnJobEnded func(j *job.Job)
}

// Components are the parts of the engine in one process. Each is safe for concurrent use.
type Components struct {
	Client      *Client
	Worker      *Worker
	Sweeper     *Sweeper
	Connections *Connections
	Tables      *table.Store
	// Config is the configuration with its defaults applied.
	Config Config
}

// New assembles the engine, with no recipes deployed.
func New(config Config) *Components {
	rows := store.NewClient(config.Store, config.Clock, config.Nonce)
	tables := table.NewStore(config.Store, rows.Clock)
	config.Clock, config.Nonce = rows.Clock, rows.Nonce
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.InlineBytes = cmp.Or(config.InlineBytes, defaultInlineBytes)
	if config.Lookup == nil {
		config.Lookup = tables.Lookup
	}

	jobs := &jobStore{
		rows: rows, blobs: config.Blobs, inlineBytes: config.InlineBytes, isMetered: config.IsMetered,
		dueShardCount: 1, listShardCount: 1, concurrency: cmp.Or(config.Concurrency, defaultConcurrency),
	}
	if config.IsMetered {
		jobs.dueShardCount, jobs.listShardCount = dueShardCount, listShardCount
	}
	plans := newPlanCatalog(jobs, config.DecodePlan)
	notifier := &notifier{config.Transport, config.Log}
	controls := &controlStore{jobs: jobs, notifier: notifier}
	chunks := &chunkStore{rows, notifier}
	leases := &leaseRegistry{jobs: jobs, process: config.Process, isProcessAlive: config.IsProcessAlive}
	scheduler := &scheduler{jobs: jobs, plans: plans, controls: controls, notifier: notifier, dispatching: map[job.Queue]bool{}}
	alerts := &alerter{jobs: jobs, scheduler: scheduler, jobURL: config.JobURL}
	incidents := &incidentStore{jobs: jobs, plans: plans, alerts: alerts}
	finalizer := &finalizer{jobs: jobs, plans: plans, scheduler: scheduler, chunks: chunks, notifier: notifier, alerts: alerts, onJobEnded: config.OnJobEnded}
	replayer := &replayer{jobs: jobs, plans: plans, jobURL: config.JobURL, log: config.Log}
	restarter := &restarter{jobs: jobs, replayer: replayer, scheduler: scheduler, finalizer: finalizer}
	outages := &outageStore{jobs: jobs, controls: controls, incidents: incidents, notifier: notifier}
	names := &nameStore{jobs: jobs, plans: plans, controls: controls, scheduler: scheduler, incidents: incidents}
	jobs.resolveName = names.resolveName
	owned := &ownership{isServerRunning: config.IsServerRunning}
	connections := &Connections{jobs: jobs, directory: config.Directory, storage: config.Storage, secrets: config.Secrets}
	return &Components{
		Client: &Client{jobs, plans, controls, chunks, scheduler, finalizer, restarter, replayer, incidents, owned, names},
		Worker: &Worker{
			jobs: jobs, plans: plans, controls: controls, chunks: chunks, leases: leases, notifier: notifier,
			scheduler: scheduler, finalizer: finalizer, restarter: restarter, replayer: replayer, outages: outages,
			goroutines: cmp.Or[Goroutines](config.Goroutines, runtimeGoroutines{}), ownership: owned, memory: &memoryBudget{limitBytes: config.MemoryBudgetBytes},
			connections: connections, tables: tables, lookup: config.Lookup, secrets: config.Secrets, codeRunner: config.CodeRunner,
			log: config.Log, jobURL: config.JobURL, callbackURL: strings.TrimSuffix(config.GatewayURL, "/") + CallbackPath, names: names, wrapEffects: config.WrapEffects,
		},
		Sweeper:     &Sweeper{jobs, plans, controls, leases, notifier, scheduler, finalizer, alerts, outages, owned, names},
		Connections: connections, Tables: tables, Config: config,
	}
}
