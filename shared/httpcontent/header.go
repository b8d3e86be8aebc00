package httpcontent

import (
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// DecodeHeaderValue returns raw if it is UTF-8. Any other value is ISO-8859-1 (RFC 9110, section 5.5).
func DecodeHeaderValue(raw string) string {
	if utf8.ValidString(raw) {
		return raw
	}
	decoded, _ := charmap.ISO8859_1.NewDecoder().String(raw) // every byte is valid
	return decoded
}

var (
	parameterPattern = regexp.MustCompile(`[;,]\s*([\w*-]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^;]*)`)
	quoteEscaper     = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// ParseMediaType is mime.ParseMediaType for a Content-Type or Content-Disposition as servers send it.
// It accepts a parameter that lacks its quotes, and uses the first of a repeated one, as browsers do.
func ParseMediaType(raw string) (mediaType string, parameters map[string]string) {
	raw = DecodeHeaderValue(raw)
	mediaType, parameters, err := mime.ParseMediaType(raw)
	if err == nil {
		return mediaType, parameters
	}
	mediaType = strings.ToLower(strings.TrimSpace(raw[:strings.IndexAny(raw+";", ";,")]))
	normalized, seenNames := "type", map[string]bool{}
	for _, match := range parameterPattern.FindAllStringSubmatch(";"+raw, -1) {
		name, parameter := strings.ToLower(match[1]), strings.TrimSpace(match[2])
		if name == "charset" { // a proxy joins repeated headers with a comma
			parameter, _, _ = strings.Cut(parameter, ",")
		}
		if len(parameter) < 2 || !strings.HasPrefix(parameter, `"`) || !strings.HasSuffix(parameter, `"`) {
			parameter = `"` + quoteEscaper.Replace(parameter) + `"`
		}
		if !seenNames[name] {
			normalized += ";" + name + "=" + parameter
		}
		seenNames[name] = true
	}
	_, parameters, _ = mime.ParseMediaType(normalized) // nil if it is still invalid
	return mediaType, parameters
}

// IsJSON reports whether mediaType, which has no parameters, declares one JSON value.
func IsJSON(mediaType string) bool {
	return mediaType == "application/json" || jsonTypePattern.MatchString(mediaType) // the pattern is slow
}

var jsonTypePattern = regexp.MustCompile(`(/|/x-|\+)json$|^application/x-amz-json-1\.\d$`)
