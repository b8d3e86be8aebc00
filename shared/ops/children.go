package ops

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// Children is a page of the jobs that a step made or waits for.
type Children struct {
	// Failures are those that failed or were cancelled, wherever they stand in
	// call order. MoreFailures leads to their next page.
	Failures     []*Job
	MoreFailures string
	// Others are the rest of the page, in call order, and Expired counts those with no data.
	Others  []*Job
	Expired int
}

// clockSkew is how far the clocks of a parent's and a child's hosts may differ.
const clockSkew = time.Minute

// Children reads size of a step's children from an index, and as many failures
// from before, which is empty or a MoreFailures. It reads no other child.
func (o *Ops) Children(ctx context.Context, parent *job.Job, s *Step, from, size int, before string) (page Children, err error) {
	heads, err := o.Client.GetJobs(ctx, s.Run.Children.ListIDs(from, from+size)...)
	if err != nil {
		return page, err
	}
	failing := Restart.Statuses()
	var failures engine.JobPage
	for _, child := range heads {
		switch {
		case child == nil:
			page.Expired++
		case slices.Contains(failing, child.Status):
			failures.Jobs = append(failures.Jobs, child)
		default:
			page.Others = append(page.Others, Brief(child))
		}
	}
	if wait, ok := s.Run.Step.Do.(*plan.Wait); ok && len(heads) < s.Children {
		ids := sync.OnceValue(func() []string { return slices.Sorted(slices.Values(s.Run.Children.ListIDs(0, s.Children))) })
		filter := engine.Filter{Statuses: failing, Since: parent.Created.Time().Add(-clockSkew), Before: before, Limit: size, Match: func(j *job.Job) bool {
			if j.Parent == nil || j.Parent.Job != parent.ID {
				return false
			}
			_, found := slices.BinarySearch(ids(), j.ID)
			return found
		}}
		if parent.Status.Ended() {
			filter.Until = parent.Ended.Time().Add(clockSkew)
		}
		for _, call := range wait.Calls {
			filter.Recipes = append(filter.Recipes, call.Do.(*plan.Call).Callee.Name)
		}
		failures, err = o.Client.ListJobs(ctx, filter)
	}
	for _, child := range failures.Jobs {
		page.Failures = append(page.Failures, o.Describe(ctx, child))
	}
	page.MoreFailures = failures.Next
	return page, err
}

// ListPastChildren is Children for a step of an earlier attempt, which ended at endedAt. Each child is
// shown as it was then. No index has past failures, so this reads children until it has found size of them.
func (o *Ops) ListPastChildren(ctx context.Context, s *Step, endedAt time.Time, from, size int, cursor string) (page Children, _ error) {
	failuresFrom, _ := strconv.Atoi(cursor) // 0 if it is empty
	for start := 0; start < s.Children && (start < from+size || page.MoreFailures == ""); start += MaxPageSize {
		children, err := o.Client.GetJobs(ctx, s.Run.Children.ListIDs(start, start+MaxPageSize)...)
		if err != nil {
			return page, err
		}
		for offset, child := range children {
			index := start + offset
			isOnPage := from <= index && index < from+size
			if child == nil {
				if isOnPage {
					page.Expired++
				}
				continue
			}
			switch past := o.Describe(ctx, child).rewindTo(endedAt); {
			case !slices.Contains(Restart.Statuses(), past.Status):
				if isOnPage {
					page.Others = append(page.Others, past)
				}
			case index < failuresFrom || page.MoreFailures != "":
			case len(page.Failures) < size:
				page.Failures = append(page.Failures, past)
			default:
				page.MoreFailures = strconv.Itoa(index)
			}
		}
	}
	return page, nil
}

// rewindTo changes j to the last attempt that had started by instant, and returns it.
func (j *Job) rewindTo(instant time.Time) *Job {
	for len(j.Earlier) > 0 {
		previous := j.Earlier[len(j.Earlier)-1]
		if !j.StartedAt.IsZero() && !j.StartedAt.After(instant) {
			break
		}
		j.Status, j.Error, j.StartedAt, j.EndedAt = previous.Status, previous.Error, previous.StartedAt, previous.EndedAt
		j.Attempt, j.Earlier = j.Attempt-1, j.Earlier[:len(j.Earlier)-1]
	}
	return j
}
