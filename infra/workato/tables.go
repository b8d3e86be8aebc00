package workato

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// idColumn stands for the id that Workato gives each row. A table has it only if a recipe uses it.
const idColumn = "entry_id"

// The columns that Workato fills in, which have the same ids in every data table.
const (
	recordID   = "11fbe9a6_a16d_4d7e_86ea_afe42ec03005"
	createdAt  = "a5612739_5401_4ae7_bd07_782c1a6fb2d1"
	modifiedAt = "61aae604_a95e_4519_9091_bb0bf754a67f"
)

var columnID = regexp.MustCompile(`['"][0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}['"]`)

// table is a lookup table or a data table. Its columns keep their labels, as formulas spell them.
type table struct {
	name  string
	asset *asset
	// columns have Workato's key as their name, its title as their wire name, and our name as their label.
	columns *field
	key     string
	// upsertKeys are the columns that recipes upsert by. hasInserts says that one also adds rows with no such check.
	upsertKeys map[string]bool
	hasInserts bool
	hasID      bool
}

func (w *workspace) addTable(a *asset, title string) *table {
	tb := &table{name: w.tableNames.claim(cmp.Or(slug(title, "_"), "table"), "_"), asset: a, upsertKeys: map[string]bool{}, columns: &field{kind: kindObject}}
	labels := names{idColumn: 1}
	if a != nil {
		for _, d := range a.get("schema").decoded().items() {
			f := &field{name: strings.ReplaceAll(d.get("name").or(d.get("id")).text(), "-", "_"), kind: strings.ReplaceAll(d.get("type").text(), "-", "_")}
			f.wire = cmp.Or(d.get("label").or(d.get("title")).text(), f.name)
			f.label = labels.claim(f.wire, " ")
			f.required = !strings.HasPrefix(f.label, "Untitled column") && f.name != recordID && f.name != createdAt && f.name != modifiedAt
			switch {
			case f.name == recordID:
				f.label, f.kind = idColumn, kindString
			case strings.HasSuffix(f.kind, "_text") || a.kind == "lookup_table":
				f.kind = kindString
			case f.kind == "decimal":
				f.kind = kindNumber
			case typeNames[f.kind] == "":
				f.kind = ""
			}
			tb.columns.fields = append(tb.columns.fields, f)
		}
	}
	w.tables = append(w.tables, tb)
	return tb
}

// table finds the table that a reference names, and makes an empty one if the export lacks it.
func (t *translation) table(kind string, reference data) *table {
	a := t.export.find(kind, reference, t.asset)
	tb := t.tableOf[a]
	if name := referenceName(reference); a == nil {
		if t.missingTables[name] == nil {
			t.missingTables[name] = t.addTable(nil, name)
		}
		tb = t.missingTables[name]
	}
	t.tablesRead[tb] = true
	if !t.current.disabled && (a == nil || a.get("data").empty()) {
		t.needs["table "+tb.name] = true
	}
	return tb
}

// systemColumns are the columns that Workato fills in, for a table whose schema does not list them.
var systemColumns = []field{
	{name: recordID, wire: "Record ID", label: idColumn, kind: kindString},
	{name: createdAt, wire: "Created time", label: "created_at", kind: kindTime},
	{name: modifiedAt, wire: "Last modified time", label: "modified_at", kind: kindTime},
}

// findColumn returns the column that has key as its id or its title, or nil.
func (tb *table) findColumn(key string) *field {
	hasKey := func(f *field) bool { return f.name == strings.ReplaceAll(key, "-", "_") || f.wire == key }
	if index := slices.IndexFunc(tb.columns.fields, hasKey); index >= 0 {
		return tb.columns.fields[index]
	}
	for _, f := range systemColumns {
		if hasKey(&f) && tb.columns.at(f.name) == nil {
			tb.columns.fields = append(tb.columns.fields, &f)
		}
		if hasKey(&f) {
			return tb.columns.at(f.name)
		}
	}
	return nil
}

// useColumn marks a column as used, and adds it if the table lacks it.
func (tb *table) useColumn(key string) *field {
	f := tb.findColumn(key)
	if f == nil {
		f = &field{name: strings.ReplaceAll(key, "-", "_"), wire: key, label: key, kind: kindString}
		tb.columns.fields = append(tb.columns.fields, f)
	}
	f.required, tb.hasID = true, tb.hasID || f.label == idColumn
	return f
}

// column returns our name for a column, and marks it as used.
func (tb *table) column(key string) string { return tb.useColumn(key).label }

// translateChanges translates the columns that an update or an upsert writes, where nil changes nothing.
func (t *translation) translateChanges(tb *table, d data) expr {
	return t.translateRow(d, shape{schema: tb.columns, write: true, rename: tb.column})
}

func (t *translation) translateRow(d data, as shape) expr {
	if !d.empty() && d.text() != "" {
		t.markTodo("its columns are a formula, whose keys must be renamed")
	}
	return t.record(d, as)
}

// buildIDFilter returns the where that finds the row whose id is the named input. A nil id matches no row.
func (t *translation) buildIDFilter(tb *table, inputName string) *node {
	tb.hasID = true
	id := orEmpty(t.takeValue(inputName))
	if id.parts == nil {
		id = formatCode("", "%s || []", id)
	}
	return mapping(idColumn, t.node(id))
}

// uses says that a recipe needs a column.
func (tb *table) uses(name string) bool {
	return tb.columns.at(name) != nil && tb.columns.at(name).required
}

// stamped sets a row's times to now, in those of the columns that a recipe uses.
func (tb *table) stamped(row expr, columns ...string) expr {
	for _, name := range columns {
		if tb.uses(name) && row.composite {
			row.entries = append(row.entries, entry{tb.column(name), expr{code: "now"}})
		}
	}
	return row
}

// tableInFormula renames the table in a call of lookup or its like.
func (t *translation) tableInFormula(call string) string {
	match := tableCall.FindStringSubmatch(call)
	kind := map[bool]string{true: "lookup_table", false: "workato_db_table"}[match[1] == "lookup"]
	return fmt.Sprintf("%s(%s%s", match[1], quote(t.table(kind, textData(match[2])).name), match[3])
}

func (t *translation) buildNewRow(tb *table, d data) expr {
	row := t.translateRow(d, shape{schema: tb.columns, rename: tb.column})
	tb.hasInserts = true
	if tb.hasID && row.composite {
		row.entries = append(row.entries, entry{idColumn, expr{code: "uuid"}})
	}
	return tb.stamped(row, createdAt, modifiedAt)
}

// declaration gives the table's entry in project.yaml, and the text of its seed if it has one.
func (tb *table) declaration() (n *node, seed []byte, err error) {
	var rows [][]string
	if tb.asset != nil {
		reader := csv.NewReader(strings.NewReader(tb.asset.get("data").text()))
		reader.FieldsPerRecord = -1
		if rows, err = reader.ReadAll(); err == nil && tb.asset.get("data").isList() && !tb.asset.get("data").empty() {
			err = errors.New("its rows are not CSV, and were not imported")
		}
	}
	columns, header, sourceIndexes := mapping(), []string{}, []int{}
	for i, f := range tb.columns.fields {
		if f.required || f.label == idColumn && tb.hasID || slices.ContainsFunc(rows, func(row []string) bool { return i < len(row) && row[i] != "" }) {
			put(columns, f.label+map[bool]string{false: "?"}[f.label == tb.key], cmp.Or(typeNames[f.kind], "any"))
			header, sourceIndexes = append(header, f.label), append(sourceIndexes, i)
		}
	}
	if (tb.hasID || len(header) == 0) && !slices.Contains(header, idColumn) {
		put(columns, idColumn+"?", "string")
		header = append(header, idColumn)
	}
	n = mapping("columns", columns)
	if tb.key != "" {
		put(n, "key", []string{tb.key})
	}
	if len(rows) == 0 {
		return n, nil, err
	}
	lines := [][]string{header}
	for number, row := range rows {
		line := make([]string, len(header))
		line[len(line)-1] = strconv.Itoa(number + 1)
		for to, from := range sourceIndexes {
			if line[to] = ""; from < len(row) {
				line[to] = row[from]
			}
		}
		lines = append(lines, line)
	}
	var out bytes.Buffer
	err = csv.NewWriter(&out).WriteAll(lines)
	return put(n, "seed", tb.seedFile()), out.Bytes(), err
}

func (tb *table) seedFile() string { return "functions/" + tb.name + ".csv" }
