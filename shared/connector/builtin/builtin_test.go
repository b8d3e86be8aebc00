package builtin_test

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/host/core"
	"github.com/tadka/tadka/shared/action"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// Each file in testdata is a transcript. Its first line is the connection, and a case has these lines:
//
//	# NAME [INPUTS]     an action or a poll, with its example's inputs unless given; or `test`
//	> REQUEST           generated
//	< STATUS [HEADER: VALUE |] BODY
//	= OUTPUT            generated
//
// TADKA_UPDATE=1 rewrites the generated lines. If TADKA_VALIDATOR_NAME is the URL of a mock that
// validates against the vendor's description, such as Prism, it must also accept each request.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	var allText string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		allText += string(data)
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			sections := strings.Split(string(data), "\n# ")
			actual := sections[0]
			for _, section := range sections[1:] {
				actual += "\n# " + runCase(t, strings.TrimSpace(sections[0]), section)
			}
			if os.Getenv("TADKA_UPDATE") != "" {
				if err := os.WriteFile(path, []byte(actual), 0o666); err != nil {
					t.Fatal(err)
				}
			} else if actual != string(data) {
				t.Errorf("the transcript differs:\n%s", actual)
			}
		})
	}
	catalog := host.Catalog()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(catalog.Actions)), slices.Collect(maps.Keys(catalog.Polls))) {
		isFromFile := host.RuntimeCatalog().Actions[name] == nil && host.RuntimeCatalog().Polls[name] == nil
		if isFromFile && !regexp.MustCompile(`\n# `+name+`\s`).MatchString(allText) {
			t.Errorf("%s has no case", name)
		}
	}
}

// newHarness returns a harness with every built-in connector.
func newHarness(t *testing.T) *Rig {
	harness := New(t)
	harness.Catalog = host.Catalog()
	return harness
}

// scriptedService answers with the responses of one case, and records the transcript.
type scriptedService struct {
	t                 *testing.T
	url, validatorURL string
	responses         []string
	transcript        strings.Builder
}

var (
	responseLine = regexp.MustCompile(`^< (\d+) ?(?:([\w-]+): (.*?) \| ?)?(.*)$`)
	// recordedHeaders are those that the connectors set.
	recordedHeaders = []string{"Authorization", "X-Shopify-Access-Token", "X-Api-Key", "Idempotency-Key"}
)

func (s *scriptedService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/token" {
		Reply(w, http.StatusOK, `{"access_token": "issued-token-1", "expires_in": 3600}`)
		return
	}
	body, _ := io.ReadAll(r.Body)
	address, _ := url.QueryUnescape(r.URL.RawQuery)
	line := strings.TrimSuffix(r.Method+" "+r.URL.EscapedPath()+"?"+address, "?")
	for _, name := range recordedHeaders {
		if content := r.Header.Get(name); content != "" {
			line += " [" + content + "]"
		}
	}
	fmt.Fprintln(&s.transcript, strings.TrimSpace("> "+line+" "+string(body)))
	if len(s.responses) == 0 {
		s.t.Errorf("%s has no response", line)
		w.WriteHeader(http.StatusTeapot)
		return
	}
	if s.validatorURL != "" && !strings.HasPrefix(r.URL.Path, "/external/") {
		s.validateRequest(r, body)
	}
	fmt.Fprintln(&s.transcript, s.responses[0])
	match := responseLine.FindStringSubmatch(strings.ReplaceAll(s.responses[0], "SERVER/", s.url+"/"))
	s.responses = s.responses[1:]
	if match[2] != "" {
		w.Header().Set(match[2], match[3])
	}
	status, _ := strconv.Atoi(match[1])
	Reply(w, status, match[4])
}

func (s *scriptedService) validateRequest(r *http.Request, body []byte) {
	request, _ := http.NewRequestWithContext(r.Context(), r.Method, s.validatorURL+r.RequestURI, bytes.NewReader(body))
	request.Header = r.Header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Error(err)
		return
	}
	defer response.Body.Close()
	if explanation, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusBadRequest {
		s.t.Errorf("the validator answered %s %s with %d: %.500s %.500s", r.Method, r.URL.Path, response.StatusCode, explanation, response.Header.Get("Sl-Violations"))
	}
}

// runCase returns section with its generated lines as they are now.
func runCase(t *testing.T, connection, section string) string {
	title, _, _ := strings.Cut(section, "\n")
	name, inputs, _ := strings.Cut(title, " ")
	kindName, _, _ := strings.Cut(connection, ":")
	service := &scriptedService{t: t, validatorURL: os.Getenv("TADKA_VALIDATOR_" + strings.ToUpper(kindName))}
	for line := range strings.SplitSeq(section, "\n") {
		if strings.HasPrefix(line, "< ") {
			service.responses = append(service.responses, line)
		}
	}
	service.url = Serve(t, service.ServeHTTP)
	decoded := compileCase(t, name, strings.ReplaceAll(inputs, "SERVER", service.url), strings.ReplaceAll(connection, "SERVER", service.url))
	output, err := runOperation(t, name, decoded)
	result := JSON(output)
	if failure, isTyped := errors.AsType[*action.Error](err); isTyped {
		result = failure.Type + " error: " + failure.Message
	} else if err != nil {
		result = "error: " + err.Error()
	}
	if len(service.responses) > 0 {
		t.Errorf("%s did not request %s, and gave %s", title, service.responses[0], result)
	}
	return strings.ReplaceAll(title+"\n"+service.transcript.String()+"= "+result+"\n", service.url, "SERVER")
}

// compileCase returns the plan as the smallest Lambda runtime decodes it.
func compileCase(t *testing.T, name, inputs, connection string) *plan.Plan {
	catalog := host.Catalog()
	operation, source := "http.request: {connection: service, url: /}", "trigger: function\nsteps:\n- %s"
	if poll := catalog.Polls[name]; poll != nil {
		operation, source = poll.Example, "steps: [stop]\ntrigger:\n  %s"
	} else if name != "test" {
		operation = catalog.Actions[name].Example
	}
	operation = regexp.MustCompile(`connection: \w+`).ReplaceAllString(operation, "connection: service")
	if inputs != "" {
		operation = name + ": {connection: service, " + inputs + "}"
	}
	project, diagnostics := recipe.Load(fstest.MapFS{
		recipe.ProjectFile:    {Data: []byte("name: acme\nconnections:\n  service:\n    " + connection)},
		recipe.File("sample"): {Data: fmt.Appendf(nil, source, strings.ReplaceAll(operation, "\n", "\n  "))},
	}, "", catalog)
	if len(diagnostics) > 0 {
		t.Fatal(name, diagnostics)
	}
	decoded, err := recipe.Decode(project.Plans["sample"].Encode(), core.NewCatalog())
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func runOperation(t *testing.T, name string, decoded *plan.Plan) (value.Value, error) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	keyFile := value.NewRecord().Set("client_email", value.String("robot@example.com")).Set("private_key", value.String(EncodeKey(t, key)))
	harness, declared := New(t).Secret("KEY_FILE", JSON(keyFile)).Secret("TOKEN", "sk_test_marker7c1f9e"), decoded.Connections["service"]
	harness.Catalog.Connections["service"] = declared.Kind
	call := harness.Open("service", JSON(declared.Settings)).Call
	if name == "test" {
		return nil, call.Connection.Test(t.Context())
	}
	if poll := decoded.Trigger.Poll; poll != nil {
		return readPoll(t, poll, call)
	}
	step := decoded.All[0].Do.(*plan.Action)
	names := Record(`{"job": {"id": "<job>", "recipe": "it's & more"}}`).Set("trigger", value.NewRecord().Set("file", value.FileOf("é 1.csv", "text/csv", []byte("a,b"))))
	inputs, err := step.Inputs.Eval(formula.Fixed{Names: names, At: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	harness.Catalog.Actions[name] = step.Spec
	return harness.Try(name, inputs.(*value.Record))
}

// readPoll returns the position and data of each item from the start of 2020, or from the beginning if sort is a number.
func readPoll(t *testing.T, poll *plan.Poll, call *action.Call) (value.Value, error) {
	call.Idempotent = true
	source, err := poll.Spec.Open(t.Context(), call, poll.Inputs)
	if err != nil {
		return nil, err
	}
	start, _ := source.Start(t.Context(), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), false)
	items, err := source.Read(t.Context(), start, 100)
	described := value.List{}
	for _, item := range items {
		_, mismatch := poll.Spec.Item.Conform(item.Data, time.UTC)
		err, described = cmp.Or(err, mismatch), append(described, value.List{item.Sort, item.Key, item.Data})
	}
	return described, err
}
