package recipe_test

import (
	"fmt"
	"strings"
	"testing"
)

// enlargeConnector adds actionCount actions to crmConnector, before its own.
func enlargeConnector(actionCount int) string {
	var actions strings.Builder
	for index := range actionCount {
		fmt.Fprintf(&actions, "  get_%d:\n    inputs: {id: string, page?: integer}\n    request:\n      url: /items/${inputs.id}\n      query: {page: =inputs.page}\n    response_type: contact\n", index)
	}
	return strings.Replace(crmConnector, "actions:\n", "actions:\n"+actions.String(), 1)
}

func TestLargeConnectorGivesTheSamePlan(t *testing.T) {
	large, expected := enlargeConnector(500), compileCRMPlan(t, crmConnector, "function").Hash
	// An error in an unused action is reported only if the whole file is compiled.
	broken := strings.Replace(large, "url: /unused", "urll: /unused", 1)
	for name, connector := range map[string]string{
		"unused error": broken,
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(broken, "\n", "\r\n"),
		"comments":     strings.ReplaceAll(broken, "    inputs:", "# a: b\n\n  # c: d\n    inputs:"),
		"quoted key":   strings.Replace(broken, "  update:", `  "update":`, 1),
		"escaped key":  strings.Replace(large, "  update:", `  "\x75pdate":`, 1),
		"redefined anchor": strings.NewReplacer("{unused_field: string}", "{first: &note integer, second: *note }", "  get_7:\n", "  get_7:\n    help: &note string\n",
			"note?: {type: string", "note?: {type: *note ").Replace(broken),
	} {
		t.Run(name, func(t *testing.T) {
			if actual := compileCRMPlan(t, connector, "function").Hash; actual != expected {
				t.Errorf("the hash is %s; expected %s", actual, expected)
			}
		})
	}
}

func TestLargeConnectorDiagnostics(t *testing.T) {
	large := enlargeConnector(500)
	for _, test := range []struct{ connector, steps, expected string }{
		{strings.Replace(large, "method: PUT", "method: PUTT", 1), updateSteps, "functions/connectors/crm.yaml:3014:23: error: method cannot be"},
		{strings.Replace(large, "zip: string", "zip: unusd", 1), updateSteps, "functions/connectors/crm.yaml:7:18: error: unusd is not a type; did you mean unused?"},
		{large, "\nsteps: [{crm.othr: {connection: sales}}]", "crm.othr is not an action; did you mean crm.other?"},
	} {
		_, diagnostics := loadWithConnector("crm", test.connector, crmConnection, "trigger: function"+test.steps)
		if len(diagnostics) != 1 || !strings.Contains(diagnostics[0].String(), test.expected) {
			t.Errorf("got %v; expected %s", diagnostics, test.expected)
		}
	}
}

func BenchmarkLoadWithLargeConnector(b *testing.B) {
	connector := enlargeConnector(1000)
	for b.Loop() {
		if _, diagnostics := loadWithConnector("crm", connector, crmConnection, "trigger: function"+updateSteps); len(diagnostics) > 0 {
			b.Fatal(diagnostics)
		}
	}
}
