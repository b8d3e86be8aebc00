package workspace

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/ops"
)

// AppendAuditEntry records an operation that a command performed without a session. It invokes no function of a stack.
func (w *Workspace) AppendAuditEntry(ctx context.Context, entry ops.AuditEntry) error {
	ctx = context.WithoutCancel(ctx)
	if w.Stack == "" {
		s, err := w.OpenSession(ctx, local.Observer, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		s.Interface = ops.InterfaceCLI
		return errors.Join(s.AppendAuditEntry(ctx, entry), s.Close())
	}
	deployed, err := w.ConnectStack(ctx)
	if err != nil {
		return err
	}
	operations := ops.New(host.Assemble(deployed.Config(), deployed.Secrets), userName())
	operations.Interface = ops.InterfaceCLI
	return operations.AppendAuditEntry(ctx, entry)
}
