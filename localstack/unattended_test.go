//go:build unix

package localstack

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

// openUnattendedProject serves testdata/own/unattended.txtar, after replacing each pair of texts in it.
func openUnattendedProject(t *testing.T, replacements ...string) *host {
	t.Parallel()
	url, err := localEffects()
	must(t, err)
	return laptopWith(t, ownProject(t, "unattended", append(replacements, "$EFFECTS", url+"/local", "$KEY", t.Name())...), nil)
}

func TestFailuresAreGroupedAndCountedByTheirParent(t *testing.T) {
	const childCount = 300
	h := openUnattendedProject(t, "interval: 1h", "interval: 3s")
	alerts := h.effectAt("/" + t.Name() + "/alert")
	parent := h.hook("fan-out", fields{"count": childCount})
	h.has(alerts.await(t, 1).body, fields{"count": 1, "message": "No such customer"})
	eventually(t, "the alerts count every failure", func() bool {
		total := 0
		for _, count := range alerts.sent("count") {
			number, err := strconv.Atoi(count)
			must(t, err)
			total += number
		}
		return total >= childCount
	})
	if alerts.count() > childCount/10 {
		t.Errorf("%d failures gave %d alerts", childCount, alerts.count())
	}

	eventually(t, "the parent counts its failed children", func() bool {
		return h.tadka("jobs", "show", parent).text("failed_children") == strconv.Itoa(childCount)
	})
	contains(t, h.try("", "jobs", "list", "--recipe", "fan-out").out, "300 child jobs failed")
	h.edit("failing", "fail:", "log:")
	h.tadka("jobs", "restart", h.tadka("jobs", "list", "--recipe", "failing").text("0.id"))
	h.has(h.tadka("jobs", "show", parent), fields{"failed_children": childCount - 1})
}

func TestJobFailsAtItsMemoryLimit(t *testing.T) {
	h := openUnattendedProject(t)
	failed := h.run("growing", nil)
	h.has(failed, fields{"status": "failed", "error.type": "limit"})
	contains(t, failed.text("error.message"), "256 MB")
	h.has(h.run("sharing", nil), fields{"status": "succeeded", "result.count": 20000})
}

// Showing a running job replays it, which must not run the rest of the loop.
func TestJobInALongComputationCanBeShown(t *testing.T) {
	h := openUnattendedProject(t)
	id := h.hook("endless", nil)
	h.await(id, job.Running)
	h.has(h.tadka("jobs", "show", id), fields{"status": "running"})
	h.tadka("jobs", "cancel", id)
	h.await(id, job.Cancelled)
}

func TestHangingTargetDelaysOnlyItsOwnRecipe(t *testing.T) {
	const workerCount = 256
	h := openUnattendedProject(t)
	hanging := h.effect("hanging")
	release := hanging.hold(t)
	ids := h.startJobs("hanging", workerCount+20)
	hanging.await(t, workerCount)
	h.await(h.hook("prompt", nil), job.Succeeded)
	equal(t, "the hanging requests", hanging.count(), workerCount)
	release()
	h.await(ids[len(ids)-1], job.Succeeded)
}

func TestCancelRunsTheUndoStepsOfARollback(t *testing.T) {
	h := openUnattendedProject(t)
	release := h.effect("hold-2").hold(t)
	id := h.hook("book", nil)
	h.effect("hold-2").await(t, 1)
	h.tadka("jobs", "cancel", id)
	release()
	h.ended(id, job.Cancelled)
	equal(t, "the released seats", h.effect("release").sent("seat"), "[2 1]")
	h.counts(map[string]int{"hold-1": 1, "hold-2": 1, "hold-3": 0})

	h.has(h.tadka("jobs", "restart", id), fields{"status": "succeeded"})
	h.counts(map[string]int{"hold-1": 2, "hold-2": 2, "hold-3": 1, "release": 2})

	h.key += "-last"
	release = h.effect("hold-3").hold(t)
	id = h.hook("book", nil)
	h.effect("hold-3").await(t, 1)
	h.tadka("jobs", "cancel", id)
	release()
	h.ended(id, job.Cancelled)
	equal(t, "the seats released after a cancel in the last step", h.effect("release").sent("seat"), "[3 2 1]")
}

func TestCancelWaitsForACallInsideARollback(t *testing.T) {
	h := openUnattendedProject(t)
	release := h.effect("hold").hold(t)
	id := h.hook("delegate", nil)
	h.effect("hold").await(t, 1)
	h.tadka("jobs", "cancel", id)
	release()
	h.ended(id, job.Cancelled)
	h.counts(map[string]int{"hold": 1, "release": 1})
}

func TestOnlyAServerTakesOverJobs(t *testing.T) {
	h := openUnattendedProject(t)
	id := h.hook("sleeper", nil)
	h.await(id, job.Waiting)
	h.crash(t, "")
	h.has(h.run("sleeper", fields{"key": h.key + "-command"}), fields{"status": "succeeded"}) // it outlasts the other job's sleep
	h.counts(map[string]int{"woke": 0})

	h.nudge(t, "", "")
	h.await(id, job.Succeeded)
	h.has(h.run("failing", nil), fields{"status": "failed"})
	eventually(t, "the server logs the command's job", func() bool { return strings.Contains(h.local.log(), "No such customer") })
}

func TestSleepingJobOfARemovedRecipeFails(t *testing.T) {
	h := openUnattendedProject(t, "sleep: 3s", "sleep: 8s")
	id := h.hook("sleeper", nil)
	h.await(id, job.Waiting)
	h.change(t, "sleeper", func(string) string { return "" })
	contains(t, h.ended(id, job.Failed).text("error.message"), "no longer deployed")
	h.counts(map[string]int{"woke": 0})
}

func TestLastSuccessIsReadWhenTheJobStarts(t *testing.T) {
	h := openUnattendedProject(t)
	exports := h.effectAt("/" + t.Name() + "/export")
	release := exports.hold(t)
	h.edit("export", "disabled: true", "")
	eventually(t, "two jobs are queued", func() bool { return len(h.tadka("jobs", "list", "--status", "queued").each("id")) >= 2 })
	release()
	exports.await(t, 3)
	equal(t, "last_success_at", exports.sent("since")[1:3], exports.sent("at")[:2])
}

func TestShutdownInATransactionRepeatsAllOfIt(t *testing.T) {
	h := openUnattendedProject(t)
	id := h.hook("transfer", nil)
	h.effect("started").await(t, 1)
	time.Sleep(300 * time.Millisecond) // the loop computes for longer
	h.stopServer(syscall.SIGTERM)
	h.local.serve(t)
	h.has(h.ended(id, job.Succeeded), fields{"result.count": 2})
}
