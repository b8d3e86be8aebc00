package http_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	connector "github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const request = "http.request"

func serve(t *testing.T, handle http.HandlerFunc) *Rig {
	t.Parallel()
	return New(t, connector.Connector()).Open("http", `{"base_url": "%s/v1", "bearer": {"secret": "MARKER"}}`, Serve(t, handle))
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Content-Type"), body)
}

func TestURLs(t *testing.T) {
	rig := serve(t, echo)
	at := func(text string, v value.Value) *value.Record { return Record(`{}`).Set("url", Template(text, v)) }
	for want, inputs := range map[string]*value.Record{
		"/v1/my%20orders/..%2Fa%3Fb%23?q=1": at("/my orders/${}?q=1", value.String("../a?b#")),
		"/v1/orders?q=a%26b%3D%20":          at("orders?q=${}", value.String("a&b= ")),
		"/v1/a/b?x=1&id=1&id=2":             Record(`{"url": "/a/b?x=1&id=0", "query": {"id": [1, 2], "none": null}}`),
	} {
		Equal(t, rig.Run(request, inputs).Get("body"), fmt.Sprintf(`"GET %s  "`, want))
	}
	for _, v := range []value.Value{value.String(".."), value.String("."), nil} {
		rig.Fail(request, at("/orders/${}/lines", v), "input", "another resource")
	}
	other := Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") })
	rig.Fail(request, at("${}", value.String(other)), "input", "not the connection's host")
	rig.Fail(request, at("${}/orders", value.String(other)), "input", "cannot give its host")
	rig.Fail(request, at(other+"${}", value.String("0")), "input", "cannot give its host")
	rig.Fail(request, Record(`{"url": "/", "headers": {"X-Note": "a\r\nX-Admin: 1"}}`), "input", "line break")

	bare := New(t, connector.Connector())
	Equal(t, bare.Run(request, at(Serve(t, echo)+"/${}", value.Int(7))).Get("body"), `"GET /7  "`)
	bare.Fail(request, Record(`{"url": "/orders"}`), "input", "name a connection")
}

func FuzzRenderURL(f *testing.F) {
	f.Add("../x")
	f.Add("a b/%2F?#@\xff")
	client, _ := web.New(f.Context(), nil, web.Options{BaseURL: action.Setting{Text: "http://127.0.0.1/v1"}})
	f.Fuzz(func(t *testing.T, v string) {
		text, err := web.RenderURL(Template("/é/${}/end?q=${}", value.String(v), value.String(v)))
		if err != nil {
			return
		}
		u, err := client.Resolve(text)
		if err != nil || u.Path != "/v1/é/"+v+"/end" || strings.Count(u.EscapedPath(), "/") != 4 || u.Query().Get("q") != v {
			t.Errorf("%q gave %v, %v", v, u, err)
		}
	})
}

func TestRequestBodies(t *testing.T) {
	rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if file, header, err := r.FormFile("sheet"); r.URL.Path == "/v1/upload" && err == nil {
			data, _ := io.ReadAll(file)
			fmt.Fprint(w, r.ContentLength > 0, r.MultipartForm.Value["tag"], header.Filename, " ", header.Header.Get("Content-Type"), len(data))
		} else if len(r.PostForm) > 0 {
			fmt.Fprint(w, r.PostForm)
		} else {
			echo(w, r)
		}
	})
	post := func(inputs string) *value.Record { return Record(`{"method": "post", "url": "", %s}`, inputs) }
	Equal(t, rig.Run(request, post(`"json": [9007199254740993, 1.50]`)).Get("body"), `"POST /v1 application/json [9007199254740993,1.50]"`)
	Equal(t, rig.Run(request, post(`"form": {"a": ["x&y", 2]}`)).Get("body"), `"map[a:[x&y 2]]"`)
	Equal(t, rig.Run(request, post(`"body": "<a/>", "headers": {"content-type": "text/xml"}`)).Get("body"), `"POST /v1 text/xml <a/>"`)
	file, _ := value.NewFile(rig.Call.Blobs, "a\"\r\n.csv", "text/csv", strings.NewReader(strings.Repeat("x", 100_000)))
	upload := Record(`{"method": "POST", "url": "upload"}`).Set("multipart", Record(`{"tag": ["a", "b"]}`).Set("sheet", file))
	Equal(t, rig.Run(request, upload).Get("body"), `"true [a b]a%22%0D%0A.csv text/csv100000"`)
}

func TestReplies(t *testing.T) {
	rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/json":
			Reply(w, 200, `{"id":9007199254740993}`)
		case "/v1/latin":
			w.Header().Set("Content-Type", "text/plain; charset=ISO-8859-1")
			fmt.Fprint(w, "caf\xe9")
		case "/v1/large":
			Reply(w, 200, strings.Repeat(" ", web.MaxData+1))
		case "/v1/file":
			w.Header().Set("Content-Disposition", `attachment; filename="../a.bin"`)
			fmt.Fprint(w, strings.Repeat("\x00", 5000), r.Header.Get("Authorization"))
		default:
			w.Header().Set("Retry-After", "3600")
			Reply(w, 429, `{"error":"slow down"}`)
		}
	})
	Equal(t, rig.Run(request, Record(`{"url": "json"}`)).Get("body"), `{"id":9007199254740993}`)
	Equal(t, rig.Run(request, Record(`{"url": "latin"}`)).Get("body"), `"café"`)
	rig.Fail(request, Record(`{"url": "large"}`), "http", "set response: file")
	Equal(t, rig.Run(request, Record(`{"url": "large", "response": "file"}`)).Get("body"), `{"name":"large","content_type":"application/json","size":33554433}`)
	rig.Fail(request, Record(`{"url": "large", "response": "json"}`), "http", "limit of 32 MB")
	file := rig.Run(request, Record(`{"url": "file"}`)).Get("body").(*value.File)
	content, _ := file.Open()
	if data, _ := io.ReadAll(content); file.Name != "a.bin" || string(data[5000:]) != "Bearer [secret]" {
		t.Errorf("%s ends with %q", file.Name, data[5000:])
	}
	failure := rig.Fail(request, Record(`{"url": "busy"}`), "http", "429 Too Many Requests")
	if Equal(t, failure.Body, `{"error":"slow down"}`); failure.Status != 429 || failure.RetryAfter != time.Hour {
		t.Errorf("got %+v", failure)
	}
	Equal(t, rig.Run(request, Record(`{"url": "busy", "allow_status": 429}`)).Get("status"), `429`)
}

func TestPitfall47OnlySafeRequestsAreRepeatedUntilTheySucceed(t *testing.T) {
	for _, c := range []struct {
		inputs    string
		first     int // zero drops the connection
		requests  int32
		errorType string
	}{
		{`"method": "GET"`, 503, 2, ""},
		{`"method": "GET", "attempts": 1`, 503, 1, "http"},
		{`"method": "GET"`, 500, 1, "http"},
		{`"method": "PUT"`, 0, 2, ""},
		{`"method": "POST"`, 429, 2, ""},
		{`"method": "POST"`, 503, 1, "http"},
		{`"method": "POST"`, 0, 1, action.TypeUnknown},
		{`"method": "POST", "idempotency_key": true`, 0, 2, ""},
	} {
		t.Run(fmt.Sprint(c.inputs, c.first), func(t *testing.T) {
			var requests atomic.Int32
			rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(c.inputs, "key") != (r.Header.Get("Idempotency-Key") == "key-1") {
					t.Errorf("the headers are %v", r.Header)
				}
				if requests.Add(1) > 1 {
					Reply(w, 200, `{"error":null}`)
				} else if c.first == 0 {
					panic(http.ErrAbortHandler)
				} else {
					w.WriteHeader(c.first)
				}
			})
			if inputs := Record(`{"url": "", %s}`, c.inputs); c.errorType == "" {
				Equal(t, rig.Run(request, inputs).Get("body"), `{"error":null}`)
			} else {
				rig.Fail(request, inputs, c.errorType, "")
			}
			if requests.Load() != c.requests {
				t.Errorf("%d requests, want %d", requests.Load(), c.requests)
			}
		})
	}
}

func TestUnsentAndUnansweredRequests(t *testing.T) {
	rig := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for method, want := range map[string]string{"GET": action.TypeTimeout, "POST": action.TypeUnknown} {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		rig.Call.Idempotent = method == http.MethodGet
		_, err := rig.Catalog.Actions[request].Run(ctx, rig.Call, Record(`{"url": "", "method": %q}`, method))
		cancel()
		if failure, ok := errors.AsType[*action.Error](err); !ok || failure.Type != want {
			t.Errorf("%s gave %#v", method, err)
		}
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	rig.Open("http", `{"base_url": %q, "query": {"key": {"secret": "MARKER"}}}`, closed.URL)
	rig.Fail(request, Record(`{"url": "", "method": "POST", "attempts": 1}`), "http", "refused")
}

func TestCredentialsStayOnTheirHost(t *testing.T) {
	t.Parallel()
	other := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, r.Header["Authorization"], r.Header["X-Key"], r.Header["X-Step"], r.URL.RawQuery, r.Referer())
	})
	own := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/302":
			http.Redirect(w, r, other, http.StatusFound)
		case "/307":
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
		case "/301":
			http.Redirect(w, r, "/302", http.StatusMovedPermanently)
		case "/query":
			http.Redirect(w, r, other+"?"+r.URL.RawQuery, http.StatusFound)
		default:
			Reply(w, 200, fmt.Sprintf(`{"items": [1], "next": %q}`, other))
		}
	})
	const marker = `{"secret": "MARKER"}`
	rig := New(t, connector.Connector()).Open("http", `{"base_url": %q, "bearer": %s, "headers": {"X-Key": %[2]s}, "query": {"key": %[2]s}}`, own, marker)
	Equal(t, rig.Run(request, Record(`{"url": "301", "headers": {"X-Step": "1"}}`)).Get("body"), `"GET[] [] []"`)
	rig.Fail(request, Record(`{"url": "307", "method": "POST"}`), "http", "another host")
	rig.Fail(request, Record(`{"url": "301", "method": "POST"}`), "http", "into a GET")
	rig.Fail(request, Record(`{"url": "query"}`), "http", "credentials in the address")
	rig.Fail(request, Record(`{"url": "list", "paging": {"by": "link", "items": "items", "next": "next"}}`), "http", "another host")
}

// The rig itself fails a test whose output or error holds the marker.
func TestEchoedOrdinaryWordIsRemovedOnlyAfterALabel(t *testing.T) {
	base := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Api-Key", "hunter")
		Reply(w, 200, fmt.Sprintf(`{"seen": %q, "token": "hunter", "occupation": "hunter"}`, r.Header.Get("Authorization")))
	})
	harness := New(t, connector.Connector()).Secret("WORD", "hunter").Open("http", `{"base_url": %q, "bearer": {"secret": "WORD"}}`, base)
	output := JSON(harness.Run(request, Record(`{"url": ""}`)))
	if !strings.Contains(output, `{"seen":"Bearer [secret]","token":"[secret]","occupation":"hunter"}`) || strings.Count(output, "hunter") != 1 {
		t.Errorf("got %s", output)
	}
}

func TestPitfall55EchoedSecretsAreRemoved(t *testing.T) {
	t.Parallel()
	base := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen := fmt.Sprint(r.RequestURI, r.Header, string(body))
		w.Header().Set("X-Seen", seen)
		Reply(w, map[bool]int{true: 200, false: 403}[r.URL.Path == "/ok"], JSON(Record(`{"role": "admin"}`).Set("seen", value.String(seen))))
	})
	const marker = `{"secret": "MARKER"}`
	for _, auth := range []string{
		`"bearer": ` + marker, `"basic": {"username": "u", "password": ` + marker + `}`, `"headers": {"X-Key": ` + marker + `}`, `"query": {"k": ` + marker + `}`,
	} {
		rig := New(t, connector.Connector()).Open("http", `{"base_url": %q, %s}`, base, auth)
		if out := JSON(rig.Run(request, Record(`{"url": "ok"}`))); strings.Count(out, "[secret]") != 2 {
			t.Errorf("with %s got %s", auth, out)
		}
		rig.Fail(request, Record(`{"url": "no"}`), "http", "[secret]")
	}
	rig := New(t, connector.Connector()).Open("http", `{"base_url": %q, "oauth2": {"token_url": %[1]q, "client_id": "c", "client_secret": %s}}`, base, marker)
	rig.Fail(request, Record(`{"url": "ok"}`), "http", "logging in")

	rig.Secret("WORD", "admin").Open("http", `{"base_url": %q, "basic": {"username": "u", "password": {"secret": "WORD"}}}`, base)
	out := JSON(rig.Run(request, Record(`{"url": "ok"}`)))
	if !strings.Contains(out, `"role":"admin"`) || strings.Contains(out, base64.StdEncoding.EncodeToString([]byte("u:admin"))) {
		t.Errorf("got %s", out)
	}
}

func TestARotatedRefreshTokenIsStored(t *testing.T) {
	t.Parallel()
	issued, revoked := 0, 0
	base := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch id, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && id == "c" && password == url.QueryEscape(Marker) && r.FormValue("refresh_token") == fmt.Sprint("refresh-", issued):
			issued++
			Reply(w, 200, fmt.Sprintf(`{"access_token": "access-%d", "refresh_token": "refresh-%[1]d", "expires_in": 3600}`, issued))
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", issued) || revoked == issued:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/revoke":
			revoked = issued
		default:
			fmt.Fprint(w, issued, " ", r.Header.Get("Authorization"))
		}
	})
	rig := New(t, connector.Connector()).Secret("REFRESH", "refresh-0").Open("http",
		`{"base_url": %q, "oauth2": {"token_url": "%[1]s/token", "client_id": "c", "client_secret": {"secret": "MARKER"}, "refresh_token": {"secret": "REFRESH"}}}`, base)
	Equal(t, rig.Run(request, Record(`{"url": ""}`)).Get("body"), `"1 Bearer [secret]"`)
	rig.Run(request, Record(`{"url": "revoke"}`))
	Equal(t, rig.Run(request, Record(`{"url": "", "method": "POST"}`)).Get("body"), `"2 Bearer [secret]"`)
	if stored, _ := rig.Source.Get(t.Context(), "REFRESH"); stored != "refresh-2" {
		t.Errorf("the store has %q", stored)
	}
}

func TestPitfall51AndPitfall52PagingReadsAllAndEnds(t *testing.T) {
	pages := map[string]string{"": `[1,2],"next":"b"`, "b": `[3],"next":"e"`, "e": `[],"next":"c"`, "c": `[4,5],"next":null`}
	rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch cursor := r.FormValue("cursor") + web.TextAt(Body(r), "cursor"); r.URL.Path {
		case "/v1/pages":
			if next := web.TextAt(Record(`{"items":%s}`, pages[cursor]), "next"); next != "" {
				w.Header().Set("Link", `<?cursor=x,y>; rel="prev"; title="<next>", <pages?cursor=`+next+`>; rel=next`)
			}
			Reply(w, 200, `{"items":`+pages[cursor]+`}`)
		case "/v1/offset":
			Reply(w, 200, map[string]string{"0": "[1,2]", "2": "[3]", "3": "[4,5]", "5": "[]"}[r.FormValue("offset")])
		case "/v1/same":
			Reply(w, 200, `{"items":[1],"next":"a"}`)
		case "/v1/endless":
			Reply(w, 200, `{"items":[1],"none":[],"next":"a`+cursor+`"}`)
		}
	})
	const byCursor = `"by": "cursor", "items": "items", "next": "next"`
	for _, inputs := range []string{
		`"url": "pages", "paging": {` + byCursor + `}`,
		`"url": "pages", "method": "POST", "json": {}, "paging": {"in": "json", ` + byCursor + `}`,
		`"url": "pages", "paging": {"by": "link", "items": "items"}`,
		`"url": "offset", "paging": {"by": "offset"}`,
	} {
		Equal(t, rig.Run(request, Record("{"+inputs+"}")).Get("items"), `[1,2,3,4,5]`)
	}
	rig.Fail(request, Record(`{"url": "endless", "paging": {"by": "cursor", "items": "none", "next": "next", "max_pages": 20}}`), "http", "limit of 20 pages")
	rig.Fail(request, Record(`{"url": "same", "paging": {%s}}`, byCursor), "http", "already read")
	rig.Fail(request, Record(`{"url": "same", "paging": {"by": "page", "items": "items"}}`), "http", "repeats the page")
	rig.Fail(request, Record(`{"url": "same", "paging": {"by": "page", "items": "data"}}`), "http", "no list at data")
	rig.Fail(request, Record(`{"url": "endless", "paging": {"max_pages": 5, %s}}`, byCursor), "http", "limit of 5 pages")
}

func TestPitfall53ARateLimitInTheMiddleOfPaging(t *testing.T) {
	for _, form := range []string{"seconds", "date"} {
		t.Run(form, func(t *testing.T) {
			var allowed time.Time
			rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch page := r.FormValue("page"); {
				case page == "2" && allowed.IsZero():
					now := time.Now().UTC()
					allowed = now.Add(time.Second)
					w.Header().Set("Date", now.Format(http.TimeFormat))
					w.Header().Set("Retry-After", map[string]string{"seconds": "1", "date": allowed.Format(http.TimeFormat)}[form])
					w.WriteHeader(http.StatusTooManyRequests)
				case time.Now().Before(allowed):
					t.Error("the page was asked for too soon")
				case page != "3":
					Reply(w, 200, "["+page+"]")
				}
			})
			Equal(t, rig.Run(request, Record(`{"url": "", "paging": {"by": "page"}}`)).Get("items"), `[1,2]`)
		})
	}
}
