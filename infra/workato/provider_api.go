package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func init() {
	registerProvider("workato_api_platform", provider{
		actions:  map[string]actionTranslator{"return_response": translateResponse},
		triggers: map[string]triggerTranslator{"receive_request": translateAPI},
	})
}

var (
	versionSuffix = regexp.MustCompile(`-v\d[\d.]*$`)
	notInPath     = regexp.MustCompile(`[^\w.~/-]+`)
)

// findEndpoint returns the settings of the recipe's endpoint, and the name of its collection's token.
func (t *translation) findEndpoint() (settings *node, secretName string) {
	endpoints := t.endpoints[t.asset]
	if len(endpoints) == 0 {
		t.addDifference("an API recipe whose endpoint is not in the export answers at its own name")
		return mapping(), "API_TOKEN"
	}
	for _, other := range endpoints[1:] {
		t.addNote("it also answered %s %s; a recipe has one path", other.get("method").text(), other.get("path").text())
	}
	endpoint := endpoints[0]
	path, secretName := strings.Trim(endpoint.get("path").text(), "/"), "API_TOKEN"
	if group := t.export.find("api_group", endpoint.get("api_group_id"), endpoint); group != nil {
		prefix := cmp.Or(strings.Trim(group.get("handle").text(), "/"), slug(group.title(), "-"))
		secretName = strings.ToUpper(slug("api "+prefix+" token", "_"))
		if version := strings.Trim(group.get("version").text(), " /"); version != "" && !versionSuffix.MatchString(prefix) {
			prefix += "-v" + strings.TrimPrefix(version, "v")
		}
		path = strings.TrimSuffix(notInPath.ReplaceAllString(prefix, "-")+"/"+path, "/")
	}
	settings = mapping("path", path, "method", strings.ToUpper(endpoint.get("method").text()))
	if seconds := endpoint.get("recipe_timeout").number(); seconds > 0 && seconds != 30 {
		put(settings, "timeout", fmt.Sprintf("%ds", seconds))
	}
	if endpoint.get("use_cache").yes() {
		t.addDifference("an API's responses are not cached")
	}
	if !endpoint.get("validation_formula").empty() {
		t.addNote("the endpoint's validation formula is not imported: %s", endpoint.get("validation_formula").text())
	}
	return settings, secretName
}

func translateAPI(t *translation, s *step) (string, *node) {
	request := s.takeInput("request")
	s.takeInput("response")
	settings, secretName := t.findEndpoint()
	route, method := getScalar(settings, "path"), getScalar(settings, "method")
	schema, headers := parseSchema(request.get("schema")), parseSchema(request.get("headers"))
	isInPath := func(name string) bool { return strings.Contains(route, "{"+name+"}") }
	isInQuery := method == "GET" || method == "DELETE"
	body := &field{kind: kindObject, fields: slices.DeleteFunc(slices.Clone(schema.fields), func(f *field) bool { return isInPath(f.name) })}
	if s.readFields["jwt_payload"] {
		put(settings, "auth", t.buildJWTAuth())
	} else {
		put(settings, "auth", t.buildTokenAuth(secretName))
	}
	if isInQuery {
		put(settings, "query_schema", omitEmpty(declareQuery(body)))
	} else if !wrapsList(body) {
		put(settings, "schema", omitEmpty(declareBody(body, true)))
	}
	t.requireHeaders(headers)
	s.output = func(path []string, _ bool) valuePath {
		if len(path) > 1 && path[0] == "context" {
			path = path[1:]
		}
		requestPart, rest := strings.Join(path[:min(len(path), 1)], ""), path[min(len(path), 1):]
		wirePath, declared := schema.getWirePath(rest)
		switch {
		case requestPart == "headers":
			return t.findRequestHeader(rest, headers)
		case requestPart == "jwt_payload":
			s.readFields[requestPart] = true
			return valuePath{path: append([]string{"claims", pathNonNil}, rest...)}
		case requestPart != "request" && requestPart != "path_params":
			return t.reportMissingOutput(path)
		case len(rest) == 1 && isInPath(rest[0]):
			return findInText("path", rest, cmp.Or(parseSchema(request.get("path_params")).at(rest...), declared))
		case isInQuery || requestPart == "path_params":
			return findInText("query", wirePath, declared)
		case wrapsList(body) || len(rest) > 1: // the trigger's schema converts only the first level
			return findInJSON([]string{"body", pathNonNil}, rest, schema)
		}
		return valuePath{path: append([]string{"body", pathNonNil}, wirePath...), kind: declared.typ(), schema: declared}
	}
	for _, f := range body.fields {
		if !f.fallback.empty() {
			t.addNote("the default of the request's field %s is not applied", f.name)
		}
	}
	return "api", settings
}

func (t *translation) buildJWTAuth() *node {
	t.addDifference("an API that reads JWT claims verifies its callers' tokens by the properties jwt_jwks_url, jwt_issuer and jwt_audience")
	settings := mapping()
	for _, setting := range [][2]string{{"jwks_url", "https://login.example.com/.well-known/jwks.json"}, {"issuer", "https://login.example.com/"}, {"audience", "example"}} {
		t.addProperty("jwt_"+setting[0], data{}).placeholder = setting[1]
		put(settings, setting[0], "="+t.property("jwt_"+setting[0], data{}).replacement.code)
	}
	return mapping("jwt", settings)
}

func (f *field) getDeclaredName() string {
	if f.required && f.fallback.empty() {
		return cmp.Or(f.wire, f.name)
	}
	return cmp.Or(f.wire, f.name) + "?"
}

// declareQuery declares the parameters that are required or lists. They stay text, which datapills convert.
func declareQuery(parameters *field) *node {
	declaration := mapping()
	for _, f := range parameters.fields {
		if f.itemKind != "" {
			put(declaration, f.getDeclaredName(), []string{"string"})
		} else if f.required && typeNames[f.kind] != "" {
			put(declaration, f.getDeclaredName(), "string")
		}
	}
	return declaration
}

// declareBody declares a request's fields. A nested record is declared only for its required fields, and not typed.
func declareBody(record *field, isTopLevel bool) *node {
	declaration := mapping()
	for _, f := range record.fields {
		typ := text("any")
		switch {
		case f.hasRequiredField() && f.kind == kindArray && !wrapsList(f):
			typ = child(mapping("list", []*node{declareBody(f, false)}), "list")
		case f.hasRequiredField() && f.kind == kindObject:
			typ = declareBody(f, false)
		case isTopLevel:
			typ = f.declaration(0, true)
		}
		put(declaration, f.getDeclaredName(), typ)
	}
	return declaration
}

func (f *field) hasRequiredField() bool {
	return slices.ContainsFunc(f.fields, func(inner *field) bool { return inner.required || inner.hasRequiredField() })
}

// requireHeaders starts the recipe with a step for each required header, which rejects a request that lacks it.
func (t *translation) requireHeaders(headers *field) {
	for _, f := range headers.fields {
		if !f.required || isRemovedHeader(f.name) {
			continue
		}
		at := t.findRequestHeader([]string{f.name}, headers)
		t.recordRead(t.root, at, nil)
		message := "The header " + listHeaderSpellings(f.name, f)[0] + " is required"
		t.startSteps = append(t.startSteps, mapping("if", "="+followPath("trigger", true, at.path).code+".blank?", "then", []*node{
			mapping("respond", mapping("status", 400, "body", mapping("error", verbatim(message)))), mapping("fail", verbatim(message)),
		}))
	}
}

func translateResponse(t *translation, s *step) []*node {
	status, schema := s.takeInput("http_status_code"), s.typed("response")
	for _, declared := range t.root.get("input", "response", "responses").items() {
		if schema == nil && declared.get("http_status_code").text() == status.text() {
			schema = parseSchema(declared.get("body_schema"))
		}
	}
	reply := mapping()
	if status.text() != "200" {
		put(reply, "status", t.input(kindInteger, "http_status_code"))
	}
	put(reply, "headers", omitEmpty(t.node(t.fields(s.takeInput("headers", "response_headers"), shape{}))))
	body, end := t.value(s.takeInput("response"), shape{schema: schema, wire: true}), mapping("stop", true)
	isRecord := body.composite && body.kind == kindObject
	if contentType := t.root.get("input", "response", "content_type").text(); contentType == "" || contentType == "json" {
		body = encodeValues(body, t.encodeJSONValue)
	}
	steps, body := t.storeResult(body, "response")
	if isRecord {
		end = mapping("return", t.node(body))
	} else {
		put(reply, "body", t.node(body))
	}
	if omitEmpty(reply) != nil {
		steps = append(steps, mapping("respond", reply))
	}
	return append(steps, end)
}
