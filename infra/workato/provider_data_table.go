package workato

import (
	"cmp"
	"slices"
	"strings"
)

func init() {
	registerProvider("workato_db_table", provider{
		actions: map[string]actionTranslator{
			"get_records": translateGetRecords, "add_record": translateAddRecord, "upsert_record": translateUpsertRecord,
			"update_record": translateUpdateRecord, "delete_record": translateDeleteRecord, "truncate_table": translateTruncateTable,
			"create_records_batch": translateCreateRecords, "update_records_batch": translateUpdateRecords, "delete_records_batch": translateDeleteRecords,
		},
		triggers: map[string]triggerTranslator{"new_records_realtime updated_records_realtime new_records_polling updated_records_polling": translateTablePoll},
	})
}

// takeDataTable returns the step's table. One that the export lacks gets its columns from the step's own schemas.
func (t *translation) takeDataTable(s *step) *table {
	tb := t.table("workato_db_table", s.takeInput("table_id"))
	for name, d := range s.get("input").entries() { // these only give the editor each column's type
		if tb.findColumn(name) != nil && typeNames[d.text()] != "" || columnID.MatchString(quote(name)) {
			s.takeInput(name)
		}
	}
	if tb.asset != nil {
		return tb
	}
	for _, record := range []*field{s.typed("parameters"), s.typed("records", "parameters"), s.schema.at("record"), s.schema.at("records", "record"), s.schema.at("records")} {
		for _, f := range record.children() {
			title := cmp.Or(f.label, f.name)
			if existing := tb.findColumn(title); existing != nil && existing.name == existing.wire && columnID.MatchString(quote(f.name)) {
				existing.name = f.name
			} else if existing == nil && tb.findColumn(f.name) == nil && typeNames[f.kind] != "" {
				tb.columns.fields = append(tb.columns.fields, &field{name: f.name, wire: title, label: title, kind: f.kind, required: true})
			}
		}
	}
	return tb
}

func (s *step) isKeyedByTitle() bool {
	return s.get("input", "output_format").text() == "field_name_to_value"
}

// columnInFormula rewrites a quoted column id as the key that the records of the current formula have.
func (t *translation) columnInFormula(literal string, readsTitles bool) string {
	id := strings.ReplaceAll(literal[1:len(literal)-1], "-", "_")
	for _, tb := range t.tables {
		if f := tb.columns.at(id); f != nil && (readsTitles || slices.ContainsFunc(t.sources, (*step).isKeyedByTitle)) {
			return quote(f.wire)
		} else if f != nil {
			return quote(id)
		}
	}
	return literal
}

// projectRecord describes a record of tb, or a list of them, which Workato keys by column id or by title.
func (t *translation) projectRecord(tb *table, name, path, kind string) projection {
	s, p := t.current, project(name, path, kind)
	p.findField = func(key string) (projection, bool) {
		if tb.asset != nil && tb.findColumn(key) == nil {
			return projection{}, false
		}
		f := tb.useColumn(key)
		hasNoTitle := func(column *field) bool { return columnID.MatchString(quote(column.wire)) }
		if tb.asset == nil && !columnID.MatchString(quote(f.name)) && slices.ContainsFunc(tb.columns.fields, hasNoTitle) {
			t.addNote("the table %s is not in the export, so the title %s is not matched to the id by which steps write that column", tb.name, key)
		}
		return projection{name: key, path: []string{f.label}, kind: f.kind}, true
	}
	if len(s.storedFields) > 0 {
		tb.useColumn(recordID)
		for _, f := range tb.columns.fields {
			key := f.name
			if s.isKeyedByTitle() {
				key = f.wire
			}
			column, _ := p.findField(key)
			p.fields = append(p.fields, column)
		}
	}
	return p
}

func translateAddRecord(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	return t.addRecords(tb, t.buildNewRow(tb, s.takeInput("parameters")), t.projectRecord(tb, "record", "", kindObject))
}

func translateCreateRecords(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	rows := t.translateBatch(func(item data) expr { return t.buildNewRow(tb, item.get("parameters")) })
	return t.addRecords(tb, rows, project("records", "", kindArray, t.projectRecord(tb, "record", "", kindObject)))
}

func (t *translation) translateBatch(translateItem func(item data) expr) expr {
	records := t.current.takeInput("records")
	if !records.empty() && records.text() != "" {
		t.markTodo("its records are a formula, whose keys must be renamed")
	}
	return t.translateItems(records, translateItem)
}

// addRecords adds rows, which go through a variable if a datapill reads them.
func (t *translation) addRecords(tb *table, rows expr, output projection) []*node {
	if !t.current.read {
		return t.buildAction("table.add", mapping("table", tb.name, "rows", t.node(rows)))
	}
	set, variable := t.storeValue("rows", rows)
	return t.projectVariable(append([]*node{set}, t.buildAction("table.add", mapping("table", tb.name, "rows", "=vars."+variable))...), variable, output)
}

// readBack follows writes with a table.get, if a datapill reads the record that they wrote.
func (t *translation) readBack(tb *table, writes []*node, buildWhere func() *node) []*node {
	if !t.current.read {
		t.current.output = t.mapOutput()
		return writes
	}
	steps := append(writes, t.buildAction("table.get", mapping("table", tb.name, "where", buildWhere()))...)
	return t.projectOutput(steps, t.projectRecord(tb, "record", "row", kindObject))
}

func translateUpdateRecord(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	buildWhere := func() *node { return t.buildIDFilter(tb, "record_id") }
	changes := tb.stamped(t.translateChanges(tb, s.takeInput("parameters")), modifiedAt)
	update := mapping("table", tb.name, "where", buildWhere(), "required", true, "set", t.node(changes))
	return t.readBack(tb, []*node{mapping("table.update", update)}, buildWhere)
}

func translateUpdateRecords(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	set, variable := t.storeValue("changes", t.translateBatch(func(item data) expr {
		return buildRecord("id", orEmpty(t.translateLeaf(item.get("record_id"))), "columns", tb.stamped(t.translateChanges(tb, item.get("parameters")), modifiedAt))
	}))
	change := t.variable(s, "change", "change")
	update := mapping("table", tb.name, "where", mapping(tb.column(recordID), "="+change+".id || []"), "required", true, "set", "="+change+".columns")
	steps := []*node{set, mapping("foreach", "=vars."+variable, "as", change, "steps", []*node{mapping("table.update", update)})}
	if !s.read {
		s.output = t.mapOutput()
		return steps
	}
	steps = append(steps, t.buildAction("table.search", mapping("table", tb.name, "where", mapping(idColumn, "=vars."+variable+".pluck(:id)")))...)
	return t.projectOutput(steps, project("records", "rows!", kindArray, t.projectRecord(tb, "record", "", kindObject)))
}

func translateUpsertRecord(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	key := tb.useColumn(t.takeConstant("primary_field_id"))
	tb.upsertKeys[key.label] = true
	changes := tb.stamped(t.translateChanges(tb, s.takeInput("parameters")), modifiedAt)
	keyValue := t.value(s.takeInput("parameters").get(key.name), shape{schema: key}).replaceMarks()
	if keyValue.absent() {
		return t.markTodo("it gives no value to its key, %s", key.label)
	}
	buildWhere := func() *node { return mapping(key.label, t.node(keyValue)) }
	var generated []entry
	for _, column := range []entry{{recordID, expr{code: "uuid"}}, {createdAt, expr{code: "now"}}} {
		if (tb.uses(column.name) || column.name == recordID && tb.hasID) && column.name != key.name {
			generated = append(generated, entry{tb.column(column.name), column.value})
		}
	}
	// Only a table's key makes an upsert atomic, but a key would reject the duplicates that other steps may add.
	if len(tb.upsertKeys) == 1 && !tb.hasInserts && key.name != recordID {
		tb.key = key.label
		for _, column := range generated { // an existing row keeps its own
			changes = changes.with(column.name, formatCode("", "lookup(%s, %s => %s)%s || %s", quote(tb.name), quote(key.label), keyValue, fieldOf(column.name, false), column.value))
		}
		return t.readBack(tb, []*node{mapping("table.upsert", mapping("table", tb.name, "rows", t.node(changes)))}, buildWhere)
	}
	tb.key = ""
	t.addDifference("an upsert into a table that has other writers is an update followed by an add, which concurrent jobs can both reach")
	update, updateID := t.buildHelperAction("update", "table.update", mapping("table", tb.name, "where", buildWhere(), "set", t.node(changes)))
	changes.entries = slices.Concat(changes.entries, generated)
	insert := mapping("table.add", mapping("table", tb.name, "rows", t.node(changes)))
	return t.readBack(tb, []*node{update, mapping("if", "="+updateID+".count == 0", "then", []*node{insert})}, buildWhere)
}

func translateDeleteRecord(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	return t.buildAction("table.delete", mapping("table", tb.name, "where", t.buildIDFilter(tb, "record_id")))
}

func translateDeleteRecords(t *translation, s *step) []*node {
	tb := t.takeDataTable(s)
	ids := t.mapFields(s.takeInput("records"), func(getField fieldGetter) expr { return getField("record_id") })
	steps := t.buildAction("table.delete", mapping("table", tb.name, "where", mapping(tb.column(recordID), t.node(ids.then(".compact", kindArray)))))
	deleted := projectStored("records", expr{code: s.id + ".count.times.map { |index| {} }", kind: kindArray})
	deleted.fields = []projection{}
	return t.projectOutput(steps, deleted)
}

func translateTruncateTable(t *translation, s *step) []*node {
	return t.buildAction("table.truncate", mapping("table", t.takeDataTable(s).name))
}

// translateTablePoll translates a trigger on rows. It has no old_record, so a datapill of that is reported.
func translateTablePoll(t *translation, s *step) (string, *node) {
	tb, kind, isBatch := t.takeDataTable(s), "table.new_rows", strings.HasSuffix(s.operation, "_polling")
	if strings.HasPrefix(s.operation, "updated") {
		kind = "table.changed_rows"
	}
	t.addDifference("a trigger on a data table is a poll, so a row that changes twice between two polls starts one job")
	output := t.projectRecord(tb, "record", "row!", kindObject)
	if isBatch {
		output = project("records", "rows!", kindArray, t.projectRecord(tb, "record", "", kindObject))
	}
	t.startSteps = t.projectOutput(nil, output)
	return kind, t.addPollSettings(mapping("table", tb.name), isBatch)
}
