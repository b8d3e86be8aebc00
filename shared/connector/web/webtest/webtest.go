// Package webtest runs a connector's actions against loopback servers.
package webtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/value"
)

// Marker is the value of the secret MARKER.
const Marker = "mark/er 7!q+Zx9"

// Rig is a connector with at most one open connection.
type Rig struct {
	Catalog *action.Catalog
	Call    *action.Call
	Source  secret.Source
	t       *testing.T
}

// New returns a rig whose only secret is MARKER.
func New(t *testing.T, connectors ...action.Connector) *Rig {
	r := &Rig{Catalog: action.NewCatalog(connectors...), Source: secret.Local(t.TempDir(), "test"), t: t}
	r.Call = &action.Call{Key: "key-1", Blobs: &blobs{}, Secrets: secret.New(r.Source, store.NewClient(new(memory.Store), nil, nil)), Zone: time.UTC}
	return r.Secret("MARKER", Marker)
}

// Secret sets a secret.
func (r *Rig) Secret(name, text string) *Rig {
	if err := r.Source.Put(r.t.Context(), name, text); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// Open checks and opens a connection whose settings are JSON.
func (r *Rig) Open(kind, settings string, args ...any) *Rig {
	r.t.Helper()
	if err := r.TryOpen(kind, settings, args...); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// TryOpen is Open for settings that may be wrong.
func (r *Rig) TryOpen(kind, settings string, args ...any) (err error) {
	k, record := r.Catalog.Connections[kind], Record(settings, args...)
	if k.Check != nil {
		if err := k.Check(record); err != nil {
			return err
		}
	}
	r.Call.Connection, err = k.Open(r.t.Context(), action.Host{Name: kind, Secrets: r.Call.Secrets, Zone: time.UTC}, record)
	return err
}

// Try runs an action once. It checks the output against the declared type, and
// that neither output nor error holds the marker.
func (r *Rig) Try(name string, inputs *value.Record) (value.Value, error) {
	r.t.Helper()
	spec, call := r.Catalog.Actions[name], *r.Call
	call.Idempotent = call.Idempotent || spec.Idempotent != nil && spec.Idempotent(inputs)
	out, err := spec.Run(r.t.Context(), &call, inputs)
	seen := JSON(out) + fmt.Sprint(err)
	if failure, ok := errors.AsType[*action.Error](err); ok {
		seen += JSON(failure.Body) + JSON(failure.Output)
	}
	var marker secret.Redactor
	if marker.Hide(Marker); marker.Redact(seen) != seen {
		r.t.Errorf("the secret leaked: %s", seen)
	}
	if _, mismatch := spec.Output.Conform(out, time.UTC); err == nil && mismatch != nil {
		r.t.Errorf("the output of %s is not as declared: %v", name, mismatch)
	}
	return out, err
}

// Run runs an action that must succeed.
func (r *Rig) Run(name string, inputs *value.Record) *value.Record {
	r.t.Helper()
	out, err := r.Try(name, inputs)
	if err != nil {
		r.t.Fatalf("%s: %v", name, err)
	}
	return out.(*value.Record)
}

// Fail runs an action that must fail with that type and those words.
func (r *Rig) Fail(name string, inputs *value.Record, errorType, words string) action.Error {
	r.t.Helper()
	_, err := r.Try(name, inputs)
	failure, ok := errors.AsType[*action.Error](err)
	if !ok || failure.Type != errorType || !strings.Contains(failure.Message, words) {
		r.t.Fatalf("%s gave %#v, want %s: %s", name, err, errorType, words)
	}
	return *failure
}

// Record reads a record from formatted JSON.
func Record(format string, args ...any) *value.Record {
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	v, err := value.ParseJSON([]byte(format))
	if err != nil {
		panic(err)
	}
	return v.(*value.Record)
}

// Template puts values in place of each ${} in text.
func Template(text string, values ...value.Value) value.Template {
	return value.Template{Text: strings.Split(text, "${}"), Values: values}
}

// JSON is v as compact JSON.
func JSON(v value.Value) string {
	data, _ := value.AppendJSON(nil, v)
	return string(data)
}

// Equal checks a value's JSON.
func Equal(t *testing.T, got value.Value, want string) {
	t.Helper()
	if JSON(got) != want {
		t.Errorf("got  %s\nwant %s", JSON(got), want)
	}
}

// Serve starts a server that handles one request at a time, and returns its URL.
func Serve(t *testing.T, handle http.HandlerFunc) string {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// Body decodes a request's JSON, or is null.
func Body(r *http.Request) value.Value {
	data, _ := io.ReadAll(r.Body)
	v, _ := value.ParseJSON(data)
	return v
}

type blobs struct{ stored [][]byte }

func (b *blobs) Create(r io.Reader) (string, error) {
	data, err := io.ReadAll(r)
	b.stored = append(b.stored, data)
	return strings.Repeat("b", len(b.stored)), err
}

func (b *blobs) Open(name string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b.stored[len(name)-1])), nil
}
