package cli

import (
	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var allowRun bool
	command := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve an AI assistant over the Model Context Protocol",
		Long:    "Serve an AI assistant on standard input and output. It can read the manual, check, evaluate and test, and look at jobs and tables. It runs or changes nothing real without --allow-run.",
		Example: "  tadka -C ~/acme mcp\n  tadka --stack acme-sandbox mcp --allow-run",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return mcp.Serve(command.Context(), a.Workspace, mcp.Options{Version: version(), AllowRun: allowRun, Input: a.in, Output: a.out})
		},
	}
	command.Flags().BoolVar(&allowRun, "allow-run", false, "also let it run recipes, and cancel, restart and repeat jobs, with real effects")
	return command
}
