package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
)

// session is a workspace session and the status line that its log shares.
type session struct {
	*workspace.Session
	status *statusLine
}

// inSession makes a command's RunE from what it does in a session. The role is what it does with local jobs.
func (a *app) inSession(role local.Role, do func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		s, err := a.open(command.Context(), role)
		if err != nil {
			return err
		}
		err = do(command.Context(), s, args)
		if closeErr := s.Close(); err == nil {
			return closeErr
		}
		return err
	}
}

func (a *app) open(ctx context.Context, role local.Role) (*session, error) {
	status := &statusLine{w: a.err}
	opened, err := a.OpenSession(ctx, role, slog.New(plainLog{status}))
	if err != nil {
		return nil, err
	}
	opened.Interface = ops.InterfaceCLI
	return &session{opened, status}, nil
}
