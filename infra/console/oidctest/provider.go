// Package oidctest runs an independent OpenID Connect provider on loopback, for tests.
package oidctest

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
)

// StartProvider starts a provider that stops when the test ends.
func StartProvider(t testing.TB) *mockoidc.MockOIDC {
	t.Helper()
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Server.Close() })
	return provider
}

// NewUser returns a user whose email address is verified.
func NewUser(email string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "id-of-" + email, Email: email, EmailVerified: true, Groups: groups}
}

// SignIn follows the redirects of a sign-in as user. It returns a client with
// the resulting cookies, and the status and the body of the last response.
func SignIn(t testing.TB, provider *mockoidc.MockOIDC, transport http.RoundTripper, consoleURL string, user mockoidc.User) (_ *http.Client, status int, body string) {
	t.Helper()
	jar, _ := cookiejar.New(nil) // it never fails
	client := &http.Client{Transport: transport, Jar: jar}
	provider.QueueUser(user)
	response, err := client.Get(consoleURL + "/sign-in/oidc?back=" + url.QueryEscape("/jobs"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return client, response.StatusCode, string(content)
}
