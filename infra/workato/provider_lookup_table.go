package workato

import (
	"slices"
	"strings"
)

func init() {
	registerProvider("lookup_table", provider{actions: map[string]actionTranslator{
		"get_entry search_entries get_entries add_entry add_batch_of_entries update_entry delete_entry delete_entries truncate": (*translation).lookupAction,
	}})
}

// translateCriteria translates a lookup step's parameters, of which a nil one is ignored and a list matches any of its items.
// With needsCriterion, no row matches if all of them are nil.
func (t *translation) translateCriteria(tb *table, needsCriterion bool) expr {
	criteria := t.fields(t.current.takeInput("parameters"), shape{rename: tb.column})
	if !criteria.composite {
		t.markTodo("its criteria are a formula, whose columns must be renamed")
	}
	hasConstant, optional := false, recordOf()
	for index, criterion := range criteria.entries {
		value := criterion.value
		if value.kind == kindBoolean || isTime(value.kind) {
			value = value.as(kindString)
		}
		hasConstant = hasConstant || value.parts != nil || value.isScalar() || value.composite
		criteria.entries[index].value, optional = value.replaceMarks(), optional.with(criterion.name, value.replaceMarks().skipIfNil())
	}
	if hasConstant || !needsCriterion {
		return optional
	}
	t.addDifference("a lookup table's get or delete whose criteria are all nil matches no row")
	if len(criteria.entries) == 0 {
		return buildRecord(tb.column("col1"), listOf())
	}
	first := criteria.entries[0]
	if len(criteria.entries) == 1 {
		return buildRecord(first.name, formatCode("", "%s || []", first.value))
	}
	return formatCode(kindObject, "%s.compact.presence || %s", criteria, buildRecord(first.name, listOf()))
}

// entries is the output of a step that finds a lookup table's rows. If a formula
// or a step is given them whole, they are put in Workato's shape first.
func (t *translation) entries(tb *table, made []*node, from, to string) []*node {
	s, rows := t.current, t.rowOutput(tb, from, to)
	if s.isReadWhole {
		columns := recordOf()
		for _, f := range tb.columns.fields {
			if f.required {
				columns.entries = append(columns.entries, entry{f.name, expr{code: "row" + fieldOf(f.label, true)}})
			}
		}
		tb.hasID = true
		shaped := recordOf(entry{"id", expr{code: "row." + idColumn}}, entry{"entry", columns})
		method := map[bool]string{true: ".row&.then", false: ".rows.map"}[from == ""]
		made = append(made, t.storeOutput(expr{code: s.id + method + " { |row| " + shaped.source() + " }"}, from, "")...)
	}
	held := s.output
	s.output = func(path []string, readsWhole bool) valuePath {
		at, last := rows(slices.Clone(path), readsWhole), strings.Join(path[max(len(path)-1, 0):], "")
		if !s.isReadWhole {
			s.isReadWhole = readsWhole && slices.Contains([]string{"", "entries", "entry", pathItem}, last)
			return at
		}
		inShape := held(path, readsWhole)
		inShape.kind = at.kind
		return inShape
	}
	return made
}

// rowOutput reads a row, or rows, under one of Workato's names. A lookup table's columns are under entry.
func (t *translation) rowOutput(tb *table, from, to string) output {
	rename := t.mapOutput(from, to)
	return func(path []string, readsWhole bool) valuePath {
		kind := ""
		if last := len(path) - 1; last >= 0 && path[last] == "id" && tb.columns.at("id") == nil {
			path[last], tb.hasID = idColumn, true
		} else if last > 0 && path[last] != "entry" && !strings.HasPrefix(path[last], "\x00") {
			label := tb.column(path[last])
			i := slices.IndexFunc(tb.columns.fields, func(f *field) bool { return f.label == label })
			path[last], kind = label, tb.columns.fields[i].kind
		}
		if i := slices.Index(path, "entry"); i >= 0 {
			path = slices.Delete(path, i, i+1)
		}
		at := rename(path, readsWhole)
		at.kind = kind
		return at
	}
}

// addRow writes one row, and keeps it if a later step reads it.
func (t *translation) buildRowWrite(tb *table, action string, row expr, from string) []*node {
	s := t.current
	if !s.read {
		return t.buildAction(action, mapping("table", tb.name, "rows", t.node(row)))
	}
	made := t.storeOutput(row)
	s.output = inVariable(s.variables[""], t.rowOutput(tb, from, ""))
	return append(made, mapping(action, mapping("table", tb.name, "rows", "=vars."+s.variables[""])))
}

func (t *translation) lookupAction(s *step) []*node {
	tb := t.table("lookup_table", s.takeInput("lookup_table_id"))
	in := mapping("table", tb.name)
	where := func() *node {
		return put(in, "where", omitEmpty(t.node(t.translateCriteria(tb, s.operation != "search_entries"))))
	}
	byID := func() *node {
		return t.buildIDFilter(tb, "id")
	}
	var made []*node
	switch s.operation {
	case "get_entry":
		return t.entries(tb, t.buildAction("table.get", put(where(), "required", true)), "", "row!")
	case "get_entries":
		return t.entries(tb, t.buildAction("table.search", in), "entries", "rows!")
	case "search_entries":
		return t.entries(tb, t.buildAction("table.search", where()), "entries", "rows!")
	case "add_entry":
		return t.buildRowWrite(tb, "table.add", t.buildNewRow(tb, s.takeInput("parameters")), "")
	case "add_batch_of_entries":
		entries, rows := s.takeInput("entries"), listOf()
		if source := entries.get(sourceKey); !source.empty() {
			rows = t.mapOver(source, func() expr { return t.buildNewRow(tb, entries.get("parameters")) })
		} else if entries.text() != "" {
			return t.markTodo("its entries are a formula, whose columns must be renamed")
		} else if !entries.isList() {
			rows = t.buildNewRow(tb, entries.get("parameters"))
		}
		for _, each := range entries.items() {
			rows.items = append(rows.items, t.buildNewRow(tb, each.get("parameters")))
		}
		return t.buildAction("table.add", put(in, "rows", t.node(rows)), "count", "count")
	case "update_entry":
		put(in, "where", byID(), "required", !s.takeInput("ignore_not_found").yes(), "set", t.node(t.translateChanges(tb, s.takeInput("parameters"))))
		if !s.read {
			return t.buildAction("table.update", in)
		}
		made = append([]*node{mapping("table.update", in)}, t.buildAction("table.get", mapping("table", tb.name, "where", byID()))...)
		return t.entries(tb, made, "", "row")
	case "delete_entry":
		if made = t.buildAction("table.delete", put(in, "where", byID())); !s.takeInput("ignore_not_found").yes() {
			made = append(made, mapping("if", "="+s.id+".count == 0", "then", []*node{mapping("fail", "No entry of "+tb.name+" has that id")}))
		}
	case "delete_entries":
		if how := s.takeInput("delete_options").text(); how != "" && how != "search_delete" {
			return t.markTodo("only deleting by a search is translated")
		}
		return t.buildAction("table.delete", where(), "count", "count")
	default:
		return t.buildAction("table.truncate", in)
	}
	return made
}
