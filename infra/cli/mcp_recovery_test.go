package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func TestMCPResolvesAndRestartsWithAConflictPolicy(t *testing.T) {
	type arguments = map[string]any
	service := newService()
	defer service.Close()
	script, err := os.ReadFile("testdata/script/recovery.txtar")
	if err != nil {
		t.Fatal(err)
	}
	project, err := txtar.FS(txtar.Parse([]byte(strings.ReplaceAll(string(script), "SERVICE_URL", service.URL))))
	if err != nil {
		t.Fatal(err)
	}
	directory := t.TempDir()
	if err := os.CopyFS(directory, project); err != nil {
		t.Fatal(err)
	}
	client := connectAssistant(t, "-C", directory, "mcp", "--allow-run")
	runFailingJob := func(recipe string) (failed struct{ ID, Plan string }) {
		response := client.ask("run_recipe", arguments{"recipe": recipe, "input_json": `{"name": "a"}`}, `"status": "failed"`)
		if err := json.Unmarshal([]byte(response), &failed); err != nil {
			t.Fatal(err)
		}
		return failed
	}

	payment, total := runFailingJob("pay"), runFailingJob("total")
	client.ask("list_jobs", arguments{"error_types": []string{"outcome_unknown"}, "plan": payment.Plan[:8]}, payment.ID)
	client.ask("list_jobs", arguments{"error_types": []string{"outcome_unknown"}, "plan": total.Plan}, `"jobs": []`)
	client.ask("act_on_job", arguments{"id": payment.ID, "action": "restart", "output_json": "{}"}, "error: output_json applies to")
	client.ask("act_on_job", arguments{"id": payment.ID, "action": "resolve", "on_conflict": "rerun"}, "error: on_conflict applies to")
	client.ask("act_on_job", arguments{"id": payment.ID, "action": "resolve", "output_json": `{"body": {"count": 77}}`}, `"count": 77`)

	client.ask("act_on_job", arguments{"id": total.ID, "action": "restart"}, `"type": "restart_conflict"`)
	client.ask("act_on_job", arguments{"id": total.ID, "action": "restart", "on_conflict": "skip"}, "error: invalid conflict policy")
	client.ask("act_on_job", arguments{"id": total.ID, "action": "restart", "on_conflict": "rerun"}, `"count": 2`)
}
