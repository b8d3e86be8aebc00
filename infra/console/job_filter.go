package console

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

// filterTerm is one criterion of the list of jobs.
type filterTerm struct {
	// Parameter is its name in a query, and Value its text there.
	Parameter, Value string
	// Label and Text describe it. A relative time is resolved in Text.
	Label, Text string
	// HasControl is set if the filter form has an input for it. Links set the others.
	HasControl bool
}

// jobFilter is a parsed query of the list of jobs.
type jobFilter struct {
	ops.Filter
	Terms []filterTerm
}

// filterParameters are the parameters of the list of jobs, in the order that they are described.
var filterParameters = []filterTerm{
	{Parameter: "recipe", Label: "Recipe", HasControl: true},
	{Parameter: "status", Label: "Status", HasControl: true},
	{Parameter: "report", Label: "Report column", HasControl: true},
	{Parameter: "since", Label: "Since", HasControl: true},
	{Parameter: "until", Label: "Until", HasControl: true},
	{Parameter: "error_type", Label: "Error type", HasControl: true},
	{Parameter: "ended", Label: "Ended since"},
	{Parameter: "plan", Label: "Plan"},
	{Parameter: "parent", Label: "Parent job"},
}

// parseJobFilter returns the filter of query, and an error for each invalid parameter.
func (c *console) parseJobFilter(query url.Values) (f jobFilter, problems ops.FieldErrors) {
	problems = ops.FieldErrors{}
	for _, term := range filterParameters {
		term.Value = strings.TrimSpace(query.Get(term.Parameter))
		if term.Value == "" {
			continue
		}
		term.Text = term.Value
		if err := c.applyTerm(&f.Filter, &term); err != nil {
			problems[term.Parameter] = term.Label + ": " + err.Error()
		}
		f.Terms = append(f.Terms, term)
	}
	return f, problems
}

func (c *console) applyTerm(f *ops.Filter, term *filterTerm) (err error) {
	switch term.Parameter {
	case "recipe":
		f.Recipes = []string{term.Value}
	case "status":
		f.Statuses = make([]job.Status, 1)
		f.Statuses[0], err = ops.ParseStatus(term.Value)
	case "report":
		column, text, hasValue := strings.Cut(term.Value, "=")
		if !hasValue {
			return fmt.Errorf("expected name=value, such as order=%s", term.Value)
		}
		f.Report = map[string]string{strings.TrimSpace(column): strings.TrimSpace(text)}
	case "since":
		f.Since, err = ops.ParseTime(term.Value, c.now())
		term.Text = c.formatClock(f.Since)
	case "until":
		f.Until, err = parseUpperBound(term.Value, c.now())
		term.Text = c.formatClock(f.Until)
	case "ended":
		f.EndedSince, err = ops.ParseTime(term.Value, c.now())
		term.Text = c.formatClock(f.EndedSince)
	case "error_type":
		f.ErrorTypes = []string{term.Value}
	case "plan":
		f.PlanPrefix, err = ops.ParsePlanPrefix(term.Value)
	case "parent":
		f.ParentID = term.Value
	}
	return err
}

// parseUpperBound is ops.ParseTime, except that a date includes its whole day.
func parseUpperBound(text string, now time.Time) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return value.ResolveWallClock(day.AddDate(0, 0, 1), now.Location()).Add(-time.Microsecond), nil
	}
	return ops.ParseTime(text, now)
}

// GetAddress returns the first page of the list that f selects.
func (f jobFilter) GetAddress() address {
	list := address{path: "/jobs"}
	for _, term := range f.Terms {
		list = list.With(term.Parameter, term.Value)
	}
	return list
}

// isIndexed reports whether f has only criteria that an index applies, so that a page reads no other jobs.
func (f jobFilter) isIndexed() bool {
	return f.Report == nil && f.ErrorTypes == nil && f.EndedSince.IsZero() && f.PlanPrefix == "" && f.ParentID == ""
}

// GetStatus returns the selected status, or "".
func (f jobFilter) GetStatus() string {
	if len(f.Statuses) == 0 {
		return ""
	}
	return string(f.Statuses[0])
}
