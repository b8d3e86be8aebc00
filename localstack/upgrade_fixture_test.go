//go:build unix

package localstack

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const (
	upgradeProjectPath   = "testdata/upgrade/format1/project.txtar"
	upgradeStorePath     = "testdata/upgrade/format1/store.zip"
	upgradeRecordingPath = "testdata/upgrade/format1/recording.json"
)

// upgradeRecording is what the release did and displayed when it wrote the fixture.
type upgradeRecording struct {
	KilledAt time.Time `json:"killed_at"`
	// JobIDs is keyed by upgradeCase.name.
	JobIDs map[string]string `json:"job_ids"`
	// Histories has every job in the store, keyed by id.
	Histories map[string]jobHistory `json:"histories"`
	// StoredRequests were sent before KilledAt.
	StoredRequests requestLog `json:"stored_requests"`
	// ReferenceRequests were sent when the release itself finished a copy of the store.
	ReferenceRequests requestLog `json:"reference_requests"`
}

type jobHistory struct {
	Recipe string `json:"recipe"`
	Status string `json:"status"`
	// Attempts has the name and status of each step, for each attempt.
	Attempts []string `json:"attempts"`
}

// requestLog is keyed by path, which is CASE/REQUEST.
type requestLog map[string][]recordedRequest

type recordedRequest struct {
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	Body           any    `json:"body,omitempty"`
}

func readUpgradeRecording(t *testing.T) (recording upgradeRecording) {
	content, err := os.ReadFile(upgradeRecordingPath)
	must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	must(t, decoder.Decode(&recording))
	return recording
}

func writeUpgradeRecording(t *testing.T, recording upgradeRecording) {
	content, err := json.MarshalIndent(recording, "", "  ")
	must(t, err)
	must(t, os.WriteFile(upgradeRecordingPath, append(content, '\n'), 0o644))
}

// archiveUpgradeStore saves the state files of projectDirectory, after it deletes the others.
func archiveUpgradeStore(t *testing.T, projectDirectory string) {
	for _, name := range []string{"functions", "serve.log"} {
		must(t, os.RemoveAll(filepath.Join(projectDirectory, name)))
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	must(t, archive.AddFS(os.DirFS(projectDirectory)))
	must(t, archive.Close())
	must(t, os.WriteFile(upgradeStorePath, content.Bytes(), 0o644))
}

// extractUpgradeStore also restores modification times, since a blob's is its expiry.
func extractUpgradeStore(t *testing.T, projectDirectory string) {
	archive, err := zip.OpenReader(upgradeStorePath)
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(projectDirectory, archive))
	for _, file := range archive.File {
		must(t, os.Chtimes(filepath.Join(projectDirectory, file.Name), time.Time{}, file.Modified))
	}
}
