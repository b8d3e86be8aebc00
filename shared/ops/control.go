package ops

import (
	"context"

	"github.com/tadka/tadka/shared/job"
)

// SetStopped stops or starts a recipe.
func (o *Ops) SetStopped(ctx context.Context, name string, isStopped bool) error {
	entry := AuditEntry{Action: OperationStart, Recipe: name}
	if isStopped {
		entry.Action = OperationStop
	}
	return o.Perform(ctx, entry, func(*AuditEntry) error {
		if err := o.checkControllable(name); err != nil {
			return err
		}
		return o.Client.SetStopped(ctx, name, isStopped)
	})
}

// SetPaused pauses or resumes a recipe, or with job.ProjectScope the project.
func (o *Ops) SetPaused(ctx context.Context, name string, isPaused bool) error {
	entry := AuditEntry{Action: OperationResume, Recipe: name}
	if isPaused {
		entry.Action = OperationPause
	}
	return o.Perform(ctx, entry, func(*AuditEntry) error {
		if err := o.checkControllable(name); name != job.ProjectScope && err != nil {
			return err
		}
		return o.Client.SetPaused(ctx, name, isPaused)
	})
}

// checkControllable also accepts a recipe that has errors, since a server may still run its last valid plan.
func (o *Ops) checkControllable(name string) error {
	if o.HasRecipeFile != nil && o.HasRecipeFile(name) {
		return nil
	}
	_, err := o.Outline(name)
	return err
}
