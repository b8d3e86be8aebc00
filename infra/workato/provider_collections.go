package workato

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	registerProvider("workato_smart_list", provider{actions: map[string]actionTranslator{
		"create_list insert_rows create_list_from_csv insert_rows_from_csv": (*translation).loadCollection, "query_list": (*translation).queryCollections,
	}})
}

var storedBoolean = regexp.MustCompile(`'[tf]'`)

func (t *translation) loadCollection(s *step) []*node {
	var made []*node
	var columns []string
	var rows expr
	name := t.takeValue("list_name")
	if strings.HasSuffix(s.operation, "_from_csv") {
		row := recordOf()
		for i, f := range parseSchema(s.takeInput("csv_schema_json")).fields {
			row.entries = append(row.entries, entry{f.name, expr{code: "row.column_" + strconv.Itoa(i+1), kind: kindString}.as(f.kind)})
			columns = append(columns, f.name)
		}
		parsed := t.variable(s, "csv", t.getID(s)+" csv")
		in := put(t.csvInputs(t.takeContent("list_source"), s.takeInput("col_sep"), false, s.takeInput("headers").yes()), "encoding", s.takeInput("file_encoded_type").text())
		made = append(made, mapping("id", parsed, "csv.parse", in))
		if rows = (expr{code: parsed + ".rows"}); len(columns) > 0 {
			rows = rows.then(".map { |row| "+row.source()+" }", kindArray)
		}
	} else {
		rows = t.value(s.takeInput("list_source"), shape{})
	}
	if list, ok := firstPill(s.takeInput("list_source")); ok && made == nil && !rows.composite {
		if from := t.handles[list.line]; from != nil {
			for _, f := range from.schema.at(list.path...).children() {
				columns = append(columns, f.name)
			}
		}
		rows = rows.orEmptyList()
	}
	s.takeInput("create_table_if_not_exist")
	index := slices.Concat(s.takeInput("primary_index").lines(), s.takeInput("secondary_index").lines())
	made = append(made, t.buildAction("collection.load", mapping("name", t.node(name), "rows", t.node(rows), "columns", columns, "index", index,
		"append", strings.HasPrefix(s.operation, "insert")))...)
	s.output = func(path []string, readsWhole bool) valuePath {
		if len(path) == 2 && path[0] == "columns" {
			return valuePath{replacement: new(constant(path[1]))}
		} else if slices.Equal(path, []string{"list_name"}) {
			return valuePath{replacement: &name}
		}
		return t.mapOutput("row_count", "count")(path, readsWhole)
	}
	return made
}

func (t *translation) queryCollections(s *step) []*node {
	if storedBoolean.MatchString(s.takeInput("sql").text()) {
		t.addNote("booleans are 1 and 0 in a collection, where Workato has 't' and 'f'")
	}
	inputs := mapping("sql", t.node(t.takeQuery(sqlDialect, nil, "sql")))
	if !s.takeInput("csv").yes() {
		s.takeInput("headers", "col_sep")
		return append(t.buildAction("collection.query", inputs), t.readRows(s, 0)...)
	}
	query, queryID := t.buildHelperAction("query", "collection.query", put(inputs, "include_columns", true))
	format := put(buildCSVFormat(text("="+queryID+".rows"), t.takeFlag(false, "headers"), s.takeInput("col_sep")), "columns", "="+queryID+".columns")
	return t.projectOutput(append([]*node{query}, t.buildAction("csv.format", format)...), project("csv", "file", kindFile), project("rows", "file", kindFile))
}
