package aws

import (
	"strings"
	"time"

	"github.com/tadka/tadka/shared/engine"
)

// Source is the source of the events that carry hints. Such an event's detail
// is a Message, and its rule passes on only that.
const Source = "tadka"

// Message is the payload of a recipe's function or of the sweeper. One field is set.
type Message struct {
	Call *engine.Invocation `json:"call,omitempty"`
	// Hint wakes a job. With no job, it is a tick of the recipe's trigger.
	Hint     *engine.Notification `json:"hint,omitempty"`
	Register *Registration        `json:"register,omitempty"`
	Sweep    bool                 `json:"sweep,omitempty"`
	// Plans asks for the plans in the function's package, each as it is encoded.
	Plans bool `json:"plans,omitempty"`
	// TestConnection names a connection of the function's plan to test. The reply is the error's text, or empty.
	TestConnection string `json:"test_connection,omitempty"`
	// DetailType is set when the payload is really the event of an event trigger.
	DetailType *string `json:"detail-type,omitempty"`
}

// Registration is a task token for one chunk of a wait.
type Registration struct {
	Chunk string `json:"chunk"`
	Token string `json:"token"`
}

// The kinds of function, which SettingKind tells apart.
const (
	SettingKind = "Kind"
	KindRecipe  = "recipe"
	KindSweeper = "sweeper"
	KindGateway = "gateway"
	KindConsole = "console"
	KindCode    = "code"
)

// SettingJobURL is the start of `job.url`.
const SettingJobURL = "JobUrl"

// SettingRecipeMetrics, if set, adds the dimension Recipe to job metrics.
const SettingRecipeMetrics = "RecipeMetrics"

// SettingGatewayType is set if the gateway is behind an HTTP API.
const SettingGatewayType = "GatewayType"

// MaxHTTPAPIReplyTimeout leaves time for a cold start and the reply within an HTTP API's 30 s integration timeout.
const MaxHTTPAPIReplyTimeout = 25 * time.Second

// The stack outputs that depend on the `aws` settings, or are for users.
const (
	OutputConsoleURL     = "ConsoleUrl"
	OutputKMSKey         = "KmsKey"
	OutputReadOnlyPolicy = "ReadOnlyPolicy"
	OutputOperatorPolicy = "OperatorPolicy"
	// OutputGatewayDefaultURL is the execute-api URL of an HTTP API that has a custom domain.
	OutputGatewayDefaultURL = "GatewayDefaultUrl"
	// OutputGatewayDomainTarget is the target of the custom domain's DNS record.
	OutputGatewayDomainTarget = "GatewayDomainTarget"
)

// Variable is the environment variable that holds a setting.
func Variable(setting string) string { return "TADKA_" + strings.ToUpper(setting) }

// The CloudWatch metrics that functions report. All have the dimension Stack.
const (
	Namespace       = "Tadka"
	MetricJobs      = "Jobs"
	MetricFailures  = "Failures"
	MetricDuration  = "Duration"
	MetricSweeps    = "Sweeps"
	MetricOverdue   = "Overdue"
	MetricLateness  = "Lateness"
	MetricIncidents = "Incidents"
)
