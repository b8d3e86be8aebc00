package workato

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	registerProvider("workato_transformations", provider{actions: map[string]actionTranslator{"query_data": translateQueryData}})
}

var (
	sqlFunctionCall = regexp.MustCompile(`\b([A-Za-z_]\w*)\s*\(`)
	foreignSyntax   = regexp.MustCompile(`(?i)::|\b(interval|qualify|distinct\s+on|true|false|as\s+(date|timestamp|boolean))\b|~`)
	caseOfLike      = regexp.MustCompile(`(?i)\blike\b`)
	insensitiveLike = regexp.MustCompile(`(?i)\bilike\b`)
	// portableNames are the functions, types and keywords before a parenthesis that mean the same in DataFusion and SQLite.
	portableNames = strings.Fields(`abs all and as avg between by case cast ceil coalesce concat concat_ws count decimal dense_rank distinct else except exists filter
		first_value floor from having ifnull in intersect join lag last_value lead length like lower ltrim max min not ntile nullif numeric on or over power rank replace
		round row_number rtrim select sqrt string_agg substr sum then trim union upper using values varchar when where with`)
)

// translateQueryData loads each source into a collection, queries them, and writes the result as CSV.
func translateQueryData(t *translation, s *step) []*node {
	var steps []*node
	for index, source := range s.takeInput("sources").items() {
		steps = append(steps, t.loadQuerySource(source, strconv.Itoa(index+1))...)
	}
	statement := s.takeInput("query")
	sql, isBound := t.bindQuery(orEmpty(t.translateLeaf(statement.get("sql_select_query"))), sqlDialect, nil, expr{})
	if !isBound {
		return t.markTodo("a formula or a datapill supplies the syntax of its query; write it as text with ${…} for each value")
	}
	query, queryID := t.buildHelperAction("query", "collection.query", mapping("sql", t.node(t.convertToSQLite(sql)), "include_columns", true))
	output := s.takeInput("output")
	if format := t.requireConstant(output.get("file_format"), "file_format"); format != "" && format != "csv" {
		return t.markTodo("its output's format is %s, and only csv is translated", format)
	}
	if style := output.get("csv_quote_style").text(); style != "" && style != "necessary" {
		t.addDifference("a CSV cell is quoted only where it must be")
	}
	format := buildCSVFormat(text("="+queryID+".rows"), t.requireFlag(output.get("csv_include_header"), "csv_include_header", true), output.get("csv_delimiter"))
	steps = slices.Concat(steps, []*node{query}, t.buildAction("csv.format", put(format, "columns", "="+queryID+".columns")))
	outputs := []projection{
		project("content", "file", kindFile), project("size", "file!.size", kindInteger), projectStored("result_lines", expr{code: queryID + ".count", kind: kindInteger}),
	}
	if output.get("type").text() == "wf_file" {
		kind, key := "storage.put", joinPath(t.translateLeaf(output.get("wf_file_path")), t.translateLeaf(output.get("wf_file_name")))
		inputs := t.buildStorageInputs("key", t.node(key), "content", "="+s.id+".file")
		if mode := t.requireConstant(output.get("mode"), "mode"); strings.Contains(mode, "append") {
			kind = "storage.append"
			put(inputs, "csv_header", child(format, "header") == nil)
		} else if !strings.Contains(mode, "overwrite") {
			put(inputs, "overwrite", plain("false"))
		}
		write, writeID := t.buildHelperAction("file", kind, inputs)
		steps = append(steps, write)
		outputs = append(outputs, projectStored("wf_output_full_path", expr{code: writeID + `.key&.sub(/\A\/?/, "/")`, kind: kindString}))
	}
	return t.projectOutput(steps, outputs...)
}

func (t *translation) loadQuerySource(source data, suffix string) (steps []*node) {
	name := t.requireConstant(source.get("table_name"), "table_name")
	role := cmp.Or(slug(name, "_"), "source") + " " + suffix
	if format := t.requireConstant(source.get("file_format"), "file_format"); format != "" && format != "csv" {
		return t.markTodo("the source %s has the format %s, and only csv is translated", name, format)
	}
	var content expr
	switch sourceType := source.get("data_source_type").text(); sourceType {
	case "wf_file":
		get, fileID := t.buildHelperAction(role+" file", "storage.get", t.buildStorageInputs("key", t.node(t.translateLeaf(source.get("wf_file_path")))))
		steps, content = []*node{get}, expr{code: fileID + ".file"}
	case "content_stream", "":
		content = orEmpty(t.translateContent(source.get("source_stream")))
	default:
		return t.markTodo("the source %s is of the type %s, which is not translated", name, sourceType)
	}
	layout := csvLayout{delimiter: source.get("csv_delimiter"), hasHeader: true}
	if source.get("schema_type").text() != "infer" {
		layout.columns = parseSchema(source.get("table_schema"))
	}
	load, row := mapping("name", name), t.blockName("row")
	record := layout.buildRecord(row, nil)
	isByName := len(record.entries) > 0 && cmp.Or(source.get("matching_mode").text(), "ordered") != "ordered"
	for index, f := range layout.columns.children() {
		if isByName {
			record.entries[index].value = expr{code: row + fieldOf(cmp.Or(f.wire, f.name), true), kind: kindString}.as(f.kind)
		}
		if f.kind == kindString { // an empty cell is NULL
			record.entries[index].value = record.entries[index].value.then(".presence", kindString)
		}
	}
	var columnNames []string
	for _, column := range record.entries {
		columnNames = append(columnNames, column.name)
	}
	if isByName {
		layout.columns = nil
	} else if len(record.entries) > 0 {
		layout.hasHeader = t.requireFlag(source.get("csv_ignore_header"), "csv_ignore_header", false)
	}
	parse, rowsID := t.buildHelperAction(role, "csv.parse", t.buildCSVParse(content, layout))
	if len(record.entries) > 0 {
		put(load, "rows", t.node(formatCode(kindArray, "%s.rows.map { |%s| %s }", rowsID, row, record)), "columns", columnNames)
	} else {
		withNulls := formatCode(kindArray, `%s.rows.map { |%s| %[2]s.transform_values { |cell| cell == "" ? nil : cell } }`, rowsID, row)
		put(load, "rows", t.node(withNulls), "infer_numbers", true)
	}
	return append(steps, parse, mapping("collection.load", load))
}

// convertToSQLite adapts what it can of a DataFusion query, and reports the constructs that SQLite may lack.
func (t *translation) convertToSQLite(sql expr) expr {
	t.addDifference("a SQL transformation runs in SQLite's dialect, where null sorts first, arithmetic is exact and a comparison gives 1 or 0")
	code := outline(sql.joinLiterals(), false)
	for _, call := range sqlFunctionCall.FindAllStringSubmatch(code, -1) {
		if name := strings.ToLower(call[1]); !slices.Contains(portableNames, name) && strings.Trim(name, "_") != "" {
			t.addNote("the query calls %s, which SQLite may lack or define differently", name)
		}
	}
	if construct := foreignSyntax.FindString(code); construct != "" {
		t.addNote("the query has %s, which SQLite lacks or defines differently", construct)
	}
	if caseOfLike.MatchString(code) {
		t.addNote("LIKE ignores letter case in SQLite")
	}
	parts := slices.Clone(sql.parts)
	for index, p := range parts {
		for _, match := range slices.Backward(insensitiveLike.FindAllStringIndex(outline(p.text, false), -1)) {
			parts[index].text = parts[index].text[:match[0]] + parts[index].text[match[0]+1:]
		}
	}
	parts[len(parts)-1].text = strings.TrimRight(parts[len(parts)-1].text, "; \r\n")
	return textOf(parts)
}
