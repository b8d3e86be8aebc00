//go:build unix

package localstack

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const snowflakeHandle = "statement-1"

// newUpgradeHost returns a local host that runs program on the fixture's project.
// Its server is not started. isStatementFinished configures the Snowflake mock.
func newUpgradeHost(t *testing.T, program string, isStatementFinished bool) *host {
	project, err := archives(upgradeProjectPath, strings.NewReplacer())
	must(t, err)
	local := &laptop{dir: t.TempDir(), program: program}
	must(t, project.write(local.dir))
	t.Cleanup(func() {
		local.crash(t, "")
		if t.Failed() {
			t.Logf("log of tadka serve:\n%s", local.log())
		}
	})
	h := newHost(t, local)
	effectsURL, err := localEffects()
	must(t, err)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	local.env = []string{
		"EFFECTS_URL=" + effectsURL + h.effect("").path,
		"SNOWFLAKE_KEY=" + string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"HTTP_PROXY=" + startSnowflakeMock(h, isStatementFinished), "NO_PROXY=", "no_proxy=",
	}
	return h
}

// startSnowflakeMock returns the URL of a mock with one statement. Each
// submission is recorded as the request pending-action/submit.
func startSnowflakeMock(h *host, isStatementFinished bool) string {
	const statementsPath = "/api/v2/statements"
	writeStatus := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !isStatementFinished {
			w.WriteHeader(http.StatusAccepted)
			fmt.Fprintf(w, `{"statementHandle": %q}`, snowflakeHandle)
			return
		}
		fmt.Fprintf(w, `{"statementHandle": %q, "resultSetMetaData": {"rowType": [{"name": "REGION", "type": "text"}]}, "data": [["north"]]}`, snowflakeHandle)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+statementsPath+"/"+snowflakeHandle, writeStatus)
	mux.HandleFunc("POST "+statementsPath, func(w http.ResponseWriter, r *http.Request) {
		h.effect("pending-action/submit").serve(httptest.NewRecorder(), r)
		writeStatus(w, r)
	})
	server := httptest.NewServer(mux)
	h.t.Cleanup(server.Close)
	return server.URL
}

// getRequests returns the requests that the effects server has received from h.
func (h *host) getRequests() requestLog {
	log := requestLog{}
	prefix := h.effect("").path
	for key := range effects.Range {
		path, hasPrefix := strings.CutPrefix(key.(string), prefix)
		if !hasPrefix {
			continue
		}
		for _, received := range h.effect(path).all() {
			log[path] = append(log[path], recordedRequest{received.header.Get("Idempotency-Key"), received.body.value})
		}
	}
	return log
}

// formatNames returns the second segment of each request's path under caseName, sorted and space-separated.
func (log requestLog) formatNames(caseName string) string {
	var names []string
	for _, path := range slices.Sorted(maps.Keys(log)) {
		name, hasPrefix := strings.CutPrefix(path, caseName+"/")
		if hasPrefix {
			names = append(names, slices.Repeat([]string{name}, len(log[path]))...)
		}
	}
	return strings.Join(names, " ")
}

// showJob returns the output of `jobs show --json`, which must exit with status 0.
func (h *host) showJob(id string, flags ...string) data {
	h.t.Helper()
	result := h.try("", append([]string{"jobs", "show", id, "--json"}, flags...)...)
	if result.status != 0 {
		h.t.Fatalf("jobs show %s %s exited with status %d: %s", id, flags, result.status, result.err)
	}
	return parse(result.out)
}

// listJobs returns the output of `jobs list --json`, with no effective limit.
func (h *host) listJobs(flags ...string) data {
	h.t.Helper()
	return h.tadka(append([]string{"jobs", "list", "--limit", "1000"}, flags...)...)
}

// waitForJobEnd returns the job once it has a terminal status.
func (h *host) waitForJobEnd(id string) (job data) {
	h.t.Helper()
	eventually(h.t, "job "+id+" has ended", func() bool {
		job = h.showJob(id)
		return job.at("ended_at").value != nil
	})
	return job
}

// getJobHistory returns what `jobs show` displays for each attempt of a job.
func (h *host) getJobHistory(id string) jobHistory {
	h.t.Helper()
	job := h.showJob(id)
	attemptCount, err := strconv.Atoi(job.text("attempt"))
	must(h.t, err)
	history := jobHistory{Recipe: job.text("recipe"), Status: job.text("status")}
	for attempt := 1; attempt <= attemptCount; attempt++ {
		steps := h.showJob(id, "--attempt", strconv.Itoa(attempt)).at("steps")
		names := steps.each("step")
		for index, status := range steps.each("status") {
			names[index] += ": " + status
		}
		history.Attempts = append(history.Attempts, strings.Join(names, ", "))
	}
	return history
}
