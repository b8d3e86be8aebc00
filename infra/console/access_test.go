package console_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/console/oidctest"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

// expectedRoles has the minimum role for each route. It is independent of the console's route table.
var expectedRoles = map[string]ops.Role{
	"GET /assets/{name}":    ops.RoleNone,
	"POST /sign-in":         ops.RoleNone,
	"GET /sign-in/oidc":     ops.RoleNone,
	"GET /sign-in/callback": ops.RoleNone,
	"POST /sign-out":        ops.RoleNone,

	"/":                      ops.RoleViewer,
	"GET /{$}":               ops.RoleViewer,
	"GET /recipes/{name...}": ops.RoleViewer,
	"GET /connections":       ops.RoleViewer,
	"GET /pending-callbacks": ops.RoleViewer,
	"GET /jobs":              ops.RoleViewer,
	"GET /jobs/{id}":         ops.RoleViewer,
	"GET /jobs/{id}/logs":    ops.RoleViewer,
	"GET /jobs/{id}/data":    ops.RoleViewer,
	"GET /tables":            ops.RoleViewer,
	"GET /tables/{name}":     ops.RoleViewer,

	"POST /control":                        ops.RoleOperator,
	"GET /run/{name...}":                   ops.RoleOperator,
	"POST /run/{name...}":                  ops.RoleOperator,
	"GET /backfill/{name...}":              ops.RoleOperator,
	"POST /backfill/{name...}":             ops.RoleOperator,
	"POST /connections":                    ops.RoleOperator,
	"GET /jobs/choose":                     ops.RoleOperator,
	"POST /jobs/act":                       ops.RoleOperator,
	"GET /jobs/{id}/resolve":               ops.RoleOperator,
	"POST /jobs/{id}/resolve":              ops.RoleOperator,
	"GET /jobs/{id}/callbacks/{callback}":  ops.RoleOperator,
	"POST /jobs/{id}/callbacks/{callback}": ops.RoleOperator,

	"POST /tables/{name}":     ops.RoleAdmin,
	"GET /tables/{name}/row":  ops.RoleAdmin,
	"POST /tables/{name}/row": ops.RoleAdmin,
	"GET /audit":              ops.RoleAdmin,
}

func (s *oidcSite) signInWithRole(role ops.Role) (cookie string) {
	s.t.Helper()
	return s.signIn(map[ops.Role]user{
		ops.RoleNone:     oidctest.NewUser("visitor@example.org"),
		ops.RoleViewer:   oidctest.NewUser("viewer@example.com"),
		ops.RoleOperator: oidctest.NewUser("operator@example.com", "support"),
		ops.RoleAdmin:    oidctest.NewUser("admin@example.com"),
	}[role])
}

func TestEveryRouteEnforcesItsRole(t *testing.T) {
	patterns := slices.Sorted(slices.Values(console.ListRoutePatterns()))
	if expected := slices.Sorted(maps.Keys(expectedRoles)); !slices.Equal(patterns, expected) {
		t.Fatalf("each route needs an entry in expectedRoles:\nroutes:  %q\nentries: %q", patterns, expected)
	}
	s := openWithOIDC(t)
	wildcards := strings.NewReplacer("{$}", "", "assets/{name}", "assets/icon.svg", "{name...}", "nightly-export", "{name}", "orders", "{id}", s.failedOrder("A-1"), "{callback}", "x")
	endedCookie := s.signInWithRole(ops.RoleAdmin)
	s.send(http.MethodPost, "/sign-out", "", "Cookie", endedCookie).is(http.StatusSeeOther)
	for _, user := range []struct {
		name         string
		role         ops.Role
		cookie       string
		deniedStatus int
	}{
		{"no session", ops.RoleNone, "", http.StatusUnauthorized},
		{"an ended session", ops.RoleNone, endedCookie, http.StatusUnauthorized},
		{"no role", ops.RoleNone, s.signInWithRole(ops.RoleNone), http.StatusForbidden},
		{"a viewer", ops.RoleViewer, s.signInWithRole(ops.RoleViewer), http.StatusForbidden},
		{"an operator", ops.RoleOperator, s.signInWithRole(ops.RoleOperator), http.StatusForbidden},
		{"an admin", ops.RoleAdmin, s.signInWithRole(ops.RoleAdmin), http.StatusForbidden},
	} {
		// Signing out is last, since it ends the session.
		for _, pattern := range append(slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return p == "POST /sign-out" }), "POST /sign-out") {
			method, path, hasMethod := strings.Cut(wildcards.Replace(pattern), " ")
			if !hasMethod {
				method, path = http.MethodGet, "/absent"
			}
			response := s.send(method, path, "", "Cookie", user.cookie)
			isRejected := response.status == http.StatusForbidden || response.status == http.StatusUnauthorized
			switch {
			case user.role < expectedRoles[pattern]:
				if response.status != user.deniedStatus {
					t.Errorf("%s with %s: status %d, expected %d", pattern, user.name, response.status, user.deniedStatus)
				}
				response.lacks("A-1", "nightly-export</")
			case pattern == "POST /sign-in" || pattern == "GET /sign-in/callback": // these requests have no credentials
				response.is(http.StatusUnauthorized).lacks("not signed in")
			case isRejected || response.status >= http.StatusInternalServerError:
				t.Errorf("%s with %s: status %d, expected access: %.300s", pattern, user.name, response.status, response.text())
			}
		}
	}
}

// findRole returns the expected role of the route that serves a request.
func findRole(routes *http.ServeMux, method, target string) ops.Role {
	request, _ := http.NewRequestWithContext(context.Background(), method, target, nil) // the console's links are valid
	_, pattern := routes.Handler(request)
	return expectedRoles[pattern]
}

func TestPagesOfferOnlyWhatTheRoleAllows(t *testing.T) {
	s := openWithOIDC(t)
	s.failedOrder("A-1")
	s.run("approve-order", `{"title": "Refund"}`, job.Waiting)
	s.run("unknown-outcome", "{}", job.Failed)
	must(t, s.SetPaused(t.Context(), job.ProjectScope, true))
	routes := http.NewServeMux()
	for pattern := range expectedRoles {
		routes.Handle(pattern, http.NotFoundHandler())
	}
	for _, role := range []ops.Role{ops.RoleViewer, ops.RoleOperator} {
		cookie, isQueued := s.signInWithRole(role), map[string]bool{}
		for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
			page := s.send(http.MethodGet, queue[0], "", "Cookie", cookie)
			if tokens := page.all(`(tcb_[0-9a-z]+_[0-9A-Za-z]+)`); len(tokens) > 0 {
				t.Errorf("%s shows a callback's token to the role %s", queue[0], role)
			}
			for _, attributes := range page.all(`<form([^>]*)>`) {
				form, method := reply{body: attributes}, http.MethodGet
				if strings.Contains(attributes, `method="post"`) {
					method = http.MethodPost
				}
				action := append(form.all(`action="([^"]*)"`), queue[0])[0]
				if findRole(routes, method, action) > role {
					t.Errorf("%s offers the role %s a form for %s %s", queue[0], role, method, action)
				}
			}
			for _, link := range page.all(`href="(/[^"]*)"`) {
				path, query, _ := strings.Cut(link, "?")
				parameters, _ := url.ParseQuery(query)
				key := fmt.Sprint(path, parameters["step"], parameters["part"], parameters["download"], parameters["deleted"])
				if findRole(routes, http.MethodGet, link) > role {
					t.Errorf("%s offers the role %s a link to %s", queue[0], role, link)
				} else if !isQueued[key] {
					isQueued[key], queue = true, append(queue, link)
				}
			}
		}
		if len(isQueued) < 30 {
			t.Errorf("the role %s reached only %d pages", role, len(isQueued))
		}
	}
}

func TestAuditPageNamesEachUser(t *testing.T) {
	s := openWithOIDC(t)
	id, operator, admin := s.failedOrder("A-1"), s.signInWithRole(ops.RoleOperator), s.signInWithRole(ops.RoleAdmin)
	s.send(http.MethodPost, "/jobs/act", "do=restart&id="+id, "Cookie", operator).is(http.StatusSeeOther)
	s.send(http.MethodPost, "/control", "do=stop&recipe=onboard", "Cookie", admin).is(http.StatusSeeOther)
	if restartedBy := s.job(id).PreviousAttempts[0].RestartedBy; !strings.Contains(restartedBy, "operator@example.com") {
		t.Errorf("RestartedBy = %q, expected the operator's address", restartedBy)
	}
	s.send(http.MethodGet, "/audit", "", "Cookie", admin).is(http.StatusOK).
		says("admin@example.com stop onboard", "operator@example.com restart fulfil-order", "admin@example.com sign-in", "operator@example.com sign-in role: operator")
	s.send(http.MethodGet, "/audit?q=OPERATOR+"+id, "", "Cookie", admin).says("restart fulfil-order").lacks("onboard")
}
