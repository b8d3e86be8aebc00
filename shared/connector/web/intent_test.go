package web_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/builtin"
	"github.com/tadka/tadka/shared/connector/email"
	httpconnector "github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/lambda"
	"github.com/tadka/tadka/shared/connector/salesforce"
	"github.com/tadka/tadka/shared/connector/snowflake"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

var errGate = errors.New("the gate is closed")

// getCatalog returns the Go connectors that use the client, and those actions of connector files that have actionInputs.
var getCatalog = sync.OnceValue(func() *action.Catalog {
	catalog := action.NewCatalog(httpconnector.Connector(), email.Connector(), lambda.Connector(), salesforce.Connector(), snowflake.Connector())
	catalog, _ = recipe.AddConnectors(builtin.FallbackFiles, ".", catalog, nil) // the tests of builtin report diagnostics
	maps.DeleteFunc(catalog.Actions, func(name string, spec *action.Spec) bool { return spec.Definition != nil && actionInputs[name] == nil })
	return catalog
})

// connectionSettings maps a connector to its connection kind and settings. %q is the server's URL.
var connectionSettings = map[string][2]string{
	"http":       {"http", `"base_url": %q`},
	"email":      {"ses", `"endpoint": %q, "from": "robot@example.com"`},
	"jira":       {"jira", `"url": %q, "email": "robot@example.com", "api_token": {"secret": "MARKER"}`},
	"lambda":     {"lambda", `"endpoint": %q`},
	"salesforce": {"salesforce", `"url": %q, "client_id": "app", "client_secret": {"secret": "MARKER"}`},
	"slack":      {"slack", `"url": %q, "token": {"secret": "MARKER"}`},
	"snowflake":  {"snowflake", `"url": %q, "account": "a", "user": "u", "private_key": {"secret": "KEY"}`},
}

var actionInputs = map[string]*value.Record{
	"http.request":             Record(`{"method": "POST", "url": "/orders"}`),
	"email.send":               Record(`{"to": "a@example.com", "subject": "Hi", "text": "Hello"}`),
	"jira.create":              Record(`{"project": "OPS", "summary": "a"}`),
	"jira.update":              Record(`{"issue": "OPS-1", "summary": "a"}`),
	"jira.search":              value.NewRecord().Set("jql", Template("project = OPS")),
	"jira.comment":             Record(`{"issue": "OPS-1", "text": "a"}`),
	"jira.transition":          Record(`{"issue": "OPS-1", "to": "1"}`),
	"lambda.invoke":            Record(`{"function": "score"}`),
	"salesforce.query":         value.NewRecord().Set("soql", Template("select Id from Lead")),
	"salesforce.get":           Record(`{"object": "Lead", "id": "00Q000000000001EAA"}`),
	"salesforce.create":        Record(`{"object": "Lead", "records": {"Company": "a"}}`),
	"salesforce.update":        Record(`{"object": "Lead", "records": {"Id": "00Q000000000001EAA"}}`),
	"salesforce.upsert":        Record(`{"object": "Lead", "key": "Code__c", "records": {"Code__c": "a"}}`),
	"salesforce.delete":        Record(`{"ids": "00Q000000000001EAA"}`),
	"salesforce.bulk_query":    value.NewRecord().Set("soql", Template("select Id from Lead")),
	"salesforce.bulk_load":     Record(`{"object": "Lead", "operation": "insert", "records": [{"Company": "a"}]}`),
	"salesforce.publish_event": Record(`{"event": "Shipped__e", "fields": {"Order__c": "a"}}`),
	"slack.post":               Record(`{"channel": "C1", "text": "a"}`),
	"slack.reply":              Record(`{"channel": "C1", "text": "a", "thread": "1.1"}`),
	"snowflake.query":          value.NewRecord().Set("sql", Template("delete from t")),
	"snowflake.load":           Record(`{"table": "t", "from": "@stage"}`),
}

var getPrivateKey = sync.OnceValues(func() ([]byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKCS8PrivateKey(key)
})

// fixture is one action, connected to a server that records "token" and "request" events on gate.
type fixture struct {
	*Rig
	spec *action.Spec
	gate *Gate
}

func newFixture(t *testing.T, name, extraSettings string, handle http.HandlerFunc) *fixture {
	t.Helper()
	ServeAWS(t, "", "", func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request to the default AWS endpoint: %s", r.URL)
	})
	key, err := getPrivateKey()
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Rig: New(t), gate: &Gate{}}
	f.Catalog = getCatalog()
	f.spec = f.Catalog.Actions[name]
	f.Secret("KEY", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	settings := connectionSettings[f.spec.Connector()]
	f.Open(settings[0], "{"+settings[1]+extraSettings+"}", Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/token") {
			f.gate.Record("token")
			Reply(w, http.StatusOK, `{"access_token": "session-token-1", "token_type": "Bearer"}`)
			return
		}
		f.gate.Record("request")
		handle(w, r)
	}))
	return f
}

// runAction runs the action with call.Idempotent false, as for a step with `idempotent: false`.
func (f *fixture) runAction(ctx context.Context, inputs *value.Record) error {
	_, err := f.spec.Run(action.WithEffectGate(ctx, f.gate), f.Call, inputs)
	return err
}

func (f *fixture) assertEvents(t *testing.T, expected string) {
	t.Helper()
	actual := strings.Join(f.gate.TakeEvents(), " ")
	if actual != expected {
		t.Errorf("events are %q, expected %q", actual, expected)
	}
}

func assertErrorType(t *testing.T, err error, expected string) action.Error {
	t.Helper()
	failure, isTyped := errors.AsType[*action.Error](err)
	if !isTyped || failure.Type != expected {
		t.Fatalf("error is %#v, expected type %s", err, expected)
	}
	return *failure
}

func replyWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { Reply(w, status, body) }
}

const hourlyRateLimit = `, "rate_limit": {"requests": 1, "per": "1h"}`

func TestEveryActionBeginsBetweenRateLimitAndSend(t *testing.T) {
	for name, spec := range getCatalog().Actions {
		t.Run(name, func(t *testing.T) {
			inputs := actionInputs[name]
			if !spec.DefersIntent || inputs == nil {
				t.Fatalf("DefersIntent is %t and inputs are %v, expected both to be set", spec.DefersIntent, inputs)
			}
			f := newFixture(t, name, hourlyRateLimit, replyWith(http.StatusInternalServerError, `{}`))
			f.gate.BeginError = errGate
			err := f.runAction(t.Context(), inputs)
			if !errors.Is(err, errGate) {
				t.Errorf("error after a failed Begin is %v", err)
			}
			if spec.Connector() == "salesforce" {
				f.assertEvents(t, "token begin")
			} else {
				f.assertEvents(t, "begin")
			}

			limited := f.Call.Connection.(action.RateLimited)
			if interval := limited.GetRequestInterval(); interval != time.Hour {
				t.Errorf("the request interval is %s, expected 1h", interval)
			}
			limited.SetRateLimiter(f.gate.Wait)
			f.gate.BeginError, f.gate.WaitError = nil, errGate
			err = f.runAction(t.Context(), inputs)
			if !errors.Is(err, errGate) {
				t.Errorf("error after a failed Wait is %v", err)
			}
			f.assertEvents(t, "wait")

			f.gate.WaitError = nil
			assertErrorType(t, f.runAction(t.Context(), inputs), spec.Connector())
			f.assertEvents(t, "wait begin request")
		})
	}
}

func TestGatewayFailureOfWriteIsUnknown(t *testing.T) {
	for name, spec := range getCatalog().Actions {
		if spec.ReadOnly != nil && spec.ReadOnly(actionInputs[name]) {
			continue
		}
		for status, expectedType := range map[int]string{500: spec.Connector(), 502: action.TypeUnknown, 503: spec.Connector(), 504: action.TypeUnknown} {
			t.Run(fmt.Sprint(name, "/", status), func(t *testing.T) {
				writes := &Gate{}
				f := newFixture(t, name, "", func(w http.ResponseWriter, r *http.Request) {
					if r.Method == http.MethodGet {
						Reply(w, http.StatusOK, `{"transitions": [{"id": "1"}]}`)
						return
					}
					if strings.Contains(r.URL.Path, "/jobs/ingest") && r.Method != http.MethodPatch { // only closing a bulk job has an effect
						Reply(w, http.StatusOK, `{"id": "750A"}`)
						return
					}
					writes.Record("write")
					Reply(w, status, `{"reason":"upstream"}`)
				})
				failure := assertErrorType(t, f.runAction(t.Context(), actionInputs[name]), expectedType)
				writeCount := len(writes.TakeEvents())
				if failure.Status != status || writeCount != 1 {
					t.Errorf("status is %d after %d writes, expected %d after 1", failure.Status, writeCount, status)
				}
				Equal(t, failure.Body, `{"reason":"upstream"}`)
			})
		}
	}
}

func TestGatewayFailureOfIdempotentOrAllowedRequestIsDefinite(t *testing.T) {
	f := newFixture(t, "http.request", "", replyWith(http.StatusBadGateway, `{}`))
	Equal(t, f.Run("http.request", Record(`{"method": "POST", "url": "", "allow_status": [502]}`)).Get("status"), "502")
	f.assertEvents(t, "request")
	f.Fail("http.request", Record(`{"method": "PUT", "url": "", "attempts": 2}`), "http", "502")
	f.assertEvents(t, "request request")
}

func TestUnreadableResultOfWriteIsUnknown(t *testing.T) {
	for _, name := range []string{"email.send", "jira.create", "salesforce.create", "slack.post", "snowflake.query"} {
		f := newFixture(t, name, "", replyWith(http.StatusOK, "<html>"))
		assertErrorType(t, f.runAction(t.Context(), actionInputs[name]), action.TypeUnknown)
	}
	for _, name := range []string{"salesforce.create", "slack.post", "snowflake.query"} {
		f := newFixture(t, name, "", replyWith(http.StatusOK, "{}"))
		assertErrorType(t, f.runAction(t.Context(), actionInputs[name]), action.TypeUnknown)
	}
}

func TestSalesforceRecordsOfLostBatchAreUnknown(t *testing.T) {
	f := newFixture(t, "salesforce.create", "", replyWith(http.StatusGatewayTimeout, ""))
	failure := assertErrorType(t, f.runAction(t.Context(), actionInputs["salesforce.create"]), action.TypeUnknown)
	Equal(t, value.List{web.At(failure.Output, "results.0.status"), web.At(failure.Output, "failed_count")}, `["unknown",0]`)
}

func TestSnowflakeLostResultOfNonIdempotentStatementIsUnknown(t *testing.T) {
	for status, expectedType := range map[int]string{500: action.TypeUnknown, 422: "snowflake", 408: "snowflake"} {
		f := newFixture(t, "snowflake.query", "", replyWith(status, "{}"))
		f.Call.Idempotent, f.Call.State = true, Record(`{"handle": "h1", "non_idempotent": true}`)
		assertErrorType(t, f.runAction(t.Context(), actionInputs["snowflake.query"]), expectedType)
	}
}

func TestNonIdempotentGetIsNotResentOnReusedConnection(t *testing.T) {
	f := newFixture(t, "http.request", "", Script(t, Turn{Request: "GET /a"}, Turn{Request: "GET /b", Status: HangUp}))
	f.Run("http.request", Record(`{"url": "/a"}`))
	assertErrorType(t, f.runAction(t.Context(), Record(`{"url": "/b"}`)), action.TypeUnknown)
	f.assertEvents(t, "request begin request")
}

func TestRefusedConnectionDoesNotBegin(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	f := newFixture(t, "http.request", "", replyWith(http.StatusOK, ""))
	f.Open("http", `{"base_url": "http://%s"}`, listener.Addr())
	assertErrorType(t, f.runAction(t.Context(), Record(`{"method": "POST", "url": "", "attempts": 1}`)), "http")
	f.assertEvents(t, "")
}
