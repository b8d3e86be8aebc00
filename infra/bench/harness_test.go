package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/store"
)

const api = "trigger: {api: {auth: none, timeout: 10m}}\n"

func fanOut(child string) string {
	return api + `steps:
- foreach: =(0...trigger.body.n).to_a
  as: i
  steps: [{id: calls, call_async: ` + child + `, with: {n: =i}}]
- {id: done, wait: [calls]}
- return:
    n: =done.results.sum { |call| call.result.n } - trigger.body.n * (trigger.body.n - 1) / 2
`
}

const addOne = `trigger: {function: {parameters: {n: integer}, result: {n: integer}}}
steps: [{set: {n: =trigger.n + 1}, checkpoint: true}, {return: {n: =vars.n}}]
`

// Each recipe of an API returns the n that it was given, having worked for it.
var recipes = map[string]string{
	"add-one":       addOne,
	"limited":       addOne + "concurrency: 25\n",
	"brief":         addOne + "retention: 1s\n",
	"call":          api + "steps: [{id: c, call: add-one, with: {n: =trigger.body.n - 1}}, {return: {n: =c.n}}]",
	"ten-steps":     api + "steps:\n- set: {n: =trigger.body.n - 10}\n" + strings.Repeat("- {set: {n: =vars.n + 1}, checkpoint: true}\n", 10) + "- return: {n: =vars.n}",
	"fan-out":       fanOut("add-one"),
	"fan-out-queue": fanOut("limited"),
	"fan-out-brief": fanOut("brief"),
	"effects": api + `steps:
- set: {n: 0}
- {while: =vars.n < trigger.body.n, steps: [{set: {n: =vars.n + 1}, checkpoint: true}]}
- {if: =trigger.body.fail, then: [{fail: as asked}]}
- return: {n: =vars.n}`,
	"requests": api + `steps:
- {id: first, http.request: {connection: service, method: POST, url: "/increment/${trigger.body.n - 3}"}}
- {id: second, http.request: {connection: service, method: POST, url: "/increment/${first.body.n}"}}
- {id: third, http.request: {connection: service, method: POST, url: "/increment/${second.body.n}"}}
- return: {n: =third.body.n}`,
	"appends": api + `steps:
- {foreach: =(0...trigger.body.n).to_a, as: i, steps: [{append: {rows: {id: =i, name: "row ${i}"}}}]}
- return: {n: =vars.rows.size}`,
}

type server struct {
	*ops.Ops
	store  store.Store
	url    string
	client *http.Client
}

func serve(b *testing.B) *server {
	return serveProject(b, "connections: {service: {http: {base_url: '"+startIncrementService(b)+"'}}}\n", recipes)
}

// startIncrementService returns the URL of a server that answers /increment/N with {"n": N+1}.
func startIncrementService(b *testing.B) string {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, err := strconv.Atoi(path.Base(r.URL.Path))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"n":%d}`, n+1)
	}))
	b.Cleanup(service.Close)
	return service.URL
}

func serveProject(b *testing.B, settings string, recipes map[string]string) *server {
	b.Helper()
	files := fstest.MapFS{recipe.ProjectFile: {Data: []byte("name: bench\n" + settings)}}
	for name, text := range recipes {
		files[recipe.File(name)] = &fstest.MapFile{Data: []byte(text)}
	}
	project, findings := recipe.Load(files, "", host.Catalog())
	if findings.HasErrors() {
		b.Fatal(findings)
	}
	dir := b.TempDir()
	h, err := local.Open(local.Options{Dir: dir, Environment: "sandbox", Role: local.Server, Assemble: func(config engine.Config) *engine.Components {
		return host.Assemble(config, secret.Local(dir, "sandbox"))
	}})
	check(b, err)
	h.Engine.Client.Deploy(project.All()...)
	h.Start()
	listener := httptest.NewServer(gateway.New(h.Engine))
	b.Cleanup(func() {
		listener.Close()
		check(b, h.Close(context.Background()))
	})
	return &server{ops.New(h.Engine, ""), h.Engine.Config.Store, listener.URL, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// post returns an API's reply, and its job's id.
func (s *server) post(name, body string) (reply, id string, err error) {
	response, err := s.client.Post(s.url+gateway.APIPath+name, "application/json", strings.NewReader(body))
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(data)), response.Header.Get("Tadka-Job-Id"), err
}

func (s *server) call(name string, n int) error {
	body := fmt.Sprintf(`{"n":%d}`, n)
	reply, _, err := s.post(name, body)
	if err == nil && reply != body {
		return fmt.Errorf("%s answered %s to %s", name, reply, body)
	}
	return err
}

const inFlight = 64

// rate runs b.N jobs, inFlight at a time.
func (s *server) rate(b *testing.B, name string) {
	var next atomic.Int64
	var callers sync.WaitGroup
	b.ResetTimer()
	for range inFlight {
		callers.Go(func() {
			for n := int(next.Add(1)); n <= b.N && !b.Failed(); n = int(next.Add(1)) {
				if err := s.call(name, n); err != nil {
					b.Error(err)
				}
			}
		})
	}
	callers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
}
