package console

import (
	"errors"
	"net/http"

	"github.com/tadka/tadka/shared/ops"
)

// route is a pattern of http.ServeMux, the minimum role for it, and its handler.
type route struct {
	pattern string
	role    ops.Role
	serve   handler
}

// listRoutes returns every route of the console. A route that changes something, or shows
// a form for it, has the role of its operation, which package ops enforces again.
func (c *console) listRoutes() []route {
	const public, viewer, operator, admin = ops.RoleNone, ops.RoleViewer, ops.RoleOperator, ops.RoleAdmin
	return []route{
		{"GET /{$}", viewer, c.serveRecipes},
		{"GET /recipes/{name...}", viewer, c.serveRecipe},
		{"POST /control", operator, c.submitOnce(c.submitControl)},
		{"GET /run/{name...}", operator, c.serveRunForm},
		{"POST /run/{name...}", operator, c.submitOnce(c.submitRun)},
		{"GET /backfill/{name...}", operator, c.serveBackfillForm},
		{"POST /backfill/{name...}", operator, c.submitOnce(c.submitBackfill)},
		{"GET /connections", viewer, c.serveConnections},
		{"POST /connections", operator, c.submitOnce(c.submitConnectionTest)},

		{"GET /jobs", viewer, c.serveJobs},
		{"GET /jobs/choose", operator, c.serveConfirmation},
		{"POST /jobs/act", operator, c.submitOnce(c.submitAction)},
		{"GET /jobs/{id}", viewer, c.job},
		{"GET /jobs/{id}/logs", viewer, c.logs},
		{"GET /jobs/{id}/data", viewer, c.serveData},
		{"GET /jobs/{id}/resolve", operator, c.serveResolveForm},
		{"POST /jobs/{id}/resolve", operator, c.submitOnce(c.submitResolution)},
		{"GET /pending-callbacks", viewer, c.serveCallbacks},
		{"GET /jobs/{id}/callbacks/{callback}", operator, c.serveReplyForm},
		{"POST /jobs/{id}/callbacks/{callback}", operator, c.submitOnce(c.submitReply)},

		{"GET /tables", viewer, c.serveTables},
		{"GET /tables/{name}", viewer, c.serveTable},
		{"POST /tables/{name}", admin, c.submitOnce(c.submitRowAction)},
		{"GET /tables/{name}/row", admin, c.serveRowForm},
		{"POST /tables/{name}/row", admin, c.submitOnce(c.submitRow)},

		{"GET /audit", admin, c.serveAuditLog},
		{"/", viewer, serveNotFound},
		{"GET /assets/{name}", public, serveAsset},
		{"POST /sign-in", public, c.signInWithToken},
		{"GET " + oidcStartPath, public, c.startOIDCSignIn},
		{"GET " + OIDCCallbackPath, public, c.finishOIDCSignIn},
		{"POST /sign-out", public, c.signOut},
	}
}

func (c *console) newRouter() http.Handler {
	mux := http.NewServeMux()
	for _, route := range c.listRoutes() {
		mux.Handle(route.pattern, c.authorize(route))
	}
	return mux
}

func serveNotFound(http.ResponseWriter, *http.Request) error {
	return refusal{http.StatusNotFound, errors.New("the console has no such page")}
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable") // links carry assetsVersion
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
	return nil
}
