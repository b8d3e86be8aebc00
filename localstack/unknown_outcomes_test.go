//go:build unix

package localstack

import (
	"testing"
)

// runWithUnknownOutcome runs a recipe whose request to effectName gets no response, and returns the job's id.
func (h *host) runWithUnknownOutcome(recipe, effectName string, input fields) string {
	h.t.Helper()
	h.effect(effectName).dropResponses(1)
	return h.failedRun(recipe, input)
}

func TestBulkRestartSkipsUnknownOutcomesUnlessGivenRerun(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("pay-rejected").fail(1)
		rejectedID := h.failedRun("recovery/payment", fields{"name": "rejected"})
		unknownID := h.runWithUnknownOutcome("recovery/payment", "pay-unknown", fields{"name": "unknown"})
		parentID := h.runWithUnknownOutcome("recovery/payment-parent", "pay-child", nil)
		report := "--report=batch=" + h.key
		unknownIDs := h.tadka("jobs", "list", report, "--recipe", "recovery/payment", "--error-type", "outcome_unknown").each("id")
		if len(unknownIDs) != 2 || unknownIDs[1] != unknownID {
			t.Fatalf("--error-type selected %v, expected a child of %s and %s", unknownIDs, parentID, unknownID)
		}

		restarted := h.try("", "jobs", "restart", report, "--json")
		equal(t, "exit status", restarted.status, 0)
		equal(t, "restarted jobs", parse(restarted.out).each("id"), []string{rejectedID})
		contains(t, restarted.err, "Skipped 3 jobs", unknownID, parentID, unknownIDs[0], "jobs resolve")
		h.counts(map[string]int{"pay-rejected": 2, "pay-unknown": 1, "pay-child": 1})

		equal(t, "statuses after the rerun", h.tadka("jobs", "restart", report, "--on-conflict", "rerun").each("status"), "[succeeded succeeded]")
		h.counts(map[string]int{"pay-rejected": 2, "pay-unknown": 2, "pay-child": 2, "after-call": 1})
	})
}

func TestResolveNeedsNoOutputForAnUnreadStep(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		id := h.runWithUnknownOutcome("two-steps", "a-1", fields{"name": "a"})
		h.has(h.tadka("jobs", "resolve", id), fields{
			"status": "succeeded", "earlier_attempts.0.then": "resolve", "earlier_attempts.0.error.type": "outcome_unknown",
		})
		h.counts(map[string]int{"a-1": 1, "a-2": 1})
	})
}

func TestResolvePassesTheOutputToLaterSteps(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		for recipe, expectedParentRequests := range map[string]int{"payment": 0, "payment-parent": 1} {
			h.part(recipe, func(t *testing.T, h *host) {
				id := h.runWithUnknownOutcome("recovery/"+recipe, "pay-child", fields{"name": "child"})
				contains(t, h.refuses("jobs", "resolve", id), "--output")
				h.has(h.piped(`{"body": {"n": 77}}`, "jobs", "resolve", id, "--output", "-"), fields{"id": id, "status": "succeeded"})
				equal(t, "receipts", h.effect("receipt-child").sent("payment"), "[77]")
				h.counts(map[string]int{"pay-child": 1, "after-call": expectedParentRequests})
			})
		}
	})
}
