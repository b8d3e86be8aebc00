package s3

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

var errGate = errors.New("the gate is closed")

var writeInputs = map[string]*value.Record{
	"s3.put":    webtest.Record(`{"key": "new", "content": "a", "overwrite": false}`),
	"s3.copy":   webtest.Record(`{"from": "old", "to": "new"}`),
	"s3.move":   webtest.Record(`{"from": "old", "to": "new"}`),
	"s3.delete": webtest.Record(`{"key": "old"}`),
}

// runWithGate runs an action with call.Idempotent false.
func runWithGate(t *testing.T, rig *webtest.Rig, gate *webtest.Gate, name string, inputs *value.Record) error {
	_, err := rig.Catalog.Actions[name].Run(action.WithEffectGate(t.Context(), gate), rig.Call, inputs)
	return err
}

func TestMultipartUploadBeginsBeforeCompletion(t *testing.T) {
	gate := &webtest.Gate{BeginError: errGate}
	rig := bucketAt(t, webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		gate.Record(r.Method)
		_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>u1</UploadId></InitiateMultipartUploadResult>")
	}))
	err := runWithGate(t, rig, gate, "s3.put", webtest.Record(`{"key": "new"}`).Set("content", value.String(strings.Repeat("a", partBytes+1))))
	events := strings.Join(gate.TakeEvents(), " ")
	if !errors.Is(err, errGate) || events != "POST PUT PUT begin DELETE" {
		t.Errorf("error is %v, events are %s", err, events)
	}
}

func TestLostResponseToNonIdempotentWriteIsUnknown(t *testing.T) {
	for name, inputs := range writeInputs {
		for status, expectedType := range map[int]string{webtest.HangUp: action.TypeUnknown, 502: action.TypeUnknown, 504: action.TypeUnknown, 403: "s3"} {
			gate := &webtest.Gate{}
			rig := bucketAt(t, webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodHead {
					return
				}
				_, _ = io.Copy(io.Discard, r.Body)
				gate.Record("request")
				if status == webtest.HangUp {
					panic(http.ErrAbortHandler)
				}
				w.WriteHeader(status)
			}))
			failure, isTyped := errors.AsType[*action.Error](runWithGate(t, rig, gate, name, inputs))
			events := strings.Join(gate.TakeEvents(), " ")
			if !isTyped || failure.Type != expectedType || failure.Status != max(status, 0) || events != "begin request" {
				t.Errorf("%s with status %d: error is %#v, events are %s", name, status, failure, events)
			}
		}
	}
}

func TestIdempotentWriteIsRetriedAfterGatewayFailure(t *testing.T) {
	const request = "DELETE /orders/old?x-id=DeleteObject"
	rig := bucketAt(t, webtest.Serve(t, webtest.Script(t, webtest.Turn{Request: request, Status: 502}, webtest.Turn{Request: request})))
	webtest.Equal(t, rig.Run("s3.delete", writeInputs["s3.delete"]), `{"key":"old"}`)
}
