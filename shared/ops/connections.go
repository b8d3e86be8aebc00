package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tadka/tadka/shared/plan"
)

// Connection is a connection of the project, without its settings.
type Connection struct {
	Name string
	// Kind is empty if the settings have errors.
	Kind string
	// Recipes are those that use it.
	Recipes []string

	settings *plan.Connection
}

// ListConnections returns the connections of the local project and of plans, which must be whole, sorted by name.
func (o *Ops) ListConnections(plans []*plan.Plan) []Connection {
	settingsByName, recipesByName := map[string]*plan.Connection{}, map[string][]string{}
	for _, recipePlan := range plans {
		for _, settings := range recipePlan.Connections {
			settingsByName[settings.Name], recipesByName[settings.Name] = settings, append(recipesByName[settings.Name], recipePlan.Name)
		}
	}
	if project := o.getLocalProject().project; project != nil {
		maps.Copy(settingsByName, project.Connections)
	}
	var connections []Connection
	for _, name := range slices.Sorted(maps.Keys(settingsByName)) {
		connection := Connection{Name: name, Recipes: recipesByName[name], settings: settingsByName[name]}
		if connection.settings != nil {
			connection.Kind = connection.settings.Kind.Name
		}
		connections = append(connections, connection)
	}
	return connections
}

// TestConnection reaches connection and changes nothing. It returns why that failed, or "" on success.
func (o *Ops) TestConnection(ctx context.Context, connection Connection) (failure string, _ error) {
	err := o.Perform(ctx, AuditEntry{Action: OperationTestConnection, Target: connection.Name}, func(entry *AuditEntry) error {
		project := o.getLocalProject().project
		switch {
		case connection.settings == nil:
			failure = "its settings have errors; see tadka check"
		case o.TestRemoteConnection != nil:
			failure = o.TestRemoteConnection(ctx, connection.Recipes[0], connection.Name)
		case project != nil:
			failure = o.components.TestConnection(ctx, connection.settings, project.Zone)
		default:
			return fmt.Errorf("cannot test %s: neither a local project nor TestRemoteConnection is set", connection.Name)
		}
		entry.Detail = fmt.Sprintf("ok: %t", failure == "")
		return nil
	})
	return failure, err
}
