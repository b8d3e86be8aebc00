package workato

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var comparisonOperators = map[string]string{"eq": "==", "ne": "!=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}

// findFilterKeys returns the suffix of the op_ and value_ keys that apply to a filter on a column of columnType.
// The editor leaves the keys of other types in place.
func findFilterKeys(filter data, columnType string) (suffix string) {
	switch columnType {
	case kindInteger, kindNumber, kindBoolean, kindDate, kindTime:
		suffix = columnType
	default:
		suffix = "default"
	}
	if !filter.get("op_" + suffix).empty() {
		return suffix
	}
	for key, operator := range filter.entries() {
		if other, isOperator := strings.CutPrefix(key, "op_"); isOperator && !operator.empty() && (suffix == columnType || other != "default") {
			return other
		}
	}
	return suffix
}

// translateFilters returns the filters that table.search can apply, and tests of row for the others.
func (t *translation) translateFilters(tb *table, row string) (where expr, tests []expr) {
	s := t.current
	filters := s.takeInput("filters")
	if !filters.empty() && !filters.isList() {
		t.markTodo("its filters are not a fixed list")
	}
	where = recordOf()
	for _, filter := range filters.items() {
		key := t.requireConstant(filter.get("field_id"), "field_id")
		if key == "" {
			continue
		}
		columnType := s.get("input", key).or(s.get("input", strings.ReplaceAll(key, "-", "_"))).text()
		if tb.findColumn(key) == nil && typeNames[columnType] != "" {
			tb.useColumn(key).kind = columnType
		}
		column := tb.useColumn(key)
		suffix := findFilterKeys(filter, cmp.Or(columnType, column.kind))
		operator, cell := t.requireConstant(filter.get("op_"+suffix), "op_"+suffix), row+fieldOf(column.label, true)
		isFirstOnColumn := !slices.ContainsFunc(where.entries, func(e entry) bool { return e.name == column.label })
		var value expr
		if literal := map[string]string{"isnull": "nil", "istrue": "true", "isfalse": "false", "isnotnull": "nil"}[operator]; literal != "" {
			value, operator = expr{code: literal}, map[bool]string{false: "eq", true: "ne"}[operator == "isnotnull"]
		} else {
			value = orEmpty(t.value(filter.get("value_"+suffix), shape{schema: column}))
		}
		var test expr
		switch operand := value.replaceMarks(); {
		case operator == "eq" && isFirstOnColumn:
			where = where.with(column.label, value)
			continue
		case operator == "eq" || operator == "ne" && operand.isNil():
			test = formatCode("", "%s %s %s", cell, comparisonOperators[operator], operand)
		case comparisonOperators[operator] != "":
			test = formatCode("", "!%s.nil? && %[1]s %s %s", cell, comparisonOperators[operator], operand)
		case operator == "starts_with":
			test = formatCode("", "%s&.starts_with?(%s)", cell, operand.then(".to_s", kindString))
			if _, isLiteral := operand.fixed(); !isLiteral { // as empty text, nil would match every row
				test = formatCode("", "!%s.nil? && %s", operand, test)
			}
		case operator == "in":
			test = formatCode("", "[%s].flatten.include?(%s)", t.translateLeaf(filter.get("value_"+suffix)), cell)
		default:
			t.markTodo("the filter %q on %s is not translated", operator, column.label)
		}
		if value.marks() { // skip omits the filter
			test = formatCode("", "(%s.nil? || %s)", value.replaceMarks(), test.code)
		}
		tests = append(tests, test)
	}
	return where, tests
}

func translateGetRecords(t *translation, s *step) []*node {
	tb, row := t.takeDataTable(s), t.blockName("row")
	where, tests := t.translateFilters(tb, row)
	rows := expr{code: t.getID(s) + ".rows"}
	for _, test := range tests {
		rows = rows.then(".select { |"+row+"| "+test.code+" }", kindArray).withProblemsOf(test)
	}
	if order, direction := t.takeConstant("order_by_field_id"), t.takeConstant("order_direction"); order != "" {
		column := tb.useColumn(order)
		cell := row + fieldOf(column.label, true)
		key := cell + " || 0"
		if column.kind == kindBoolean {
			key = cell + " ? 1 : 0"
		}
		rows = rows.then(fmt.Sprintf(".sort_by { |%s| [%s.nil? ? 1 : 0, %s] }", row, cell, key), kindArray)
		if direction == "desc" {
			rows = rows.then(".reverse", kindArray)
		}
	}
	inputs, limit := mapping("table", tb.name, "where", omitEmpty(t.node(where))), t.takeValue("limit").as(kindInteger)
	if !s.takeInput("continuation_token").empty() {
		t.addNote("every record comes in the first page, so there is no continuation token")
		limit = expr{}
	}
	var token []projection
	if limit.absent() {
		token = []projection{{name: "continuation_token", replacement: &expr{code: "nil"}}}
	}
	if rows.kind == "" {
		return t.projectOutput(t.buildAction("table.search", put(inputs, "limit", t.node(limit))), append(token, t.projectRecord(tb, "records", "rows!", kindArray))...)
	}
	if !limit.absent() {
		rows = limitList(rows, limit)
	}
	steps := t.buildAction("table.search", inputs)
	set, variable := t.storeValue("output", rows)
	return t.projectVariable(append(steps, set), variable, append(token, t.projectRecord(tb, "records", "", kindArray))...)
}

// limitList returns the first items of list, or all of them if limit is nil.
func limitList(list, limit expr) expr {
	if limit.isScalar() {
		return list.then(".first("+limit.code+")", kindArray)
	}
	return formatCode(kindArray, "%s.then { |items| items.first(%s || items.length) }", list, limit.replaceMarks())
}
