package gateway_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/value"
)

// What endpoints do is tested on both hosts, in localstack. These are their limits.

// idle runs no job.
type idle struct{ engine.Transport }

func (idle) Publish(context.Context, ...engine.Notification) error { return nil }

type clock struct {
	store.SystemClock
	now time.Time
}

func (c *clock) Now() time.Time { return c.now }

func newEngine(t testing.TB, trigger string) *engine.Components {
	project, findings := recipe.Load(fstest.MapFS{
		recipe.ProjectFile:  {Data: []byte("name: limits")},
		recipe.File("hook"): {Data: []byte("trigger: " + trigger + "\nconcurrency: 1\nsteps: [{log: hello}]")},
	}, "", action.NewCatalog())
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	e := engine.New(engine.Config{Store: &unwritableStore{Store: new(memory.Store)}, Blobs: new(memory.Blobs), Transport: idle{}, Clock: &clock{now: time.Now()}})
	e.Client.Deploy(project.All()...)
	return e
}

func post(g http.Handler, target, contentType string, body io.Reader) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "/hooks/hook", body), httptest.NewRecorder()
	r.URL.RawQuery = target
	r.Header.Set("Content-Type", contentType)
	g.ServeHTTP(w, r)
	return w
}

// endless is a body that never ends, and counts what is read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestBodiesPastTheLimitsAreRefused(t *testing.T) {
	g := gateway.New(newEngine(t, "{webhook: {auth: none}}"))
	for range 3 { // more than may be held at once, so that each must give its place back
		body := new(endless)
		if w := post(g, "", "application/json", body); w.Code != http.StatusRequestEntityTooLarge || body.read > gateway.MaxBodyBytes+1 {
			t.Errorf("got %d after %d bytes: %s", w.Code, body.read, w.Body)
		}
	}
	if w := post(g, "", "application/json", strings.NewReader(strings.Repeat("[", 100_000))); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), "deep") {
		t.Errorf("got %d: %s", w.Code, w.Body)
	}
}

func TestAFullQueueRefusesRequestsUntilItDrains(t *testing.T) {
	e := newEngine(t, "{webhook: {auth: none}}")
	g := gateway.New(e)
	send := func() int { return post(g, "", "", strings.NewReader("{}")).Code }
	if status := send(); status != http.StatusAccepted { // it takes the only slot
		t.Fatal(status)
	}
	places := make([]store.Write, gateway.MaxBacklog)
	for i := range places {
		places[i].Key = store.Key{Partition: "q/hook", Sort: time.Unix(int64(i), 0).Format(time.RFC3339)}
	}
	if _, err := e.Config.Store.Write(t.Context(), store.Independent, places...); err != nil {
		t.Fatal(err)
	}
	for sent := 0; send() != http.StatusTooManyRequests; sent++ {
		if sent > 1000 {
			t.Fatal("the queue is full, and requests are still accepted")
		}
	}
	for i := range places {
		places[i].Verb = store.Delete
	}
	if _, err := e.Config.Store.Write(t.Context(), store.Independent, places...); err != nil {
		t.Fatal(err)
	}
	e.Config.Clock.(*clock).now = time.Now().Add(time.Minute)
	if status := send(); status != http.StatusAccepted {
		t.Errorf("got %d from an empty queue", status)
	}
}

// jobOf is the job that a request made.
func jobOf(t *testing.T, e *engine.Components, w *httptest.ResponseRecorder) *job.Job {
	t.Helper()
	var reply struct {
		ID string `json:"job_id"`
	}
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil || w.Code != http.StatusAccepted {
		t.Fatalf("got %d: %s", w.Code, w.Body)
	}
	j, err := e.Client.GetJob(t.Context(), reply.ID)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestFieldsAreTextOrRefused(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	e := newEngine(t, "{webhook: {auth: none}}")
	g := gateway.New(e)
	for _, c := range []struct{ query, contentType, body, want string }{
		{"", form + "; charset=ISO-8859-1", "name=caf%E9", `"body":{"name":"café"}`},
		{"", form + "; charset=ISO-8859-1", "name=caf\xe9", `"body":{"name":"café"}`},
		{"q=a;b", form, "name=c;d", `"body":{"name":"c;d"},"query":{"q":"a;b"}`},
	} {
		j := jobOf(t, e, post(g, c.query, c.contentType, strings.NewReader(c.body)))
		event, err := e.Client.LoadValue(t.Context(), j, j.Input)
		if got, _ := value.AppendJSON(nil, event); err != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%q gave %s, %v", c.body, got, err)
		}
	}
	for _, c := range []struct{ query, contentType, body string }{
		{"", form, "name=caf%E9"},
		{"name=caf%E9", form, ""},
		{"", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=name\r\n\r\ncaf\xe9\r\n--b--\r\n"},
	} {
		w := post(g, c.query, c.contentType, strings.NewReader(c.body))
		if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), `field \"name\", byte 4 is not UTF-8`) {
			t.Errorf("%q gave %d: %s", c, w.Code, w.Body)
		}
	}
}

func TestAMaskedEventsDeliveryIDIsNotShown(t *testing.T) {
	for mask, want := range map[string]string{"false": "4111", "true": ""} {
		e := newEngine(t, "{webhook: {auth: none, delivery_id: =trigger.body.card, mask: "+mask+"}}")
		if j := jobOf(t, e, post(gateway.New(e), "", "", strings.NewReader(`{"card": "4111"}`))); j.Cause.Name != want {
			t.Errorf("with mask: %s, the cause is %s", mask, j.Cause)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("a=1&a=2", "application/json", `{"n": 1, "tags": ["a"]}`)
	f.Add("%zz", "application/x-www-form-urlencoded", "n=1&tags=a&ok=on")
	f.Add("", "text/plain; charset=latin1", "caf\xe9")
	f.Add("", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=n\r\n\r\n1\r\n--b--\r\n")
	f.Fuzz(func(t *testing.T, query, contentType, body string) {
		g := gateway.New(newEngine(t, `{webhook: {auth: none, schema: {n: integer, "ok?": boolean, "tags?": [string]}}}`))
		if w := post(g, query, contentType, strings.NewReader(body)); w.Code != http.StatusAccepted && w.Code != http.StatusBadRequest {
			t.Errorf("got %d: %s", w.Code, w.Body)
		}
	})
}
