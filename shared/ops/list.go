package ops

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

// Filter chooses jobs. Its zero value chooses all.
type Filter struct {
	Recipes  []string
	Statuses []job.Status
	// Since and Until bound when a job was made.
	Since, Until time.Time
	// Report gives the text of report columns, in any letter case.
	Report map[string]string
	// ErrorTypes selects the jobs whose current attempt ended with one of these error types.
	// `outcome_unknown` also selects a failed job that continued past an unknown outcome.
	ErrorTypes []string
	// PlanPrefix selects the jobs whose current attempt's plan hash starts with it.
	PlanPrefix string
	// EndedSince, if set, selects the jobs that ended at or after it.
	EndedSince time.Time
	// ParentID selects the children of that job, or with AnyParent every job that a job called.
	ParentID string
}

// AnyParent is the Filter.ParentID that selects every child job.
const AnyParent = "any"

// matchesJob applies the criteria that engine.Filter has no field for.
func (f Filter) matchesJob(j *job.Job) bool {
	hasErrorType := len(f.ErrorTypes) == 0 || j.Failure != nil && slices.ContainsFunc(f.ErrorTypes, func(errorType string) bool {
		return errorType == j.Failure.Type || errorType == action.TypeUnknown && j.HasUnknownOutcome()
	})
	hasParent := f.ParentID == "" || j.Cause.Kind == job.CauseJob && j.Parent != nil && (f.ParentID == AnyParent || f.ParentID == j.Parent.Job)
	hasEnd := f.EndedSince.IsZero() || !j.Ended.Time().Before(f.EndedSince)
	return hasErrorType && hasParent && hasEnd && strings.HasPrefix(j.Plan, f.PlanPrefix)
}

// ParsePlanPrefix validates a plan hash, or a prefix of one, in either letter case.
func ParsePlanPrefix(text string) (string, error) {
	prefix := strings.ToLower(text)
	if strings.Trim(prefix, "0123456789abcdef") != "" {
		return "", fmt.Errorf("invalid plan hash %q: expected hexadecimal digits, as `tadka jobs list` prints them", text)
	}
	return prefix, nil
}

// ParseStatus reads a status as people type it.
func ParseStatus(text string) (job.Status, error) {
	status := job.Status(strings.Replace(strings.ToLower(strings.TrimSpace(text)), "canceled", "cancelled", 1))
	if !slices.Contains(job.Statuses, status) {
		return "", fmt.Errorf("%q is not a status; a job is queued, running, waiting, succeeded, failed or cancelled", text)
	}
	return status, nil
}

// ParseTime reads a date or a time in now's zone, or a duration such as 2h for that long before now.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if ago, err := value.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	if at, ok := value.ParseISOTime(text, now.Location()); ok {
		return at, nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2027-01-31 or 2027-01-31T09:00, nor a duration such as 2h", text)
}

// List returns up to limit jobs, newest first. before is empty, or the Next of the page before.
func (o *Ops) List(ctx context.Context, f Filter, before string, limit int) (engine.JobPage, error) {
	if slices.ContainsFunc(f.Recipes, func(name string) bool { return o.Client.GetPlan(name) == nil }) {
		known, err := o.Client.ListRecipeNames(ctx) // a removed recipe's history stays
		if err != nil {
			return engine.JobPage{}, err
		}
		for _, name := range f.Recipes {
			if !slices.Contains(known, name) {
				return engine.JobPage{}, NoRecipe(name, known)
			}
		}
	}
	var report [][2]string
	for _, name := range slices.Sorted(maps.Keys(f.Report)) {
		report = append(report, [2]string{name, f.Report[name]})
	}
	page, err := o.Client.ListJobs(ctx, engine.Filter{
		Recipes: f.Recipes, Statuses: f.Statuses, Since: f.Since, Until: f.Until, Report: report, Match: f.matchesJob, Before: before, Limit: max(limit, 1),
	})
	if err == nil && len(page.Jobs) == 0 && len(report) > 0 && before == "" {
		err = o.checkReportColumns(ctx, f)
	}
	return page, err
}

// MaxPageSize is the most jobs that IterateJobs reads at once.
const MaxPageSize = 1000

// IterateJobs yields every job that f selects, newest first, and holds one page of them at a time. It stops after an error.
func (o *Ops) IterateJobs(ctx context.Context, f Filter, pageSize int) iter.Seq2[*job.Job, error] {
	return func(yield func(*job.Job, error) bool) {
		for cursor := ""; ; {
			page, err := o.List(ctx, f, cursor, min(pageSize, MaxPageSize))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, j := range page.Jobs {
				if !yield(j, nil) {
					return
				}
			}
			cursor = page.Next
			if cursor == "" {
				return
			}
		}
	}
}

// visitJobs calls visit for every job that f selects, newest first.
func (o *Ops) visitJobs(ctx context.Context, f Filter, visit func(*job.Job)) error {
	for j, err := range o.IterateJobs(ctx, f, MaxPageSize) {
		if err != nil {
			return err
		}
		visit(j)
	}
	return nil
}
