package aws_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/localstack/rig"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/store"
)

// script is a service that gives those answers in turn, for what moto never does.
type script struct {
	mu       sync.Mutex
	answers  []http.HandlerFunc
	requests []string
}

func play(t *testing.T, answers ...http.HandlerFunc) (*aws.Deployment, *script) {
	t.Parallel()
	s := &script{answers: answers}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		turn := len(s.requests)
		s.requests = append(s.requests, r.Header.Get("X-Amz-Target")+" "+string(body))
		s.mu.Unlock()
		s.answers[min(turn, len(s.answers)-1)](w, r)
	}))
	t.Cleanup(func() {
		server.Close()
		if len(s.requests) != len(answers) {
			t.Errorf("want %d requests, got %q", len(answers), s.requests)
		}
	})
	deployment, err := aws.Open((&rig.Rig{Endpoint: server.URL}).Config(), func(string) string { return "acme" })
	must(t, err)
	return deployment, s
}

func ok(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func refusal(code string, fields ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amzn-Errortype", code)
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{%s}`, strings.Join(append(fields, `"__type": "`+code+`"`), ","))
	}
}

func cancelled(reasons string) http.HandlerFunc {
	return refusal("TransactionCanceledException", `"CancellationReasons": [`+reasons+`]`)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

const storedA = `{"p": {"S": "p"}, "s": {"S": "a"}, "v": {"N": "7"}}`

var (
	createA = store.Write{Row: store.Row{Key: store.Key{Partition: "p", Sort: "a"}, Version: 7}, If: store.IfAbsent}
	deleteB = store.Write{Verb: store.Delete, Row: store.Row{Key: store.Key{Partition: "p", Sort: "b"}}, If: store.IfVersion}
	hint    = engine.Notification{Recipe: "billing/send", Job: "1"}
)

func TestWritesThatSucceed(t *testing.T) {
	for name, c := range map[string]struct {
		writes  []store.Write
		answers []http.HandlerFunc
		call    string
	}{
		"after throttling and a transaction's lock": {[]store.Write{createA}, []http.HandlerFunc{
			refusal("ProvisionedThroughputExceededException"), refusal("ThrottlingException"), refusal("ThrottlingException"),
			refusal("TransactionConflictException"), ok("{}"),
		}, "PutItem"},
		"though the reply was lost": {[]store.Write{createA}, []http.HandlerFunc{
			hangUp, refusal("ConditionalCheckFailedException", `"Item": `+storedA),
		}, "PutItem"},
		"after rival transactions": {[]store.Write{createA, deleteB}, []http.HandlerFunc{
			cancelled(`{"Code": "None"}, {"Code": "TransactionConflict"}`), cancelled(`{"Code": "ThrottlingError"}, {"Code": "None"}`), ok("{}"),
		}, "TransactWriteItems"},
		"in a transaction that had happened": {[]store.Write{deleteB, createA}, []http.HandlerFunc{
			cancelled(`{"Code": "ConditionalCheckFailed"}, {"Code": "ConditionalCheckFailed", "Item": ` + storedA + `}`),
		}, "TransactWriteItems"},
	} {
		t.Run(name, func(t *testing.T) {
			d, s := play(t, c.answers...)
			outcomes, err := d.Store.Write(t.Context(), store.Atomic, c.writes...)
			must(t, err)
			if outcomes[0].Conflict || outcomes[len(outcomes)-1].Conflict || !strings.Contains(s.requests[0], c.call) {
				t.Errorf("got %+v from %q", outcomes, s.requests)
			}
		})
	}
}

func TestUnprocessedKeysAreReadAgain(t *testing.T) {
	d, _ := play(t, ok(`{"UnprocessedKeys": {"acme": {"Keys": [{"p": {"S": "p"}, "s": {"S": "a"}}]}}}`), ok(`{"Responses": {"acme": [`+storedA+`]}}`))
	rows, err := d.Store.Get(t.Context(), deleteB.Key, createA.Key)
	must(t, err)
	if rows[0] != nil || rows[1] == nil || rows[1].Version != 7 {
		t.Errorf("got %+v", rows)
	}
}

func TestABatchIsReadForAsLongAsItGetsAnywhere(t *testing.T) {
	var keys []store.Key
	var items []string
	for i := range 34 { // 100 of the largest rows of one partition take this many calls
		keys = append(keys, store.Key{Partition: "p", Sort: fmt.Sprint(i)})
		items = append(items, fmt.Sprintf(`{"p": {"S": "p"}, "s": {"S": "%d"}}`, i))
	}
	var answers []http.HandlerFunc
	for i, item := range items {
		answers = append(answers, ok(`{"Responses": {"acme": [`+item+`]}, "UnprocessedKeys": {"acme": {"Keys": [`+strings.Join(items[i+1:], ",")+`]}}}`))
	}
	d, _ := play(t, answers...)
	if rows, err := d.Store.Get(t.Context(), keys...); err != nil || slices.Contains(rows, nil) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestOnlyThrottlingIsBornePastTenTries(t *testing.T) {
	nine := slices.Repeat([]http.HandlerFunc{refusal("ThrottlingException")}, 9)
	for name, c := range map[string]struct {
		then  []http.HandlerFunc
		fails bool
	}{
		"throttled": {[]http.HandlerFunc{refusal("ThrottlingException"), cancelled(`{"Code": "ThrottlingError"}, {"Code": "None"}`), ok("{}")}, false},
		"cut off":   {[]http.HandlerFunc{hangUp}, true},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := play(t, slices.Concat(nine, c.then)...)
			if _, err := d.Store.Write(t.Context(), store.Atomic, createA, deleteB); (err != nil) != c.fails {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestASecretThatIsNotTextKeepsItsBytes(t *testing.T) {
	d, s := play(t, refusal("ResourceNotFoundException"), ok("{}"))
	must(t, d.Secrets.Put(t.Context(), "KEY", "\x30\x82\xff"))
	for _, request := range s.requests {
		if !strings.Contains(request, `"SecretBinary":"MIL/"`) || strings.Contains(request, "SecretString") {
			t.Errorf("sent %s", request)
		}
	}
}

func TestASecretAwaitingDeletionIsNotSet(t *testing.T) {
	d, _ := play(t, ok("{}"), ok(`{"DeletedDate": 1700000000}`), refusal("ResourceNotFoundException"))
	for i, want := range []bool{true, false, false} {
		if got, err := d.Secrets.Has(t.Context(), "KEY"); got != want || err != nil {
			t.Errorf("answer %d gave %v, %v", i, got, err)
		}
	}
}

func TestInvokeIsNeverRetried(t *testing.T) {
	for name, c := range map[string]struct {
		answer  http.HandlerFunc
		refused bool
	}{
		"missing":   {refusal("ResourceNotFoundException"), true},
		"denied":    {refusal("AccessDeniedException"), false},
		"throttled": {refusal("TooManyRequestsException"), false},
		"cut off":   {hangUp, false},
		"slow":      {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, false},
		"crashed": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			fmt.Fprint(w, `{"errorMessage": "out of memory"}`)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := play(t, c.answer)
			_, err := d.Transport.Invoke(t.Context(), engine.Invocation{Notification: hint, Timeout: 2 * time.Second})
			if err == nil || errors.Is(err, engine.ErrRejected) != c.refused {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAQuestionIsAskedAgain(t *testing.T) {
	d, _ := play(t, refusal("TooManyRequestsException"), hangUp, ok(`["cGxhbg=="]`))
	if plans, err := aws.Ask[[][]byte](t.Context(), d.Transport, "sweeper", aws.Message{Plans: true}); fmt.Sprintf("%s", plans) != "[plan]" {
		t.Errorf("got %s, %v", plans, err)
	}
}

func TestOnlyFailedEventsAreSentAgain(t *testing.T) {
	d, s := play(t, ok(`{"FailedEntryCount": 1, "Entries": [{"EventId": "1"}, {"ErrorCode": "ThrottlingException"}]}`), ok(`{"Entries": [{"EventId": "2"}]}`))
	must(t, d.Transport.Publish(t.Context(), engine.Notification{Recipe: "greet", Job: "2"}, hint))
	if again := s.requests[1]; strings.Contains(again, "greet") || !strings.Contains(again, `"acme_billing"`) {
		t.Errorf("sent again: %s", again)
	}
}

func TestRepeatsAndStaleTokensAreHarmless(t *testing.T) {
	d, s := play(t, refusal("ExecutionAlreadyExists"), refusal("TaskTimedOut"), refusal("InvalidToken"), refusal("TaskDoesNotExist"), refusal("AccessDeniedException"))
	must(t, d.Transport.Watch(t.Context(), engine.Watch{Notification: hint, Name: "w", Deadline: time.Date(2030, 1, 1, 0, 0, 0, 1, time.UTC)}))
	if !strings.Contains(s.requests[0], "2030-01-01T00:00:01Z") {
		t.Errorf("the deadline was not rounded up: %s", s.requests[0])
	}
	for range 3 {
		must(t, d.Transport.Signal(t.Context(), "token"))
	}
	if d.Transport.Signal(t.Context(), "token") == nil {
		t.Error("a denied signal was ignored")
	}
}

func TestNamesAreDistinctAndShort(t *testing.T) {
	seen := map[string]string{}
	long := strings.Repeat("a", 80)
	for _, stack := range []aws.Names{"a", "a-b"} {
		seen[stack.Sweeper()] = "the sweeper"
		for _, recipe := range []string{"c", "b-c", "b/c", "b_c", "B/c", "b.c", "_sweeper", "é", long, long + "b"} {
			name := stack.Function(recipe)
			if other, taken := seen[name]; taken || len(name)-len(stack) > 33 {
				t.Errorf("%s is too long, or names both %s and %s", name, recipe, other)
			}
			seen[name] = recipe
		}
	}
}
