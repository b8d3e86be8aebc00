//go:build unix

package localstack

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/job"
)

// flakyService answers 503 while it is down, and for the path /broken.
type flakyService struct {
	url    string
	isDown atomic.Bool

	mutex         sync.Mutex
	rejectedCount int
	acceptedPaths []string
	acceptedAt    []time.Time
}

func startFlakyService(t *testing.T) *flakyService {
	s := new(flakyService)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.isDown.Load() || r.URL.Path == "/broken" {
			s.rejectedCount++
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		s.acceptedPaths, s.acceptedAt = append(s.acceptedPaths, r.URL.Path), append(s.acceptedAt, time.Now())
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *flakyService) countRejected() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.rejectedCount
}

// assertAcceptedOnce checks that the service accepted expectedCount requests, each for another path.
func (s *flakyService) assertAcceptedOnce(t *testing.T, expectedCount int) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	equal(t, "the accepted requests", len(s.acceptedPaths), expectedCount)
	equal(t, "their distinct paths", len(slices.Compact(slices.Sorted(slices.Values(s.acceptedPaths)))), expectedCount)
}

// openOutagesProject also returns the path under which alerts arrive.
func openOutagesProject(t *testing.T, open opener, name, serviceURL, databaseURL string) (_ *host, alertPath string) {
	url, err := localEffects()
	must(t, err)
	project := ownProject(t, "outages", "name: outages", "name: "+name, "$EFFECTS", url+"/"+t.Name(), "$SERVICE", serviceURL, "$SHOP", cmp.Or(databaseURL, "postgres://127.0.0.1:9/none"))
	return open(name, project, nil), "/" + t.Name() + "/alerts/"
}

func (h *host) startJobs(recipe string, count int) (ids []string) {
	for index := range count {
		ids = append(ids, h.hook(recipe, fields{"path": index}))
	}
	return ids
}

func TestBacklogWaitsOutAnOutage(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		const jobCount = 6
		service := startFlakyService(t)
		h, alertPath := openOutagesProject(t, open, "outages", service.url, "")
		service.isDown.Store(true)
		broken := h.hook("post", fields{"path": "broken"})
		ids := h.startJobs("post", jobCount)
		effectAt(alertPath+"post/connection").await(t, 1)
		contains(t, h.listFailedChecks(), "connections")

		h.has(h.ended(h.hook("fallback", nil), job.Succeeded), fields{"result.caught": 503})
		h.has(h.run("post", fields{"path": "blocked"}), fields{"status": "failed", "error.status": 503})
		h.has(h.ended(h.hook("brief", nil), job.Failed), fields{"error.type": "http", "error.status": 503})

		rejectedCount, startedAt := service.countRejected(), time.Now()
		eventually(t, "two more probes fail", func() bool { return service.countRejected() >= rejectedCount+2 })
		if probeCount := service.countRejected() - rejectedCount; float64(probeCount) > time.Since(startedAt).Seconds()+2 {
			t.Errorf("%d probes were sent in %s, expected at most one a second", probeCount, time.Since(startedAt))
		}

		service.isDown.Store(false)
		for _, id := range ids {
			h.await(id, job.Succeeded)
		}
		service.assertAcceptedOnce(t, jobCount)
		equal(t, "whether the broken request's job has ended", h.status(broken).Ended(), false)
		h.tadka("jobs", "cancel", broken)
		h.await(broken, job.Cancelled)
	})
}

func TestWaitingJobUsesTheCurrentAddress(t *testing.T) {
	t.Parallel()
	oldService, newService := startFlakyService(t), startFlakyService(t)
	h, _ := openOutagesProject(t, localOpener(t), "moved", oldService.url, "")
	oldService.isDown.Store(true)
	id := h.hook("post", fields{"path": "order"})
	h.await(id, job.Waiting)
	h.editProjectFile(oldService.url, newService.url)
	h.await(id, job.Succeeded)
	newService.assertAcceptedOnce(t, 1)
}

func TestRateLimitPacesABacklog(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		const interval = 250 * time.Millisecond // as in the project
		service := startFlakyService(t)
		h, _ := openOutagesProject(t, open, "paced", service.url, "")
		recipe, jobCount := "limited", 30 // the backlog outlasts the step's timeout
		if h.aws != nil {
			recipe, jobCount = "limited-default", 12 // a busy rig can take that long for one write
		}
		startedAt := time.Now()
		for _, id := range h.startJobs(recipe, jobCount) {
			h.await(id, job.Succeeded)
		}
		service.assertAcceptedOnce(t, jobCount)
		for index, at := range service.acceptedAt { // load can only make a request later
			if elapsed := at.Sub(startedAt); elapsed < time.Duration(index)*interval {
				t.Errorf("request %d arrived after %s, which is faster than one in %s", index+1, elapsed, interval)
			}
		}
	})
}

// startCommitDropper proxies PostgreSQL, and breaks the connection at every second
// COMMIT: in turn before the server has received it, and after.
func startCommitDropper(t *testing.T, databaseURL string) (proxyURL string, commitCount *atomic.Int64) {
	address, err := url.Parse(databaseURL)
	must(t, err)
	serverAddress, commitCount := address.Host, new(atomic.Int64)
	address.Host = listen(t, func(client net.Conn) {
		server, err := net.Dial("tcp", serverAddress)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }() // it ends when either side closes
		for buffer := make([]byte, 64<<10); ; {
			length, err := client.Read(buffer)
			phase := int64(0)
			if bytes.Contains(buffer[:length], []byte("commit\x00")) {
				phase = commitCount.Add(1) % 4
			}
			if phase == 1 {
				client.Close()
			}
			if err != nil || phase == 3 {
				return
			}
			if _, err := server.Write(buffer[:length]); err != nil {
				return
			}
		}
	})
	return address.String(), commitCount
}

func TestLostPostgresCommitsAreResolved(t *testing.T) {
	t.Parallel()
	const jobCount, stepCount = 4, 3
	shop := sqltest.Postgres(t)
	execute(t, shop.DB, "create table effects (name text)")
	proxyURL, commitCount := startCommitDropper(t, shop.URL)
	h, _ := openOutagesProject(t, localOpener(t), "commits", "http://127.0.0.1:9", proxyURL)
	for _, id := range h.startJobs("insert", jobCount) {
		h.has(h.ended(id, job.Succeeded), fields{"result.count": 1})
	}
	equal(t, "the rows and the distinct rows", selected(t, shop.DB, "select count(*), count(distinct name) from effects"), fmt.Sprintf("[%d|%[1]d]", jobCount*stepCount))
	if commitCount.Load() <= jobCount*stepCount {
		t.Errorf("%d commits were sent, expected some to be repeated", commitCount.Load())
	}
}
