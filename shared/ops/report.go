package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/text"
)

// ErrNoReportColumn is wrapped by the error for a filter on a report column that no selected recipe has.
var ErrNoReportColumn = errors.New("there is no report column")

// reportSampleSize is the number of recent jobs whose report columns count as known.
const reportSampleSize = 100

// checkReportColumns fails if f.Report names a column that neither the recent
// jobs nor the current plans of f.Recipes have. The jobs come first: they cover a
// column that was just removed, and on a stack each plan costs an invocation.
func (o *Ops) checkReportColumns(ctx context.Context, f Filter) error {
	unknownNames, knownNames := slices.Sorted(maps.Keys(f.Report)), map[string]bool{}
	addColumn := func(name string) {
		knownNames[name] = true
		unknownNames = slices.DeleteFunc(unknownNames, func(unknown string) bool { return strings.EqualFold(unknown, name) })
	}
	recent, err := o.Client.ListJobs(ctx, engine.Filter{Recipes: f.Recipes, Limit: reportSampleSize})
	if err != nil {
		return err
	}
	for _, j := range recent.Jobs {
		for _, column := range j.Report {
			addColumn(column[0])
		}
	}
	for _, outline := range o.Client.ListPlans() {
		if len(unknownNames) == 0 || len(f.Recipes) > 0 && !slices.Contains(f.Recipes, outline.Name) {
			continue
		}
		recipePlan, err := o.Plan(ctx, outline.Name)
		if err != nil {
			return err
		}
		for _, column := range recipePlan.Report {
			addColumn(column.Name)
		}
	}
	if len(unknownNames) == 0 {
		return nil
	}
	scope, candidates := "any recipe", slices.Sorted(maps.Keys(knownNames))
	if len(f.Recipes) > 0 {
		scope = source.JoinWords(f.Recipes, "or")
	}
	advice := text.DidYouMean(unknownNames[0], candidates)
	if advice == "" {
		advice = source.ListNames(candidates)
	}
	return fmt.Errorf("%w %s in %s%s", ErrNoReportColumn, unknownNames[0], scope, advice)
}
