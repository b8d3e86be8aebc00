package recipe_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/builtin"
	"github.com/tadka/tadka/shared/connector/csv"
	"github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
)

var connectorTestCatalog, _ = recipe.AddConnectors(builtin.FallbackFiles, ".", action.NewCatalog(http.Connector(), csv.Connector()), nil)

const crmConnector = `connection:
  settings: {token: secret}
  base_url: http://127.0.0.1:9
  oauth2: {token_url: "http://127.0.0.1:9/token", client_id: id, refresh_token: =settings.token}
webhook: {header: X-Signature, encoding: base64}
types:
  address: {zip: string}
  contact: {id: integer, address: address}
  unused: {unused_field: string}
actions:
  update:
    help: Original help.
    inputs: {contact: contact, note?: {type: string, help: Original help.}}
    request: {method: PUT, url: /used, json: =inputs.contact}
  other: {request: {url: /unused}, response_type: unused}
polls:
  changes: {request: {url: /changes}, item_type: contact, key: =item.id, sort: =item.id}
`

func loadWithConnector(connectorName, connector, connection, recipeSource string) (*recipe.Project, source.Diagnostics) {
	return recipe.Load(fstest.MapFS{
		recipe.GetConnectorPath(connectorName): {Data: []byte(connector)},
		recipe.ProjectFile:                     {Data: []byte("name: acme\nconnections: {sales: " + connection + "}")},
		recipe.File("sample"):                  {Data: []byte(recipeSource)},
		recipe.File("unrelated"):               {Data: []byte("trigger: function\nsteps: [{log: hello}]")},
	}, "", connectorTestCatalog)
}

const (
	crmConnection = "{crm: {token: {secret: CRM_TOKEN}}}"
	updateSteps   = "\nsteps: [{crm.update: {connection: sales, contact: {id: 1, address: {zip: 12345}}}}]"
)

func compileCRMPlan(t *testing.T, connector, trigger string) *plan.Plan {
	t.Helper()
	project, diagnostics := loadWithConnector("crm", connector, crmConnection, "trigger: "+trigger+updateSteps)
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	return project.Plans["sample"]
}

func decodePlan(t *testing.T, original *plan.Plan) *plan.Plan {
	t.Helper()
	decoded, err := recipe.Decode(original.Encode(), connectorTestCatalog)
	if err != nil || decoded.Hash != original.Hash {
		t.Fatalf("decoding %s: %v", original.Encode(), err)
	}
	return decoded
}

func TestPlanStoresTheDefinitionsThatItUses(t *testing.T) {
	original := compileCRMPlan(t, crmConnector, "function")
	for edit, changesHash := range map[[2]string]bool{
		{"/used", "/moved"}: true, {"zip: string", "zip: integer"}: true, {"client_id: id", "client_id: other"}: true,
		{"/unused", "/moved"}: false, {"unused_field", "renamed"}: false, {"Original help", "New help"}: false, {"/changes", "/moved"}: false,
	} {
		edited := compileCRMPlan(t, strings.ReplaceAll(crmConnector, edit[0], edit[1]), "function")
		if (edited.Hash != original.Hash) != changesHash {
			t.Errorf("replacing %q with %q: expected the hash to change: %v", edit[0], edit[1], changesHash)
		}
	}
	decoded := decodePlan(t, original)
	if actual := plan.Describe(decoded.All[0].Do.(*plan.Action).Inputs); !strings.Contains(actual, `"12345"`) {
		t.Errorf("the decoded inputs are %s; expected zip to be text", actual)
	}
	if actual := fmt.Sprint(decoded.Secrets()); actual != "[{CRM_TOKEN true}]" {
		t.Errorf("the secrets are %s; expected CRM_TOKEN, which rotates", actual)
	}
	if connectorTestCatalog.Connections["crm"] != nil {
		t.Error("the project's connector was added to the shared catalog")
	}
}

func TestPlanMetadataStoresTheTriggerDefinition(t *testing.T) {
	poll := decodePlan(t, compileCRMPlan(t, crmConnector, "{crm.changes: {connection: sales, since: now}}").Outline()).Trigger.Poll
	if poll.Spec.Name != "crm.changes" || poll.Connection != "sales" {
		t.Errorf("the decoded poll is %+v", poll)
	}
	webhook := compileCRMPlan(t, crmConnector, "{webhook: {auth: {hmac: {style: crm, secret: HOOK}}}}")
	for _, original := range []*plan.Plan{webhook, webhook.Outline()} {
		if auth := decodePlan(t, original).Trigger.Endpoint.HMAC; auth.Header != "X-Signature" || auth.Encoding != "base64" || auth.Secret != "HOOK" {
			t.Errorf("the decoded signature is %+v", auth)
		}
	}
}

func TestConnectorFileReplacesOrExtendsABuiltInConnector(t *testing.T) {
	const actions = "actions: {get_myself: {request: {url: /myself}}}"
	project, diagnostics := loadWithConnector("jira", actions, "{jira: {base_url: 'http://127.0.0.1:9'}}", "trigger: function\nsteps: [{jira.get_myself: {connection: sales}}]")
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	if _, diagnostics := loadWithConnector("jira", actions, "{jira: {base_url: 'http://127.0.0.1:9'}}", "trigger: function\nsteps: [{jira.search: }]"); !strings.Contains(fmt.Sprint(diagnostics), "jira.search is not an action") {
		t.Errorf("jira was not replaced: %v", diagnostics)
	}
	decodePlan(t, project.Plans["sample"])

	project, diagnostics = loadWithConnector("admin", "extends: jira\n"+actions, "{jira: {url: 'http://127.0.0.1:9', email: a@example.com, api_token: {secret: A}}}",
		"trigger: function\nsteps: [{admin.get_myself: {connection: sales}}, {jira.comment: {connection: sales, issue: A-1, text: hi}}]")
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	decodePlan(t, project.Plans["sample"])
}

func TestConnectorErrorWithholdsOnlyThePlansThatUseIt(t *testing.T) {
	project, diagnostics := loadWithConnector("crm", strings.Replace(crmConnector, "method: PUT", "method: PUTT", 1), crmConnection, "trigger: function"+updateSteps)
	if len(diagnostics) != 1 || fmt.Sprint(project.Names()) != "[unrelated]" {
		t.Errorf("the plans are %v, with %v", project.Names(), diagnostics)
	}
}

func TestConnectorDiagnostics(t *testing.T) {
	for file, expected := range map[string]string{
		"actoins: {}":                                "1:1: error: actoins is not a key of a connector file; did you mean actions?",
		"[a]":                                        "1:1: error: this must be a mapping",
		"connection: {bearer: abc}":                  "1:22: error: a connector file holds no secret",
		"connection: {bearer: {secret: A}}":          "1:23: error: a connector file holds no secret",
		"connection: {base_url: example.com}":        "1:24: error: base_url must start with https://",
		"connection: {oauth2: {token: x}}":           "1:23: error: token is not a key of oauth2",
		"connection: {rate_limit: {requests: many}}": "1:37: error: requests must be an integer",
		"connection: {settings: {bearer: secret}}":   "1:25: error: bearer is already a key",
		"connection: {settings: {k: secret}, oauth2: {token_url: =settings.k}}": "1:57: error: token_url cannot be a secret",
		"connection: {settings: {k: secret}, test: {url: =settings.k}}":         "1:59: error: there is no field k",
		"extends: jirra":                                                              "1:10: error: \"jirra\" is not a kind of connection that serves HTTP; did you mean jira?",
		"paging: {by: cursor, nxt: a}":                                                "1:22: error: paging.nxt is not a key of a request",
		"errors: [{outcome: retry}]":                                                  "1:20: error: outcome cannot be",
		"errors: [{if: =body.ok}]":                                                    "1:16: error: there is nothing named body",
		"webhook: {encoding: hex}":                                                    "1:1: error: hmac needs the header",
		"types: {a: {b: b}, b: {a: a}}":                                               "1:27: error: the type a contains itself",
		"types: {a: {b: strng}}":                                                      "1:16: error: strng is not a type; did you mean string?",
		"actions: {Get: {request: {url: /}}}":                                         "1:11: error: \"Get\" cannot name an action",
		"actions: {a: {help: x}}":                                                     "1:11: error: an action needs request",
		"actions: {a: }":                                                              "1:11: error: an action needs request",
		"actions: {a: {request: }}":                                                   "1:15: error: a request needs the key url",
		"actions: {a: {request: {url: /, json: {}}}}":                                 "1:33: error: json needs a method",
		"actions: {a: {request: {url: /, paging: {by: cursor}}}}":                     "1:33: error: paging by cursor needs next",
		"actions: {a: {request: {url: /, paging: true}}}":                             "1:41: error: the key paging of a request must be a record",
		"actions: {a: {inputs: {id: string}, request: {url: =id}}}":                   "1:53: error: there is nothing named id; did you mean inputs.id?",
		"actions: {a: {inputs: {id: string}, request: {url: =inputs.idd}}}":           "1:60: error: there is no field idd",
		"actions: {a: {inputs: {k: secret}, request: {url: /}}}":                      "1:27: error: only a setting of the connection can be a secret",
		"actions: {a: {inputs: {connection: string}, request: {url: /}}}":             "1:24: error: connection is already a key",
		"actions: {a: {inputs: {n: {type: integer, default: x}}, request: {url: /}}}": "1:52: error: the value must be an integer",
		"actions: {a: {request: {url: /}, output: =response.items}}":                  "1:52: error: there is no field items",
		"actions: {a: {steps: [{value: 1}]}}":                                         "1:15: error: an action needs at least one request",
		"actions: {a: {steps: [{id: inputs, request: {url: /}}]}}":                    "1:28: error: formulas already have the name inputs",
		"polls: {a: {request: {url: /}, key: id, sort: =item.at}}":                    "1:37: error: key needs a formula that reads the item, such as =item.id",
		"polls: {a: {request: {url: /, paging: {by: link, max_items: 5}}, key: =item.id, sort: =item.at}}": "1:50: error: a poll must read every item",
		"actions: {a: {inputs: {b: {type: {}, escape_in: {type: x}}}, request: {url: /}}}":                 "1:38: error: escape_in needs escape",
		"polls: {a: {request: {url: /}, key: =item.id}}":                                                   "1:9: error: a poll needs sort",
		"polls: {a: {inputs: {every: string}, request: {url: /}, key: =item.id, sort: =item.at}}":          "1:22: error: every is already a key",
	} {
		diagnostics := recipe.CheckConnector("crm", []byte(file), connectorTestCatalog)
		if len(diagnostics) != 1 || !strings.HasPrefix(diagnostics[0].String(), "functions/connectors/crm.yaml:"+expected) {
			t.Errorf("%s:\ngot %v\nexpected %s", file, diagnostics, expected)
		}
	}
	for _, name := range []string{"http", "csv", "My CRM"} {
		if _, diagnostics := loadWithConnector(name, "{}", "{http: {base_url: 'http://127.0.0.1:9'}}", "trigger: function\nsteps: [{log: hello}]"); len(diagnostics) != 1 {
			t.Errorf("a connector file named %s gave %v", name, diagnostics)
		}
	}
}

// Replacing any one value with another kind of node must give diagnostics, and no panic.
func TestConnectorWithMisshapenValues(t *testing.T) {
	const extra = "errors: [{if: =true, message: a, outcome: failed}]\npaging: {by: link}\n"
	file := extra + strings.Replace(crmConnector, "  other:", "  many: {steps: [{id: a, foreach: [1], request: {url: /, paging: true, styles: {a: deep}}}, {value: 1}, {fail: a}], output: =a}\n  other:", 1)
	rejectedCount := 0
	for offset := range len(file) {
		if !strings.HasPrefix(file[offset:], ": ") {
			continue
		}
		for _, replacement := range []string{": null, x: ", ": [], x: ", ": {}, x: ", ": [[a]], x: ", ": a, x: ", ": =(, x: "} {
			if recipe.CheckConnector("crm", []byte(file[:offset]+replacement+file[offset+2:]), connectorTestCatalog).HasErrors() {
				rejectedCount++
			}
		}
	}
	if rejectedCount == 0 {
		t.Error("no variant was rejected")
	}
}

func BenchmarkCheckConnector(b *testing.B) {
	file := []byte(enlargeConnector(1000))
	for b.Loop() {
		if diagnostics := recipe.CheckConnector("crm", file, connectorTestCatalog); len(diagnostics) > 0 {
			b.Fatal(diagnostics)
		}
	}
}
