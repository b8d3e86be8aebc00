package salesforce_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

// resumeAction runs the action name expectedPendingCount times, and leaves harness with the state of the last *action.Pending.
func resumeAction(t *testing.T, harness *Rig, name string, inputs *value.Record, expectedPendingCount int) {
	t.Helper()
	for range expectedPendingCount {
		_, err := harness.Try(name, inputs)
		pending, isPending := errors.AsType[*action.Pending](err)
		if !isPending {
			t.Fatalf("%s gave %v, expected to be pending", name, err)
		}
		harness.Call.State = pending.State
	}
}

func TestBulkQuery(t *testing.T) {
	const job = "GET " + api + "jobs/query/750"
	harness := serve(t, Script(t,
		Turn{Request: "POST " + api + `jobs/query {"operation":"query","query":"select Id, Name from Lead where Name != 'O\\'Neil'"}`, Reply: `{"id": "750"}`},
		Turn{Request: job, Reply: `{"state": "InProgress"}`},
		Turn{Request: job, Reply: `{"state": "JobComplete"}`},
		Turn{Request: job + "/results", Header: http.Header{"Sforce-Locator": {"MTA"}}, Reply: "\"Id\",\"Name\"\n\"1\",\"a,\nb\"\n"},
		Turn{Request: job + "/results?locator=MTA", Header: http.Header{"Sforce-Locator": {"null"}}, Reply: "\"Id\",\"Name\"\n\"2\",\"\"\n"},
		Turn{Request: job, Reply: `{"id": "750", "state": "Failed", "errorMessage": "QUERY_TIMEOUT"}`},
	))
	inputs := value.NewRecord().Set("soql", Template("select Id, Name from Lead where Name != ${}", value.String("O'Neil")))
	resumeAction(t, harness, "salesforce.bulk_query", inputs, 2)
	Equal(t, harness.Run("salesforce.bulk_query", inputs), `{"records":[{"Id":"1","Name":"a,\nb"},{"Id":"2","Name":null}],"total":2}`)
	harness.Fail("salesforce.bulk_query", inputs, "salesforce", "ended as Failed: QUERY_TIMEOUT")
}

func TestBulkQueryStatementWithEmptyResult(t *testing.T) {
	harness := serve(t, Script(t,
		Turn{Request: "POST " + api + `jobs/query {"operation":"query","query":"select id from Lead"}`, Reply: `{"id": "750"}`},
		Turn{Request: "GET " + api + "jobs/query/750", Reply: `{"state": "JobComplete"}`},
		Turn{Request: "GET " + api + "jobs/query/750/results", Reply: "\"Id\"\n"},
	))
	inputs := Record(`{"statement": "select id from Lead", "include_columns": true}`)
	resumeAction(t, harness, "salesforce.bulk_query", inputs, 1)
	Equal(t, harness.Run("salesforce.bulk_query", inputs), `{"records":[],"total":0,"columns":["Id"]}`)
}

func TestBulkLoad(t *testing.T) {
	const name, jobURL = "salesforce.bulk_load", api + "jobs/ingest/750"
	const completed, failures = `{"state": "JobComplete", "numberRecordsProcessed": 2, "numberRecordsFailed": 1}`, "sf__Id,sf__Error,LastName\n,REQUIRED_FIELD_MISSING,b\n"
	var upload []byte
	script := Script(t,
		Turn{Request: "POST " + api + `jobs/ingest {"object":"Lead","operation":"insert"}`, Reply: `{"id": "750"}`},
		Turn{Request: "PATCH " + jobURL + ` {"state":"UploadComplete"}`},
		Turn{Request: "GET " + jobURL, Reply: completed}, Turn{Request: "GET " + jobURL + "/failedResults", Reply: failures},
		Turn{Request: "GET " + jobURL, Reply: completed}, Turn{Request: "GET " + jobURL + "/failedResults", Reply: failures},
		Turn{Request: "GET " + jobURL, Status: http.StatusNotFound},
	)
	harness := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && r.URL.Path == jobURL+"/batches" && r.Header.Get("Content-Type") == "text/csv" {
			upload, _ = io.ReadAll(r.Body)
		} else {
			script(w, r)
		}
	})
	buildInputs := func(records string) *value.Record {
		return Record(`{"object": "Lead", "operation": "insert", "records": %s}`, records)
	}
	harness.Fail(name, buildInputs(`[{"a": "#N/A"}]`), action.TypeInput, "records[0]: a is #N/A")
	harness.Fail(name, buildInputs(`[{"a": 1}, 2]`), action.TypeInput, "records[1] is")
	Equal(t, harness.Run(name, buildInputs(`[]`)).Get("succeeded_count"), "0")

	inputs := buildInputs(`[{"LastName": "a, \"b\"", "Company": null}, {"LastName": "b", "AnnualRevenue": 1.50}]`)
	resumeAction(t, harness, name, inputs, 1)
	if expected := "LastName,Company,AnnualRevenue\n\"a, \"\"b\"\"\",#N/A,\nb,,1.50\n"; string(upload) != expected {
		t.Errorf("the upload is %q, expected %q", upload, expected)
	}
	failure := harness.Fail(name, inputs, "salesforce", "1 of 2 records failed in the bulk job 750, the first with REQUIRED_FIELD_MISSING")
	Equal(t, harness.Run(name, inputs.Clone().Set("on_error", value.String("continue"))),
		`{"job_id":"750","succeeded_count":1,"failed_count":1,"failures":[{"sf__Id":null,"sf__Error":"REQUIRED_FIELD_MISSING","LastName":"b"}]}`)
	harness.Fail(name, inputs, action.TypeUnknown, "the result of the bulk job 750 could not be read")
	harness.Call.State, harness.Call.PartialOutput = nil, failure.Output
	harness.Fail(name, inputs, "salesforce", "has already written some of these records")
}

func TestPublishEvent(t *testing.T) {
	harness := serve(t, Script(t, Turn{
		Request: "POST " + api + `sobjects/Shipped__e {"Order__c":"7"}`,
		Reply:   `{"id": "e00xx0000000001AAA", "success": true, "errors": [{"statusCode": "OPERATION_ENQUEUED", "message": "232fd30e"}]}`,
	}))
	Equal(t, harness.Run("salesforce.publish_event", Record(`{"event": "Shipped__e", "fields": {"Order__c": "7"}}`)), `{"event_uuid":"232fd30e"}`)
	harness.Fail("salesforce.publish_event", Record(`{"event": "Lead"}`), action.TypeInput, "must end in __e")
}

func TestDeletedRecords(t *testing.T) {
	harness := serve(t, Script(t, Turn{
		Request: "GET " + api + "queryAll?q=SELECT Id,SystemModstamp FROM Lead WHERE IsDeleted = true AND (a = 1 OR b = 2) ORDER BY SystemModstamp, Id LIMIT 10",
		Reply:   `{"done": true, "records": [{"Id": "00Q1", "SystemModstamp": "2027-01-02T03:04:05.000+0000"}]}`,
	}))
	source, err := harness.Catalog.Polls["salesforce.deleted_records"].Open(t.Context(), harness.Call, Record(`{"object": "Lead", "where": "a = 1 OR b = 2"}`))
	if err != nil {
		t.Fatal(err)
	}
	if items, err := source.Read(t.Context(), nil, 10); len(items) != 1 || !strings.Contains(fmt.Sprint(items[0].Position), "00Q1") {
		t.Errorf("got %v, %v", items, err)
	}
}
