// Package snowflake runs statements through Snowflake's SQL API.
package snowflake

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the snowflake connection and its actions.
func Connector() action.Connector {
	return action.Connector{Connections: []*action.ConnectionKind{connection}, Actions: []*action.Spec{query, load}}
}

type settings struct {
	Account    string         `input:"account,required" help:"The account identifier, such as acme-main or xy12345.eu-west-1."`
	User       string         `input:"user,required" help:"The login name of the user who has the public key."`
	PrivateKey action.Secret  `input:"private_key,required" help:"The RSA private key, in PEM form."`
	Passphrase action.Secret  `input:"passphrase" help:"The key's passphrase, if it is encrypted."`
	Warehouse  string         `input:"warehouse" help:"Unless set, the user's default."`
	Database   string         `input:"database" help:"Unless set, the user's default."`
	Schema     string         `input:"schema" help:"Unless set, the user's default."`
	Role       string         `input:"role" help:"Unless set, the user's default."`
	URL        string         `input:"url" help:"The account's address, if it is not https://ACCOUNT.snowflakecomputing.com."`
	RateLimit  *web.RateLimit `input:"rate_limit" help:"The most requests that all processes together send."`
}

var accountName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

var connection = action.DefineConnection(action.ConnectionKind{
	Name:       "snowflake",
	Help:       "A Snowflake account, with key-pair authentication.",
	Example:    "account: acme-main\nuser: loader\nprivate_key:\n  secret: SNOWFLAKE_KEY\nwarehouse: loading\ndatabase: raw\nschema: shop\n",
	ServesHTTP: true,
	Check: func(s *value.Record) error {
		if account, ok := s.Get("account").(value.String); ok && (!accountName.MatchString(string(account)) || strings.Contains(string(account), "snowflakecomputing")) {
			return &value.Mismatch{Path: "account", Problem: "must be what comes before .snowflakecomputing.com, such as acme-main"}
		}
		return web.CheckURL(s, "url")
	},
}, func(ctx context.Context, host action.Host, s settings) (action.Connection, error) {
	a := &account{settings: s, zone: host.Zone}
	var err error
	a.Client, err = web.New(ctx, host.Secrets, web.Options{
		Type:    "snowflake",
		BaseURL: action.Setting{Text: cmp.Or(s.URL, "https://"+strings.ReplaceAll(s.Account, "_", "-")+".snowflakecomputing.com")},
		Token:   s.token, RateLimit: s.RateLimit, Test: a.test,
		Explain: func(body value.Value) string { return web.TextAt(body, "message") },
		Authorize: func(_ context.Context, _ *web.Client, r *http.Request) error {
			r.Header.Set("X-Snowflake-Authorization-Token-Type", "KEYPAIR_JWT")
			r.Header.Set("Accept", "application/json")
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	return a, nil
})

// account is an open connection.
type account struct {
	*web.Client
	settings settings
	// zone is the project's, and that of each statement's session.
	zone *time.Location
}

func (a *account) test(ctx context.Context, c *web.Client) error {
	_, err := c.Call(ctx, web.Request{Method: http.MethodPost, URL: statements, JSON: a.body(statement{sql: "select 1"}), Idempotent: true})
	return err
}

// token signs a JWT. Snowflake honours one for at most an hour.
func (s settings) token(ctx context.Context, c *web.Client) (string, time.Time, error) {
	loaded, err := c.LoadPrivateKey(ctx, s.PrivateKey, s.Passphrase)
	if err != nil {
		return "", time.Time{}, err
	}
	key, isRSA := loaded.Signer.(*rsa.PrivateKey)
	if !isRSA {
		return "", time.Time{}, fmt.Errorf("secret %s is not an RSA private key", s.PrivateKey)
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return "", time.Time{}, err
	}
	fingerprint := sha256.Sum256(public)
	name, _, _ := strings.Cut(s.Account, ".") // a locator's region is left out
	subject, now := strings.ToUpper(name+"."+s.User), time.Now()
	expires := now.Add(55 * time.Minute)
	token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: subject + ".SHA256:" + base64.StdEncoding.EncodeToString(fingerprint[:]), Subject: subject,
		IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(expires),
	}).SignedString(key)
	return token, expires, err
}
