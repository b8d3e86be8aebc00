package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/secret"
)

// maxSecretBytes is the limit of Secrets Manager.
const maxSecretBytes = 64 << 10

var secretName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (a *app) secretsCommand() *cobra.Command {
	set := &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret, from a prompt or standard input",
		Long: `Set a secret: with --stack in Secrets Manager, and otherwise in the project's .env.ENVIRONMENT file.
It is read from a prompt or standard input, so that it stays out of the shell's history.`,
		Example: "  tadka secrets set CRM_TOKEN\n  tadka --stack acme-production secrets set SNOWFLAKE_KEY < key.p8",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if !secretName.MatchString(args[0]) {
				return workspace.NewUsageError("a secret's name has only letters, digits and _; the secret itself is read from a prompt or standard input")
			}
			source, err := a.secrets(command.Context())
			if err != nil {
				return err
			}
			text, err := a.readSecret(args[0])
			if err == nil {
				err = source.Put(command.Context(), args[0], text)
			}
			if err == nil {
				a.recordAudit(command.Context(), ops.AuditEntry{Action: ops.OperationSetSecret, Target: args[0]})
				a.notef("%s is set.", args[0])
			}
			return err
		},
	}
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the names of the secrets that are set",
		Example: "  tadka --stack acme-production secrets list",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			source, err := a.secrets(command.Context())
			if err != nil {
				return err
			}
			names, err := source.List(command.Context())
			if err == nil && a.json {
				return a.printJSON(append([]string{}, names...))
			}
			for _, name := range names {
				fmt.Fprintln(a.out, name)
			}
			return err
		},
	}
	return parent("secrets", "Set and list secrets", set, list)
}

func (a *app) secrets(ctx context.Context) (secret.Source, error) {
	if a.Stack != "" {
		deployed, err := a.ConnectStack(ctx)
		if err != nil {
			return nil, err
		}
		return deployed.Secrets, nil
	}
	p, err := a.LoadPartialProject()
	if err != nil {
		return nil, err
	}
	return secret.Local(p.Dir, p.Environment), nil
}

func (a *app) readSecret(name string) (_ string, err error) {
	var data []byte
	if file, ok := a.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintf(a.err, "%s: ", name)
		data, err = term.ReadPassword(int(file.Fd()))
		fmt.Fprintln(a.err)
	} else {
		data, err = io.ReadAll(io.LimitReader(a.in, maxSecretBytes+1))
	}
	text := strings.TrimRight(string(data), "\r\n")
	if err == nil && (text == "" || len(data) > maxSecretBytes) {
		err = workspace.NewUsageError("a secret must have from 1 to %d bytes", maxSecretBytes)
	}
	return text, err
}
