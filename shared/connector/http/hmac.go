package http

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

type hmacSettings struct {
	Key                action.Secret `input:"key,required" help:"The signing key."`
	KeyEncoding        string        `input:"key_encoding" default:"text" choices:"text,base64,hex" help:"How the key's bytes are written in the secret."`
	Header             string        `input:"header" help:"The header that carries the signature."`
	Parameter          string        `input:"parameter" help:"The query parameter that carries the signature, instead of a header. It is added last."`
	Prefix             string        `input:"prefix" help:"What precedes the signature, such as sha256=. It may have the placeholders of payload."`
	Algorithm          string        `input:"algorithm" default:"sha256" choices:"sha1,sha256,sha384,sha512" help:"The hash function."`
	Encoding           string        `input:"encoding" default:"hex" choices:"hex,base64" help:"How the signature is written."`
	Payload            string        `input:"payload" default:"{body}" help:"What is signed. Its placeholders are {body}, {body_sha256}, {timestamp}, {nonce}, {method}, {url}, {host}, {path}, {query}, {path_and_query} and {header.NAME}."`
	TimestampHeader    string        `input:"timestamp_header" help:"The header that carries {timestamp}."`
	TimestampParameter string        `input:"timestamp_parameter" help:"The query parameter that carries {timestamp}."`
	TimestampFormat    string        `input:"timestamp_format" default:"seconds" choices:"seconds,milliseconds,iso8601,http" help:"How {timestamp} is written: as a Unix time, or as a date in UTC."`
	NonceHeader        string        `input:"nonce_header" help:"The header that carries {nonce}, which is random for each request."`
}

var (
	placeholderPattern = regexp.MustCompile(`\{[\w.-]+\}`)
	hashFunctions      = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New}
)

// signatureInput is what the placeholders of one request refer to.
type signatureInput struct {
	request          *http.Request
	timestamp, nonce string
}

// placeholderValues has every placeholder but those of the body and of headers.
var placeholderValues = map[string]func(signatureInput) string{
	"timestamp":      func(in signatureInput) string { return in.timestamp },
	"nonce":          func(in signatureInput) string { return in.nonce },
	"method":         func(in signatureInput) string { return in.request.Method },
	"host":           func(in signatureInput) string { return in.request.URL.Host },
	"query":          func(in signatureInput) string { return in.request.URL.RawQuery },
	"path_and_query": func(in signatureInput) string { return in.request.URL.RequestURI() },
	"path": func(in signatureInput) string {
		path, _, _ := strings.Cut(in.request.URL.RequestURI(), "?")
		return path
	},
	"url": func(in signatureInput) string {
		return in.request.URL.Scheme + "://" + in.request.URL.Host + in.request.URL.RequestURI()
	},
}

func checkHMAC(connection *value.Record) error {
	settings, ok := connection.Get("hmac").(*value.Record)
	if !ok {
		return nil
	}
	if (web.TextAt(settings, "header") == "") == (web.TextAt(settings, "parameter") == "") {
		return &value.Mismatch{Path: "hmac", Problem: "needs exactly one of header and parameter"}
	}
	usesAuthorization := slices.ContainsFunc([]string{"bearer", "basic", "oauth2"}, func(name string) bool { return connection.Get(name) != nil })
	if usesAuthorization && strings.EqualFold(web.TextAt(settings, "header"), "Authorization") {
		return &value.Mismatch{Path: "hmac", Problem: "cannot use the Authorization header together with bearer, basic or oauth2"}
	}
	for _, settingName := range []string{"payload", "prefix"} {
		for _, placeholder := range placeholderPattern.FindAllString(web.TextAt(settings, settingName), -1) {
			name := strings.Trim(placeholder, "{}")
			if placeholderValues[name] == nil && name != "body" && name != "body_sha256" && !strings.HasPrefix(name, "header.") {
				return &value.Mismatch{Path: "hmac", Problem: fmt.Sprintf("has the unknown placeholder %s in %s", placeholder, settingName)}
			}
		}
	}
	return nil
}

// signRequest is a web.Options.Sign.
func (s *hmacSettings) signRequest(ctx context.Context, c *web.Client, request *http.Request) error {
	key, err := s.loadKey(ctx, c)
	if err != nil {
		return err
	}
	input := signatureInput{request, s.formatTimestamp(time.Now()), rand.Text()}
	if s.TimestampHeader != "" {
		request.Header.Set(s.TimestampHeader, input.timestamp)
	}
	if s.NonceHeader != "" {
		request.Header.Set(s.NonceHeader, input.nonce)
	}
	if s.TimestampParameter != "" {
		web.SetQuery(request.URL, url.Values{s.TimestampParameter: {input.timestamp}})
	}
	if s.Parameter != "" { // a next link or a redirect may repeat the previous signature
		web.SetQuery(request.URL, url.Values{s.Parameter: nil})
	}
	mac := hmac.New(hashFunctions[s.Algorithm], key)
	if err := input.expandTemplate(mac, s.Payload); err != nil {
		return err
	}
	var signature strings.Builder
	if err := input.expandTemplate(&signature, s.Prefix); err != nil {
		return err
	}
	if s.Encoding == "base64" {
		signature.WriteString(base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	} else {
		signature.WriteString(hex.EncodeToString(mac.Sum(nil)))
	}
	if s.Parameter != "" {
		web.SetQuery(request.URL, url.Values{s.Parameter: {signature.String()}})
	} else {
		request.Header.Set(s.Header, signature.String())
	}
	return nil
}

func (s *hmacSettings) loadKey(ctx context.Context, c *web.Client) ([]byte, error) {
	encoded, err := c.Reveal(ctx, s.Key)
	if err != nil {
		return nil, err
	}
	key := []byte(encoded)
	switch s.KeyEncoding {
	case "base64":
		key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	case "hex":
		key, err = hex.DecodeString(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("secret %s is not %s, which hmac.key_encoding declares", s.Key, s.KeyEncoding)
	}
	return key, nil
}

func (s *hmacSettings) formatTimestamp(now time.Time) string {
	switch s.TimestampFormat {
	case "milliseconds":
		return strconv.FormatInt(now.UnixMilli(), 10)
	case "iso8601":
		return now.UTC().Format(time.RFC3339)
	case "http":
		return now.UTC().Format(http.TimeFormat)
	}
	return strconv.FormatInt(now.Unix(), 10)
}

// expandTemplate writes template to w with its placeholders replaced. It streams the body.
func (in signatureInput) expandTemplate(w io.Writer, template string) error {
	offset := 0
	for _, match := range placeholderPattern.FindAllStringIndex(template, -1) {
		fmt.Fprint(w, template[offset:match[0]])
		if err := in.writePlaceholder(w, template[match[0]+1:match[1]-1]); err != nil {
			return err
		}
		offset = match[1]
	}
	_, err := io.WriteString(w, template[offset:])
	return err
}

func (in signatureInput) writePlaceholder(w io.Writer, name string) (err error) {
	headerName, isHeader := strings.CutPrefix(name, "header.")
	var content string
	switch {
	case name == "body":
		return web.CopyBody(w, in.request)
	case name == "body_sha256":
		content, err = web.HashBody(in.request)
	case isHeader:
		content = strings.TrimSpace(strings.Join(in.request.Header.Values(headerName), ", "))
	default:
		content = placeholderValues[name](in) // checkHMAC has validated name
	}
	fmt.Fprint(w, content)
	return err
}
