package workato

import (
	"slices"
	"strings"
)

func init() {
	registerProvider("workato_webhooks", provider{triggers: map[string]triggerTranslator{"new_event": translateWebhook}})
}

// findInText resolves a path in a part of a request or an XML document, whose text is converted to the declared type.
func findInText(requestPart string, path []string, declared *field) valuePath {
	return convertText(append([]string{requestPart, pathNonNil}, path...), declared)
}

// findRequestHeader resolves a path below the request's headers.
func (t *translation) findRequestHeader(path []string, declared *field) valuePath {
	if len(path) > 0 && isRemovedHeader(path[0]) {
		t.addNote("the endpoint removes the header %s, so it is nil; verify the caller with the endpoint's auth", path[0])
	}
	at := findHeader(path, declared)
	at.path = slices.Insert(at.path, 1, pathNonNil)
	return at
}

func isRemovedHeader(name string) bool {
	return slices.Contains([]string{"authorization", "proxy-authorization", "cookie", "x-api-key"}, listHeaderSpellings(name, nil)[0])
}

func translateWebhook(t *translation, s *step) (string, *node) {
	request := s.takeInput("request")
	payload, parameters := parseSchema(request.get("payload_schema")), parseSchema(request.get("query_params"))
	bodyType := request.get("webhook_type").text()
	s.output = func(path []string, _ bool) valuePath {
		requestPart, rest := strings.Join(path[:min(len(path), 1)], ""), path[min(len(path), 1):]
		wirePath, declared := payload.getWirePath(rest)
		switch {
		case requestPart == "headers":
			return t.findRequestHeader(rest, parseSchema(request.get("headers_schema")))
		case requestPart == "params" && parameters.at(rest...) != nil:
			wirePath, declared = parameters.getWirePath(rest)
			return findInText("query", wirePath, declared)
		case requestPart == "params" || requestPart == "payload" && bodyType == "get":
			return findInText("query", wirePath, declared)
		case requestPart == "payload" && bodyType == "form":
			return findInText("body", wirePath, declared)
		case requestPart == "payload" && (bodyType == "json" || bodyType == "" || len(rest) == 0):
			return findInJSON([]string{"body", pathNonNil}, rest, payload)
		}
		return t.reportMissingOutput(path)
	}
	return "webhook", mapping("path", slug(s.takeInput("webhook_suffix").text(), "-"), "auth", t.buildTokenAuth("WEBHOOK_TOKEN"),
		"delivery_id", `=trigger.headers["x-workato-dedup"]`)
}
