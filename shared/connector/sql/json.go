package sql

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tadka/tadka/shared/value"
)

func isValidJSON(text string) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// isJSONSource reports whether a write takes text as serialized JSON, and not as a JSON string.
func isJSONSource(text string) bool {
	text = strings.TrimSpace(text)
	return text == "null" || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") || (strings.HasPrefix(text, `"`) && isValidJSON(text))
}

func encodeJSON(v value.Value) (value.Value, error) {
	data, isBytes := v.(value.Bytes)
	if isBytes {
		v = value.String(data)
	}
	text, isText := v.(value.String)
	if isBytes || (isText && isJSONSource(string(text))) {
		if !isValidJSON(string(text)) {
			return nil, fmt.Errorf("%s is not valid JSON; to store it as a JSON string, apply to_json", value.Describe(v))
		}
		return v, nil
	}
	serialized, err := value.AppendJSON(nil, v)
	return value.String(serialized), err
}

// decodeJSON returns the value of the document text. It returns text itself if
// encodeJSON would write that value as a different document, or as NULL.
func (s *Session) decodeJSON(text string) (value.Value, error) {
	document, err := value.ParseJSON([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%w; cast the column to text to read it unparsed", err)
	}
	content, isString := document.(value.String)
	if !s.hasJSONExpressions && (document == nil || (isString && isJSONSource(string(content)))) {
		return value.String(text), nil
	}
	return document, nil
}
