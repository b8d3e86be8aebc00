package http_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	connector "github.com/tadka/tadka/shared/connector/http"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
)

const clientCredentials = `"client_id": "client", "client_secret": {"secret": "MARKER"}`

// openOAuth returns a connection whose token endpoint and API are the two handlers.
func openOAuth(t *testing.T, settings string, issueToken, serveAPI http.HandlerFunc) *Rig {
	t.Helper()
	return New(t, connector.Connector()).Open("http", `{"base_url": %q, "oauth2": {"token_url": %q, %s}}`, Serve(t, serveAPI), Serve(t, issueToken), settings)
}

func requireToken(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer token-1x" {
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func TestTokenLifetimeFormats(t *testing.T) {
	for response, expectedLoginCount := range map[string]int{
		`{"access_token": "token-1x", "expires_in": 3599.5}`:                                  1,
		`{"access_token": "token-1x", "expires_in": "600"}`:                                   1,
		`{"access_token": "token-1x", "expires_in": "2999-01-01T00:00:00Z"}`:                  1,
		`{"access_token": "token-1x", "expires_in": "2001-01-01T00:00:00Z"}`:                  2,
		`{"access_token": "token-1x", "expires_in": 0.000001}`:                                2,
		fmt.Sprintf(`{"access_token": "token-1x", "expires_in": %d}`, time.Now().Unix()+3600): 1,
		`access_token=token-1x&expires_in=3600`:                                               1,
	} {
		loginCount := 0
		harness := openOAuth(t, clientCredentials, func(w http.ResponseWriter, _ *http.Request) {
			loginCount++
			fmt.Fprint(w, response)
		}, requireToken)
		harness.Run(request, Record(`{"url": ""}`))
		harness.Run(request, Record(`{"url": ""}`))
		if loginCount != expectedLoginCount {
			t.Errorf("%s: got %d logins, expected %d", response, loginCount, expectedLoginCount)
		}
	}
}

func TestTokenErrors(t *testing.T) {
	for response, expectedError := range map[string]string{
		`{"access_token": "token-1x", "expires_in": "soon"}`: `expires_in is "soon"`,
		`{"accessToken": "token-1x"}`:                        "no access_token",
		`{"error": "invalid_scope"}`:                         "invalid_scope",
	} {
		harness := openOAuth(t, clientCredentials, func(w http.ResponseWriter, _ *http.Request) { Reply(w, 200, response) }, requireToken)
		if failure := harness.Fail(request, Record(`{"url": ""}`), "http", expectedError); strings.Contains(failure.Message, "token-1x") {
			t.Errorf("the error has the token: %s", failure.Message)
		}
	}
}

func TestClientAuthenticationStyles(t *testing.T) {
	for name, isAccepted := range map[string]func(*http.Request) bool{
		"encoded header": func(r *http.Request) bool {
			_, password, _ := r.BasicAuth()
			return password == url.QueryEscape(Marker)
		},
		"raw header": func(r *http.Request) bool { _, password, _ := r.BasicAuth(); return password == Marker },
		"body":       func(r *http.Request) bool { return r.FormValue("client_secret") == Marker },
	} {
		t.Run(name, func(t *testing.T) {
			rejectionCount := 0
			harness := openOAuth(t, clientCredentials+`, "scopes": ["a", "b"]`, func(w http.ResponseWriter, r *http.Request) {
				if !isAccepted(r) || r.FormValue("scope") != "a b" || r.FormValue("grant_type") != "client_credentials" {
					rejectionCount++
					Reply(w, 401, `{"error": "invalid_client"}`)
					return
				}
				Reply(w, 200, `{"access_token": "token-1x", "expires_in": 0.000001}`)
			}, requireToken)
			harness.Run(request, Record(`{"url": ""}`))
			rejectionCount = 0
			harness.Run(request, Record(`{"url": ""}`))
			if rejectionCount > 0 {
				t.Errorf("the second login had %d rejections", rejectionCount)
			}
		})
	}
}

func TestUnavailableTokenEndpointIsRetried(t *testing.T) {
	t.Parallel()
	statuses := []int{503, 503, 504, 200}
	harness := openOAuth(t, clientCredentials, func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, statuses[0], `{"access_token": "token-1x"}`)
		statuses = statuses[1:]
	}, requireToken)
	if failure := harness.Fail(request, Record(`{"url": "", "method": "POST", "attempts": 1}`), "http", "logging in"); !failure.IsUnavailable {
		t.Errorf("got %+v, expected IsUnavailable", failure)
	}
	harness.Run(request, Record(`{"url": "", "method": "POST"}`))
}

func TestExpiredTokenIsRenewed(t *testing.T) {
	for _, test := range []struct {
		name, settings, lifetime string
		status                   int
		expectsRenewal           bool
	}{
		{"403 without a lifetime", "", "null", 403, true},
		{"403 with a lifetime", "", "3600", 403, false},
		{"status in renew_on", `, "renew_on": [400]`, "3600", 400, true},
		{"403 outside renew_on", `, "renew_on": []`, "null", 403, false},
		{"allowed 401", "", "3600", 401, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			loginCount, expiredToken := 0, ""
			harness := openOAuth(t, clientCredentials+test.settings, func(w http.ResponseWriter, _ *http.Request) {
				loginCount++
				Reply(w, 200, fmt.Sprintf(`{"access_token": "token-%dx", "expires_in": %s}`, loginCount, test.lifetime))
			}, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") == expiredToken {
					w.WriteHeader(test.status)
				}
				expiredToken = "Bearer token-1x"
			})
			inputs := Record(`{"url": "", "method": "POST", "allow_status": %d}`, test.status)
			harness.Run(request, inputs)
			Equal(t, harness.Run(request, inputs).Get("status"), fmt.Sprint(map[bool]int{true: 200, false: test.status}[test.expectsRenewal]))
		})
	}
}

func TestDeniedPermissionDoesNotRepeatLogins(t *testing.T) {
	loginCount := 0
	harness := openOAuth(t, clientCredentials, func(w http.ResponseWriter, _ *http.Request) {
		loginCount++
		Reply(w, 200, `{"access_token": "token-1x"}`)
	}, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	for range 3 {
		harness.Fail(request, Record(`{"url": ""}`), "http", "403")
	}
	if loginCount != 1 {
		t.Errorf("got %d logins, expected 1", loginCount)
	}
}

func TestJWTBearerGrant(t *testing.T) {
	rsaKey, errRSA := rsa.GenerateKey(rand.Reader, 2048)
	ellipticKey, errElliptic := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	if errRSA != nil || errElliptic != nil {
		t.Fatal(errRSA, errElliptic)
	}
	keyFile := fmt.Sprintf(`{"type": "service_account", "private_key_id": "k1", "private_key": %q, "client_email": "robot@example.com"}`, EncodeKey(t, rsaKey))
	for _, test := range []struct {
		name, secret, settings string
		key                    crypto.Signer
		expected               string
	}{
		{"Google key file", keyFile, `"scopes": ["a", "b"], "jwt": {"private_key": {"secret": "KEY"}}`, rsaKey, "RS256 k1 robot@example.com <nil> TOKEN_URL a b <nil>"},
		{"PEM on one line", strings.ReplaceAll(EncodeKey(t, ellipticKey), "\n", `\n`),
			`"client_id": "client", "jwt": {"private_key": {"secret": "KEY"}, "subject": "user", "audience": "api", "claims": {"tenant": "t"}}`,
			ellipticKey, "ES384 <nil> client user api <nil> t"},
	} {
		t.Run(test.name, func(t *testing.T) {
			harness := openOAuth(t, test.settings, func(w http.ResponseWriter, r *http.Request) {
				header, claims := VerifyJWT(t, r.PostFormValue("assertion"), test.key)
				actual := fmt.Sprintln(header["alg"], header["kid"], claims["iss"], claims["sub"], claims["aud"], claims["scope"], claims["tenant"])
				if expected := strings.Replace(test.expected, "TOKEN_URL", "http://"+r.Host, 1) + "\n"; actual != expected {
					t.Errorf("got %sexpected %s", actual, expected)
				}
				if r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" || len(r.PostForm) != 2 || r.Header.Get("Authorization") != "" {
					t.Errorf("got form %v and header %v", r.PostForm, r.Header)
				}
				Reply(w, 200, `{"access_token": "token-1x"}`)
			}, requireToken)
			harness.Secret("KEY", test.secret).Run(request, Record(`{"url": ""}`))
		})
	}
	harness := openOAuth(t, `"client_id": "client", "jwt": {"private_key": {"secret": "MARKER"}}`, requireToken, requireToken)
	harness.Fail(request, Record(`{"url": ""}`), "http", "secret MARKER is not a private key")
}

func TestInvalidConnectionSettings(t *testing.T) {
	const secret, tokenURL = `{"secret": "MARKER"}`, `"token_url": "http://127.0.0.1:9"`
	for settings, expectedError := range map[string]string{
		`"oauth2": {` + tokenURL + `, "client_secret": ` + secret + `}`:                        "needs a client_id",
		`"oauth2": {` + tokenURL + `, "client_id": "c"}`:                                       "needs a client_secret",
		`"oauth2": {` + tokenURL + `, "jwt": {}, "refresh_token": ` + secret + `}`:             "not both",
		`"hmac": {"key": ` + secret + `}`:                                                      "exactly one of header and parameter",
		`"hmac": {"key": ` + secret + `, "header": "X", "payload": "{id}"}`:                    "unknown placeholder {id}",
		`"bearer": ` + secret + `, "hmac": {"key": ` + secret + `, "header": "authorization"}`: "Authorization header",
		`"client_certificate": {}`:                                                             "https://",
		`"ca_certificate": "ca.pem"`:                                                           "ca_certificate has no certificate",
	} {
		err := New(t, connector.Connector()).TryOpen("http", `{"base_url": "http://127.0.0.1:9", %s}`, settings)
		if err == nil || !strings.Contains(err.Error(), expectedError) {
			t.Errorf("%s: got error %v, expected %q", settings, err, expectedError)
		}
	}
}
