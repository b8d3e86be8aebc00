package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

const (
	// A partition key accepts 1,000 writes a second, and a job writes each index about twice. The list
	// index has its shards for each recipe. Raising a count keeps every stored entry in a shard that is read.
	dueShardCount  = 16
	listShardCount = 4
	// purgeMargin keeps an ended job's record until a scan has found it, since only it leads to the job's other rows.
	purgeMargin = 24 * time.Hour
	// pageSize is the number of rows in one query of a partition or an index.
	pageSize = 500
	// childPageSize is the number of child records in one read.
	childPageSize = 1000
	maxJobIDBytes = 64
)

// ErrNoData is wrapped by the error for a job that does not exist or whose retention has ended.
var ErrNoData = errors.New("No data") //nolint:staticcheck // Workato's wording

// jobStore reads and writes job records.
type jobStore struct {
	rows        *store.Client
	blobs       store.Blobs
	inlineBytes int
	// isMetered is Config.IsMetered.
	isMetered                     bool
	dueShardCount, listShardCount int
	// concurrency is the number of blobs or jobs that one operation handles at once.
	concurrency int

	// resolveName maps a former name of a recipe to its current one.
	resolveName func(string) string

	lastCreatedAt atomic.Int64
}

func (s *jobStore) now() job.Instant { return job.InstantOf(s.rows.Clock.Now()) }

// nextMonotonicTime returns the current time, but never the same value twice, so
// that jobs created together keep their order.
func (s *jobStore) nextMonotonicTime() job.Instant {
	now := int64(s.now())
	for {
		last := s.lastCreatedAt.Load()
		next := max(now, last+1)
		if job.Instant(next).Sub(job.Instant(now)) > deliveryTimeout { // the clock was set back
			next = now
		}
		if s.lastCreatedAt.CompareAndSwap(last, next) {
			return job.Instant(next)
		}
	}
}

// newJob returns a queued job that is not stored. An empty id is replaced by a random one.
func (s *jobStore) newJob(id string, signature *plan.Signature, cause job.Cause) *job.Job {
	now := s.nextMonotonicTime()
	if id == "" {
		id = job.GenerateID(now, s.rows.Nonce)
	}
	return &job.Job{
		Format: job.Format, ID: id, Recipe: s.resolveName(signature.Name), Status: job.Queued, Cause: cause, Created: now, AttemptCreatedAt: now,
		Timeout: signature.Timeout, Retention: signature.Retention, Limit: signature.Concurrency, Seed: s.generateSeed(),
	}
}

func (s *jobStore) generateSeed() [2]uint64 { return [2]uint64{s.rows.Nonce(), s.rows.Nonce()} }

// openValues returns the value storage of j.
func (s *jobStore) openValues(ctx context.Context, j *job.Job) *job.Values {
	return s.openOwnerValues(ctx, j.ID, j.GetExpiry(s.now()).Time())
}

func (s *jobStore) openOwnerValues(ctx context.Context, owner string, expires time.Time) *job.Values {
	return &job.Values{Context: ctx, Blobs: s.blobs, Nonce: s.rows.Nonce, InlineBytes: s.inlineBytes, Owner: owner, Expires: expires}
}

// buildWrite returns the write that stores j if its row has not changed since j
// was read, and advances j to the version that the write stores.
func (s *jobStore) buildWrite(j *job.Job) store.Write {
	write := store.Write{If: store.IfAbsent}
	if j.IsStored {
		write.If, write.Expect = store.IfVersion, j.Version
	}
	j.Version, j.IsStored = s.rows.Nonce(), true
	write.Row = store.Row{Key: job.BuildRecordKey(j.ID), Version: j.Version, Data: store.Marshal(j), Expires: j.GetExpiry(s.now()).Time()}
	if !j.Purged {
		write.Listed = store.Key{Partition: job.BuildListPartition(j.Recipe, j.Status, job.SelectShard(j.ID, s.listShardCount)), Sort: job.BuildSortKey(j.Created, j.ID)}
	}
	if s.isMetered && j.Status.Ended() && !j.Purged {
		write.Expires = write.Expires.Add(purgeMargin)
	}
	if j.Due == 0 {
		return write
	}
	write.Due = store.Key{Partition: job.BuildDuePartition(job.SelectShard(j.ID, s.dueShardCount)), Sort: job.BuildSortKey(j.Due, j.ID)}
	if j.Status.Ended() && j.PendingFinalization == nil {
		write.Due.Partition = job.PurgePartition
	}
	if !s.isMetered {
		write.Expires = time.Time{} // the purge needs the record to delete the job's blobs
	}
	return write
}

// save stores j, or returns store.ErrConflict if its row has changed.
func (s *jobStore) save(ctx context.Context, j *job.Job) error {
	return s.rows.CompareAndSwap(ctx, s.buildWrite(j))
}

// loadJobs reads records, including those past their retention. An absent one is nil.
func (s *jobStore) loadJobs(ctx context.Context, ids ...string) ([]*job.Job, error) {
	keys := make([]store.Key, len(ids))
	for i, id := range ids {
		keys[i] = job.BuildRecordKey(id)
	}
	rows, err := s.rows.Get(ctx, keys...)
	jobs := make([]*job.Job, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		jobs[i], err = job.DecodeRow(rows[i])
	}
	return jobs, err
}

func (s *jobStore) loadJob(ctx context.Context, id string) (*job.Job, error) {
	jobs, err := s.loadJobs(ctx, id)
	if err != nil {
		return nil, err
	}
	return jobs[0], nil
}

// filterOccupied returns the index partitions that may have an entry whose time is at most until.
// Most shards have none, so it asks for all at once.
func (s *jobStore) filterOccupied(ctx context.Context, index store.Index, partitions []string, until job.Instant) []string {
	if len(partitions) == 1 || s.concurrency == 1 {
		return partitions
	}
	occupied := make([]string, len(partitions))
	_ = s.runConcurrently(len(partitions), func(i int) error {
		entries, err := s.rows.Query(ctx, store.Query{Index: index, Partition: partitions[i], To: (until + 1).FormatKey(), Limit: 1})
		if len(entries) > 0 || err != nil { // the caller's own read reports the error
			occupied[i] = partitions[i]
		}
		return nil
	})
	return slices.DeleteFunc(occupied, func(partition string) bool { return partition == "" })
}

// readIndex yields pages of the jobs in an index partition whose time is at most
// until, or of all if that is zero. A page with an error lacks the records that did not decode.
func (s *jobStore) readIndex(ctx context.Context, index store.Index, partition string, until job.Instant) iter.Seq2[[]*job.Job, error] {
	query := store.Query{Index: index, Partition: partition, Limit: pageSize}
	if until != 0 {
		query.To = (until + 1).FormatKey()
	}
	return func(yield func([]*job.Job, error) bool) {
		for entries, err := range store.Pages(ctx, s.rows, query) {
			var jobs []*job.Job
			if err == nil {
				jobs, err = s.loadIndexedJobs(ctx, entries)
			}
			if !yield(jobs, err) {
				return
			}
		}
	}
}

func (s *jobStore) loadIndexedJobs(ctx context.Context, entries []*store.Row) ([]*job.Job, error) {
	isSeen := make(map[store.Key]bool, len(entries)) // a lagging index may list a job twice
	var keys []store.Key
	for _, entry := range entries {
		if !isSeen[entry.Key] {
			isSeen[entry.Key], keys = true, append(keys, entry.Key)
		}
	}
	rows, err := s.rows.Get(ctx, keys...)
	var jobs []*job.Job
	for _, row := range rows {
		j, decodeErr := job.DecodeRow(row)
		err = cmp.Or(err, decodeErr)
		if j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs, err
}

// loadVisibleJob reads a job that users may see, or returns ErrNoData.
func (s *jobStore) loadVisibleJob(ctx context.Context, id string) (j *job.Job, err error) {
	if len(id) <= maxJobIDBytes {
		j, err = s.loadJob(ctx, id)
	}
	if err == nil && (j == nil || j.IsRetentionExpired(s.now())) {
		return nil, fmt.Errorf("%w for job %s: there is no such job, or its retention has ended", ErrNoData, id)
	}
	return j, err
}

// updateJob applies change to j by compare-and-swap, and returns the resulting
// record, or nil if it was deleted. change may be called more than once; if it
// returns false, nothing is written.
func (s *jobStore) updateJob(ctx context.Context, j *job.Job, change func(*job.Job) bool) (*job.Job, error) {
	for j != nil {
		next := j.Clone()
		if !change(next) {
			break
		}
		outcomes, err := s.rows.Write(ctx, store.Atomic, s.buildWrite(next))
		if err != nil || !outcomes[0].Conflict {
			return next, err
		}
		j, err = job.DecodeRow(outcomes[0].Row)
		if err != nil {
			return nil, err
		}
	}
	return j, nil
}

// rewriteRows applies one write to each of a job's rows except its record.
func (s *jobStore) rewriteRows(ctx context.Context, id string, buildWrite func(*store.Row) store.Write) error {
	recordKey := job.BuildRecordKey(id)
	for rows, err := range store.Pages(ctx, s.rows, store.Query{Partition: recordKey.Partition, Limit: pageSize}) {
		if err != nil {
			return err
		}
		var writes []store.Write
		for _, row := range rows {
			if row.Key != recordKey {
				writes = append(writes, buildWrite(row))
			}
		}
		if len(writes) == 0 {
			continue
		}
		if _, err := s.rows.Write(ctx, store.Independent, writes...); err != nil {
			return err
		}
	}
	return nil
}

// runConcurrently calls run with each index below count, and returns the first error.
func (s *jobStore) runConcurrently(count int, run func(index int) error) error {
	var group errgroup.Group
	group.SetLimit(s.concurrency)
	for index := range count {
		if s.concurrency > 1 && count > 1 {
			group.Go(func() error { return run(index) })
		} else if err := run(index); err != nil {
			return err
		}
	}
	return group.Wait()
}

func buildDelete(key store.Key) store.Write {
	return store.Write{Verb: store.Delete, Row: store.Row{Key: key}}
}
