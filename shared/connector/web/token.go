package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// TokenFunc requests a bearer token. expiresAt is zero if it is unknown.
type TokenFunc func(ctx context.Context, c *Client) (token string, expiresAt time.Time, err error)

// forbiddenRenewalInterval is how long a 403 does not renew the token, after a new token also got one.
const forbiddenRenewalInterval = time.Minute

// tokenCache is a client's current bearer token.
type tokenCache struct {
	mutex     sync.Mutex
	token     string
	renewAt   time.Time
	isInvalid bool
	// isReceived is set if another process requested the token, so that it may be old.
	isReceived bool
	// forbiddenAt is when a new token last got a 403, which therefore did not mean expiry.
	forbiddenAt time.Time
}

// tokenUse describes the token that one attempt sent.
type tokenUse struct {
	token            string
	isNew, hasExpiry bool
	// isReceived is set if the attempt took the token from another process.
	isReceived bool
}

// GetToken returns the cached token of Options.Token, and renews it shortly before it expires.
func (c *Client) GetToken(ctx context.Context) (string, error) {
	use, err := c.acquireToken(ctx)
	return use.token, err
}

func (c *Client) acquireToken(ctx context.Context) (tokenUse, error) {
	cache := &c.tokens
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	isExpired := !cache.renewAt.IsZero() && time.Now().After(cache.renewAt)
	if cache.token != "" && !cache.isInvalid && !isExpired {
		return tokenUse{token: cache.token, hasExpiry: !cache.renewAt.IsZero()}, nil
	}
	token, expiresAt, err := c.options.Token(ctx, c)
	if err != nil {
		return tokenUse{}, err
	}
	if cache.token != token {
		c.sent.Forget(cache.token)
	}
	c.Hide(token)
	cache.token, cache.renewAt, cache.isInvalid = token, computeRenewalTime(expiresAt), false
	return tokenUse{token: token, isNew: !cache.isReceived, isReceived: cache.isReceived, hasExpiry: !expiresAt.IsZero()}, nil
}

// computeRenewalTime returns a time shortly before expiresAt, or zero if that is zero.
func computeRenewalTime(expiresAt time.Time) time.Time {
	if expiresAt.IsZero() {
		return expiresAt
	}
	// Round removes the monotonic reading, which does not advance while a Lambda is frozen.
	return expiresAt.Add(-min(time.Minute, time.Until(expiresAt)/2)).Round(0)
}

// InvalidateToken makes the next request get a new token, unless token was already replaced.
func (c *Client) InvalidateToken(token string) {
	c.tokens.mutex.Lock()
	defer c.tokens.mutex.Unlock()
	if c.tokens.token == token {
		c.tokens.isInvalid = true
	}
}

// isTokenRejected reports whether response may mean that the token of use has expired.
func (c *Client) isTokenRejected(use tokenUse, response *Response) bool {
	switch {
	case use.token == "" || response.isRateLimited():
		return false
	case response.Status == http.StatusUnauthorized || slices.Contains(c.options.RenewOn, response.Status):
		return true
	case response.Status != http.StatusForbidden || !c.options.MayExpireAsForbidden || use.hasExpiry:
		return false
	}
	c.tokens.mutex.Lock()
	defer c.tokens.mutex.Unlock()
	if use.isNew {
		c.tokens.forbiddenAt = time.Now()
	}
	return time.Since(c.tokens.forbiddenAt) > forbiddenRenewalInterval
}
