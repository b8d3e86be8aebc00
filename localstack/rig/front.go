package rig

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Call is one request that reached the rig.
type Call struct {
	// Caller is a function's name, the ARN of a rule or of its role, or another access key.
	Caller string
	// Operation is the service and the operation: dynamodb:PutItem.
	Operation string
	// Body is the request's, except for S3 and Secrets Manager.
	Body []byte
	// Function is the one that a lambda:Invoke named. Async says that nobody waited.
	Function string
	Async    bool
	// Needs is what IAM would have to allow.
	Needs []Need
	// Writes is what DynamoDB would bill.
	Writes []ItemWrite
	// Round is zero unless the caller was in Lockstep.
	Round int

	denials []string
}

// Calls returns the calls so far. An invocation is recorded as it starts, and any other as it ends.
func (r *Rig) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.calls)
}

var signature = regexp.MustCompile(`Credential=([^/]+)/\d+/[^/]+/([^/]+)/`)

func signer(req *http.Request) (caller, service string) {
	presigned := "Credential=" + req.URL.Query().Get("X-Amz-Credential")
	if found := signature.FindStringSubmatch(cmp.Or(req.Header.Get("Authorization"), presigned)); found != nil {
		return found[1], found[2]
	}
	return cmp.Or(req.Header.Get("X-Rig-Role"), "anonymous"), ""
}

// newMotoProxy returns a proxy with at most maxConnections connections, or with zero any number.
func newMotoProxy(moto *url.URL, maxConnections int) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(moto)
	proxy.Transport = &http.Transport{MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: 16}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	return proxy
}

// front runs invocations itself, and hands every other call to moto.
func (r *Rig) front(moto *url.URL) http.Handler {
	// moto serves DynamoDB requests one at a time, so more threads would only contend for Python's interpreter lock.
	proxy, dynamoDBProxy := newMotoProxy(moto, 0), newMotoProxy(moto, 2)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /2015-03-31/functions/{function}/invocations", r.serveInvoke)
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return
		}
		req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		req.Header.Del("Expect")
		caller, service := signer(req)
		round, done := r.turn(caller)
		defer done()
		reply := httptest.NewRecorder()
		switch {
		case r.inOutage(caller, req):
			reply.WriteHeader(http.StatusServiceUnavailable)
		case service == "dynamodb":
			dynamoDBProxy.ServeHTTP(reply, req)
		default:
			proxy.ServeHTTP(reply, req)
		}
		r.record(req, body, reply, round)

		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	return mux
}

// FailWrites answers a function's next n PutItem requests with a server error.
func (r *Rig) FailWrites(function string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outages[function] = n
}

func (r *Rig) inOutage(caller string, req *http.Request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outages[caller] == 0 || !strings.HasSuffix(req.Header.Get("X-Amz-Target"), ".PutItem") {
		return false
	}
	r.outages[caller]--
	return true
}

func (r *Rig) record(req *http.Request, body []byte, reply *httptest.ResponseRecorder, round int) {
	caller, service := signer(req)
	_, operation, _ := strings.Cut(req.Header.Get("X-Amz-Target"), ".")
	call := Call{Caller: caller, Operation: service + ":" + cmp.Or(operation, req.URL.Query().Get("x-id"), req.Method), Round: round}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch service {
	case "s3":
		call.Needs = s3Needs(req)
	case "cloudformation":
		call.Needs = listCloudFormationNeeds(body)
	default:
		request := parseRequest(body)
		call.Needs = request.needs(call.Operation)
		call.Writes = r.meter(call.Operation, request, reply)
		if service != "secretsmanager" {
			call.Body = body
		}
	}
	r.addCall(call)
}
