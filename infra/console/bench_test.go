package console_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

// BenchmarkPages opens each page with 300 recipes, and with 100 jobs stored and with 100,000, which are
// one job's children. The last two pages have more to read in the larger store.
func BenchmarkPages(b *testing.B) {
	sizes := []int{100, 100_000}
	sites, paths := map[int]*site{}, map[int][]string{}
	for _, size := range sizes {
		s := open(b)
		s.deployManyRecipes()
		parent, err := s.Run(b.Context(), "billing/close-books", func(value.Blobs) (value.Value, error) { return value.ParseJSON([]byte(accounts(size, -1))) })
		must(b, err)
		if parent, err = s.Client.AwaitJob(b.Context(), parent.ID, time.Now().Add(time.Hour)); err != nil || parent.Status != job.Succeeded {
			b.Fatal("the children were not made: ", err)
		}
		sites[size], paths[size] = s, []string{
			"/", "/recipes/billing/check-account", "/jobs", "/jobs?recipe=billing/check-account&status=succeeded&since=1d", "/jobs/" + s.failedOrder("SO-1"),
			"/jobs/" + parent.ID + "?step=checked", "/jobs?report=order%3DSO-1",
		}
	}
	for i, page := range []string{"recipes", "recipe", "jobs", "jobs-filtered", "job", "wait-on-all", "report-search"} {
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d", page, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					sites[size].get(paths[size][i])
				}
			})
		}
	}
}
