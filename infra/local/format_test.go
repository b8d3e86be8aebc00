package local_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// storedAt is when the stores in testdata were written, by their own clock.
// Each is kept for good: a new format adds one, and never rewrites another.
var storedAt = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// The jobs of a store, by recipe and key: their status in it, and how each must end.
var storedJobs = []struct {
	recipe, key string
	status      job.Status
	result      string
}{
	{"values", "succeeded", job.Succeeded, `{"exact":0.30,"big":18446744073709551616,"day":"2027-01-31","row":"kept"}`},
	{"fails", "failed", job.Failed, ""},
	{"sleeps", "cancelled", job.Cancelled, ""},
	{"sleeps", "waiting", job.Waiting, `{"n":3000}`},
	{"sleeps", "queued", job.Queued, `{"n":0}`},
	{"waits", "waiting", job.Waiting, `{"succeeded":2}`},
	{"posts", "running", job.Running, `{"error":"outcome_unknown"}`},
}

func storedRecipes(url string) map[string]string {
	return map[string]string{
		"values": `steps:
- table.upsert: {table: notes, rows: [{id: 1, text: kept}]}
- return: {exact: =0.10 + 0.20, big: =2 ** 64, day: ="2027-01-31".to_date, row: "=lookup('notes', id: 1).text"}`,
		"fails": `steps: [{set: {n: 1}, checkpoint: true}, {fail: as it must}]`,
		"sleeps": `concurrency: 1
steps: [{set: {n: 0}}, {foreach: =(1..3000).to_a, as: i, steps: [{set: {n: =vars.n + 1}}]}, {sleep: 1h}, {return: {n: =vars.n}}]`,
		"naps": `steps: [{sleep: 1h}]`,
		"waits": `steps:
- {foreach: [1, 2], as: i, steps: [{id: calls, call_async: naps}]}
- {id: done, wait: [calls]}
- return: {succeeded: =done.succeeded_count}`,
		"posts": `steps: [{try: [{http.request: {method: POST, url: "` + url + `"}}], catch: [{return: {error: =error.type}}]}]`,
	}
}

type shiftedClock struct {
	store.SystemClock
	by time.Duration
}

func (c shiftedClock) Now() time.Time { return time.Now().Add(c.by) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storePath(dir string) string { return filepath.Join(dir, ".tadka", "sandbox", "jobs.db") }

func openAt(t *testing.T, dir string, now time.Time, recipes map[string]string) *local.Host {
	t.Helper()
	files := fstest.MapFS{recipe.ProjectFile: {Data: []byte("name: stored\ntables: {notes: {key: [id], columns: {id: integer, text: string}}}")}}
	for name, text := range recipes {
		files[recipe.File(name)] = &fstest.MapFile{Data: []byte("trigger: function\n" + text)}
	}
	project, findings := recipe.Load(files, "", host.Catalog())
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	h, err := local.Open(local.Options{Dir: dir, Environment: "sandbox", Role: local.Server, Assemble: func(config engine.Config) *engine.Components {
		config.Clock = shiftedClock{by: time.Until(now)}
		return host.Assemble(config, secret.Local(dir, "sandbox"))
	}})
	must(t, err)
	h.Engine.Client.Deploy(project.All()...)
	t.Cleanup(func() { must(t, h.Close(context.Background())) })
	return h
}

func awaitStatus(t *testing.T, e *engine.Components, id string, status job.Status) *job.Job {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		j, err := e.Client.GetJob(t.Context(), id)
		if must(t, err); j.Status == status {
			return j
		} else if time.Now().After(deadline) || j.Status.Ended() {
			t.Fatalf("job %s of %s is %s, want %s: %+v", id, j.Recipe, j.Status, status, j.Failure)
		}
	}
}

func execute(t *testing.T, path, sql string) {
	t.Helper()
	db, err := sqlite3.Open(path)
	must(t, err)
	must(t, db.Exec(sql))
	must(t, db.Close())
}

// writeStore saves a store with a job in each state, as this release writes it.
func writeStore(t *testing.T, to string) {
	hold := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-hold }))
	defer server.Close()
	defer close(hold)
	dir := t.TempDir()
	e := openAt(t, dir, storedAt, storedRecipes(server.URL)).Engine
	for _, stored := range storedJobs {
		j, err := e.Client.PrepareJob(t.Context(), e.Client.GetPlan(stored.recipe), engine.Event{Key: stored.key, Cause: job.Cause{Kind: job.CauseUser}, Input: engine.NewInput(value.NewRecord())})
		must(t, err)
		must(t, e.Client.StartJobs(t.Context(), j))
		if stored.status == job.Cancelled {
			awaitStatus(t, e, j.ID, job.Waiting)
			_, err = e.Client.CancelJob(t.Context(), j.ID)
			must(t, err)
		}
		awaitStatus(t, e, j.ID, stored.status)
	}
	time.Sleep(time.Second) // for the children to fall asleep
	execute(t, storePath(dir), "VACUUM INTO '"+to+"'")
}

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	current := fmt.Sprintf("testdata/format%d.db", job.Format)
	if _, err := os.Stat(current); err != nil && os.Getenv("TADKA_UPDATE") != "" {
		writeStore(t, current)
	}
	for format := 1; format <= job.Format; format++ {
		data, err := os.ReadFile(fmt.Sprintf("testdata/format%d.db", format))
		must(t, err)
		dir := t.TempDir()
		must(t, os.MkdirAll(filepath.Dir(storePath(dir)), 0o700))
		must(t, os.WriteFile(storePath(dir), data, 0o600))
		execute(t, storePath(dir), "PRAGMA journal_mode = WAL")

		// Every recipe has changed since, so a job that has started must go on with its stored plan.
		recipes := storedRecipes("")
		for name := range recipes {
			recipes[name] = "concurrency: 1\nsteps: [{return: {n: 0}}]"
		}
		recipes["values"] = `steps: [{return: {row: "=lookup('notes', id: 1).text"}}]`
		h := openAt(t, dir, storedAt.Add(2*time.Hour), recipes)
		for _, stored := range storedJobs {
			j, err := h.Engine.Client.GetJob(t.Context(), job.DeriveID(stored.recipe, stored.key))
			must(t, err)
			steps := 0
			_, err = history.Replay(t.Context(), h.Engine.Client, j, 0, func(*history.StepRun) { steps++ })
			if err != nil || j.Status != stored.status || (steps == 0) != (j.Status == job.Queued) {
				t.Errorf("format %d: the %s job is %s, with %d steps: %v", format, stored.status, j.Status, steps, err)
			}
		}
		h.Start()
		expect := func(id, want string) {
			j := awaitStatus(t, h.Engine, id, job.Succeeded)
			result, err := h.Engine.Client.LoadValue(t.Context(), j, j.Result)
			if got, _ := value.Text(result); err != nil || got != want {
				t.Errorf("format %d: job %s gave %s, want %s: %v", format, j.Recipe, got, want, err)
			}
		}
		for _, stored := range storedJobs {
			if stored.result != "" {
				expect(job.DeriveID(stored.recipe, stored.key), stored.result)
			}
		}
		j, err := h.Engine.Client.RestartJob(t.Context(), job.DeriveID("values", "succeeded"), engine.RestartRequest{Mode: job.Repeat})
		must(t, err)
		expect(j.ID, `{"row":"kept"}`)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	e := openAt(t, dir, storedAt, nil).Engine
	head := store.Row{Key: store.Key{Partition: "j/future", Sort: "head"}, Data: store.Marshal(job.Job{Format: job.Format + 1, ID: "future"})}
	_, err := e.Config.Store.Write(t.Context(), store.Atomic, store.Write{Row: head})
	must(t, err)
	_, jobErr := e.Client.GetJob(t.Context(), "future")
	execute(t, storePath(dir), "PRAGMA user_version = 99")
	_, storeErr := sqlite.OpenStore(storePath(dir))
	for _, err := range []error{jobErr, storeErr} {
		if err == nil || !strings.Contains(err.Error(), "a newer Tadka") {
			t.Errorf("got %v, want a refusal that names a newer Tadka", err)
		}
	}
}
