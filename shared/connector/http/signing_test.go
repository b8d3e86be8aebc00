package http_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	connector "github.com/tadka/tadka/shared/connector/http"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
)

func TestHMACMatchesRFC4231(t *testing.T) {
	server := Serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Signature")) })
	harness := New(t, connector.Connector()).Secret("KEY", strings.Repeat("0b", 20)).
		Open("http", `{"base_url": %q, "hmac": {"key": {"secret": "KEY"}, "key_encoding": "hex", "header": "X-Signature", "prefix": "sha256="}}`, server)
	Equal(t, harness.Run(request, Record(`{"url": "", "method": "POST", "body": "Hi There"}`)).Get("body"),
		`"sha256=b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"`)
}

func computeHMAC(payload string) []byte {
	mac := hmac.New(sha256.New, []byte(Marker))
	mac.Write([]byte(payload))
	return mac.Sum(nil)
}

func TestHMACSignsEachAttemptAsSent(t *testing.T) {
	nonces := map[string]bool{}
	server := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		timestamp, nonce := r.Header.Get("X-Time"), r.Header.Get("X-Nonce")
		payload := fmt.Sprintf("%s\n%s\nPUT http://%s%s\nkey-id\n%x\n%s", timestamp, nonce, r.Host, r.RequestURI, sha256.Sum256(body), body)
		expected := "t=" + timestamp + ",v1=" + base64.StdEncoding.EncodeToString(computeHMAC(payload))
		seconds, _ := strconv.ParseInt(timestamp, 10, 64)
		if r.Header.Get("X-Signature") != expected || time.Since(time.Unix(seconds, 0)).Abs() > time.Hour || nonces[nonce] {
			t.Errorf("got %v, expected signature %s and a new nonce", r.Header, expected)
		}
		nonces[nonce] = true
		if len(nonces) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	New(t, connector.Connector()).Open("http", `{"base_url": %q, "headers": {"X-Key": "key-id"}, "query": {"v": "2"}, "hmac": {
		"key": {"secret": "MARKER"}, "header": "X-Signature", "prefix": "t={timestamp},v1=", "encoding": "base64", "timestamp_header": "X-Time", "nonce_header": "X-Nonce",
		"payload": "{timestamp}\n{nonce}\n{method} {url}\n{header.x-key}\n{body_sha256}\n{body}"}}`, server).
		Run(request, Record(`{"url": "a b", "method": "PUT", "query": {"q": "é"}, "json": {"note": "{nonce}"}}`))
	if len(nonces) != 2 {
		t.Errorf("got %d attempts, expected 2", len(nonces))
	}
}

func TestHMACInQuery(t *testing.T) {
	server := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		query, signature, _ := strings.Cut(r.URL.RawQuery, "&signature=")
		fmt.Fprint(w, signature == fmt.Sprintf("%x", computeHMAC(query)), len(r.FormValue("timestamp")))
	})
	harness := New(t, connector.Connector()).Open("http", `{"base_url": %q, "hmac": {
		"key": {"secret": "MARKER"}, "parameter": "signature", "payload": "{query}", "timestamp_parameter": "timestamp", "timestamp_format": "milliseconds"}}`, server)
	Equal(t, harness.Run(request, Record(`{"url": "?symbol=A&signature=previous"}`)).Get("body"), `"true 13"`)
}

func encodeCertificate(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func generateClientCertificate(t *testing.T) (certificatePEM, keyPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "robot"}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return encodeCertificate(der), EncodeKey(t, key)
}

func TestClientCertificate(t *testing.T) {
	certificate, key := generateClientCertificate(t)
	_, otherKey := generateClientCertificate(t)
	clientAuthorities := x509.NewCertPool()
	clientAuthorities.AppendCertsFromPEM([]byte(certificate))
	startServer := func(handle http.HandlerFunc) *httptest.Server {
		server := httptest.NewUnstartedServer(handle)
		server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clientAuthorities}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	otherHost := startServer(func(http.ResponseWriter, *http.Request) { t.Error("another host received the certificate") })
	server := startServer(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/token":
			Reply(w, 200, `{"access_token": "token-1x"}`)
		case "/redirect":
			http.Redirect(w, r, otherHost.URL, http.StatusFound)
		default:
			fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
		}
	})
	base := fmt.Sprintf(`"base_url": %q, "ca_certificate": %q`, server.URL, encodeCertificate(server.Certificate().Raw))
	const identity = `"client_certificate": {"certificate": {"secret": "BUNDLE"}, "private_key": {"secret": %q}}`
	harness := New(t, connector.Connector()).Secret("BUNDLE", certificate+key).Secret("OTHER_KEY", otherKey).
		Open("http", `{%s, "oauth2": {"token_url": "%s/token", "client_id": "c"}, `+identity+`}`, base, server.URL, "BUNDLE")
	Equal(t, harness.Run(request, Record(`{"url": ""}`)).Get("body"), `"robot"`)
	harness.Fail(request, Record(`{"url": "redirect", "attempts": 1}`), "http", "certificate")
	harness.Open("http", `{%s}`, base).Fail(request, Record(`{"url": "", "attempts": 1}`), "http", "")
	if err := harness.TryOpen("http", `{%s, `+identity+`}`, base, "OTHER_KEY"); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("with another key: got error %v", err)
	}
}
