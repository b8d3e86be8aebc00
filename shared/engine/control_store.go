package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const (
	// maxControlStaleness is the maximum age of the cached flags.
	maxControlStaleness = time.Second
	// maxSweepInterval is the longest that a lost notification can delay a job.
	maxSweepInterval = 15 * time.Minute
)

// controlStore holds the stop and pause flags, and the index of the jobs that they block.
type controlStore struct {
	jobs     *jobStore
	notifier *notifier
	cache    atomic.Pointer[cachedControl]
}

type cachedControl struct {
	Control *job.Control `cbor:"1,keyasint"`
	ReadAt  job.Instant  `cbor:"2,keyasint"`
}

// MarshalText implements encoding.TextMarshaler, with the row encoding in base64.
func (c *cachedControl) MarshalText() ([]byte, error) {
	type fields cachedControl
	return base64.StdEncoding.AppendEncode(nil, store.Marshal((*fields)(c))), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *cachedControl) UnmarshalText(text []byte) error {
	type fields cachedControl
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	return cmp.Or(err, store.Unmarshal(data, (*fields)(c)))
}

// adoptIfNewer caches flags that another process has read.
func (s *controlStore) adoptIfNewer(flags *cachedControl) {
	cached := s.cache.Load()
	// Clocks differ, so only a cache that is due for a read is replaced.
	if flags != nil && flags.Control != nil && (cached == nil || (flags.ReadAt > cached.ReadAt && s.jobs.now().Sub(cached.ReadAt) >= maxControlStaleness)) {
		s.cache.CompareAndSwap(cached, flags)
	}
}

// getCached returns the flags as they were last read, however long ago.
func (s *controlStore) getCached() *job.Control {
	cached := s.cache.Load()
	if cached == nil {
		return &job.Control{}
	}
	return cached.Control
}

// getControl returns flags that are at most maxControlStaleness old.
func (s *controlStore) getControl(ctx context.Context) (*job.Control, error) {
	cached := s.cache.Load()
	if cached != nil && s.jobs.now().Sub(cached.ReadAt).Abs() < maxControlStaleness {
		return cached.Control, nil
	}
	return s.readControl(ctx)
}

func (s *controlStore) readControl(ctx context.Context) (*job.Control, error) {
	return s.modifyControl(ctx, func(*job.Control) bool { return false })
}

func (s *controlStore) modifyControl(ctx context.Context, change func(*job.Control) bool) (*job.Control, error) {
	readAt := s.jobs.now()
	control, err := store.Modify(ctx, s.jobs.rows, job.ControlKey, time.Time{}, change)
	if err == nil {
		s.cache.Store(&cachedControl{control, readAt})
	}
	return control, err
}

// setFlags applies change, and notifies the jobs that the new flags no longer block.
func (s *controlStore) setFlags(ctx context.Context, change func(*job.Control)) error {
	control, err := s.modifyControl(ctx, func(control *job.Control) bool {
		change(control)
		return true
	})
	if err != nil {
		return err
	}
	return s.resumeJobs(ctx, control)
}

// isJobPaused reports whether j must wait for a resume. It confirms a pause with
// a fresh read, since the resume's notification may be what woke the worker.
func (s *controlStore) isJobPaused(ctx context.Context, j *job.Job) (bool, error) {
	control, err := s.getControl(ctx)
	if err == nil && control.Blocks(j) {
		control, err = s.readControl(ctx)
	}
	return err == nil && control.Blocks(j), err
}

// indexPausedJob writes the row by which a resume finds j.
func (s *controlStore) indexPausedJob(ctx context.Context, j *job.Job) error {
	summary := &job.Job{ID: j.ID, Recipe: j.Recipe, Started: j.Started, UserRunAt: j.UserRunAt, Cause: job.Cause{Kind: j.Cause.Kind}}
	row := store.Row{Key: job.BuildPausedKey(j), Version: s.jobs.rows.Nonce(), Data: store.Marshal(summary)}
	_, err := s.jobs.rows.Write(ctx, store.InOrder, store.Write{Row: row})
	return err
}

// deferUnstartedJob keeps a job that has not started until a resume.
func (s *controlStore) deferUnstartedJob(ctx context.Context, j *job.Job) error {
	j.Due, j.RedeliveryCount = s.jobs.now().Add(maxSweepInterval), 0
	if err := s.jobs.save(ctx, j); err != nil {
		return err
	}
	if err := s.indexPausedJob(ctx, j); err != nil {
		return err
	}
	s.notifyIfResumed(ctx, j)
	return nil
}

// notifyIfResumed covers a resume that came before j's index row was written.
func (s *controlStore) notifyIfResumed(ctx context.Context, j *job.Job) {
	control, err := s.readControl(ctx)
	if err != nil || !control.Blocks(j) {
		s.notifier.tryPublish(ctx, newNotification(j))
	}
}

// resumeJobs notifies the indexed jobs that control no longer blocks.
func (s *controlStore) resumeJobs(ctx context.Context, control *job.Control) error {
	if control.IsPaused(job.ProjectScope) {
		return nil
	}
	for rows, err := range store.Pages(ctx, s.jobs.rows, store.Query{Partition: job.PausedPartition, Limit: pageSize}) {
		if err != nil {
			return err
		}
		var notifications []Notification
		var deletes []store.Write
		for _, row := range rows {
			j, err := job.Decode(row.Data)
			if err == nil && !control.Blocks(j) {
				notifications = append(notifications, newNotification(j))
				deletes = append(deletes, store.Write{Verb: store.Delete, Row: store.Row{Key: row.Key}, If: store.IfVersion, Expect: row.Version})
			}
		}
		if len(notifications) == 0 {
			continue
		}
		if err := s.notifier.Publish(ctx, notifications...); err != nil {
			return err
		}
		if _, err := s.jobs.rows.Write(ctx, store.Independent, deletes...); err != nil {
			return err
		}
	}
	return nil
}
