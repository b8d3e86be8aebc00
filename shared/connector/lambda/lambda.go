// Package lambda runs a step's code in an AWS Lambda function.
package lambda

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/connector/web/sigv4"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the lambda connection and lambda.invoke.
func Connector() action.Connector {
	return action.Connector{Connections: []*action.ConnectionKind{connection}, Actions: []*action.Spec{invoke}}
}

var service = sigv4.Service{Type: "lambda", Host: "lambda", SigningName: "lambda", TestPath: "/2016-08-19/account-settings"}

var connection = action.DefineConnection(action.ConnectionKind{
	Name:       "lambda",
	Help:       "AWS Lambda in another region or at another endpoint. lambda.invoke needs none for the stack's own.",
	Example:    "region: eu-west-1\n",
	ServesHTTP: true,
	Check:      func(s *value.Record) error { return web.CheckURL(s, "endpoint") },
}, func(ctx context.Context, host action.Host, s sigv4.Settings) (action.Connection, error) {
	return service.Open(ctx, host.Secrets, s)
})

type inputs struct {
	Function string      `input:"function,required,literal" help:"The function's name or ARN, optionally with :alias or :version."`
	Payload  value.Value `input:"payload" help:"The event, sent as JSON of at most 6 MB, or 1 MB if async. An empty record unless set."`
	Async    bool        `input:"async" help:"Queue the event and go on, with no result."`
}

// functionName captures an ARN's region.
var functionName = regexp.MustCompile(`^(?:arn:aws[a-z-]*:lambda:([a-z0-9-]+):\d{12}:function:)?[\w.-]{1,64}(?::[\w$.-]+)?$`)

var invoke = action.Define(action.Spec{
	Name:               "lambda.invoke",
	Help:               "Run an AWS Lambda function and return its result. The function's error fails the step.",
	Example:            "id: scored\nlambda.invoke:\n  function: score-lead\n  payload:\n    company: Acme\n",
	Connections:        []string{"lambda"},
	ConnectionOptional: true,
	Output:             value.RecordOf(value.Field{Name: "result", Optional: true}, value.Field{Name: "request_id", Type: value.StringType}),
	Check: func(literals *value.Record, _ []string, _ map[string]*action.Table) error {
		if name, ok := literals.Get("function").(value.String); ok && !functionName.MatchString(string(name)) {
			return &value.Mismatch{Path: "function", Problem: "must be a function's name or its whole ARN"}
		}
		return nil
	},
	Grants: func(literals, connection *value.Record) []action.Grant {
		arn := web.TextAt(literals, "function")
		if !strings.HasPrefix(arn, "arn:") {
			arn = "arn:${AWS::Partition}:lambda:" + cmp.Or(web.TextAt(connection, "region"), "${AWS::Region}") + ":${AWS::AccountId}:function:" + arn
		}
		return []action.Grant{{Actions: []string{"lambda:InvokeFunction"}, Resources: []string{arn}}}
	},
	DefersIntent: true,
	GetTarget:    func(*value.Record) string { return "AWS Lambda" },
}, run)

func run(ctx context.Context, call *action.Call, in inputs) (value.Value, error) {
	name := functionName.FindStringSubmatch(in.Function)
	if name == nil {
		return nil, action.Errorf(action.TypeInput, "function must be a function's name or its whole ARN")
	}
	if in.Payload == nil {
		in.Payload = value.NewRecord()
	}
	payload, err := value.AppendJSON(nil, in.Payload)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "payload: %w", err)
	}
	invocation, maxMB := "RequestResponse", 6
	if in.Async {
		invocation, maxMB = "Event", 1
	}
	if len(payload) > maxMB<<20 {
		return nil, action.Errorf(action.TypeInput, "payload is %d bytes of JSON, and Lambda takes at most %d MB", len(payload), maxMB)
	}
	client, ok := call.Connection.(*web.Client)
	if !ok {
		if client, err = service.Open(ctx, call.Secrets, sigv4.Settings{Region: name[1]}); err != nil {
			return nil, err
		}
	}
	response, err := client.Do(ctx, web.Request{
		Method: http.MethodPost, URL: "/2015-03-31/functions/" + web.Escape(in.Function) + "/invocations",
		Header: http.Header{"X-Amz-Invocation-Type": {invocation}},
		Body:   web.BodyOf("application/json", payload), Idempotent: call.Idempotent,
	})
	if err != nil {
		return nil, err
	}
	result, err := response.JSON()
	if err != nil {
		result = value.String(response.Text()) // a custom runtime may answer with any text
	}
	if response.Header.Get("X-Amz-Function-Error") != "" {
		failure := client.Errorf("%s failed: %s", in.Function, cmp.Or(web.TextAt(result, "errorMessage"), response.Text()))
		failure.Body = result
		return nil, failure
	}
	return value.NewRecord().Set("result", result).Set("request_id", value.String(response.Header.Get("X-Amzn-Requestid"))), nil
}
