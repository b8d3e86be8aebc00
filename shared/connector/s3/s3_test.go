package s3

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bucketAt(t *testing.T, endpoint string) *webtest.Rig {
	return webtest.New(t, Connector()).Open("s3",
		`{"bucket":"orders","region":"us-east-1","endpoint":%q,"access_key_id":"test","secret_access_key":{"secret":"MARKER"}}`, endpoint)
}

func polled(t *testing.T, rig *webtest.Rig, inputs string, after *action.Position) (keys []string) {
	source, err := Connector().Polls[0].Open(t.Context(), rig.Call, webtest.Record(inputs))
	must(t, err)
	for {
		items, err := source.Read(t.Context(), after, 1)
		if must(t, err); len(items) == 0 {
			return keys
		}
		keys, after = append(keys, string(items[0].Key.(value.String))), &items[0].Position
	}
}

func TestAPollListsOnceAndOrdersByTimeThenKey(t *testing.T) {
	requests := 0
	rig := bucketAt(t, webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests++
		const file = `<Contents><Key>%s</Key><LastModified>2027-01-01T00:00:0%dZ</LastModified></Contents>`
		page := fmt.Sprintf(file+file+`<IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken>`, "a", 2, "b", 1)
		if r.URL.Query().Has("continuation-token") {
			page = fmt.Sprintf(file+file+file, "c", 1, "d", 0, "e/", 3)
		}
		fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", page)
	}))
	from := &action.Position{Sort: value.Time{Time: time.Date(2027, 1, 1, 0, 0, 1, 0, time.UTC)}}
	if got := polled(t, rig, `{}`, from); !slices.Equal(got, []string{"b", "c", "a"}) || requests != 2 {
		t.Errorf("got %q in %d requests", got, requests)
	}
}

func TestBucketWritesAreConditional(t *testing.T) {
	rig := bucketAt(t, webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		if r.Header.Get("If-Match") == `"v1"` || r.Header.Get("X-Amz-Copy-Source-If-Match") == `"v1"` {
			w.WriteHeader(http.StatusPreconditionFailed)
		}
	}))
	rig.Fail("s3.copy", webtest.Record(`{"from":"a","to":"b"}`), "s3", "was replaced")
	rig.Fail("s3.delete", webtest.Record(`{"key":"a","if_etag":"v1"}`), "s3", "was replaced")
}

func TestPutFollowsChecksumCalculationSetting(t *testing.T) {
	for setting, expectsChecksum := range map[string]bool{"when_required": false, "when_supported": true} {
		t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", setting)
		rig := bucketAt(t, webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			var headers strings.Builder
			_ = r.Header.Write(&headers)
			if strings.Contains(strings.ToLower(headers.String()), "crc32") != expectsChecksum {
				t.Errorf("with %s the headers are %s", setting, &headers)
			}
		}))
		rig.Run("s3.put", webtest.Record(`{"key":"a","content":"1"}`))
	}
}
