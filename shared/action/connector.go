package action

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// Connector is everything that one package offers.
type Connector struct {
	Connections []*ConnectionKind
	Actions     []*Spec
	Polls       []*Poll
}

// ConnectionKind declares a kind of connection, such as postgres. Make one
// with DefineConnection.
type ConnectionKind struct {
	Name string
	Help string
	// Example is the settings in YAML, shown in the reference.
	Example string
	// Settings are filled in by DefineConnection.
	Settings []Input
	// Server says that this is a database server, so recipes that use it get a
	// concurrency limit by default.
	Server bool
	// Transactions says that its connections are Transactors, which the actions
	// of the sql connector can run in.
	Transactions bool
	// ServesHTTP says that http.request can use its connections too.
	ServesHTTP bool
	// Check finds mistakes in the settings offline.
	Check func(settings *value.Record) error
	// Grants lists what a recipe that uses the connection needs from AWS.
	// Reading its secrets is granted without this.
	Grants func(settings *value.Record) []Grant

	// Definition is nil unless a connector file declares the kind. DefinitionHash
	// then differs between the versions of that declaration.
	Definition     Definition
	DefinitionHash string
	// ResolveHTTP, if set, returns the settings of the http connection that settings amount to.
	ResolveHTTP func(settings *value.Record) (*value.Record, error)

	// Open is filled in by DefineConnection. The result is shared by jobs and
	// outlives an invocation, so it must not keep ctx.
	Open func(ctx context.Context, host Host, settings *value.Record) (Connection, error)
}

// Host is what a connection is given when it is opened.
type Host struct {
	Name    string // of the connection
	Dir     string // the project's folder, which relative paths start from
	Secrets Secrets
	Zone    *time.Location
	Storage StorageLocation
}

// StorageLocation is where a host keeps the files of storage connections: in Directory, or else in Bucket.
type StorageLocation struct {
	Directory      string
	Bucket, Region string
}

// Connection is an open connection, safe for concurrent use.
type Connection interface {
	// Test reaches the system and changes nothing.
	Test(ctx context.Context) error
	Close() error
}

// Transactor is a Connection that has transactions.
type Transactor interface {
	Begin(ctx context.Context) (Transaction, error)
}

// Transaction stands in for its connection in a Call. A failed statement
// leaves it usable, and Close rolls back unless it was committed. Commit
// returns an *Error of TypeUnknown if it cannot tell whether it happened.
type Transaction interface {
	Connection
	Commit(ctx context.Context) error
}

// DefineConnection completes kind with the settings that the struct S declares
// (see InputsOf) and an Open that decodes them.
func DefineConnection[S any](kind ConnectionKind, open func(ctx context.Context, host Host, settings S) (Connection, error)) *ConnectionKind {
	kind.Settings = slices.Concat(InputsOf[S](), InputsOf[outageSettings]())
	kind.Open = func(ctx context.Context, host Host, record *value.Record) (Connection, error) {
		settings, err := Decode[S](omitOutageSettings(record), host.Zone)
		if err != nil {
			return nil, err
		}
		return open(ctx, host, settings)
	}
	return &kind
}

// Catalog is the connectors that a program was built with, by name.
type Catalog struct {
	Connections map[string]*ConnectionKind
	Actions     map[string]*Spec
	Polls       map[string]*Poll
	// Signatures are the webhook signatures that connector files declare, by connector.
	Signatures map[string]Fragment
}

// NewCatalog indexes connectors.
func NewCatalog(connectors ...Connector) *Catalog {
	c := &Catalog{map[string]*ConnectionKind{}, map[string]*Spec{}, map[string]*Poll{}, map[string]Fragment{}}
	for _, connector := range connectors {
		for _, kind := range connector.Connections {
			c.Connections[kind.Name] = kind
		}
		for _, spec := range connector.Actions {
			c.Actions[spec.Name] = spec
		}
		for _, poll := range connector.Polls {
			c.Polls[poll.Name] = poll
		}
	}
	return c
}

// Clone returns a catalog that can be changed without affecting c.
func (c *Catalog) Clone() *Catalog {
	return &Catalog{maps.Clone(c.Connections), maps.Clone(c.Actions), maps.Clone(c.Polls), maps.Clone(c.Signatures)}
}

// ConnectionsFor lists the kinds of connection that spec can use.
func (c *Catalog) ConnectionsFor(spec *Spec) []string { return c.ExpandKinds(spec.Connections) }

// ExpandKinds returns declaredKinds and, if http is among them, every other kind that serves HTTP.
func (c *Catalog) ExpandKinds(declaredKinds []string) []string {
	kinds := slices.Clone(declaredKinds)
	if slices.Contains(kinds, "http") {
		for _, name := range slices.Sorted(maps.Keys(c.Connections)) {
			if c.Connections[name].ServesHTTP && !slices.Contains(kinds, name) {
				kinds = append(kinds, name)
			}
		}
	}
	return kinds
}

// Connector is the part of the action's name before the dot.
func (s *Spec) Connector() string { return GetConnectorName(s.Name) }

// GetConnectorName returns the part of an action's or a poll's name before the dot.
func GetConnectorName(fullName string) string {
	name, _, _ := strings.Cut(fullName, ".")
	return name
}
