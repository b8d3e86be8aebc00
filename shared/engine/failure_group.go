package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

// The failures of one recipe and error type form a group. The first opens an
// interval and is reported at once. Each later one writes a row of its own, so
// that a burst causes no conflicts. Whoever first finds the interval over reports
// those rows as one alert, and opens the next interval.

// groupCloseDelay lets rows that were begun within an interval arrive before the sweeper counts them.
const groupCloseDelay = time.Second

// alertGroup is the open interval of a group.
type alertGroup struct {
	Handler  *plan.Signature `cbor:"1,keyasint"`
	Interval time.Duration   `cbor:"2,keyasint"`
	EndsAt   job.Instant     `cbor:"3,keyasint"`
	// OpenedBy is the id of the occurrence that opened the interval, which has been reported.
	OpenedBy string `cbor:"4,keyasint,omitempty"`
}

// buildPartition returns the partition of the occurrences within the interval.
func (g *alertGroup) buildPartition(key store.Key) string {
	return "a/" + job.ComputeDigest(26, key.Sort, g.EndsAt.FormatKey())
}

// isOpen also treats an interval as over if a clock that was ahead opened it.
func (g *alertGroup) isOpen(now job.Instant) bool {
	return now < g.EndsAt && g.EndsAt.Sub(now) <= g.Interval+deliveryTimeout
}

// addToGroup reports occurrence at once, or counts it in the open interval.
// failed is the job that failed, or nil for an incident.
func (a *alerter) addToGroup(ctx context.Context, occurrence *alert, failed *job.Job) error {
	rows := a.jobs.rows
	key := store.Key{Partition: job.AlertsPartition, Sort: occurrence.Recipe + " " + occurrence.Failure.Type}
	id := job.GenerateID(a.jobs.now(), rows.Nonce)
	if failed != nil {
		id = job.DeriveHandlerID(failed)
	}
	for {
		var group alertGroup
		row, err := rows.GetRow(ctx, key)
		if row != nil {
			err = store.Unmarshal(row.Data, &group)
		}
		if err != nil || group.OpenedBy == id {
			return err
		}
		if !group.isOpen(a.jobs.now()) {
			err = a.startNextInterval(ctx, key, row, &group, &opening{id, occurrence, failed})
			if errors.Is(err, store.ErrConflict) {
				continue
			}
			return err
		}
		stored := *occurrence
		stored.Handler, stored.Failure.Body = nil, job.Payload{}
		stored.Failure.Message = job.TruncateText(stored.Failure.Message, maxIncidentMessageBytes)
		write := store.Write{Row: store.Row{
			Key: store.Key{Partition: group.buildPartition(key), Sort: id}, Version: rows.Nonce(),
			Data: store.Marshal(stored), Expires: group.EndsAt.Add(plan.DefaultJobTimeout).Time(),
		}}
		// A row that is written after the interval's end may have missed the count.
		if _, err := rows.Write(ctx, store.InOrder, write); err != nil || group.isOpen(a.jobs.now()) {
			return err
		}
	}
}

// opening is an occurrence that finds no open interval.
type opening struct {
	id         string
	occurrence *alert
	failed     *job.Job
}

// startNextInterval reports the occurrences of the ended group, whose row may be
// nil, together with opener, which may be nil. With none it deletes the group.
func (a *alerter) startNextInterval(ctx context.Context, key store.Key, row *store.Row, ended *alertGroup, opener *opening) error {
	var latest alert
	var deletes []store.Write
	if row != nil {
		err := store.Visit(ctx, a.jobs.rows, ended.buildPartition(key), func(counted *store.Row, occurrence *alert) error {
			deletes = append(deletes, buildDelete(counted.Key))
			if opener != nil && counted.Sort == opener.id {
				return nil
			}
			count := latest.Count + occurrence.Count
			if occurrence.StartedAt >= latest.StartedAt {
				latest = *occurrence
			}
			latest.Count = count
			return nil
		})
		if err != nil {
			return err
		}
	}
	next := alertGroup{Handler: ended.Handler, Interval: ended.Interval}
	var failed *job.Job
	switch {
	case opener != nil:
		count := latest.Count + opener.occurrence.Count
		latest, failed = *opener.occurrence, opener.failed
		latest.Count, next = count, alertGroup{Handler: latest.Handler, Interval: latest.Interval, OpenedBy: opener.id}
	case latest.Count == 0:
		return a.jobs.rows.CompareAndSwap(ctx, store.Write{Verb: store.Delete, Row: store.Row{Key: key}, If: store.IfVersion, Expect: row.Version})
	}
	latest.Handler, next.EndsAt = next.Handler, a.jobs.now().Add(next.Interval)
	handler, err := a.buildHandlerJob(ctx, &latest, failed)
	if err != nil {
		return err
	}
	handlers := []*job.Job{handler}
	isCommitted, err := a.scheduler.createJobsWith(ctx, handlers, []store.Write{a.jobs.rows.BuildReplacement(row, store.Row{Key: key, Data: store.Marshal(next)})})
	if !isCommitted {
		return cmp.Or(err, store.ErrConflict)
	}
	a.scheduler.notifyWorkers(ctx, handlers...)
	if len(deletes) > 0 {
		_, _ = a.jobs.rows.Write(ctx, store.Independent, deletes...) // nothing reads them again, and they expire
	}
	return nil
}

// closeDueGroups reports the failures of each interval that has ended.
func (a *alerter) closeDueGroups(ctx context.Context) error {
	return store.Visit(ctx, a.jobs.rows, job.AlertsPartition, func(row *store.Row, group *alertGroup) error {
		if group.isOpen(a.jobs.now().Add(-groupCloseDelay)) {
			return nil
		}
		if err := a.startNextInterval(ctx, row.Key, row, group, nil); !errors.Is(err, store.ErrConflict) {
			return err
		}
		return nil
	})
}
