package console_test

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tadka/tadka/infra/console"
)

const (
	token    = "a-token-that-is-long-enough"
	pauseAll = "do=pause"
)

func (s *site) paused() bool {
	control, err := s.Client.GetControl(s.t.Context())
	must(s.t, err)
	return control.IsPaused("")
}

func TestOffLoopbackItNeedsAToken(t *testing.T) {
	for _, c := range []struct{ ip, token, problem string }{
		{"127.0.0.1", "", ""},
		{"::1", "", ""},
		{"0.0.0.0", "", "needs a token: set TADKA_CONSOLE_TOKEN"},
		{"::", "", "needs a token"},
		{"192.0.2.1", "", "needs a token"},
		{"0.0.0.0", "short", "at least 16 characters"},
		{"0.0.0.0", token, ""},
	} {
		_, err := console.New(console.Options{Address: &net.TCPAddr{IP: net.ParseIP(c.ip), Port: 8080}, Token: c.token})
		if (err == nil) != (c.problem == "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("at %s with the token %q: got %v, want %q", c.ip, c.token, err, c.problem)
		}
	}
}

func TestOnlyLoopbackNamesAreAnswered(t *testing.T) {
	s := open(t)
	for _, name := range []string{"localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:8080"} {
		s.send(http.MethodGet, "/", "", "Host", name).is(http.StatusOK)
	}
	for _, name := range []string{"rebound.test", "localhost.rebound.test:8080", "127.0.0.1.rebound.test", "0.0.0.0:8080"} {
		s.send(http.MethodGet, "/", "", "Host", name).is(http.StatusForbidden).lacks("fulfil-order", "acme")
		s.send(http.MethodPost, "/control", pauseAll, "Host", name, "Origin", "http://"+name).is(http.StatusForbidden)
	}
	s.send(http.MethodGet, "/", "", "X-Forwarded-For", "192.0.2.1").is(http.StatusForbidden).says("through no proxy")
	if s.paused() {
		t.Error("a refused request paused the project")
	}
}

func TestAnotherSiteCannotAct(t *testing.T) {
	s := open(t)
	for _, path := range []string{"/control", "/jobs/act", "/run/long", "/tables/orders", "/tables/orders/row", "/sign-out"} {
		for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.test"}, {"Origin", "null"}} {
			s.send(http.MethodPost, path, pauseAll, header...).is(http.StatusForbidden)
		}
	}
	s.send(http.MethodGet, "/control?"+pauseAll, "").is(http.StatusNotFound)
	if s.paused() {
		t.Fatal("a refused request paused the project")
	}
	if s.send(http.MethodPost, "/control", pauseAll, "Sec-Fetch-Site", "same-origin").is(http.StatusSeeOther); !s.paused() {
		t.Error("the console's own request did not")
	}
}

func TestAFormReturnsOnlyToTheConsole(t *testing.T) {
	s := open(t)
	for back, want := range map[string]string{
		"/jobs?status=failed": "/jobs?status=failed", "https://other.test/jobs": "/jobs", "//other.test": "/", `/\other.test`: "/", "/%2Fother.test": "/", "javascript:1": "/",
	} {
		if got := s.post("/control", url.Values{"do": {"resume"}, "back": {back}}).header.Get("Location"); receipt.ReplaceAllString(got, "") != want {
			t.Errorf("%s led to %s, want %s", back, got, want)
		}
	}
}

func TestATokenGuardsEveryPage(t *testing.T) {
	s := open(t, func(o *console.Options) { o.Token = token })
	signIn := func(given string) reply { return s.post("/sign-in", url.Values{"token": {given}, "back": {"/jobs"}}) }
	signIn(token + "x").is(http.StatusUnauthorized).says("That is not the token")
	cookie, err := http.ParseSetCookie(signIn(token).is(http.StatusSeeOther).header.Get("Set-Cookie"))
	must(t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, token) {
		t.Errorf("the cookie is %s", cookie)
	}
	for _, header := range [][]string{nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer x"}, {"Cookie", cookie.Name + "=9" + cookie.Value}} {
		for _, path := range []string{"/", "/jobs", "/tables/orders", "/jobs/x/logs", "/sign-in", "/assets/a/b"} {
			s.send(http.MethodGet, path, "", header...).is(http.StatusUnauthorized).lacks("acme")
		}
		s.send(http.MethodPost, "/control", pauseAll, header...).is(http.StatusUnauthorized)
	}
	signedIn := cookie.Name + "=" + cookie.Value
	s.send(http.MethodPost, "/control", pauseAll, "Cookie", signedIn, "Sec-Fetch-Site", "same-site").is(http.StatusForbidden)
	if s.paused() {
		t.Error("a refused request paused the project")
	}
	s.send(http.MethodGet, "/", "", "Cookie", signedIn, "Host", "tadka.test").is(http.StatusOK).says("fulfil-order")
	s.send(http.MethodGet, "/", "", "Authorization", "Bearer "+token).is(http.StatusOK)
	s.get("/assets/console.css")

	s.send(http.MethodPost, "/sign-out", "", "Cookie", signedIn).is(http.StatusSeeOther)
	s.send(http.MethodGet, "/", "", "Cookie", signedIn).is(http.StatusUnauthorized)
	expired := s.send(http.MethodPost, "/control", pauseAll, "Cookie", signedIn, "Referer", s.url+"/run/onboard").is(http.StatusUnauthorized)
	if back := expired.readHiddenFields().Get("back"); back != "/run/onboard" || s.paused() {
		t.Errorf("after sign-out the form leads to %q and paused = %t, expected /run/onboard and false", back, s.paused())
	}
}
