package builtin_test

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/host/core"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// testdata/format1.plan comes from the release that defined format 1, so it must not be regenerated.
func TestPlanWithoutDefinitionsRunsOnTheCoreRuntime(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1.plan")
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := recipe.Decode(stored, core.NewCatalog())
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(decoded.Encode(), stored) {
		t.Errorf("the plan's encoding became %s", decoded.Encode())
	}
	const document = `{"type":"doc","version":1,"content":[{"type":"paragraph","content":[{"type":"text","text":"Done"}]}]}`
	serverURL := Serve(t, Script(t,
		Turn{Request: `POST /chat.postMessage {"channel":"#ops","text":"Late: Done"}`, Reply: posted},
		Turn{Request: `POST /rest/api/3/issue {"fields":{"description":` + document + `,"summary":"Late","project":{"key":"OPS"},"issuetype":{"name":"Task"}}}`, Reply: created},
		Turn{Request: `POST /chat.postMessage {"thread_ts":"1.1","reply_broadcast":false,"channel":"C1","text":"Done"}`, Reply: posted},
		Turn{Request: `PUT /rest/api/3/issue/OPS-1 {"fields":{"labels":["late"]}}`},
		Turn{Request: `POST /rest/api/3/issue/OPS-1/comment {"body":` + document + `}`, Reply: `{"id": "7"}`},
		Turn{Request: `GET /rest/api/3/issue/OPS-1/transitions`, Reply: `{"transitions": [{"id": "31", "to": {"name": "Done"}}]}`},
		Turn{Request: `POST /rest/api/3/issue/OPS-1/transitions {"transition":{"id":"31"},"fields":{}}`},
		Turn{Request: `POST /rest/api/3/search/jql {"jql":"summary ~ \"Done\"","fields":["key","status"],"maxResults":100}`, Reply: emptyPage},
	))
	for _, step := range decoded.All {
		operation, isAction := step.Do.(*plan.Action)
		if !isAction {
			continue
		}
		inputs, err := operation.Inputs.Eval(formula.Fixed{Names: Record(`{"trigger": {"name": "Done"}, "posted": {"ts": "1.1"}}`), At: time.Now()})
		if err != nil {
			t.Fatal(err)
		}
		harness, connection := New(t), decoded.Connections[operation.Connection]
		harness.Catalog.Connections["service"], harness.Catalog.Actions[step.Kind] = connection.Kind, operation.Spec
		harness.Open("service", JSON(connection.Settings.Clone().Set("url", value.String(serverURL)))).Run(step.Kind, inputs.(*value.Record))
	}
}
