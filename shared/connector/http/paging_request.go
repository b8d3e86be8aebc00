package http

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// prepareRequest updates request for the next page.
func (p *pager) prepareRequest() error {
	if p.idempotencyKey != "" && p.pageCount > 0 {
		p.request.Header.Set(p.IdempotencyHeader, p.idempotencyKey+"-"+strconv.Itoa(p.pageCount+1))
	}
	switch {
	case p.Paging.isNumbered():
		return p.setParameter(value.Int(p.position))
	case p.cursor == nil:
		return nil
	case p.Paging.By == "link":
		p.request.URL, p.request.Query = string(p.cursor.(value.String)), nil
		return nil
	}
	return p.setParameter(p.cursor)
}

// setParameter puts parameter in the request. In JSON it keeps its type.
func (p *pager) setParameter(parameter value.Value) error {
	name := cmp.Or(p.Paging.Parameter, p.Paging.By)
	text, err := value.Text(parameter)
	if err != nil {
		return err
	}
	switch pageInputs := p.inputs; p.Paging.In {
	case "query":
		p.request.Query.Set(name, text)
	case "header":
		p.request.Header.Set(name, text)
	case "form":
		if p.Form == nil {
			return action.Errorf(action.TypeInput, "paging in form needs a form input")
		}
		pageInputs.Form = p.Form.Clone().Set(name, value.String(text))
		p.request.Body, err = pageInputs.body()
	case "json":
		updated, ok := replaceAtPath(p.JSON, name, parameter)
		if !ok || p.JSON == nil {
			return action.Errorf(action.TypeInput, "paging in json needs a json input with a record to hold %s; check paging.parameter", name)
		}
		pageInputs.JSON = updated
		p.request.Body, err = pageInputs.body()
	}
	return err
}

// replaceAtPath returns a copy of container with replacement at the dotted path, and creates
// absent records. A field whose name is the whole path takes precedence, as in web.Find.
func replaceAtPath(container value.Value, path string, replacement value.Value) (_ value.Value, ok bool) {
	if path == "" {
		return replacement, true
	}
	name, rest, _ := strings.Cut(path, ".")
	switch container := container.(type) {
	case nil, value.Marker:
		return replaceAtPath(value.NewRecord(), path, replacement)
	case *value.Record:
		if _, exists := container.Lookup(path); exists {
			name, rest = path, ""
		}
		field, ok := replaceAtPath(container.Get(name), rest, replacement)
		return container.Clone().Set(name, field), ok
	case value.List:
		index, err := strconv.Atoi(name)
		if err == nil && index >= 0 && index < len(container) {
			updated := slices.Clone(container)
			updated[index], ok = replaceAtPath(container[index], rest, replacement)
			return updated, ok
		}
	}
	return nil, false
}
