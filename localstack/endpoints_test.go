//go:build unix

package localstack

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"hash"
	"mime/multipart"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/tadka/tadka/shared/job"
)

const post = http.MethodPost

var bearer = []string{"Authorization", "Bearer " + secrets["API_TOKEN"]}

func TestAPIReadsEachKindOfBodyAndItsPath(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		const path = "/api/inspect/orders/a%2Fb%20c?page=2"
		h.has(h.send(http.MethodPut, path, `{"total": 12345678901234567890.10}`, "X-Trace", "t1").body, fields{
			"body.total": "12345678901234567890.10", "path.kind": "orders", "path.id": "a/b c", "query.page": 2, "headers.x-trace": "t1", "method": "PUT",
		})
		h.has(h.send(post, path, "name=Zo%C3%AB&city=a+b", "Content-Type", "application/x-www-form-urlencoded").body, fields{"body.name": "Zoë", "body.city": "a b"})
		h.has(h.send(post, path, "{not JSON", "Content-Type", "text/plain").body, fields{"body": "{not JSON"})
		equal(t, "malformed JSON", h.send(post, path, "{not JSON").status, http.StatusBadRequest)
		equal(t, "another method", h.send(http.MethodGet, path, "").status, http.StatusMethodNotAllowed)
		equal(t, "another path", h.send(post, "/api/inspect/orders", "").status, http.StatusNotFound)
	})
}

func TestRespondSetsTheReplyAndFilesKeepTheirBytes(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		content := strings.Repeat("\x00\xff\xfe\r\n", 20_000)
		var form bytes.Buffer
		parts := multipart.NewWriter(&form)
		part, err := parts.CreateFormFile("sheet", "prices.bin")
		must(t, err)
		fmt.Fprint(part, content)
		must(t, parts.Close())
		for kind, c := range map[string][2]string{"binary": {content, "application/pdf"}, "multipart": {form.String(), parts.FormDataContentType()}} {
			r := h.send(post, "/api/upload?kind="+kind, c[0], "Content-Type", c[1])
			equal(t, "the status", r.status, http.StatusCreated)
			equal(t, "the header", r.header.Get("X-Kind"), kind)
			if r.raw != content {
				t.Errorf("a %s body came back as %d other bytes: %.200q", kind, len(r.raw), r.raw)
			}
		}
	})
}

func TestAPIChecksItsTokenAndSchemaAndReportsFailure(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		order := func(quantity any, headers ...string) reply {
			return h.send(post, "/api/order", h.event(fields{"quantity": quantity}), headers...)
		}
		equal(t, "no token", order(1).status, http.StatusUnauthorized)
		equal(t, "a wrong token", order(1, "Authorization", "Bearer guess").status, http.StatusUnauthorized)
		mistyped := order("two", bearer...)
		equal(t, "a mistyped field", mistyped.status, http.StatusBadRequest)
		contains(t, mistyped.raw, "quantity")
		failed := order(101, bearer...)
		equal(t, "a failed job", failed.status, http.StatusInternalServerError)
		h.has(failed.body, fields{"error.message": "Too many"})

		good := order(2, bearer...)
		h.has(good.body, fields{"quantity": 2, "headers.authorization": nil})
		h.has(h.tadka("jobs", "show", good.header.Get("Tadka-Job-Id")), fields{"triggered_by.kind": "api", "status": "succeeded"})
		h.counts(map[string]int{"order": 1})
	})
}

func TestSlowAPIGivesAURLToAskAgain(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		release := h.effect("slow").hold(t)
		first := h.send(post, "/api/slow-answer", h.event(nil), bearer...)
		equal(t, "the status", first.status, http.StatusAccepted)
		again := first.header.Get("Location")
		contains(t, first.body.at("url"), again, first.body.text("job_id"))
		equal(t, "asking early", h.send(http.MethodGet, again, "", bearer...).status, http.StatusAccepted)
		release()
		h.await(first.body.text("job_id"), job.Succeeded)
		equal(t, "asking with no token", h.send(http.MethodGet, again, "").status, http.StatusUnauthorized)
		h.has(h.send(http.MethodGet, again, "", bearer...).body, fields{"done": true})
		h.counts(map[string]int{"slow": 1})
	})
}

func TestWebhookAuthStyles(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		body, key, now := h.event(nil), secrets["SIGNING_KEY"], time.Now().Unix()
		sign := func(algorithm func() hash.Hash, key, format string, args ...any) []byte {
			mac := hmac.New(algorithm, []byte(key))
			fmt.Fprintf(mac, format, args...)
			return mac.Sum(nil)
		}
		github := func(key string) []string {
			return []string{"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(sha256.New, key, "%s", body))}
		}
		stripe := func(key string, at int64) []string {
			return []string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=00,v1=%x", at, sign(sha256.New, key, "%d.%s", at, body))}
		}
		slack := func(key string, at int64) []string {
			return []string{"X-Slack-Request-Timestamp", fmt.Sprint(at), "X-Slack-Signature", fmt.Sprintf("v0=%x", sign(sha256.New, key, "v0:%d:%s", at, body))}
		}
		custom := func(key string) []string {
			return []string{"X-Signature", base64.StdEncoding.EncodeToString(sign(sha512.New, key, "%s", body))}
		}
		// The first headers of each style are right.
		for style, headers := range map[string][][]string{
			"header": {{"X-Shop-Token", secrets["API_TOKEN"]}, {"X-Shop-Token", "guess"}, bearer},
			"github": {github(key), github("other"), nil},
			"stripe": {stripe(key, now), stripe("other", now), stripe(key, now-3600)},
			"slack":  {slack(key, now), slack("other", now), slack(key, now-3600)},
			"custom": {custom(key), custom("other")},
		} {
			for _, wrong := range headers[1:] {
				equal(t, fmt.Sprint(style, wrong), h.send(post, "/hooks/auth/"+style, body, wrong...).status, http.StatusUnauthorized)
			}
			right := h.send(post, "/hooks/auth/"+style, body, headers[0]...)
			if right.status != http.StatusAccepted {
				t.Fatalf("%s answered %d: %s", style, right.status, right.raw)
			}
			h.await(right.body.text("job_id"), job.Succeeded)
			h.counts(map[string]int{style: 1})
		}
		equal(t, "an endpoint whose secret is not set", h.send(post, "/hooks/auth/closed", body, "Authorization", "Bearer ").status, http.StatusServiceUnavailable)
		h.counts(map[string]int{"closed": 0})
	})
}

func TestPitfall54OneDeliveryMakesOneJob(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		body := h.event(fields{"kind": "push"})
		deliver := func(id string) string {
			r, err := h.trySend(post, "/hooks/delivery", body, "X-Delivery", h.key+id)
			if err != nil || r.status != http.StatusAccepted {
				t.Errorf("got %d %s, %v", r.status, r.raw, err)
			}
			return r.body.text("job_id")
		}
		var together sync.WaitGroup
		var first, second string
		together.Go(func() { first = deliver("a") })
		together.Go(func() { second = deliver("a") })
		together.Wait()
		if h.status(first) == "" {
			t.Error("the delivery was acknowledged before it was stored")
		}
		h.has(h.ended(first, job.Succeeded), fields{"id": second, "triggered_by.kind": "webhook", "triggered_by.name": h.key + "a"})
		if h.local != nil {
			h.restart("delivery", first)
		}
		equal(t, "the job of a late redelivery", deliver("a"), first)
		h.await(deliver("b"), job.Succeeded)

		filtered := h.send(post, "/hooks/delivery", h.event(fields{"kind": "ping"}), "X-Delivery", h.key+"c")
		h.has(filtered.body, fields{"status": "filtered", "job_id": nil})
		h.counts(map[string]int{"delivered": 2})
	})
}

// A laptop has no bus, so there a person gives the event.
func TestEventTrigger(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		detail := func(total int) string { return h.event(fields{"total": total}) }
		cause := "user"
		if h.aws == nil {
			h.piped(`{"source": "shop", "detail-type": "Order placed", "detail": `+detail(25)+`}`, "run", "on-order", "--input", "-")
		} else {
			cause = "event"
			_, err := eventbridge.NewFromConfig(h.aws.Config()).PutEvents(t.Context(), &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{
				{Source: new("shop"), DetailType: new("Order cancelled"), Detail: new(detail(99))},
				{Source: new("shop"), DetailType: new("Order placed"), Detail: new(detail(5))},
				{Source: new("shop"), DetailType: new("Order placed"), Detail: new(detail(25))},
			}})
			must(t, err)
		}
		h.has(h.ended(h.effect("order").await(t, 1).body.text("job"), job.Succeeded), fields{"triggered_by.kind": cause})
		equal(t, "the totals", h.effect("order").sent("total"), "[25]")
	})
}
