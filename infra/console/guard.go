package console

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

// TokenVariable is the environment variable that holds the console's token.
const TokenVariable = "TADKA_CONSOLE_TOKEN"

const (
	minTokenLength = 16
	largestForm    = 32 << 20
	policy         = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// ownPath matches no path that a browser would read as another host.
var ownPath = regexp.MustCompile(`^/($|[a-z])`)

// CheckAccess returns an error if a console may not be served at address with token, which may be empty, and settings.
func CheckAccess(address net.Addr, token string, settings recipe.ConsoleSettings) error {
	switch {
	case token == "" && !settings.HasOIDC() && (address == nil || !isLoopback(address.String())):
		return fmt.Errorf("%s is not a loopback address, so the console needs a token: set %s, or console.oidc in project.yaml", address, TokenVariable)
	case token != "" && len(token) < minTokenLength:
		return fmt.Errorf("%s must have at least %d characters", TokenVariable, minTokenLength)
	}
	return nil
}

// isLoopback looks up no name, since whoever owns a name can point it anywhere.
func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && ip.IsLoopback())
}

func (c *console) getSettings() recipe.ConsoleSettings {
	if c.GetSettings == nil {
		return recipe.ConsoleSettings{}
	}
	return c.GetSettings()
}

// requiresSignIn is false in loopback mode.
func (c *console) requiresSignIn() bool { return c.Token != "" || c.getSettings().HasOIDC() }

// isLocalRequest reports whether r came to a loopback address and host name, and through no proxy.
func (c *console) isLocalRequest(r *http.Request) bool {
	// A proxy that publishes the webhooks may rewrite Host, and must not publish the console with them.
	isProxied := r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("X-Real-Ip") != ""
	return !isProxied && isLoopback(r.Host) && c.Address != nil && isLoopback(c.Address.String())
}

// guard sets the security headers, and rejects requests from other sites. With sign-in any
// host name is accepted, since a browser sends a cookie only to the host that set it.
func (c *console) guard(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(next, largestForm)
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !c.requiresSignIn() && !c.isLocalRequest(r):
			http.Error(w, "Without sign-in the console answers only at localhost, and through no proxy. Set "+TokenVariable+" or console.oidc to reach it otherwise.", http.StatusForbidden)
		case origins.Check(r) != nil:
			http.Error(w, "The console takes no request from another site.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// authorize returns a handler that calls the route's handler with the request's principal, if that has the route's role.
func (c *console) authorize(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		if route.role == ops.RoleNone {
			r = withPrincipal(r, ops.Principal{})
			err = route.serve(w, r)
		} else {
			r, err = c.serveWithRole(w, r, route)
		}
		if err != nil {
			c.fail(w, r, err)
		}
	}
}

func withPrincipal(r *http.Request, principal ops.Principal) *http.Request {
	return r.WithContext(ops.WithPrincipal(r.Context(), principal))
}

// serveWithRole returns r with its principal, and the error of the authorization or of the handler.
func (c *console) serveWithRole(w http.ResponseWriter, r *http.Request, route route) (*http.Request, error) {
	principal, isSignedIn, err := c.authenticate(r)
	r = withPrincipal(r, principal)
	switch {
	case err != nil:
		return r, err
	case !isSignedIn && r.Method == http.MethodGet:
		return r, c.renderSignIn(w, r, here(r), nil)
	case !isSignedIn:
		return r, c.renderSignIn(w, r, parseReturnAddress(r.Referer()), errors.New("nothing was done, because you are not signed in"))
	case principal.Role == ops.RoleNone:
		return r, c.render(w, r, page{Template: "no-role", Title: "No role", Status: http.StatusForbidden, Bare: true})
	case principal.Role < route.role:
		return r, principal.RequireRole(route.role, "this request")
	}
	return r, route.serve(w, r)
}
