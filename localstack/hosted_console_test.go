//go:build unix

package localstack

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/console/oidctest"
	runtimehost "github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/sam"
	"github.com/tadka/tadka/localstack/rig"
	"github.com/tadka/tadka/shared/job"
)

// consoleClient sends a browser's requests to a console.
type consoleClient struct {
	*http.Client
	t       *testing.T
	baseURL string
}

// send posts form, or with a nil form gets path. It follows redirects, and returns the last response's headers and body.
func (c consoleClient) send(path string, form url.Values, expectedStatus int) (http.Header, string) {
	c.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.baseURL+path, strings.NewReader(form.Encode()))
	must(c.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := c.Do(request)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	if response.StatusCode != expectedStatus {
		c.t.Fatalf("%s %s returned %d, expected %d: %.6000s", method, path, response.StatusCode, expectedStatus, body)
	}
	return response.Header, string(body)
}

func (c consoleClient) getBody(path string, expectedStatus int) string {
	c.t.Helper()
	_, body := c.send(path, nil, expectedStatus)
	return body
}

// startTLSProxy gives a function URL of the rig what it has on AWS: TLS and a host of its own.
func startTLSProxy(t *testing.T, functionURL string) *httptest.Server {
	target, err := url.Parse(functionURL)
	must(t, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(proxy.Close)
	return proxy
}

// The subtests share one stack, and each recorded call is checked against its caller's policy.
func TestConsoleOfAStack(t *testing.T) {
	t.Parallel()
	requireRig(t)
	largeText := strings.Repeat("0123456789", 700_000) // above Lambda's response limit
	var reservationCount atomic.Int64
	var rejectsInvoices atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/reserve" {
			reservationCount.Add(1)
			_, _ = io.WriteString(w, `{"manifest": "`+largeText+`"}`)
			return
		}
		if rejectsInvoices.Load() {
			w.WriteHeader(http.StatusConflict)
		}
		_, _ = io.WriteString(w, `{"period": "closed"}`)
	}))
	t.Cleanup(service.Close)
	provider := oidctest.StartProvider(t)
	must(t, goBuild(sam.FormatBootstrapName(runtimehost.VariantConsole, runtime.GOARCH), "../infra/cmd/bootstrap/console", "GOOS=linux", "CGO_ENABLED=0"))
	project := ownProject(t, "hosted", "$SERVICE", service.URL, "$ISSUER", provider.Issuer(), "$CLIENT", provider.ClientID)
	stack, err := deployStack("hosted", project, map[string]string{"OIDC_SECRET": provider.ClientSecret})
	rig.Require(t, err)

	checkJobs := func(t *testing.T, h *host, client consoleClient, expectedUser string) {
		rejectsInvoices.Store(true)
		reservationCount.Store(0)
		id := parse(h.try("", "run", "order", "--json").out).text("id")
		h.await(id, job.Failed)
		contains(t, client.getBody("/jobs/"+id, http.StatusOK), "invoice", "409", "closed")
		contains(t, client.getBody("/jobs/"+id+"/logs?download=1", http.StatusOK), "Ended as failed")
		header, download := client.send("/jobs/"+id+"/data?step=reserve&part=output", nil, http.StatusOK)
		contains(t, header.Get("Content-Disposition"), "attachment", id)
		equal(t, "whether the download is complete", parse(download).text("body.manifest") == largeText, true)

		rejectsInvoices.Store(false)
		client.send("/jobs/act", url.Values{"do": {"restart"}, "id": {id}, "back": {"/jobs"}}, http.StatusOK)
		h.has(h.ended(id, job.Succeeded), fields{"attempt": 2})
		equal(t, "the number of reservations", reservationCount.Load(), 1)
		h.has(h.tadka("audit", "order"), fields{"0.action": "restart", "0.user": expectedUser, "0.interface": "console", "0.jobs.0": id})

		expiredID := h.run("fleeting", nil).text("id")
		h.expired(expiredID)
		contains(t, client.getBody("/jobs/"+expiredID, http.StatusNotFound), "No data")
	}

	t.Run("command", func(t *testing.T) {
		h := stack.host(t)
		checkJobs(t, h, consoleClient{http.DefaultClient, t, h.console()}, "tester")
	})
	t.Run("template", func(t *testing.T) { rig.Require(t, rig.Lint(t.Context(), stack.template)) })
	t.Run("hosted", func(t *testing.T) {
		h, proxy := stack.host(t), startTLSProxy(t, stack.outputs[aws.OutputConsoleURL])
		signIn := func(email string, groups ...string) consoleClient {
			client, status, body := oidctest.SignIn(t, provider, proxy.Client().Transport, proxy.URL, oidctest.NewUser(email, groups...))
			equal(t, "the status after sign-in", status, http.StatusOK)
			contains(t, body, email)
			return consoleClient{client, t, proxy.URL}
		}
		contains(t, consoleClient{proxy.Client(), t, proxy.URL}.getBody("/jobs", http.StatusUnauthorized), "Sign in")
		viewer, operator := signIn("viewer@example.com"), signIn("operator@example.com", "support")
		contains(t, viewer.getBody("/recipes/order", http.StatusOK), "reserve", "invoice")
		viewer.send("/control", url.Values{"do": {"pause"}}, http.StatusForbidden)
		checkJobs(t, h, operator, "operator@example.com")

		proxyURL, err := url.Parse(proxy.URL)
		must(t, err)
		cookies := operator.Jar.Cookies(proxyURL)
		equal(t, "the session's cookie", cookies[0].Name, "__Host-tadka_console")
		operator.send("/sign-out", url.Values{}, http.StatusUnauthorized)
		operator.Jar.SetCookies(proxyURL, cookies)
		operator.getBody("/jobs", http.StatusUnauthorized)

		function := stack.names.Console()
		for _, need := range []rig.Need{
			{Action: "lambda:InvokeFunction", Resource: "arn:aws:lambda:us-east-1:123456789012:function:" + stack.names.Sweeper()},
			{Action: "secretsmanager:GetSecretValue", Resource: "arn:aws:secretsmanager:us-east-1:123456789012:secret:tadka/hosted/sandbox/OTHER-abcdef"},
			{Action: "dynamodb:DeleteItem", Resource: "arn:aws:dynamodb:us-east-1:123456789012:table/" + stack.outputs[aws.SettingTable], PartitionKey: "audit"},
		} {
			equal(t, "whether the console's role allows "+need.Action, stack.stack.Allows(function, need), false)
		}
	})
}
