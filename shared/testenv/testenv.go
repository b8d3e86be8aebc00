// Package testenv is for tests that need a program besides Go.
package testenv

import (
	"fmt"
	"os"
	"sync"
	"testing"
)

var told sync.Map

// Missing skips a test for want of a program, or fails it if TADKA_NO_SKIP is set.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("TADKA_NO_SKIP") != "" {
		t.Fatalf("%s is not installed, and TADKA_NO_SKIP is set", what)
	}
	// `go test` shows a skip only with -v, so `make test` gathers them in a file.
	if _, again := told.LoadOrStore(what, true); !again {
		if log, err := os.OpenFile(os.Getenv("TADKA_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
			fmt.Fprintf(log, "%s and others were skipped, since %s is not installed\n", t.Name(), what)
			log.Close()
		}
	}
	t.Skipf("%s is not installed", what)
}
