// Package http is the connector for any HTTP API.
package http

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the http connection, http.request and http.changed_items.
func Connector() action.Connector {
	return action.Connector{Connections: []*action.ConnectionKind{ConnectionKind}, Actions: []*action.Spec{RequestSpec}, Polls: []*action.Poll{changedItems}}
}

type settings struct {
	BaseURL   action.Setting            `input:"base_url,required" help:"The prefix of relative URLs. Requests may go only to its host."`
	Bearer    action.Secret             `input:"bearer" help:"A token for the Authorization header."`
	Basic     *basic                    `input:"basic" help:"Basic authentication."`
	OAuth     *web.OAuth                `input:"oauth2" help:"OAuth 2, with client credentials, a refresh token or a signed JWT."`
	HMAC      *hmacSettings             `input:"hmac" help:"An HMAC signature for every request."`
	Headers   map[string]action.Setting `input:"headers" help:"Headers for every request, each text or a secret. A step's header of the same name wins."`
	Query     map[string]action.Setting `input:"query" help:"Query parameters for every request, each text or a secret."`
	RateLimit *web.RateLimit            `input:"rate_limit" help:"The most requests that all processes together send."`
	web.TLS
}

type basic struct {
	Username action.Setting `input:"username,required" help:"The user name."`
	Password action.Secret  `input:"password" help:"The password."`
}

// ConnectionKind is the http connection.
var ConnectionKind = action.DefineConnection(action.ConnectionKind{
	Name:        "http",
	Help:        "An HTTP API and its credentials.",
	Example:     "base_url: https://crm.example.com/api\nbearer:\n  secret: CRM_TOKEN\n",
	ServesHTTP:  true,
	Check:       checkSettings,
	ResolveHTTP: func(settings *value.Record) (*value.Record, error) { return settings, nil },
}, func(ctx context.Context, host action.Host, s settings) (action.Connection, error) {
	return s.openClient(ctx, host, "http")
})

// SettingInputs are the settings of an http connection, without those that every kind has.
var SettingInputs = action.InputsOf[settings]()

// CheckSettings validates the types of record, which has SettingInputs, and then what ConnectionKind.Check does.
func CheckSettings(record *value.Record) error {
	_, err := action.Decode[settings](record, time.UTC)
	return cmp.Or(err, checkSettings(record))
}

// OpenClient returns the client for record, which has SettingInputs. Its errors have the type errorType.
func OpenClient(ctx context.Context, host action.Host, record *value.Record, errorType string) (*web.Client, error) {
	s, err := action.Decode[settings](record, host.Zone)
	if err != nil {
		return nil, err
	}
	return s.openClient(ctx, host, errorType)
}

func (s settings) openClient(ctx context.Context, host action.Host, errorType string) (*web.Client, error) {
	options := web.Options{Type: errorType, BaseURL: s.BaseURL, RateLimit: s.RateLimit, Authorize: s.authorize, TLS: s.TLS, Test: test}
	if s.OAuth != nil {
		options.Token, options.RenewOn, options.MayExpireAsForbidden = s.OAuth.NewTokenFunc(), s.OAuth.RenewOn, s.OAuth.RenewOn == nil
	}
	if s.HMAC != nil {
		options.Sign = s.HMAC.signRequest
	}
	return web.New(ctx, host.Secrets, options)
}

func checkSettings(s *value.Record) error {
	if err := atMostOne(func(name string) bool { return s.Get(name) != nil }, "bearer", "basic", "oauth2"); err != nil {
		return err
	}
	hasClientCertificate := s.Get("client_certificate") != nil
	if hasClientCertificate && strings.HasPrefix(strings.ToLower(web.TextAt(s, "base_url")), "http:") {
		return &value.Mismatch{Path: "client_certificate", Problem: "needs a base_url that starts with https://"}
	}
	return cmp.Or(web.CheckOAuth(s, hasClientCertificate), checkHMAC(s), web.CheckURL(s, "base_url"))
}

func atMostOne(given func(name string) bool, names ...string) error {
	first := ""
	for _, name := range names {
		if given(name) && first != "" {
			return &value.Mismatch{Path: name, Problem: "cannot be used with " + first}
		} else if given(name) {
			first = name
		}
	}
	return nil
}

// stepHeaders is the context key of the headers that the step itself gave.
type stepHeaders struct{}

func (s settings) authorize(ctx context.Context, c *web.Client, r *http.Request) error {
	own, _ := ctx.Value(stepHeaders{}).(http.Header)
	for name, setting := range s.Headers {
		text, err := setting.Reveal(ctx, c)
		if err != nil {
			return err
		}
		if scheme := authScheme.FindString(text); setting.Secret != "" && scheme != "" {
			c.Hide(text[len(scheme):]) // a service echoes the token without its scheme
		}
		if own.Values(name) == nil {
			r.Header.Set(name, text)
		}
	}
	query := url.Values{}
	for name, setting := range s.Query {
		text, err := setting.Reveal(ctx, c)
		if err != nil {
			return err
		}
		query.Set(name, text)
	}
	web.SetQuery(r.URL, query)
	switch {
	case s.Bearer != "":
		return c.SetBearer(ctx, r, s.Bearer)
	case s.Basic != nil:
		return c.SetBasic(ctx, r, s.Basic.Username, s.Basic.Password)
	}
	return nil
}

var authScheme = regexp.MustCompile(`^[A-Za-z-]+ `)

// test takes any answer from the base URL but a refusal of the credentials or a
// fault of the server, since many APIs serve nothing there.
func test(ctx context.Context, c *web.Client) error {
	_, err := c.Do(ctx, web.Request{Method: http.MethodHead, Attempts: 1, Allow: []int{400, 404, 405, 501}})
	return err
}
