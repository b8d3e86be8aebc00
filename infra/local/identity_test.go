//go:build unix

package local

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

func getPauseReason(t *testing.T, host *Host) string {
	t.Helper()
	control, err := host.Engine.Client.GetControl(t.Context())
	requireNoError(t, err)
	if control.IsPaused(job.ProjectScope) != (control.GetPauseReason() != "") {
		t.Errorf("paused: %t, with the reason %q", control.IsPaused(job.ProjectScope), control.GetPauseReason())
	}
	return control.GetPauseReason()
}

func runShell(t *testing.T, directory, script string) {
	t.Helper()
	command := exec.Command("sh", "-c", script)
	command.Dir = directory
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}

func TestOnlyACopyIsPaused(t *testing.T) {
	for _, test := range []struct {
		name, whileServing, afterwards, projectName string
		isCopy                                      bool
	}{
		{"a restart", "", "", "project", false},
		{"a move", "", "mv project moved", "moved", false},
		{"changed metadata", "", "chmod -R g+r project && touch project/.tadka/sandbox/*", "project", false},
		{"the source of a copy", "", "cp -a project copy", "project", false},
		{"cp -r", "", "cp -r project copy", "copy", true},
		{"cp -a", "", "cp -a project copy", "copy", true},
		{"tar over the same path", "", "tar cf saved.tar project && tar xf saved.tar", "project", true},
		{"tar after a deletion", "", "tar cf saved.tar project && rm -r project && tar xf saved.tar", "project", true},
		{"an older copy written in place", "cp -a project saved", "cp -a saved/. project/", "project", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			useHost(t, filepath.Join(directory, "project"), Server, func(host *Host) {
				requireNoError(t, createOwner(t.Context(), host, "job"))
				runShell(t, directory, test.whileServing)
			})
			runShell(t, directory, test.afterwards)
			project := filepath.Join(directory, test.projectName)
			useHost(t, project, Observer, func(*Host) {})
			useHost(t, project, Server, func(host *Host) {
				if reason := getPauseReason(t, host); strings.Contains(reason, "copied") != test.isCopy {
					t.Errorf("the pause reason is %q", reason)
				}
				requireNoError(t, host.blobs.Expire(time.Now().Add(48*time.Hour)))
				if rowCount := verifyOwners(t, host); rowCount != 1 {
					t.Errorf("found %d rows, expected 1", rowCount)
				}
				requireNoError(t, host.Engine.Client.SetPaused(t.Context(), job.ProjectScope, false))
			})
			useHost(t, project, Server, func(host *Host) {
				if reason := getPauseReason(t, host); reason != "" {
					t.Errorf("after a resume, the pause reason is %q", reason)
				}
			})
		})
	}
}

func TestAnotherMachineIsACopy(t *testing.T) {
	useHost(t, t.TempDir(), Observer, func(host *Host) {
		rows, err := host.store.Get(t.Context(), identityKey)
		requireNoError(t, err)
		var identity storeIdentity
		requireNoError(t, store.Unmarshal(rows[0].Data, &identity))
		identity.MachineID = "first"
		for machineID, isCopy := range map[string]bool{"first": false, "": false, "second": true} {
			reason, err := identity.findPauseReason(host.directory, machineID)
			if err != nil || strings.Contains(reason, "another machine") != isCopy {
				t.Errorf("on the machine %q, got %q, %v", machineID, reason, err)
			}
		}
	})
}
