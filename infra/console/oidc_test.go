package console_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/console/browsertest"
	"github.com/tadka/tadka/infra/console/oidctest"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/recipe"
)

type user = mockoidc.User

// oidcSite is a site whose users sign in through provider.
type oidcSite struct {
	*site
	provider *mockoidc.MockOIDC
	settings atomic.Pointer[recipe.ConsoleSettings]
	options  console.Options
}

// fixedSecret gives every secret one value.
type fixedSecret struct {
	action.Secrets
	text string
}

func (s fixedSecret) Reveal(context.Context, action.Secret) (string, error) { return s.text, nil }

func openWithOIDC(t *testing.T) *oidcSite {
	s := &oidcSite{provider: oidctest.StartProvider(t)}
	s.settings.Store(&recipe.ConsoleSettings{
		OIDC:  recipe.OIDCSettings{Issuer: s.provider.Issuer(), ClientID: s.provider.ClientID, ClientSecret: "OIDC_SECRET"},
		Roles: recipe.RoleRules{Viewer: []string{"*@example.com"}, Operator: []string{"group:support"}, Admin: []string{"Admin@example.com"}},
	})
	s.site = open(t, func(options *console.Options) {
		options.GetSettings, options.Secrets = func() recipe.ConsoleSettings { return *s.settings.Load() }, fixedSecret{text: s.provider.ClientSecret}
		s.options = *options
	})
	return s
}

// signIn returns the Cookie header of a new session of account, or "" if the sign-in fails.
func (s *oidcSite) signIn(account user) (cookie string) {
	s.t.Helper()
	client, _, _ := oidctest.SignIn(s.t, s.provider, http.DefaultTransport, s.url, account)
	consoleURL, err := url.Parse(s.url)
	must(s.t, err)
	for _, stored := range client.Jar.Cookies(consoleURL) {
		cookie += stored.String()
	}
	return cookie
}

// customUser adds claims to the ID token, and returns userInfo from the UserInfo endpoint.
type customUser struct {
	claims   jwt.MapClaims
	userInfo string
}

func (customUser) ID() string                          { return "7" }
func (u customUser) Userinfo([]string) ([]byte, error) { return []byte(u.userInfo), nil }

func (u customUser) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": base.Issuer, "sub": base.Subject, "aud": base.Audience, "exp": base.ExpiresAt, "nonce": base.Nonce}
	for name, claim := range u.claims {
		claims[name] = claim
	}
	return claims, nil
}

func TestClaimsDetermineTheRole(t *testing.T) {
	s := openWithOIDC(t)
	const noRole, rejected, subjectOnly = "You have no role", "Sign in with", `{"sub": "7"}`
	newAdmin := func(name string, claim any) user {
		return customUser{jwt.MapClaims{"email": "admin@example.com", "email_verified": true, name: claim}, subjectOnly}
	}
	for name, c := range map[string]struct {
		account  user
		expected string
	}{
		"an address in another case":  {oidctest.NewUser("ADMIN@Example.com"), "· admin"},
		"a domain":                    {oidctest.NewUser("a@example.com", "Support"), "· viewer"},
		"a group":                     {oidctest.NewUser("a@example.org", "sales", "support"), "· operator"},
		"a longer domain":             {oidctest.NewUser("a@notexample.com"), noRole},
		"a subdomain":                 {oidctest.NewUser("a@eu.example.com"), noRole},
		"a group named as an address": {oidctest.NewUser("a@example.org", "admin@example.com"), noRole},
		"an unverified address":       {newAdmin("email_verified", false), noRole},
		"no email_verified":           {newAdmin("email_verified", nil), noRole},
		"email_verified as a string":  {newAdmin("email_verified", "true"), "· admin"},
		"the string false":            {newAdmin("email_verified", "false"), noRole},
		"one group as a string":       {customUser{jwt.MapClaims{"groups": "support"}, subjectOnly}, "subject 7 · operator"},
		"claims in UserInfo":          {customUser{nil, `{"sub": "7", "email": "a@example.org", "email_verified": true, "groups": ["support"]}`}, "a@example.org · operator"},
		"another verified address":    {customUser{jwt.MapClaims{"email": "admin@example.com"}, `{"sub": "7", "email": "a@example.org", "email_verified": true}`}, noRole},
		"UserInfo of another subject": {customUser{nil, `{"sub": "8", "email": "admin@example.com", "email_verified": true}`}, rejected},
		"another nonce":               {newAdmin("nonce", "other"), rejected},
		"another audience":            {newAdmin("aud", "other"), rejected},
		"another authorized party":    {newAdmin("azp", "other"), rejected},
		"another issuer":              {newAdmin("iss", "http://127.0.0.1:1"), rejected},
		"an expired token":            {newAdmin("exp", 1), rejected},
	} {
		if text := s.send(http.MethodGet, "/tables/orders", "", "Cookie", s.signIn(c.account)).text(); !strings.Contains(text, c.expected) {
			t.Errorf("%s: expected %q in: %.300s", name, c.expected, text)
		}
	}
}

func TestCallbackRequiresTheBrowserThatStartedTheSignIn(t *testing.T) {
	s := openWithOIDC(t)
	start := s.send(http.MethodGet, "/sign-in/oidc?back=%2Fjobs%3Fstatus%3Dfailed", "").is(http.StatusSeeOther)
	authorization, err := url.Parse(start.header.Get("Location"))
	must(t, err)
	if query := authorization.Query(); query.Get("code_challenge_method") != "S256" || query.Get("nonce") == "" || query.Get("scope") != "openid email groups" {
		t.Errorf("the authorization request is %s", authorization)
	}
	provider := &site{t: t, url: "http://" + authorization.Host}
	callback := strings.TrimPrefix(provider.send(http.MethodGet, authorization.RequestURI(), "").is(http.StatusFound).header.Get("Location"), s.url)
	getCookie := func(r reply) string { return strings.Split(r.header.Get("Set-Cookie"), ";")[0] }

	s.send(http.MethodGet, callback, "").is(http.StatusUnauthorized).says("another browser")
	s.send(http.MethodGet, callback, "", "Cookie", getCookie(s.send(http.MethodGet, "/sign-in/oidc", ""))).is(http.StatusUnauthorized)
	s.send(http.MethodGet, callback+"&error=access_denied", "", "Cookie", getCookie(start)).is(http.StatusUnauthorized).says("access_denied")
	if location := s.send(http.MethodGet, callback, "", "Cookie", getCookie(start)).is(http.StatusSeeOther).header.Get("Location"); location != "/jobs?status=failed" {
		t.Errorf("Location = %s, expected the page that required the sign-in", location)
	}
	s.send(http.MethodGet, callback, "", "Cookie", getCookie(start)).is(http.StatusUnauthorized) // the code is spent
	s.send(http.MethodPost, "/sign-in", "token=").is(http.StatusUnauthorized)
	s.send(http.MethodGet, "/", "", "Authorization", "Bearer ").is(http.StatusUnauthorized)
}

func TestSessionIsSharedAndFollowsTheSettings(t *testing.T) {
	s := openWithOIDC(t)
	cookie := s.signIn(oidctest.NewUser("admin@example.com"))
	startConsole := func(options console.Options) *site {
		handler, err := console.New(options)
		must(t, err)
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return &site{t: t, url: server.URL}
	}
	startConsole(s.options).send(http.MethodGet, "/audit", "", "Cookie", cookie).is(http.StatusOK)
	s.options.Secrets = fixedSecret{text: "a new client secret"}
	startConsole(s.options).send(http.MethodGet, "/audit", "", "Cookie", cookie).is(http.StatusUnauthorized)

	s.options.Address = nil // as in a function
	public := startConsole(s.options)
	s.settings.Store(&recipe.ConsoleSettings{OIDC: s.settings.Load().OIDC, Roles: recipe.RoleRules{Viewer: []string{"admin@example.com"}}})
	s.send(http.MethodGet, "/audit", "", "Cookie", cookie).is(http.StatusForbidden).says("requires the role admin, and your role is viewer")
	s.settings.Store(new(recipe.ConsoleSettings))
	public.send(http.MethodGet, "/", "").is(http.StatusForbidden)
}

func TestSignInBehindATLSProxy(t *testing.T) {
	s := openWithOIDC(t)
	target, err := url.Parse(s.url)
	must(t, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(proxy.Close)
	client, status, body := oidctest.SignIn(t, s.provider, proxy.Client().Transport, proxy.URL, oidctest.NewUser("admin@example.com"))
	reply{t: t, status: status, body: body}.is(http.StatusOK).says("admin@example.com")
	proxyURL, err := url.Parse(proxy.URL)
	must(t, err)
	if cookies := client.Jar.Cookies(proxyURL); len(cookies) != 1 || cookies[0].Name != "__Host-tadka_console" {
		t.Errorf("cookies = %v, expected __Host-tadka_console", cookies)
	}
	if cookie := s.send(http.MethodGet, "/sign-in/oidc", "", "X-Forwarded-Proto", "https").header.Get("Set-Cookie"); !strings.Contains(cookie, "; Secure") {
		t.Errorf("Set-Cookie = %s, expected the attribute Secure", cookie)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, proxy.URL+"/control", strings.NewReader(pauseAll))
	must(t, err)
	request.Header = http.Header{"Origin": {proxy.URL}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := client.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	if !s.paused() {
		t.Errorf("the project is not paused; the status was %d", response.StatusCode)
	}
}

func TestSignInAndOutInChromium(t *testing.T) {
	s, browser := openWithOIDC(t), browsertest.Open(t, "tadka.test") // another site than the provider's
	id := s.failedOrder("A-1")
	jobURL := strings.Replace(s.url, "127.0.0.1", "tadka.test", 1) + "/jobs/" + id
	signIn := func(account user) {
		s.provider.QueueUser(account)
		browser.Go(jobURL)
		browser.Click("#sign-in-oidc")
	}
	signOut := func() {
		browser.Click("#sign-out")
		browser.Sees("#sign-in-oidc")
	}
	signIn(oidctest.NewUser("visitor@example.org"))
	browser.Sees("main", "You have no role", "visitor@example.org")
	signOut()

	signIn(oidctest.NewUser("viewer@example.com"))
	browser.Sees("#status", "Failed")
	browser.Until(`!document.querySelector("#restart") && !document.cookie`)
	signOut()

	signIn(oidctest.NewUser("operator@example.com", "support"))
	browser.Click("#restart")
	browser.Click("[value=restart]")
	browser.Sees("#status", "Succeeded")
	browser.Sees("#account", "operator@example.com")
}
