package server

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/recipe"
)

func TestInvalidProjectFileDoesNotDisableSignIn(t *testing.T) {
	w := &workspace.Workspace{Dir: t.TempDir(), ErrorOutput: io.Discard}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	writeFile := func(name, text string) {
		path := filepath.Join(w.Dir, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(text), 0o644))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer listener.Close()
	openSession := func() *workspace.Session {
		project, err := w.LoadProjectOrLastGood()
		check(err)
		session, err := workspace.OpenLocalSession(project, local.Server, func(config *engine.Config) { config.Log = slog.New(slog.DiscardHandler) })
		check(err)
		deployProject(session, project)
		check(session.SaveLastGoodPlans())
		return session
	}
	assertStatus := func(session *workspace.Session, projectText string, expected int) {
		t.Helper()
		handler, err := newConsoleHandler(w, session, listener, "")
		check(err)
		writeFile(recipe.ProjectFile, projectText)
		redeploy(w, session, func(*workspace.Project) { check(session.SaveLastGoodPlans()) })
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/jobs", nil))
		if response.Code != expected {
			t.Errorf("with %q the status is %d, expected %d", projectText, response.Code, expected)
		}
	}
	const withOIDC = `name: acme
console: {roles: {viewer: "*@example.com"}, oidc: {issuer: "http://127.0.0.1:1", client_id: a, client_secret: {secret: OIDC_SECRET}}}`
	writeFile(recipe.ProjectFile, "name: acme")
	writeFile(recipe.File("greet"), "trigger: function\nsteps: [{log: Hello}]")

	session := openSession()
	assertStatus(session, "name: acme", http.StatusOK)
	assertStatus(session, withOIDC, http.StatusUnauthorized)
	assertStatus(session, "name: [", http.StatusUnauthorized)
	check(session.Close())

	session = openSession()
	assertStatus(session, "name: [", http.StatusUnauthorized)
	check(session.Close())
}
