package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/server"
	"github.com/tadka/tadka/infra/workspace"
)

func (a *app) consoleCommand() *cobra.Command {
	var listen, address string
	command := &cobra.Command{
		Use:   "console",
		Short: "Serve the console alone, for the local store or a deployed stack",
		Long: `Serve the console alone, and print its address.

For the local store it fires no trigger, and runs the jobs that you start or restart in it. With
--stack it acts through your AWS credentials, and nothing is exposed on AWS.
Off loopback it needs a token in TADKA_CONSOLE_TOKEN or, for the local store, console.oidc in project.yaml.`,
		Example: "  tadka console\n  tadka --stack acme-production console --listen 127.0.0.1:9000",
		Args:    cobra.NoArgs,
		RunE: a.inSession(local.Runner, func(ctx context.Context, s *session, _ []string) error {
			publicURL, err := parsePublicURL(address)
			if err != nil {
				return err
			}
			return server.RunConsole(ctx, &a.Workspace, s.Session, listen, publicURL, a.out)
		}),
	}
	command.Flags().StringVar(&listen, "listen", workspace.DefaultListenAddress, "the `address` to listen on")
	command.Flags().StringVar(&address, "url", "", "the `URL` at which people reach the console, for sign-in (default that of each request)")
	return command
}
