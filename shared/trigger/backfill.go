package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

// MaxBackfillInstants is the most scheduled instants in the range of one backfill.
const MaxBackfillInstants = 10_000

// ErrInvalidBackfill is wrapped by the error for a request that Backfill refuses.
var ErrInvalidBackfill = errors.New("cannot backfill")

// BackfillRequest selects the instants from Since to Until, both included.
type BackfillRequest struct {
	Since, Until time.Time
	// IncludeUnknown also creates jobs for the instants that would be BackfillUnknown.
	IncludeUnknown bool
	DryRun         bool
}

// BackfillOutcome is what a backfill did with an instant.
type BackfillOutcome string

// The outcomes of an instant.
const (
	BackfillCreated BackfillOutcome = "created"
	// BackfillMissing replaces BackfillCreated in a dry run.
	BackfillMissing BackfillOutcome = "missing"
	// BackfillExists is an instant that has a job, or had one that is purged.
	BackfillExists   BackfillOutcome = "exists"
	BackfillFiltered BackfillOutcome = "filtered"
	// BackfillUnknown is an instant that may have had a job that is purged.
	BackfillUnknown BackfillOutcome = "unknown"
)

// BackfilledInstant is one instant in the range of a backfill.
type BackfilledInstant struct {
	ScheduledAt time.Time       `json:"scheduled_at"`
	Outcome     BackfillOutcome `json:"outcome"`
	// JobID is set if the job was created.
	JobID string `json:"job_id,omitempty"`
}

// Backfill creates a job for each scheduled instant in a range that has had
// none. After an error it returns the instants that it had completed.
func Backfill(ctx context.Context, host *Host, recipePlan *plan.Plan, request BackfillRequest) ([]BackfilledInstant, error) {
	instants, err := listBackfillInstants(recipePlan, request, host.Clock.Now())
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrInvalidBackfill, recipePlan.Name, err)
	}
	var previous job.Instant
	if at, exists := recipePlan.Trigger.Schedule.Latest(time.Unix(0, 0), request.Since.Add(-time.Nanosecond)); exists {
		previous = job.InstantOf(at)
	}
	results := []BackfilledInstant{}
	for batch := range slices.Chunk(instants, engine.MaxJobsInCommit) {
		batchResults, err := backfillBatch(ctx, host, recipePlan, request, batch, previous)
		if err != nil {
			return results, err
		}
		for _, result := range batchResults {
			previous = result.updatePrevious(previous)
		}
		results = append(results, batchResults...)
	}
	return results, nil
}

// updatePrevious returns the previous_at of the instant after i, as if no run had been missed.
func (i BackfilledInstant) updatePrevious(previous job.Instant) job.Instant {
	if i.Outcome == BackfillFiltered {
		return previous
	}
	return job.InstantOf(i.ScheduledAt)
}

func listBackfillInstants(recipePlan *plan.Plan, request BackfillRequest, now time.Time) (instants []time.Time, _ error) {
	since, until := request.Since.Format(time.RFC3339), request.Until.Format(time.RFC3339)
	switch {
	case recipePlan.Trigger.Kind != job.CauseSchedule:
		return nil, fmt.Errorf("its trigger is %s, not schedule", recipePlan.Trigger.Kind)
	case request.Since.After(request.Until):
		return nil, fmt.Errorf("since (%s) is later than until (%s)", since, until)
	}
	times := recipePlan.Trigger.Schedule
	for at, exists := times.Next(request.Since.Add(-time.Nanosecond)); exists && !at.After(request.Until); at, exists = times.Next(at) {
		if at.After(now) {
			return nil, fmt.Errorf("until (%s) includes the future instant %s; use --until now", until, at.Format(time.RFC3339))
		}
		if len(instants) == MaxBackfillInstants {
			return nil, fmt.Errorf("the range has more than %d instants, which is the limit; the first %[1]d end at %s",
				MaxBackfillInstants, instants[len(instants)-1].Format(time.RFC3339))
		}
		instants = append(instants, at)
	}
	return instants, nil
}

// backfillBatch commits the jobs of instants with the cursor, and starts again after a conflict.
func backfillBatch(ctx context.Context, host *Host, recipePlan *plan.Plan, request BackfillRequest, instants []time.Time, previous job.Instant) ([]BackfilledInstant, error) {
	for ctx.Err() == nil {
		state, err := loadScheduleState(ctx, host, recipePlan)
		if err != nil {
			return nil, err
		}
		results, jobs, err := state.prepareBackfill(ctx, request, instants, previous)
		if err != nil || len(jobs) == 0 {
			return results, err
		}
		if isCommitted, err := state.commit(ctx, jobs); isCommitted || err != nil {
			return results, err
		}
	}
	return nil, ctx.Err()
}

func (s *scheduleState) prepareBackfill(ctx context.Context, request BackfillRequest, instants []time.Time, previous job.Instant) (results []BackfilledInstant, jobs []*job.Job, _ error) {
	keys := make([]store.Key, len(instants))
	for index, at := range instants {
		keys[index] = job.BuildRecordKey(job.DeriveID(s.plan.Name, formatInstantKey(at)))
	}
	records, err := s.host.Store.Get(ctx, keys...)
	if err != nil {
		return nil, nil, err
	}
	for index, at := range instants {
		result := BackfilledInstant{ScheduledAt: at}
		// A job's record, or its tombstone, lasts for job.DedupeWindow at least.
		mayBePurged := s.host.Clock.Now().Sub(at) >= job.DedupeWindow && s.history.mayHaveHadJob(at)
		if records[index] != nil || s.history.hadJob(at) {
			result.Outcome = BackfillExists
		} else if mayBePurged && !request.IncludeUnknown {
			result.Outcome = BackfillUnknown
		} else {
			j, err := s.prepareJob(ctx, at, previous)
			switch {
			case err != nil:
				return nil, nil, err
			case j == nil:
				result.Outcome = BackfillFiltered
			case request.DryRun:
				result.Outcome = BackfillMissing
			default:
				result.Outcome, result.JobID, jobs = BackfillCreated, j.ID, append(jobs, j)
			}
		}
		results, previous = append(results, result), result.updatePrevious(previous)
	}
	return results, jobs, nil
}
