package engine

import (
	"context"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/job"
)

const (
	// leaseSlack is how long a lease outlasts its worker's deadline.
	leaseSlack = 2 * time.Second
	// defaultLeaseTerm applies to a worker with no process name and no deadline.
	defaultLeaseTerm = 15 * time.Minute
)

// leaseRegistry issues this process's leases, and decides whether any lease is live.
type leaseRegistry struct {
	jobs           *jobStore
	process        string
	isProcessAlive func(process string) bool
	activeTokens   sync.Map
}

// acquireLease returns a new lease, which is live in this process until releaseLease.
func (r *leaseRegistry) acquireLease(ctx context.Context) job.Lease {
	lease := job.Lease{Token: r.jobs.rows.Nonce() | 1, Process: r.process}
	deadline, hasDeadline := ctx.Deadline()
	switch {
	case r.process != "":
	case hasDeadline:
		lease.Until = job.InstantOf(deadline).Add(leaseSlack)
	default:
		lease.Until = r.jobs.now().Add(defaultLeaseTerm)
	}
	r.activeTokens.Store(lease.Token, nil)
	return lease
}

func (r *leaseRegistry) releaseLease(lease job.Lease) { r.activeTokens.Delete(lease.Token) }

func (r *leaseRegistry) isLive(lease job.Lease) bool {
	switch {
	case lease.Token == 0:
		return false
	case lease.Process == "":
		return r.jobs.now() < lease.Until
	case lease.Process == r.process:
		_, isActive := r.activeTokens.Load(lease.Token)
		return isActive
	}
	return r.isProcessAlive(lease.Process)
}
