package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/ops"
)

const sessionCookie = "tadka_console"

// signInMethod is how a session was created. It starts the cookie's value, before a dot and a random text.
type signInMethod string

const (
	methodToken signInMethod = "token"
	methodOIDC  signInMethod = "oidc"
)

func computeMAC(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (c *console) isToken(candidate string) bool {
	return c.Token != "" && hmac.Equal(computeMAC(c.Token, candidate), computeMAC(c.Token, c.Token))
}

// deriveSessionID returns the stored id for a cookie's value, or "" if its method is not enabled. The id is
// keyed by the token or the client secret, so access to the store can neither recover nor forge a cookie,
// and a new token or secret ends every session.
func (c *console) deriveSessionID(ctx context.Context, cookieValue string) (string, error) {
	method, settings := getSignInMethod(cookieValue), c.getSettings()
	switch {
	case method == methodToken && c.Token != "":
		return hex.EncodeToString(computeMAC(c.Token, cookieValue)), nil
	case method == methodOIDC && settings.HasOIDC():
		secret, err := c.Secrets.Reveal(ctx, settings.OIDC.ClientSecret)
		return hex.EncodeToString(computeMAC(secret, settings.OIDC.Issuer+"\n"+cookieValue)), err
	}
	return "", nil
}

func getSignInMethod(cookieValue string) signInMethod {
	method, _, _ := strings.Cut(cookieValue, ".")
	return signInMethod(method)
}

// resolvePrincipal applies the current rules, so a change of roles affects existing sessions.
func (c *console) resolvePrincipal(method signInMethod, identity ops.Identity) ops.Principal {
	if method == methodToken {
		return ops.Principal{User: identity.User, Role: ops.RoleAdmin}
	}
	return ops.Principal{User: identity.User, Role: identity.ResolveRole(c.getSettings().Roles)}
}

// findSession returns the id and the principal of the session of r. The id is empty if r has no valid session.
func (c *console) findSession(r *http.Request) (id string, _ ops.Principal, _ error) {
	cookieValue := c.readCookie(r, sessionCookie)
	id, err := c.deriveSessionID(r.Context(), cookieValue)
	if id == "" || err != nil {
		return "", ops.Principal{}, err
	}
	identity, err := c.Ops.GetSession(r.Context(), id)
	if identity == nil {
		return "", ops.Principal{}, err
	}
	return id, c.resolvePrincipal(getSignInMethod(cookieValue), *identity), nil
}

// authenticate returns the principal of r.
func (c *console) authenticate(r *http.Request) (_ ops.Principal, isSignedIn bool, _ error) {
	bearer, hasBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !c.requiresSignIn() && c.isLocalRequest(r) || hasBearer && c.isToken(bearer) {
		return ops.Principal{User: c.Ops.User, Role: ops.RoleAdmin}, true, nil
	}
	id, principal, err := c.findSession(r)
	return principal, id != "", err
}

// startSession replaces any session of r with a new one, and redirects to returnAddress.
func (c *console) startSession(w http.ResponseWriter, r *http.Request, method signInMethod, identity ops.Identity, returnAddress address) error {
	cookieValue := string(method) + "." + rand.Text()
	id, err := c.deriveSessionID(r.Context(), cookieValue)
	if err != nil {
		return err
	}
	if err := c.endSession(r); err != nil {
		return err
	}
	if err := c.Ops.CreateSession(r.Context(), id, identity); err != nil {
		return err
	}
	if err := c.auditSession(r, ops.OperationSignIn, c.resolvePrincipal(method, identity)); err != nil {
		return err
	}
	c.writeCookie(w, r, sessionCookie, cookieValue, ops.SessionLifetime)
	return redirect(w, r, returnAddress)
}

// endSession deletes the session of r, if it has one.
func (c *console) endSession(r *http.Request) error {
	id, principal, err := c.findSession(r)
	if id == "" {
		return err
	}
	if err := c.Ops.DeleteSession(context.WithoutCancel(r.Context()), id); err != nil {
		return fmt.Errorf("the session could not be ended: %w", err)
	}
	return c.auditSession(r, ops.OperationSignOut, principal)
}

// auditSession omits users with no role, since anyone may have an account with a public provider.
func (c *console) auditSession(r *http.Request, operation ops.Operation, principal ops.Principal) error {
	if principal.Role == ops.RoleNone {
		return nil
	}
	return c.Ops.AppendAuditEntry(ops.WithPrincipal(r.Context(), principal), ops.AuditEntry{Action: operation, Detail: "role: " + principal.Role.String()})
}

func (c *console) signInWithToken(w http.ResponseWriter, r *http.Request) error {
	returnAddress := parseReturnAddress(r.PostFormValue("back"))
	if !c.isToken(strings.TrimSpace(r.PostFormValue("token"))) {
		return c.renderSignIn(w, r, returnAddress, errors.New("that is not the token"))
	}
	return c.startSession(w, r, methodToken, ops.Identity{User: c.Ops.User}, returnAddress)
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := c.endSession(r); err != nil {
		return err
	}
	c.writeCookie(w, r, sessionCookie, "", -time.Second)
	return redirect(w, r, address{path: "/"})
}

// renderSignIn responds with 401 and the enabled sign-in methods. problem may be nil.
func (c *console) renderSignIn(w http.ResponseWriter, r *http.Request, returnAddress address, problem error) error {
	data := struct {
		Back     address
		Problem  error
		HasToken bool
		OIDCURL  string
	}{Back: returnAddress, Problem: problem, HasToken: c.Token != ""}
	if c.getSettings().HasOIDC() {
		data.OIDCURL = c.PublicURL + address{path: oidcStartPath}.With("back", returnAddress.String()).String()
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	return c.render(w, r, page{Template: "sign-in", Title: "Sign in", Status: http.StatusUnauthorized, Bare: true, Data: data})
}

// parseReturnAddress returns the page of the console that rawURL names, or else the front page.
func parseReturnAddress(rawURL string) address {
	parsed, err := url.Parse(rawURL)
	if err != nil || !ownPath.MatchString(parsed.Path) || strings.HasPrefix(parsed.Path, "/sign-") {
		return address{path: "/"}
	}
	return address{path: parsed.Path, query: parsed.Query()}
}

// getBaseURL returns the URL at which the browser of r reaches the console.
func (c *console) getBaseURL(r *http.Request) string {
	switch {
	case c.PublicURL != "":
		return c.PublicURL
	case r.URL.Scheme == "https" || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https"):
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// getCookiePrefix returns the prefix that stops other hosts of the domain from setting the console's
// cookies. It requires HTTPS on every request, which only the redirect URI of OIDC guarantees.
func (c *console) getCookiePrefix(r *http.Request) string {
	if c.getSettings().HasOIDC() && strings.HasPrefix(c.getBaseURL(r), "https://") {
		return "__Host-"
	}
	return ""
}

func (c *console) readCookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(c.getCookiePrefix(r) + name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// writeCookie deletes the cookie if lifetime is negative.
func (c *console) writeCookie(w http.ResponseWriter, r *http.Request, name, value string, lifetime time.Duration) {
	prefix := c.getCookiePrefix(r)
	http.SetCookie(w, &http.Cookie{
		Name: prefix + name, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: prefix != "" || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
