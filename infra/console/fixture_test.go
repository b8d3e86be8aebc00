package console_test

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

const (
	private = "ninety-thousand"
	markup  = `</pre></textarea>"'><img src=x id=injected><script>window.injected=1</script>`
)

// site is a console on a real local engine, and the service that its recipes call.
type site struct {
	*ops.Ops
	t   testing.TB
	url string
	// files are those of the project.
	files fstest.MapFS
	// down makes the service refuse invoices.
	down         atomic.Bool
	reservations atomic.Int64
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) service(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/salary":
		fmt.Fprintf(w, `{"private": %q}`, private)
	case r.URL.Path == "/reservations":
		fmt.Fprintf(w, `{"reservation": %d}`, s.reservations.Add(1))
	case r.URL.Path == "/report.pdf":
		w.Header().Set("Content-Type", "application/pdf")
		fmt.Fprint(w, pdfContent)
	case r.URL.Path == "/slow":
		time.Sleep(500 * time.Millisecond)
	case r.URL.Path == "/create/4" || r.URL.Path == "/undo/2":
		w.WriteHeader(http.StatusInternalServerError)
	case r.URL.Path == "/disconnect":
		panic(http.ErrAbortHandler)
	case s.down.Load():
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"error": "period_closed"}`)
	default:
		fmt.Fprint(w, `{"number": "INV-7"}`)
	}
}

func longRecipe() string {
	text := "description: Two hundred steps\ntrigger: function\nsteps:\n"
	for i := range 40 {
		text += fmt.Sprintf(`  - {id: total_%[1]d, set: {n: %[1]d}}
  - if: =vars.n != 27
    then:
      - log: Batch %[1]d is in order
    else:
      - {id: stop_%[1]d, fail: Batch %[1]d is out of order}
  - {id: a_step_with_a_rather_long_name_%[1]d, log: done}
`, i)
	}
	return text
}

// open serves testdata/project.txtar. Each change is made before the console is.
func open(t testing.TB, changes ...func(*console.Options)) *site {
	s := &site{t: t}
	service := httptest.NewServer(http.HandlerFunc(s.service))
	t.Cleanup(service.Close)
	archive, err := txtar.ParseFile("testdata/project.txtar")
	must(t, err)
	files := fstest.MapFS{recipe.File("long"): {Data: []byte(longRecipe())}}
	for _, file := range archive.Files {
		files[file.Name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(file.Data), "$SERVICE", service.URL))}
	}
	project, findings := recipe.Load(files, "", host.Catalog())
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	s.files = files
	dir := t.TempDir()
	h, err := local.Open(local.Options{Dir: dir, Environment: project.Environment, Role: local.Server, Assemble: func(config engine.Config) *engine.Components {
		config.Log = slog.New(slog.DiscardHandler)
		return host.Assemble(config, secret.Local(dir, project.Environment))
	}})
	must(t, err)
	t.Cleanup(func() { must(t, h.Close(context.Background())) })
	var plans []*plan.Plan
	for _, name := range project.Names() {
		plans = append(plans, project.Plans[name])
	}
	h.Engine.Client.Deploy(plans...)
	h.Start()
	s.Ops = ops.New(h.Engine, "operator")

	server := httptest.NewUnstartedServer(nil)
	options := console.Options{Ops: s.Ops, Project: project.Name, Environment: project.Environment, Address: server.Listener.Addr()}
	for _, change := range changes {
		change(&options)
	}
	server.Config.Handler, err = console.New(options)
	must(t, err)
	server.Start()
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// run starts a job, and waits until it has a status.
func (s *site) run(name, input string, want job.Status) string {
	s.t.Helper()
	j, err := s.Run(s.t.Context(), name, func(value.Blobs) (value.Value, error) { return value.ParseJSON([]byte(input)) })
	must(s.t, err)
	s.await(j.ID, want)
	return j.ID
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("gave up waiting until", what)
		}
	}
}

func (s *site) job(id string) *job.Job {
	s.t.Helper()
	j, err := s.Client.GetJob(s.t.Context(), id)
	must(s.t, err)
	return j
}

func (s *site) await(id string, want job.Status) {
	s.t.Helper()
	s.eventually(fmt.Sprint("job ", id, " is ", want), func() bool {
		j := s.job(id)
		if j.Status != want && j.Status.Ended() {
			s.t.Fatalf("job %s is %s, not %s: %+v", id, j.Status, want, j.Failure)
		}
		return j.Status == want
	})
}

func order(number string) string {
	return fmt.Sprintf(`{"order": %q, "lines": [{"sku": "pan", "price": 24.50, "quantity": 2}, {"sku": "ladle", "price": 8, "quantity": 1}]}`, number)
}

func (s *site) failedOrder(number string) string {
	s.down.Store(true)
	defer s.down.Store(false)
	return s.run("fulfil-order", order(number), job.Failed)
}

// accounts is an event for billing/close-books. Every fiftieth fails, and the slow one never ends.
func accounts(count, slow int) string {
	numbers := make([]string, count)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i)
	}
	return fmt.Sprintf(`{"accounts": [%s], "slow": %d}`, strings.Join(numbers, ","), slow)
}

func messages(text string) string {
	return fmt.Sprintf(`{"source": %q, "messages": [{"type": "customer", "id": 1, "name": %[1]q}, {"type": "lead"}, {"type": "complaint", "text": %[1]q}]}`, text)
}

type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// send follows no redirect. Headers are given as names and values.
func (s *site) send(method, path, body string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return reply{s.t, response.StatusCode, response.Header, string(text)}
}

func (s *site) get(path string) reply {
	s.t.Helper()
	return s.send(http.MethodGet, path, "").is(http.StatusOK)
}

func (s *site) post(path string, form url.Values) reply {
	s.t.Helper()
	return s.send(http.MethodPost, path, form.Encode())
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got the status %d, want %d: %.1000s", r.status, status, r.text())
	}
	return r
}

var tags = regexp.MustCompile(`<[^>]*>`)

// text is what a page says, with a space for each run of tags and spaces.
func (r reply) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(r.body, " ")), " "))
}

// says wants the parts in this order.
func (r reply) says(parts ...string) reply {
	r.t.Helper()
	rest := r.text()
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			r.t.Errorf("%q is not in its place in: %.4000s", part, r.text())
			break
		}
	}
	return r
}

func (r reply) lacks(parts ...string) reply {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.body, part) || strings.Contains(r.text(), part) {
			r.t.Errorf("%q is in: %.4000s", part, r.text())
		}
	}
	return r
}

// all gives the group of each match of a pattern, as a browser reads an attribute.
func (r reply) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// follow gets the page that r redirects to.
func (s *site) follow(r reply) reply {
	s.t.Helper()
	return s.get(r.is(http.StatusSeeOther).header.Get("Location"))
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// readHiddenFields returns the last hidden field of each name, and the fields that are given as names and values.
func (r reply) readHiddenFields(pairs ...string) url.Values {
	form := url.Values{}
	for _, match := range hiddenField.FindAllStringSubmatch(r.body, -1) {
		form.Set(match[1], html.UnescapeString(match[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

// receipt matches the parameter that a redirect after a form adds to a URL.
var receipt = regexp.MustCompile(`done=\w+&|[?&]done=\w+$`)

var pdfContent = "%PDF-1.7\n" + strings.Repeat("\x00\xff", 150_000)

// deploy adds files to the project, by path, and deploys it as a server does: an invalid recipe keeps its last plan.
func (s *site) deploy(files map[string]string) {
	s.t.Helper()
	for path, text := range files {
		s.files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	project, diagnostics := recipe.Load(s.files, "", host.Catalog())
	var plans []*plan.Plan
	recipeErrors := map[string]string{}
	for _, name := range recipe.ListRecipeNames(s.files) {
		if project.Plans[name] == nil {
			index := slices.IndexFunc(diagnostics, func(d source.Diagnostic) bool { return d.File == recipe.File(name) })
			recipeErrors[name] = diagnostics[index].String()
		}
		if recipePlan := cmp.Or(project.Plans[name], s.Client.GetPlan(name)); recipePlan != nil {
			plans = append(plans, recipePlan)
		}
	}
	s.Client.Deploy(plans...)
	s.SetLocalProject(project, recipeErrors)
}

// deployRecipe deploys one more recipe, which must be valid.
func (s *site) deployRecipe(name, text string) {
	s.t.Helper()
	s.deploy(map[string]string{recipe.File(name): text})
	if s.Client.GetPlan(name) == nil {
		s.t.Fatalf("the recipe %s is invalid: %s", name, s.get("/recipes/"+name).text())
	}
}

// deployManyRecipes adds 300 recipes in nested directories. Each calls price-line.
func (s *site) deployManyRecipes() {
	directories := []string{"billing/invoices", "crm", "finance/accounts-payable/europe", "finance/accounts-payable/americas", "hr", "warehouse"}
	triggers := []string{"function", "{webhook: {auth: none}}", `{schedule: {cron: "0 3 * * *"}}`}
	files := map[string]string{}
	for i := range 300 {
		name := fmt.Sprintf("%s/archive-supplier-documents-%03d", directories[i%len(directories)], i)
		files[recipe.File(name)] = fmt.Sprintf("description: Archive batch %d\ntrigger: %s\nsteps:\n  - {call: price-line, with: {price: 1, quantity: 1}}", i, triggers[i/100])
	}
	s.deploy(files)
}

// startJobs creates jobCount jobs of a recipe as its webhook would, and does not wait for them.
func (s *site) startJobs(name string, jobCount int) {
	s.t.Helper()
	jobs := make([]*job.Job, jobCount)
	for i := range jobs {
		var err error
		jobs[i], err = s.Client.PrepareJob(s.t.Context(), s.Client.GetPlan(name), engine.Event{Cause: job.Cause{Kind: job.CauseWebhook}, Input: engine.NewInput(value.NewRecord())})
		must(s.t, err)
	}
	must(s.t, s.Client.StartJobs(s.t.Context(), jobs...))
}

// importRows fills the table customers with the ids from 1 to rowCount.
func (s *site) importRows(rowCount int) {
	s.t.Helper()
	var csv strings.Builder
	csv.WriteString("id,name,tier,credit\n")
	for id := 1; id <= rowCount; id++ {
		fmt.Fprintf(&csv, "%d,Customer number %[1]d of the northern region,gold,10\n", id)
	}
	_, err := s.ImportTable(s.t.Context(), "customers", ops.TableImport{Data: []byte(csv.String())})
	must(s.t, err)
}

func (s *site) countRows(table string) int {
	s.t.Helper()
	_, total, err := s.BrowseTable(s.t.Context(), table, ops.TableQuery{}, 0, 1)
	must(s.t, err)
	return total.Value
}
