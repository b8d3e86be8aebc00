package webtest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Turn is one request that a service must be sent, and its answer.
type Turn struct {
	// Request is the method, the decoded address and any body, parted by spaces.
	Request string
	// Status is 200 unless set.
	Status int
	Header http.Header
	Reply  string
}

// HangUp is the Status of a turn that drops the connection.
const HangUp = -1

// Script returns a handler that must be sent exactly these requests, in order,
// and none before a Retry-After has passed.
func Script(t *testing.T, turns ...Turn) http.HandlerFunc {
	var mu sync.Mutex
	var allowed time.Time
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if len(turns) > 0 {
			t.Errorf("never sent: %s", turns[0].Request)
		}
	})
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		address, _ := url.QueryUnescape(r.RequestURI)
		body, _ := io.ReadAll(r.Body)
		got, turn := strings.TrimSpace(r.Method+" "+address+" "+string(body)), Turn{Request: "no more requests"}
		if len(turns) > 0 {
			turn, turns = turns[0], turns[1:]
		}
		if got != turn.Request {
			t.Errorf("got  %s\nwant %s", got, turn.Request)
		}
		if len(body) > 0 && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			t.Errorf("%s was sent as %s", got, r.Header.Get("Content-Type"))
		}
		if time.Now().Before(allowed) {
			t.Errorf("%s came before Retry-After had passed", got)
		}
		if wait, err := time.ParseDuration(turn.Header.Get("Retry-After") + "s"); err == nil {
			allowed = time.Now().Add(wait)
		}
		if turn.Status == HangUp {
			panic(http.ErrAbortHandler)
		}
		for name, values := range turn.Header {
			w.Header()[name] = values
		}
		Reply(w, max(turn.Status, http.StatusOK), turn.Reply)
	}
}

// Limited is the turn in which a service asks for a second's pause.
func Limited(request, reply string) Turn {
	return Turn{Request: request, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}, Reply: reply}
}

// ServeAWS gives the test made-up credentials and a server that stands for all
// of AWS. It checks each signature against the request as it arrived.
func ServeAWS(t *testing.T, service, region string, handle http.HandlerFunc) {
	credentials := aws.Credentials{AccessKeyID: "test-id", SecretAccessKey: "test-key"}
	endpoint := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		again, given := r.Clone(r.Context()), r.Header.Get("Authorization")
		again.Header.Del("Accept-Encoding") // which the transport adds after signing
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		err := v4.NewSigner().SignHTTP(r.Context(), credentials, again, fmt.Sprintf("%x", sha256.Sum256(body)), service, region, at)
		if want := again.Header.Get("Authorization"); err != nil || given != want {
			t.Errorf("signed %s\nwant   %s %v", given, want, err)
		}
		handle(w, r)
	})
	none := t.TempDir() + "/none"
	for name, v := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY": credentials.SecretAccessKey,
		"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
	} {
		t.Setenv(name, v)
	}
}
