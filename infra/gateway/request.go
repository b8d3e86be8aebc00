package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

func toValidString(s string) value.String { return value.String(strings.ToValidUTF8(s, "\ufffd")) }

// parseEvent returns what `trigger` holds for a request, before the schemas are enforced.
func parseEvent(r *http.Request, plan *plan.Plan, path *value.Record, content []byte) (*value.Record, error) {
	endpoint := plan.Trigger.Endpoint
	query, err := parseForm(r.URL.RawQuery, "", endpoint.QuerySchema)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "The query is malformed: %v", err)
	}
	body, err := parseBody(r.Header, content, endpoint.Schema)
	if errors.Is(err, value.ErrJSONTooLarge) {
		return nil, refuse(http.StatusRequestEntityTooLarge, "The body is too large: %v", err)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "The body cannot be read: %v", err)
	}
	return interpreter.RequestShape.Record(body, query, headersOf(r.Header, endpoint), path, value.String(r.Method)), nil
}

var credentialHeaders = []string{"authorization", "proxy-authorization", "cookie", "x-api-key", "x-amz-security-token"}

// headersOf has the names in lower case, and no credentials.
func headersOf(header http.Header, endpoint *plan.Endpoint) *value.Record {
	own := listCredentialHeaders(endpoint)
	headers := value.NewRecord()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		isOwn := slices.ContainsFunc(own, func(ownName string) bool { return strings.EqualFold(name, ownName) })
		if lower := strings.ToLower(name); !slices.Contains(credentialHeaders, lower) && !isOwn {
			headers.Set(lower, value.String(httpcontent.DecodeHeaderValue(strings.Join(header[name], ", "))))
		}
	}
	return headers
}

func parseBody(header http.Header, content []byte, schema *value.Type) (value.Value, error) {
	if len(content) == 0 {
		return value.NewRecord(), nil
	}
	mediaType, parameters := httpcontent.ParseMediaType(header.Get("Content-Type"))
	isJSON, isXML := httpcontent.IsJSON(mediaType), httpcontent.IsXML(mediaType)
	isText, charset := strings.HasPrefix(mediaType, "text/") || isXML, parameters["charset"]
	switch {
	case mediaType == "multipart/form-data":
		return parseMultipart(multipart.NewReader(bytes.NewReader(content), parameters["boundary"]), charset, schema)
	case !isJSON && !isText && mediaType != formType && mediaType != "":
		_, disposition := httpcontent.ParseMediaType(header.Get("Content-Disposition"))
		return value.FileOf(string(toValidString(cmp.Or(disposition["filename"], "body"))), mediaType, content), nil
	case isXML && charset == "":
		charset = httpcontent.FindXMLEncoding(content)
	}
	decoded, err := text.Decode(content, charset)
	if err != nil && mediaType == "" {
		return value.FileOf("body", "application/octet-stream", content), nil
	} else if err != nil {
		return nil, err
	}
	// curl -d calls everything a form, and browsers call a string text/plain.
	start := bytes.TrimSpace(decoded)
	expectsData := schema != nil && (schema.Kind == value.KindRecord || schema.Kind == value.KindList)
	if isJSON || ((!isText || expectsData) && len(start) > 0 && (start[0] == '{' || start[0] == '[')) {
		return value.ParsePagedMessageJSON(decoded)
	}
	if mediaType == formType {
		return parseForm(string(bytes.TrimPrefix(content, []byte("\ufeff"))), charset, schema)
	}
	return value.String(decoded), nil
}
