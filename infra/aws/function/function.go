// Package function is what runs in Lambda: a recipe, its code, the sweeper or the gateway.
package function

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/codepool"
	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/infra/host/core"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/trigger"
)

// Main runs the Lambda runtime loop with the connectors in catalog. It does not return.
func Main(catalog *action.Catalog) {
	Start(func(ctx context.Context, log *slog.Logger) (lambda.Handler, error) {
		return newHandler(ctx, catalog, log)
	})
}

// Start runs the Lambda runtime loop with the handler that createHandler returns. It does not return.
func Start(createHandler func(context.Context, *slog.Logger) (lambda.Handler, error)) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	handler, err := createHandler(context.Background(), log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	lambda.Start(handler)
}

// function is a recipe's function or the sweeper.
type function struct {
	engine  *engine.Components
	store   *aws.Store
	names   aws.Names
	metrics metrics
	// recipe is empty in the sweeper.
	recipe  string
	encoded [][]byte
}

// newHandler returns the handler that the environment variables select, for the
// package in the working directory. It makes no call to AWS.
func newHandler(ctx context.Context, catalog *action.Catalog, log *slog.Logger) (lambda.Handler, error) {
	setting := func(name string) string { return os.Getenv(aws.Variable(name)) }
	if setting(aws.SettingKind) == aws.KindCode {
		return codeHandler{codepool.New(os.Getenv("LAMBDA_TASK_ROOT"))}, nil
	}
	cfg, err := aws.LoadConfig(ctx)
	if err != nil {
		return nil, err
	}
	deployment, err := aws.Open(cfg, setting)
	if err != nil {
		return nil, err
	}
	f := &function{store: deployment.Store, names: deployment.Names, metrics: metrics{log, string(deployment.Names), setting(aws.SettingRecipeMetrics) != ""}}
	f.encoded, err = aws.ReadPlansFile(aws.PlansFile)
	if err != nil {
		return nil, err
	}
	plans, err := aws.DecodePlans(f.encoded, catalog)
	if err != nil {
		return nil, err
	}

	if setting(aws.SettingGatewayType) != "" {
		limitReplyTimeouts(plans)
	}

	config := deployment.Config()
	config.Log, config.JobURL, config.OnJobEnded = log, setting(aws.SettingJobURL), f.metrics.jobEnded
	config.GatewayURL = setting(aws.OutputGatewayURL)
	f.engine = core.Assemble(catalog, config, deployment.Secrets)
	f.engine.Client.Deploy(plans...)

	switch kind := setting(aws.SettingKind); {
	case kind == aws.KindGateway:
		return NewURLHandler(gateway.New(f.engine)), nil
	case kind == aws.KindRecipe && len(plans) == 1:
		f.recipe = plans[0].Name
	case kind != aws.KindSweeper:
		return nil, fmt.Errorf("a function of the kind %q with %d plans was not made by tadka build", kind, len(plans))
	}
	return lambda.NewHandler(f.handle), nil
}

// handle returns an error only if the message is worth sending again. A job
// that fails is a normal return.
func (f *function) handle(ctx context.Context, payload json.RawMessage) (any, error) {
	var message aws.Message
	if err := json.Unmarshal(payload, &message); err != nil {
		return nil, err
	}
	switch {
	case message.Plans:
		return f.encoded, nil
	case f.recipe == "":
		if message.Sweep {
			return f.sweep(ctx)
		}
	case message.DetailType != nil && isWaitEvent(payload, f.names):
		return nil, nil
	case message.DetailType != nil:
		return nil, trigger.Event(ctx, trigger.NewHost(f.engine), f.recipe, payload)
	case message.TestConnection != "":
		return f.testConnection(ctx, message.TestConnection)
	case message.Call != nil:
		return f.engine.Worker.HandleInvocation(ctx, *message.Call)
	case message.Register != nil:
		return nil, f.engine.Worker.RegisterWatch(ctx, message.Register.Chunk, message.Register.Token)
	case message.Hint != nil && message.Hint.Job == "":
		if err := trigger.Tick(ctx, trigger.NewHost(f.engine), f.recipe); !errors.Is(err, trigger.ErrReported) {
			return nil, err
		}
		return nil, nil
	case message.Hint != nil:
		return nil, f.engine.Worker.HandleNotification(ctx, *message.Hint)
	}
	return nil, errors.New("the payload is not a message for this function; start a job with `tadka --stack STACK run RECIPE`")
}

// testConnection returns the text of the test's error, or "" if it passed.
func (f *function) testConnection(ctx context.Context, name string) (string, error) {
	recipePlan := f.engine.Client.GetPlan(f.recipe)
	for _, connection := range recipePlan.Connections {
		if connection.Name == name {
			return f.engine.TestConnection(ctx, connection, recipePlan.Zone), nil
		}
	}
	return "", fmt.Errorf("the recipe %s does not use the connection %s", f.recipe, name)
}

func (f *function) sweep(ctx context.Context) (engine.SweepReport, error) {
	// A fault in one half must not hold up the other.
	nudged := trigger.Nudge(ctx, trigger.NewHost(f.engine))
	report, err := f.engine.Sweeper.Sweep(ctx)
	if err := errors.Join(nudged, err); err != nil {
		return report, err
	}
	incidents, err := trigger.ListActiveIncidents(ctx, trigger.NewHost(f.engine), nil)
	if err != nil {
		return report, err
	}
	f.metrics.swept(report, len(incidents))
	return report, f.store.Beat(ctx, aws.Heartbeat{At: time.Now(), SweepReport: report})
}
