package ops

import (
	"context"
	"errors"
	"fmt"
)

// Role is a level of access. Each role includes the permissions of the lower ones.
type Role int

const (
	// RoleNone is the role of a user who is not signed in, or whom no rule matches.
	RoleNone Role = iota
	// RoleViewer reads recipes, jobs and tables.
	RoleViewer
	// RoleOperator also acts on jobs and recipes.
	RoleOperator
	// RoleAdmin also changes tables and reads the audit log.
	RoleAdmin
)

func (r Role) String() string { return [...]string{"none", "viewer", "operator", "admin"}[r] }

// Operation is something that requires more than RoleViewer, or that the audit log records. Its values are stored.
type Operation string

const (
	OperationRun            Operation = "run"
	OperationReply          Operation = "reply"
	OperationBackfill       Operation = "backfill"
	OperationTestConnection Operation = "test-connection"
	OperationStop           Operation = "stop"
	OperationStart          Operation = "start"
	OperationPause          Operation = "pause"
	OperationResume         Operation = "resume"

	OperationAddRow       Operation = "add-row"
	OperationEditRow      Operation = "edit-row"
	OperationDeleteRows   Operation = "delete-rows"
	OperationRestoreRows  Operation = "restore-rows"
	OperationImportTable  Operation = "import-table"
	OperationDiscardTable Operation = "discard-table"
	OperationUnmaskTable  Operation = "unmask-table"
	OperationReadAudit    Operation = "read-audit"

	// These are audited, and have no rule: the first two precede authorization, and only the command performs the others.
	OperationSignIn             Operation = "sign-in"
	OperationSignOut            Operation = "sign-out"
	OperationResetCursor        Operation = "reset-cursor"
	OperationSetSecret          Operation = "set-secret"
	OperationRedriveDeadLetters Operation = "redrive-dead-letters"
	OperationDeleteDeadLetters  Operation = "delete-dead-letters"
	OperationBackUpStore        Operation = "back-up-store"
	OperationRestoreStore       Operation = "restore-store"
)

// requiredRoles has the minimum role for each operation. Every Action is an operation too.
var requiredRoles = map[Operation]Role{
	OperationRun:                RoleOperator,
	Operation(Cancel):           RoleOperator,
	Operation(Restart):          RoleOperator,
	Operation(RestartOriginal):  RoleOperator,
	Operation(RestartBeginning): RoleOperator,
	Operation(Repeat):           RoleOperator,
	Operation(Resolve):          RoleOperator,
	OperationReply:              RoleOperator,
	OperationBackfill:           RoleOperator,
	OperationTestConnection:     RoleOperator,
	OperationStop:               RoleOperator,
	OperationStart:              RoleOperator,
	OperationPause:              RoleOperator,
	OperationResume:             RoleOperator,

	OperationAddRow:       RoleAdmin,
	OperationEditRow:      RoleAdmin,
	OperationDeleteRows:   RoleAdmin,
	OperationRestoreRows:  RoleAdmin,
	OperationImportTable:  RoleAdmin,
	OperationDiscardTable: RoleAdmin,
	OperationUnmaskTable:  RoleAdmin,
	OperationReadAudit:    RoleAdmin,
}

// GetRequiredRole returns the minimum role for the operation, or an error if it has no rule.
func (operation Operation) GetRequiredRole() (Role, error) {
	role, hasRule := requiredRoles[operation]
	if !hasRule {
		return RoleNone, fmt.Errorf("unknown operation %q", operation)
	}
	return role, nil
}

// Principal is the user on whose behalf an operation runs.
type Principal struct {
	User string
	Role Role
}

// ErrForbidden is wrapped by the error for a principal whose role is too low.
var ErrForbidden = errors.New("permission denied")

// RequireRole returns an error that wraps ErrForbidden unless p has at least role. subject is what requires it.
func (p Principal) RequireRole(role Role, subject string) error {
	if p.Role < role {
		return fmt.Errorf("%w: %s requires the role %s, and your role is %s", ErrForbidden, subject, role, p.Role)
	}
	return nil
}

type principalKey struct{}

// WithPrincipal returns a context in which operations run on behalf of principal.
func WithPrincipal(ctx context.Context, principal Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, principal)
}

// GetPrincipal returns the principal of ctx. Without one, the console has no role, and
// any other interface has RoleAdmin, since its user has direct access to the store.
func (o *Ops) GetPrincipal(ctx context.Context) Principal {
	principal, hasPrincipal := ctx.Value(principalKey{}).(Principal)
	switch {
	case hasPrincipal:
		return principal
	case o.Interface == InterfaceConsole:
		return Principal{}
	}
	return Principal{User: o.User, Role: RoleAdmin}
}

// Authorize returns an error unless the principal of ctx may perform operation.
func (o *Ops) Authorize(ctx context.Context, operation Operation) error {
	role, err := operation.GetRequiredRole()
	if err != nil {
		return err
	}
	return o.GetPrincipal(ctx).RequireRole(role, string(operation))
}

// Perform authorizes entry.Action, calls apply, and appends entry to the audit log if
// apply succeeds. apply may add its results to the entry.
func (o *Ops) Perform(ctx context.Context, entry AuditEntry, apply func(*AuditEntry) error) error {
	if err := o.Authorize(ctx, entry.Action); err != nil {
		return err
	}
	if err := apply(&entry); err != nil {
		return err
	}
	return o.AppendAuditEntry(ctx, entry)
}
