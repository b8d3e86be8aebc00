package filestore_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/s3"
	"github.com/tadka/tadka/shared/connector/sftp"
	"github.com/tadka/tadka/shared/connector/sftp/sftptest"
	"github.com/tadka/tadka/shared/connector/storage"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/testenv"
	"github.com/tadka/tadka/shared/value"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testJob runs the steps of one job on an empty store, with connector state and pending state as in the engine.
type testJob struct {
	t             *testing.T
	catalog       *action.Catalog
	connectorName string
	store         filestore.Store
	// directory has the store's files, unless it is a bucket.
	directory string
	// isConfined is false for a whole bucket, in which every string is a key.
	isConfined bool

	memory []value.Value
	gate   action.EffectGate
	// onPending, if set, runs between the phases of a step.
	onPending func()
	// repeatsPhases runs each phase twice, as after a crash before the journal has recorded it.
	repeatsPhases bool
}

// storeFactory returns a job on a new store.
type storeFactory func(t *testing.T) *testJob

func openStore(t *testing.T, connectorName, kind string, location action.StorageLocation, privateKey, settings string, args ...any) *testJob {
	harness := webtest.New(t, s3.Connector(), storage.Connector(), sftp.Connector()).Secret("KEY", privateKey)
	host := action.Host{Secrets: harness.Call.Secrets, Zone: time.UTC, Storage: location}
	connection, err := harness.Catalog.Connections[kind].Open(t.Context(), host, webtest.Record(settings, args...))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, connection.Close()) })
	return &testJob{t: t, catalog: harness.Catalog, connectorName: connectorName, store: connection.(filestore.Store), directory: location.Directory, isConfined: kind != "s3"}
}

func openFolder(t *testing.T) *testJob {
	directory := t.TempDir()
	return openStore(t, "s3", "folder", action.StorageLocation{Directory: directory}, "unused", `{"path":%q}`, directory)
}

func openLocalStorage(t *testing.T) *testJob {
	return openStore(t, "storage", "storage", action.StorageLocation{Directory: filepath.Join(t.TempDir(), "storage")}, "unused", `{}`)
}

func startSFTP(t *testing.T) storeFactory {
	server := sftptest.Start(t)
	return func(t *testing.T) *testJob {
		directory := t.TempDir()
		return openStore(t, "sftp", "sftp", action.StorageLocation{Directory: directory}, server.PrivateKey,
			`{"host":"127.0.0.1","port":%d,"username":%q,"private_key":{"secret":"KEY"},"host_key":%q,"root":%q}`,
			server.Port, server.Username, server.FormatHostKey(), directory)
	}
}

// serveMoto handles one request at a time, since moto's conditional writes are not atomic.
const serveMoto = `import sys, threading
from moto.server import create_backend_app
from werkzeug.serving import run_simple
application, lock = create_backend_app("s3"), threading.Lock()
def handle_request(environment, start_response):
    with lock:
        return list(application(environment, start_response))
run_simple("127.0.0.1", int(sys.argv[1]), handle_request, threaded=True)`

// startMoto returns a function that creates a bucket at the default endpoint.
func startMoto(t *testing.T) (createBucket func(*testing.T) string) {
	if exec.Command("python3", "-c", "import moto, flask").Run() != nil {
		testenv.Missing(t, "moto")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	moto := exec.CommandContext(t.Context(), "python3", "-c", serveMoto, strconv.Itoa(address.Port))
	requireNoError(t, moto.Start())
	t.Cleanup(func() { _ = moto.Wait() })
	for name, setting := range map[string]string{
		"AWS_ENDPOINT_URL": "http://" + address.String(), "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		// moto 5.1 omits the part count from a multipart checksum, so the SDK compares it with that of the full object.
		"AWS_RESPONSE_CHECKSUM_VALIDATION": "when_required",
	} {
		t.Setenv(name, setting)
	}
	return func(t *testing.T) string {
		name := strings.ToLower(rand.Text())
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, fmt.Sprintf("http://%s/%s", address, name), nil)
			requireNoError(t, err)
			response, err := http.DefaultClient.Do(request)
			if err == nil {
				response.Body.Close()
				return name
			}
			if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
	}
}

// startJob returns another job on the same store.
func (j *testJob) startJob() *testJob {
	return &testJob{t: j.t, catalog: j.catalog, connectorName: j.connectorName, store: j.store, directory: j.directory}
}

func (j *testJob) tryStep(verb string, inputs *value.Record) (*value.Record, error) {
	spec := j.catalog.Actions[j.connectorName+"."+verb]
	initialCall := action.Call{Key: rand.Text(), Idempotent: spec.Idempotent(inputs), Connection: j.store, Memory: j.memory, Zone: time.UTC}
	ctx := j.t.Context()
	if j.gate != nil {
		ctx = action.WithEffectGate(ctx, j.gate)
	}
	for {
		if j.repeatsPhases {
			_, _ = spec.Run(ctx, new(initialCall), inputs)
		}
		call := initialCall
		output, err := spec.Run(ctx, &call, inputs)
		if pending, isPending := errors.AsType[*action.Pending](err); isPending {
			initialCall.State = pending.State
			if j.onPending != nil {
				j.onPending()
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		if call.Remember != nil {
			j.memory = append(j.memory, call.Remember)
		}
		_, err = spec.Output.Conform(output, time.UTC)
		return output.(*value.Record), err
	}
}

func (j *testJob) runStep(verb, inputs string, args ...any) *value.Record {
	j.t.Helper()
	output, err := j.tryStep(verb, webtest.Record(inputs, args...))
	if err != nil {
		j.t.Fatalf("%s %.80s: %v", verb, inputs, err)
	}
	return output
}

func (j *testJob) assertStatus(expectedStatus int, verb, inputs string, args ...any) {
	j.t.Helper()
	_, err := j.tryStep(verb, webtest.Record(inputs, args...))
	if failure, isTyped := errors.AsType[*action.Error](err); !isTyped || failure.Status != expectedStatus || failure.Type != j.connectorName {
		j.t.Fatalf("%s %s: error is %#v, expected status %d", verb, inputs, err, expectedStatus)
	}
}

// writeFile and readFile run in jobs of their own.
func (j *testJob) writeFile(key, text string) {
	j.t.Helper()
	j.startJob().runStep("put", `{"key":%q,"content":%q}`, key, text)
}

func (j *testJob) readFile(key string) string {
	j.t.Helper()
	reader, err := j.startJob().runStep("get", `{"key":%q}`, key).Get("file").(*value.File).Open()
	requireNoError(j.t, err)
	data, err := io.ReadAll(reader)
	requireNoError(j.t, err)
	return string(data)
}

func (j *testJob) assertContent(key, expected string) {
	j.t.Helper()
	if actual := j.readFile(key); actual != expected {
		j.t.Fatalf("%s contains %.80q, expected %.80q", key, actual, expected)
	}
}

func (j *testJob) assertKeys(listInputs string, expected ...string) {
	j.t.Helper()
	var keys []string
	files, err := value.Collect(j.startJob().runStep("list", listInputs).Get("files").(value.Sequence))
	requireNoError(j.t, err)
	for _, file := range files {
		keys = append(keys, string(file.(*value.Record).Get("key").(value.String)))
	}
	if !slices.Equal(keys, expected) {
		j.t.Fatalf("list %s returned %q, expected %q", listInputs, keys, expected)
	}
}

// pollVersions returns the version of each complete file, by key.
func (j *testJob) pollVersions(inputs string) map[string]string {
	ctx, cancel := context.WithCancel(j.t.Context())
	source, err := j.catalog.Polls[j.connectorName+".new_files"].Open(ctx, &action.Call{Connection: j.store}, webtest.Record(inputs))
	requireNoError(j.t, err)
	entries, err := source.(action.Inventory).ListEntries(ctx)
	cancel()
	requireNoError(j.t, err)
	versions := map[string]string{}
	for _, entry := range entries {
		isComplete, completeErr := entry.IsComplete()
		version, versionErr := entry.ReadVersion(j.t.Context())
		requireNoError(j.t, errors.Join(completeErr, versionErr))
		if isComplete {
			versions[string(entry.GetItem().Key.(value.String))] = version
		}
	}
	return versions
}

// gateFunc is an action.EffectGate.
type gateFunc func() error

func (f gateFunc) Begin() error { return f() }
