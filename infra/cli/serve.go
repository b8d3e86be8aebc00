package cli

import (
	"log/slog"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/server"
	"github.com/tadka/tadka/infra/workspace"
)

func (a *app) serveCommand() *cobra.Command {
	var listen, address string
	var noConsole bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run triggers, HTTP endpoints and the console, in one process",
		Long: `Run triggers, HTTP endpoints and the console, in one process, on the local store.

It reloads recipes as they are edited, and an invalid recipe runs its last good plan. On SIGTERM it
lets each running step finish, and the jobs go on at the next start. It also serves /healthz and /metrics.

Off loopback it needs console.oidc in project.yaml, a token in TADKA_CONSOLE_TOKEN, or --no-console.`,
		Example: "  tadka serve\n  tadka --env production serve --listen 127.0.0.1:9000 --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if a.Stack != "" {
				return workspace.NewUsageError("a deployed stack serves itself; `tadka --stack %s console` shows it", a.Stack)
			}
			publicURL, err := parsePublicURL(address)
			if err != nil {
				return err
			}
			return server.Run(command.Context(), &a.Workspace, server.Options{
				ListenAddress: listen, PublicURL: publicURL, EnableConsole: !noConsole, Log: a.serverLog(),
			})
		},
	}
	command.Flags().StringVar(&listen, "listen", workspace.DefaultListenAddress, "the `address` to listen on")
	command.Flags().StringVar(&address, "url", "", "the `URL` at which people reach the console, for job.url and sign-in (default the one listened on)")
	command.Flags().BoolVar(&noConsole, "no-console", false, "leave the console out")
	return command
}

// parsePublicURL validates the value of --url, which may be empty.
func parsePublicURL(address string) (string, error) {
	parsed, err := url.Parse(address)
	if address != "" && (err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http")) {
		return "", workspace.NewUsageError("write --url as https://tadka.example.com, not %s", address)
	}
	return strings.TrimSuffix(address, "/"), nil
}

func (a *app) serverLog() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(a.err, nil))
	}
	return slog.New(slog.NewTextHandler(a.err, nil))
}
