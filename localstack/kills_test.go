//go:build unix

package localstack

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
)

var kills = flag.Int("kills", 20, "how often to kill the server under load")

// load is senders of webhooks, and the jobs that they were told of, by delivery.
type load struct {
	*host
	mu       sync.Mutex
	sent     int
	accepted map[int]string
}

// sendOne reports whether the server took a new delivery.
func (l *load) sendOne() bool {
	l.mu.Lock()
	l.sent++
	n := l.sent
	l.mu.Unlock()
	r, err := l.trySend(http.MethodPost, "/hooks/under-load", l.event(fields{"n": n}))
	if err != nil || r.status != http.StatusAccepted {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accepted[n] = r.body.text("job_id")
	return true
}

// check waits for every job, and returns how many steps' outcomes were unknown.
func (l *load) check() (unknown int) {
	t, e := l.t, engine.New(engine.Config{Store: l.store()})
	eventually(t, "no job is unfinished", func() bool {
		page, err := e.Client.ListJobs(t.Context(), engine.Filter{Statuses: []job.Status{job.Queued, job.Running, job.Waiting}, Limit: 1})
		must(t, err)
		return len(page.Jobs) == 0
	})
	page, err := e.Client.ListJobs(t.Context(), engine.Filter{Statuses: []job.Status{job.Failed, job.Cancelled}, Limit: 1 << 20})
	must(t, err)
	doubted := map[string]bool{}
	for _, j := range page.Jobs {
		if j.Failure.Type != action.TypeUnknown {
			t.Errorf("job %s of %s: %+v", j.ID, j.Recipe, j.Failure)
		}
		if doubted[j.ID] = true; j.Parent != nil {
			doubted[j.Parent.Job] = true
		}
	}
	for n := 1; n <= l.sent; n++ {
		id, accepted := l.accepted[n]
		if accepted && !l.status(id).Ended() {
			t.Errorf("delivery %d was accepted as job %s, which is lost", n, id)
		}
		for _, name := range []string{"own", "sync", "a", "b"} {
			if count := l.effect(fmt.Sprint(n, "/", name)).count(); count > 1 || (count == 0 && accepted && !doubted[id]) {
				t.Errorf("the effect %s of delivery %d happened %d times", name, n, count)
			}
			puts := l.effect(fmt.Sprint(n, "/", name, "-put")).all()
			for _, put := range puts {
				if key := put.header.Get("Idempotency-Key"); key == "" || key != puts[0].header.Get("Idempotency-Key") {
					t.Errorf("the idempotent effect %s of delivery %d was sent again with another key", name, n)
				}
			}
		}
	}
	return len(page.Jobs)
}

func TestKillsUnderLoadLoseAndRepeatNothing(t *testing.T) {
	l := &load{host: onLaptop(t), accepted: map[int]string{}}
	random := rand.New(rand.NewPCG(1, 2))
	for range *kills {
		var senders sync.WaitGroup
		first := make(chan bool, 4)
		for range cap(first) {
			senders.Go(func() {
				for first <- l.sendOne(); l.sendOne(); {
					time.Sleep(10 * time.Millisecond)
				}
			})
		}
		<-first
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		l.crash(t, "")
		senders.Wait()
		l.local.serve(t)
	}
	unknown := l.check()
	if len(l.accepted) < *kills {
		t.Errorf("only %d deliveries were accepted", len(l.accepted))
	}
	t.Logf("%d kills, %d of %d deliveries accepted, %d jobs failed as outcome unknown", *kills, len(l.accepted), l.sent, unknown)
}
