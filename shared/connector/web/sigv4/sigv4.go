// Package sigv4 points the common HTTP client at an AWS service, which is far
// smaller than linking the service's SDK for one call.
package sigv4

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// Settings are what a connection to AWS may say. Credentials are the recipe's
// role on AWS, and the usual profile or variables elsewhere.
type Settings struct {
	Region    string         `input:"region" help:"The AWS region. Unless set, the stack's or your profile's."`
	Endpoint  string         `input:"endpoint" help:"The service's URL, for an emulator or a private endpoint."`
	RateLimit *web.RateLimit `input:"rate_limit" help:"The most requests that all processes together send."`
}

// Service describes an AWS API.
type Service struct {
	// Type is the type of its errors.
	Type string
	// Host is the first label of its endpoints, and SigningName its name in a signature.
	Host, SigningName string
	// TestPath answers a GET and changes nothing.
	TestPath string
}

// Open returns a client that signs its requests.
func (service Service) Open(ctx context.Context, secrets action.Secrets, s Settings) (*web.Client, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(s.Region))
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, action.Errorf(action.TypeInput, "no AWS region is set; give the connection a region, or set AWS_REGION")
	}
	endpoint := "https://" + service.Host + "." + cfg.Region + ".amazonaws.com"
	if strings.HasPrefix(cfg.Region, "cn-") {
		endpoint += ".cn"
	}
	if cfg.BaseEndpoint != nil {
		endpoint = *cfg.BaseEndpoint
	}
	signer := v4.NewSigner()
	return web.New(ctx, secrets, web.Options{
		Type: service.Type, BaseURL: action.Setting{Text: cmp.Or(s.Endpoint, endpoint)}, RateLimit: s.RateLimit,
		Explain: func(body value.Value) string { return cmp.Or(web.TextAt(body, "message"), web.TextAt(body, "Message")) },
		Test: func(ctx context.Context, c *web.Client) error {
			_, err := c.Do(ctx, web.Request{URL: service.TestPath})
			return err
		},
		Authorize: func(ctx context.Context, c *web.Client, r *http.Request) error {
			credentials, err := cfg.Credentials.Retrieve(ctx)
			if err != nil {
				return err
			}
			if len(credentials.SessionToken) > 40 { // an emulator's is a word such as test
				c.Hide(credentials.SessionToken)
			}
			hash, err := web.HashBody(r)
			if err != nil {
				return err
			}
			return signer.SignHTTP(ctx, credentials, r, hash, service.SigningName, cfg.Region, time.Now())
		},
	})
}
