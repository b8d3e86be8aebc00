//go:build unix

package localstack

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// generateUpgradeFixture writes the store and the recording with the released binary at program.
func generateUpgradeFixture(t *testing.T, program string) {
	h := newUpgradeHost(t, program, false)
	h.has(h.run("create-tables", nil), fields{"status": "succeeded"})
	addOrder := func() { h.has(h.run("add-order", nil), fields{"status": "succeeded"}) }
	addOrder()
	addOrder()
	h.local.serve(t)
	h.effect("poll/2").await(t, 1)
	h.effect("schedule/tick").await(t, 1)

	// The recipes sleep for 1m, which bounds the time from here to the kill.
	recording := upgradeRecording{JobIDs: map[string]string{}, Histories: map[string]jobHistory{}}
	for _, c := range upgradeCases {
		recording.JobIDs[c.name] = c.startJob(h)
	}
	addOrder()
	h.crash(t, "")
	recording.KilledAt, recording.StoredRequests = time.Now().UTC(), h.getRequests()

	for _, id := range h.listJobs().each("id") {
		recording.Histories[id] = h.getJobHistory(id)
	}
	for _, c := range upgradeCases {
		equal(t, "stored state of "+c.name, c.hasStoredState(h, recording.JobIDs[c.name]), true)
	}
	equal(t, "stored requests of the poll", recording.StoredRequests.formatNames("poll"), "1 2")
	equal(t, "statuses of scheduled jobs", slices.Compact(h.listJobs("--recipe", "schedule").each("status")), "[succeeded]")
	if t.Failed() {
		t.FailNow()
	}
	archiveUpgradeStore(t, h.local.dir)
	recording.ReferenceRequests = recordReferenceRequests(t, program, recording.JobIDs)
	writeUpgradeRecording(t, recording)
}

// startJob brings a new job to the case's stored state, and returns its id.
func (c upgradeCase) startJob(h *host) string {
	if c.failedRequest != "" {
		h.effect(c.name + "/" + c.failedRequest).fail(1)
	}
	unblock := func() {}
	if c.blockedRequest != "" {
		unblock = h.effect(c.name + "/" + c.blockedRequest).hold(h.t)
	}
	id := h.hook(c.recipe, fields{"name": c.name})
	if c.isPaused && c.blockedRequest != "" {
		h.effect(c.name+"/"+c.blockedRequest).await(h.t, 1)
		h.pauseRecipe(c.recipe)
		unblock()
	}
	if c.isRestarted {
		h.waitForJobEnd(id)
		// The command blocks until the job ends, so it is killed once the job is suspended.
		restart := h.background("", "jobs", "restart", id)
		defer func() {
			_ = restart.Process.Kill() // it has exited if the job failed again
			_ = restart.Wait()
		}()
	}
	eventually(h.t, fmt.Sprintf("%s is %s after the requests %q", c.name, c.storedStatus, c.storedRequests), func() bool {
		return c.hasStoredState(h, id)
	})
	time.Sleep(300 * time.Millisecond) // for the children to record their responses
	return id
}

func (c upgradeCase) hasStoredState(h *host, id string) bool {
	job := h.showJob(id)
	return job.text("status") == c.storedStatus && (job.text("attempt") != "1") == c.isRestarted &&
		h.getRequests().formatNames(c.name) == c.storedRequests
}

// pauseRecipe returns once every worker has seen the pause.
func (h *host) pauseRecipe(recipe string) {
	h.tadka("pause", recipe)
	time.Sleep(flagsAge)
}

// recordReferenceRequests finishes a copy of the store with program, and returns the requests that it sent.
func recordReferenceRequests(t *testing.T, program string, jobIDs map[string]string) requestLog {
	h := newUpgradeHost(t, program, true)
	extractUpgradeStore(t, h.local.dir)
	h.local.serve(t)
	for _, c := range upgradeCases {
		c.finishJob(h, jobIDs[c.name])
	}
	return h.getRequests()
}
