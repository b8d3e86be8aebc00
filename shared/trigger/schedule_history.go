package trigger

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// maxHistoryRanges bounds the size of a schedule's cursor.
const maxHistoryRanges = 64

// instantRange is a sequence of scheduled instants. From and To had jobs.
type instantRange struct {
	_        struct{} `cbor:",toarray"`
	From, To job.Instant
	// ScheduleHash identifies the schedule whose every instant in the range had
	// a job. Under any other schedule, or if it is zero, that is unknown.
	ScheduleHash uint32
}

func (r instantRange) contains(at job.Instant) bool { return r.From <= at && at <= r.To }

// scheduleHistory is which instants have had a job. It outlasts the jobs, so
// neither a backfill nor a clock that is set back repeats a purged one.
type scheduleHistory struct {
	trigger      *plan.Trigger
	scheduleHash uint32
	ranges       []instantRange // sorted by From
}

func newScheduleHistory(recipePlan *plan.Plan, cursor scheduleCursor) *scheduleHistory {
	history := &scheduleHistory{
		trigger: &recipePlan.Trigger, ranges: slices.Clone(cursor.History),
		scheduleHash: uint32(xxhash.Sum64String(recipePlan.Trigger.Schedule.Describe())) | 1,
	}
	if len(cursor.History) == 0 && cursor.Previous != 0 {
		history.ranges = []instantRange{{From: math.MinInt64, To: cursor.Previous}}
	}
	return history
}

// findRange returns the index of the range which proves that at had a job, or -1.
func (h *scheduleHistory) findRange(at time.Time) int {
	return slices.IndexFunc(h.ranges, func(r instantRange) bool {
		return r.contains(job.InstantOf(at)) && r.ScheduleHash == h.scheduleHash
	})
}

func (h *scheduleHistory) hadJob(at time.Time) bool {
	instant := job.InstantOf(at)
	return h.findRange(at) >= 0 || slices.ContainsFunc(h.ranges, func(r instantRange) bool { return r.From == instant || r.To == instant })
}

func (h *scheduleHistory) mayHaveHadJob(at time.Time) bool {
	return slices.ContainsFunc(h.ranges, func(r instantRange) bool { return r.contains(job.InstantOf(at)) })
}

// findNextWithoutJob returns the first instant later than after that is not known to have had a job.
func (h *scheduleHistory) findNextWithoutJob(after time.Time) (time.Time, bool) {
	for {
		at, exists := h.trigger.Schedule.Next(after)
		if !exists || !h.hadJob(at) {
			return at, exists
		}
		after = at
		if index := h.findRange(at); index >= 0 {
			after = h.ranges[index].To.Time()
		}
	}
}

// findPreviousWithJob returns the end of the last range before at, or zero.
func (h *scheduleHistory) findPreviousWithJob(at time.Time) (previous job.Instant) {
	for _, r := range h.ranges {
		if r.To < job.InstantOf(at) {
			previous = max(previous, r.To)
		}
	}
	return previous
}

// add records that at, which must not be in a range of this schedule, has a job.
func (h *scheduleHistory) add(at time.Time) {
	instant := job.InstantOf(at)
	added := instantRange{From: instant, To: instant, ScheduleHash: h.scheduleHash}
	h.ranges = slices.DeleteFunc(h.ranges, func(r instantRange) bool {
		isAdjacent := r.ScheduleHash == h.scheduleHash && (h.areConsecutive(r.To, instant) || h.areConsecutive(instant, r.From))
		if isAdjacent {
			added.From, added.To = min(added.From, r.From), max(added.To, r.To)
		}
		return isAdjacent
	})
	h.ranges = append(h.ranges, added)
	slices.SortStableFunc(h.ranges, func(a, b instantRange) int { return cmp.Compare(a.From, b.From) })
	if len(h.ranges) > maxHistoryRanges {
		h.ranges[1] = instantRange{From: h.ranges[0].From, To: max(h.ranges[0].To, h.ranges[1].To)}
		h.ranges = h.ranges[1:]
	}
}

func (h *scheduleHistory) areConsecutive(earlier, later job.Instant) bool {
	next, exists := h.trigger.Schedule.Next(earlier.Time())
	return exists && job.InstantOf(next) == later
}
