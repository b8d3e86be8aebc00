//go:build unix

package localstack

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestUnavailableStoreAnswers503(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	expectStatuses := func(state string, health, webhook, api int) {
		t.Helper()
		equal(t, "the webhook's status with "+state, h.send(post, "/hooks/pausable", h.event(nil)).status, webhook)
		equal(t, "the API's status with "+state, h.send(post, "/api/greeting", "").status, api)
		equal(t, "the health with "+state, h.send(http.MethodGet, "/healthz", "").status, health)
	}
	expectUnavailable := func(state string) {
		t.Helper()
		expectStatuses(state, http.StatusServiceUnavailable, http.StatusServiceUnavailable, http.StatusServiceUnavailable)
	}
	databasePath := filepath.Join(h.local.dataDir(), "jobs.db")

	must(t, os.Chmod(databasePath, 0o400))
	expectUnavailable("a read-only database")
	must(t, os.Chmod(databasePath, 0o600))

	must(t, os.Rename(databasePath, databasePath+".moved"))
	expectUnavailable("no database")
	must(t, os.WriteFile(databasePath, nil, 0o600))
	expectUnavailable("a replaced database")

	must(t, os.Rename(databasePath+".moved", databasePath))
	expectStatuses("the original database", http.StatusOK, http.StatusAccepted, http.StatusOK)
	contains(t, h.local.log(), "is read-only", "was deleted or moved", "was replaced")
}
