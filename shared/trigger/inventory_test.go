package trigger_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/s3"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// fileHarness polls a temporary directory with s3.new_files.
type fileHarness struct {
	*pollRig
	directory string
	// isOrdered hides the source's Inventory methods, which gives the cursor of the first release.
	isOrdered bool
}

func newFileHarness(t *testing.T) *fileHarness {
	h := &fileHarness{pollRig: &pollRig{t: t, known: map[string]bool{}}, directory: t.TempDir()}
	h.now.Store(time.Now().Unix())
	h.settings = fmt.Sprintf("folder: {path: %q}", h.directory)
	projectDirectory := t.TempDir()
	host, err := local.Open(local.Options{Dir: projectDirectory, Environment: "sandbox", Role: local.Observer, Assemble: func(config engine.Config) *engine.Components {
		h.Store, config.Store, config.Clock = config.Store, h.pollRig, h.pollRig
		config.Secrets = secret.New(secret.Local(projectDirectory, "sandbox"), nil)
		return engine.New(config)
	}})
	h.must(err)
	t.Cleanup(func() { h.must(host.Close(context.Background())) })
	h.e = host.Engine
	return h
}

func (h *fileHarness) deployTrigger(inputs string) {
	connector := s3.Connector()
	original, poll := connector.Polls[0], *connector.Polls[0]
	poll.Open = func(ctx context.Context, call *action.Call, inputs *value.Record) (action.Source, error) {
		source, err := original.Open(ctx, call, inputs)
		if h.isOrdered {
			source = struct{ action.Source }{source}
		}
		return source, err
	}
	connector.Polls = []*action.Poll{&poll}
	project, diagnostics := recipe.Load(fstest.MapFS{
		recipe.ProjectFile: {Data: fmt.Appendf(nil, "name: p\nconnections: {files: {%s}}", h.settings)},
		recipe.File("r"):   {Data: []byte("trigger:\n  s3.new_files: {connection: files, every: 1m, " + inputs + "}\nsteps:\n  - log: hi\n")},
	}, "", action.NewCatalog(connector))
	if diagnostics.HasErrors() {
		h.t.Fatal(diagnostics)
	}
	h.e.Client.Deploy(project.Plans["r"])
}

func (h *fileHarness) getPath(key string) string { return filepath.Join(h.directory, key) }

// writeFile returns after the file system's clock has advanced, so that later changes have later times.
func (h *fileHarness) writeFile(key, text string) {
	h.must(os.MkdirAll(filepath.Dir(h.getPath(key)), 0o700))
	h.must(os.WriteFile(h.getPath(key), []byte(text), 0o600))
	time.Sleep(15 * time.Millisecond)
}

// assertDelivered polls after 20 minutes, which exceeds the overlap window, and checks the keys of the new jobs.
func (h *fileHarness) assertDelivered(expected ...string) {
	h.t.Helper()
	h.must(h.tick(20))
	page, err := h.e.Client.ListJobs(h.t.Context(), engine.Filter{Recipes: []string{"r"}, Limit: 1000})
	h.must(err)
	var keys []string
	for _, j := range page.Jobs {
		if !h.known[j.ID] {
			input, err := h.e.Client.LoadValue(h.t.Context(), j, j.Input)
			h.must(err)
			keys, h.known[j.ID] = append(keys, fmt.Sprint(input.(*value.Record).Get("key"))), true
		}
	}
	slices.Sort(keys)
	if !slices.Equal(keys, expected) {
		h.t.Fatalf("delivered %q, expected %q", keys, expected)
	}
}

func TestFileIsIdentifiedByKeyAndContent(t *testing.T) {
	h := newFileHarness(t)
	h.writeFile("staging/old.csv", "1")
	h.writeFile("in/existing.csv", "1")
	h.deployTrigger("prefix: in/, since: now, settle: 0s")
	h.assertDelivered()
	h.writeFile("in/a.csv", "1")
	h.assertDelivered("in/a.csv")
	h.assertDelivered()

	h.must(os.Rename(h.getPath("staging"), h.getPath("in/batch")))
	h.assertDelivered("in/batch/old.csv")

	h.must(os.Chmod(h.getPath("in/a.csv"), 0o640))
	h.must(os.Chmod(h.getPath("in/existing.csv"), 0o640))
	h.assertDelivered()

	info, err := os.Stat(h.getPath("in/a.csv"))
	h.must(err)
	h.writeFile("in/a.csv", "2")
	h.must(os.Chtimes(h.getPath("in/a.csv"), time.Time{}, info.ModTime()))
	h.assertDelivered("in/a.csv")

	h.must(os.Remove(h.getPath("in/a.csv")))
	h.writeFile("in/a.csv", "2")
	h.assertDelivered("in/a.csv")

	h.must(os.Rename(h.getPath("in/a.csv"), h.getPath("a.csv")))
	h.assertDelivered()
	h.must(os.Rename(h.getPath("a.csv"), h.getPath("in/a.csv")))
	h.assertDelivered("in/a.csv")
}

func TestIncompleteFileIsNotDelivered(t *testing.T) {
	h := newFileHarness(t)
	h.deployTrigger("since: beginning, settle: 0s")
	h.writeFile("a.csv.filepart", "1")
	h.assertDelivered()
	h.must(os.Rename(h.getPath("a.csv.filepart"), h.getPath("a.csv")))
	h.assertDelivered("a.csv")

	h.deployTrigger("since: beginning")
	h.must(os.Chmod(h.getPath("a.csv"), 0o640))
	h.writeFile("b.csv", "1")
	h.assertDelivered()
	h.deployTrigger("since: beginning, settle: 0s")
	h.assertDelivered("b.csv")

	if runtime.GOOS == "linux" {
		writer, err := os.Create(h.getPath("c.csv"))
		h.must(err)
		h.assertDelivered()
		h.must(writer.Close())
		h.assertDelivered("c.csv")
	}
}

func TestOrderedCursorBecomesInventory(t *testing.T) {
	h := newFileHarness(t)
	h.isOrdered = true
	h.deployTrigger("since: beginning, settle: 0s")
	h.writeFile("below-floor", "1")
	h.writeFile("replaced", "1")
	h.assertDelivered("below-floor", "replaced")
	h.assertDelivered()
	h.writeFile("in-window", "1")
	h.assertDelivered("in-window")
	h.writeFile("new", "1")
	h.writeFile("replaced", "2")

	h.isOrdered = false
	h.assertDelivered("new", "replaced")
	h.must(os.Chmod(h.getPath("below-floor"), 0o640))
	h.must(os.Chmod(h.getPath("in-window"), 0o640))
	h.assertDelivered()
}

func TestBucketObjectIsIdentifiedByKeyAndUpload(t *testing.T) {
	var listing atomic.Value
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	endpoint := webtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", listing.Load())
	})
	formatObject := func(key string, day int, etag string) string {
		return fmt.Sprintf("<Contents><Key>%s</Key><LastModified>2020-01-%02dT00:00:01Z</LastModified><ETag>%s</ETag></Contents>", key, day, etag)
	}
	h := newFileHarness(t)
	h.settings, h.isOrdered = fmt.Sprintf("s3: {bucket: orders, region: us-east-1, endpoint: %q}", endpoint), true
	h.deployTrigger("since: beginning")
	listing.Store(formatObject("a", 2, "v1") + formatObject("b", 3, "v1"))
	h.assertDelivered("a", "b")
	h.assertDelivered()
	h.isOrdered = false
	h.assertDelivered()

	multipartUpload := formatObject("c", 1, "v1-2") // S3 dates it from its start
	listing.Store(formatObject("a", 2, "v1") + formatObject("b", 3, "v1") + multipartUpload)
	h.assertDelivered("c")
	listing.Store(formatObject("a", 4, "v1") + formatObject("b", 3, "v2") + multipartUpload)
	h.assertDelivered("a", "b")
	h.assertDelivered()
}

func TestSinceAppliesToEditedScopeAndReset(t *testing.T) {
	h := newFileHarness(t)
	h.writeFile("old.txt", "1")
	h.writeFile("staging/old.csv", "1")
	time.Sleep(30 * time.Millisecond)
	h.deployTrigger("pattern: '*.csv', since: now, settle: 0s")
	h.assertDelivered()
	h.writeFile("a.csv", "1")
	h.writeFile("b.txt", "1")
	h.assertDelivered("a.csv")
	h.deployTrigger("since: now, settle: 0s")
	h.assertDelivered("b.txt")

	resetCursor := func(since string) {
		h.must(trigger.ResetCursor(t.Context(), trigger.NewHost(h.e), h.e.Client.GetPlan("r"), since))
	}
	resetCursor("now")
	h.must(os.Rename(h.getPath("staging"), h.getPath("batch")))
	h.assertDelivered("batch/old.csv")
	resetCursor("2999-01-01T00:00:00Z")
	h.writeFile("c.csv", "1")
	h.assertDelivered()
	resetCursor("beginning")
	h.assertDelivered("a.csv", "b.txt", "batch/old.csv", "c.csv", "old.txt")
}

func TestInventorySurvivesCrashesAndCompaction(t *testing.T) {
	h := newFileHarness(t)
	h.deployTrigger("since: beginning, settle: 0s")
	var keys []string
	for index := range 60 {
		key := fmt.Sprintf("%02d%s", index, strings.Repeat("x", index%3))
		h.writeFile(key, "1")
		if index%3 == 2 {
			h.must(os.Remove(h.getPath(keys[index-1])))
		}
		remainingWrites := index % 5
		h.beforeWrite = func() error {
			remainingWrites--
			if remainingWrites < 0 {
				return errors.New("injected crash")
			}
			return nil
		}
		_ = h.tick(20) // it fails unless it needs fewer writes
		h.beforeWrite = nil
		h.assertDelivered(key)
		keys = append(keys, key)
	}
	if pageCount := h.seenPages.Load(); pageCount > 55 {
		t.Errorf("the log has %d pages, expected at most 55", pageCount)
	}
}

func TestInvalidFileNameDoesNotBlockPoll(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file system may reject names that are not valid UTF-8")
	}
	h := newFileHarness(t)
	h.deployTrigger("since: beginning, settle: 1ms")
	for _, key := range []string{"a.csv", "caf\xe9.csv", "d\xe9/b.csv"} {
		h.writeFile(key, "x")
	}
	h.assertDelivered("a.csv", `caf\xe9.csv`, `d\xe9/b.csv`)
	h.assertDelivered()
	h.must(os.Rename(h.getPath("caf\xe9.csv"), h.getPath("café.csv")))
	h.writeFile("e.csv", "x")
	h.assertDelivered("café.csv", "e.csv")
}
