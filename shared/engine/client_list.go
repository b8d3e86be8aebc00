package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

const maxConcurrentListQueries = 16

// Filter selects jobs. Its zero value selects all.
type Filter struct {
	Recipes  []string
	Statuses []job.Status
	// Since and Until bound the creation time.
	Since, Until time.Time
	// Report holds names and texts of report columns, compared without letter case.
	Report [][2]string
	// Match, if set, is applied to each job that the other fields select.
	Match func(*job.Job) bool
	// Before is the Next of the previous page.
	Before string
	// Limit is the page size. Zero is no limit.
	Limit int
}

func (f *Filter) matchesJob(j *job.Job) bool {
	return (len(f.Recipes) == 0 || slices.Contains(f.Recipes, j.Recipe)) && (len(f.Statuses) == 0 || slices.Contains(f.Statuses, j.Status)) &&
		!slices.ContainsFunc(f.Report, func(column [2]string) bool { return !hasReportColumn(j, column) }) && (f.Match == nil || f.Match(j))
}

func hasReportColumn(j *job.Job, column [2]string) bool {
	return slices.ContainsFunc(j.Report, func(own [2]string) bool {
		return strings.EqualFold(own[0], column[0]) && strings.EqualFold(own[1], column[1])
	})
}

// JobPage is a page of jobs, newest first.
type JobPage struct {
	Jobs []*job.Job
	// Next is the cursor of the following page, or empty if there is none.
	Next string
}

// ListRecipeNames lists the deployed recipes, and the removed ones that have had jobs.
func (c *Client) ListRecipeNames(ctx context.Context) ([]string, error) {
	names, err := c.plans.listStoredNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, deployed := range c.ListPlans() {
		names = append(names, deployed.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// ListJobs returns the jobs that filter selects and users may see. It merges a
// few index partitions for each recipe, so its cost does not grow with the store.
func (c *Client) ListJobs(ctx context.Context, filter Filter) (page JobPage, err error) {
	cursors, err := c.openCursors(ctx, filter)
	if err != nil {
		return page, err
	}
	isSeen := map[string]bool{} // a job that has just ended may be in two partitions
	for rowCount := cmp.Or(filter.Limit, pageSize) + 1; ; rowCount = pageSize {
		rows, err := mergeCursors(ctx, c.jobs.rows, cursors, rowCount)
		if err != nil || len(rows) == 0 {
			return page, err
		}
		var ids []string
		for _, row := range rows {
			id := job.ParseSortKey(row.GetSortKey(cursors[0].query.Index))
			if !isSeen[id] {
				isSeen[id], ids = true, append(ids, id)
			}
		}
		jobs, err := c.GetJobs(ctx, ids...)
		if err != nil {
			return page, err
		}
		for _, j := range jobs {
			if j == nil || !filter.matchesJob(j) {
				continue
			}
			if filter.Limit > 0 && len(page.Jobs) == filter.Limit {
				last := page.Jobs[len(page.Jobs)-1]
				page.Next = job.BuildSortKey(last.Created, last.ID)
				return page, nil
			}
			page.Jobs = append(page.Jobs, j)
		}
	}
}

// indexCursor reads one index partition from its newest job backwards.
type indexCursor struct {
	query       store.Query
	buffer      []*store.Row
	isExhausted bool
}

func (c *Client) openCursors(ctx context.Context, filter Filter) (cursors []*indexCursor, err error) {
	query := store.Query{Index: store.ByListed, Reverse: true}
	if !filter.Since.IsZero() {
		query.From = max(job.InstantOf(filter.Since), 0).FormatKey()
	}
	if !filter.Until.IsZero() {
		query.To = max(job.InstantOf(filter.Until)+1, 0).FormatKey()
	}
	if filter.Before != "" && (query.To == "" || filter.Before < query.To) {
		query.To = getPrecedingBound(filter.Before)
	}
	if query.To != "" && query.From > query.To {
		return nil, nil
	}
	if len(filter.Report) > 0 {
		query.Index, query.Partition = store.Primary, job.BuildReportPartition(filter.Report[0])
		return []*indexCursor{{query: query}}, nil
	}
	recipes, statuses := filter.Recipes, filter.Statuses
	if len(recipes) == 0 {
		recipes, err = c.ListRecipeNames(ctx)
		if err != nil {
			return nil, err
		}
	}
	if len(statuses) == 0 {
		statuses = job.Statuses
	}
	isOpen := map[string]bool{}
	for _, recipe := range recipes {
		for _, status := range statuses {
			for shard := range c.jobs.listShardCount {
				query.Partition = job.BuildListPartition(recipe, status, shard)
				if !isOpen[query.Partition] {
					isOpen[query.Partition], cursors = true, append(cursors, &indexCursor{query: query})
				}
			}
		}
	}
	return cursors, nil
}

// getPrecedingBound returns an inclusive upper bound for the sort keys below sortKey.
func getPrecedingBound(sortKey string) string {
	last := len(sortKey) - 1
	return sortKey[:last] + string(rune(sortKey[last]-1)) + "~"
}

// mergeCursors takes the newest rowCount rows from cursors.
func mergeCursors(ctx context.Context, source store.Store, cursors []*indexCursor, rowCount int) ([]*store.Row, error) {
	var rows []*store.Row
	for len(rows) < rowCount {
		var group errgroup.Group
		group.SetLimit(maxConcurrentListQueries)
		for _, cursor := range cursors {
			if len(cursor.buffer) == 0 && !cursor.isExhausted {
				// With many recipes most add few rows to a page, so a cursor's page size grows with use.
				cursor.query.Limit = min(rowCount, max(4*cursor.query.Limit, 4, 16*rowCount/len(cursors)))
				group.Go(func() error { return cursor.fetchPage(ctx, source) })
			}
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		var newest *indexCursor
		for _, cursor := range cursors {
			if len(cursor.buffer) > 0 && (newest == nil || cursor.getNextSortKey() > newest.getNextSortKey()) {
				newest = cursor
			}
		}
		if newest == nil {
			break
		}
		rows, newest.buffer = append(rows, newest.buffer[0]), newest.buffer[1:]
	}
	return rows, nil
}

func (c *indexCursor) getNextSortKey() string { return c.buffer[0].GetSortKey(c.query.Index) }

func (c *indexCursor) fetchPage(ctx context.Context, source store.Store) (err error) {
	c.buffer, err = source.Query(ctx, c.query)
	c.isExhausted = len(c.buffer) < c.query.Limit
	if !c.isExhausted {
		c.query.To = getPrecedingBound(c.buffer[len(c.buffer)-1].GetSortKey(c.query.Index))
		c.isExhausted = c.query.From > c.query.To
	}
	return err
}
