package builtin_test

import (
	"fmt"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const emptyPage = `{"issues": [], "isLast": true}`

func TestJiraSearchReadsPastEmptyPages(t *testing.T) {
	turns := []Turn{{Request: formatSearch(`100`), Reply: `{"issues": [], "isLast": false, "nextPageToken": "0"}`}}
	for token := range 12 {
		turns = append(turns, Turn{Request: formatSearch(fmt.Sprintf(`100,"nextPageToken":"%d"`, token)), Reply: fmt.Sprintf(`{"issues": [], "isLast": false, "nextPageToken": "%d"}`, token+1)})
	}
	turns[12].Reply = `{"issues": [{"id": "1", "key": "A"}], "isLast": true}`
	harness := serveJira(t, append(turns, Turn{Request: formatSearch(`100`), Reply: `{"issues": [], "isLast": false}`}, Turn{Request: formatSearch(`100`)})...)
	Equal(t, harness.Run("jira.search", newJiraQuery()).Get("issues"), `[{"id":"1","key":"A"}]`)
	harness.Fail("jira.search", newJiraQuery(), "jira", "paging.last says that there are more")
	harness.Fail("jira.search", newJiraQuery(), "jira", "no list of issues")
}

func TestJiraSearchReconcilesWritesOfTheConnection(t *testing.T) {
	harness := serveJira(t,
		Turn{Request: create, Status: 201, Reply: created},
		Turn{Request: formatSearch(`100,"reconcileIssues":[7,10000]`), Reply: emptyPage},
		Turn{Request: formatSearch(`100,"reconcileIssues":[10000]`), Status: 400},
		Turn{Request: `POST /rest/api/3/issue/bulkfetch {"issueIdsOrKeys":["10000"],"fields":["id"]}`, Reply: `{"issues": []}`},
		Turn{Request: formatSearch(`100`), Reply: emptyPage},
		Turn{Request: `PUT /rest/api/3/issue/OPS-2 {"fields":{}}`, Status: 204},
		Turn{Request: `POST /rest/api/3/issue/bulkfetch {"issueIdsOrKeys":["OPS-2","10000"],"fields":["id"]}`, Reply: `{"issues": [{"id": "10002"}]}`},
		Turn{Request: formatSearch(`100,"reconcileIssues":[10002]`), Reply: emptyPage},
	)
	harness.Run("jira.create", Record(issue))
	harness.Run("jira.search", newJiraQuery().Set("reconcile", value.Int(7)))
	harness.Run("jira.search", newJiraQuery()) // the issue has been deleted
	harness.Run("jira.update", Record(`{"issue": "OPS-2"}`))
	harness.Run("jira.search", newJiraQuery())
}

func TestJiraSearchReconcilesWritesOfTheJobInAnotherProcess(t *testing.T) {
	harness := serveJira(t, Turn{Request: create, Status: 201, Reply: created}, Turn{Request: formatSearch(`100,"reconcileIssues":[10000]`), Reply: emptyPage})
	call := *harness.Call
	if _, err := harness.Catalog.Actions["jira.create"].Run(t.Context(), &call, Record(issue)); err != nil {
		t.Fatal(err)
	}
	harness.Open("jira", `{"url": %q, "email": "robot@example.com", "api_token": {"secret": "MARKER"}}`, web.TextAt(call.Remember, "0"))
	harness.Call.Memory = []value.Value{call.Remember, value.List{value.String("https://other.example.com"), value.String("5")}}
	harness.Run("jira.search", newJiraQuery())
}

func TestJiraCreateWithoutAnIDHasUnknownOutcome(t *testing.T) {
	serveJira(t, Turn{Request: create, Status: 201}).Fail("jira.create", Record(issue), action.TypeUnknown, "no id")
}
