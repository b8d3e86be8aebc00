package http

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	filecontent "github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

type inputs struct {
	Method            string         `input:"method" default:"GET" choices:"GET,POST,PUT,PATCH,DELETE,HEAD,OPTIONS" help:"The verb."`
	URL               value.Template `input:"url,required" help:"Absolute, or added to the connection's URL; empty text is that URL itself. Interpolated values are percent-encoded."`
	Query             *value.Record  `input:"query" help:"Query parameters. A list repeats its name, and null is left out."`
	Headers           *value.Record  `input:"headers" help:"Request headers. Credentials belong in the connection."`
	JSON              value.Value    `input:"json" help:"A value to send as JSON."`
	Form              *value.Record  `input:"form" help:"Fields to send URL-encoded. A list repeats its name."`
	Multipart         *value.Record  `input:"multipart" help:"Fields and files to send as multipart/form-data. A record is a JSON part."`
	Body              value.Value    `input:"body" help:"Text or a file to send as it is."`
	AllowStatus       []int          `input:"allow_status" help:"Statuses that give an output instead of failing the step or being followed."`
	Response          string         `input:"response" default:"auto" choices:"auto,json,text,file" help:"How to read the body. By default JSON is decoded, other text is text, and anything else, or text over 32 MB, is a file."`
	Encoding          string         `input:"encoding" help:"The encoding of the response, for a service that declares none or a wrong one."`
	IdempotencyKey    value.Value    `input:"idempotency_key" help:"true sends a key that is the same on every attempt at this step; text sends that key. Either makes the request safe to repeat."`
	IdempotencyHeader string         `input:"idempotency_header" default:"Idempotency-Key" help:"The header that carries the key."`
	Attempts          int            `input:"attempts" default:"4" help:"The maximum number of times that a request is sent, if its failures are safe to retry."`
	Paging            *paging        `input:"paging" help:"Read every page, and gather their items."`

	// allowsPagedLists is set if the response body goes to the recipe unchanged.
	allowsPagedLists bool
}

var bodies = []string{"json", "form", "multipart", "body"}

// RequestSpec is http.request.
var RequestSpec = action.Define(action.Spec{
	Name: "http.request",
	Help: "Send an HTTP request. A status of 400 or more fails the step unless allow_status lists it.",
	Example: `id: reply
http.request:
  method: POST
  url: https://crm.example.com/orders
  json:
    sku: K1
    quantity: 2
  idempotency_key: true
`,
	Connections:        []string{"http"},
	ConnectionOptional: true,
	Output: value.RecordOf(
		value.Field{Name: "status", Type: value.IntegerType},
		value.Field{Name: "headers", Type: value.AnyRecord},
		value.Field{Name: "cookies", Type: value.AnyRecord, Optional: true},
		value.Field{Name: "body", Optional: true},
		value.Field{Name: "items", Type: value.ListOf(nil), Optional: true},
	),
	Check:        check,
	DefersIntent: true,
	GetTarget:    getOrigin,
	Idempotent:   func(in *value.Record) bool { return web.Repeatable(method(in)) || hasKey(in) },
	ReadOnly:     func(in *value.Record) bool { return web.Safe(method(in)) },
}, run)

func method(in *value.Record) string { return strings.ToUpper(cmp.Or(web.TextAt(in, "method"), "GET")) }

// getOrigin returns the scheme and host of a request that has no connection.
func getOrigin(inputs *value.Record) string {
	in, err := action.Decode[struct {
		URL value.Template `input:"url"`
	}](value.NewRecord().Set("url", inputs.Get("url")), time.UTC)
	if err != nil {
		return ""
	}
	rendered, _ := web.RenderURL(in.URL) // the action reports the error
	address, err := web.ParseURL(rendered)
	if err != nil {
		return ""
	}
	return address.Scheme + "://" + address.Host
}

func hasKey(in *value.Record) bool {
	headers, _ := in.Get("headers").(*value.Record)
	for name, v := range headers.All() {
		if text, _ := value.Text(v); strings.EqualFold(name, "Idempotency-Key") && text != "" {
			return true
		}
	}
	return value.Truthy(in.Get("idempotency_key")) && web.TextAt(in, "idempotency_key") != ""
}

func check(literals *value.Record, given []string, tables map[string]*action.Table) error {
	has := func(name string) bool { return slices.Contains(given, name) }
	if i := slices.IndexFunc(bodies, has); i >= 0 && !has("method") {
		return &value.Mismatch{Path: bodies[i], Problem: "needs a method, such as POST"}
	}
	return cmp.Or(atMostOne(has, bodies...), filecontent.CheckEncoding(literals, given, tables))
}

func run(ctx context.Context, call *action.Call, in inputs) (value.Value, error) {
	in.allowsPagedLists = in.Paging == nil
	result, err := in.send(ctx, call, nil)
	if err != nil {
		return nil, err
	}
	return result.Output, nil
}

// Result is the output of http.request, and the number of responses that it was read from.
type Result struct {
	Output    *value.Record
	PageCount int
}

// Send is http.request with the inputs in record. matchError is web.Request.MatchError, and may be nil.
func Send(ctx context.Context, call *action.Call, record *value.Record, matchError func(*web.Response) *web.ErrorMatch) (*Result, error) {
	in, err := action.Decode[inputs](record, call.Zone)
	if err != nil {
		return nil, err
	}
	return in.send(ctx, call, matchError)
}

func (in inputs) send(ctx context.Context, call *action.Call, matchError func(*web.Response) *web.ErrorMatch) (*Result, error) {
	client, err := clientOf(ctx, call)
	if err != nil {
		return nil, err
	}
	r, err := in.request(call)
	if err != nil {
		return nil, err
	}
	r.MatchError = matchError
	ctx = context.WithValue(ctx, stepHeaders{}, r.Header)
	if in.Paging != nil {
		return in.readPages(ctx, client, r)
	}
	response, err := client.Do(ctx, r)
	if err != nil {
		return nil, err
	}
	body, err := in.decode(response)
	if err != nil {
		return nil, err
	}
	return &Result{buildOutput(response, body), 1}, nil
}

func clientOf(ctx context.Context, call *action.Call) (*web.Client, error) {
	if connection, ok := call.Connection.(web.Connection); ok {
		return connection.HTTP(), nil
	}
	return web.New(ctx, call.Secrets, web.Options{Type: "http"})
}

func (in inputs) request(call *action.Call) (web.Request, error) {
	r := web.Request{
		Method: in.Method, Header: http.Header{}, Allow: in.AllowStatus, Attempts: in.Attempts, Encoding: in.Encoding,
		Blobs: call.Blobs, Files: map[string]web.Files{"auto": web.IfNeeded, "file": web.Always}[in.Response],
	}
	r.SetIdempotent(call.Idempotent)
	if in.Attempts < 1 {
		return r, action.Errorf(action.TypeInput, "attempts must be at least 1")
	}
	if _, err := text.LookupEncoding(in.Encoding); err != nil {
		return r, action.Errorf(action.TypeInput, "encoding %w", err)
	}
	var errURL, errQuery, errBody error
	r.URL, errURL = web.RenderURL(in.URL)
	r.Query, errQuery = pairs("query", in.Query)
	r.Body, errBody = in.body()
	headers, errHeaders := pairs("headers", in.Headers)
	for name, values := range headers {
		r.Header[http.CanonicalHeaderKey(name)] = values
	}
	if key, _ := value.Text(in.IdempotencyKey); in.IdempotencyKey == value.Value(value.Bool(true)) {
		r.Header.Set(in.IdempotencyHeader, call.Key)
	} else if value.Truthy(in.IdempotencyKey) && key != "" {
		r.Header.Set(in.IdempotencyHeader, key)
	}
	if in.Multipart != nil {
		r.Header.Del("Content-Type") // one written by hand lacks the boundary
	}
	return r, cmp.Or(errURL, errQuery, errBody, errHeaders)
}

// getHeader returns the step's own header name, or "".
func (in inputs) getHeader(name string) string {
	for givenName, given := range in.Headers.All() {
		if strings.EqualFold(givenName, name) {
			return web.TextAt(given, "")
		}
	}
	return ""
}

func (in inputs) decode(response *web.Response) (value.Value, error) {
	if response.File != nil {
		return response.File, nil
	}
	acceptedType, _ := httpcontent.ParseMediaType(in.getHeader("Accept"))
	expectsJSON := httpcontent.IsJSON(acceptedType) && !strings.Contains(in.getHeader("Accept"), ",") && response.Status < http.StatusMultipleChoices
	if in.Response == "json" || in.Response == "auto" && (response.IsJSON() || expectsJSON) {
		if in.allowsPagedLists {
			return response.DecodePagedJSON()
		}
		return response.JSON()
	}
	if text := response.Text(); text != "" || in.Response == "text" {
		return value.String(text), nil
	}
	return nil, nil
}

func buildOutput(response *web.Response, body value.Value) *value.Record {
	output := value.NewRecord().Set("status", value.Int(response.Status)).Set("headers", response.Headers())
	if cookies := response.GetCookies(); cookies.Len() > 0 {
		output.Set("cookies", cookies)
	}
	return output.Set("body", body)
}
