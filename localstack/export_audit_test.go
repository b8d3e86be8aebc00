package localstack

import (
	"strings"
	"testing"
)

func TestExportHasInputsAndSteps(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *host) {
		h.effect("a").fail(1)
		id := h.failedRun("reported", fields{"order": "a"})
		h.run("reported", fields{"order": "b"})
		shown := h.tadka("jobs", "show", id)

		exported := h.try("", "jobs", "export", "--report", "batch="+h.key, "--plan", shown.text("plan"))
		equal(t, "the exit status: "+exported.err, exported.status, 0)
		lines := strings.Split(strings.TrimSpace(exported.out), "\n")
		if len(lines) != 2 {
			t.Fatalf("got %d lines, expected 2:\n%s", len(lines), exported.out)
		}
		h.has(parse(lines[0]), fields{"status": "succeeded", "input.order": "b"})
		h.has(parse(lines[1]), fields{"id": id, "status": "failed", "input.order": "a"})
		equal(t, "the steps", parse(lines[1]).at("steps").String(), shown.at("steps").String())
		contains(t, h.refuses("jobs", "export", "--recipe", "reported", "--report", "ordr=a"), "did you mean order?")
	})
}

func TestAuditLogNamesTheInterface(t *testing.T) {
	t.Parallel()
	h := onLaptop(t)
	h.send(post, "/control", "recipe=stoppable&do=stop", "Content-Type", "application/x-www-form-urlencoded")
	h.tadka("start", "stoppable")
	h.has(h.tadka("audit"), fields{
		"0.action": "start", "0.interface": "cli", "0.user": "tester",
		"1.action": "stop", "1.interface": "console", "1.recipe": "stoppable",
	})
}
