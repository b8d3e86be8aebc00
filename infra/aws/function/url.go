package function

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/plan"
)

// MaxReplyBytes leaves room, in Lambda's 6 MB, for base64 and the headers.
const MaxReplyBytes = 4<<20 + 400<<10

// NewURLHandler returns the Lambda handler of a function URL that handler serves.
func NewURLHandler(handler http.Handler) lambda.Handler { return lambda.NewHandler(serveURL(handler)) }

// serveURL answers a function URL's requests with handler. The library's own
// adapter serves only URLs that stream their replies.
func serveURL(handler http.Handler) func(context.Context, events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error) {
	return func(ctx context.Context, event events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error) {
		w := &reply{header: http.Header{}}
		if req, err := request(ctx, event); err != nil {
			http.Error(w, "The request is malformed", http.StatusBadRequest)
		} else {
			handler.ServeHTTP(w, req)
		}
		if w.Len() > MaxReplyBytes {
			w = &reply{header: http.Header{}}
			http.Error(w, "The reply is larger than the 4.4 MB that a function URL can carry", http.StatusBadGateway)
		}
		return w.event(), nil
	}
}

func request(ctx context.Context, event events.LambdaFunctionURLRequest) (req *http.Request, err error) {
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, err
		}
	}
	origin := event.RequestContext
	req, err = http.NewRequestWithContext(ctx, origin.HTTP.Method, "https://"+origin.DomainName+event.RawPath, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery, req.RemoteAddr = event.RawQueryString, origin.HTTP.SourceIP
	for name, text := range event.Headers {
		req.Header.Set(name, text)
	}
	if len(event.Cookies) > 0 {
		req.Header.Set("Cookie", strings.Join(event.Cookies, "; "))
	}
	req.Header.Del("Host") // as net/http's own server does
	return req, nil
}

// reply is an http.ResponseWriter that keeps what it is given.
type reply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *reply) event() events.LambdaFunctionURLResponse {
	event := events.LambdaFunctionURLResponse{
		StatusCode: cmp.Or(r.status, http.StatusOK), Headers: map[string]string{}, Cookies: r.header.Values("Set-Cookie"),
		Body: base64.StdEncoding.EncodeToString(r.Bytes()), IsBase64Encoded: true,
	}
	r.header.Del("Set-Cookie")
	for name, values := range r.header {
		event.Headers[name] = strings.Join(values, ", ")
	}
	return event
}

// limitReplyTimeouts makes each API answer 202 before an HTTP API would answer 503.
func limitReplyTimeouts(plans []*plan.Plan) {
	for _, recipePlan := range plans {
		if endpoint := recipePlan.Trigger.Endpoint; endpoint != nil {
			endpoint.Timeout = min(endpoint.Timeout, aws.MaxHTTPAPIReplyTimeout)
		}
	}
}
