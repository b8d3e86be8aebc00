package web

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tadka/tadka/shared/action"
)

// JWT is the settings of the JWT bearer grant (RFC 7523).
type JWT struct {
	PrivateKey action.Secret     `input:"private_key,required" help:"The signing key in PEM form, or the JSON key file of a Google service account."`
	Passphrase action.Secret     `input:"passphrase" help:"The key's passphrase, if it is encrypted."`
	Issuer     action.Setting    `input:"issuer" help:"The iss claim. Unless set, the key file's client_email, or client_id."`
	Subject    action.Setting    `input:"subject" help:"The sub claim: the user to act as."`
	Audience   string            `input:"audience" help:"The aud claim. Unless set, token_url."`
	Claims     map[string]string `input:"claims" help:"More claims."`
	KeyID      string            `input:"key_id" help:"The kid header. Unless set, the key file's private_key_id."`
	Algorithm  string            `input:"algorithm" choices:"RS256,RS384,RS512,PS256,PS384,PS512,ES256,ES384,ES512,EdDSA" help:"The default is RS256 for an RSA key. Any other key determines its algorithm."`
	Lifetime   time.Duration     `input:"lifetime" default:"3m" help:"How long the assertion is valid."`
}

// signAssertion returns a new assertion for the JWT bearer grant.
func (o *OAuth) signAssertion(ctx context.Context, c *Client) (string, error) {
	settings := o.JWT
	key, errKey := c.LoadPrivateKey(ctx, settings.PrivateKey, settings.Passphrase)
	issuer, errIssuer := settings.Issuer.Reveal(ctx, c)
	subject, errSubject := settings.Subject.Reveal(ctx, c)
	clientID, errID := o.ClientID.Reveal(ctx, c)
	if err := cmp.Or(errKey, errIssuer, errSubject, errID); err != nil {
		return "", err
	}
	issuer = cmp.Or(issuer, key.clientEmail, clientID)
	if issuer == "" {
		return "", errors.New("oauth2.jwt needs an issuer, or a client_id")
	}
	now := time.Now()
	claims := jwt.MapClaims{
		"iss": issuer, "aud": cmp.Or(settings.Audience, o.TokenURL), "jti": rand.Text(),
		"iat": now.Unix(), "exp": now.Add(settings.Lifetime).Unix(),
	}
	if subject != "" {
		claims["sub"] = subject
	}
	if len(o.Scopes) > 0 {
		claims["scope"] = strings.Join(o.Scopes, " ")
	}
	for name, claim := range settings.Claims {
		claims[name] = claim
	}
	algorithm := cmp.Or(settings.Algorithm, getDefaultAlgorithm(key.Signer))
	token := jwt.NewWithClaims(jwt.GetSigningMethod(algorithm), claims)
	if keyID := cmp.Or(settings.KeyID, key.keyID); keyID != "" {
		token.Header["kid"] = keyID
	}
	assertion, err := token.SignedString(key.Signer)
	if err != nil {
		return "", fmt.Errorf("secret %s cannot sign with algorithm %s: %w", settings.PrivateKey, algorithm, err)
	}
	c.secrets.Hide(assertion)
	return assertion, nil
}

func getDefaultAlgorithm(key crypto.Signer) string {
	switch key := key.(type) {
	case ed25519.PrivateKey:
		return "EdDSA"
	case *ecdsa.PrivateKey:
		return cmp.Or(map[int]string{384: "ES384", 521: "ES512"}[key.Params().BitSize], "ES256")
	}
	return "RS256"
}
