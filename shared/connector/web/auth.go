package web

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"

	"github.com/tadka/tadka/shared/action"
)

// SetBearer authorizes r with a secret token.
func (c *Client) SetBearer(ctx context.Context, r *http.Request, token action.Secret) error {
	text, err := c.Reveal(ctx, token)
	r.Header.Set("Authorization", "Bearer "+text)
	return err
}

// SetBasic authorizes r with a user name and a password, which may be absent.
func (c *Client) SetBasic(ctx context.Context, r *http.Request, username action.Setting, password action.Secret) error {
	user, errUser := username.Reveal(ctx, c)
	pass, errPass := action.Setting{Secret: password}.Reveal(ctx, c)
	r.Header.Set("Authorization", c.encodeBasic(user, pass))
	return errors.Join(errUser, errPass)
}

// encodeBasic returns the Authorization value for Basic authentication, and hides its credentials.
func (c *Client) encodeBasic(username, password string) string {
	credentials := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
	c.Hide(credentials)
	return "Basic " + credentials
}

// authorize adds the connection's credentials to r, and returns the bearer token that it used.
func (c *Client) authorize(ctx context.Context, r *http.Request) (use tokenUse, err error) {
	if c.options.Authorize != nil {
		err = c.options.Authorize(ctx, c, r)
	}
	if err == nil && c.options.Token != nil {
		use, err = c.acquireToken(ctx)
		r.Header.Set("Authorization", "Bearer "+use.token)
	}
	if err == nil && c.options.Sign != nil {
		err = c.options.Sign(ctx, c, r)
	}
	if _, isTyped := errors.AsType[*action.Error](err); err != nil && !isTyped {
		err = c.Errorf("%v", err)
	}
	return use, err
}

// CopyBody writes the body that request will send to w.
func CopyBody(w io.Writer, request *http.Request) error {
	if request.GetBody == nil {
		return nil
	}
	body, err := request.GetBody()
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

// HashBody returns the SHA-256 of the body that request will send, in hexadecimal.
func HashBody(request *http.Request) (string, error) {
	hash := sha256.New()
	err := CopyBody(hash, request)
	return hex.EncodeToString(hash.Sum(nil)), err
}
