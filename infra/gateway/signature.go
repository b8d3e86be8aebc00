package gateway

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/plan"
)

// minMillisecondTimestamp separates Unix milliseconds from seconds, which reach it in the year 5138.
const minMillisecondTimestamp = 1e11

var (
	hashes   = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
	decoders = map[string]func(string) ([]byte, error){"hex": hex.DecodeString, "base64": base64.StdEncoding.DecodeString}

	// hubSpotUnescaper decodes the characters that HubSpot signs unescaped.
	hubSpotUnescaper = strings.NewReplacer(
		"%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$", "%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";",
	)
)

// newMAC returns the HMAC of recipe's endpoint, keyed with its secret.
func (g *Gateway) newMAC(ctx context.Context, recipe *plan.Plan) (hash.Hash, error) {
	auth := recipe.Trigger.Endpoint.HMAC
	key, err := g.revealSecret(ctx, auth.Secret)
	if err != nil {
		return nil, err
	}
	if auth.IsSecretBase64 {
		key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(string(key), "whsec_"), "="))
		if err != nil || len(key) == 0 {
			return nil, newClosedEndpointError("is not valid", "secret "+string(auth.Secret)+" is not base64")
		}
	}
	return hmac.New(hashes[auth.Algorithm], key), nil
}

func (g *Gateway) checkSignature(r *http.Request, recipe *plan.Plan, body *upload) error {
	auth := recipe.Trigger.Endpoint.HMAC
	mac, err := g.newMAC(r.Context(), recipe)
	if err != nil {
		return err
	}
	message := signedMessage{request: r, body: body, timestamp: r.Header.Get(auth.TimestampHeader)}
	if auth.TimestampPrefix != "" {
		message.timestamp = cmp.Or(append(listHeaderParts(r, auth, auth.TimestampPrefix), message.timestamp)...)
	}
	if auth.Tolerance != 0 && g.clock.Now().Sub(parseTimestamp(message.timestamp)).Abs() > auth.Tolerance {
		return refuse(http.StatusUnauthorized, "The signature's timestamp is missing, or more than %s from now", auth.Tolerance)
	}
	for _, message.url = range listSignedURLs(r, auth) {
		mac.Reset()
		if err := message.write(mac, auth.Payload); err != nil {
			return err
		}
		expected := mac.Sum(nil)
		for _, signature := range listHeaderParts(r, auth, auth.Prefix) {
			actual, err := decoders[auth.Encoding](signature)
			if err == nil && hmac.Equal(actual, expected) {
				return nil
			}
		}
	}
	if slices.Contains(auth.Payload, "{url}") {
		return refuse(http.StatusUnauthorized, "The signature in the header %s is missing or wrong, or a proxy changed the signed URL; if so, set hmac's url", auth.Header)
	}
	return refuse(http.StatusUnauthorized, "The signature in the header %s is missing or wrong", auth.Header)
}

// listHeaderParts returns what follows prefix in each part of the signature header that has it.
func listHeaderParts(r *http.Request, auth *plan.HMACAuth, prefix string) []string {
	var parts []string
	for part := range strings.SplitSeq(strings.Join(r.Header.Values(auth.Header), auth.Separator), auth.Separator) {
		rest, hasPrefix := strings.CutPrefix(strings.TrimSpace(part), prefix)
		if hasPrefix {
			parts = append(parts, rest)
		}
	}
	return parts
}

// parseTimestamp reads Unix seconds, Unix milliseconds or RFC 3339. It returns the zero time for anything else.
func parseTimestamp(timestamp string) time.Time {
	count, err := strconv.ParseInt(timestamp, 10, 64)
	switch {
	case err != nil:
		parsed, _ := time.Parse(time.RFC3339, timestamp)
		return parsed
	case count >= minMillisecondTimestamp:
		return time.UnixMilli(count)
	}
	return time.Unix(count, 0)
}

// listSignedURLs returns the spellings of r's public URL that its sender may have signed.
func listSignedURLs(r *http.Request, auth *plan.HMACAuth) []string {
	address := cmp.Or(auth.URL, getPublicOrigin(r)+r.URL.EscapedPath())
	if r.URL.RawQuery != "" {
		address += "?" + r.URL.RawQuery
	}
	if auth.Style == plan.HubSpotStyle {
		return []string{hubSpotUnescaper.Replace(address)}
	}
	parsed, err := url.Parse(address)
	if auth.Style != plan.TwilioStyle || err != nil {
		return []string{address}
	}
	// Whether Twilio signs the port depends on the product that sends the request.
	otherHost := strings.TrimSuffix(parsed.Host, ":"+parsed.Port())
	if parsed.Port() == "" {
		otherHost += map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	}
	return []string{address, strings.Replace(address, "//"+parsed.Host, "//"+otherHost, 1)}
}

// getPublicOrigin returns the scheme and host that the sender used, which a reverse proxy reports in headers.
func getPublicOrigin(r *http.Request) string {
	getFirstHop := func(name string) string {
		first, _, _ := strings.Cut(r.Header.Get(name), ",")
		return strings.TrimSpace(first)
	}
	scheme := "http://"
	if r.TLS != nil || r.URL.Scheme == "https" || getFirstHop("X-Forwarded-Proto") == "https" {
		scheme = "https://"
	}
	return scheme + cmp.Or(getFirstHop("X-Forwarded-Host"), r.Host)
}

// signedMessage has the values of a payload's placeholders.
type signedMessage struct {
	request        *http.Request
	body           *upload
	timestamp, url string
}

func (m signedMessage) write(w io.Writer, payload []string) error {
	for _, part := range payload {
		var err error
		switch part {
		case "{body}":
			_, err = io.Copy(w, m.body.newReader())
		case "{form}":
			err = m.writeForm(w)
		default:
			_, err = io.WriteString(w, m.expandPlaceholder(part))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expandPlaceholder returns the value of part, or part itself if it is literal text.
func (m signedMessage) expandPlaceholder(part string) string {
	switch part {
	case "{timestamp}":
		return m.timestamp
	case "{url}":
		return m.url
	case "{method}":
		return m.request.Method
	}
	name, isHeader := strings.CutPrefix(part, "{header.")
	if isHeader && strings.HasSuffix(name, "}") {
		return m.request.Header.Get(strings.TrimSuffix(name, "}"))
	}
	return part
}

// writeForm writes each name and value of a form, sorted, as Twilio does. Twilio
// signs any other body through its digest in the query parameter bodySHA256.
func (m signedMessage) writeForm(w io.Writer) error {
	if expected := m.request.URL.Query().Get("bodySHA256"); expected != "" {
		digest := sha256.New()
		if _, err := io.Copy(digest, m.body.newReader()); err != nil {
			return err
		}
		if !strings.EqualFold(hex.EncodeToString(digest.Sum(nil)), expected) {
			return refuse(http.StatusUnauthorized, "The body does not match the query parameter bodySHA256")
		}
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(m.request.Header.Get("Content-Type")) // a malformed type is no form
	if m.body.size > 0 && (mediaType != formType || m.body.size > maxSmallBodyBytes) {
		return refuse(http.StatusUnauthorized, "The signature covers only a form of up to %d MB, or a body with the query parameter bodySHA256", maxSmallBodyBytes>>20)
	}
	encoded, err := io.ReadAll(m.body.newReader())
	if err != nil {
		return err
	}
	fields, err := splitForm(string(encoded))
	if err != nil {
		return refuse(http.StatusBadRequest, "The body cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, item := range slices.Compact(slices.Sorted(slices.Values(fields[name]))) {
			if _, err := io.WriteString(w, name+item); err != nil {
				return err
			}
		}
	}
	return nil
}
