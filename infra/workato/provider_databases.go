package workato

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	// JDBC's kind is a guess.
	for providerName, kind := range map[string]string{
		"postgresql": "postgres", "redshift": "redshift", "jdbc": "postgres", "mysql": "mysql", "oracle": "oracle", "mssql": "sqlserver", "sql_server": "sqlserver",
	} {
		registerProvider(providerName, provider{
			connection: &connectionType{kind: kind, buildSettings: func(_ *connection, secret secretReference) *node { return mapping("url", secret("url")) }},
			actions: map[string]actionTranslator{
				"search_rows_sql run_custom_sql": (*translation).customSQL, "search_rows": (*translation).selectRows, "execute_procedure": (*translation).procedure,
				"insert_row insert_rows_batch upsert_row upsert_rows_batch update_rows update_rows_batch delete_rows": (*translation).writeRows,
				"export_csv export_csv_v2": translateExportCSV,
			},
			triggers: map[string]triggerTranslator{
				"new_row new_row_v2 new_rows_batch new_row_sql new_rows_sql_batch updated_row updated_row_v2 updated_rows_batch updated_row_sql updated_rows_sql_batch": (*translation).databasePoll,
			},
		})
	}
}

// takeSQL translates an input that holds SQL in the dialect of the current step's database.
func (t *translation) takeSQL(columns *field, name string) expr {
	dialect := sqlDialect
	if t.current.provider == "mysql" {
		dialect.stringQuotes = `'"`
	}
	dialect.hasBackslashEscapes = t.current.provider == "mysql" || t.current.provider == "snowflake"
	return t.takeQuery(dialect, columns, name)
}

// translateExportCSV translates a query whose result is a CSV file with a header.
func translateExportCSV(t *translation, s *step) []*node {
	kind, inputs := "sql.query", put(t.database(s), "sql", t.node(t.takeSQL(nil, "sql")))
	minutes := s.takeInput("timeout").number()
	if s.provider == "snowflake" {
		kind = "snowflake.query"
		put(inputs, "include_columns", true)
		if minutes > 0 {
			put(inputs, "cancel_after", strconv.Itoa(minutes)+"m")
		}
	}
	query, queryID := t.buildHelperAction("query", kind, inputs)
	format := buildCSVFormat(text("="+queryID+".rows"), t.takeFlag(true, "include_header"), s.takeInput("delimiter"))
	if s.provider == "snowflake" {
		put(format, "columns", "="+queryID+".columns")
	}
	return t.projectOutput(append([]*node{query}, t.buildAction("csv.format", format)...),
		project("file_content", "file", kindFile), projectStored("row_count", expr{code: queryID + ".rows.length", kind: kindInteger}))
}

func (t *translation) databasePoll(s *step) (string, *node) {
	verb, _, _ := strings.Cut(s.operation, "_")
	kind := map[string]string{"new": "sql.new_rows", "updated": "sql.changed_rows"}[verb]
	settings := put(t.database(s), "table", s.takeInput("table").text(), "sql", t.node(t.takeSQL(nil, "sql")), "key", s.takeInput("primary_key").lines(),
		"sort", s.takeInput("sort_column").text(), "columns", s.takeInput("output_columns").lines(), "where", t.node(t.takeSQL(nil, "where")))
	if t.readRows(s, 0); !strings.Contains(s.operation, "batch") {
		s.output = func(path []string, _ bool) valuePath {
			if len(path) > 0 {
				path[0] = s.columnName(s.schema, path[0])
			}
			return valuePath{path: append([]string{"row", pathNonNil}, path...)}
		}
	}
	return kind, t.addPollSettings(settings, strings.Contains(s.operation, "batch"))
}

var (
	nameSuffix = regexp.MustCompile(`_[0-9a-f]{8}$`)
	selects    = regexp.MustCompile(`(?i)^\s*(select|with)\b|\breturning\b`)
)

// columnName gives back a column's own name, which Workato put in lower case and perhaps added to.
func (s *step) columnName(columns *field, name string) string {
	bare := nameSuffix.ReplaceAllString(name, "")
	f := columns.at(name)
	switch {
	case f != nil && f.wire != "":
		return f.wire
	case s.provider == "oracle" || s.provider == "snowflake":
		return strings.ToUpper(bare)
	case f != nil && strings.EqualFold(f.label, bare) && f.label != strings.ToUpper(bare[:min(len(bare), 1)])+bare[min(len(bare), 1):]:
		return f.label // a label with only a first capital is one that the editor made
	}
	return bare
}

// readRows sets the output of a step that gives rows, of which Workato would show the first few.
// If they are read whole and Workato changed their columns' names, it gives a step that does the same.
func (t *translation) readRows(s *step, limit int) (made []*node) {
	if declared := s.get("input", "output_schema").or(s.get("input", "result_schema_json")); s.schema.at("rows") == nil {
		rows := parseSchema(declared)
		rows.kind, rows.name = kindArray, "rows"
		s.schema.fields = append(s.schema.fields, rows)
	}
	rename := t.mapOutput("rows", "rows!", "rows_affected", "count", "list_size", "rows!#")
	row, renamed := recordOf(), false
	for _, f := range s.schema.at("rows").children() {
		own := s.columnName(s.schema.at("rows"), f.name)
		row.entries, renamed = append(row.entries, entry{f.name, expr{code: "row" + fieldOf(own, true)}}), renamed || own != f.name
	}
	if s.isReadWhole {
		rows := expr{code: s.id + ".rows"}
		if limit > 0 {
			rows = rows.then(".first("+strconv.Itoa(limit)+")", kindArray)
		}
		return t.storeOutput(rows.then(".map { |row| "+row.source()+" }", kindArray), "rows", "", "list_size", "#")
	}
	s.output = func(path []string, readsWhole bool) valuePath {
		switch isReadWhole := renamed && readsWhole && len(path) > 0 && len(path) <= 2 && path[0] == "rows" && !endsInPosition(path); {
		case isReadWhole && s == t.root:
			t.addNote("the trigger's rows keep the database's names for their columns, which Workato changed")
		case isReadWhole:
			s.isReadWhole = true
		case len(path) > 2 && path[0] == "rows":
			path[2] = s.columnName(s.schema.at("rows"), path[2])
		}
		at := rename(path, readsWhole)
		if limit > 0 && len(at.path) > 1 && at.path[0] == "rows" {
			at.path = slices.Insert(at.path, 2, pathCall+"first("+strconv.Itoa(limit)+")", pathNonNil)
		}
		return at
	}
	return nil
}

func (t *translation) database(s *step) *node {
	if s.provider == "jdbc" {
		t.addDifference("a JDBC connection is declared as postgres; change its kind if the database is another")
	}
	return t.buildInputs()
}

func (t *translation) customSQL(s *step) []*node {
	sql := t.takeSQL(parseSchema(s.get("input", "output_schema")), "sql")
	if order := t.takeConstant("orderby"); order != "" && len(sql.parts) > 0 {
		last := &sql.parts[len(sql.parts)-1]
		last.text = strings.TrimRight(last.text, "; \n") + "\norder by " + order
		sql = textOf(sql.parts)
	}
	kind := "sql.query"
	if s.provider == "snowflake" {
		kind = "snowflake.query"
	} else if s.takeInput("update_only").yes() || s.operation == "run_custom_sql" && !s.read && !selects.MatchString(s.takeInput("sql").text()) {
		kind = "sql.execute"
	}
	made := t.buildAction(kind, put(t.database(s), "sql", t.node(sql)), "rows_affected", "count")
	if limit := s.takeInput("limit"); kind != "sql.execute" {
		if made = append(made, t.readRows(s, limit.number())...); limit.number() == 0 && !limit.empty() {
			t.addNote("the limit was a formula, and is left out; put it in the query")
		}
	}
	return made
}

func (t *translation) selectRows(s *step) []*node {
	made := t.buildAction("sql.select", put(t.database(s), "table", t.input(kindString, "table"), "columns", s.takeInput("output_columns").lines(),
		"where", t.node(t.takeSQL(s.schema.at("rows"), "where")), "order_by", s.takeInput("orderby", "order_by").lines(),
		"limit", t.input(kindInteger, "limit"), "offset", t.input(kindInteger, "offset")))
	return append(made, t.readRows(s, 0)...)
}

func (t *translation) writeRows(s *step) []*node {
	verb, _, _ := strings.Cut(s.operation, "_")
	in := put(t.database(s), "table", t.input(kindString, "table"), "key", s.takeInput("unique_key", "primary_key").lines())
	for _, name := range []string{"columns", "rows"} {
		given, schema := s.takeInput(name), s.typed(name)
		rows := t.value(given, shape{schema: schema, write: true, rename: func(name string) string { return s.columnName(schema, name) }})
		if verb == "update" && child(in, "key") == nil {
			put(in, "set", t.node(rows))
		} else {
			put(in, map[string]string{"columns": "row", "rows": "rows"}[name], t.node(rows))
		}
	}
	return t.buildAction("sql."+verb, put(in, "where", t.node(t.takeSQL(nil, "where"))), "rows_affected", "count", "count", "count")
}

func (t *translation) procedure(s *step) []*node {
	schema, out := s.typed("parameters"), mapping()
	for _, f := range s.schema.at("parameters").children() {
		put(out, nameSuffix.ReplaceAllString(f.name, "")+"?", f.declaration(0, false))
	}
	bare := func(name string) string { return nameSuffix.ReplaceAllString(name, "") }
	made := t.buildAction("sql.procedure", put(t.database(s), "name", t.input(kindString, "procedure_name"),
		"parameters", omitEmpty(t.node(t.fields(s.takeInput("parameters"), shape{schema: schema, rename: bare}))), "out", omitEmpty(out)))
	s.output = func(path []string, readsWhole bool) valuePath {
		if len(path) > 1 {
			path[1] = bare(path[1])
		}
		return t.mapOutput("parameters", "out!", "rows", "rows!")(path, readsWhole)
	}
	return made
}
