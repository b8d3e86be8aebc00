package ops_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store/memory"
)

func newConsoleOps() *ops.Ops {
	operations := ops.New(engine.New(engine.Config{Store: new(memory.Store), Blobs: new(memory.Blobs), Transport: idle{}}), "server")
	operations.Interface = ops.InterfaceConsole
	return operations
}

func getError[T any](_ T, err error) error { return err }

func TestOperationsEnforceTheirRoles(t *testing.T) {
	o := newConsoleOps()
	for role := range ops.RoleAdmin + 1 {
		ctx := t.Context() // in the console, a context with no principal has no role
		if role != ops.RoleNone {
			ctx = ops.WithPrincipal(ctx, ops.Principal{User: "user", Role: role})
		}
		for required, errs := range map[ops.Role][]error{
			ops.RoleOperator: {
				getError(o.Run(ctx, "a", nil)), o.Act(ctx, ops.Cancel, "1")[0].Err, o.Act(ctx, ops.Restart, "1")[0].Err, o.Act(ctx, ops.Resolve, "1")[0].Err,
				o.SetStopped(ctx, "a", true), o.SetPaused(ctx, job.ProjectScope, true), getError(o.ReplyToCallback(ctx, "1", ops.CallbackSelector{}, nil)),
			},
			ops.RoleAdmin: {
				getError(o.DeleteRows(ctx, "a", ops.TableQuery{})), getError(o.RestoreRows(ctx, "a", ops.TableQuery{})), getError(o.DiscardTable(ctx, "a")),
				getError(o.ImportTable(ctx, "a", ops.TableImport{})), getError(o.SearchAuditLog(ctx, ops.AuditFilter{})),
			},
		} {
			for i, err := range errs {
				if errors.Is(err, ops.ErrForbidden) != (role < required) {
					t.Errorf("operation %d of the role %s returned %v to the role %s", i, required, err, role)
				}
			}
		}
	}
}

func TestSessionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newConsoleOps()
		if err := o.CreateSession(t.Context(), "id", ops.Identity{User: "user"}); err != nil {
			t.Fatal(err)
		}
		for _, isValid := range []bool{true, false} {
			time.Sleep(ops.SessionLifetime - time.Second)
			if identity, err := o.GetSession(t.Context(), "id"); err != nil || (identity != nil) != isValid {
				t.Errorf("at %v the identity is %v (%v), expected a valid session: %t", time.Now(), identity, err, isValid)
			}
		}
	})
}

func TestEmailRuleFoldsOnlyASCII(t *testing.T) {
	rules := recipe.RoleRules{Admin: []string{"keys@example.com"}}
	for email, expected := range map[string]ops.Role{"Keys@example.com": ops.RoleAdmin, "\u212aeys@example.com": ops.RoleNone, "": ops.RoleNone} {
		if role := (ops.Identity{VerifiedEmail: email}).ResolveRole(rules); role != expected {
			t.Errorf("%q has the role %s, expected %s", email, role, expected)
		}
	}
}
