//go:build unix

package localstack

import (
	"testing"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
)

func TestRunawayRecursionStopsByItself(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	contains(t, h.run("runaway-deep", nil).text("error.message"), "calls may nest at most 64 deep")

	h.run("runaway-wide", nil)
	e := engine.New(engine.Config{Store: h.store()})
	page, err := e.Client.ListJobs(t.Context(), engine.Filter{Recipes: []string{"runaway-wide"}, Limit: 2 * job.MaxRecursiveCalls})
	must(t, err)
	equal(t, "jobs", len(page.Jobs), job.MaxRecursiveCalls+1)
	contains(t, page.Jobs[0].Failure.Message, "10000 recursive calls, which is the limit")
}
