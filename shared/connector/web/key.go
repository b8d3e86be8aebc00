package web

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/youmark/pkcs8"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// PrivateKey is a signing key, with the identifiers that a Google key file adds.
type PrivateKey struct {
	Signer             crypto.Signer
	clientEmail, keyID string
}

// LoadPrivateKey reads the PEM key or Google key file in the secret keySecret. passphraseSecret may be empty.
func (c *Client) LoadPrivateKey(ctx context.Context, keySecret, passphraseSecret action.Secret) (PrivateKey, error) {
	content, errKey := c.Reveal(ctx, keySecret)
	passphrase, errPassphrase := action.Setting{Secret: passphraseSecret}.Reveal(ctx, c)
	if err := cmp.Or(errKey, errPassphrase); err != nil {
		return PrivateKey{}, err
	}
	var key PrivateKey
	if strings.HasPrefix(strings.TrimLeft(content, "\ufeff \t\r\n"), "{") {
		keyFile, err := value.ParseJSON([]byte(content))
		if err != nil {
			return key, fmt.Errorf("secret %s is not a JSON key file: %w", keySecret, err)
		}
		content, key.clientEmail, key.keyID = TextAt(keyFile, "private_key"), TextAt(keyFile, "client_email"), TextAt(keyFile, "private_key_id")
	}
	var err error
	key.Signer, err = parsePrivateKey(content, passphrase)
	if err != nil {
		return key, fmt.Errorf("secret %s %w", keySecret, err)
	}
	return key, nil
}

// decodePEM yields the blocks of content, which may be one line with \n for each line break.
func decodePEM(content string) iter.Seq[*pem.Block] {
	return func(yield func(*pem.Block) bool) {
		block, rest := pem.Decode([]byte(strings.ReplaceAll(strings.TrimLeft(content, "\ufeff \t"), `\n`, "\n")))
		for block != nil && yield(block) {
			block, rest = pem.Decode(rest)
		}
	}
}

// parsePrivateKey returns the first key in content. Its error is a predicate for the secret's name.
func parsePrivateKey(content, passphrase string) (crypto.Signer, error) {
	for block := range decodePEM(content) {
		var key any
		var err error
		switch {
		case block.Headers["DEK-Info"] != "":
			return nil, errors.New("has OpenSSL's legacy encryption; convert it with: openssl pkcs8 -topk8")
		case block.Type == "ENCRYPTED PRIVATE KEY":
			key, err = pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(passphrase))
			if err != nil {
				return nil, errors.New("is an encrypted key, and the connection's passphrase is missing or does not decrypt it")
			}
		case block.Type == "PRIVATE KEY":
			key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		case block.Type == "RSA PRIVATE KEY":
			key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case block.Type == "EC PRIVATE KEY":
			key, err = x509.ParseECPrivateKey(block.Bytes)
		}
		if err != nil {
			return nil, fmt.Errorf("has an invalid %s block: %w", block.Type, err)
		}
		if signer, ok := key.(crypto.Signer); ok {
			return signer, nil
		}
	}
	return nil, errors.New("is not a private key in PEM form, with its BEGIN and END lines")
}
