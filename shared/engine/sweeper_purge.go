package engine

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const (
	// maxPurgeDuration leaves the rest of a scan to the next sweep.
	maxPurgeDuration = 30 * time.Second
	// maxWorkerLifetime is the longest timeout of a Lambda function.
	maxWorkerLifetime = 30 * time.Minute
	// A recipe is scanned scansPerRetention times in its retention, within these bounds.
	scansPerRetention = 20
	minScanInterval   = 50 * time.Second
	maxScanInterval   = time.Hour
	// maxScanBackoff is the interval for a removed recipe, and the limit for one with many jobs that cannot be deleted yet.
	maxScanBackoff = 24 * time.Hour
)

// scheduledScan is an entry of the row job.PurgeScheduleKey, which maps recipes to these.
type scheduledScan struct {
	At job.Instant `cbor:"1,keyasint"`
	// Retention is the recipe's at its last scan. A change makes the next one due.
	Retention time.Duration `cbor:"2,keyasint,omitempty"`
}

// purge is the state of one call of purgeExpiredJobs.
type purge struct {
	*Sweeper
	// trustedNow is the time up to which data may be deleted.
	trustedNow             job.Instant
	deadline               job.Instant
	purgedCount, keptCount atomic.Int64
}

// purgeExpiredJobs deletes the jobs whose retention has ended, and counts them.
func (s *Sweeper) purgeExpiredJobs(ctx context.Context) (int, error) {
	now, err := s.GetTrustedTime(ctx)
	if err != nil {
		return 0, err
	}
	p := &purge{Sweeper: s, trustedNow: now}
	if s.jobs.isMetered {
		p.deadline = s.jobs.now().Add(maxPurgeDuration)
		err = p.scanDueRecipes(ctx)
	} else {
		err = p.purgePartition(ctx, store.ByDue, job.PurgePartition, now)
	}
	return int(p.purgedCount.Load()), err
}

func (p *purge) isPastDeadline() bool { return p.deadline != 0 && p.jobs.now() > p.deadline }

// scanDueRecipes finds expired jobs through the list index, which saves each job the writes of a purge index.
func (p *purge) scanDueRecipes(ctx context.Context) error {
	names, err := p.plans.listStoredNames(ctx)
	if err != nil {
		return err
	}
	schedule, err := store.Modify(ctx, p.jobs.rows, job.PurgeScheduleKey, time.Time{}, func(*map[string]scheduledScan) bool { return false })
	if err != nil {
		return err
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare((*schedule)[a].At, (*schedule)[b].At) })
	next, hasChanged := map[string]scheduledScan{}, false
	for _, name := range names {
		scan, retention := (*schedule)[name], time.Duration(0)
		if deployed := p.plans.getDeployed(name); deployed != nil {
			retention = deployed.Retention
		}
		switch interval := computeScanInterval(retention); {
		case scan.At == 0 && interval > minScanInterval: // its first job is unlikely to have expired
			scan, hasChanged = scheduledScan{p.trustedNow.Add(interval), retention}, true
		case (scan.At <= p.trustedNow || scan.Retention != retention) && !p.isPastDeadline():
			delay, scanErr := p.scanRecipe(ctx, name, retention)
			scan, hasChanged, err = scheduledScan{p.trustedNow.Add(delay), retention}, true, cmp.Or(err, scanErr)
		}
		next[name] = scan
	}
	if !hasChanged {
		return nil
	}
	_, writeErr := p.jobs.rows.Write(ctx, store.InOrder, store.Write{Row: store.Row{Key: job.PurgeScheduleKey, Version: p.jobs.rows.Nonce(), Data: store.Marshal(next)}})
	return cmp.Or(err, writeErr)
}

// scanRecipe purges the expired jobs of a recipe, whose retention is zero if it was removed. It returns the time until its next scan.
func (p *purge) scanRecipe(ctx context.Context, name string, retention time.Duration) (time.Duration, error) {
	p.keptCount.Store(0)
	var partitions []string
	for _, status := range []job.Status{job.Failed, job.Cancelled, job.Succeeded} {
		for shard := range p.jobs.listShardCount {
			partitions = append(partitions, job.BuildListPartition(name, status, shard))
		}
	}
	var err error
	createdBy := p.trustedNow.Add(-retention)
	for _, partition := range p.jobs.filterOccupied(ctx, store.ByListed, partitions, createdBy) {
		if !p.isPastDeadline() {
			err = cmp.Or(err, p.purgePartition(ctx, store.ByListed, partition, createdBy))
		}
	}
	switch {
	case err != nil || p.isPastDeadline():
		return 0, err
	case retention == 0:
		return maxScanBackoff, nil
	}
	// Each scan reads the kept jobs again, so their number bounds its frequency.
	backoff := min(time.Duration(p.keptCount.Load())*100*time.Millisecond, maxScanBackoff)
	return max(computeScanInterval(retention), backoff), nil
}

func computeScanInterval(retention time.Duration) time.Duration {
	return min(max(retention/scansPerRetention, minScanInterval), maxScanInterval)
}

// purgePartition purges the jobs of an index partition whose time is at most until.
func (p *purge) purgePartition(ctx context.Context, index store.Index, partition string, until job.Instant) error {
	var firstErr error
	for jobs, err := range p.jobs.readIndex(ctx, index, partition, until) {
		firstErr = cmp.Or(firstErr, err, p.jobs.runConcurrently(len(jobs), func(index int) error {
			isPurged, err := p.purgeJob(ctx, jobs[index], p.trustedNow)
			if isPurged {
				p.purgedCount.Add(1)
			} else {
				p.keptCount.Add(1)
			}
			return ignoreConflict(err)
		}))
		if p.isPastDeadline() {
			break
		}
	}
	return firstErr
}

// mayHaveStaleWorker reports whether a worker that lost j's lease may still be running. Only j's journal rows fence it.
func mayHaveStaleWorker(j *job.Job, now job.Instant) bool {
	hasLostLease := j.HasCrashed || len(j.PreviousAttempts) > 0 || (j.Failure != nil && j.Failure.Step == "")
	return hasLostLease && now.Sub(j.Ended) < maxWorkerLifetime
}

// purgeJob deletes a job whose retention has ended, unless its parent may still read it.
func (s *Sweeper) purgeJob(ctx context.Context, j *job.Job, now job.Instant) (isPurged bool, _ error) {
	if !j.IsRetentionExpired(now) || j.PendingFinalization != nil {
		return false, nil
	}
	if s.jobs.isMetered && mayHaveStaleWorker(j, now) {
		return false, nil
	}
	if j.Parent != nil {
		parent, err := s.jobs.loadJob(ctx, j.Parent.Job)
		if err != nil {
			return false, err
		}
		// A parent that is past its own retention can still be restarted by its caller.
		if parent != nil && parent.Status != job.Succeeded && !parent.Purged && (parent.Parent != nil || !parent.IsRetentionExpired(now)) {
			if s.jobs.isMetered {
				return false, nil
			}
			j.Due = now.Add(min(max(now.Sub(j.GetRetentionDeadline()), time.Second), 24*time.Hour))
			return false, s.jobs.save(ctx, j)
		}
	}
	// The record becomes a tombstone first, so that a restart cannot find a partial journal.
	tombstone := &job.Job{
		Format: job.Format, ID: j.ID, Recipe: j.Recipe, Status: j.Status, Created: j.Created, Ended: j.Ended,
		Due: j.Due, Keyed: j.Keyed, Purged: true, Version: j.Version, IsStored: true,
	}
	if s.jobs.isMetered { // it stays until its time to live, which is free, and stops a late invocation from creating the job again
		tombstone.Retention = now.Sub(j.Ended) + purgeMargin
	}
	if err := s.jobs.save(ctx, tombstone); err != nil {
		return false, err
	}
	if !j.IsBlobFree {
		if err := s.jobs.blobs.Delete(ctx, j.ID); err != nil {
			return false, err
		}
	}
	if err := s.jobs.rewriteRows(ctx, j.ID, func(row *store.Row) store.Write { return buildDelete(row.Key) }); err != nil {
		return false, err
	}
	var writes []store.Write
	for _, column := range j.Report {
		writes = append(writes, buildDelete(job.BuildReportKey(j, column)))
	}
	switch {
	case s.jobs.isMetered:
	case j.Keyed && now < j.Created.Add(job.DedupeWindow): // the id stays reserved against a repeated delivery
		tombstone.Due = 0
		writes = append(writes, s.jobs.buildWrite(tombstone))
	default:
		writes = append(writes, buildDelete(job.BuildRecordKey(j.ID)))
	}
	if len(writes) == 0 {
		return true, nil
	}
	_, err := s.jobs.rows.Write(ctx, store.InOrder, writes...)
	return true, err
}
