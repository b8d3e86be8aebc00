package pgp

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

type encryptInputs struct {
	Content *value.File `input:"content,required" help:"A file, or text."`
	Sign    bool        `input:"sign" help:"Also sign it with private_key."`
	Armor   bool        `input:"armor" help:"Write ASCII armor instead of binary."`
	Name    string      `input:"name" help:"The encrypted file's name. Unless set, that of content with .pgp, or with armor .asc."`
}

var encrypt = action.Define(action.Spec{
	Name:        "pgp.encrypt",
	Help:        "Encrypt a file to each key in the connection's public_key.",
	Example:     "id: encrypted\npgp.encrypt:\n  connection: keys\n  content: =trigger.upload\n  sign: true\n",
	Connections: []string{"pgp"},
	Output:      value.RecordOf(value.Field{Name: "file", Type: value.FileType}),
	Idempotent:  action.Always,
	ReadOnly:    action.Always,
	Timeout:     content.Timeout,
}, func(ctx context.Context, call *action.Call, in encryptInputs) (value.Value, error) {
	keys := call.Connection.(keyring)
	if err := keys.checkEncryptionKeys(in.Sign); err != nil {
		return nil, err
	}
	extension := ".pgp"
	if in.Armor {
		extension = ".asc"
	}
	name := cmp.Or(in.Name, content.SanitizeName(in.Content.Name)+extension)
	file, err := content.Create(ctx, call.Blobs, name, "application/pgp-encrypted", func(output io.Writer) error {
		buffer := bufio.NewWriterSize(output, 64<<10)
		if !in.Armor {
			return cmp.Or(in.writeMessage(ctx, buffer, keys), buffer.Flush())
		}
		encoder, err := armor.Encode(buffer, "PGP MESSAGE", nil)
		if err != nil {
			return err
		}
		return cmp.Or(in.writeMessage(ctx, encoder, keys), encoder.Close(), buffer.WriteByte('\n'), buffer.Flush())
	})
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("file", file), nil
})

func (k keyring) checkEncryptionKeys(isSigned bool) error {
	if len(k.publicKeys) == 0 {
		return action.Errorf(errorType, "the connection has no public_key to encrypt to")
	}
	for _, recipient := range k.publicKeys {
		if _, isValid := recipient.EncryptionKey(time.Now()); !isValid {
			return action.Errorf(errorType, "the public key %s is expired or revoked, or has no subkey for encryption", formatFingerprint(recipient))
		}
	}
	if !isSigned {
		return nil
	}
	if len(k.privateKeys) == 0 {
		return action.Errorf(errorType, "sign is true, but the connection has no private_key")
	}
	if _, isValid := k.privateKeys[0].SigningKey(time.Now()); !isValid {
		return action.Errorf(errorType, "the private key %s is expired or revoked, or has no subkey for signing", formatFingerprint(k.privateKeys[0]))
	}
	return nil
}

// writeMessage uses no AEAD mode, since GnuPG and RFC 9580 define incompatible ones.
func (in encryptInputs) writeMessage(ctx context.Context, output io.Writer, keys keyring) error {
	var signer *openpgp.Entity
	if in.Sign {
		signer = keys.privateKeys[0]
	}
	hints := &openpgp.FileHints{IsBinary: true, FileName: in.Content.Name, ModTime: time.Now()}
	plaintext, err := openpgp.Encrypt(output, keys.publicKeys, signer, hints, &packet.Config{DefaultCipher: packet.CipherAES256})
	if err != nil {
		return err
	}
	return cmp.Or(content.Copy(ctx, plaintext, in.Content), plaintext.Close())
}
