// Package core assembles an engine, and lists the connectors that every runtime variant has.
package core

import (
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/store"
)

// Assemble returns an engine on a host's ports that decodes stored plans with catalog.
func Assemble(catalog *action.Catalog, config engine.Config, secrets secret.Source) *engine.Components {
	config.DecodePlan = func(data []byte) (*plan.Plan, error) { return recipe.Decode(data, catalog) }
	config.Secrets = secret.New(secrets, store.NewClient(config.Store, config.Clock, config.Nonce))
	return engine.New(config)
}
