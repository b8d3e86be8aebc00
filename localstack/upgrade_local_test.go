//go:build unix

package localstack

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// upgradeDowntime is the simulated time from the kill to the upgrade. It exceeds
// the recipes' sleeps and the poll's interval.
const upgradeDowntime = 5 * time.Minute

// TestUpgradeFormat1Store finishes the jobs that the release left in a local
// store. testdata/upgrade/README.md describes the fixture.
func TestUpgradeFormat1Store(t *testing.T) {
	releasedProgram := os.Getenv("TADKA_RELEASED_BINARY")
	_, err := os.Stat(upgradeRecordingPath)
	if err != nil && releasedProgram != "" {
		generateUpgradeFixture(t, releasedProgram)
	}
	// The build precedes t.Parallel, so that it does not slow the scenarios that have deadlines.
	program, err := buildOffsetClockProgram()
	must(t, err)
	t.Parallel()

	recording := readUpgradeRecording(t)
	h := newUpgradeHost(t, program, true)
	h.local.env = append(h.local.env, clockOffsetVariable+"="+time.Until(recording.KilledAt.Add(upgradeDowntime)).String())
	extractUpgradeStore(t, h.local.dir)
	runSubtest := func(name string, run func(*host)) {
		t.Run(name, func(t *testing.T) {
			subtestHost := *h
			subtestHost.t = t
			run(&subtestHost)
		})
	}

	runSubtest("stored-history", func(h *host) { assertStoredHistories(h, recording) })
	h.local.serve(t)
	runSubtest("schedule-cursor", func(h *host) { assertScheduleCursor(h, recording) })
	runSubtest("poll-cursor", assertPollCursor)
	runSubtest("pause-flag", func(h *host) {
		for _, c := range upgradeCases {
			if c.isPaused {
				equal(h.t, "requests of "+c.name+" before the resume", h.getRequests().formatNames(c.name), "")
			}
		}
	})
	for _, c := range upgradeCases {
		runSubtest(c.name, func(h *host) {
			expectedJob := fields{"status": "succeeded"}
			maps.Copy(expectedJob, c.expectedJob)
			h.has(c.finishJob(h, recording.JobIDs[c.name]), expectedJob)
			c.assertRequests(h, recording)
		})
	}
	runSubtest("queue-order", func(h *host) {
		holderEnd := parseTime(h.t, h.waitForJobEnd(recording.JobIDs["slot-holder"]).text("ended_at"))
		queuedStart := parseTime(h.t, h.waitForJobEnd(recording.JobIDs["queued"]).text("started_at"))
		if queuedStart.Before(holderEnd) {
			h.t.Errorf("the queued job started at %s, before the slot was released at %s", queuedStart, holderEnd)
		}
	})
	runSubtest("final-history", func(h *host) { assertFinalHistories(h, recording) })
}

// finishJob resumes or restarts the case's job if it needs that, and returns it once it has ended.
func (c upgradeCase) finishJob(h *host, id string) data {
	if c.isPaused {
		h.tadka("resume", c.recipe)
	}
	if c.storedStatus == "failed" {
		h.tadka("jobs", "restart", id)
	}
	return h.waitForJobEnd(id)
}

// assertRequests checks that exactly expectedRequests were sent, each with the
// idempotency key and the body that the release used for the same path.
func (c upgradeCase) assertRequests(h *host, recording upgradeRecording) {
	requests := h.getRequests()
	equal(h.t, "requests after the upgrade", requests.formatNames(c.name), c.expectedRequests)
	for name := range strings.FieldsSeq(c.expectedRequests) {
		path := c.name + "/" + name
		for _, actual := range requests[path] {
			for _, expected := range slices.Concat(recording.StoredRequests[path], recording.ReferenceRequests[path]) {
				equal(h.t, "idempotency key of "+path, actual.IdempotencyKey, expected.IdempotencyKey)
				equal(h.t, "body of "+path, omitSendTime(actual.Body), omitSendTime(expected.Body))
			}
		}
	}
}

// omitSendTime returns body without sent_at, which a restart may evaluate again.
func omitSendTime(body any) any {
	record, isRecord := body.(fields)
	if !isRecord {
		return body
	}
	record = maps.Clone(record)
	delete(record, "sent_at")
	return record
}

// hasSameSteps ignores how often a step is listed in a row, since the release showed fewer iterations of a loop.
func hasSameSteps(actual, expected string) bool {
	return slices.Equal(slices.Compact(strings.Split(actual, ", ")), slices.Compact(strings.Split(expected, ", ")))
}

// assertStoredHistories checks that every job is listed and displayed as it was by the release.
func assertStoredHistories(h *host, recording upgradeRecording) {
	equal(h.t, "listed jobs", slices.Sorted(slices.Values(h.listJobs().each("id"))), slices.Sorted(maps.Keys(recording.Histories)))
	for id, expected := range recording.Histories {
		actual := h.getJobHistory(id)
		if actual.Recipe != expected.Recipe || actual.Status != expected.Status || !slices.EqualFunc(actual.Attempts, expected.Attempts, hasSameSteps) {
			h.t.Errorf("history of job %s:\nactual   %q\nexpected %q", id, actual, expected)
		}
	}
}

// assertFinalHistories checks that every attempt has steps, and that those which the release ended are unchanged.
func assertFinalHistories(h *host, recording upgradeRecording) {
	for id, stored := range recording.Histories {
		endedAttempts := stored.Attempts
		if stored.Status != "succeeded" && stored.Status != "failed" {
			endedAttempts = endedAttempts[:len(endedAttempts)-1]
		}
		h.waitForJobEnd(id)
		actual := h.getJobHistory(id).Attempts
		if len(actual) < len(stored.Attempts) || slices.Contains(actual, "") || !slices.Equal(actual[:len(endedAttempts)], endedAttempts) {
			h.t.Errorf("attempts of job %s of %s:\nactual          %q\nexpected prefix %q", id, stored.Recipe, actual, endedAttempts)
		}
	}
}

// assertScheduleCursor checks that each minute since the last stored tick gets one job, in order.
func assertScheduleCursor(h *host, recording upgradeRecording) {
	const path = "schedule/tick"
	storedTicks := recording.StoredRequests[path]
	previous := parseTime(h.t, data{storedTicks[len(storedTicks)-1].Body}.text("scheduled_at"))
	equal(h.t, "last_success_at", parseTime(h.t, h.effect(path).await(h.t, 1).body.text("last_success_at")), previous)
	for index := range int(upgradeDowntime / time.Minute) {
		tick := h.effect(path).await(h.t, index+1).body
		equal(h.t, "previous_at", parseTime(h.t, tick.text("previous_at")), previous)
		previous = previous.Add(time.Minute)
		equal(h.t, "scheduled_at", parseTime(h.t, tick.text("scheduled_at")), previous)
	}
}

// assertPollCursor checks that only row 3 is delivered. The release delivered rows 1 and 2.
func assertPollCursor(h *host) {
	h.effect("poll/3").await(h.t, 1)
	equal(h.t, "requests after the upgrade", h.getRequests().formatNames("poll"), "3")
	h.has(h.tadka("cursor", "show", "poll"), fields{"delivered": 3})
}

func parseTime(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	must(t, err)
	return parsed.UTC()
}
