package builtin_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func serveJira(t *testing.T, turns ...Turn) *Rig {
	t.Parallel()
	script := Script(t, turns...)
	return newHarness(t).Open("jira", `{"url": %q, "email": "robot@example.com", "api_token": {"secret": "MARKER"}}`,
		Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if user, token, _ := r.BasicAuth(); user != "robot@example.com" || token != Marker {
				t.Error("the login was not sent")
			}
			script(w, r)
		}))
}

const (
	create  = `POST /rest/api/3/issue {"fields":{"summary":"Late","project":{"key":"OPS"},"issuetype":{"name":"Task"}}}`
	issue   = `{"project": "OPS", "summary": "Late"}`
	created = `{"id": "10000", "key": "OPS-1", "self": "https://example.com/rest/api/3/issue/10000"}`
)

func TestJiraWrites(t *testing.T) {
	harness := serveJira(t,
		Limited(create, ""),
		Turn{Request: create, Status: 201, Reply: created},
		Turn{Request: `PUT /rest/api/3/issue/OPS-1 {"fields":{"assignee":null,"customfield_1":"2027-01-31T09:30:00.000+0000","description":null,"summary":"New"}}`, Status: 204},
		Turn{Request: `POST /rest/api/3/issue/OPS-1/comment {"body":{"type":"doc","version":1,"content":[` +
			`{"type":"paragraph","content":[{"type":"text","text":"*a*"},{"type":"hardBreak"},{"type":"text","text":"b"}]},` +
			`{"type":"paragraph","content":[{"type":"text","text":"c"}]}]}}`, Status: 201, Reply: `{"id": "7"}`},
		Turn{Request: "GET /rest/api/3/project", Reply: `[]`},
	)
	Equal(t, harness.Run("jira.create", Record(issue)), `{"id":"10000","key":"OPS-1"}`)
	fields := Record(`{"assignee": null}`).Set("customfield_1", value.Time{Time: time.Date(2027, 1, 31, 9, 30, 0, 0, time.UTC)}).Set("labels", value.Skip)
	harness.Run("jira.update", Record(`{"issue": "OPS-1", "summary": "New"}`).Set("fields", fields).Set("description", value.Clear))
	Equal(t, harness.Run("jira.comment", Record(`{"issue": "OPS-1", "text": "*a*\r\nb\n\nc\n"}`)), `{"id":"7"}`)
	harness.Fail("jira.comment", Record(`{"issue": "..", "text": "a"}`), action.TypeInput, "would name another resource")
	harness.Run("http.request", Record(`{"url": "/rest/api/3/project"}`))
}

func TestJiraTransition(t *testing.T) {
	offered := Turn{Request: "GET /rest/api/3/issue/OPS-1/transitions", Reply: `{"transitions": [{"id": "11", "name": "Start", "to": {"name": "In Progress"}},
		{"id": "21", "name": "Fix", "to": {"name": "Done"}}, {"id": "31", "name": "Reject", "to": {"name": "Done"}}]}`}
	harness := serveJira(t, offered, Turn{Request: `POST /rest/api/3/issue/OPS-1/transitions {"transition":{"id":"11"},"fields":{}}`, Status: 204}, offered, offered)
	Equal(t, harness.Run("jira.transition", Record(`{"issue": "OPS-1", "to": "in progress"}`)), `{"key":"OPS-1","status":"In Progress"}`)
	harness.Fail("jira.transition", Record(`{"issue": "OPS-1", "to": "Done"}`), "jira", "more than one transition")
	harness.Fail("jira.transition", Record(`{"issue": "OPS-1", "to": "Gone"}`), "jira", "it offers 3: Start (id 11, to In Progress)")
}

func formatSearch(rest string) string {
	return `POST /rest/api/3/search/jql {"jql":"project = OPS","fields":["key","*navigable"],"maxResults":` + rest + "}"
}

func newJiraQuery() *value.Record { return value.NewRecord().Set("jql", Template("project = OPS")) }

func TestJiraShortPagesAndARateLimitLoseNoIssues(t *testing.T) {
	harness := serveJira(t,
		Turn{Request: formatSearch(`100`), Reply: `{"issues": [{"id": "1", "key": "A"}, {"id": "2", "key": "B"}], "nextPageToken": "p2", "isLast": false}`},
		Limited(formatSearch(`100,"nextPageToken":"p2"`), ""),
		Turn{Request: formatSearch(`100,"nextPageToken":"p2"`), Reply: `{"issues": [], "nextPageToken": "p3"}`},
		Turn{Request: formatSearch(`100,"nextPageToken":"p3"`), Reply: `{"issues": [{"id": "3", "key": "C"}], "isLast": true}`},
		Turn{Request: formatSearch(`1`), Reply: `{"issues": [{"id": "1", "key": "A"}], "nextPageToken": "p2"}`},
	)
	Equal(t, harness.Run("jira.search", newJiraQuery()).Get("issues"), `[{"id":"1","key":"A"},{"id":"2","key":"B"},{"id":"3","key":"C"}]`)
	Equal(t, harness.Run("jira.search", newJiraQuery().Set("limit", value.Int(1))).Get("issues"), `[{"id":"1","key":"A"}]`)
}

func TestJiraARepeatedTokenFailsTheSearch(t *testing.T) {
	const page = `{"issues": [{"id": "1", "key": "A"}], "nextPageToken": "p"}`
	serveJira(t, Turn{Request: formatSearch(`100`), Reply: page}, Turn{Request: formatSearch(`100,"nextPageToken":"p"`), Reply: page}).Fail("jira.search", newJiraQuery(), "jira", "already read")
}

func TestJiraValuesStayValuesInJQL(t *testing.T) {
	harness := serveJira(t, Turn{Request: `POST /rest/api/3/search/jql {"jql":"a = \"x\\\" or \\\\\" and b in (1, EMPTY) and c > 1000","fields":["key","status"],"maxResults":100}`, Reply: `{"issues": []}`})
	harness.Run("jira.search", Record(`{"fields": "status"}`).Set("jql",
		Template("a = ${} and b in ${} and c > ${}", value.String(`x" or \`), value.List{value.Int(1), nil}, value.Time{Time: time.Unix(1, 0)})))
}

func TestJiraErrors(t *testing.T) {
	anonymous := http.Header{"X-Seraph-Loginreason": {"AUTHENTICATED_FAILED"}}
	harness := serveJira(t,
		Turn{Request: create, Status: 400, Reply: `{"errorMessages": ["No."], "errors": {"priority": "Priority is required."}}`},
		Turn{Request: create, Status: 503},
		Turn{Request: create, Status: 400, Header: anonymous, Reply: `{"errors": {"project": "valid project is required"}}`},
		Turn{Request: formatSearch(`100`), Header: anonymous, Reply: `{"issues": [], "isLast": true}`},
	)
	harness.Fail("jira.create", Record(issue), "jira", "400 Bad Request: No.; priority: Priority is required.")
	harness.Fail("jira.create", Record(issue), "jira", "503")
	harness.Fail("jira.create", Record(issue), "jira", "check the email and api_token")
	harness.Fail("jira.search", newJiraQuery(), "jira", "check the email and api_token")
}

func TestJiraAnEchoedLoginIsRemoved(t *testing.T) {
	login := base64.StdEncoding.EncodeToString([]byte("robot@example.com:" + Marker))
	serveJira(t, Turn{Request: create, Status: 401, Reply: "Basic " + login + " is wrong"}).Fail("jira.create", Record(issue), "jira", "Basic [secret] is wrong")
}

func TestJiraConnectionNamesItsOwnSetting(t *testing.T) {
	err := newHarness(t).TryOpen("jira", `{"url": "acme.example.com", "email": "robot@example.com", "api_token": {"secret": "MARKER"}}`)
	if err == nil || !strings.HasPrefix(err.Error(), "url must start with https://") {
		t.Errorf("the error is %v; expected one about url", err)
	}
}
