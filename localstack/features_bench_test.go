//go:build unix

package localstack

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/tadka/tadka/localstack/rig"
)

// featureHead starts each recipe of testdata/own/features.txtar.
const featureHead = `trigger: {api: {auth: none, timeout: 10m}}
steps:
  - set: {rows: '=(1..trigger.body.n).map { |id| {id: id, code: "code #{id}"} }'}`

// features have the smaller number of items, locally and on the emulator. The larger is ten times that.
var features = []struct {
	recipe                    string
	localCount, emulatorCount int
}{
	{"accumulation", 10_000, 10_000},
	{"requests", 300, 20},
	{"calls", 100, 10},
	{"fan-out", 1000, 10},
	{"keyed-fan-out", 300, 10},
	{"wait-for-each", 100, 2},
	{"topics", 100, 10},
	{"callbacks", 30, 5},
	{"tables", 10_000, 50},
	{"csv-zip-storage", 10_000, 10_000},
	{"excel", 10_000, 10_000},
	{"json", 10_000, 10_000},
	{"javascript", 10_000, 10_000},
}

// sendExpectingSuccess returns the response's body, and its job's id if it has one.
func sendExpectingSuccess(client *http.Client, method, url, body string) (responseBody, jobID string, _ error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return "", "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s answered %d: %.500s", method, url, response.StatusCode, content)
	}
	return string(content), response.Header.Get("Tadka-Job-Id"), err
}

// loadFeatureProject also starts the recipes' service, which replies to the callback in a request's url parameter.
func loadFeatureProject(b *testing.B, getClient func() *http.Client) files {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if callbackURL := r.URL.Query().Get("url"); callbackURL != "" {
			if _, _, err := sendExpectingSuccess(getClient(), http.MethodPost, callbackURL, `{"n":1}`); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		}
	}))
	b.Cleanup(service.Close)
	return ownProject(b, "features", "$SERVICE", service.URL, "$HEAD", featureHead)
}

// callFeature runs recipe for itemCount items through its API, and returns the job's id.
func callFeature(b *testing.B, client *http.Client, gatewayURL, recipe string, itemCount int) string {
	body := fmt.Sprintf(`{"n":%d}`, itemCount)
	response, jobID, err := sendExpectingSuccess(client, http.MethodPost, gatewayURL+"/api/"+recipe, body)
	must(b, err)
	equal(b, "the result", strings.TrimSpace(response), body)
	return jobID
}

func runForOutput(b *testing.B, command *exec.Cmd) string {
	var errorOutput strings.Builder
	command.Stderr = &errorOutput
	output, err := command.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%.1000s%s", command, err, output, &errorOutput)
	}
	return string(output)
}

// BenchmarkLocalFeatures times the built binary: a job through the API of `tadka serve`,
// that job's console page and `jobs show`, and `tadka run` with no server.
func BenchmarkLocalFeatures(b *testing.B) {
	must(b, buildCommand())
	project := loadFeatureProject(b, func() *http.Client { return http.DefaultClient })
	served, unserved := &laptop{dir: b.TempDir()}, &laptop{dir: b.TempDir()}
	must(b, project.write(served.dir))
	must(b, project.write(unserved.dir))
	served.serve(b)
	defer served.stopServer()
	for _, feature := range features {
		for _, itemCount := range []int{feature.localCount, 10 * feature.localCount} {
			b.Run(fmt.Sprint(feature.recipe, "/", itemCount), func(b *testing.B) {
				var jobID string
				runBenchmark(b, "http", func(b *testing.B) { jobID = callFeature(b, http.DefaultClient, served.url, feature.recipe, itemCount) })
				if jobID == "" { // the command line excluded that benchmark
					jobID = callFeature(b, http.DefaultClient, served.url, feature.recipe, itemCount)
				}
				runBenchmark(b, "console", func(b *testing.B) {
					page, _, err := sendExpectingSuccess(http.DefaultClient, http.MethodGet, served.url+"/jobs/"+jobID, "")
					must(b, err)
					contains(b, page, "succeeded")
				})
				runBenchmark(b, "show", func(b *testing.B) {
					contains(b, runForOutput(b, served.command(b.Context(), "jobs", "show", jobID)), "succeeded")
				})
				runner := unserved
				if feature.recipe == "callbacks" { // only a server accepts replies
					runner = served
				}
				runBenchmark(b, "run", func(b *testing.B) {
					command := runner.command(b.Context(), "run", feature.recipe, "--input", "-", "--json")
					command.Stdin = strings.NewReader(fmt.Sprintf(`{"body":{"n":%d}}`, itemCount))
					equal(b, "the result", parse(runForOutput(b, command)).text("result.n"), itemCount)
				})
			})
		}
	}
}

func runBenchmark(b *testing.B, name string, operation func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			operation(b)
		}
	})
}

// BenchmarkLambdaFeatures times the Lambda runtime on the emulator, whose own
// requests are most of that time. It also reports the AWS calls that a job makes.
func BenchmarkLambdaFeatures(b *testing.B) {
	var stack *cloud
	stack, err := deployStack("features", loadFeatureProject(b, func() *http.Client { return stack.NewHTTPClient() }), nil)
	rig.Require(b, err)
	for _, feature := range features {
		callFeature(b, stack.NewHTTPClient(), stack.gateway(), feature.recipe, feature.emulatorCount) // starts its functions
		for _, itemCount := range []int{feature.emulatorCount, 10 * feature.emulatorCount} {
			b.Run(fmt.Sprint(feature.recipe, "/", itemCount), func(b *testing.B) {
				initialCallCount := len(stack.Calls())
				for b.Loop() {
					callFeature(b, stack.NewHTTPClient(), stack.gateway(), feature.recipe, itemCount)
				}
				b.ReportMetric(float64(len(stack.Calls())-initialCallCount)/float64(b.N), "aws-calls/op")
			})
		}
	}
}
