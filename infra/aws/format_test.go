package aws_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/engine"
)

// encodedJob is a job record as format 1 sends it: CBOR in base64.
const encodedJob = `"qgAAAWRqb2IxAmZvcmRlcnMDaXN1Y2NlZWRlZAShAWAGAAkACgALAA2CAAA="`

// The expected values come from the release that defined format 1. Old and new
// functions exchange them during a deployment, so they must not be regenerated.
func TestJSONMatchesFormat1(t *testing.T) {
	var head engine.Envelope
	err := json.Unmarshal([]byte(encodedJob), &head)
	if err != nil {
		t.Fatal(err)
	}
	hint := engine.Notification{Recipe: "orders", Job: "job1"}
	for _, test := range []struct {
		name     string
		input    any
		expected string
	}{
		{
			"heartbeat",
			aws.Heartbeat{At: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), SweepReport: engine.SweepReport{Overdue: 1, Oldest: time.Second, Purged: 2}},
			`{"At":"2030-01-02T03:04:05Z","Overdue":1,"Oldest":1000000000,"Purged":2}`,
		},
		{"hint", aws.Message{Hint: &hint}, `{"hint":{"recipe":"orders","job":"job1"}}`},
		{
			"call",
			aws.Message{Call: &engine.Invocation{Notification: hint, Record: head, Timeout: time.Second}},
			`{"call":{"recipe":"orders","job":"job1","head":` + encodedJob + `,"patience":1000000000}}`,
		},
		{"reply", engine.Reply{Record: head}, `{"head":` + encodedJob + `}`},
		{"empty reply", engine.Reply{}, `{}`},
		{"register", aws.Message{Register: &aws.Registration{Chunk: "c", Token: "t"}}, `{"register":{"chunk":"c","token":"t"}}`},
		{"sweep", aws.Message{Sweep: true}, `{"sweep":true}`},
		{"plans", aws.Message{Plans: true}, `{"plans":true}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			encoded, err := json.Marshal(test.input)
			if err != nil || string(encoded) != test.expected {
				t.Errorf("Marshal() = %s, %v, expected %s", encoded, err, test.expected)
			}
			decoded := reflect.New(reflect.TypeOf(test.input))
			err = json.Unmarshal([]byte(test.expected), decoded.Interface())
			if err != nil || !reflect.DeepEqual(decoded.Elem().Interface(), test.input) {
				t.Errorf("Unmarshal() = %+v, %v, expected %+v", decoded.Elem(), err, test.input)
			}
		})
	}
}
