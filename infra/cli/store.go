package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
)

func (a *app) newStoreCommand() *cobra.Command {
	backup := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Write the local store to one file, even while serve runs",
		Long:    "Write the local store's jobs, tables, cursors, blobs and storage files to one consistent file, even while serve runs. The file holds masked values too, but no recipe files and no secrets.",
		Example: "  tadka --env production store backup /var/backups/tadka/store.tar.gz",
		Args:    cobra.ExactArgs(1), RunE: a.backUpStore,
	}
	restore := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Restore a backup into an empty local store, and pause the project",
		Long:    "Restore a backup into an empty local store. The project is paused until `tadka resume`, since the backup's unfinished jobs may have run after it was taken.",
		Example: "  tadka --env production store restore store.tar.gz",
		Args:    cobra.ExactArgs(1), RunE: a.restoreStore,
	}
	return parent("store", "Back up and restore the local store", backup, restore)
}

func (a *app) loadLocalProject() (*workspace.Project, error) {
	if a.Stack != "" {
		return nil, workspace.NewUsageError("store acts on the local store and takes no --stack; a stack's data is in DynamoDB and S3")
	}
	return a.LoadPartialProject()
}

func (a *app) backUpStore(command *cobra.Command, args []string) error {
	project, err := a.loadLocalProject()
	if err != nil {
		return err
	}
	summary, err := local.WriteBackup(command.Context(), project.Dir, project.Environment, args[0])
	if err != nil {
		return fmt.Errorf("cannot write the backup %s: %w", args[0], err)
	}
	a.recordAudit(command.Context(), ops.AuditEntry{Action: ops.OperationBackUpStore, Detail: summary.File})
	return a.printBackupSummary(summary, "Backed up the store of %s to %s.", project.Environment, summary.File)
}

func (a *app) restoreStore(command *cobra.Command, args []string) error {
	project, err := a.loadLocalProject()
	if err != nil {
		return err
	}
	summary, err := local.RestoreBackup(command.Context(), project.Dir, project.Environment, args[0])
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", args[0], err)
	}
	if err := a.printBackupSummary(summary, "Restored the store of %s from %s.", project.Environment, summary.File); err != nil {
		return err
	}
	// Opening the store starts the pause, and logs how to resume.
	restored, err := a.open(command.Context(), local.Observer)
	if err != nil {
		return err
	}
	err = restored.AppendAuditEntry(command.Context(), ops.AuditEntry{Action: ops.OperationRestoreStore, Detail: summary.File})
	return errors.Join(err, restored.Close())
}

func (a *app) printBackupSummary(summary local.BackupSummary, format string, arguments ...any) error {
	if a.json {
		return a.printJSON(summary)
	}
	a.notef(format, arguments...)
	return nil
}
