package salesforce_test

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/salesforce"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestRuleHeaders(t *testing.T) {
	harness := serve(t, func(w http.ResponseWriter, r *http.Request) {
		Reply(w, 200, fmt.Sprintf(`[{"success": true, "id": "%s %s"}]`, r.Header.Get("Sforce-Auto-Assign"), r.Header.Get("Sforce-Duplicate-Rule-Header")))
	})
	for _, test := range []struct{ verb, inputs, expectedHeaders string }{
		{"update", `"records": {"Id": "1"}`, "FALSE allowSave=false"},
		{"upsert", `"records": {"Code__c": "1"}, "key": "Code__c"`, "FALSE allowSave=false"},
		{"create", `"records": {"OwnerId": null}`, "TRUE allowSave=false"},
		{"create", `"records": [{"OwnerId": "005"}]`, "FALSE allowSave=false"},
		{"create", `"records": {}, "assignment_rule": false, "allow_duplicates": true`, "FALSE allowSave=true"},
		{"update", `"records": {"Id": "1"}, "assignment_rule": "01Q000000000001"`, "01Q000000000001 allowSave=false"},
	} {
		output := harness.Run("salesforce."+test.verb, Record(`{"object": "Lead", %s}`, test.inputs))
		Equal(t, web.At(output, "results.0.result.id"), `"`+test.expectedHeaders+`"`)
	}
	harness.Fail("salesforce.create", Record(`{"object": "Lead", "records": {}, "assignment_rule": "Standard"}`), action.TypeInput, "assignment_rule")
}

func TestLockedRecordsAreResent(t *testing.T) {
	const (
		succeeded  = `{"success": true, "id": "1"}`
		locked     = `{"success": false, "errors": [{"statusCode": "UNABLE_TO_LOCK_ROW"}]}`
		rolledBack = `{"success": false, "errors": [{"statusCode": "ALL_OR_NONE_OPERATION_ROLLED_BACK"}]}`
		invalid    = `{"success": false, "errors": [{"statusCode": "INVALID_FIELD"}]}`
	)
	for _, test := range []struct {
		name, onError                string
		replies                      [][]string
		expectedSent, expectedCounts string
	}{
		{"only the locked record", "continue", [][]string{{succeeded, locked, invalid}, {succeeded}}, "abc b ", "[2,1]"},
		{"whole transaction", "rollback", [][]string{{rolledBack, locked, rolledBack}, {succeeded, succeeded, succeeded}}, "abc abc ", "[3,0]"},
		{"transaction with an invalid record", "rollback", [][]string{{invalid, locked, rolledBack}}, "abc ", "[0,3]"},
		{"persistent lock", "stop", [][]string{{succeeded, succeeded, locked}, {locked}, {locked}, {locked}}, "abc c c c ", "[2,1]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			sent := ""
			harness := serve(t, func(w http.ResponseWriter, r *http.Request) {
				for _, record := range web.ListAt(Body(r), "records") {
					sent += web.TextAt(record, "Name")
				}
				Reply(w, 200, "["+strings.Join(test.replies[strings.Count(sent, " ")], ",")+"]")
				sent += " "
			})
			output, err := harness.Try("salesforce.create", Record(`{"object": "Lead", "on_error": %q, "records": [{"Name": "a"}, {"Name": "b"}, {"Name": "c"}]}`, test.onError))
			if failure, ok := errors.AsType[*action.Error](err); ok {
				output = failure.Output
			}
			Equal(t, value.List{web.At(output, "succeeded_count"), web.At(output, "failed_count")}, test.expectedCounts)
			if sent != test.expectedSent {
				t.Errorf("sent %q, expected %q", sent, test.expectedSent)
			}
		})
	}
}

func TestPollOfWideObject(t *testing.T) {
	const (
		position = `{"Id":"%s","SystemModstamp":"2027-01-31T09:30:00.000+0000"}`
		changed  = `{"Id":"1","SystemModstamp":"2027-01-31T09:31:00.000+0000","Name":"A"}`
		query    = "GET " + api + "query?q=SELECT Id,SystemModstamp FROM Lead ORDER BY SystemModstamp, Id LIMIT 2"
	)
	var names, descriptions []string
	for index := range 520 {
		names = append(names, fmt.Sprintf(`"Custom_Field_With_A_Long_Name_%d__c"`, index))
		descriptions = append(descriptions, `{"name": `+names[index]+`}`)
	}
	retrieve := "POST " + api + `composite/sobjects/Lead {"ids":[%s],"fields":["Id","SystemModstamp",` + strings.Join(names, ",") + "]}"
	harness := serve(t, Script(t,
		Turn{Request: "GET " + api + "sobjects/Lead/describe", Reply: `{"fields": [` + strings.Join(descriptions, ",") + "]}"},
		Turn{Request: query, Reply: page("", fmt.Sprintf(position, "1"), fmt.Sprintf(position, "2"))},
		Turn{Request: fmt.Sprintf(retrieve, `"1","2"`), Reply: "[" + changed + ", null]"},
		Turn{Request: query, Reply: page("", fmt.Sprintf(position, "1"))},
		Turn{Request: fmt.Sprintf(retrieve, `"1"`), Reply: "[" + changed + "]"},
	))
	source, err := harness.Catalog.Polls["salesforce.changed_records"].Open(t.Context(), harness.Call, Record(`{"object": "Lead"}`))
	if err != nil {
		t.Fatal(err)
	}
	items, err := source.Read(t.Context(), nil, 2)
	if err != nil || len(items) != 1 {
		t.Fatal(items, err)
	}
	Equal(t, value.List{items[0].Sort, items[0].Data}, `["2027-01-31T09:30:00Z",`+changed+"]")
}

func TestJWTBearerLogin(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	server := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer 00D!session" {
			Reply(w, 200, page(""))
			return
		}
		_, claims := VerifyJWT(t, r.PostFormValue("assertion"), key)
		expiry, _ := claims["exp"].(float64)
		if claims["iss"] != "app" || claims["sub"] != "robot@example.com" || claims["aud"] != "https://login.salesforce.com" || time.Until(time.Unix(int64(expiry), 0)) > 3*time.Minute {
			t.Errorf("got claims %v", claims)
		}
		Reply(w, 200, `{"access_token": "00D!session"}`)
	})
	harness := New(t, salesforce.Connector()).Secret("KEY", EncodeKey(t, key))
	harness.Open("salesforce", `{"url": %q, "client_id": "app", "username": "robot@example.com", "private_key": {"secret": "KEY"}}`, server).Run("salesforce.query", leads())
	if err := harness.TryOpen("salesforce", `{"url": %q, "client_id": "app", "private_key": {"secret": "KEY"}}`, server); !strings.Contains(fmt.Sprint(err), "username") {
		t.Errorf("without username: got error %v", err)
	}
}
