package workato

import (
	"slices"
	"strings"
)

var serviceNowConnection = &connectionType{kind: "servicenow", buildSettings: func(_ *connection, secret secretReference) *node {
	return mapping("instance", "example", "username", "example", "password", secret("password"))
}}

func init() {
	registerProvider("service_now", provider{
		connection: serviceNowConnection, customAction: &customActionTarget{connection: serviceNowConnection},
		actions: map[string]actionTranslator{
			"create_object update_object": translateServiceNowWrite, "search_objects search_objects_v2 search_using_query": translateServiceNowSearch,
		},
		triggers: map[string]triggerTranslator{"updated_object updated_object_webhook": translateServiceNowPoll},
	})
}

// takeServiceNowTable translates a table's name, which is NAME~LABEL if it was picked.
func (t *translation) takeServiceNowTable() *node {
	table := t.takeValue("table")
	if picked, isFixed := table.fixed(); isFixed {
		name, _, _ := strings.Cut(picked, "~")
		return verbatim(name)
	}
	return t.node(table)
}

// findInServiceNowRecord resolves a path in the record at prefix, each of whose fields is text.
func findInServiceNowRecord(prefix, path []string, record *field) valuePath {
	if len(path) == 2 && path[1] == "value" { // a reference, which the connector gives as its id
		return valuePath{path: append(prefix, path[0]), kind: kindString}
	}
	if len(path) == 0 {
		return valuePath{path: prefix, kind: kindObject}
	}
	return convertText(slices.Concat(prefix, path), record.at(path...))
}

func translateServiceNowWrite(t *translation, s *step) []*node {
	kind, inputs := "servicenow.create_record", t.buildInputs("table", t.takeServiceNowTable())
	row := s.takeInput("row")
	fields := t.fields(row, shape{schema: s.typed("row"), write: true, rename: func(name string) string {
		if name == "sys_id" && s.operation == "update_object" {
			return ""
		}
		return name
	}})
	if s.operation == "update_object" {
		kind = "servicenow.update_record"
		put(inputs, "id", t.node(t.translateLeaf(s.takeInput("sys_id", "id").or(row.get("sys_id")))))
	}
	steps := t.buildAction(kind, put(inputs, "fields", t.node(fields)))
	s.output = func(path []string, _ bool) valuePath { return findInServiceNowRecord(nil, path, s.schema) }
	return steps
}

func translateServiceNowSearch(t *translation, s *step) []*node {
	inputs, query := t.buildInputs("table", t.takeServiceNowTable()), joinText(t.takeValue("query", "sysparm_query"))
	for name, d := range s.takeInput("row", "search_fields").entries() {
		if value := t.translateLeaf(d); !value.absent() {
			if query.joinLiterals() != "" {
				query = joinText(query, "^")
			}
			query = joinText(query, name+"=", value)
		}
	}
	if literal := query.joinLiterals(); literal == "" || strings.HasPrefix(literal, valueMark) {
		return t.markTodo("its query is empty, or a formula or a datapill supplies its syntax")
	}
	list, limit := []string{"records", pathNonNil}, t.takeConstant("limit", "sysparm_limit")
	if limit != "" {
		list = append(list, pathCall+"first("+limit+")", pathNonNil)
	}
	steps := t.buildAction("servicenow.search_records", put(inputs, "query", t.node(query)))
	s.output = func(path []string, _ bool) valuePath {
		switch {
		case len(path) == 0 || len(path) > 1 && !strings.HasPrefix(path[1], "\x00") || len(path) == 1 && s.schema.at(path[0]).typ() != kindArray:
			return t.reportMissingOutput(path)
		case len(path) <= 2:
			return valuePath{path: slices.Concat(list, path[1:])}
		}
		return findInServiceNowRecord(slices.Concat(list, path[1:2]), path[2:], s.schema.at(path[0]))
	}
	return steps
}

func translateServiceNowPoll(t *translation, s *step) (string, *node) {
	s.output = func(path []string, _ bool) valuePath {
		return findInServiceNowRecord([]string{"item", pathNonNil}, path, s.schema)
	}
	return "servicenow.changed_records", t.addPollSettings(t.buildInputs("table", t.takeServiceNowTable(), "query", t.takeConstant("query")), false)
}
