package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
)

// connectionTest is what became of trying one connection.
type connectionTest struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

func (a *app) connectionsCommand() *cobra.Command {
	return parent("connections", "Test and authorize the project's connections", a.newAuthorizeCommand(), &cobra.Command{
		Use:     "test [CONNECTION...]",
		Short:   "Reach each connection, and change nothing",
		Long:    "Reach each connection, and change nothing. With --stack each is tested from the function of the first recipe that uses it.",
		Example: "  tadka connections test\n  tadka --env production connections test shop",
		RunE:    a.inSession(local.Observer, a.testConnections),
	})
}

// listConnections returns the project's connections, or those that a stack's recipes use.
func (s *session) listConnections(ctx context.Context) ([]ops.Connection, error) {
	if s.LocalProject != nil {
		return s.ListConnections(nil), nil
	}
	plans, err := s.Stack.FetchPlans(ctx)
	return s.ListConnections(plans), err
}

func (a *app) testConnections(ctx context.Context, s *session, names []string) error {
	connections, err := s.listConnections(ctx)
	if err != nil {
		return err
	}
	known := make([]string, len(connections))
	for i, connection := range connections {
		known[i] = connection.Name
	}
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return workspace.NewUsageError("there is no connection %s; there are: %s", name, strings.Join(known, ", "))
		}
	}
	results := make([]connectionTest, len(names))
	var tests errgroup.Group
	for i, name := range names {
		tests.Go(func() error {
			connection := connections[slices.Index(known, name)]
			failure, err := s.TestConnection(ctx, connection)
			results[i] = connectionTest{Name: name, Kind: connection.Kind, OK: failure == "", Error: failure}
			return err
		})
	}
	if err := tests.Wait(); err != nil {
		return err
	}
	rows := [][]string{{"CONNECTION", "KIND", "RESULT"}}
	for _, r := range results {
		verdict := "ok"
		if !r.OK {
			verdict = "failed: " + oneLine(r.Error, 2000)
		}
		rows = append(rows, []string{r.Name, r.Kind, verdict})
	}
	if a.json {
		err = a.printJSON(results)
	} else {
		err = a.printTable(rows)
	}
	if err == nil && slices.ContainsFunc(results, func(r connectionTest) bool { return !r.OK }) {
		return workspace.ErrReported
	}
	return err
}
