package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/value"
)

var (
	supportedMethods = []string{"get", "post", "put", "patch", "delete", "head", "options"}
	allMethods       = append([]string{"trace", "query"}, supportedMethods...)
)

// operation is one method of one path.
type operation struct {
	method, path string
	// pathItem and definition are the document's objects for the path and for the method.
	pathItem, definition value.Value
	// name is the action's name, without the connector's.
	name string
}

func (o *operation) String() string { return strings.ToUpper(o.method) + " " + o.path }

// listOperations returns every operation of the document, each with a unique name.
func (c *converter) listOperations() (operations []*operation) {
	for _, section := range []string{"paths", "x-ms-paths"} {
		for path, reference := range getRecord(c.document.root, section).All() {
			if strings.HasPrefix(path, "x-") {
				continue
			}
			pathItem, err := c.document.resolve(reference)
			if err != nil {
				c.report.Skipped = append(c.report.Skipped, Skipped{Operation: path, Reason: err.Error()})
				c.report.OperationCount++
			}
			for method, definition := range getRecord(pathItem).All() {
				if slices.Contains(allMethods, strings.ToLower(method)) {
					operations = append(operations, &operation{method: strings.ToLower(method), path: path, pathItem: pathItem, definition: definition})
				}
			}
		}
	}
	assignNames(operations)
	return operations
}

// assignNames gives the first operation with each id that id, before any name is derived from a path or numbered.
func assignNames(operations []*operation) {
	const maxNameLength = 200
	names := nameSet{}
	for _, current := range operations {
		if id := toSnakeCase(getText(current.definition, "operationId")); id != "" && len(id) <= maxNameLength && !names[id] {
			current.name = names.allocate(id)
		}
	}
	for _, current := range operations {
		if current.name == "" {
			name := cmp.Or(toSnakeCase(getText(current.definition, "operationId")), toSnakeCase(current.method+" "+current.path))
			current.name = names.allocate(name[:min(len(name), maxNameLength)])
		}
	}
}

// matches reports whether pattern matches the operation's name, id, path or one of its tags.
func (o *operation) matches(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(append(listTexts(o.definition, "tags"), o.name, o.path, getText(o.definition, "operationId")), pattern.MatchString)
}

// actionDraft is an action, before it is written as YAML.
type actionDraft struct {
	operation *operation
	inputs    []inputDraft
	// url and the values of query and headers may have formulas.
	url, urlSeparator      string
	query, headers, styles []entry
	// bodyKey is the key of the request that carries the input `body`, or empty.
	bodyKey       string
	responseShape *shape
	// hasOtherMedia is set if a successful response may not be JSON.
	hasOtherMedia bool
}

type inputDraft struct {
	name, help, defaultValue string
	shape                    *shape
	isRequired               bool
}

type entry struct{ key, value string }

func (c *converter) convertOperation(current *operation) (*actionDraft, error) {
	if !slices.Contains(supportedMethods, current.method) {
		return nil, fmt.Errorf("the method %s is not supported", strings.ToUpper(current.method))
	}
	definition, err := c.document.resolve(current.definition)
	if err != nil {
		return nil, err
	}
	if getRecord(definition) == nil {
		return nil, errors.New("the operation is not a mapping")
	}
	current.definition = definition
	draft, parameters := &actionDraft{operation: current}, c.listParameters(current)
	if err := c.addParameters(draft, parameters); err != nil {
		return nil, err
	}
	c.addBody(draft, parameters)
	draft.responseShape = c.convertResponses(getRecord(definition, "responses"))
	// Google's methods give a file's content for alt=media.
	draft.hasOtherMedia = c.producesOtherMedia(definition) || strings.Contains(c.baseURL, ".googleapis.com") && current.method == "get"
	if server := c.findServer(current); server != c.baseURL && server != "" {
		c.warn(fmt.Sprintf("some operations are served at %s, and need a connection with that base_url", server))
	}
	return draft, nil
}

// producesOtherMedia reports whether the operation has a successful response with a media type that is not JSON.
func (c *converter) producesOtherMedia(definition value.Value) bool {
	mediaTypes := listTexts(definition, "produces")
	if len(mediaTypes) == 0 {
		mediaTypes = listTexts(c.document.root, "produces")
	}
	for status, reference := range getRecord(definition, "responses").All() {
		if strings.HasPrefix(status, "2") || status == "default" {
			response, _ := c.document.resolve(reference) // convertResponses reports the error
			mediaTypes = append(mediaTypes, getRecord(response, "content").Names()...)
		}
	}
	return slices.ContainsFunc(mediaTypes, func(mediaType string) bool { return !httpcontent.IsJSON(stripMediaParameters(mediaType)) })
}

// convertResponses returns the shape that covers the JSON bodies of the successful responses.
func (c *converter) convertResponses(responses *value.Record) *shape {
	var successes, schemas value.List
	for status, response := range responses.All() {
		if strings.HasPrefix(status, "2") {
			successes = append(successes, response)
		}
	}
	if len(successes) == 0 {
		successes = value.List{responses.Get("default")}
	}
	for _, reference := range successes {
		response, err := c.document.resolve(reference)
		if err != nil {
			c.warn(err.Error() + "; its type is any")
			return nil
		}
		schema := getField(response, "schema")
		if mediaType := selectMediaType(getRecord(response, "content").Names()); isJSONType(mediaType) {
			schema = getField(response, "content", mediaType, "schema")
		}
		if schema != nil {
			schemas = append(schemas, schema)
		}
	}
	// A scalar's type depends on the Content-Type that the service sends.
	if union := c.schemas.convertAlternatives(schemas, 0); union != nil && union.scalar == "" {
		return union
	}
	return nil
}
