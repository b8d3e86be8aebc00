package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
)

func TestSendGuardAbortsOnNewAndReusedTLSConnections(t *testing.T) {
	for _, protocol := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP", protocol), func(t *testing.T) {
			received, peers := &Gate{}, &Gate{}
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				received.Record(fmt.Sprint(r.ProtoMajor, r.URL.Path))
				peers.Record(r.RemoteAddr)
			}))
			server.EnableHTTP2 = protocol == 2
			server.StartTLS()
			defer server.Close()
			send := func(path string, beginError error) {
				ctx, guard := web.NewSendGuard(action.WithEffectGate(t.Context(), &Gate{BeginError: beginError}))
				defer guard.Close()
				request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
				if err != nil {
					t.Fatal(err)
				}
				response, err := server.Client().Do(request)
				if err == nil {
					response.Body.Close()
				}
				isAllowed := beginError == nil
				if (err == nil) != isAllowed || guard.MaybeSent() != isAllowed || !errors.Is(guard.GateError(), beginError) {
					t.Fatalf("%s: error is %v, MaybeSent %t, GateError %v", path, err, guard.MaybeSent(), guard.GateError())
				}
			}
			const iterationCount = 25
			for range iterationCount {
				send("/blocked", errGate)
				send("/allowed", nil)
			}
			server.Close()
			actual := received.TakeEvents()
			if !slices.Equal(actual, slices.Repeat([]string{fmt.Sprint(protocol, "/allowed")}, iterationCount)) {
				t.Errorf("the server received %v", actual)
			}
			if protocol == 2 && len(slices.Compact(peers.TakeEvents())) != 1 {
				t.Error("an aborted request closed the shared HTTP/2 connection")
			}
		})
	}
}
