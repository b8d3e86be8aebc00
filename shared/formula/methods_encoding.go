package formula

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	gohash "hash"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

// data is the bytes of the receiver, which may be a file.
func (c call) data() []byte {
	if kindsOf(c.self) == isFile {
		return c.content()
	}
	return []byte(c.text())
}

func encoder(encode func([]byte) string) func(call) value.Value {
	return func(c call) value.Value { return value.String(encode(c.data())) }
}

func decoder(name string, decode func(string) ([]byte, error)) func(call) value.Value {
	return func(c call) value.Value {
		data, err := decode(c.text())
		if err != nil {
			c.fail("the text is not valid %s", name)
		}
		return textOrBinary(data)
	}
}

func textOrBinary(data []byte) value.Value {
	if utf8.Valid(data) {
		return value.String(data)
	}
	return value.Bytes(data)
}

// countValidBytes returns the length of the longest prefix of s that is valid UTF-8.
func countValidBytes(s string) int {
	for offset, character := range s {
		if character == utf8.RuneError && !strings.HasPrefix(s[offset:], "\ufffd") {
			return offset
		}
	}
	return len(s)
}

// countInvalidBytes returns the length of the invalid sequence that s starts with: a truncated character, or one byte.
func countInvalidBytes(s string) int {
	length := 1
	for length < len(s) && !utf8.FullRuneInString(s[:length+1]) {
		length++
	}
	return length
}

// decodeBase64 takes either alphabet, with or without padding and line breaks.
func decodeBase64(s string) ([]byte, error) {
	s = strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimSpace(s))
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(s, "="))
}

func digest(algorithm func() gohash.Hash) func(call) value.Value {
	return func(c call) value.Value {
		h := algorithm()
		if len(c.args) > 0 {
			c.spend(len(raw(c.args[0])) / bytesPerStep)
			h = hmac.New(algorithm, []byte(raw(c.args[0])))
		}
		c.spend(20)
		h.Write(c.data())
		return value.Bytes(h.Sum(nil))
	}
}

func hexDigest(algorithm func() gohash.Hash) func(call) value.Value {
	return func(c call) value.Value { return value.String(hex.EncodeToString(digest(algorithm)(c).(value.Bytes))) }
}

func encodingMethods() []decl {
	return []decl{
		{"string|binary|file.encode_base64() string", "As base64, on one line.", `"hi?".encode_base64 → "aGk/"`, encoder(base64.StdEncoding.EncodeToString)},
		{"string|binary|file.encode_urlsafe_base64() string", "As base64 with `-` and `_`.", `"hi?".encode_urlsafe_base64 → "aGk_"`, encoder(base64.URLEncoding.EncodeToString)},
		{"string|binary.decode_base64,decode_urlsafe_base64() any", "From base64 of either sort: text if the bytes are UTF-8, and otherwise binary data.", `"aGk".decode_base64 → "hi"`, decoder("base64", decodeBase64)},
		{"string|binary|file.encode_hex,to_hex() string", "As hexadecimal.", `"hi".encode_hex → "6869"`, encoder(hex.EncodeToString)},
		{"string|binary.decode_hex() any", "From hexadecimal: text if the bytes are UTF-8, and otherwise binary data.", `"6869".decode_hex → "hi"`, decoder("hexadecimal", hex.DecodeString)},
		{"string|binary.encode_url() string", "Percent-encoded.", `"a b&c".encode_url → "a%20b%26c"`, onText(percentEncode)},
		{"integer.to_http_status_text() string", "The reason phrase of an HTTP status, or empty text for an unknown one.", `404.to_http_status_text → "Not Found"`, func(c call) value.Value {
			status, _ := c.self.(value.Int)
			return value.String(http.StatusText(int(status)))
		}},
		{"string.decode_url() string", "From percent-encoding, with `+` as a space.", `"a+b%26c".decode_url → "a b&c"`, func(c call) value.Value {
			s, err := url.QueryUnescape(c.text())
			c.check(err)
			return value.String(s)
		}},
		{"string|binary.as_string,force_encoding(string) string", "The bytes read as text in an encoding.", `"e9".decode_hex.as_string("ISO-8859-1") → "é"`, func(c call) value.Value { return c.decodeText(c.text(), raw(c.args[0])) }},
		{"string|binary.as_utf8() string", "The bytes read as UTF-8 text.", `"c3a9".decode_hex.as_utf8 → "é"`, func(c call) value.Value { return c.decodeText(c.text(), "UTF-8") }},
		{"string.encode(string) any", "In an encoding: binary data, unless the bytes are unchanged. A character that it lacks is an error.", `"é".encode("Windows-1252").to_hex → "e9"`, func(c call) value.Value { return c.encodeText(c.text(), raw(c.args[0])) }},
		{"string|binary.to_binary,b() binary", "Its bytes, as binary data.", `"né".to_binary.length → 3`, func(c call) value.Value { return value.Bytes(c.text()) }},
		{"string|binary.scrub(string?) string", "As text, with each invalid byte sequence replaced.", `"a\xffb".scrub("*") → "a*b"`, func(c call) value.Value {
			var out strings.Builder
			for rest := c.text(); rest != ""; {
				length := countValidBytes(rest)
				c.write(&out, rest[:length])
				if length < len(rest) {
					c.write(&out, c.textArg(0, "\ufffd"))
					length += countInvalidBytes(rest[length:])
				}
				rest = rest[length:]
			}
			return value.String(out.String())
		}},
		{"string|binary.bytes() [integer]", "Its bytes, as numbers.", `"é".bytes → [195,169]`, func(c call) value.Value {
			data := c.data()
			return c.items(&counted{len(data), func(i int) value.Value { return value.Int(data[i]) }})
		}},
		{"string|binary.bytesize() integer", "How many bytes it has.", `"é".bytesize → 2`, func(c call) value.Value { return value.Int(len(c.text())) }},
		{"binary.length,size() integer", "How many bytes it has.", `"a".sha1.length → 20`, func(c call) value.Value { return value.Int(len(c.self.(value.Bytes))) }},
		{"string|binary.byteslice(integer|range, integer?) any", "Like `slice`, counting bytes.", `"hello".byteslice(1, 2) → "el"`, func(c call) value.Value {
			data := c.data()
			if from, to, ok := c.bounds(len(data), c.args); ok {
				return textOrBinary(data[from:to])
			}
			return nil
		}},
		{"string|binary|file.encode_sha256,sha256() binary", "Its SHA-256 digest.", `"abc".encode_sha256.to_hex.first(8) → "ba7816bf"`, digest(sha256.New)},
		{"string|binary|file.encode_sha512,sha512() binary", "Its SHA-512 digest.", `"abc".sha512.to_hex.first(8) → "ddaf35a1"`, digest(sha512.New)},
		{"string|binary|file.sha1() binary", "Its SHA-1 digest.", `"abc".sha1.to_hex.first(8) → "a9993e36"`, digest(sha1.New)},
		{"string|binary|file.md5_hexdigest() string", "Its MD5 digest, in hexadecimal.", `"abc".md5_hexdigest.first(8) → "90015098"`, hexDigest(md5.New)},
		{"string|binary|file.hmac_sha256(string|binary) binary", "Its HMAC-SHA-256 under a key.", `"what do ya want for nothing?".hmac_sha256("Jefe").to_hex.first(8) → "5bdcc146"`, digest(sha256.New)},
		{"string|binary|file.hmac_sha512(string|binary) binary", "Its HMAC-SHA-512 under a key.", `"what do ya want for nothing?".hmac_sha512("Jefe").to_hex.first(8) → "164b7a7b"`, digest(sha512.New)},
		{"string|binary|file.hmac_sha1(string|binary) binary", "Its HMAC-SHA-1 under a key.", `"what do ya want for nothing?".hmac_sha1("Jefe").to_hex.first(8) → "effcdf6a"`, digest(sha1.New)},
		{"string|binary|file.hmac_md5(string|binary) binary", "Its HMAC-MD5 under a key.", `"what do ya want for nothing?".hmac_md5("Jefe").to_hex.first(8) → "750c783e"`, digest(md5.New)},
	}
}
