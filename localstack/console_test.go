//go:build unix

package localstack

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"github.com/tadka/tadka/infra/console/browsertest"
	"github.com/tadka/tadka/shared/job"
)

// console starts `tadka console`, and returns the address that it prints.
func (h *host) console() string {
	cmd := h.command(h.t.Context(), "console", "--listen", "127.0.0.1:0")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	h.t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
	url, err := bufio.NewReader(out).ReadString('\n')
	must(h.t, err)
	return strings.TrimSpace(url)
}

func TestConsoleRunsInspectsAndRestartsAJobInChromium(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		b, url := browsertest.Open(t), h.console()
		h.effect("order-2").fail(1)
		b.Go(url + "/?q=two-steps")
		b.Sees("#recipe-two-steps", "Called by", "fan-out")
		b.Click("[href='/run/two-steps']")
		b.Type("[name=event]", h.event(fields{"name": "order"}))
		b.Click("#run")
		b.Sees("#status", "Failed")
		b.Sees("[data-step=first]", "Succeeded")
		b.Sees("#panel", "second", "422", "effects")
		if h.aws != nil {
			b.Sees("#panel a[href*='console.aws.amazon.com/cloudwatch']")
		}

		b.Click("#restart")
		b.Click("[value=restart]")
		b.Sees("#status", "Succeeded")
		h.has(h.ended(b.Eval(`location.pathname.split("/")[2]`), job.Succeeded), fields{"attempt": 2, "triggered_by.name": "tester"})
		h.counts(map[string]int{"order-1": 1, "order-2": 2})
	})
}

func TestServeHasTheConsoleAndGuardsNothingElse(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	for path, want := range map[string]int{"/": 403, "/jobs": 403, "/healthz": 200, "/metrics": 200} {
		equal(t, path, h.send("GET", path, "").status, 200)
		equal(t, path+" through a proxy", h.send("GET", path, "", "X-Forwarded-For", "192.0.2.1").status, want)
	}
	equal(t, "a webhook from another site", h.send("POST", "/hooks/fan-out", h.event(fields{"names": []string{}}), "Sec-Fetch-Site", "cross-site").status, 202)

	for command, remedy := range map[string]string{"serve": "--no-console", "console": "needs a token"} {
		o := h.try("", command, "--listen", "0.0.0.0:0")
		equal(t, "the exit status", o.status, 2)
		contains(t, o.err, "TADKA_CONSOLE_TOKEN", remedy)
	}
}
