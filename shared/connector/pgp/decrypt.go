package pgp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

type decryptInputs struct {
	Content  *value.File `input:"content,required" help:"An OpenPGP message, binary or in ASCII armor."`
	Verify   bool        `input:"verify" help:"Require a valid signature by a key in public_key. An invalid signature by such a key fails the step in any case."`
	MaxBytes int         `input:"max_bytes" default:"1073741824" help:"The most bytes that a compressed message may expand to."`
}

var decrypt = action.Define(action.Spec{
	Name:        "pgp.decrypt",
	Help:        "Decrypt a file with the connection's private_key. signed_by is the fingerprint of the key in public_key that signed it, or null.",
	Example:     "id: decrypted\npgp.decrypt:\n  connection: keys\n  content: =trigger.upload\n  verify: true\n",
	Connections: []string{"pgp"},
	Output:      value.RecordOf(value.Field{Name: "file", Type: value.FileType}, value.Field{Name: "signed_by", Type: value.StringType, Optional: true}),
	Idempotent:  action.Always,
	ReadOnly:    action.Always,
	Timeout:     content.Timeout,
}, func(ctx context.Context, call *action.Call, in decryptInputs) (value.Value, error) {
	output, err := in.decryptFile(ctx, call.Connection.(keyring), call.Blobs)
	if err != nil {
		return nil, action.Errorf(errorType, "%w", content.Named(in.Content, err))
	}
	return output, nil
})

// recordingReader keeps its source's error, which the OpenPGP parser would report as a corrupt message.
type recordingReader struct {
	source io.Reader
	err    error
}

func (r *recordingReader) Read(buffer []byte) (int, error) {
	length, err := r.source.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return length, err
}

func (in decryptInputs) decryptFile(ctx context.Context, keys keyring, blobs value.Blobs) (value.Value, error) {
	if in.Verify && len(keys.publicKeys) == 0 {
		return nil, errors.New("verify is true, but the connection has no public_key")
	}
	if err := rejectSecondMessage(ctx, in.Content); err != nil {
		return nil, err
	}
	file, err := content.Open(ctx, in.Content)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source := &recordingReader{source: file}
	buffered := bufio.NewReaderSize(source, 64<<10)
	message, err := openMessage(buffered, keys)
	if err != nil {
		return nil, cmp.Or(source.err, err)
	}
	// The blob is committed only if this reader reaches io.EOF, which follows every check.
	name := choosePlaintextName(in.Content.Name, message.LiteralData.FileName)
	plaintext, err := value.NewFile(blobs, name, content.GuessType(name), &verifyingReader{message: message, source: buffered, inputs: in})
	if err != nil {
		return nil, cmp.Or(source.err, err)
	}
	var signedBy value.Value
	if message.SignedBy != nil {
		signedBy = value.String(formatFingerprint(message.SignedBy.Entity))
	}
	return value.NewRecord().Set("file", plaintext).Set("signed_by", signedBy), nil
}

// separatedKeyring decrypts with the private keys, and trusts signatures only by the public keys.
type separatedKeyring struct {
	openpgp.EntityList
	signers openpgp.EntityList
}

func (k separatedKeyring) KeysByIdUsage(id uint64, usage byte) []openpgp.Key { //nolint:revive // openpgp.KeyRing has this name
	return k.signers.KeysByIdUsage(id, usage)
}

func openMessage(source *bufio.Reader, keys keyring) (*openpgp.MessageDetails, error) {
	packets, err := decodeArmor(source)
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(packets, separatedKeyring{keys.privateKeys, keys.publicKeys}, nil, nil)
	if errors.Is(err, pgperrors.ErrKeyIncorrect) {
		return nil, errors.New("the message is not encrypted to a key in private_key")
	}
	if err != nil {
		return nil, describeInvalidMessage(err)
	}
	if !message.IsEncrypted && message.SignedBy == nil {
		return nil, errors.New("the message is neither encrypted nor signed by a key in public_key")
	}
	return message, nil
}

func describeInvalidMessage(err error) error {
	return fmt.Errorf("the message is corrupt, truncated or modified, or has no integrity protection (%v)", err) //nolint:errorlint // it may be io.EOF
}

// packetTagBit is set in the first byte of every binary packet.
const packetTagBit = 0x80

// decodeArmor returns the binary packets of source.
func decodeArmor(source *bufio.Reader) (io.Reader, error) {
	const byteOrderMark = "\ufeff"
	prefix, _ := source.Peek(4096) // a later Read reports the error
	armorIndex := bytes.Index(prefix, []byte(armorPrefix))
	isBinary := len(prefix) > 0 && prefix[0]&packetTagBit != 0 && !bytes.HasPrefix(prefix, []byte(byteOrderMark))
	switch {
	case isBinary:
		return source, nil
	case armorIndex < 0:
		return nil, errors.New("the file is not an OpenPGP message")
	case !bytes.HasPrefix(prefix[armorIndex:], []byte(armorPrefix+"MESSAGE-----")):
		return nil, errors.New("the file is an OpenPGP key, signature or clear-signed text, not an encrypted message")
	}
	_, _ = source.Discard(armorIndex) // the bytes are buffered
	block, err := armor.Decode(source)
	if err != nil {
		return nil, describeInvalidMessage(err)
	}
	return block.Body, nil
}

// verifyingReader returns io.EOF only if the message's integrity and signature are valid.
type verifyingReader struct {
	message   *openpgp.MessageDetails
	source    *bufio.Reader
	inputs    decryptInputs
	byteCount int64
	// err is the final result. The library's reader must not be called after its end.
	err error
}

func (r *verifyingReader) Read(buffer []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	length, err := r.message.UnverifiedBody.Read(buffer)
	r.byteCount += int64(length)
	switch {
	case r.byteCount > max(int64(r.inputs.MaxBytes), r.inputs.Content.Size):
		r.err = fmt.Errorf("the message expands to more than the limit of %d bytes; if that is expected, raise max_bytes", r.inputs.MaxBytes)
	case err == io.EOF: // an error that wraps io.EOF is a truncation
		r.err = cmp.Or(r.checkSignature(), r.checkTrailer(), io.EOF)
	case err != nil:
		r.err = describeInvalidMessage(err)
	}
	return length, r.err
}

// checkTrailer rejects a second armored message, which the library would ignore. It accepts other text.
func (r *verifyingReader) checkTrailer() error {
	trailer, _ := r.source.Peek(r.source.Size())
	if bytes.Contains(trailer, []byte(armorPrefix+"MESSAGE")) {
		return errSecondMessage
	}
	return nil
}

var errSecondMessage = errors.New("the file has further data after its first OpenPGP message; send each message as its own file")

// rejectSecondMessage reads the outer packets of a binary file, since the library skips those after
// the first message. It leaves any other problem for the decryption to report.
func rejectSecondMessage(ctx context.Context, encrypted *value.File) error {
	file, err := content.Open(ctx, encrypted)
	if err != nil {
		return err
	}
	defer file.Close()
	source := &recordingReader{source: file}
	packets := bufio.NewReader(source)
	for hasData := false; ; {
		next, err := packet.Read(packets)
		var body io.Reader
		switch typed := next.(type) {
		case *packet.SymmetricallyEncrypted:
			body = typed.Contents
		case *packet.AEADEncrypted:
			body = typed.Contents
		case *packet.EncryptedKey, *packet.SymmetricKeyEncrypted, packet.Padding, *packet.Marker:
			continue
		}
		switch {
		case err != nil || body == nil:
			return source.err
		case hasData:
			return errSecondMessage
		}
		hasData = true
		_, _ = io.Copy(io.Discard, body) // source keeps its error
	}
}

func (r *verifyingReader) checkSignature() error {
	switch message := r.message; {
	case message.SignedBy != nil && message.SignatureError != nil:
		return fmt.Errorf("the signature by %s is not valid: %s", formatFingerprint(message.SignedBy.Entity), message.SignatureError.Error())
	case message.SignedBy != nil || !r.inputs.Verify:
		return nil
	case message.IsSigned:
		return fmt.Errorf("the message is signed by the key %016X, which is not in public_key", message.SignedByKeyId)
	}
	return errors.New("verify is true, but the message is not signed")
}

// choosePlaintextName prefers fileName without its extension, since storedName is neither signed nor always set.
func choosePlaintextName(fileName, storedName string) string {
	name := cmp.Or(storedName, fileName)
	if extension := path.Ext(fileName); slices.Contains([]string{".pgp", ".gpg", ".asc"}, strings.ToLower(extension)) {
		name = strings.TrimSuffix(fileName, extension)
	}
	return content.SanitizeName(name)
}
