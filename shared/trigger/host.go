package trigger

import (
	"log/slog"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/table"
)

// Host is what triggers use of their process.
type Host struct {
	Client *engine.Client
	// Store holds the cursors.
	Store       *store.Client
	Clock       store.Clock
	Transport   engine.Transport
	Connections *engine.Connections
	Tables      *table.Store
	Secrets     action.Secrets
	Log         *slog.Logger
}

// NewHost selects what triggers use from components.
func NewHost(components *engine.Components) *Host {
	config := components.Config
	return &Host{
		Client: components.Client, Store: store.NewClient(config.Store, config.Clock, config.Nonce), Clock: config.Clock,
		Transport: config.Transport, Connections: components.Connections, Tables: components.Tables, Secrets: config.Secrets, Log: config.Log,
	}
}
