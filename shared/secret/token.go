package secret

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/store"
)

// A shared token is a row of the job store, which every recipe's role can read. It
// is therefore encrypted under a key that derives from the secrets that could
// obtain it. A change to one of them also makes the stored token unreadable.

const tokenRetention = 24 * time.Hour

type revealFunc func(context.Context, action.Secret) (string, error)

// ShareToken implements action.Secrets.
func (v *Vault) ShareToken(ctx context.Context, request action.TokenRequest) (action.Token, error) {
	if len(request.Secrets) == 0 {
		return request.Issue()
	}
	key := store.Key{Partition: fmt.Sprintf("token/%x", sha256.Sum256(fmt.Append(nil, request.Identity, request.Secrets))), Sort: "token"}
	token, err := v.loadToken(ctx, key, request, v.Reveal)
	if token.Text != "" || err != nil {
		return token, err
	}
	release, err := v.rows.Lock(ctx, key.Partition)
	if err != nil {
		return action.Token{}, fmt.Errorf("waiting for an access token: %w", err)
	}
	defer release()
	token, err = v.loadToken(ctx, key, request, v.revealLatest)
	if token.Text != "" || err != nil {
		return token, err
	}
	token, err = request.Issue()
	if err != nil {
		return action.Token{}, err
	}
	aead, err := deriveCipher(ctx, request, v.revealLatest)
	if err == nil { // after a failure, another process only requests a token of its own
		_ = v.storeRow(ctx, key, aead.Seal(nil, nil, store.Marshal(token), nil), tokenRetention)
	}
	return token, nil
}

// loadToken returns the zero Token if the stored one is absent, due, rejected or for other secrets.
func (v *Vault) loadToken(ctx context.Context, key store.Key, request action.TokenRequest, reveal revealFunc) (action.Token, error) {
	row, err := v.rows.GetRow(ctx, key)
	if row == nil {
		return action.Token{}, err
	}
	aead, err := deriveCipher(ctx, request, reveal)
	if err != nil {
		return action.Token{}, err
	}
	var token action.Token
	data, err := aead.Open(nil, nil, row.Data, nil)
	isReadable := err == nil && store.Unmarshal(data, &token) == nil
	if !isReadable || request.RequiresNew || token.Text == request.Rejected || (!token.RenewAt.IsZero() && !time.Now().Before(token.RenewAt)) {
		return action.Token{}, nil
	}
	return token, nil
}

func deriveCipher(ctx context.Context, request action.TokenRequest, reveal revealFunc) (cipher.AEAD, error) {
	var material []byte
	for _, name := range request.Secrets {
		text, err := reveal(ctx, name)
		if err != nil {
			return nil, err
		}
		material = fmt.Appendf(material, "%q", text)
	}
	key, err := hkdf.Key(sha256.New, material, nil, request.Identity, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
