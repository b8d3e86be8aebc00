package salesforce_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	httpconnector "github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/salesforce"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const (
	api      = "/services/data/v62.0/"
	settings = `{"url": %q, "client_id": "app", "client_secret": {"secret": "MARKER"}}`
)

// serve puts the login in front of handle. Each login ends the session before it.
func serve(t *testing.T, handle http.HandlerFunc) *Rig {
	t.Parallel()
	logins := 0
	return New(t, salesforce.Connector(), httpconnector.Connector()).Open("salesforce", settings, Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/services/oauth2/token" && r.PostFormValue("grant_type") == "client_credentials" && r.PostFormValue("client_id") == "app" && r.PostFormValue("client_secret") == Marker:
			logins++
			Reply(w, 200, fmt.Sprintf(`{"access_token": "00D!session%d", "instance_url": "http://%s", "token_type": "Bearer", "issued_at": "1798761600000"}`, logins, r.Host))
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer 00D!session", logins):
			t.Errorf("%s has no session", r.URL)
		default:
			handle(w, r)
		}
	}))
}

func TestGenericLoginHost(t *testing.T) {
	rig := New(t, salesforce.Connector())
	if err := rig.Catalog.Connections["salesforce"].Check(Record(settings, "https://login.salesforce.com")); !strings.Contains(fmt.Sprint(err), "My Domain") {
		t.Errorf("got %v", err)
	}
	rig.Open("salesforce", settings, Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, 400, `{"error": "invalid_grant", "error_description": "request not supported on this domain"}`)
	})).Fail("salesforce.query", leads(), "salesforce", "My Domain")
}

const leadsQuery = "GET " + api + "query?q=select Id from Lead"

func leads() *value.Record { return value.NewRecord().Set("soql", Template("select Id from Lead")) }

func page(next string, records ...string) string {
	if next != "" {
		next = `"nextRecordsUrl": "` + api + "query/" + next + `", `
	}
	return fmt.Sprintf(`{"totalSize": 5, "done": %t, %s"records": [%s]}`, next == "", next, strings.Join(records, ","))
}

func TestPitfall52AndPitfall53QueryReadsEveryPage(t *testing.T) {
	rig := serve(t, Script(t,
		Turn{Request: leadsQuery, Reply: page("a-2", `{"attributes": {"type": "Lead"}, "Id": "1"}`, `{"Id": "2", "Tasks": `+page("t-1", `{"Id": "t1"}`)+`}`)},
		Turn{Request: "GET " + api + "query/t-1", Reply: page("", `{"Id": "t2"}`)},
		Turn{Request: "GET " + api + "query/a-2", Status: 401, Reply: `[{"message": "Session expired or invalid", "errorCode": "INVALID_SESSION_ID"}]`},
		Turn{Request: "GET " + api + "query/a-2", Reply: page("a-3", `{"Id": "3", "Owner": {"attributes": {}, "Name": "Ops"}}`)},
		Limited("GET "+api+"query/a-3", ""),
		Turn{Request: "GET " + api + "query/a-3", Reply: page("", `{"Id": "4"}`, `{"Id": "5"}`)},
	))
	Equal(t, rig.Run("salesforce.query", leads()),
		`{"records":[{"Id":"1"},{"Id":"2","Tasks":[{"Id":"t1"},{"Id":"t2"}]},{"Id":"3","Owner":{"Name":"Ops"}},{"Id":"4"},{"Id":"5"}],"total":5}`)
}

func TestPitfall51BrokenPagingFails(t *testing.T) {
	again := page("a", `{"Id": "1"}`)
	rig := serve(t, Script(t,
		Turn{Request: leadsQuery, Reply: again}, Turn{Request: "GET " + api + "query/a", Reply: again},
		Turn{Request: leadsQuery, Reply: `{"totalSize": 5, "done": false, "records": []}`},
		Turn{Request: leadsQuery, Reply: `{"totalSize": 5, "done": false, "records": [], "nextRecordsUrl": "` + Serve(t, Script(t)) + `"}`},
		Turn{Request: leadsQuery, Status: 403, Reply: `[{"message": "TotalRequests Limit exceeded.", "errorCode": "REQUEST_LIMIT_EXCEEDED"}]`},
	))
	rig.Fail("salesforce.query", leads(), "salesforce", "already read")
	rig.Fail("salesforce.query", leads(), "salesforce", "no link to the next")
	rig.Fail("salesforce.query", leads(), action.TypeInput, "not the connection's host")
	rig.Fail("salesforce.query", leads(), "salesforce", "REQUEST_LIMIT_EXCEEDED: TotalRequests")
}

func TestPitfall55EchoedCredentialsAreRemoved(t *testing.T) {
	rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
		Reply(w, 400, `[{"errorCode": "BAD", "message": "`+r.Header.Get("Authorization")+" "+Marker+`"}]`)
	})
	rig.Fail("salesforce.query", leads(), "salesforce", "BAD: Bearer [secret] [secret]")
	rig.Fail("http.request", Record(`{"url": "%slimits"}`, api), "salesforce", "BAD: Bearer [secret] [secret]")
}

func TestValuesStayValuesInSOQL(t *testing.T) {
	at := time.Date(2027, 1, 31, 9, 30, 0, 0, time.FixedZone("", 3600))
	rig := serve(t, Script(t,
		Turn{Request: "GET " + api + `queryAll?q=a = 'O\'Neil \\\n+' and b in (1, 'x') and c > 2027-01-31T08:30:00Z and d = 2027-01-31 and e = null`, Reply: page("")},
		Turn{Request: "GET " + api + `query?q='select Id from User'`, Reply: page("")},
	))
	rig.Run("salesforce.query", Record(`{"include_deleted": true}`).Set("soql", Template("a = ${} and b in (${}) and c > ${} and d = ${} and e = ${}",
		value.String("O'Neil \\\n+"), value.List{value.Int(1), value.String("x")}, value.Time{Time: at}, value.DateOf(at), nil)))
	rig.Run("salesforce.query", leads().Set("soql", Template("${}", value.String("select Id from User"))))
	rig.Fail("salesforce.query", leads().Set("soql", Template("from ${}", value.Identifier("a b"))), action.TypeInput, "API name")
	rig.Fail("salesforce.query", leads().Set("soql", Template("in ${}", value.List{})), action.TypeInput, "is empty")
}

func TestGet(t *testing.T) {
	const byCode = `{"object": "Account", "key": "Code__c", "id": "A 1"}`
	rig := serve(t, Script(t,
		Turn{Request: "GET " + api + "sobjects/Account/001000000000001?fields=Name,Phone", Reply: `{"attributes": {}, "Name": "Acme", "Phone": null}`},
		Turn{Request: "GET " + api + "sobjects/Account/Code__c/A 1", Status: 300, Reply: `["/one", "/two"]`},
		Turn{Request: "GET " + api + "sobjects/Account/Code__c/A 1", Status: 404, Reply: `[{"errorCode": "NOT_FOUND", "message": "none"}]`},
	))
	Equal(t, rig.Run("salesforce.get", Record(`{"object": "Account", "id": "001000000000001", "fields": ["Name", "Phone"]}`)), `{"record":{"Name":"Acme","Phone":null}}`)
	rig.Fail("salesforce.get", Record(byCode), "salesforce", "2 Account records")
	rig.Fail("salesforce.get", Record(byCode), "salesforce", "404 Not Found: NOT_FOUND")
	rig.Fail("salesforce.get", Record(`{"object": "Account", "id": "describe"}`), action.TypeInput, "record id")
}

func TestWrites(t *testing.T) {
	const collection, id = api + "composite/sobjects", "00Q000000000001"
	rig := serve(t, Script(t,
		Turn{Request: "PATCH " + collection + ` {"allOrNone":false,"records":[{"attributes":{"type":"Lead"},"Id":"1","Phone":null}]}`, Reply: `[{"id": "1", "success": true, "errors": []}]`},
		Turn{Request: "PATCH " + collection + `/Lead/Code__c {"allOrNone":false,"records":[{"attributes":{"type":"Lead"},"Code__c":"a"}]}`, Reply: `[{"id": "2", "success": true, "errors": [], "created": true}]`},
		Turn{Request: "DELETE " + collection + "?allOrNone=false&ids=" + id, Reply: `[{"success": false, "errors": [{"statusCode": "ENTITY_IS_DELETED", "message": "entity is deleted", "fields": []}]}]`},
		Turn{Request: "POST " + collection + ` {"allOrNone":false,"records":[{"attributes":{"type":"Lead"}}]}`, Status: HangUp},
	))
	out := rig.Run("salesforce.update", Record(`{"object": "Lead"}`).Set("records", Record(`{"Id": "1", "Phone": null}`).Set("Fax", value.Skip)))
	Equal(t, web.At(out, "results.0.result"), `{"id":"1","created":false}`)
	Equal(t, rig.Run("salesforce.upsert", Record(`{"object": "Lead", "key": "Code__c", "on_error": "continue", "records": [{"Code__c": ""}, {"Code__c": "a"}]}`)),
		`{"all_succeeded":false,"succeeded_count":1,"failed_count":1,"results":[`+
			`{"index":0,"input":{"Code__c":""},"status":"failed","result":null,"error":{"type":"input","message":"Code__c is missing or empty"}},`+
			`{"index":1,"input":{"Code__c":"a"},"status":"succeeded","result":{"id":"2","created":true},"error":null}]}`)
	Equal(t, rig.Run("salesforce.delete", Record(`{"ids": %q}`, id)).Get("all_succeeded"), "true")
	Equal(t, rig.Run("salesforce.create", Record(`{"object": "Lead", "records": []}`)).Get("results"), "[]")
	rig.Fail("salesforce.create", Record(`{"object": "Lead", "records": {}}`), action.TypeUnknown, "may or may not")
}

func TestBatches(t *testing.T) {
	const bad, refusal = 250, `{"success": false, "errors": [{"statusCode": "%s", "message": "no", "fields": ["Company"]}]}`
	rig := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := Body(r)
		var replies []string
		for _, record := range web.ListAt(body, "records") {
			switch n := web.At(record, "N"); {
			case n == value.Value(value.Int(bad)):
				replies = append(replies, fmt.Sprintf(refusal, "REQUIRED_FIELD_MISSING"))
			case value.Truthy(web.At(body, "allOrNone")):
				replies = append(replies, fmt.Sprintf(refusal, "ALL_OR_NONE_OPERATION_ROLLED_BACK"))
			default:
				replies = append(replies, fmt.Sprintf(`{"id": "id-%v", "success": true, "errors": []}`, n))
			}
		}
		if len(replies) > 200 {
			t.Errorf("%d records in one request", len(replies))
		}
		Reply(w, 200, "["+strings.Join(replies, ",")+"]")
	})
	var records value.List
	for n := range 450 {
		records = append(records, Record(`{"N": %d}`, n))
	}
	inputs := func(onError string, list value.List) *value.Record {
		return Record(`{"object": "Lead", "on_error": %q}`, onError).Set("records", list)
	}
	out := rig.Run("salesforce.create", inputs("continue", records))
	Equal(t, value.List{out.Get("succeeded_count"), web.At(out, "results.250.error.type"), web.At(out, "results.449.result.id")}, `[449,"REQUIRED_FIELD_MISSING","id-449"]`)
	stopped := rig.Fail("salesforce.create", inputs("stop", records), "salesforce", `index 250 failed: REQUIRED_FIELD_MISSING: no ["Company"] (399 of 450`)
	Equal(t, web.At(stopped.Output, "results.400.status"), `"skipped"`)
	rig.Fail("salesforce.create", inputs("rollback", records[245:255]), "salesforce", "index 5 failed: REQUIRED_FIELD_MISSING")
	rig.Fail("salesforce.create", inputs("rollback", records), action.TypeInput, "at most 200")
}

func TestChangedRecordsResumeWithinASecond(t *testing.T) {
	const (
		at    = "2027-01-31T09:30:00Z"
		start = "GET " + api + "query?q=SELECT Id,SystemModstamp,Name FROM Lead WHERE SystemModstamp >= " + at
		end   = " AND (A = 1 OR B = 2) ORDER BY SystemModstamp, Id LIMIT 1"
		lead  = `{"Id":"00Q1","SystemModstamp":"2027-01-31T09:30:00.000+0000","Name":"A"}`
	)
	rig := serve(t, Script(t,
		Turn{Request: "GET " + api, Header: http.Header{"Date": {"Sun, 31 Jan 2027 09:30:00 GMT"}}, Reply: "{}"},
		Turn{Request: "GET " + api + "sobjects/Lead/describe", Reply: `{"fields": [{"name": "Id", "type": "id"}, {"name": "Name", "type": "string"}, {"name": "Body", "type": "base64"}]}`},
		Turn{Request: start + end, Reply: page("", lead)},
		Turn{Request: start + " AND (SystemModstamp > " + at + " OR Id > '00Q1')" + end, Reply: page("")},
	))
	source, err := rig.Catalog.Polls["salesforce.changed_records"].Open(t.Context(), rig.Call, Record(`{"object": "Lead", "where": "A = 1 OR B = 2"}`))
	if err != nil {
		t.Fatal(err)
	}
	position, err := source.Start(t.Context(), time.Time{}, true)
	if err != nil {
		t.Fatal(err)
	}
	items, err := source.Read(t.Context(), position, 1)
	if err != nil || len(items) != 1 {
		t.Fatal(items, err)
	}
	Equal(t, value.List{items[0].Data, items[0].Version}, "["+lead+","+lead+"]")
	if items, err = source.Read(t.Context(), &items[0].Position, 1); err != nil || len(items) != 0 {
		t.Error(items, err)
	}
}
