package webtest

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

// EncodeKey returns key in PKCS #8 PEM form.
func EncodeKey(t *testing.T, key crypto.Signer) string {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// VerifyJWT checks the signature and expiry of token, and returns its header and claims.
func VerifyJWT(t *testing.T, token string, key crypto.Signer) (header, claims map[string]any) {
	t.Helper()
	parsed, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return key.Public(), nil }, jwt.WithExpirationRequired())
	if err != nil {
		t.Errorf("invalid JWT: %v", err)
		return nil, nil
	}
	return parsed.Header, parsed.Claims.(jwt.MapClaims)
}
