package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"
)

// postPartialBody declares a body of four bytes, sends only content, and returns the response's status.
func postPartialBody(t *testing.T, handler http.Handler, content string) int {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	fmt.Fprintf(connection, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n\r\n%s", content)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestUploadIdleTimeout(t *testing.T) {
	const shortTimeout, longTimeout = 200 * time.Millisecond, time.Hour
	for _, test := range []struct {
		name, content  string
		idleTimeout    time.Duration
		isDraining     bool
		expectedStatus int
	}{
		{"a stalled upload", "ab", shortTimeout, false, http.StatusRequestTimeout},
		{"a stalled upload during a drain", "ab", longTimeout, true, http.StatusRequestTimeout},
		{"a slow handler after a complete upload", "abcd", shortTimeout, true, http.StatusOK},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, startDraining := context.WithCancel(t.Context())
			defer startDraining()
			handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if test.isDraining {
					startDraining()
				}
				if _, err := io.ReadAll(r.Body); errors.Is(err, os.ErrDeadlineExceeded) {
					w.WriteHeader(http.StatusRequestTimeout)
					return
				}
				select {
				case <-r.Context().Done():
					w.WriteHeader(http.StatusInternalServerError)
				case <-time.After(2 * shortTimeout):
				}
			})
			if status := postPartialBody(t, limitUploadIdleTime(ctx, handler, test.idleTimeout, shortTimeout), test.content); status != test.expectedStatus {
				t.Errorf("got %d, expected %d", status, test.expectedStatus)
			}
		})
	}
}
