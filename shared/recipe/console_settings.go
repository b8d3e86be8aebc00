package recipe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/source"
)

// GroupRulePrefix starts a role's rule that names a group.
const GroupRulePrefix = "group:"

// ConsoleSettings are the `console` settings of a project. They affect no plan.
type ConsoleSettings struct {
	// OIDC is zero if users do not sign in through a provider.
	OIDC     OIDCSettings `json:"oidc,omitzero"`
	Roles    RoleRules    `json:"roles,omitzero"`
	IsHosted bool         `json:"hosted,omitempty"`
}

// OIDCSettings are the settings under `console.oidc`.
type OIDCSettings struct {
	Issuer       string        `json:"issuer"`
	ClientID     string        `json:"client_id"`
	ClientSecret action.Secret `json:"client_secret"`
	// Scopes, if any, replace the default scopes.
	Scopes []string `json:"scopes,omitempty"`
	// GroupsClaim is "groups" if empty.
	GroupsClaim string `json:"groups_claim,omitempty"`
}

// RoleRules has the rules of each role. A rule is an email address, *@DOMAIN or group:NAME.
type RoleRules struct {
	Viewer   []string `json:"viewer,omitempty"`
	Operator []string `json:"operator,omitempty"`
	Admin    []string `json:"admin,omitempty"`
}

// ListAll returns the rules of every role.
func (r RoleRules) ListAll() []string { return slices.Concat(r.Viewer, r.Operator, r.Admin) }

// HasOIDC reports whether users sign in through a provider.
func (s ConsoleSettings) HasOIDC() bool { return s.OIDC.Issuer != "" }

var (
	roleRuleFormat = textFormat{
		regexp.MustCompile(`^(` + GroupRulePrefix + `\S(.*\S)?|(\*|[^\s@*,;:<>]+)@[^\s@*,;:<>]+)$`), "an email address, *@DOMAIN or group:NAME",
	}
	scopeFormat = textFormat{regexp.MustCompile(`^[!#-\[\]-~]+$`), "one scope, with no spaces"} // RFC 6749, section 3.3
)

func (f textFormat) parseList(n *source.Node) (texts []string) {
	for _, item := range n.AsList() {
		if item.Is(source.Mapping) && item.Get("group") != nil {
			item.Errorf("write a group as group:NAME, with no space after the colon")
			continue
		}
		texts = append(texts, f.parseText(item))
	}
	return texts
}

// overrideConsole returns settings with each key of the `console` mapping n applied.
func overrideConsole(settings ConsoleSettings, n *source.Node) ConsoleSettings {
	n.Only("console", "oidc", "roles", "hosted")
	overrideSetting(&settings.IsHosted, n.Get("hosted"), (*source.Node).AsBool)
	overrideSetting(&settings.OIDC, n.Get("oidc"), func(oidc *source.Node) OIDCSettings { return overrideOIDC(settings.OIDC, oidc) })
	overrideSetting(&settings.Roles, n.Get("roles"), func(roles *source.Node) RoleRules {
		rules := settings.Roles
		roles.Only("roles", "viewer", "operator", "admin")
		overrideSetting(&rules.Viewer, roles.Get("viewer"), roleRuleFormat.parseList)
		overrideSetting(&rules.Operator, roles.Get("operator"), roleRuleFormat.parseList)
		overrideSetting(&rules.Admin, roles.Get("admin"), roleRuleFormat.parseList)
		return rules
	})
	return settings
}

func overrideOIDC(settings OIDCSettings, n *source.Node) OIDCSettings {
	n.Only("oidc", "issuer", "client_id", "client_secret", "scopes", "groups_claim")
	overrideSetting(&settings.Issuer, n.Get("issuer"), parseIssuer)
	overrideSetting(&settings.ClientID, n.Get("client_id"), parseNonEmptyText)
	overrideSetting(&settings.GroupsClaim, n.Get("groups_claim"), parseNonEmptyText)
	overrideSetting(&settings.Scopes, n.Get("scopes"), scopeFormat.parseList)
	overrideSetting(&settings.ClientSecret, n.Get("client_secret"), func(secret *source.Node) action.Secret {
		if !secret.Is(source.Mapping) {
			secret.Errorf("write client_secret as {secret: NAME}, so that the secret stays out of the project")
			return ""
		}
		secret.Only("client_secret", "secret")
		return parseSecretName(secret.Need("client_secret", "secret"))
	})
	return settings
}

func parseIssuer(n *source.Node) string {
	issuer := n.AsText()
	switch {
	case !n.Is(source.Scalar):
	case !isSecureURL(issuer) || strings.ContainsAny(issuer, "?#"):
		n.Errorf("issuer must be an https URL with no query, or an http URL on localhost, not %s", n.Describe())
	case strings.Contains(issuer, "/.well-known/"):
		n.Errorf("issuer must be the URL that precedes /.well-known/openid-configuration")
	}
	return issuer
}

// compileConsole checks the `console` settings of every environment, and returns those of the selected one.
func (l *loader) compileConsole(root *source.Node, layers map[string]*layer) (selected ConsoleSettings) {
	projectNode := root.Get("console")
	inherited := overrideConsole(ConsoleSettings{}, projectNode)
	var rolesNode *source.Node
	var hasOIDC bool
	for _, environment := range l.Environments {
		environmentNode := layers[environment].node.Get("console")
		findKey := func(key string) *source.Node { return cmp.Or(environmentNode.Get(key), projectNode.Get(key)) }
		settings, oidc := overrideConsole(inherited, environmentNode), findKey("oidc")
		if environment == l.Environment {
			selected = settings
		}
		rolesNode, hasOIDC = cmp.Or(rolesNode, findKey("roles")), hasOIDC || settings.HasOIDC()
		switch {
		case root.Document.ErrorCount > 0: // a setting may be absent because of that error
		case oidc.Is(source.Mapping) && (!settings.HasOIDC() || settings.OIDC.ClientID == "" || settings.OIDC.ClientSecret == ""):
			oidc.GetHead().Errorf("in the environment %s, oidc needs issuer, client_id and client_secret", environment)
		case settings.HasOIDC() && len(settings.Roles.ListAll()) == 0:
			oidc.GetHead().Errorf("in the environment %s, oidc needs roles beside it; without a role no user can see the console", environment)
		case settings.IsHosted && !settings.HasOIDC():
			findKey("hosted").GetHead().Errorf("in the environment %s, hosted needs oidc, since the console's function URL is public", environment)
		}
	}
	if rolesNode != nil && !hasOIDC && root.Document.ErrorCount == 0 {
		rolesNode.GetHead().Warnf("roles has no effect without oidc: every user of the console is an admin")
	}
	return selected
}
