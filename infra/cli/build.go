package cli

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/sam"
)

func (a *app) buildCommand() *cobra.Command {
	var arch string
	command := &cobra.Command{
		Use:   "build",
		Short: "Write template.yaml and a package for each recipe, ready for sam deploy",
		Long: `Write template.yaml and a package for each recipe, ready for sam deploy.

With --stack, each function also keeps the runtime and the permissions that the stack's deployed
plans and unfinished jobs need. The stack does not have to exist.`,
		Example: "  tadka --stack acme-sandbox build && sam deploy\n  tadka --env production --stack acme-production build && sam deploy --config-env production",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := a.LoadValidProject()
			if err != nil {
				return err
			}
			options := sam.Options{Arch: arch, FindBootstrap: func(variant host.Variant) (string, error) {
				return sam.FindBootstrap(command.Context(), variant, arch)
			}}
			if a.Stack != "" {
				options.RetainedPlans, err = a.ListRetainedPlans(command.Context(), p.Environment, slog.New(plainLog{a.err}))
				if err != nil {
					return err
				}
			}
			report, err := sam.Build(p.Project, p.Dir, options)
			if err != nil {
				return err
			}
			for _, warning := range report.Warnings {
				a.notef("warning: %s", warning)
			}
			if a.json {
				return a.printJSON(report)
			}
			a.notef("Built %s in %s for %s; %s changed.",
				plural(report.Functions, "function"), plural(report.Stacks, "stack"), p.Environment, plural(len(report.Changed), "package"))
			_, err = fmt.Fprintln(a.out, report.Template)
			return err
		},
	}
	command.Flags().StringVar(&arch, "arch", "arm64", "the functions' processor: arm64 or amd64")
	return command
}
