package http_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	connector "github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestResponseDecoding(t *testing.T) {
	const (
		jsonType = "application/json"
		// zstdBody is {"a":1} from the zstd command.
		zstdBody = "\x28\xb5\x2f\xfd\x04\x58\x39\x00\x00\x7b\x22\x61\x22\x3a\x31\x7d\x48\x8b\xfc\x32"
	)
	for _, test := range []struct {
		name, contentType, contentEncoding, body, inputs string
		expectedBody, expectedError                      string
	}{
		{name: "repeated name", contentType: jsonType, body: `{"b":{"a":1,"a":2}}`, expectedError: `column 13: duplicate object member name "a"`},
		{name: "unpaired surrogate", contentType: jsonType, body: `{"a":"\ud83d"}`, expectedBody: "{\"a\":\"\ufffd\"}"},
		{name: "repeated charset", contentType: jsonType + "; charset=utf-8; charset=UTF-8", body: `["é"]`, expectedBody: `["é"]`},
		{name: "JSON with an unknown charset", contentType: jsonType + "; charset=utf8mb4", body: `["é"]`, expectedBody: `["é"]`},
		{name: "AWS JSON", contentType: "application/x-amz-json-1.1", body: `[1]`, expectedBody: `[1]`},
		{name: "big-endian BOM", contentType: jsonType + "; charset=utf-16", body: "\xfe\xff\x00[\x001\x00]", expectedBody: `[1]`},
		{name: "invalid JSON", contentType: jsonType, body: `<html>`, expectedError: "invalid JSON at line 1"},
		{name: "JSON that is not UTF-8", contentType: "application/hal+json", body: "[\"\xe9\"]", expectedError: "byte 3 is not UTF-8"},
		{name: "expected JSON as plain text", contentType: "text/plain", body: `{"name":"a"}`, inputs: `"headers": {"accept": "application/json"}`, expectedBody: `{"name":"a"}`},
		{name: "login page instead of expected JSON", contentType: "text/html", body: `<html>`, inputs: `"headers": {"Accept": "application/json"}`, expectedError: "invalid JSON"},
		{name: "XML declaration", contentType: "text/xml", body: "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", expectedBody: `"<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>"`},
		{name: "invalid JSON as text", contentType: jsonType, body: `<html>`, inputs: `"response": "text"`, expectedBody: `"<html>"`},
		{name: "invalid Shift JIS", contentType: "text/plain; charset=shift_jis", body: "a\x81 b\xff", expectedError: "byte 2 is not SHIFT_JIS"},
		{name: "unknown charset", contentType: "text/plain; charset=klingon", body: "a", expectedError: `"klingon" is not a known encoding`},
		{name: "invalid UTF-8 as text", contentType: "text/plain", body: "\xe9", inputs: `"response": "text"`, expectedError: "not UTF-8"},
		{name: "encoding input", contentType: "text/plain; charset=utf-8", body: "\xe9", inputs: `"encoding": "latin1"`, expectedBody: `"é"`},
		{name: "undeclared encoding", contentType: "text/csv", body: "\xe9", expectedBody: `{"name":"v1","content_type":"text/csv","size":1}`},
		{name: "zstd", contentType: jsonType, contentEncoding: "zstd", body: zstdBody, expectedBody: `{"a":1}`},
		{name: "truncated zstd", contentType: jsonType, contentEncoding: "zstd", body: zstdBody[:12], inputs: `"attempts": 1`, expectedError: "invalid zstd data"},
		{name: "unknown coding", contentType: "text/plain", contentEncoding: "snappy", body: "a", expectedError: `Content-Encoding "snappy"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			harness := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", test.contentType)
				w.Header().Set("Content-Encoding", test.contentEncoding)
				fmt.Fprint(w, test.body)
			})
			inputs := Record(`{"url": "", %s}`, cmp.Or(test.inputs, `"response": "auto"`))
			if test.expectedError == "" {
				Equal(t, harness.Run(request, inputs).Get("body"), test.expectedBody)
				return
			}
			harness.Fail(request, inputs, "http", test.expectedError)
			harness.Fail(request, inputs.Set("method", value.String("POST")), action.TypeUnknown, test.expectedError)
		})
	}
}

func TestResponseHeaders(t *testing.T) {
	const expiringCookie = "a=1; Expires=Wed, 06 Jan 2038 10:00:00 GMT"
	harness := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{expiringCookie, "b=x=="}
		w.Header().Set("X-Name", "Caf\xe9")
		w.Header().Set("Content-Disposition", "attachment; filename=monthly report.pdf")
		w.Header().Set("Content-Type", "application/pdf")
		fmt.Fprint(w, "%PDF")
	})
	output := harness.Run(request, Record(`{"url": ""}`))
	Equal(t, web.At(output, "headers.x-name"), `"Café"`)
	Equal(t, web.At(output, "headers.set-cookie"), `"`+expiringCookie+`\nb=x=="`)
	Equal(t, output.Get("cookies"), `{"a":"1","b":"x=="}`)
	Equal(t, output.Get("body"), `{"name":"monthly report.pdf","content_type":"application/pdf","size":4}`)
}

func TestRedirectCookies(t *testing.T) {
	echoCookies := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%s]", r.Header.Get("Cookie")) }
	otherHost := Serve(t, echoCookies)
	harness := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/login" {
			echoCookies(w, r)
			return
		}
		w.Header()["Set-Cookie"] = []string{"session=new; Path=/", "scoped=1; Path=/admin"}
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	})
	output := harness.Run(request, Record(`{"url": "login?to=/account", "method": "POST", "headers": {"Cookie": "session=old; theme=dark"}}`))
	Equal(t, output.Get("body"), `"[theme=dark; session=new]"`)
	Equal(t, output.Get("cookies"), `{"session":"new","scoped":"1"}`)
	Equal(t, harness.Run(request, Record(`{"url": "account"}`)).Get("body"), `"[]"`)
	Equal(t, harness.Run(request, Record(`{"url": "login", "query": {"to": %q}}`, otherHost)).Get("body"), `"[]"`)
}

func TestForbiddenRateLimit(t *testing.T) {
	t.Parallel()
	now := time.Now()
	exhaustedQuota := http.Header{
		"Date": {now.UTC().Format(http.TimeFormat)}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(now.Unix()+1800, 10)},
	}
	harness := New(t, connector.Connector()).Open("http", `{"base_url": %q}`, Serve(t, Script(t,
		Turn{Request: "POST /", Status: 403, Header: http.Header{"Retry-After": {"0"}}}, Turn{Request: "POST /", Reply: `1`},
		Turn{Request: "POST /", Status: 403, Header: exhaustedQuota},
		Turn{Request: "POST /", Status: 403},
	)))
	inputs := Record(`{"url": "/", "method": "POST"}`)
	Equal(t, harness.Run(request, inputs).Get("body"), `1`)
	if failure := harness.Fail(request, inputs, "http", "403"); !failure.IsUnavailable || failure.RetryAfter != 30*time.Minute {
		t.Errorf("exhausted quota: got %+v", failure)
	}
	if failure := harness.Fail(request, inputs, "http", "403"); failure.IsUnavailable {
		t.Errorf("plain 403: got %+v", failure)
	}
}

func TestRequestBodyIsInItsDeclaredCharset(t *testing.T) {
	base := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		Reply(w, 200, fmt.Sprintf(`"%x"`, body))
	})
	harness := New(t, connector.Connector()).Open("http", `{"base_url": %q}`, base)
	const inputs = `{"url": "", "method": "POST", "headers": {"Content-Type": "text/plain; charset=iso-8859-1"}, %s}`
	for body, expected := range map[string]string{`"body": "é"`: "\xe9", `"form": {"a": "é"}`: "a=%E9", `"json": ["é"]`: "[\"\xe9\"]"} {
		Equal(t, harness.Run(request, Record(inputs, body)).Get("body"), fmt.Sprintf(`"%x"`, expected))
	}
	harness.Fail(request, Record(inputs, `"body": "あ"`), "input", "iso-8859-1")
}

func TestCredentialsAreRemovedFromAPagedList(t *testing.T) {
	const itemCount = 250_000
	base := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		Reply(w, 200, fmt.Sprintf(`{"items": [%s{"a": 1, "seen": %q}]}`, strings.Repeat(`{"a":1},`, itemCount-1), r.Header.Get("Authorization")))
	})
	harness := New(t, connector.Connector()).Open("http", `{"base_url": %q, "bearer": {"secret": "MARKER"}}`, base)
	items, isPaged := web.At(harness.Run(request, Record(`{"url": ""}`)), "body.items").(*value.Paged)
	if !isPaged || items.Len() != itemCount {
		t.Fatal("the list is not paged, or is incomplete")
	}
	Equal(t, items.Window(itemCount-2, itemCount), `[{"a":1},{"a":1,"seen":"Bearer [secret]"}]`)
}
