package workspace

import (
	"cmp"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

// ResolveTime parses timestamp, or returns the current time if it is empty. An
// empty zoneName selects the project's zone, or UTC if there is no project.
func (w *Workspace) ResolveTime(timestamp, zoneName string) (time.Time, error) {
	zone, err := value.Zone(cmp.Or(zoneName, "UTC"))
	if err != nil {
		return time.Time{}, UsageError{err}
	}
	if zoneName == "" {
		if p, err := w.LoadProject(); err == nil && p.Project != nil {
			zone = p.Zone
		}
	}
	if timestamp == "" {
		return time.Now().In(zone), nil
	}
	at, ok := value.ParseISOTime(timestamp, zone)
	if !ok {
		return at, NewUsageError("%q is not a time such as 2027-01-31 or 2027-01-31T09:00:00Z", timestamp)
	}
	return at.In(zone), nil
}

// FilterArguments is a job filter as the user typed it.
type FilterArguments struct {
	Recipes, Statuses, Report, ErrorTypes []string
	Since, Until, Plan                    string
}

// IsSet reports whether any criterion is non-empty.
func (f *FilterArguments) IsSet() bool {
	return len(f.Recipes)+len(f.Statuses)+len(f.Report)+len(f.Since)+len(f.Until)+len(f.ErrorTypes)+len(f.Plan) > 0
}

// Parse validates the arguments and returns their filter.
func (f *FilterArguments) Parse() (filter ops.Filter, err error) {
	filter = ops.Filter{Recipes: f.Recipes, Report: map[string]string{}, ErrorTypes: f.ErrorTypes}
	filter.PlanPrefix, err = ops.ParsePlanPrefix(f.Plan)
	if err != nil {
		return filter, UsageError{err}
	}
	for _, typed := range f.Statuses {
		status, err := ops.ParseStatus(typed)
		if err != nil {
			return filter, UsageError{err}
		}
		filter.Statuses = append(filter.Statuses, status)
	}
	for _, column := range f.Report {
		name, text, ok := strings.Cut(column, "=")
		if !ok {
			return filter, NewUsageError("write --report as NAME=TEXT, not %s", column)
		}
		filter.Report[name] = text
	}
	for typed, at := range map[*string]*time.Time{&f.Since: &filter.Since, &f.Until: &filter.Until} {
		if *typed != "" {
			if *at, err = ops.ParseTime(*typed, time.Now()); err != nil {
				return filter, UsageError{err}
			}
		}
	}
	return filter, nil
}

// ParseRowQuery reads arguments of the form COLUMN=VALUE. A column that is named again may have either value.
func ParseRowQuery(args []string) (ops.TableQuery, error) {
	where := value.NewRecord()
	for _, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		if !ok {
			return ops.TableQuery{}, NewUsageError("write %s as COLUMN=VALUE", arg)
		}
		choices, _ := where.Get(name).(value.List)
		where.Set(name, append(choices, value.String(text)))
	}
	return ops.TableQuery{Where: where}, nil
}
