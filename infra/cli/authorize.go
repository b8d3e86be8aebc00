package cli

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/authorize"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
)

type authorizeOptions struct {
	redirectURL  string
	timeout      time.Duration
	skipsBrowser bool
}

func (a *app) newAuthorizeCommand() *cobra.Command {
	var options authorizeOptions
	command := &cobra.Command{
		Use:   "authorize CONNECTION",
		Short: "Obtain a connection's OAuth 2 refresh token through the browser",
		Long: `Run the OAuth 2 authorization code flow with PKCE, and store the refresh token in the secret that the connection's
oauth2.refresh_token names. With --stack the secrets are the stack's, and the settings are those of --env.`,
		Example: "  tadka connections authorize crm\n  tadka --env production --stack acme-production connections authorize crm",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.authorizeConnection(command.Context(), args[0], options)
		},
	}
	command.Flags().StringVar(&options.redirectURL, "redirect-url", authorize.DefaultRedirectURL, "the loopback `URL` that is registered with the provider; port 0 takes any free port")
	command.Flags().DurationVar(&options.timeout, "timeout", 5*time.Minute, "how long to wait for the browser")
	command.Flags().BoolVar(&options.skipsBrowser, "no-browser", false, "only print the URL to open")
	return command
}

func (a *app) authorizeConnection(ctx context.Context, name string, options authorizeOptions) error {
	project, err := a.LoadPartialProject()
	if err != nil {
		return err
	}
	connection := project.Connections[name]
	if connection == nil && project.Diagnostics.HasErrors() {
		return a.ReportErrors(project)
	}
	if connection == nil {
		return workspace.NewUsageError("there is no connection %s; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(project.Connections)), ", "))
	}
	secrets, err := a.secrets(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, options.timeout)
	defer cancel()
	secretName, err := authorize.StoreRefreshToken(ctx, connection, secrets, options.redirectURL, func(address string) {
		fmt.Fprintf(a.err, "Open this URL to authorize %s. The provider must allow the redirect URL %s.\n\n%s\n\n", name, options.redirectURL, address)
		if !options.skipsBrowser {
			openBrowser(address)
		}
	})
	if err != nil {
		return fmt.Errorf("connection %s: %w", name, err)
	}
	a.recordAudit(ctx, ops.AuditEntry{Action: ops.OperationSetSecret, Target: string(secretName), Detail: "authorized the connection " + name})
	a.notef("%s is set.", secretName)
	return nil
}

// openBrowser ignores a failure, since the user has the URL too.
func openBrowser(address string) {
	command := exec.Command("xdg-open", address)
	switch runtime.GOOS {
	case "darwin":
		command = exec.Command("open", address)
	case "windows":
		command = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	go command.Run() //nolint:errcheck // see above
}
