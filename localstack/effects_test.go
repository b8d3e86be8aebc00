//go:build unix

package localstack

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

const loopback = "127.0.0.1"

// Each host's recipes reach a server of their own, at the URL that these give.
var (
	localEffects = sync.OnceValues(func() (string, error) { return serveEffects(loopback) })
	cloudEffects = sync.OnceValues(func() (string, error) {
		if os.Getenv("TADKA_ENDPOINT") == "" {
			return serveEffects(loopback)
		}
		return serveEffects(cmp.Or(os.Getenv("TADKA_HOST"), "host.docker.internal")) // functions are in containers
	})
)

// serveEffects is given the name or the address by which recipes know this machine.
func serveEffects(name string) (string, error) {
	address := loopback
	if net.ParseIP(name) != nil {
		address = name
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		return "", err
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: patience, Handler: http.HandlerFunc(
		func(w http.ResponseWriter, r *http.Request) { effectAt(r.URL.Path).serve(w, r) },
	)}}
	server.Start()
	return fmt.Sprintf("http://%s:%d", name, listener.Addr().(*net.TCPAddr).Port), nil
}

var effects sync.Map // path to *effect

func effectAt(path string) *effect {
	known, _ := effects.LoadOrStore(path, &effect{path: path})
	return known.(*effect)
}

// effect is one path of the server. It answers {"n": how many requests it has had}.
type effect struct {
	path string

	mu       sync.Mutex
	requests []request
	failures int
	gate     chan struct{}
	delay    time.Duration
	// disconnectCount is how many more requests get no response.
	disconnectCount int
}

type request struct {
	header http.Header
	body   data
}

func (e *effect) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a killed sender's request counts too
	e.mu.Lock()
	e.requests = append(e.requests, request{r.Header, parse(string(body))})
	n, gate, delay, fails := len(e.requests), e.gate, e.delay, e.failures > 0
	e.failures--
	disconnects := e.disconnectCount > 0
	e.disconnectCount--
	e.mu.Unlock()

	if disconnects {
		panic(http.ErrAbortHandler)
	}
	if gate != nil {
		<-gate
	}
	time.Sleep(delay)
	w.Header().Set("Content-Type", "application/json")
	if fails {
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	fmt.Fprintf(w, `{"n": %d}`, n)
}

// fail refuses the next n requests.
func (e *effect) fail(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failures = n
}

// dropResponses closes the connection after reading each of the next count requests.
func (e *effect) dropResponses(count int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.disconnectCount = count
}

// slow delays each answer.
func (e *effect) slow(delay time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.delay = delay
}

// hold answers no request until release is called, or the test ends.
func (e *effect) hold(t testing.TB) (release func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	gate := make(chan struct{})
	e.gate, release = gate, sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return release
}

func (e *effect) all() []request {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

func (e *effect) count() int { return len(e.all()) }

// await returns the nth request, counted from 1, once it has come.
func (e *effect) await(t testing.TB, n int) request {
	t.Helper()
	eventually(t, fmt.Sprintf("%s has had %d requests", e.path, n), func() bool { return e.count() >= n })
	return e.all()[n-1]
}

// sent lists one field of each request's body.
func (e *effect) sent(field string) (values []string) {
	for _, r := range e.all() {
		values = append(values, r.body.text(field))
	}
	return values
}
