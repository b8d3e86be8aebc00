package pgp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/pgp/pgptest"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const (
	ownAddress, partnerAddress, strangerAddress = "own@example.com", "partner@example.com", "stranger@example.com"

	bothKeys = `{"private_key":{"secret":"KEY"},"passphrase":{"secret":"MARKER"},"public_key":%q}`
)

var plaintext = strings.Repeat("id,name\n1,Zoë\x00\xff\r\n", 5000)

type fixture struct {
	*pgptest.GnuPG
	harness                  *webtest.Rig
	ownPublicKey, partnerKey string
}

func newFixture(t *testing.T, algorithm string) fixture {
	gpg := pgptest.Start(t)
	privateKey, ownPublicKey := gpg.GenerateKey(ownAddress, algorithm, webtest.Marker)
	_, partnerKey := gpg.GenerateKey(partnerAddress, algorithm, "")
	return fixture{gpg, webtest.New(t, Connector()).Secret("KEY", privateKey).Open("pgp", bothKeys, partnerKey), ownPublicKey, partnerKey}
}

func (f fixture) encryptWithGnuPG(arguments ...string) string {
	return f.Run(plaintext, append([]string{"--encrypt", "--recipient", ownAddress}, arguments...)...)
}

func buildInputs(data, inputs string) *value.Record {
	return webtest.Record(inputs).Clone().Set("content", value.FileOf("orders.csv.pgp", "", []byte(data)))
}

func readFile(t *testing.T, output *value.Record) string {
	var data strings.Builder
	if err := content.Copy(t.Context(), &data, output.Get("file").(*value.File)); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

var signAsPartner = []string{"--sign", "--local-user", partnerAddress}

func TestInteroperatesWithGnuPG(t *testing.T) {
	for _, algorithm := range []string{"future-default", "default"} { // Curve25519, and before GnuPG 2.3 RSA
		f := newFixture(t, algorithm)
		for _, arguments := range [][]string{
			nil, {"--armor"}, {"--compress-algo", "bzip2"}, {"--compress-algo", "none", "--cipher-algo", "aes128"},
			{"--throw-keyids"}, signAsPartner, append([]string{"--armor", "--recipient", partnerAddress}, signAsPartner...),
		} {
			isSigned := slices.Contains(arguments, "--sign")
			output := f.harness.Run("pgp.decrypt", buildInputs(f.encryptWithGnuPG(arguments...), fmt.Sprintf(`{"verify":%t}`, isSigned)))
			if readFile(t, output) != plaintext || output.Get("file").(*value.File).Name != "orders.csv" || (output.Get("signed_by") != nil) != isSigned {
				t.Errorf("%s key with %s: the output is %s", algorithm, arguments, webtest.JSON(output))
			}
		}
		for _, inputs := range []string{`{}`, `{"armor":true}`, `{"sign":true}`, `{"sign":true,"armor":true}`} {
			message := readFile(t, f.harness.Run("pgp.encrypt", buildInputs(plaintext, inputs)))
			status := f.Run(message, "--status-fd", "1", "--output", "/dev/null", "--yes", "--decrypt")
			if f.Run(message, "--decrypt") != plaintext || strings.Contains(status, "GOODSIG") != strings.Contains(inputs, "sign") {
				t.Errorf("%s key with %s: GnuPG reports %s", algorithm, inputs, status)
			}
		}
	}
}

func flipBit(message string, index int) string {
	return message[:index] + string([]byte{message[index] ^ 1}) + message[index+1:]
}

func TestUntrustworthyMessagesAreRejected(t *testing.T) {
	f := newFixture(t, "future-default")
	f.GenerateKey(strangerAddress, "future-default", "")
	uncompressed, armored := f.encryptWithGnuPG("--compress-algo", "none"), f.encryptWithGnuPG("--armor")
	signed := f.encryptWithGnuPG(signAsPartner...)
	signedOnly := f.Run(plaintext, append([]string{"--compress-algo", "none"}, signAsPartner...)...)
	for name, c := range map[string]struct{ message, inputs, expected string }{
		"modified content":      {flipBit(uncompressed, len(uncompressed)/2), `{}`, "corrupt, truncated or modified"},
		"modified checksum":     {flipBit(uncompressed, len(uncompressed)-1), `{}`, "corrupt, truncated or modified"},
		"modified when signed":  {flipBit(signed, len(signed)-1), `{}`, "orders.csv.pgp: the "},
		"truncated content":     {uncompressed[:len(uncompressed)/2], `{}`, "corrupt, truncated or modified"},
		"truncated checksum":    {uncompressed[:len(uncompressed)-22], `{}`, "corrupt, truncated or modified"},
		"truncated when signed": {signed[:len(signed)-5], `{}`, "orders.csv.pgp: the "},
		"no checksum":           {f.encryptWithGnuPG("--rfc2440", "--cipher-algo", "aes128"), `{}`, "no integrity protection"},
		"two binary messages":   {uncompressed + uncompressed, `{}`, "further data"},
		"two signed messages":   {signed + signed, `{"verify":true}`, "further data"},
		"two armored messages":  {armored + armored, `{}`, "further data"},
		"another recipient":     {f.Run("1", "--encrypt", "--recipient", strangerAddress), `{}`, "not encrypted to a key in private_key"},
		"unsigned":              {armored, `{"verify":true}`, "is not signed"},
		"signed by a stranger":  {f.encryptWithGnuPG("--sign", "--local-user", strangerAddress), `{"verify":true}`, "which is not in public_key"},
		"signed by the own key": {f.encryptWithGnuPG("--sign", "--local-user", ownAddress, "--passphrase", webtest.Marker), `{"verify":true}`, "which is not in public_key"},
		"invalid signature":     {flipBit(signedOnly, 1000), `{}`, "is not valid"},
		"unencrypted":           {f.Run("1", "--store"), `{}`, "neither encrypted nor signed"},
		"too large":             {armored, `{"max_bytes":10000}`, "raise max_bytes"},
		"plain text":            {"id,name\n", `{}`, "not an OpenPGP message"},
		"a key":                 {f.partnerKey, `{}`, "not an encrypted message"},
	} {
		output, err := f.harness.Try("pgp.decrypt", buildInputs(c.message, c.inputs))
		if output != nil || !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%s: the error is %v, expected %s", name, err, c.expected)
		}
	}
	savedOnWindows := "\ufeff" + strings.ReplaceAll(armored, "\n", "\r\n")
	for _, message := range []string{signedOnly, savedOnWindows} {
		if readFile(t, f.harness.Run("pgp.decrypt", buildInputs(message, `{}`))) != plaintext {
			t.Errorf("the plaintext of %.20q differs", message)
		}
	}
	for _, message := range []string{signed, armored} {
		if err := content.CheckSignature([]byte(message), "CSV"); !strings.Contains(fmt.Sprint(err), "pgp.decrypt") {
			t.Errorf("a parser's error for %.20q is %v", message, err)
		}
	}
}

func TestInvalidKeysAreRejected(t *testing.T) {
	f := newFixture(t, "future-default")
	f.harness.Secret("PUBLIC", f.ownPublicKey).Secret("INCORRECT", "incorrect")
	for settings, expected := range map[string]string{
		`{}`:                               "set private_key, public_key or both",
		`{"private_key":{"secret":"KEY"}}`: "set passphrase",
		`{"private_key":{"secret":"KEY"},"passphrase":{"secret":"INCORRECT"}}`: "does not decrypt",
		`{"private_key":{"secret":"PUBLIC"}}`:                                  "holds a public key",
		`{"private_key":{"secret":"MARKER"}}`:                                  "private_key is not an OpenPGP key in ASCII armor; export",
	} {
		if err := f.harness.TryOpen("pgp", settings); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("with %s the error is %v, expected %s", settings, err, expected)
		}
	}
	f.Run("", "--faked-system-time", "20200101T000000", "--passphrase", "", "--quick-generate-key", strangerAddress, "future-default", "default", "1d")
	f.harness.Open("pgp", bothKeys, f.partnerKey+f.Run("", "--armor", "--export", strangerAddress))
	f.harness.Fail("pgp.encrypt", buildInputs("1", `{}`), errorType, "is expired or revoked")
}
