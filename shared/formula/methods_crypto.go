package formula

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"math/big"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tadka/tadka/shared/value"
)

func cryptoFunctions() []decl {
	return []decl{
		{"encrypt(string|binary, string|binary) string", "Encrypts with a password: AES-256-CBC and an HMAC in RNCryptor's version 3 format, as base64.", `encrypt("hi", "pw").length → 112`, encrypt},
		{"decrypt(string, string|binary) any", "Reverses `encrypt`. A wrong password or changed data is an error.", `decrypt(encrypt("hi", "pw"), "pw") → "hi"`, decrypt},
		{"workato.jwt_encode(record, string|binary, string, record?) string", "Signs a payload with a secret (HS256, HS384, HS512) or a PEM key (RS…, ES…). Named arguments go in the header.", `workato.jwt_encode({sub: "7"}, "secret", "HS256").split(".")[1] → "eyJzdWIiOiI3In0"`, jwtEncode},
		{"workato.jwt_decode(string, string|binary, string) record", "Verifies a token's signature, `exp` and `nbf`, and gives its `payload` and `header`.", `workato.jwt_decode(workato.jwt_encode({sub: "7"}, "k", "HS256"), "k", "HS256").payload → {"sub":"7"}`, jwtDecode},
	}
}

// An RNCryptor message is a version, an option, two 8-byte salts, an IV, the
// ciphertext, and an HMAC of all that.
const (
	cryptorVersion = "\x03\x01"
	cryptorHeader  = len(cryptorVersion) + 8 + 8 + aes.BlockSize
)

// cryptor derives the cipher and the signer from the password and a header's salts.
func (c call) cryptor(header []byte) (block cipher.Block, iv []byte, sign func([]byte) []byte) {
	if c.spend(200_000 + len(raw(c.args[0]))/bytesPerStep); raw(c.args[1]) == "" {
		c.fail("the password is empty")
	}
	key := func(salt []byte) []byte {
		k, err := pbkdf2.Key(sha1.New, raw(c.args[1]), salt, 10_000, 32)
		c.check(err)
		return k
	}
	block, err := aes.NewCipher(key(header[2:10]))
	c.check(err)
	mac := hmac.New(sha256.New, key(header[10:18]))
	return block, header[18:cryptorHeader], func(data []byte) []byte { mac.Write(data); return mac.Sum(nil) }
}

func encrypt(c call) value.Value {
	header, plain := make([]byte, cryptorHeader), []byte(raw(c.args[0]))
	c.env.Random(header[copy(header, cryptorVersion):])
	block, iv, sign := c.cryptor(header)
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	message := slices.Concat(header, plain, bytes.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(block, iv).CryptBlocks(message[cryptorHeader:], message[cryptorHeader:])
	return value.String(base64.StdEncoding.EncodeToString(append(message, sign(message)...)))
}

func decrypt(c call) value.Value {
	message, err := decodeBase64(raw(c.args[0]))
	end := len(message) - sha256.Size
	if err != nil || end <= cryptorHeader || (end-cryptorHeader)%aes.BlockSize != 0 || string(message[:2]) != cryptorVersion {
		c.fail("the text is not something that encrypt made")
	}
	block, iv, sign := c.cryptor(message)
	if !hmac.Equal(sign(message[:end]), message[end:]) {
		c.fail("the password is wrong, or the data has been changed")
	}
	plain := message[cryptorHeader:end]
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, plain)
	return textOrBinary(plain[:max(len(plain)-int(plain[len(plain)-1]), 0)])
}

// jwtKey returns the algorithm that the third argument names, and the second as its key.
func (c call) jwtKey(private bool) (method jwt.SigningMethod, key any) {
	method, secret := jwt.GetSigningMethod(raw(c.args[2])), []byte(raw(c.args[1]))
	var err error
	switch method.(type) {
	case *jwt.SigningMethodHMAC:
		if c.spend(200); len(secret) == 0 {
			c.fail("the secret is empty")
		}
		return method, secret
	case *jwt.SigningMethodRSA:
		if private {
			key, err = jwt.ParseRSAPrivateKeyFromPEM(secret)
		} else {
			key, err = jwt.ParseRSAPublicKeyFromPEM(secret)
		}
	case *jwt.SigningMethodECDSA:
		if private {
			key, err = jwt.ParseECPrivateKeyFromPEM(secret)
		} else {
			key, err = jwt.ParseECPublicKeyFromPEM(secret)
		}
	default:
		c.fail("the algorithm must be HS, RS or ES with 256, 384 or 512, as in RS256")
	}
	c.spend(200_000)
	c.check(err)
	return method, key
}

func jwtEncode(c call) value.Value {
	method, key := c.jwtKey(true)
	header := value.NewRecord().Set("typ", value.String("JWT"))
	if extra := c.arg(3); extra != nil {
		for name, v := range c.entries(extra) {
			header.Set(c.toText(name), v)
		}
	}
	encode := base64.RawURLEncoding.EncodeToString
	part := func(v value.Value) string { return encode([]byte(c.json(c.export(v)))) }
	signed := part(header.Set("alg", c.args[2])) + "." + part(c.args[0])
	if curve, ok := method.(*jwt.SigningMethodECDSA); ok {
		return value.String(signed + "." + encode(c.signRepeatably(curve, key.(*ecdsa.PrivateKey), signed)))
	}
	signature, err := method.Sign(signed, key)
	c.check(err)
	return value.String(signed + "." + encode(signature))
}

// signRepeatably signs as RFC 6979 does. The library draws a random nonce, which a replay would not repeat.
func (c call) signRepeatably(method *jwt.SigningMethodECDSA, key *ecdsa.PrivateKey, signed string) []byte {
	if key.Params().BitSize != method.CurveBits {
		c.fail("%s needs a key on the curve P-%d", method.Name, method.CurveBits)
	}
	h := method.Hash.New()
	h.Write([]byte(signed))
	der, err := key.Sign(nil, h.Sum(nil), method.Hash)
	c.check(err)
	var pair struct{ R, S *big.Int }
	_, err = asn1.Unmarshal(der, &pair)
	c.check(err)
	return append(pair.R.FillBytes(make([]byte, method.KeySize)), pair.S.FillBytes(make([]byte, method.KeySize))...)
}

func jwtDecode(c call) value.Value {
	method, key := c.jwtKey(false)
	token := raw(c.args[0])
	c.spend(len(token))
	_, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return key, nil }, jwt.WithValidMethods([]string{method.Alg()}), jwt.WithTimeFunc(c.env.Now))
	c.check(err)
	part := func(i int) value.Value {
		data, err := decodeBase64(strings.Split(token, ".")[i])
		c.check(err)
		v, err := value.ParseJSON(data)
		c.check(err)
		return v
	}
	return value.NewRecord().Set("payload", part(1)).Set("header", part(0))
}
