package workato

import (
	"fmt"
	"strings"
)

func translateBulkQuery(t *translation, s *step) []*node {
	statement := t.takeValue("query")
	if s.operation == "search_sobjects_soql_bulk_csv" {
		s.takeInput("table_list")
		fields, custom := strings.Join(t.takeLines("field_list"), ", "), t.takeValue("custom_select_clause")
		if word, _ := custom.fixed(); custom.absent() || strings.EqualFold(word, "false") || strings.EqualFold(word, "true") {
			custom = constant(fields)
		}
		if custom.joinLiterals() == "" && custom.parts != nil {
			return t.markTodo("it selects every field, and the export does not list them")
		}
		head := joinText("select ", custom, "\nfrom ", t.takeValue("sobject_name"))
		if !statement.absent() {
			head = joinText(head, "\nwhere ", statement)
		}
		statement = head
	}
	s.takeInput("wait_for_job_completion", "skip_delete_failed_job")
	inputs := t.buildInputs()
	if soql, isBound := t.bindQuery(orEmpty(statement), soqlDialect, nil, expr{}); isBound {
		put(inputs, "soql", t.node(soql))
	} else {
		put(inputs, "statement", t.node(encodeValues(statement, t.newQueryEncoder(soqlDialect))))
	}
	query, queryID := t.buildHelperAction("query", "salesforce.bulk_query", put(inputs, "include_deleted", t.takeFlag(false, "include_deleted_records"), "include_columns", true))
	format := put(buildCSVFormat(text("="+queryID+".records"), t.takeFlag(true, "include_header"), data{}), "columns", "="+queryID+".columns")
	if s.readFields["job_id"] {
		t.addDifference("the job_id of a Salesforce bulk query is the id of the Tadka job")
	}
	return t.projectOutput(append([]*node{query}, t.buildAction("csv.format", format)...),
		project("results", "file", kindFile), projectStored("numberRecordsProcessed", expr{code: queryID + ".total", kind: kindInteger}),
		projection{name: "job_id", replacement: &expr{code: "job.id", kind: kindString}},
		projectInput("success", expr{code: "true", kind: kindBoolean}), projectInput("numberRecordsFailed", expr{code: "0", kind: kindInteger}))
}

func translateBulkLoad(t *translation, s *step) []*node {
	operation, _, _ := strings.Cut(s.operation, "_")
	source, options := s.takeInput("csv_data"), s.takeInput("advanced")
	t.reportUnknownKeys(source, "csv_data", "csv col_sep skip_first_line csv_columns")
	t.reportUnknownKeys(options, "advanced", "wait_to_complete csv_chunk_size")
	s.takeInput("table_list", "field_list")
	fields, isAutomatic := s.takeInput("records"), t.takeFlag(false, "auto_mapping")
	isAutomatic = isAutomatic || fields.empty()
	hasHeader, row := t.requireFlag(source.get("skip_first_line"), "skip_first_line", isAutomatic), t.blockName("row")
	parse, parseID := t.buildHelperAction("rows", "csv.parse", t.csvInputs(orEmpty(t.translateContent(source.get("csv"))), source.get("col_sep"), isAutomatic && hasHeader, hasHeader))
	record := recordOf()
	getCell := func(index int) expr { return expr{code: fmt.Sprintf("%s.column_%d", row, index+1)} }
	switch {
	case isAutomatic && hasHeader:
		record = expr{code: row}
	case isAutomatic:
		for index, name := range strings.Split(t.requireConstant(source.get("csv_columns"), "csv_columns"), separator(source.get("col_sep"))) {
			record = record.with(strings.Trim(name, " \"\r\n"), getCell(index))
		}
	default:
		for name, d := range fields.entries() {
			if numeral.MatchString(d.text()) {
				record = record.with(normalizeID(name), getCell(d.number()))
			} else {
				record = record.with(normalizeID(name), t.translateLeaf(d).as(kindString))
			}
		}
	}
	// In Salesforce's CSV an empty cell leaves its field alone, as an absent field does in salesforce.bulk_load.
	records := formatCode(kindArray, "%s.rows.map { |%s| %s.compact_blank }", parseID, row, record)
	inputs := t.buildInputs("object", t.input("", "object", "sobject_name"), "operation", operation)
	if key := t.takeUpsertKey(s); operation == "upsert" {
		put(inputs, "key", key)
	}
	steps := append([]*node{parse}, t.buildAction("salesforce.bulk_load", put(inputs, "records", t.node(records), "on_error", "continue"))...)
	outputs := []projection{
		project("job_id", "job_id", kindString), project("numberRecordsSucceeded", "succeeded_count", kindInteger), project("numberRecordsFailed", "failed_count", kindInteger),
		project("success", "failed_count!", kindBoolean).call("zero?"),
		projectStored("numberRecordsProcessed", formatCode(kindInteger, "%s.succeeded_count + %[1]s.failed_count", s.id)),
		projectStored("job_info", formatCode(kindString, "(%s.failures.first(1).map(&:keys) + %[1]s.failures.map(&:values)).to_csv(raw: true)", s.id)),
	}
	if s.readFields["success_rows"] {
		request, requestID := t.buildHelperAction("successes", "http.request", t.buildInputs("url", salesforceAPI+"jobs/ingest/${"+s.id+".job_id}/successfulResults", "response", "text"))
		steps = append(steps, mapping("if", "="+s.id+".job_id.present?", "then", []*node{request}))
		outputs = append(outputs, projectStored("success_rows", expr{code: requestID + "&.body.to_s", kind: kindString}))
	}
	return t.projectOutput(steps, outputs...)
}

func translateCompositeWrite(t *translation, s *step) []*node {
	verb := strings.NewReplacer("composite_", "", "_sobject", "").Replace(s.operation)
	s.takeInput("batch_size", "table_list", "field_list")
	options := s.takeInput("advanced_configuration")
	t.reportUnknownKeys(options, "advanced_configuration", "allOrNone")
	inputs := t.buildInputs("object", t.input("", "sobject_name"))
	if key := t.takeUpsertKey(s); verb == "upsert" {
		put(inputs, "key", key)
	}
	as := shape{schema: s.typed("records"), write: true, rename: func(name string) string {
		if name == "attributes" {
			return ""
		}
		return normalizeID(name)
	}}
	put(inputs, "records", t.node(t.translateItems(s.takeInput("records"), func(item data) expr { return t.record(item, as) })))
	var steps []*node
	if t.requireFlag(options.get("allOrNone"), "allOrNone", false) {
		t.addNote("allOrNone now covers the whole list, which fails the step if it has over 200 records")
		write := t.buildAction("salesforce."+verb, put(inputs, "on_error", "rollback"))
		rethrow := mapping("if", "="+s.id+".nil?", "then", []*node{mapping("fail", "=error.message")})
		steps = []*node{mapping("try", write, "catch", []*node{rethrow})}
	} else {
		steps = t.buildAction("salesforce."+verb, put(inputs, "on_error", "continue"))
	}
	// The connector writes an error as `CODE: message ["Field"]`.
	problem := buildRecord(
		"message", expr{code: `outcome.error&.message&.sub(/\A[A-Z_]+: /, "")&.sub(/ \[".*\]\z/, "") || outcome.status`},
		"statusCode", expr{code: `outcome.error&.message&.slice(/\A[A-Z_]+/)`},
		"fields", expr{code: `outcome.error&.message&.slice(/\[".*\]\z/)&.from_json.to_a`})
	failure := buildRecord("id", expr{code: `outcome.input["Id"]`}, "success", expr{code: "false"}, "errors", listOf(problem))
	return t.projectOutput(steps,
		projectStored("successRecords", formatCode(kindArray, `%s.results.where(status: "succeeded").map { |outcome| outcome.input.merge(id: outcome.result.id, success: true) }`, s.id)),
		projectStored("failedRecords", formatCode(kindArray, `%s.results.where.not(status: "succeeded").map { |outcome| outcome.input.merge(%s) }`, s.id, failure)),
		project("success", "all_succeeded", kindBoolean))
}
