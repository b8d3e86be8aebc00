package trigger_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/trigger"
)

const (
	newRows     = "sql.new_rows"
	changedRows = "sql.changed_rows"
	byTime      = "sort: at, since: beginning"
)

// upTo is the ids from 1, as expect wants them.
func upTo(n int) string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(i + 1)
	}
	return strings.Join(ids, " ")
}

func TestPitfall1ALateCommitIsDeliveredOnceAndDelaysNothing(t *testing.T) {
	for name, database := range map[string]func(testing.TB) sqltest.Database{"postgres": sqltest.Postgres, "mariadb": sqltest.MariaDB} {
		for poll, inputs := range map[string]string{newRows: "since: beginning", changedRows: byTime} {
			t.Run(name+" "+poll, func(t *testing.T) { // not in parallel, since MariaDB lists the transactions of every database
				r := newPollRig(t, database(t), poll, inputs)
				slow, err := r.db.Begin()
				r.must(err)
				_, err = slow.Exec("insert into t (id, at) values (1, '2020-01-01 08:00:01')")
				r.must(err)
				r.exec("insert into t (id, at) values (2, '2020-01-01 08:00:02')")
				r.expect(1, "2")
				r.expect(14, "")
				r.must(slow.Commit())
				r.waitUntilTransactionCount(name, 0)
				r.expect(120, "1") // however long the next poll is in coming
				r.expect(1, "")
				r.expect(20, "")
				r.queries.Store(0)
				if r.must(r.tick(1)); r.queries.Load() != 0 {
					t.Errorf("a quiet poll made %d queries of the store", r.queries.Load())
				}
				r.exec("insert into t (id, at) values (3, '2020-01-01 08:00:03')")
				r.waitUntilTransactionCount(name, 0)
				r.expect(1, "3")
				if r.expect(20, ""); r.seenPages.Load() != 0 {
					t.Errorf("%d seen pages are left", r.seenPages.Load())
				}
			})
		}
	}
}

func TestPitfall2Pitfall4ACrashAmongTiedRowsLosesAndRepeatsNone(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), changedRows, byTime)
	r.exec("insert into t (id, at) select generate_series(1, 130), '2020-01-01 08:00:00'")
	r.exec("alter table t rename to away")
	if err := r.tick(1); err == nil {
		t.Fatal("the query did not fail")
	}
	if position, _ := trigger.Cursor(t.Context(), trigger.NewHost(r.e), r.e.Client.GetPlan("r")); !strings.Contains(position.Error, "does not exist") {
		t.Errorf("the cursor shows %+v", position)
	}
	r.exec("alter table away rename to t")
	var got []string
	for writes := range 3 {
		r.crashAfter(writes)
		if err := r.tick(1); err == nil {
			t.Fatalf("the poll needed only %d writes", writes)
		}
		got = append(got, r.delivered()...)
	}
	r.beforeWrite = nil
	r.must(r.tick(1))
	if all := strings.Join(append(got, r.delivered()...), " "); len(got) == 0 || all != upTo(130) {
		t.Errorf("%d before the last poll, and in all: %s", len(got), all)
	}
	r.expect(1, "")
}

func TestPitfall3WritesInTheCursorsTickAreDelivered(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), changedRows, byTime)
	r.exec("insert into t values (3, 0, '2020-01-01 07:00:01'), (9, 0, '2020-01-01 08:00:01')")
	r.expect(1, "3=0 9=0")
	r.exec("update t set v = 1, at = '2020-01-01 08:00:01'")
	r.expect(1, "3=1 9=1")
	r.exec("update t set v = 0 where id = 9")
	r.expect(1, "9=0")
	r.expect(30, "")
}

func TestPitfall5ARowThatMovesDuringThePollHidesNoOther(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), changedRows, byTime+", batch: 500")
	r.expect(1, "")
	r.exec("insert into t (id, at) select n, timestamp '2020-01-01' + n * interval '1s' from generate_series(1, 6500) n")
	var once sync.Once
	r.beforeWrite = func() error {
		once.Do(func() { r.exec("update t set v = 1, at = '2020-06-01' where id = 1") })
		return nil
	}
	r.must(r.tick(1))
	jobs := r.delivered()
	if got := strings.ReplaceAll(strings.Join(jobs, " "), "+", " "); len(jobs) != 14 || got != upTo(6500)+" 1=1" {
		t.Errorf("%d jobs, ending with %s", len(jobs), got[len(got)-40:])
	}
}

func TestPitfall9ARowStampedAheadOfTheClockHidesNoOther(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), changedRows, byTime)
	r.exec("insert into t (id, at) values (1, (now() at time zone 'UTC') + interval '40 minutes')")
	r.expect(1, "1")
	r.expect(20, "")
	r.expect(20, "")
	r.exec("insert into t (id, at) values (2, now() at time zone 'UTC')")
	r.expect(1, "2")
	r.expect(20, "")
	r.expect(20, "")
}

func TestADateStaysOpenAllDay(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), changedRows, byTime)
	r.exec("alter table t alter at type date; insert into t (id, at) values (9, '2020-01-01')")
	r.expect(1, "9")
	r.expect(60, "")
	r.exec("insert into t (id, at) values (3, '2020-01-01')")
	r.expect(60, "3")
	r.expect(60, "")
}

func TestPitfall10RowsWithNoSortValueAreDeliveredOnce(t *testing.T) {
	r := newPollRig(t, sqltest.MariaDB(t), changedRows, byTime)
	r.exec("insert into t (id, at) values (1, '2020-01-01 08:00:01'), (5, null), (3, '2020-01-01 08:00:02')")
	r.expect(1, "1 3 5")
	r.expect(60, "")
	r.exec("insert into t (id) values (2); update t set v = 1 where id = 5")
	r.expect(60, "2 5=1")
	r.expect(60, "")
	r.exec("update t set at = '2020-02-01 08:00:01' where id = 5")
	r.expect(60, "5=1")
}

func TestPitfall11PollsAtOnceMakeOneJobAndAStoppedRecipeNone(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), newRows, "since: beginning")
	r.exec("insert into t (id) select generate_series(1, 100)")
	var polls sync.WaitGroup
	for range 4 {
		polls.Go(func() {
			if err := r.tick(1); err != nil {
				t.Error(err)
			}
		})
	}
	polls.Wait()
	r.expect(1, upTo(100))
	for i, hold := range []func(context.Context, string, bool) error{r.e.Client.SetStopped, r.e.Client.SetPaused} {
		r.deploy(newRows, fmt.Sprintf("since: beginning, where: id > -%d", i))
		r.must(hold(t.Context(), "r", true))
		r.exec("insert into t (id) values (%d)", 101+i)
		r.expect(30, "")
		r.must(hold(t.Context(), "r", false))
		r.expect(0, fmt.Sprint(101+i))
	}
}

func TestSinceFilterAndReset(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), changedRows, "sort: at, since: now, filter: '=trigger.row.id != 6'")
	r.exec("insert into t (id, at) values (1, '2020-01-01 08:00:01'), (4, '2020-01-02 08:00:01'), (7, null), (8, '2999-01-01')")
	r.expect(1, "")
	r.exec("insert into t (id, at) values (5, now() at time zone 'UTC'), (6, now() at time zone 'UTC')")
	r.expect(0, "") // no poll is owed yet
	r.expect(1, "5")
	r.must(trigger.ResetCursor(t.Context(), trigger.NewHost(r.e), r.e.Client.GetPlan("r").Outline(), "2020-01-02"))
	r.expect(0, "4 5 8 7")

	r.deploy(newRows, "since: now")
	if err := r.tick(1); err == nil || !strings.Contains(err.Error(), "tadka cursor reset r") {
		t.Fatalf("polling in another order gave %v", err)
	}
	r.must(trigger.ResetCursor(t.Context(), trigger.NewHost(r.e), r.e.Client.GetPlan("r"), ""))
	r.exec("insert into t (id) values (9)")
	r.expect(0, "9")
	if position, err := trigger.Cursor(t.Context(), trigger.NewHost(r.e), r.e.Client.GetPlan("r")); err != nil || fmt.Sprint(position.Key.Value, position.Delivered) != "9 1" || r.seenPages.Load() != 1 {
		t.Errorf("the cursor is %+v with %d seen pages: %v", position, r.seenPages.Load(), err)
	}
}

// Transactions begin and commit at random, up to 15 minutes apart, while polls are skipped and crash.
func TestEveryRowIsDeliveredOnceWhateverHappens(t *testing.T) {
	for poll, inputs := range map[string]string{newRows: "since: beginning, batch: 3", changedRows: byTime + ", batch: 3"} {
		t.Run(poll, func(t *testing.T) {
			t.Parallel()
			r, random := newPollRig(t, sqltest.Postgres(t), poll, inputs), rand.New(rand.NewPCG(7, uint64(len(poll))))
			commits, rows := map[int][]*sql.Tx{}, 0
			for minute := range 170 {
				for n := random.IntN(4); n > 0 && minute < 150 && minute%75 < 50; n-- {
					tx, err := r.db.Begin()
					r.must(err)
					rows++
					_, err = tx.Exec(fmt.Sprintf("insert into t (id, at) values (%d, timestamp '2020-01-01' + interval '%dm')", rows, minute))
					r.must(err)
					at := minute + random.IntN(2)*random.IntN(16)
					commits[at] = append(commits[at], tx)
				}
				for _, tx := range commits[minute] {
					r.must(tx.Commit())
				}
				if r.now.Add(60); random.IntN(3) > 0 {
					r.crashAfter(random.IntN(6))
					_ = r.tick(0) // it may have crashed
				}
			}
			r.beforeWrite = nil
			r.must(r.tick(1))
			got, want := strings.Fields(strings.ReplaceAll(strings.Join(r.delivered(), " "), "+", " ")), strings.Fields(upTo(rows))
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("%d rows gave %d deliveries: %v", rows, len(got), got)
			}
		})
	}
}

// shortOfTime is a context whose deadline has come when it is first asked, and which then goes on.
type shortOfTime struct {
	context.Context
	asked atomic.Bool
}

func (c *shortOfTime) Deadline() (time.Time, bool) { return time.Now(), !c.asked.Swap(true) }

func TestAPollThatRunsOutOfTimeIsTakenUpByTheNext(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), newRows, "since: beginning, batch: 1000")
	r.exec("insert into t (id) select generate_series(1, 3500) except select 3200")
	for _, want := range []int{3499, 1} {
		r.now.Add(60)
		var got []string
		for polls := 1; ; polls++ {
			r.must(trigger.Tick(&shortOfTime{Context: t.Context()}, trigger.NewHost(r.e), "r"))
			got = append(got, r.delivered()...)
			if position, _ := trigger.Cursor(t.Context(), trigger.NewHost(r.e), r.e.Client.GetPlan("r")); position.PolledAt.Equal(r.Now()) && polls > 3 {
				break
			} else if polls > 20 || position.PolledAt.Equal(r.Now()) {
				t.Fatalf("after %d polls the cursor is %+v", polls, position)
			}
		}
		if n := strings.Count(strings.Join(got, "+"), "+") + 1; n != want || got == nil {
			t.Fatalf("got %d rows, want %d", n, want)
		}
		r.exec("insert into t (id) values (3200) on conflict do nothing")
	}
}

// BenchmarkBacklog reads a million rows with one time in batches, and then reads them again as the guard does.
func BenchmarkBacklog(b *testing.B) {
	const rows = 1_000_000
	for b.Loop() {
		b.StopTimer()
		r := newPollRig(b, sqltest.Postgres(b), changedRows, byTime+", batch: 1000")
		r.exec("insert into t (id, at) select generate_series(1, %d), '2020-01-01 08:00:01'; create index on t (at, id); analyze t", rows)
		b.StartTimer()
		for _, metric := range []string{"rows/s", "reread-rows/s"} {
			began := time.Now()
			r.must(r.tick(1))
			b.ReportMetric(rows/time.Since(began).Seconds(), metric)
		}
		if position, _ := trigger.Cursor(b.Context(), trigger.NewHost(r.e), r.e.Client.GetPlan("r")); position.Delivered != rows {
			b.Fatal(position)
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapSys>>20), "heap-MB")
	}
}
