package workato

import (
	"regexp"
	"slices"
	"strings"
)

var (
	urlOrigin       = regexp.MustCompile(`^https?://[^/?#@]+`)
	endsInHost      = regexp.MustCompile(`^https?://[^/?#]*$`)
	manualURLEscape = regexp.MustCompile(`&?\.(encode_url|gsub\(\s*["'] ["']\s*,\s*["'](%20|\+)["']\s*\))$`)
	encodedQuery    = regexp.MustCompile(`\.(encode_www_form|to_param|to_query)$`)
	lastParameter   = regexp.MustCompile(`[?&]([^&=?]+)=([^&]*)$`)
	percentDecoder  = strings.NewReplacer("+", " ", "%20", " ", "%27", "'", "%22", `"`, "%24", "$", "%3D", "=", "%28", "(", "%29", ")")
)

func isPathSegment(before, after string) bool {
	return !strings.ContainsAny(before, "?#") && strings.HasSuffix(before, "/") && (after == "" || after[0] == '/' || after[0] == '?')
}

// translateURL translates a URL so that no datapill can leave its position in it, and returns its origin if that is constant.
// search is the dialect of the parameter q, or nil.
func (t *translation) translateURL(e expr, search *queryDialect) (url expr, origin string) {
	if origin = urlOrigin.FindString(getLeadingText(e.source())); strings.HasPrefix(e.source(), `"`+origin+"#{") {
		origin = ""
	}
	e = t.checkRequiredValues(e)
	// http.request encodes the values of text itself. isVerbatim says that one of them must not be encoded.
	isVerbatim := e.parts == nil
	asText := encodeValues(e, func(value expr, before, after string) expr {
		isVerbatim = isVerbatim || t.keepsURLSyntax(value, before) || endsInHost.MatchString(before)
		if t.keepsURLSyntax(value, before) {
			return value
		}
		t.addDifference("a datapill in a URL is percent-encoded, so it is one path segment or one parameter's value")
		if !strings.Contains(before, "?") && pathName.MatchString(value.source()) {
			t.addNote("%s is percent-encoded in the URL, so it cannot hold several path segments", value.source())
		}
		return t.prepareURLValue(value, before, after, search)
	})
	if !isVerbatim && !slices.ContainsFunc(e.parts, buildsText) {
		return asText, origin
	}
	url = encodeValues(e, t.newURLEncoder("", search))
	url.parts = nil
	return url, origin
}

var pathName = regexp.MustCompile(`(?i)(path|endpoint|uri|url|resource)\W*$`)

// newURLEncoder returns the encoder for a URL that a formula builds, or for its part that follows prefix.
func (t *translation) newURLEncoder(prefix string, search *queryDialect) valueEncoder {
	return func(value expr, before, after string) expr {
		before = prefix + before
		if t.keepsURLSyntax(value, before) {
			if !t.encodeVariable(value, t.newURLEncoder(before, search)) && before == "" && after != "" && !isConfiguration(value) {
				t.addNote("%s starts the URL, so it is not percent-encoded", value.source())
			}
			return value
		}
		value = t.prepareURLValue(value, before, after, search)
		switch {
		case isPathSegment(before, after) && !endsInHost.MatchString(before):
			return encodeWith(value, "encode_path_segment")
		case isPathSegment(before, "") && strings.HasPrefix(after, valueMark): // it is the whole segment if the next value is empty
			return encodeWith(value, "to_s", "then { |text| text.empty? ? text : text.encode_path_segment }")
		}
		return encodeWith(value, "to_s", "encode_url")
	}
}

// checkRequiredValues precedes the current step with one that fails if a required value of url is nil.
func (t *translation) checkRequiredValues(url expr) expr {
	if !url.keepsCode {
		return url
	}
	parts := slices.Clone(url.parts)
	for index, p := range parts {
		if p.isRequired {
			failure := mapping("fail", verbatim("The URL needs "+p.value.source()+", which is nil"))
			t.before = append(t.before, mapping("if", t.node(p.value.then(".nil?", kindBoolean).withProblemsOf(url)), "then", []*node{failure}))
			parts[index].isRequired = false
		}
	}
	return textOf(parts).withProblemsOf(url)
}

// buildsText says whether the value of p has literals of its own, which may be syntax.
func buildsText(p part) bool {
	if p.value == nil {
		return false
	}
	return strings.Trim(getLiterals(*p.value), valueMark) != "" || strings.Contains(p.value.source(), "join(")
}

// keepsURLSyntax says whether value is a base URL, an encoded query, a property that may hold several path segments,
// or a variable in which the recipe builds a part of the URL.
func (t *translation) keepsURLSyntax(value expr, before string) bool {
	if before == "" || encodedQuery.MatchString(value.source()) {
		return true
	}
	if strings.Contains(before, "?") {
		return strings.Contains(t.getVariableLiterals(value), "=") && (!lastParameter.MatchString(before) || strings.HasPrefix(t.getVariableLiterals(value), "&"))
	}
	return strings.ContainsAny(t.getVariableLiterals(value), "/?") || strings.HasPrefix(value.source(), "props") && isConfiguration(value)
}

// prepareURLValue removes the recipe's own percent-encoding, and escapes a value that is inside a search parameter.
func (t *translation) prepareURLValue(value expr, before, after string, search *queryDialect) expr {
	if isChain(value.source()) {
		value.code = manualURLEscape.ReplaceAllString(value.code, "")
	}
	match := lastParameter.FindStringSubmatch(before)
	if match == nil {
		return value
	}
	after, _, _ = strings.Cut(after, "&")
	encoded, _ := rewriteText(value, percentDecoder.Replace(match[2]), percentDecoder.Replace(after), t.newParameterEncoder(percentDecoder.Replace(match[1]), search))
	return expr{code: encoded, problem: value.problem}
}

var searchParameterName = regexp.MustCompile(`(?i)^(q|query|search|filter|where|jql|soql)$`)

// newParameterEncoder returns the encoder for the values in one query parameter. search is the dialect of q, or nil.
// In the search languages of other APIs, a backslash escapes a quote, except in OData's, which doubles it.
func (t *translation) newParameterEncoder(name string, search *queryDialect) valueEncoder {
	if name == "q" && search != nil {
		return t.newQueryEncoder(*search)
	}
	return func(value expr, before, after string) expr {
		switch {
		case name == "sysparm_query" && before+after == "":
			t.addNote("a formula or a datapill supplies a whole ServiceNow query")
		case name == "sysparm_query":
			return encodeWith(value, "to_servicenow")
		case name == "$filter" && strings.Count(before, "'")%2 == 1:
			return encodeWith(removeManualEscapes(value), "to_s", "quote")
		case !searchParameterName.MatchString(name):
		case isInsideString(before, '"'):
			return encodeWith(removeManualEscapes(value), "escape_json")
		case isInsideString(before, '\''):
			return encodeWith(removeManualEscapes(value), escapeSingleQuotes)
		}
		return value
	}
}

// escapeSingleQuotes is the call that puts a backslash before each single quote and backslash.
const escapeSingleQuotes = `to_s&.gsub(/['\\]/) { |mark| "\\" + mark }`

// encodeParameters applies newParameterEncoder to each entry of a record of query parameters.
func (t *translation) encodeParameters(parameters expr, search *queryDialect) expr {
	parameters.entries = slices.Clone(parameters.entries)
	for index, parameter := range parameters.entries {
		parameters.entries[index].value = encodeValues(parameter.value, t.newParameterEncoder(parameter.name, search))
	}
	return parameters
}

func encodeFormValue(value expr, before, after string) expr {
	if before == "" && after == "" || encodedQuery.MatchString(value.source()) {
		return value
	}
	value.code = manualURLEscape.ReplaceAllString(value.code, "")
	return encodeWith(value, "to_s", "encode_url")
}

var escapedAsJSON = regexp.MustCompile(`\.to_json\[1\.\.-2\]$`)

// encodeJSONValue is the valueEncoder for JSON text.
func (t *translation) encodeJSONValue(value expr, before, after string) expr {
	previous, next := strings.TrimSpace(before), strings.TrimSpace(after)
	if strings.Contains(t.getVariableLiterals(value), `"`) && !isInsideString(before, '"') {
		t.encodeVariable(value, t.encodeJSONValue)
	}
	switch {
	case previous == "" && next == "":
		t.encodeVariable(value, t.encodeJSONValue)
		return value
	case isInsideString(before, '"'):
		if escapedAsJSON.MatchString(value.source()) && isChain(value.source()) {
			return value
		}
		return encodeWith(removeManualEscapes(value), "escape_json")
	case strings.HasSuffix(value.source(), ".to_json") && isChain(value.source()):
		return value
	case strings.HasSuffix(previous, "[") && strings.HasPrefix(next, "]") && (value.kind == "" || value.kind == kindString):
		return encodeWith(value, `then { |items| "[#{items}]".from_json.to_json[1..-2] }`)
	case strings.HasSuffix(previous, ":") || isInsideJSONArray(previous):
		return encodeWith(value, "embed_json")
	}
	return t.allowFragment(value, "JSON", false, t.encodeJSONValue)
}

func isInsideJSONArray(text string) bool {
	var open []byte
	isInString := false
	for index := 0; index < len(text); index++ {
		switch character := text[index]; {
		case character == '\\':
			index++
		case character == '"':
			isInString = !isInString
		case isInString:
		case character == '[' || character == '{':
			open = append(open, character)
		case (character == ']' || character == '}') && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
	return len(open) > 0 && open[len(open)-1] == '['
}
