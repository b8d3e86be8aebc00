package filestore

import (
	"testing"
	"time"
)

// SetStallTimeout replaces stallTimeout until the test ends.
func SetStallTimeout(t *testing.T, timeout time.Duration) {
	original := stallTimeout
	stallTimeout = timeout
	t.Cleanup(func() { stallTimeout = original })
}
