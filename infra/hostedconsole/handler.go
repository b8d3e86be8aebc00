// Package hostedconsole is the function that serves a stack's console. It is apart
// from package function so that the other runtimes do not link the console.
package hostedconsole

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/aws/function"
	"github.com/tadka/tadka/infra/aws/stack"
	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

// NewHandler returns the handler for the package in the working directory. It makes no call to AWS.
func NewHandler(ctx context.Context, log *slog.Logger) (lambda.Handler, error) {
	settings, err := readSettings()
	if err != nil {
		return nil, err
	}
	encodedPlans, err := aws.ReadPlansFile(aws.PlansFile)
	if err != nil {
		return nil, err
	}
	planMetadata, err := aws.DecodePlans(encodedPlans, host.RuntimeCatalog())
	if err != nil {
		return nil, err
	}
	deployed, err := stack.OpenFromEnvironment(ctx, host.RuntimeCatalog())
	if err != nil {
		return nil, err
	}
	session := workspace.NewStackSession(deployed, planMetadata, log)
	session.Interface = ops.InterfaceConsole
	pages, err := console.New(console.Options{
		Ops: session.Ops, Project: deployed.Project, Environment: deployed.Environment, Stack: string(deployed.Names),
		GetSettings: func() recipe.ConsoleSettings { return settings }, Secrets: session.Engine.Config.Secrets,
	})
	if err != nil {
		return nil, err
	}
	return function.NewURLHandler(redirectLargeDownloads(pages, deployed.Blobs, log)), nil
}

func readSettings() (settings recipe.ConsoleSettings, _ error) {
	content, err := os.ReadFile(aws.ConsoleFile)
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	if err != nil {
		return settings, fmt.Errorf("reading %s: %w", aws.ConsoleFile, err)
	}
	return settings, nil
}
