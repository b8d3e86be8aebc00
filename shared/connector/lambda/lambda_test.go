package lambda_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/lambda"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const invoke = "lambda.invoke"

func TestInvoke(t *testing.T) {
	const score = `POST /2015-03-31/functions/score:live/invocations {"n":1.50}`
	ServeAWS(t, "lambda", "us-east-1", Script(t,
		Limited(score, `{"Type": "User", "message": "Rate Exceeded.", "Reason": "ConcurrentInvocationLimitExceeded"}`),
		Turn{Request: score, Header: http.Header{"X-Amzn-Requestid": {"r1"}}, Reply: `{"score": 9007199254740993}`},
		Turn{Request: score, Header: http.Header{"X-Amz-Function-Error": {"Unhandled"}}, Reply: `{"errorMessage":"no company","errorType":"KeyError"}`},
		Turn{Request: score, Status: 404, Reply: `{"Type": "User", "Message": "Function not found"}`},
		Turn{Request: score, Status: 500, Reply: `{"Type": "Service", "Message": "Internal error"}`},
		Turn{Request: score, Status: HangUp},
	))
	rig, inputs := New(t, lambda.Connector()), Record(`{"function": "score:live", "payload": {"n": 1.50}}`)
	Equal(t, rig.Run(invoke, inputs), `{"result":{"score":9007199254740993},"request_id":"r1"}`)
	Equal(t, rig.Fail(invoke, inputs, "lambda", "score:live failed: no company").Body, `{"errorMessage":"no company","errorType":"KeyError"}`)
	rig.Fail(invoke, inputs, "lambda", "404 Not Found: Function not found")
	rig.Fail(invoke, inputs, "lambda", "Internal error")
	rig.Fail(invoke, inputs, action.TypeUnknown, "may or may not")
	rig.Fail(invoke, Record(`{"function": "a/b"}`), action.TypeInput, "name or its whole ARN")
}

func TestAsyncInTheRegionOfTheARN(t *testing.T) {
	const arn = "arn:aws:lambda:eu-west-1:123456789012:function:score"
	script := Script(t, Turn{Request: "POST /2015-03-31/functions/" + arn + "/invocations {}", Status: 202})
	ServeAWS(t, "lambda", "eu-west-1", func(w http.ResponseWriter, r *http.Request) {
		if kind := r.Header.Get("X-Amz-Invocation-Type"); kind != "Event" {
			t.Errorf("invoked as %s", kind)
		}
		script(w, r)
	})
	rig, inputs := New(t, lambda.Connector()), Record(`{"function": %q, "async": true}`, arn)
	Equal(t, rig.Run(invoke, inputs).Get("result"), `null`)
	rig.Fail(invoke, inputs.Set("payload", value.String(strings.Repeat("a", 1<<20))), action.TypeInput, "at most 1 MB")
}

func TestGrantNamesTheFunctionAlone(t *testing.T) {
	grants := lambda.Connector().Actions[0].Grants(Record(`{"function": "score"}`), Record(`{"region": "eu-west-1"}`))
	if got := fmt.Sprint(grants); got != "[{[lambda:InvokeFunction] [arn:${AWS::Partition}:lambda:eu-west-1:${AWS::AccountId}:function:score]}]" {
		t.Error(got)
	}
}
