package recipe_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
)

const validOIDC = "oidc: {issuer: 'https://login.example.com', client_id: tadka, client_secret: {secret: OIDC_SECRET}}"

func loadProjectFile(text, environment string) (*recipe.Project, string) {
	project, diagnostics := recipe.Load(fstest.MapFS{recipe.ProjectFile: {Data: []byte("name: acme\n" + text)}}, environment, fixture.Catalog)
	return project, printed(diagnostics)
}

func TestEnvironmentOverridesConsoleSettingsByKey(t *testing.T) {
	const text = "console: {" + validOIDC + `, roles: {viewer: ["*@example.com"], operator: [group:support]}}
environments:
  sandbox: {console: {oidc: null}}
  production: {console: {hosted: true, oidc: {client_id: 42}, roles: {operator: [], admin: ops@example.com}}}`
	project, diagnostics := loadProjectFile(text, recipe.Production)
	expected := recipe.ConsoleSettings{
		OIDC:  recipe.OIDCSettings{Issuer: "https://login.example.com", ClientID: "42", ClientSecret: "OIDC_SECRET"},
		Roles: recipe.RoleRules{Viewer: []string{"*@example.com"}, Admin: []string{"ops@example.com"}}, IsHosted: true,
	}
	if project == nil {
		t.Fatal(diagnostics)
	}
	if diff := cmp.Diff(expected, project.Console); diff != "" {
		t.Error(diff)
	}
	if sandbox, _ := loadProjectFile(text, recipe.Sandbox); sandbox.Console.HasOIDC() || sandbox.Console.IsHosted {
		t.Errorf("the sandbox has %+v, expected no OIDC and no hosted console", sandbox.Console)
	}
}

func TestInvalidConsoleSettings(t *testing.T) {
	for text, expected := range map[string]string{
		"console: {hosted: true}":                               "hosted needs oidc",
		"environments: {production: {console: {hosted: true}}}": "in the environment production, hosted needs oidc",
		"console: {" + validOIDC + "}":                          "oidc needs roles",
		"console: {oidc: {client_id: tadka}}":                   "oidc needs issuer, client_id and client_secret",
		"console: {oidc: {issuer: 'http://login.example.com'}}": "issuer must be an https URL",
		"console: {oidc: {client_secret: plain}}":               "write client_secret as {secret: NAME}",
		"console: {roles: {admin: [example.com]}}":              "an email address, *@DOMAIN or group:NAME",
		"console: {roles: {admin: ['*@*.example.com']}}":        "an email address, *@DOMAIN or group:NAME",
		"console: {roles: {admin: [group: support]}}":           "with no space after the colon",
		"console: {roles: {admins: [a@example.com]}}":           "did you mean admin",
		"console: {roles: {admin: [a@example.com]}}":            "roles has no effect without oidc",
	} {
		if _, diagnostics := loadProjectFile(text, ""); strings.Count(diagnostics, expected) != 1 {
			t.Errorf("%s: expected %q once in: %s", text, expected, diagnostics)
		}
	}
}
