package web

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// Response is a reply, read to its end. Header and Unscrubbed are as the
// service sent them, and must not reach a recipe. All else is free of the
// connection's credentials.
type Response struct {
	Status int
	Header http.Header
	// File is set if the body became one.
	File *value.File
	// WasResent is set if the service may have processed an earlier attempt whose response was lost.
	WasResent bool

	client *Client
	// request names what was asked, without its query.
	request string
	url     *url.URL
	data    []byte
	// mediaType and parameters are those of Content-Type.
	mediaType  string
	parameters map[string]string
	// isEffect is set if the request must not be repeated.
	isEffect bool
}

// newBodyError is the error for a body that cannot be used. After a successful
// non-idempotent request it is of action.TypeUnknown, so that `retry` does not repeat the effect.
func (r *Response) newBodyError(format string, args ...any) *action.Error {
	failure := r.client.Errorf(format, args...)
	if r.isEffect && r.Status < http.StatusMultipleChoices {
		MarkOutcomeUnknown(failure, "its result could not be read")
	}
	return failure
}

// IsJSON reports whether Content-Type declares JSON.
func (r *Response) IsJSON() bool { return httpcontent.IsJSON(r.mediaType) }

// Text is the body as text.
func (r *Response) Text() string { return r.client.sent.Scrub(string(r.data)) }

// Unscrubbed decodes the body with any credentials still in it, for following links.
func (r *Response) Unscrubbed() (value.Value, error) { return r.parseBody(value.ParseMessageJSON) }

func (r *Response) parseBody(parse func([]byte) (value.Value, error)) (value.Value, error) {
	if len(bytes.TrimSpace(r.data)) == 0 {
		return nil, nil
	}
	v, err := parse(r.data)
	if err != nil {
		failure := r.newBodyError("%s answered %d with %v: %s", r.request, r.Status, err, excerpt(r.client.Redact(string(r.data))))
		failure.Status = r.Status
		return nil, failure
	}
	return v, nil
}

// JSON decodes the body. An empty one is null.
func (r *Response) JSON() (value.Value, error) {
	v, err := r.Unscrubbed()
	return r.Scrub(v), err
}

// DecodePagedJSON is JSON for a body that the caller passes to a recipe without reading it. A long list in it may be a *value.Paged.
func (r *Response) DecodePagedJSON() (value.Value, error) {
	v, err := r.parseBody(value.ParsePagedMessageJSON)
	return r.Scrub(v), err
}

// Scrub removes the connection's credentials from a part of the body.
func (r *Response) Scrub(v value.Value) value.Value {
	if text := string(r.data); r.client.sent.Scrub(text) == text && !strings.Contains(text, `\\`) {
		return v // the common case, in one pass; only JSON within JSON could hide more
	}
	scrubbed, _ := scrubValue(r.client.sent.ScrubField, "", v)
	return scrubbed
}

// scrubValue returns v, which is in the field fieldName, with scrub applied to
// each text. It copies only the lists and records that change.
func scrubValue(scrub func(fieldName, text string) string, fieldName string, v value.Value) (_ value.Value, isChanged bool) {
	switch v := v.(type) {
	case value.String, value.Int, value.BigInt:
		text, _ := value.Text(v)
		if scrubbed := scrub(fieldName, text); scrubbed != text {
			return value.String(scrubbed), true
		}
	case value.Sequence:
		items, isChanged, _ := value.MapItems(v, func(_ int, item value.Value) (value.Value, bool, error) { // a body's lists are in memory
			scrubbed, isItemChanged := scrubValue(scrub, fieldName, item)
			return scrubbed, isItemChanged, nil
		})
		return items, isChanged
	case *value.Record:
		return scrubRecord(scrub, v)
	}
	return v, false
}

func scrubRecord(scrub func(fieldName, text string) string, record *value.Record) (_ *value.Record, isChanged bool) {
	result := record
	for index, name := range record.Names() {
		scrubbedName := scrub("", name)
		field, isFieldChanged := scrubValue(scrub, name, record.Values()[index])
		if !isChanged && (isFieldChanged || scrubbedName != name) {
			result, isChanged = value.NewShape(record.Names()[:index]...).Record(slices.Clone(record.Values()[:index])...), true
		}
		if isChanged {
			result.Set(scrubbedName, field)
		}
	}
	return result, isChanged
}

// Headers returns the headers by lower-case name. Repeated values are joined by commas,
// but those of Set-Cookie, which contain commas, by line feeds.
func (r *Response) Headers() *value.Record {
	headers := value.NewRecord()
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		var decoded []string
		for _, raw := range r.Header[name] {
			decoded = append(decoded, r.client.sent.ScrubField(name, httpcontent.DecodeHeaderValue(raw)))
		}
		separator := ", "
		if name == "Set-Cookie" {
			separator = "\n"
		}
		headers.Set(strings.ToLower(name), value.String(strings.Join(decoded, separator)))
	}
	return headers
}

// Failure is the error for a reply that was not wanted.
func (r *Response) Failure() *action.Error { return r.newFailure("") }

// newFailure is Failure, with explanation in place of the body's excerpt unless it is empty.
func (r *Response) newFailure(explanation string) *action.Error {
	c := r.client
	text := strings.ToValidUTF8(c.Redact(string(r.data)), "\ufffd")
	var body value.Value
	if v, err := value.ParseMessageJSON(r.data); err == nil {
		body, _ = scrubValue(func(_, text string) string { return c.Redact(text) }, "", v)
		text, _ = value.Text(body)
	} else if text != "" {
		body = value.String(text)
	}
	if c.options.Explain != nil {
		text = cmp.Or(c.options.Explain(body), text)
	}
	failure := c.Errorf("%s answered %d %s", r.request, r.Status, http.StatusText(r.Status))
	if text = excerpt(cmp.Or(c.Redact(explanation), text)); text != "" {
		failure.Message += ": " + text
	}
	failure.Status, failure.Body, failure.RetryAfter = r.Status, body, r.getRetryDelay()
	return failure
}

// excerpt is the start of body, on one line. Redact first: half a secret is not found.
func excerpt(body string) string {
	const maxBytes = 500
	return text.TruncateBytes(text.CollapseWhitespace(body), maxBytes)
}
