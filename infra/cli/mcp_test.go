package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type assistant struct {
	*testing.T
	session *mcp.ClientSession
}

func connectAssistant(t *testing.T, args ...string) assistant {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: exec.Command("tadka", args...)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return assistant{t, session}
}

// ask calls a tool, whose answer must hold want. An error starts with "error: ".
func (a assistant) ask(tool string, arguments map[string]any, want string) (text string) {
	a.Helper()
	result, err := a.session.CallTool(a.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		text = "error: " + err.Error()
	} else if text = result.Content[0].(*mcp.TextContent).Text; result.IsError {
		text = "error: " + text
	}
	if !strings.Contains(text, want) || strings.HasPrefix(text, "error: ") != strings.HasPrefix(want, "error: ") {
		a.Errorf("%s %v lacks %q:\n%.2000s", tool, arguments, want, text)
	}
	return text
}

func TestMCP(t *testing.T) {
	type in = map[string]any
	dir := t.TempDir()
	if out, err := exec.Command("tadka", "init", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	write := func(name, text string) {
		folder := filepath.Join(dir, "functions", name)
		if err := os.MkdirAll(folder, 0o777); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(filepath.Join(folder, "recipe.yaml"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}

	reader := connectAssistant(t, "-C", dir, "mcp")
	for tool, err := range reader.session.Tools(t.Context(), nil) {
		if err != nil || !tool.Annotations.ReadOnlyHint {
			t.Errorf("without leave there is %v (%v)", tool, err)
		}
	}
	reader.ask("run_recipe", in{"recipe": "nightly"}, "error: ")
	reader.ask("list_jobs", in{}, `"jobs": []`)
	reader.ask("reference", in{}, "table.upsert (Actions)")
	reader.ask("reference", in{"topic": "testing"}, "## Mocks")
	reader.ask("reference", in{"topic": "sql.query"}, "| `sql` | query |")
	reader.ask("reference", in{"topic": "../go.mod"}, "error: there is no topic")
	reader.ask("eval", in{"formula": "=trigger.n + 1", "input_json": `{"n": 9007199254740993.10}`}, "9007199254740994.10")
	reader.ask("test", in{}, "6 passed, 0 failed")
	reader.ask("list_recipes", in{}, `"trigger": "schedule"`)
	reader.ask("read_table", in{"table": "invoices", "where": []string{"id=2"}}, `"price": 0.10`)
	reader.ask("check", in{}, "[]")
	write("pin", "trigger: function\nsteps:\n  - log: =triger\n")
	reader.ask("check", in{}, "did you mean trigger?")

	actor := connectAssistant(t, "-C", dir, "mcp", "--allow-run")
	actor.ask("run_recipe", in{"recipe": "pin"}, "error: functions/pin/recipe.yaml:3")
	write("pin", "trigger: function\nsteps:\n  - set:\n      pin: =6 * 12347\n    mask: true\n  - return:\n      pin: =vars.pin\n")
	var job struct{ ID string }
	if err := json.Unmarshal([]byte(actor.ask("run_recipe", in{"recipe": "pin"}, `"status": "succeeded"`)), &job); err != nil {
		t.Fatal(err)
	}
	actor.ask("run_recipe", in{"recipe": "nightly"}, `"revenue": 60.17`)
	actor.ask("act_on_job", in{"id": job.ID, "action": "repeat"}, `"attempt": 2`)
	reader.ask("list_jobs", in{"recipes": []string{"pin"}}, job.ID)
	if shown := reader.ask("show_job", in{"id": job.ID}, "[masked]"); strings.Contains(shown, `"pin": 74082`) {
		t.Errorf("masked data is shown:\n%s", shown)
	}
}
