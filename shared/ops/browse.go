package ops

import (
	"context"
	"slices"

	"github.com/tadka/tadka/shared/job"
)

// Count is a total that may have been counted only up to a limit.
type Count struct {
	Value        int
	IsLowerBound bool
}

// JobWindow is a page of jobs, newest first, and its position among all that a filter selects.
type JobWindow struct {
	Jobs []*job.Job
	// Offset is the number of newer jobs.
	Offset int
	Total  Count
	// Previous and Next are the cursors of the adjacent pages. Previous is empty
	// if that page is the first, and Next if there is none.
	Previous, Next string
}

// BrowseJobs returns up to size jobs that precede the cursor before, or with an empty one the newest.
// Unless countsAll is set, it stops counting within MaxPageSize jobs of the page.
func (o *Ops) BrowseJobs(ctx context.Context, f Filter, before string, size int, countsAll bool) (window JobWindow, _ error) {
	var newerKeys []string // of the last size+1 jobs before the page
	for j, err := range o.IterateJobs(ctx, f, MaxPageSize) {
		if err != nil {
			return window, err
		}
		window.Total.Value++
		switch key := job.BuildSortKey(j.Created, j.ID); {
		case before != "" && key >= before:
			window.Offset++
			newerKeys = append(newerKeys[max(0, len(newerKeys)-size):], key)
		case len(window.Jobs) < size:
			window.Jobs = append(window.Jobs, j)
		case window.Next == "":
			last := window.Jobs[size-1]
			window.Next = job.BuildSortKey(last.Created, last.ID)
		}
		if !countsAll && window.Next != "" && window.Total.Value%MaxPageSize == 0 {
			window.Total.IsLowerBound = true
			break
		}
	}
	if len(newerKeys) > size {
		window.Previous = newerKeys[0]
	}
	return window, nil
}

// Backlog counts the unfinished jobs of a recipe that no worker is running.
type Backlog struct {
	// QueuedCount includes the held jobs that have not started.
	QueuedCount, WaitingCount int
	// HeldCount is the number of jobs that a pause or a stop blocks.
	HeldCount int
	// IsTruncated is set if only the newest MaxPageSize unfinished jobs were counted.
	IsTruncated bool
}

// MeasureBacklog counts the unfinished jobs of recipe.
func (o *Ops) MeasureBacklog(ctx context.Context, recipe string) (backlog Backlog, _ error) {
	control, err := o.Client.GetControl(ctx)
	if err != nil {
		return backlog, err
	}
	page, err := o.List(ctx, Filter{Recipes: []string{recipe}, Statuses: Cancel.Statuses()}, "", MaxPageSize)
	for _, j := range slices.DeleteFunc(page.Jobs, func(j *job.Job) bool { return j.Status == job.Running }) {
		if j.Status == job.Queued {
			backlog.QueuedCount++
		} else {
			backlog.WaitingCount++
		}
		if control.Blocks(j) {
			backlog.HeldCount++
		}
	}
	backlog.IsTruncated = page.Next != ""
	return backlog, err
}
