package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/trigger"
)

// logBuffer is a log that a test reads while timers write to it.
type logBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func newLoggedGateway(t *testing.T) (*gateway.Gateway, *engine.Components, *logBuffer) {
	e, log := newEngine(t, "{webhook: {auth: none, schema: {price: decimal}}}"), new(logBuffer)
	e.Config.Log = slog.New(slog.NewTextHandler(log, nil))
	return gateway.New(e), e, log
}

func listActiveIncidents(t *testing.T, e *engine.Components) []job.Incident {
	incidents, err := trigger.ListActiveIncidents(t.Context(), trigger.NewHost(e), nil)
	if err != nil {
		t.Fatal(err)
	}
	return incidents
}

func TestRejectionsAreCoalescedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, e, log := newLoggedGateway(t)
		sendInvalidRequests := func(count int) {
			for range count {
				post(g, "", "application/json", strings.NewReader("{"))
			}
		}
		assertReported := func(expectedCounts string, expectedLineCount int) {
			t.Helper()
			synctest.Wait()
			var counts []int
			for _, incident := range listActiveIncidents(t, e) {
				counts = append(counts, incident.Count)
			}
			if fmt.Sprint(counts) != expectedCounts || strings.Count(log.String(), "\n") != expectedLineCount {
				t.Fatalf("the incidents count %v, expected %s; expected %d lines in the log:\n%s", counts, expectedCounts, expectedLineCount, log)
			}
		}
		sendInvalidRequests(1000)
		assertReported("[1]", 1)
		time.Sleep(time.Minute)
		assertReported("[1000]", 2)

		time.Sleep(trigger.RequestIncidentTimeout)
		synctest.Wait()
		e.Config.Clock.(*clock).now = time.Now().Add(time.Second)
		assertReported("[]", 2)
		sendInvalidRequests(5)
		assertReported("[1]", 3)
		g.Close()
		assertReported("[5]", 4)
		if count := g.CountRejections()[gateway.RejectionKey{Recipe: "hook", Status: http.StatusBadRequest}]; count != 1005 {
			t.Errorf("the counter is %d, expected 1005", count)
		}
	})
}

func TestRejectionsReportNothingFromTheRequest(t *testing.T) {
	for _, test := range []struct{ target, contentType, body, expectedReason string }{
		{"/hooks/hook", "application/json", `{"price": "private"}`, "schema at price"},
		{"/hooks/hook", "application/json", `["private"]`, "does not match the trigger's schema"},
		{"/hooks/hook", "application/json", `{private`, "The body cannot be read"},
		{"/hooks/hook", "text/plain; charset=private", "text", "The body cannot be read"},
		{"/hooks/hook?private=%ff", "application/json", `{"price": 1}`, "The query is malformed"},
		{"/hooks/private", "application/json", "", "No recipe has that path"},
	} {
		g, e, log := newLoggedGateway(t)
		request := httptest.NewRequest(http.MethodPost, test.target, strings.NewReader(test.body))
		request.Header.Set("Content-Type", test.contentType)
		g.ServeHTTP(httptest.NewRecorder(), request)
		g.Close()
		if reported := fmt.Sprint(log, listActiveIncidents(t, e)); strings.Contains(reported, "private") || !strings.Contains(reported, test.expectedReason) {
			t.Errorf("%+v was reported as %s", test, reported)
		}
	}
}

// unwritableStore fails every write while isUnwritable is set.
type unwritableStore struct {
	store.Store
	isUnwritable atomic.Bool
}

func (s *unwritableStore) Write(ctx context.Context, mode store.Mode, writes ...store.Write) ([]store.Outcome, error) {
	if s.isUnwritable.Load() {
		return nil, errors.New("the store is unwritable")
	}
	return s.Store.Write(ctx, mode, writes...)
}

func TestFailedReportOfRejectionsIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, e, _ := newLoggedGateway(t)
		defer g.Close()
		rows := e.Config.Store.(*unwritableStore)
		rows.isUnwritable.Store(true)
		post(g, "", "application/json", strings.NewReader("{"))
		rows.isUnwritable.Store(false)
		if incidents := listActiveIncidents(t, e); len(incidents) != 0 {
			t.Fatalf("the unwritable store has the incidents %v", incidents)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		if incidents := listActiveIncidents(t, e); len(incidents) != 1 || incidents[0].Count != 1 {
			t.Errorf("the incidents are %v, expected one with a count of 1", incidents)
		}
	})
}
