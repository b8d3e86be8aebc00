package workato

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// secretReference returns {secret: NAME} for a setting of one connection, and lists NAME in the report.
type secretReference func(setting string) *node

// connectionType is a kind of connection, with placeholders for the settings that an export lacks.
type connectionType struct {
	kind          string
	buildSettings func(c *connection, secret secretReference) *node
	// isComplete says that the connection has nothing to fill in.
	isComplete bool
}

// connection is an entry of project.yaml.
type connection struct {
	*connectionType
	name, provider string
	// origin is the scheme and host that its steps name, or an S3 connection's bucket. It may be empty.
	origin, region string
	// secrets are the headers and query parameters in which steps had credentials.
	secrets map[[2]string]bool
}

type connectionKey struct{ provider, account, kind, origin string }

var httpConnection = &connectionType{kind: "http", buildSettings: func(c *connection, secret secretReference) *node {
	settings := mapping("base_url", c.origin)
	if c.origin == "" {
		put(settings, "base_url", secret("url"))
	}
	if len(c.secrets) == 0 {
		put(settings, "bearer", secret("token"))
	}
	for _, key := range slices.SortedFunc(maps.Keys(c.secrets), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		if child(settings, key[0]) == nil {
			put(settings, key[0], mapping())
		}
		put(child(settings, key[0]), key[1], secret(key[1]))
	}
	return settings
}}

// newGoogleConnection returns the type of a connection that authenticates as a Google service account.
func newGoogleConnection(kind string) *connectionType {
	return &connectionType{kind: kind, buildSettings: func(c *connection, secret secretReference) *node {
		return mapping("service_account", secret("key file"), "base_url", c.origin)
	}}
}

const placeholderGUID = "00000000-0000-0000-0000-000000000000"

// newEntraConnection returns the type of a connection that authenticates as a Microsoft Entra application.
func newEntraConnection(kind string) *connectionType {
	return &connectionType{kind: kind, buildSettings: func(c *connection, secret secretReference) *node {
		return mapping("tenant_id", placeholderGUID, "client_id", placeholderGUID, "client_secret", secret("client secret"), "base_url", c.origin)
	}}
}

// findAccount returns the reference to the connection that the recipe uses for providerName.
func (t *translation) findAccount(providerName string) data {
	for _, entry := range t.asset.get("config").decoded().items() {
		if entry.get("provider").text() == providerName {
			return entry.get("account_id")
		}
	}
	return data{}
}

// connect returns the connection of the current step's provider that has this type and origin.
func (t *translation) connect(typ *connectionType, origin string) *connection {
	providerName := t.current.provider
	account := referenceName(t.findAccount(providerName))
	title := account
	if typ.kind == "s3" {
		title = cmp.Or(origin, account)
	} else if numeral.MatchString(title) {
		title = connectorName(providerName) + " " + title
	}
	c := t.addConnection(connectionKey{providerName, account, typ.kind, origin}, typ, title)
	if !t.current.disabled && !typ.isComplete {
		t.needs["connection "+c.name] = true
	}
	return c
}

func (w *workspace) addConnection(key connectionKey, typ *connectionType, title string) *connection {
	if w.connections[key] == nil {
		name := w.connectionNames.claim(cmp.Or(slug(title, "-"), slug(connectorName(key.provider), "-"), "connection"), "-")
		w.connections[key] = &connection{connectionType: typ, name: name, provider: key.provider, origin: key.origin, secrets: map[[2]string]bool{}}
	}
	return w.connections[key]
}

// getConnection returns the connection that the current step's provider uses for its own operations.
func (t *translation) getConnection() *connection {
	return t.connect(providers[t.current.provider].connection, "")
}

// buildInputs returns an action's inputs: its connection, followed by pairs as put takes them.
func (t *translation) buildInputs(pairs ...any) *node {
	return put(mapping("connection", t.getConnection().name), pairs...)
}

func (c *connection) getSecretName(setting string) string {
	name := strings.ToUpper(strings.ReplaceAll(c.name, "-", "_") + "_" + slug(setting, "_"))
	if !identifier.MatchString(name) {
		return "_" + name
	}
	return name
}

// buildDeclaration returns the connection's entry, and the secrets that it names.
func (c *connection) buildDeclaration() (declaration *node, secretNames []string) {
	settings := c.buildSettings(c, func(setting string) *node {
		secretNames = append(secretNames, c.getSecretName(setting))
		return mapping("secret", c.getSecretName(setting))
	})
	return mapping(c.kind, settings), secretNames
}
