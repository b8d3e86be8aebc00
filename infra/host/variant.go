package host

import (
	"sync"

	"github.com/tadka/tadka/infra/host/core"
	"github.com/tadka/tadka/infra/host/database"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
)

// Variant is a build of the Lambda runtime. Each has the connectors of the one before it.
type Variant int

const (
	// VariantCore has no SQL driver, collections, archives, SFTP or PGP.
	VariantCore Variant = iota
	// VariantSQL has every connector except Oracle.
	VariantSQL
	// VariantFull has every connector.
	VariantFull
	// VariantConsole serves the hosted console, and runs no recipe.
	VariantConsole
)

// String returns the name of the variant's directory in infra/cmd/bootstrap.
func (v Variant) String() string { return [...]string{"core", "sql", "full", "console"}[v] }

var getPartialCatalogs = sync.OnceValue(func() []*action.Catalog {
	return []*action.Catalog{VariantCore: core.NewCatalog(), VariantSQL: database.NewCatalog()}
})

// SelectVariant returns the smallest variant that decodes all of plans.
func SelectVariant(plans ...*plan.Plan) Variant {
	variant := VariantCore
	for _, recipePlan := range plans {
		for variant < VariantFull && !supportsPlan(getPartialCatalogs()[variant], recipePlan) {
			variant++
		}
	}
	return variant
}

// supportsPlan includes disabled steps, so a plan compiles identically in every variant that runs it.
func supportsPlan(catalog *action.Catalog, recipePlan *plan.Plan) bool {
	for _, connection := range recipePlan.Connections {
		if connection.Kind.Definition == nil && catalog.Connections[connection.Kind.Name] == nil {
			return false
		}
	}
	for _, step := range recipePlan.All {
		operation, isAction := step.Do.(*plan.Action)
		if isAction && operation.Spec.Definition == nil && catalog.Actions[operation.Spec.Name] == nil {
			return false
		}
	}
	return true
}
