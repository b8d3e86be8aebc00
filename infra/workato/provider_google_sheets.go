package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var sheetsConnection = newGoogleConnection("google_sheets")

func init() {
	registerProvider("google_sheets", provider{
		connection:   sheetsConnection,
		customAction: &customActionTarget{connection: sheetsConnection, origin: "https://sheets.googleapis.com", pathPrefix: "/v4"},
		actions: map[string]actionTranslator{
			"add_spreadsheet_row_v4": translateAddRow, "add_row_v4_bulk": translateAddRows, "update_row_v4_new": translateUpdateRow, "update_row_v4_bulk": translateUpdateRows,
			"search_spreadsheet_rows_v4_new get_spreadsheet_rows_v4": translateSearchRows,
		},
		triggers: map[string]triggerTranslator{"new_spreadsheet_row_v4 new_polling_spreadsheet_row_v4 team_drive_new_spreadsheet_row_v4": translateNewRow},
	})
}

var (
	positionalColumn = regexp.MustCompile(`^col_([1-9]\d{0,2})$`)
	rowRange         = regexp.MustCompile(`^[A-Za-z]*(\d+):[A-Za-z]*(\d*)$`)
)

// takeSheet returns the inputs that name the sheet, and the outputs that repeat them.
func (t *translation) takeSheet(s *step) (inputs *node, outputs []projection) {
	s.takeInput("team_drives")
	names := []string{"spreadsheet_id", "spreadsheet"}
	if s.get("toggleCfg", "spreadsheet").yes() {
		slices.Reverse(names)
	}
	spreadsheet, sheet := t.takeValue(names...).as(kindString), t.takeValue("sheet", "sheet_name").as(kindString)
	outputs = []projection{projectInput("spreadsheet_id", spreadsheet), projectInput("sheet", sheet), projectInput("sheet_name", sheet)}
	return t.buildInputs("spreadsheet", t.node(spreadsheet), "sheet", t.node(sheet)), outputs
}

// projectSheet adds the spreadsheet's name to outputs, with a request for it if a datapill reads it.
func (t *translation) projectSheet(steps []*node, outputs ...projection) []*node {
	if t.current.readFields["spreadsheet_name"] && t.current != t.root {
		url := joinText("/v4/spreadsheets/", t.takeValue("spreadsheet_id", "spreadsheet"))
		request, requestID := t.buildHelperAction("spreadsheet", "http.request", t.buildInputs("url", t.node(url), "query", mapping("fields", "properties.title")))
		steps = append(steps, request)
		outputs = append(outputs, projectStored("spreadsheet_name", expr{code: requestID + ".body&.properties&.title", kind: kindString}))
	}
	return t.projectOutput(steps, outputs...)
}

// getHeader returns the header that a key of the form col_HEADER names. The connector trims headers.
func getHeader(key string) string { return strings.TrimSpace(strings.TrimPrefix(key, "col_")) }

// noteEqualHeaders adds a note for each of keys whose header equals that of an earlier one once it is trimmed.
func (t *translation) noteEqualHeaders(keys []string) {
	keysByHeader := map[string]string{}
	for _, key := range keys {
		if earlierKey, isRepeated := keysByHeader[getHeader(key)]; isRepeated && earlierKey != key {
			t.addNote("the headers %q and %q differ only in spaces, so they name one column here; rename one in the sheet and in the recipe",
				strings.TrimPrefix(earlierKey, "col_"), strings.TrimPrefix(key, "col_"))
		}
		keysByHeader[getHeader(key)] = key
	}
}

// translateCells translates values by column, which Workato keys by header.
func (t *translation) translateCells(cells data, keepsNil bool) expr {
	if !cells.empty() && cells.text() != "" {
		return t.translateLeaf(cells).then(`.transform_keys { |key| key.delete_prefix("col_").strip }`, kindObject)
	}
	var keys []string
	for key := range cells.entries() {
		keys = append(keys, key)
	}
	t.noteEqualHeaders(keys)
	return t.record(cells, shape{write: !keepsNil, rename: func(key string) string {
		if key == "row_number" {
			return ""
		}
		return getHeader(key)
	}})
}

// noteWrite reports how a write differs from Workato's, which enters each cell as a person would type it.
func (t *translation) noteWrite(cells data) {
	t.current.takeInput("is_top_left")
	t.addDifference("text that is written to a Google sheet stays text, and a row is added to the table that starts in column A")
	for line := range strings.Lines(leaves(cells)) {
		if strings.HasPrefix(getLeadingText(strings.TrimPrefix(line, "=")), "=") {
			t.addNote("a cell starts with =, and is written as text and not as a formula of the sheet")
		}
	}
}

func translateAddRow(t *translation, s *step) []*node {
	inputs, outputs := t.takeSheet(s)
	row := s.takeInput("data", "columns")
	t.noteWrite(row)
	outputs = append(outputs, project("updatedRange", "range", kindString), project("updated_range", "range", kindString))
	var cells []*node
	for key, d := range row.entries() {
		match := positionalColumn.FindStringSubmatch(key)
		if match == nil {
			cells = nil
			break
		}
		position := textData(match[1]).number()
		for len(cells) < position {
			cells = append(cells, plain("null"))
		}
		cells[position-1] = cmp.Or(t.node(t.translateLeaf(d).replaceMarks()), cells[position-1])
	}
	if cells == nil {
		return t.projectSheet(t.buildAction("google_sheets.append_rows", put(inputs, "rows", t.node(t.translateCells(row, true)))), outputs...)
	}
	for index, cell := range cells {
		if column := s.typed("data", "col_"+strconv.Itoa(index+1)); column != nil && column.label != "" {
			cell.HeadComment = comment(column.label)
		}
	}
	return t.projectSheet(t.buildAction("google_sheets.append_cells", put(inputs, "cells", cells)), outputs...)
}

func (t *translation) takeSheetRows(s *step, keepsNil bool) expr {
	rows := s.takeInput("rows", "data")
	t.noteWrite(rows)
	if !rows.empty() && rows.text() != "" {
		return t.translateLeaf(rows).orEmptyList().then(`.map { |row| row.transform_keys { |key| key.delete_prefix("col_").strip } }`, kindArray)
	}
	return t.translateItems(rows, func(row data) expr { return t.translateCells(row, keepsNil) })
}

func translateAddRows(t *translation, s *step) []*node {
	inputs, outputs := t.takeSheet(s)
	return t.projectSheet(t.buildAction("google_sheets.append_rows", put(inputs, "rows", t.node(t.takeSheetRows(s, true)))), outputs...)
}

func translateUpdateRow(t *translation, s *step) []*node {
	inputs, outputs := t.takeSheet(s)
	row, rowNumber := s.takeInput("data", "columns"), t.takeValue("row_number").as(kindInteger)
	t.noteWrite(row)
	cells := t.translateCells(row, false)
	steps := t.buildAction("google_sheets.update_rows", put(inputs, "rows", t.node(buildRecord("row_number", rowNumber, "values", cells))))
	if s.readFields["columns"] {
		written := recordOf()
		for key, d := range row.entries() {
			written = written.with(key, t.translateLeaf(d).replaceMarks().as(kindString))
		}
		columns := projectStored("columns", written)
		for _, cell := range written.entries {
			columns.fields = append(columns.fields, projection{name: cell.name, kind: kindString})
		}
		outputs = append(outputs, columns)
	}
	return t.projectSheet(steps, append(outputs, projectInput("row_number", rowNumber))...)
}

func translateUpdateRows(t *translation, s *step) []*node {
	inputs, outputs := t.takeSheet(s)
	firstRow, cells, index := t.takeValue("row_number").as(kindInteger), t.blockName("cells"), t.blockName("index")
	if firstRow.absent() {
		return t.markTodo("it has no row_number")
	}
	rows := formatCode(kindArray, "%s.map.with_index { |%s, %s| {row_number: %s + %[3]s, values: %[2]s} }", t.takeSheetRows(s, false), cells, index, firstRow)
	return t.projectSheet(t.buildAction("google_sheets.update_rows", put(inputs, "rows", t.node(rows))), outputs...)
}

// projectRows describes rows of a sheet, or one. Workato gives each cell as text.
func (t *translation) projectRows(name, path, kind string, declared *field) projection {
	var keys []string
	for _, column := range declared.children() {
		if strings.HasPrefix(column.name, "col_") {
			keys = append(keys, column.name)
		}
	}
	t.noteEqualHeaders(keys)
	p := project(name, path, kind, project("row_number", "row_number", kindInteger))
	p.findField = func(key string) (projection, bool) {
		return projection{name: key, kind: kindString, path: []string{"values", getHeader(key)}}, strings.HasPrefix(key, "col_")
	}
	p.buildRecord = func(row string) string {
		record := fmt.Sprintf(`%s["values"].transform_keys { |header| "col_#{header}" }.merge(row_number: %[1]s.row_number`, row)
		for _, f := range declared.children() {
			if strings.HasPrefix(f.name, "col_") && f.name != "col_"+getHeader(f.name) {
				record += fmt.Sprintf(`, %s => %s["values"][%s]`, quote(f.name), row, quote(getHeader(f.name)))
			}
		}
		return record + ")"
	}
	return p
}

func translateSearchRows(t *translation, s *step) []*node {
	inputs, outputs := t.takeSheet(s)
	where := t.translateCells(s.takeInput("data"), true)
	for index, criterion := range where.entries {
		if criterion.value.parts == nil && !criterion.value.marks() { // an absent field would otherwise omit the criterion
			where.entries[index].value = criterion.value.then(".to_s", kindString)
			t.addDifference("a blank criterion in a search of a Google sheet matches only empty cells")
		}
	}
	kind, rows := "google_sheets.get_rows", t.projectRows("rows", "rows!", kindArray, s.schema.at("rows"))
	if !where.orAbsent().absent() {
		kind = "google_sheets.search_rows"
		put(inputs, "where", t.node(where))
	}
	limit := t.takeValue("count").as(kindInteger)
	if s.operation == "get_spreadsheet_rows_v4" {
		rows = t.selectRowRange(rows)
	} else if limit.absent() {
		limit = expr{code: "200"}
	}
	steps := t.buildAction(kind, put(inputs, "formatted", true))
	if !limit.absent() && !limit.isScalar() {
		set, variable := t.storeValue("count", formatCode(kindInteger, "%s || 200", limit.replaceMarks()))
		steps, limit = append(steps, set), expr{code: "vars." + variable + ".to_i"}
	}
	if !limit.absent() {
		rows.path = append(rows.path, pathCall+"first("+limit.code+")", pathNonNil)
	}
	return t.projectSheet(steps, append(outputs, rows)...)
}

func (t *translation) selectRowRange(rows projection) projection {
	bounds := t.takeConstant("range")
	if bounds == "" {
		return rows
	}
	match := rowRange.FindStringSubmatch(strings.ReplaceAll(bounds, " ", ""))
	if match == nil {
		t.markTodo("its range %q is not of the form FIRST:LAST", bounds)
		return rows
	}
	rows.path = append(rows.path, pathCall+fmt.Sprintf("where(row_number: (%s..%s))", match[1], match[2]), pathNonNil)
	return rows
}

func translateNewRow(t *translation, s *step) (string, *node) {
	inputs, outputs := t.takeSheet(s)
	t.addDifference("a poll of a Google sheet identifies a row by its number, so rows must not be deleted, inserted or sorted")
	outputs = append(outputs, project("row_number", "item!.row_number", kindInteger))
	for _, name := range []string{"data", "columns", "row"} {
		outputs = append(outputs, t.projectRows(name, "item!", kindObject, s.schema.at(name)))
	}
	t.startSteps = t.projectOutput(nil, outputs...)
	return "google_sheets.new_rows", t.addPollSettings(put(inputs, "formatted", true), false)
}
