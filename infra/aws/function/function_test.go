package function

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

func TestIsWaitEvent(t *testing.T) {
	const machinePrefix = "arn:aws:states:us-east-1:123456789012:stateMachine:"
	for detail, expected := range map[string]bool{
		`{"stateMachineArn": "` + machinePrefix + `acme__waits"}`:                                 true,
		`{"stateMachineArn": "` + machinePrefix + `other__waits"}`:                                true,
		`{"requestParameters": {"stateMachineArn": "` + machinePrefix + `acme__waits"}}`:          true,
		`{"userIdentity": {"arn": "arn:aws:sts::123456789012:assumed-role/role/acme_load"}}`:      true,
		`{"userIdentity": {"arn": "arn:aws:sts::123456789012:assumed-role/role/acme-test_load"}}`: false,
		`{"stateMachineArn": "` + machinePrefix + `orders"}`:                                      false,
	} {
		if actual := isWaitEvent([]byte(`{"source": "aws.states", "detail": `+detail+`}`), "acme"); actual != expected {
			t.Errorf("%s: got %v, expected %v", detail, actual, expected)
		}
		if isWaitEvent([]byte(`{"source": "shop", "detail": `+detail+`}`), "acme") {
			t.Errorf("%s: an event of another source was ignored", detail)
		}
	}
}

func TestDefaultMetricsHaveNoRecipeDimension(t *testing.T) {
	var output bytes.Buffer
	metrics{log: slog.New(slog.NewJSONHandler(&output, nil)), stack: "acme"}.jobEnded(&job.Job{Recipe: "load", Status: job.Succeeded})
	for _, expected := range []string{`"Dimensions":[["Stack"]]`, `"Recipe":"load"`} {
		if !strings.Contains(output.String(), expected) {
			t.Errorf("%s is not in %s", expected, &output)
		}
	}
}

func TestLimitReplyTimeouts(t *testing.T) {
	long, short := &plan.Endpoint{Timeout: plan.DefaultReplyTimeout}, &plan.Endpoint{Timeout: time.Second}
	limitReplyTimeouts([]*plan.Plan{{}, {Trigger: plan.Trigger{Endpoint: long}}, {Trigger: plan.Trigger{Endpoint: short}}})
	if long.Timeout != aws.MaxHTTPAPIReplyTimeout || short.Timeout != time.Second {
		t.Errorf("timeouts are %s and %s", long.Timeout, short.Timeout)
	}
}
