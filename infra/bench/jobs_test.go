package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/store"
)

var stored = flag.Int("stored", 1_000_000, "how many jobs the full store holds")

func BenchmarkOneCall(b *testing.B) {
	s := serve(b)
	for b.Loop() {
		check(b, s.call("call", 1))
	}
}

func BenchmarkCalls(b *testing.B)    { serve(b).rate(b, "call") }
func BenchmarkTenSteps(b *testing.B) { serve(b).rate(b, "ten-steps") }

func BenchmarkRequests(b *testing.B) { serve(b).rate(b, "requests") }

func BenchmarkTenThousandSteps(b *testing.B) {
	steps := "- set: {n: =trigger.body.n - 9990}\n" + strings.Repeat("- set: {n: =vars.n + 1}\n", 9990) + "- return: {n: =vars.n}"
	s := serveProject(b, "", map[string]string{"long": api + "steps:\n" + steps})
	for b.Loop() {
		check(b, s.call("long", 1))
	}
}

func bySize(b *testing.B, run func(b *testing.B, s *server, n int)) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { run(b, serve(b), n) })
	}
}

func oneJob(name string) func(*testing.B, *server, int) {
	return func(b *testing.B, s *server, n int) {
		for b.Loop() {
			check(b, s.call(name, n))
		}
	}
}

func BenchmarkChildren(b *testing.B)       { bySize(b, oneJob("fan-out")) }
func BenchmarkQueuedChildren(b *testing.B) { bySize(b, oneJob("fan-out-queue")) }
func BenchmarkRecordedSteps(b *testing.B)  { bySize(b, oneJob("effects")) }
func BenchmarkAppends(b *testing.B)        { bySize(b, oneJob("appends")) }

// BenchmarkRestart times a restart of a job that failed after n recorded steps, which replays them.
func BenchmarkRestart(b *testing.B) {
	bySize(b, func(b *testing.B, s *server, n int) {
		_, id, err := s.post("effects", fmt.Sprintf(`{"n":%d,"fail":true}`, n))
		check(b, err)
		for b.Loop() {
			check(b, s.Act(b.Context(), ops.Restart, id)[0].Err)
			j, err := s.Client.AwaitJob(b.Context(), id, time.Time{})
			if check(b, err); j.Failure.Message != "as asked" {
				b.Fatal(j.Failure)
			}
		}
	})
}

// BenchmarkPurge times deleting n jobs whose retention has ended.
func BenchmarkPurge(b *testing.B) {
	bySize(b, func(b *testing.B, s *server, n int) {
		for b.Loop() {
			b.StopTimer()
			check(b, s.call("fan-out-brief", n))
			time.Sleep(time.Second)
			b.StartTimer()
			for left := true; left; time.Sleep(10 * time.Millisecond) {
				rows, err := s.store.Query(b.Context(), store.Query{Index: store.ByListed, Partition: "s0brief", Limit: 1})
				check(b, err)
				left = len(rows) > 0
			}
		}
	})
}

// BenchmarkFullStore is for comparing with BenchmarkCalls and BenchmarkTenSteps.
func BenchmarkFullStore(b *testing.B) {
	s := serve(b)
	for left := *stored; left > 0; left -= 100_000 {
		check(b, s.call("fan-out", min(left, 100_000)))
	}
	b.Run("calls", func(b *testing.B) { s.rate(b, "call") })
	b.Run("ten-steps", func(b *testing.B) { s.rate(b, "ten-steps") })
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			page, err := s.List(b.Context(), ops.Filter{}, "", 50)
			if check(b, err); len(page.Jobs) != 50 {
				b.Fatal(len(page.Jobs))
			}
		}
	})
}
