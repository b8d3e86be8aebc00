package filestore_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/web/webtest"
)

func TestFolder(t *testing.T)       { runConformanceSuite(t, openFolder) }
func TestLocalStorage(t *testing.T) { runConformanceSuite(t, openLocalStorage) }
func TestSFTP(t *testing.T)         { runConformanceSuite(t, startSFTP(t)) }

func TestBuckets(t *testing.T) {
	createBucket := startMoto(t)
	t.Run("s3", func(t *testing.T) {
		runConformanceSuite(t, func(t *testing.T) *testJob {
			return openStore(t, "s3", "s3", action.StorageLocation{}, "unused", `{"bucket":%q}`, createBucket(t))
		})
	})
	t.Run("storage", func(t *testing.T) {
		runConformanceSuite(t, func(t *testing.T) *testJob {
			return openStore(t, "storage", "storage", action.StorageLocation{Bucket: createBucket(t)}, "unused", `{}`)
		})
	})
}

func runConformanceSuite(t *testing.T, newStore storeFactory) {
	for name, check := range map[string]func(*testJob){
		"round trip": checkRoundTrip, "listing": checkListing, "poll": checkPoll, "preconditions": checkPreconditions,
		"repeated phases": checkRepeatedPhases, "gate": checkGate, "incomplete upload": checkIncompleteUpload,
		"csv header": checkCSVHeader, "concurrent appends": checkConcurrentAppends, "append during move": checkAppendDuringMove,
		"confinement": checkConfinement, "invalid name": checkInvalidName,
	} {
		t.Run(name, func(t *testing.T) {
			job := newStore(t)
			requireNoError(t, job.store.Test(t.Context()))
			check(job)
			if job.directory == "" {
				return
			}
			requireNoError(t, filepath.WalkDir(job.directory, func(filePath string, _ fs.DirEntry, err error) error {
				if strings.Contains(filePath, filestore.TemporaryPrefix) {
					t.Errorf("the temporary file %s remains", filePath)
				}
				return err
			}))
		})
	}
}

func checkRoundTrip(job *testJob) {
	const unusualKey = "in/a b+é%20?.CSV"
	longText := strings.Repeat("0123456789", filestore.TransferBufferBytes/9)
	if !job.isConfined { // a multipart upload, in one of the two suites on a bucket
		longText = strings.Repeat(longText, 8)
	}
	for key, text := range map[string]string{unusualKey: "one", "in/long.bin": longText, "empty.csv": ""} {
		job.runStep("put", `{"key":%q,"content":%q,"overwrite":false}`, key, text)
		job.assertContent(key, text)
	}
	job.assertStatus(412, "put", `{"key":%q,"content":"two","overwrite":false}`, unusualKey)
	job.runStep("append", `{"key":"in/long.bin","content":"end"}`)
	job.assertContent("in/long.bin", longText+"end")
	job.runStep("copy", `{"from":%q,"to":"in/z/copy.csv"}`, unusualKey)
	job.assertContent("in/z/copy.csv", "one")
	for range 2 {
		job.runStep("delete", `{"key":%q}`, unusualKey)
	}
	job.assertStatus(404, "get", `{"key":%q}`, unusualKey)
	job.assertStatus(404, "get", `{"key":"in"}`)
	job.assertStatus(404, "get", `{"key":"empty.csv/child"}`)
	job.assertStatus(404, "copy", `{"from":"none","to":"x"}`)
}

func checkListing(job *testJob) {
	job.assertKeys(`{"prefix":"in/"}`)
	for _, key := range []string{"in/b.CSV", "in/[a].csv", "in/z/c.csv", "in/note.txt", "in-old/d.csv", "e.csv"} {
		job.writeFile(key, "1")
	}
	job.assertKeys(`{"prefix":"in","pattern":"*.csv"}`, "in-old/d.csv", "in/[a].csv", "in/b.CSV", "in/z/c.csv")
	job.assertKeys(`{"prefix":"in/","pattern":"*.csv","recursive":false}`, "in/[a].csv", "in/b.CSV")
	job.assertKeys(`{"recursive":false}`, "e.csv")
	job.assertKeys(`{"prefix":"in/","name":"[a].csv"}`, "in/[a].csv")
	job.assertKeys(`{"prefix":"in/","name":""}`)
	job.assertKeys(`{"prefix":"e.csv/"}`)
	for _, prefix := range []string{"", "/"} {
		if _, err := job.tryStep("delete_all", webtest.Record(`{"prefix":%q}`, prefix)); err == nil {
			job.t.Errorf("delete_all accepted the prefix %q", prefix)
		}
	}
	webtest.Equal(job.t, job.runStep("delete_all", `{"prefix":"in/","pattern":"*.csv"}`), `{"deleted_count":3}`)
	job.assertKeys(`{}`, "e.csv", "in-old/d.csv", "in/note.txt")
}

func checkPoll(job *testJob) {
	const inputs = `{"prefix":"in/","settle":"0s"}`
	for _, key := range []string{"in/a.csv", "in/b.csv", "in/c.csv.part", "out/d.csv"} {
		job.writeFile(key, "1")
	}
	before := job.pollVersions(inputs)
	job.writeFile("in/b.csv", "2")
	after := job.pollVersions(inputs)
	if !slices.Equal(slices.Sorted(maps.Keys(after)), []string{"in/a.csv", "in/b.csv"}) || before["in/a.csv"] != after["in/a.csv"] || before["in/b.csv"] == after["in/b.csv"] {
		job.t.Errorf("the versions are %v, and after replacing in/b.csv %v", before, after)
	}
}

func checkPreconditions(job *testJob) {
	const source, move = `{"key":"a"}`, `{"from":"a","to":"done/a"}`
	job.writeFile("a", "1")
	job.runStep("get", source)
	job.writeFile("a", "2")
	job.assertStatus(412, "copy", move)
	job.assertStatus(412, "move", move)
	job.assertStatus(412, "delete", source)
	job.assertKeys(`{}`, "a")
	job.runStep("get", source)
	job.runStep("move", move)
	job.assertStatus(404, "move", move)
	job.runStep("delete", source)
	job.assertKeys(`{}`, "done/a")
	job.assertContent("done/a", "2")

	job = job.startJob()
	job.writeFile("a", "3")
	job.runStep("copy", move)
	job.writeFile("a", "4")
	job.assertStatus(412, "delete", source)
	job.runStep("put", `{"key":"a","content":"5"}`)
	job.runStep("copy", move)
	job.writeFile("a", "6")
	job.runStep("delete", `{"key":"a","if_etag":"*"}`)
	job.assertStatus(404, "get", source)

	job = job.startJob()
	job.writeFile("a", "77")
	etag := job.startJob().runStep("get", source).Get("etag")
	job.onPending = func() { job.writeFile("a", "888") }
	// A bucket has copied the file by then, and a file system has not renamed it.
	if _, err := job.tryStep("move", webtest.Record(`{"from":"a","to":"done/a","if_etag":%q}`, etag)); err == nil {
		job.assertContent("done/a", "77")
	} else {
		job.assertContent("done/a", "5")
	}
	job.assertStatus(412, "move", `{"from":"a","to":"done/a","if_etag":%q}`, etag)
	job.assertStatus(412, "get", `{"key":"a","if_etag":%q}`, etag)
	job.assertStatus(412, "delete", `{"key":"a","if_etag":%q}`, etag)
	job.assertContent("a", "888")
}

func checkRepeatedPhases(job *testJob) {
	job.repeatsPhases = true
	for range 3 {
		job.runStep("append", `{"key":"logs/a","content":"line\n"}`)
	}
	job.runStep("get", `{"key":"logs/a"}`)
	job.runStep("move", `{"from":"logs/a","to":"done/a"}`)
	job.assertKeys(`{}`, "done/a")
	job.assertContent("done/a", "line\nline\nline\n")
}

func checkGate(job *testJob) {
	errClosedGate := errors.New("the gate is closed")
	job.writeFile("in/old", "1")
	job.gate = gateFunc(func() error { return errClosedGate })
	inputsByVerb := map[string]string{
		"put": `{"key":"new","content":"2","overwrite":false}`, "append": `{"key":"in/old","content":"2"}`, "copy": `{"from":"in/old","to":"new"}`,
		"move": `{"from":"in/old","to":"new"}`, "delete": `{"key":"in/old"}`, "delete_all": `{"prefix":"in/"}`,
	}
	for name, spec := range job.catalog.Actions {
		verb, isOwn := strings.CutPrefix(name, job.connectorName+".")
		if !isOwn || !spec.DefersIntent {
			continue
		}
		if _, err := job.tryStep(verb, webtest.Record(inputsByVerb[verb])); !errors.Is(err, errClosedGate) {
			job.t.Errorf("%s returned %v, expected the gate's error", verb, err)
		}
		delete(inputsByVerb, verb)
	}
	if len(inputsByVerb) > 0 {
		job.t.Errorf("these actions do not defer their intent: %v", inputsByVerb)
	}
	job.assertKeys(`{}`, "in/old")
	job.assertContent("in/old", "1")
}

func checkIncompleteUpload(job *testJob) {
	job.writeFile("a", "old")
	content := io.MultiReader(strings.NewReader(strings.Repeat("x", 2*filestore.TransferBufferBytes)), iotest.ErrReader(io.ErrNoProgress))
	if err := job.store.Put(job.t.Context(), "a", content, filestore.Write{Token: "token"}); err == nil {
		job.t.Error("Put ignored the error of its content")
	}
	job.assertContent("a", "old")
}

func checkCSVHeader(job *testJob) {
	for _, text := range []string{"\"i\nd\",12\" pipe\r\n1,a", "\"i\nd\",12\" pipe\r\n2,b\r\n", "\ufeff\"i\nd\",12\" pipe\r\n3,c\r\n", "id,name"} {
		job.runStep("append", `{"key":"a.csv","content":%q,"csv_header":true}`, text)
	}
	_, err := job.tryStep("append", webtest.Record(`{"key":"a.csv","content":"name,id\nd,4\n","csv_header":true}`))
	if err == nil || !strings.Contains(err.Error(), "append the same columns") {
		job.t.Errorf("appending rows under another header gave the error %v", err)
	}
	job.assertContent("a.csv", "\"i\nd\",12\" pipe\r\n1,a\r\n2,b\r\n3,c\r\n")
}

// appendLine appends as another process would, without this process's lock.
func appendLine(job *testJob, token string) error {
	merge := func(output io.Writer, existing io.Reader) error {
		_, err := io.Copy(output, io.MultiReader(existing, strings.NewReader(token+"\n")))
		return err
	}
	write := filestore.Write{Token: token}
	return errors.Join(job.store.Append(job.t.Context(), "log", merge, write), job.store.DeleteReceipt(job.t.Context(), "log", write))
}

func checkConcurrentAppends(job *testJob) {
	var expected []string
	var writers sync.WaitGroup
	for writerIndex := range 4 {
		tokens := []string{fmt.Sprint(writerIndex, "a"), fmt.Sprint(writerIndex, "b"), fmt.Sprint(writerIndex, "c")}
		expected = append(expected, tokens...)
		writers.Go(func() {
			for _, token := range tokens {
				if err := appendLine(job, token); err != nil {
					job.t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if actual := slices.Sorted(strings.FieldsSeq(job.readFile("log"))); !slices.Equal(actual, expected) {
		job.t.Errorf("the lines are %q, expected %q", actual, expected)
	}
}

func checkAppendDuringMove(job *testJob) {
	job.writeFile("log", "first\n")
	job.onPending = func() { requireNoError(job.t, appendLine(job, "second")) }
	job.assertStatus(412, "move", `{"from":"log","to":"rotated"}`)
	job.assertContent("log", "first\nsecond\n")
}

func checkConfinement(job *testJob) {
	if !job.isConfined {
		return
	}
	job.writeFile("inside", "1")
	keys := []string{"../private", "in/../../private", `..\private`, filestore.TemporaryPrefix + "x"}
	outsideDirectory := job.t.TempDir()
	outsidePath := filepath.Join(outsideDirectory, "private")
	requireNoError(job.t, os.WriteFile(outsidePath, []byte("unchanged"), 0o600))
	if job.directory != "" {
		requireNoError(job.t, errors.Join(os.Symlink(outsideDirectory, filepath.Join(job.directory, "up")), os.Symlink(outsidePath, filepath.Join(job.directory, "link"))))
		keys = append(keys, "up/private")
	}
	assertRejected := func(verb, inputs, key string) {
		if _, err := job.tryStep(verb, webtest.Record(inputs, key)); err == nil {
			job.t.Errorf("%s %s accepted %s", verb, inputs, key)
		}
	}
	assertRejected("get", `{"key":%q}`, "link")
	assertRejected("get", `{"key":%q}`, outsidePath)
	for _, key := range keys {
		assertRejected("get", `{"key":%q}`, key)
		assertRejected("put", `{"key":%q,"content":"changed"}`, key)
		assertRejected("append", `{"key":%q,"content":"changed"}`, key)
		assertRejected("copy", `{"from":%q,"to":"x"}`, key)
		assertRejected("move", `{"from":"inside","to":%q}`, key)
		assertRejected("delete", `{"key":%q}`, key)
	}
	job.assertKeys(`{}`, "inside")
	if data, _ := os.ReadFile(outsidePath); string(data) != "unchanged" {
		job.t.Errorf("the file outside the store contains %q", data)
	}
}

func checkInvalidName(job *testJob) {
	if job.directory == "" || runtime.GOOS != "linux" { // other stores reject names that are not valid UTF-8
		return
	}
	const key = `caf\xe9.csv`
	requireNoError(job.t, os.WriteFile(filepath.Join(job.directory, "caf\xe9.csv"), nil, 0o600))
	job.assertKeys(`{}`, key)
	for _, verb := range []string{"get", "delete"} {
		if _, err := job.tryStep(verb, webtest.Record(`{"key":%q}`, key)); err == nil || !strings.Contains(err.Error(), key+" is not valid UTF-8") {
			job.t.Errorf("%s returned %v", verb, err)
		}
	}
}
