//go:build unix

package localstack

import (
	"slices"
	"strings"
	"testing"
)

// runWithFailedCheck runs a recipe whose check of item a fails once, and returns the failed job's id.
func (h *host) runWithFailedCheck(recipe string) string {
	h.t.Helper()
	h.effect("check-a").fail(1)
	return h.failedRun(recipe, nil)
}

// assertRestart restarts a job, and checks that it succeeds.
func (h *host) assertRestart(id string, flags ...string) {
	h.t.Helper()
	h.has(h.tadka(append([]string{"jobs", "restart", id}, flags...)...), fields{"status": "succeeded"})
}

// assertRestartConflict restarts a job, checks that it ends as restart_conflict, and returns the message.
func (h *host) assertRestartConflict(id string) string {
	h.t.Helper()
	restarted := h.tadka("jobs", "restart", id)
	h.has(restarted, fields{"status": "failed", "error.type": "restart_conflict"})
	return restarted.text("error.message")
}

func (h *host) assertDistinctCoupons() {
	h.t.Helper()
	h.counts(map[string]int{"coupon": 3})
	for item, expectedCoupons := range map[string]string{"a": "[3]", "b": "[1]", "c": "[2]"} {
		equal(h.t, "coupons sent to "+item, h.effect("send-"+item).sent("coupon"), expectedCoupons)
	}
}

func TestRestartKeepsIdenticalRequestsWithTheirIterations(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.assertRestart(h.runWithFailedCheck("recovery/coupons"))
		h.assertDistinctCoupons()
	})
}

func TestCallerRetryKeepsIdenticalRequestsWithTheirIterations(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.effect("check-a").fail(1)
		h.has(h.run("recovery/retry-coupons", nil), fields{"status": "succeeded"})
		h.assertDistinctCoupons()
	})
}

func TestRestartConflictsWhenAnIndexSelectsAnotherItem(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		for _, recipe := range []string{"while-index", "range-index"} {
			h.part(recipe, func(t *testing.T, h *host) {
				id := h.runWithFailedCheck("recovery/" + recipe)
				h.assertRestartConflict(id)
				equal(t, "payments after the conflict", h.effect("pay").sent("item"), "[b c]")
				h.assertRestart(id, "--on-conflict", "rerun")
				equal(t, "payments after the rerun", h.effect("pay").sent("item"), "[b c a]")
			})
		}
	})
}

func TestRestartReusesShiftedItemsWithGeneratedValues(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.assertRestart(h.runWithFailedCheck("recovery/generated-values"))
		equal(t, "payments", h.effect("pay").sent("item"), "[b c a]")
		references := slices.Sorted(slices.Values(h.effect("pay").sent("reference")))
		equal(t, "distinct references", len(slices.Compact(references)), 3)
	})
}

func TestRestartReusesTransactionsOfShiftedItems(t *testing.T) {
	t.Parallel()
	h := openRecoveryProject(t)
	h.assertRestart(h.runWithFailedCheck("transaction"))
	equal(t, "payments", h.run("list-payments", nil).at("result.rows").each("item"), "[b c a]")
}

func TestRestartConflictsWhenBatchesOverlap(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.assertRestartConflict(h.runWithFailedCheck("recovery/batch"))
		equal(t, "batches", h.effect("pay").sent("items"), "[[b c]]")
	})
}

func TestRestartConflictsWhenAnInputChanges(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		for policy, expectedRequests := range map[string]string{"rerun": "[[b c] [a b c]]", "reuse": "[[b c]]"} {
			h.part(policy, func(t *testing.T, h *host) {
				id := h.runWithFailedCheck("recovery/single-request")
				message := strings.ReplaceAll(h.assertRestartConflict(id), " ", "")
				contains(t, message, "payment", `["b","c"]`, `["a","b","c"]`)
				h.counts(map[string]int{"pay": 1})
				h.assertRestart(id, "--on-conflict", policy)
				equal(t, "requests", h.effect("pay").sent("items"), expectedRequests)
				h.has(h.tadka("jobs", "show", id), fields{"earlier_attempts.1.on_conflict": policy})
			})
		}
	})
}

// assertEditedLoopChargesOnce fails the charge of item a, replaces the start of that step, and restarts the job.
func (h *host) assertEditedLoopChargesOnce(recipe, replacement string) {
	h.t.Helper()
	h.effect("charge-a").fail(1)
	id := h.failedRun(recipe, nil)
	h.edit(recipe, "- http.request:", replacement)
	h.assertRestart(id)
	h.counts(map[string]int{"charge-a": 2, "charge-b": 1, "charge-c": 1})
}

func TestRestartRunsAnInsertedStepAndRepeatsNoEffect(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.assertEditedLoopChargesOnce("recovery/inserted-step",
			`- http.request: {connection: effects, method: PUT, url: "/${trigger.key}/customer-${item}"}`+"\n      - http.request:")
		h.counts(map[string]int{"customer-a": 1, "customer-b": 1, "customer-c": 1})
	})
}

func TestRestartRepeatsNoEffectAfterAStepGetsAnID(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.assertEditedLoopChargesOnce("recovery/added-id", "- id: charge\n        http.request:")
	})
}

// runAndReplaceCallee fails a job of recipe in its callee, and edits recipe to call another.
// It uses the local host, because the AWS emulator does not update a function's role.
func runAndReplaceCallee(t *testing.T, recipe string) (h *host, id string) {
	h = onLaptop(t)
	h.effect("old").fail(1)
	id = h.failedRun(recipe, nil)
	h.edit(recipe, "old-callee", "new-callee")
	return h, id
}

func TestRestartCallsTheCorrectedSyncCallee(t *testing.T) {
	t.Parallel()
	h, id := runAndReplaceCallee(t, "recovery/sync-caller")
	h.assertRestart(id)
	h.counts(map[string]int{"old": 1, "new": 1})
}

func TestRestartRejectsAChangedAsyncCallee(t *testing.T) {
	t.Parallel()
	h, id := runAndReplaceCallee(t, "recovery/async-caller")
	contains(t, h.refuses("jobs", "restart", id), `step "charge"`, "from the beginning")
	h.counts(map[string]int{"old": 1, "new": 0})
	h.assertRestart(id, "--from", "beginning")
	h.counts(map[string]int{"old": 1, "new": 1})
}

func TestRestartResumesAFailedChildOfAnEarlierWait(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.effect("a").fail(1)
		h.assertRestart(h.failedRun("recovery/wait-per-batch", nil))
		h.counts(map[string]int{"a": 2, "b": 1, "c": 1, "d": 1})
	})
}

func TestRestartRerunsAnIterationBeforeAsyncCalls(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.assertRestart(h.runWithFailedCheck("recovery/async-in-loop"))
		for _, item := range []string{"a", "b", "c"} {
			h.effect(item).await(t, 1)
		}
		h.counts(map[string]int{"check-a": 2, "a": 1, "b": 1, "c": 1})
	})
}

func TestUUIDsAreDistinctInNestedLoopsWithSimilarIDs(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		h.has(h.run("recovery/nested-uuids", nil), fields{"result.distinct_count": 44})
	})
}
