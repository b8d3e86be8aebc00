// Package pgp encrypts, decrypts, signs and verifies OpenPGP messages.
package pgp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

const errorType = "pgp"

// Connector offers the pgp connection, pgp.decrypt and pgp.encrypt.
func Connector() action.Connector {
	return action.Connector{Connections: []*action.ConnectionKind{connection}, Actions: []*action.Spec{decrypt, encrypt}}
}

type settings struct {
	PrivateKey action.Secret  `input:"private_key" help:"Your own key, in ASCII armor. It decrypts and signs. During a rotation it may hold several, of which the first signs."`
	Passphrase action.Secret  `input:"passphrase" help:"The passphrase of private_key."`
	PublicKey  action.Setting `input:"public_key" help:"The other party's key or keys, in ASCII armor. Files are encrypted to them, and signatures are verified with them."`
}

var connection = action.DefineConnection(action.ConnectionKind{
	Name:    "pgp",
	Help:    "The OpenPGP keys for exchanging files with one party.",
	Example: "private_key: {secret: PGP_KEY}\npassphrase: {secret: PGP_PASSPHRASE}\npublic_key: {secret: PARTNER_PGP_KEY}\n",
	Check: func(record *value.Record) error {
		if record.Get("private_key") == nil && record.Get("public_key") == nil {
			return errors.New("set private_key, public_key or both")
		}
		if armored, isLiteral := record.Get("public_key").(value.String); isLiteral {
			if strings.Contains(string(armored), "PRIVATE KEY BLOCK") {
				return &value.Mismatch{Path: "public_key", Problem: "holds a private key, which must stay out of the project"}
			}
			_, err := parseKeys("public_key", string(armored))
			return err
		}
		return nil
	},
}, openKeyring)

// keyring is an open pgp connection. Its private keys are decrypted.
type keyring struct{ privateKeys, publicKeys openpgp.EntityList }

// Test has nothing to reach, since opening the connection has parsed and decrypted its keys.
func (keyring) Test(context.Context) error { return nil }

func (keyring) Close() error { return nil }

func openKeyring(ctx context.Context, host action.Host, s settings) (action.Connection, error) {
	var keys keyring
	armored, err := s.PublicKey.Reveal(ctx, host.Secrets)
	if err == nil && armored != "" {
		keys.publicKeys, err = parseKeys("public_key", armored)
	}
	if err == nil && s.PrivateKey != "" {
		keys.privateKeys, err = s.loadPrivateKeys(ctx, host.Secrets)
	}
	return keys, err
}

func (s settings) loadPrivateKeys(ctx context.Context, secrets action.Secrets) (openpgp.EntityList, error) {
	armored, keyErr := secrets.Reveal(ctx, s.PrivateKey)
	passphrase, passphraseErr := action.Setting{Secret: s.Passphrase}.Reveal(ctx, secrets)
	if err := errors.Join(keyErr, passphraseErr); err != nil {
		return nil, err
	}
	entities, err := parseKeys("private_key", armored)
	for _, entity := range entities {
		switch {
		case entity.PrivateKey == nil:
			return nil, errors.New("private_key holds a public key; export the key with gpg --armor --export-secret-keys")
		case entity.DecryptPrivateKeys([]byte(passphrase)) == nil:
		case passphrase == "":
			return nil, errors.New("private_key is encrypted; set passphrase")
		default:
			return nil, errors.New("passphrase does not decrypt private_key")
		}
	}
	return entities, err
}

const armorPrefix = "-----BEGIN PGP "

// parseKeys reads every armored block of text.
func parseKeys(settingName, text string) (keys openpgp.EntityList, _ error) {
	for _, block := range strings.Split(text, armorPrefix)[1:] {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armorPrefix + block))
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid OpenPGP key in ASCII armor with its line breaks: %w", settingName, err)
		}
		keys = append(keys, entities...)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s is not an OpenPGP key in ASCII armor; export it with gpg --armor", settingName)
	}
	return keys, nil
}

func formatFingerprint(entity *openpgp.Entity) string {
	return fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint)
}
