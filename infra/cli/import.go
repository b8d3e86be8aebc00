package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/workato"
	"github.com/tadka/tadka/infra/workspace"
)

func (a *app) importCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "workato PATH",
		Short: "Turn a Workato export into recipes: a zip, a folder or one recipe",
		Long: `Turn a Workato export into recipes, each with a starter test, and report what each still needs.
They go into the current project, or make one if there is none. Their triggers are disabled.`,
		Example: "  tadka import workato export.zip\n  tadka import workato export.zip --json > report.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			export, err := workato.Read(args[0])
			if err != nil {
				return err
			}
			imported, err := workato.Translate(export, host.Catalog())
			if err != nil {
				return err
			}
			dir, err := a.FindProject()
			if err != nil {
				dir = a.Dir
			}
			if err := imported.Write(dir, force); err != nil {
				return err
			}
			if a.json {
				err = a.printJSON(imported.Report)
			} else {
				var report strings.Builder
				imported.Report.Write(&report)
				_, err = io.WriteString(a.out, printable(report.String()))
			}
			if err == nil && (imported.Report.Count(workato.StatusError) > 0 || export.Unreadable() > 0) {
				return workspace.ErrReported
			}
			return err
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace existing recipes, code and seeds, but never tests")
	return parent("import", "Bring recipes from another product, or a connector from an API description", command, a.newImportOpenAPICommand())
}
