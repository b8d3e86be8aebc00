package rest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/action"
	httpconnector "github.com/tadka/tadka/shared/connector/http"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// compileConnector returns a harness with file as the connector crm.
func compileConnector(t *testing.T, file string) *Rig {
	t.Helper()
	harness := New(t, httpconnector.Connector())
	catalog, diagnostics := recipe.AddConnectors(fstest.MapFS{"crm.yaml": {Data: []byte(file)}}, ".", harness.Catalog, nil)
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	harness.Catalog = catalog
	return harness
}

func openScripted(t *testing.T, file string, turns ...Turn) *Rig {
	t.Parallel()
	return compileConnector(t, file).Open("crm", `{"base_url": %q}`, Serve(t, Script(t, turns...)))
}

func TestCredentials(t *testing.T) {
	const actions = "\nactions: {echo: {request: {url: /echo}}, reject: {request: {url: /reject}}}"
	const marker, other = `{"secret": "MARKER"}`, `{"secret": "OTHER"}`
	for _, test := range []struct{ name, connection, settings, expected string }{
		{"bearer", `{settings: {token: secret}, bearer: =settings.token}`, `"token": ` + marker, "Bearer " + Marker + "|"},
		{"prefixed header", `{settings: {token: secret}, headers: {Authorization: "Token ${settings.token}"}}`, `"token": ` + marker, "Token " + Marker + "|"},
		{"query", `{settings: {token: secret}, query: {key: =settings.token}}`, `"token": ` + marker, "|" + Marker},
		{"absent optional secret", `{settings: {token?: secret}, headers: {Authorization: "Token ${settings.token}"}}`, `"headers": {}`, "|"},
		{"basic", `{settings: {user: string, token: secret}, basic: {username: "${settings.user}/token", password: =settings.token}}`,
			`"user": "ada", "token": ` + marker, "Basic YWRhL3Rva2VuOm1hcmsvZXIgNyFxK1p4OQ==|"},
		{"replaced by bearer", `{settings: {user: string, token: secret}, basic: {username: =settings.user, password: =settings.token}}`, `"bearer": ` + other, "Bearer another-token|"},
		{"unused oauth2 default", `{oauth2: {token_url: "SERVER/token"}}`, `"headers": {}`, "|"},
		{"merged oauth2", `{oauth2: {token_url: "SERVER/token", scopes: [read]}}`, `"oauth2": {"client_id": "id", "client_secret": ` + other + `}`, "Bearer " + Marker + "|"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var received string
			address := Serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/token" && r.FormValue("scope") == "read" {
					Reply(w, http.StatusOK, fmt.Sprintf(`{"access_token": %q}`, Marker))
					return
				}
				received = r.Header.Get("Authorization") + "|" + r.URL.Query().Get("key")
				Reply(w, map[string]int{"/echo": 200, "/reject": 422}[r.URL.Path], fmt.Sprintf(`{"echo": %q}`, received))
			})
			harness := compileConnector(t, "connection: "+strings.ReplaceAll(test.connection, "SERVER", address)+actions)
			harness.Secret("OTHER", "another-token").Open("crm", `{"base_url": %q, %s}`, address, test.settings)
			harness.Run("crm.echo", Record(`{}`)) // the harness fails if the marker is echoed
			harness.Fail("crm.reject", Record(`{}`), "crm", "422")
			if received != test.expected {
				t.Errorf("received %q, expected %q", received, test.expected)
			}
		})
	}
}

func TestInvalidSettings(t *testing.T) {
	harness := compileConnector(t, `
connection:
  settings: {site: string, token: secret, suffixed?: secret}
  base_url: https://${settings.site}.example.com
  bearer: =settings.token
  headers: {X-Key: "${settings.suffixed}:x"}`)
	for settings, expected := range map[string]string{
		`{"site": "a"}`:              "token is required",
		`{"token": {"secret": "A"}}`: "site is required",
		`{"site": "a", "token": {"secret": "A"}, "suffixed": {"secret": "B"}}`: "a secret must be the whole value",
		`{"site": "a", "oauth2": {"client_id": "a"}}`:                          "oauth2.token_url is required",
	} {
		if err := harness.Catalog.Connections["crm"].Check(Record(settings)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", settings, err, expected)
		}
	}
}

func TestInputs(t *testing.T) {
	harness := openScripted(t, `
types:
  line: {sku: string, note?: string}
actions:
  create:
    inputs:
      id: string
      state: {type: {one_of: [open, closed]}, default: open}
      note?: string
      lines?: [line]
      query?: {type: string, escape: "='<' + value.to_s + '>'"}
    request:
      method: POST
      url: /orders/${inputs.id}
      json: {state: =inputs.state, note: =inputs.note, lines: =inputs.lines, query: =inputs.query}
    response_type: {at: datetime, day: date}
    output: {year: =response.body.at.year, day: =response.body.day.wday}`,
		Turn{Request: `POST /orders/7 {"state":"open"}`, Reply: `{"at": "2027-01-02T03:04:05Z", "day": "2027-01-02"}`},
		Turn{Request: `POST /orders/a {"state":"open","note":null,"lines":[{"sku":"12"}],"query":"name = <x>"}`, Reply: `{}`},
	)
	Equal(t, harness.Run("crm.create", Record(`{"id": 7}`)), `{"year":2027,"day":6}`)
	inputs := Record(`{"id": "a", "note": null, "lines": {"sku": 12}}`).Set("query", Template("name = ${}", value.String("x")))
	harness.Fail("crm.create", inputs, action.TypeUnknown, "the response does not fit the connector's definition")
	harness.Fail("crm.create", Record(`{}`), action.TypeInput, "id is required")
	harness.Fail("crm.create", Record(`{"id": ".."}`), action.TypeInput, "another resource")
	harness.Fail("crm.create", Record(`{"id": 1, "state": "lost"}`), action.TypeInput, "state must be")
	harness.Fail("crm.create", Record(`{"id": 1, "lines": [{"sku": "a"}, {"skew": "b"}]}`), action.TypeInput, "lines[1].skew is unknown")
}

func TestStyles(t *testing.T) {
	for _, test := range []struct{ request, input, expected string }{
		{`query: {v: =inputs.v}`, `[1, 2]`, "/?v=1&v=2"},
		{`query: {v: =inputs.v}`, `{"a": {"b": 1}, "c": [{"d": 2}]}`, "/?v[a][b]=1&v[c][0][d]=2"},
		{`query: {v: =inputs.v}, styles: deep`, `[1, 2]`, "/?v[0]=1&v[1]=2"},
		{`query: {v: =inputs.v}, styles: {v: pipe}`, `[1, 2]`, "/?v=1|2"},
		{`query: {v: =inputs.v}, styles: comma`, `{"min": 1}`, "/?v=min,1"},
		{`query: {v: =inputs.v}, styles: comma`, `[]`, "/"},
		{`query: {v: =inputs.v}, styles: explode`, `{"min": 1}`, "/?min=1"},
		{`query: {v: =inputs.v}, styles: json`, `{"min": 1}`, `/?v={"min":1}`},
		{`query: {v: =inputs.v}, styles: comma`, `["a,b"]`, `error: contains the delimiter`},
		{`query: {v: =inputs.v}`, `{"a][admin": 1}`, `error: has a bracket`},
		{`url: "/${inputs.v}"`, `["a,b", "c"]`, "/a%2Cb,c"},
		{`url: "/${inputs.v}", url_separator: /`, `["a b", "c"]`, "/a%20b/c"},
		{`url: "/${inputs.v}", url_separator: /`, `["a", ".."]`, "error: another resource"},
	} {
		var received string
		request := strings.Replace(test.request, "query:", "url: /, query:", 1)
		harness := compileConnector(t, "actions: {get: {inputs: {v: any}, request: {"+request+"}}}").Open("crm", `{"base_url": %q}`, Serve(t, func(_ http.ResponseWriter, r *http.Request) {
			query, _ := url.QueryUnescape(r.URL.RawQuery)
			received = strings.TrimSuffix(r.URL.EscapedPath()+"?"+query, "?")
		}))
		inputs := Record(`{"v": %s}`, test.input)
		if message, isError := strings.CutPrefix(test.expected, "error: "); isError {
			harness.Fail("crm.get", inputs, action.TypeInput, message)
		} else if harness.Run("crm.get", inputs); received != test.expected {
			t.Errorf("%s with %s sent %s, expected %s", test.request, test.input, received, test.expected)
		}
	}
}

func TestErrorRules(t *testing.T) {
	const post = "POST /notes"
	harness := openScripted(t, `
paging: {by: cursor, items: data, next: next}
errors:
  - {if: =response.body.error == "throttled", outcome: unavailable}
  - {if: =response.body.error == "internal", outcome: unknown}
  - {if: =response.body.error == "quota", outcome: failed}
  - {if: =response.body.ok == false, message: =response.body.error}
  - message: =response.body.detail.first
actions:
  create: {request: {method: POST, url: /notes}}
  list: {request: {url: /notes, paging: true}, output: {notes: =response.items}}`,
		Turn{Request: post, Reply: `{"ok": false, "error": "throttled"}`}, Turn{Request: post, Reply: `[1]`},
		Turn{Request: post, Reply: `{"ok": false, "error": "internal"}`},
		Turn{Request: post, Status: 429, Reply: `{"error": "quota"}`},
		Turn{Request: post, Status: 422, Reply: `{"detail": ["too long"]}`},
		Turn{Request: post, Status: 502, Reply: `<html>`},
		Turn{Request: "GET /notes", Reply: `{"data": [1], "next": "b"}`}, Turn{Request: "GET /notes?cursor=b", Reply: `{"ok": false, "error": "expired"}`},
	)
	none := Record(`{}`)
	Equal(t, harness.Run("crm.create", none).Get("body"), "[1]")
	harness.Fail("crm.create", none, action.TypeUnknown, "internal")
	if failure := harness.Fail("crm.create", none, "crm", "quota"); failure.IsUnavailable {
		t.Error("an error with the outcome failed is an outage")
	}
	Equal(t, harness.Fail("crm.create", none, "crm", "422 Unprocessable Entity: too long").Body, `{"detail":["too long"]}`)
	harness.Fail("crm.create", none, action.TypeUnknown, "<html>")
	harness.Fail("crm.list", none, "crm", "answered 200 OK: expired")
}

func TestIdempotency(t *testing.T) {
	catalog := compileConnector(t, `
actions:
  get: {request: {url: /}}
  put: {request: {method: PUT, url: /}}
  post: {request: {method: POST, url: /}}
  keyed: {request: {method: POST, url: /, idempotency_key: true}}
  optional_key: {inputs: {key?: string}, request: {method: POST, url: /, idempotency_key: =inputs.key}}
  any_method: {inputs: {verb: string}, request: {method: =inputs.verb, url: /}}
  search: {request: {method: POST, url: /}, read_only: true}
  send: {request: {url: /}, read_only: false, idempotent: false}`).Catalog
	for name, expected := range map[string][2]bool{
		"get": {true, true}, "put": {true, false}, "post": {}, "keyed": {true, false}, "optional_key": {}, "any_method": {}, "search": {true, true}, "send": {},
	} {
		spec := catalog.Actions["crm."+name]
		if actual := [2]bool{spec.Idempotent != nil, spec.ReadOnly != nil}; actual != expected {
			t.Errorf("%s: idempotent and read-only are %v, expected %v", name, actual, expected)
		}
	}
}

func TestSteps(t *testing.T) {
	var log []string
	storageURL := Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		log = append(log, fmt.Sprintf("storage %s %q", content, r.Header.Get("Authorization")))
	})
	harness := compileConnector(t, `
actions:
  upload:
    inputs: {content: file, tags: [string]}
    steps:
      - {if: =inputs.content.size == 0, fail: content is empty}
      - {id: slot, request: {url: /slot}}
      - request: {method: PUT, url: =slot.body.url, body: =inputs.content, anonymous: true}
      - {id: labels, value: "=inputs.tags.map(&:upcase)"}
      - {id: tagged, foreach: =labels, request: {method: POST, url: "/tags/${item}", headers: {X-Key: =idempotency_key}}}
    output: {statuses: "=tagged.pluck(:status)"}
  download:
    request: {url: /slot, response: file}
    output: {size: =response.body.size}`).Open("crm", `{"base_url": %q, "bearer": {"secret": "MARKER"}}`, Serve(t, func(w http.ResponseWriter, r *http.Request) {
		log = append(log, r.URL.Path)
		Reply(w, map[bool]int{true: 422, false: 200}[r.URL.Path == "/tags/BAD"], fmt.Sprintf(`{"url": %q}`, storageURL))
	}))
	Equal(t, harness.Run("crm.upload", Record(`{"content": "abc", "tags": ["a", "b"]}`)), `{"statuses":[200,200]}`)
	if actual := strings.Join(log, ", "); actual != `/slot, storage abc "", /tags/A, /tags/B` {
		t.Errorf("the requests were %s", actual)
	}
	harness.Fail("crm.upload", Record(`{"content": "", "tags": []}`), action.TypeInput, "content is empty")
	harness.Fail("crm.upload", Record(`{"content": "abc", "tags": ["bad"]}`), "crm", "422")
	harness.Fail("crm.upload", Record(`{"content": "abc", "tags": ["a", "bad"]}`), action.TypeUnknown, "an earlier request of this step has taken effect")
	Equal(t, harness.Run("crm.download", Record(`{}`)).Get("size"), fmt.Sprint(len(storageURL)+len(`{"url": ""}`)))
}

func TestResponseMustFitItsDeclaredKind(t *testing.T) {
	var contentType, body string
	harness := compileConnector(t, `
actions:
  get: {request: {url: /}, response_type: &contact {seen_at?: datetime}, output: =response.body}
  create: {request: {method: POST, url: /}, response_type: *contact}
  get_any: {request: {url: /, response: auto}, response_type: *contact, output: {status: =response.status}}`,
	).Open("crm", `{"base_url": %q}`, Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write([]byte(body))
	}))
	none := Record(`{}`)
	contentType, body = "text/html", "<html>Log in</html>"
	harness.Fail("crm.get", none, "crm", `with the Content-Type "text/html"; expected JSON`)
	harness.Fail("crm.create", none, action.TypeUnknown, "expected JSON")
	harness.Run("crm.get_any", none)
	contentType, body = "text/plain", `{"seen_at": ""}`
	Equal(t, harness.Run("crm.get", none), `{"seen_at":null}`)
	contentType, body = "application/json", `{"seen_at": "01/02/2027"}`
	harness.Fail("crm.get", none, "crm", `body: seen_at: "01/02/2027" is not an ISO 8601 datetime`)
}

func TestPagingEndsAtLastOrMaxItems(t *testing.T) {
	first, second := Turn{Request: "GET /?page=1", Reply: `{"data": [1, 2], "last": false}`}, Turn{Request: "GET /?page=2", Reply: `{"data": [3, 4], "last": true}`}
	harness := openScripted(t, `
actions:
  list: {inputs: {limit?: integer}, request: {url: /, paging: {by: page, items: data, last: last, max_items: =inputs.limit}}}`,
		first, second, first, second, first)
	for _, test := range [][2]string{{`{}`, "[1,2,3,4]"}, {`{"limit": 3}`, "[1,2,3]"}, {`{"limit": 2}`, "[1,2]"}} {
		Equal(t, harness.Run("crm.list", Record(test[0])).Get("items"), test[1])
	}
	harness.Fail("crm.list", Record(`{"limit": 0}`), action.TypeInput, "max_items is 0")
}
