// Package stack connects the command to a deployed stack. It is apart from
// package aws so that functions do not link the clients that only it needs.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
)

// Stack is a deployed stack. Its Deployment has the ports, the secrets, and
// the names of the project and the environment.
type Stack struct {
	*aws.Deployment
	// GatewayURL is what /hooks/…, /api/… and /callbacks/… follow. It is empty if the project has none of them.
	GatewayURL string
	// JobURL is the start of `job.url`.
	JobURL string

	cfg     sdk.Config
	catalog *action.Catalog
	outputs map[string]string
}

// ErrNotDeployed is wrapped by the error of Connect for a stack that has not been created.
var ErrNotDeployed = errors.New("not deployed")

// Connect reads a stack's outputs with the user's AWS credentials. The catalog
// is for decoding its plans.
func Connect(ctx context.Context, name string, catalog *action.Catalog) (*Stack, error) {
	cfg, err := aws.LoadConfig(ctx)
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, fmt.Errorf("stack %s: no AWS region is set; set AWS_REGION or use a profile that has one", name)
	}
	described, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if apiError, isAPIError := errors.AsType[smithy.APIError](err); isAPIError && strings.Contains(apiError.ErrorMessage(), "does not exist") {
		err = fmt.Errorf("%w: %w", ErrNotDeployed, err)
	}
	if err != nil {
		return nil, fmt.Errorf("stack %s in %s: %w", name, cfg.Region, err)
	}
	outputs := map[string]string{}
	for _, stack := range described.Stacks {
		for _, output := range stack.Outputs {
			outputs[sdk.ToString(output.OutputKey)] = sdk.ToString(output.OutputValue)
		}
	}
	if len(outputs) == 0 { // its creation is in review or in progress, or was rolled back
		return nil, fmt.Errorf("stack %s in %s: %w: it has no outputs", name, cfg.Region, ErrNotDeployed)
	}
	deployment, err := aws.Open(cfg, func(setting string) string { return outputs[setting] })
	if err != nil {
		return nil, fmt.Errorf("stack %s is not a finished deployment of a Tadka project: %w", name, err)
	}
	if kmsKey := outputs[aws.OutputKMSKey]; kmsKey != "" {
		deployment.Secrets.KMSKey = &kmsKey
	}
	return &Stack{
		Deployment: deployment, cfg: cfg, catalog: catalog, outputs: outputs,
		GatewayURL: strings.TrimSuffix(outputs[aws.OutputGatewayURL], "/"), JobURL: outputs[aws.SettingJobURL],
	}, nil
}

// OpenFromEnvironment returns the stack of the running function, whose variables have the settings
// of aws.Open and the output aws.OutputLogs. It makes no call to AWS.
func OpenFromEnvironment(ctx context.Context, catalog *action.Catalog) (*Stack, error) {
	getSetting := func(name string) string { return os.Getenv(aws.Variable(name)) }
	cfg, err := aws.LoadConfig(ctx)
	if err != nil {
		return nil, err
	}
	deployment, err := aws.Open(cfg, getSetting)
	if err != nil {
		return nil, err
	}
	outputs := map[string]string{aws.OutputLogs: getSetting(aws.OutputLogs)}
	return &Stack{Deployment: deployment, cfg: cfg, catalog: catalog, outputs: outputs, JobURL: getSetting(aws.SettingJobURL)}, nil
}

// Outlines asks the sweeper for the outline of each deployed recipe.
func (s *Stack) Outlines(ctx context.Context) ([]*plan.Plan, error) {
	return s.plansOf(ctx, s.Names.Sweeper())
}

// FetchPlan asks a recipe's function for its whole plan. The error wraps
// engine.ErrRejected if the recipe is not deployed.
func (s *Stack) FetchPlan(ctx context.Context, name string) (*plan.Plan, error) {
	plans, err := s.plansOf(ctx, s.Names.Function(name))
	if err != nil {
		return nil, err
	}
	if len(plans) != 1 || plans[0].Name != name {
		return nil, fmt.Errorf("the function %s does not hold the recipe %s", s.Names.Function(name), name)
	}
	return plans[0], nil
}

// maxConcurrentInvocations is below the 10 that a new account may be limited to.
const maxConcurrentInvocations = 5

// FetchPlans calls FetchPlan for each deployed recipe. It returns the plans that
// it could fetch, sorted by name, with the errors of the others.
func (s *Stack) FetchPlans(ctx context.Context) ([]*plan.Plan, error) {
	plans, err := s.Outlines(ctx)
	if err != nil {
		return nil, err
	}
	errs := make([]error, len(plans))
	var group errgroup.Group
	group.SetLimit(maxConcurrentInvocations)
	for i, metadata := range plans {
		group.Go(func() error {
			plans[i], errs[i] = s.FetchPlan(ctx, metadata.Name)
			return nil
		})
	}
	_ = group.Wait() // errs has the errors
	plans = slices.DeleteFunc(plans, func(fetched *plan.Plan) bool { return fetched == nil })
	slices.SortFunc(plans, func(a, b *plan.Plan) int { return strings.Compare(a.Name, b.Name) })
	return plans, errors.Join(errs...)
}

// TestConnection tests a connection from the function of a recipe that uses it,
// with that function's role and network. It returns the error's text, or "" on success.
func (s *Stack) TestConnection(ctx context.Context, recipe, connection string) string {
	failure, err := aws.Ask[string](ctx, s.Transport, s.Names.Function(recipe), aws.Message{TestConnection: connection})
	if err != nil {
		return err.Error()
	}
	return failure
}

func (s *Stack) plansOf(ctx context.Context, function string) ([]*plan.Plan, error) {
	encoded, err := aws.Ask[[][]byte](ctx, s.Transport, function, aws.Message{Plans: true})
	if err != nil {
		return nil, fmt.Errorf("asking %s for its plans: %w", function, err)
	}
	return aws.DecodePlans(encoded, s.catalog)
}

// LogsURL links to the stack's log group in the AWS console, showing the lines that name a recipe.
func (s *Stack) LogsURL(recipe string) string {
	// The console's fragment is escaped twice, with $ for the second %.
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "%", "$") }
	filter := fmt.Sprintf("{($.recipe=%q)||($.Recipe=%q)}", recipe, recipe)
	return fmt.Sprintf("https://%s.console.aws.amazon.com/cloudwatch/home?region=%[1]s#logsV2:log-groups/log-group/%s/log-events%s",
		s.cfg.Region, escape(url.QueryEscape(s.outputs[aws.OutputLogs])), escape("?filterPattern="+url.QueryEscape(filter)))
}
