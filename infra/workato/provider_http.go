package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func init() {
	registerProvider("rest", provider{actions: map[string]actionTranslator{"make_request_v2": translateRequest}})
}

// customActionTarget says how a provider's custom actions use a built-in connector's connection.
type customActionTarget struct {
	connection *connectionType
	// origin is the connection's default. A request to another gets a connection of its own. It is empty if the user sets the host.
	origin string
	// pathPrefix is the part of Workato's base URL that the connection's lacks.
	pathPrefix string
	// search is the dialect of the parameter q, or nil.
	search *queryDialect
}

func (target *customActionTarget) getSearch() *queryDialect {
	if target == nil {
		return nil
	}
	return target.search
}

var credentialName = regexp.MustCompile(`(?i)^(proxy-)?authorization$|api[-_]?key|token$|secret`)

// translatePairs translates a list of names and values into a record. If separatesCredentials is set,
// it omits the credentials that are the same for every job, and returns their names.
func (t *translation) translatePairs(list data, separatesCredentials bool, nameKeys ...string) (record expr, credentialNames []string) {
	if list.text() != "" {
		var keys []string
		for _, key := range nameKeys {
			keys = append(keys, "pair["+quote(key)+"]")
		}
		return t.translateLeaf(list).orEmptyList().then(`.to_h { |pair| [`+strings.Join(keys, " || ")+`, pair["value"]] }`, kindObject), nil
	}
	pairs := t.translateItems(list, func(pair data) expr {
		var nameInput data
		for _, key := range nameKeys {
			nameInput = nameInput.or(pair.get(key))
		}
		name, input := t.translateLeaf(nameInput), pair.get("value")
		fixedName, _ := name.fixed()
		readsStep := slices.ContainsFunc(pillPattern.FindAllString(input.text(), -1), func(source string) bool { return parsePill(source).typ == "output" })
		switch {
		case name.absent() || input.empty():
			return expr{}
		case separatesCredentials && credentialName.MatchString(fixedName) && !readsStep && !strings.Contains(strings.ToLower(fixedName), "page"):
			credentialNames = append(credentialNames, fixedName)
			return expr{}
		}
		return listOf(name, t.translateLeaf(input))
	})
	record = recordOf()
	for _, pair := range pairs.items {
		name, isFixed := pair.items[0].fixed()
		if !isFixed || !record.field(name).isNil() {
			pairs.items, pairs.composite, pairs.code = nil, false, pairs.source()
			break
		}
		record.entries = append(record.entries, entry{name, pair.items[1]})
	}
	if !pairs.composite {
		return pairs.then(".group_by(&:first).transform_values { |pairs| pairs.one? ? pairs.first.last : pairs.map(&:last) }", kindObject), credentialNames
	}
	return record, credentialNames
}

// buildRequest starts the inputs of an http.request. target is nil for a plain http connection, to which a credential moves.
func (t *translation) buildRequest(target *customActionTarget, method, url, headerList, queryList data) *node {
	address := orEmpty(t.translateLeaf(url))
	if target != nil {
		address = addPathPrefix(address, target.pathPrefix)
	}
	address, origin := t.translateURL(address, target.getSearch())
	headers, secretHeaders := t.translatePairs(headerList, target == nil, "header", "name")
	query, secretParameters := t.translatePairs(queryList, target == nil, "param", "name")
	inputs := mapping()
	switch {
	case strings.HasSuffix(address.source(), "response_url"): // Slack's, which needs no credentials
	case target != nil:
		put(inputs, "connection", t.connectToOrigin(target, origin).name)
	case !t.findAccount(t.current.provider).empty() || t.current.provider != "rest" || len(secretHeaders)+len(secretParameters) > 0:
		c := t.connect(httpConnection, origin)
		for _, name := range secretHeaders {
			c.secrets[[2]string{"headers", name}] = true
		}
		for _, name := range secretParameters {
			c.secrets[[2]string{"query", name}] = true
		}
		put(inputs, "connection", c.name)
	}
	verb := t.translateLeaf(method)
	if name, isFixed := verb.fixed(); isFixed && !strings.EqualFold(name, "GET") {
		put(inputs, "method", strings.ToUpper(name))
	} else if !isFixed && !verb.absent() {
		put(inputs, "method", t.node(verb.then(".upcase", kindString)))
	}
	return put(inputs, "url", t.node(address), "query", omitEmpty(t.node(t.encodeParameters(query, nil))), "headers", omitEmpty(t.node(headers)))
}

func (t *translation) connectToOrigin(target *customActionTarget, origin string) *connection {
	if origin == "" || target.origin == "" || origin == target.origin {
		return t.connect(target.connection, "")
	}
	t.addNote("the request goes to %s, so it has a connection of its own; check that connection's scopes", origin)
	return t.connect(target.connection, origin)
}

// addPathPrefix puts prefix before a relative URL that lacks it.
func addPathPrefix(url expr, prefix string) expr {
	leading := getLeadingText(url.source())
	firstSegment, _, _ := strings.Cut(strings.TrimPrefix(prefix, "/"), "/")
	if prefix == "" || leading == "" || urlOrigin.MatchString(leading) || strings.HasPrefix(strings.TrimPrefix(leading, "/"), firstSegment+"/") || strings.HasPrefix(leading, "/upload/") {
		return url
	}
	if !strings.HasPrefix(leading, "/") {
		prefix += "/"
	}
	if url.parts != nil {
		return textOf(append([]part{{text: prefix}}, url.parts...))
	}
	return expr{code: url.code[:1] + prefix + url.code[1:], kind: kindString, problem: url.problem}
}

var contentTypes = expandNames(map[string]string{
	"json": "application/json", "urlencoded form": "application/x-www-form-urlencoded", "xml": "application/xml",
	"text raw rawdata": "text/plain", "multipart": "multipart/form-data", "binary": "application/octet-stream",
})

// putBody adds a body of contentType, which may be one of Workato's short names.
func (t *translation) putBody(inputs *node, contentType string, body expr) {
	if body.absent() || body.composite && len(body.entries)+len(body.items) == 0 {
		return
	}
	contentType = cmp.Or(contentTypes[contentType], contentType, "application/json")
	key := map[string]string{"application/json": "json", "application/x-www-form-urlencoded": "form", "multipart/form-data": "multipart"}[contentType]
	if key != "" && (body.composite || body.kind == kindObject || body.kind == kindArray) {
		put(inputs, key, t.node(body))
		return
	}
	if child(inputs, "headers") == nil {
		put(inputs, "headers", mapping())
	}
	headers := child(inputs, "headers")
	index := slices.IndexFunc(headers.Content, func(n *node) bool { return strings.EqualFold(n.Value, "Content-Type") })
	switch {
	case index >= 0 && index%2 == 0:
		contentType = headers.Content[index+1].Value
	case strings.HasPrefix(headers.Value, "="):
		headers.Value = fmt.Sprintf("={%q => %s}.merge(%s)", "Content-Type", quote(contentType), headers.Value[1:])
	default:
		put(headers, "Content-Type", contentType)
	}
	leading := strings.TrimSpace(getLeadingText(body.source()))
	switch {
	case strings.Contains(contentType, "json") || strings.HasPrefix(leading, "{") && strings.Contains(leading, `"`):
		body = encodeValues(body, t.encodeJSONValue)
	case strings.Contains(contentType, "urlencoded"):
		body = encodeValues(body, encodeFormValue)
	}
	put(inputs, "body", t.node(body))
}

// translateBody translates a request's body, which is fields, text or a file.
func (t *translation) translateBody(body data, schema *field) expr {
	if body.text() != "" {
		return t.translateContent(body)
	}
	return t.value(body, shape{schema: schema, wire: true})
}

func translateRequest(t *translation, s *step) []*node {
	request, response := s.takeInput("request"), s.takeInput("response")
	t.reportUnknownKeys(request, "request", "method url content_type headers parameters body request_body_schema")
	inputs := t.buildRequest(nil, request.get("method"), request.get("url"), request.get("headers"), request.get("parameters"))
	t.putBody(inputs, t.requireConstant(request.get("content_type"), "content_type"), t.translateBody(request.get("body"), parseSchema(request.get("request_body_schema"))))
	outputType := response.get("output_type").text()
	isBinary := strings.Contains(outputType, "bin") || outputType == "rawdata"
	if isBinary {
		put(inputs, "response", "file")
	} else if outputType == "rawdatatxt" {
		put(inputs, "response", "text")
	}
	if encoding := response.get("expected_encoding").text(); !isBinary && !strings.EqualFold(encoding, "UTF-8") {
		put(inputs, "encoding", encoding)
	}
	if t.requireFlag(response.get("ignore_http_errors"), "ignore_http_errors", false) {
		put(inputs, "allow_status", "=(400..599).to_a")
	}
	if s.takeInput("disable_retries").yes() {
		put(inputs, "attempts", 1)
	}
	s.takeInput("wait_for_response", "enable_streaming")
	steps := t.buildAction("http.request", inputs)
	if seconds := s.takeInput("completion_threshold_seconds").number(); seconds > 120 {
		const maxSeconds = 890
		put(steps[0], "timeout", fmt.Sprintf("%ds", min(seconds, maxSeconds)))
		if seconds > maxSeconds {
			t.addNote("the request waited %d seconds in Workato, and can wait %d", seconds, maxSeconds)
		}
	}
	bodySchema := cmp.Or(s.schema.at("response"), parseSchema(response.get("response_schema")))
	s.output = func(path []string, _ bool) valuePath {
		switch name := strings.Join(path, "."); {
		case name == "status_code":
			return valuePath{path: []string{"status"}, kind: kindInteger}
		case name == "body" && isBinary:
			return valuePath{path: path, kind: kindBinaryFile}
		case name == "body" && outputType == "rawdatatxt":
			return valuePath{path: path, kind: kindString}
		case name == "body":
			return valuePath{path: []string{"body", pathCall + "to_json"}, kind: kindString}
		case len(path) > 0 && path[0] == "headers":
			return findHeader(path[1:], cmp.Or(s.schema.at("headers"), parseSchema(response.get("headers_schema"))))
		case len(path) > 0 && path[0] == "response" && outputType != "xml":
			return findInJSON([]string{"body"}, path[1:], bodySchema)
		}
		return t.reportMissingOutput(path)
	}
	return steps
}

// findHeader resolves a path below headers. Workato writes - as _ in a name, so such a name is read in both spellings.
func findHeader(path []string, declared *field) valuePath {
	if len(path) == 0 {
		return valuePath{path: []string{"headers"}, kind: kindObject}
	}
	spellings := listHeaderSpellings(path[0], declared.at(path[0]))
	at := valuePath{path: []string{"headers", spellings[0]}, kind: kindString}
	if len(spellings) > 1 {
		at.samplePath = at.path
		at.path = []string{"headers", pathCall + fmt.Sprintf("values_at(%s, %s)", quote(spellings[0]), quote(spellings[1])), pathCall + "compact", pathCall + "first"}
	}
	return at
}

func listHeaderSpellings(name string, declared *field) []string {
	if declared != nil && declared.wire != "" {
		name = declared.wire
	}
	name = strings.ToLower(name)
	return slices.Compact([]string{strings.ReplaceAll(name, "_", "-"), name})
}

// downloadPath matches the paths at which APIs serve files, which need not be text.
var downloadPath = regexp.MustCompile(`alt=media|/export\b|/download\b|/content\b|/VersionData\b|/Body\b|\$value`)

// translateCustomAction translates a raw request that uses an application's connection.
func translateCustomAction(t *translation, s *step) []*node {
	var target *customActionTarget
	if p := providers[s.provider]; p != nil {
		target = p.customAction
	}
	verb, arguments := s.takeInput("verb"), s.takeInput("input")
	inputs := t.buildRequest(target, verb, s.takeInput("path"), s.takeInput("request_headers"), data{})
	body, requestType := t.translateBody(arguments.get("data"), parseSchema(arguments.get("schema"))), t.takeConstant("request_type")
	if strings.EqualFold(verb.text(), "get") || strings.EqualFold(verb.text(), "delete") && body.kind != kindString {
		put(inputs, "query", omitEmpty(t.node(t.encodeParameters(body, target.getSearch()))))
	} else {
		t.putBody(inputs, requestType, body)
	}
	isRaw := strings.HasPrefix(s.takeInput("response_type").text(), "raw")
	rawKind := kindString
	if isRaw && downloadPath.MatchString(s.takeInput("path").text()) {
		rawKind = kindFile
		put(inputs, "response", "file")
	} else if isRaw {
		put(inputs, "response", "text")
	}
	steps := t.buildAction("http.request", inputs)
	headerSchema, bodySchema := parseSchema(s.takeInput("response_headers")), parseSchema(s.takeInput("output"))
	isWrapped := len(headerSchema.fields) > 0 || s.schema.at("body") != nil && bodySchema.at("body") == nil && len(bodySchema.fields) > 0
	if isWrapped && s.schema.at("body") != nil {
		bodySchema = s.schema.at("body")
	} else if !isWrapped && len(s.schema.fields) > 0 {
		bodySchema = s.schema
	}
	s.output = func(path []string, _ bool) valuePath {
		switch first := strings.Join(path[:min(len(path), 1)], ""); {
		case first == "response_headers" || first == "headers" && (isWrapped || isRaw):
			return findHeader(path[1:], headerSchema)
		case isRaw && len(path) <= 1:
			return valuePath{path: []string{"body"}, kind: rawKind}
		case isRaw:
			return t.reportMissingOutput(path)
		case isWrapped && first == "body":
			path = path[1:]
		case isWrapped && first == "status_code":
			return valuePath{path: []string{"status"}, kind: kindInteger}
		case isWrapped && bodySchema.at(first) == nil:
			return t.reportMissingOutput(path)
		}
		return findInJSON([]string{"body"}, path, bodySchema)
	}
	return steps
}
