package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/formula"
)

var (
	trailingClause = regexp.MustCompile(`(?i)^\s*(order\s+by|limit)\b`)
	limitClause    = regexp.MustCompile(`(?i)\b(limit|offset)\b|\bfor\s+(view|reference|update)\b|\bcount\b`)
	subquery       = regexp.MustCompile(`(?i),\s*\(\s*select\b`)
)

func buildLimitClause(limit expr) expr {
	switch {
	case limit.absent():
		return limit
	case limit.isScalar():
		return constant("\nlimit " + limit.code)
	}
	return joinText("\nlimit ", formatCode(kindInteger, "%s || 2000", limit.replaceMarks()))
}

// buildTextQuery returns the step that sends soql, whose values are already escaped, and gives the records as items.
func (t *translation) buildTextQuery(soql expr, includesDeleted bool) []*node {
	url := salesforceAPI + "query"
	if includesDeleted {
		url += "All"
	}
	return t.buildAction("http.request", t.buildInputs("url", url, "query", mapping("q", t.node(soql)),
		"paging", mapping("by", "link", "items", "records", "next", "nextRecordsUrl")))
}

// hasOwnLimit says whether a limit clause cannot be appended to soql.
func hasOwnLimit(soql expr) bool {
	if soql.parts == nil {
		return limitClause.MatchString(soql.source())
	}
	return limitClause.MatchString(outline(soql.joinLiterals(), true))
}

// buildRecordsPath returns the path of the records in the output field list. It
// applies limit, which is absent unless it could not be appended to the query.
func (t *translation) buildRecordsPath(list string, limit expr) []string {
	if limit.isScalar() {
		return []string{list, pathNonNil, pathCall + "first(" + limit.code + ")", pathNonNil}
	}
	if !limit.absent() {
		t.addNote("the limit was a formula, and is left out; put it in the query")
	}
	return []string{list, pathNonNil}
}

func translateSearchRecords(t *translation, s *step) []*node {
	object := t.takeConstant("sobject_name")
	if !identifier.MatchString(object) {
		return t.markTodo("its sobject_name is not the name of an object")
	}
	s.takeInput("table_list", "field_list", "output_schema")
	record, limit, includesDeleted := s.schema.at(object), t.takeValue("limit").as(kindInteger), t.takeFlag(false, "include_deleted_records", "include_deleted")
	clause := t.takeValue("query", "where")
	var outputLimit expr
	if hasOwnLimit(clause) {
		limit, outputLimit = expr{}, limit
	}
	where, isBound := t.bindQuery(clause, soqlDialect, record, expr{})
	isBound = isBound && s.get("input", "requester_email").empty()
	criteria := recordOf()
	if s.operation == "search_sobjects" {
		for _, name := range s.listRemainingInputs() {
			criteria = criteria.with(name, t.takeValue(name))
		}
	}
	for _, criterion := range criteria.entries { // Workato omits a blank criterion, which a bound query cannot
		_, isFixed := criterion.value.fixed()
		isBound = isBound && !criterion.value.marks() && (isFixed || len(criteria.entries) == 1 && clause.absent())
	}
	head := fmt.Sprintf("select %s\nfrom %s", strings.Join(append([]string{"Id"}, s.columns...), ", "), object)
	var steps []*node
	list := "records"
	if isBound {
		soql := joinText(buildBoundSearch(head, record, criteria, where), buildLimitClause(limit))
		steps = t.buildAction("salesforce.query", t.buildInputs("soql", t.node(soql), "include_deleted", includesDeleted))
	} else {
		list, steps = "items", t.buildTextQuery(t.buildTextSearch(head, record, criteria, clause, limit), includesDeleted)
	}
	prefix := t.buildRecordsPath(list, outputLimit)
	s.output = func(path []string, readsWhole bool) valuePath {
		switch {
		case slices.Equal(path, []string{"list_size"}):
			return valuePath{path: slices.Concat(prefix, []string{pathSize}), kind: kindInteger}
		case len(path) == 0 || path[0] != object:
			return t.reportMissingOutput(path)
		}
		f, rest := s.schema.at(path...), path[min(len(path), 2):]
		rest = t.recordPath(s, record, rest, readsWhole && (len(path) == 1 || path[1] == pathItem))
		at := asReceived(slices.Concat(prefix, path[1:min(len(path), 2)], rest), f)
		at.schema = f
		return at
	}
	return steps
}

func buildBoundSearch(head string, record *field, criteria, where expr) expr {
	soql, conjunction := constant(head), "\nwhere "
	for _, criterion := range criteria.entries {
		value := criterion.value.as(record.at(criterion.name).typ())
		if fixed, isFixed := value.fixed(); isFixed {
			literal, _ := formula.FormatSOQLLiteral(textData(fixed).v) // text always has a literal
			value = constant(literal)
		} else {
			value.parts = nil
		}
		soql, conjunction = joinText(soql, conjunction+criterion.name+" = ", value), " and "
		if value.parts == nil && !value.isScalar() { // nil must not find the records that lack the field
			soql = joinText(soql, " and "+criterion.name+" != null")
		}
	}
	if trailingClause.MatchString(where.joinLiterals()) {
		conjunction = "\n"
	}
	if where.absent() {
		return soql
	}
	return joinText(soql, conjunction, where)
}

// buildTextSearch returns a query whose conditions depend on the job, with each value escaped.
func (t *translation) buildTextSearch(head string, record *field, criteria, clause, limit expr) expr {
	conditions := listOf()
	for _, criterion := range criteria.entries {
		value := criterion.value.replaceMarks()
		if kind := record.at(criterion.name).typ(); kind != kindString && conversions[kind] != "" {
			value = value.as(kind)
		} else {
			value = value.then(".presence", value.kind).as(cmp.Or(kind, value.kind, kindString))
		}
		conditions.items = append(conditions.items, value.then(fmt.Sprintf(`&.then { |value| "%s = #{value.to_soql}" }`, criterion.name), kindString))
	}
	if !clause.absent() {
		conditions.items = append(conditions.items, encodeValues(clause.replaceMarks(), t.newQueryEncoder(soqlDialect)))
	}
	head = strings.ReplaceAll(head, "\n", " ")
	where := conditions.then(`.compact_blank.join(" and ")`, kindString)
	if len(conditions.items) == 1 {
		where = conditions.items[0]
	}
	switch {
	case len(conditions.items) == 0:
		where = expr{}
	case len(criteria.entries) > 0: // with every criterion blank, any record would otherwise be found
		where = joinText(" where ", formatCode(kindString, `%s || "Id = null"`, where.then(".presence", "")))
	case where.parts != nil:
		where = joinText(" where ", where)
	default:
		where = where.then(`.presence&.then { |conditions| " where #{conditions}" }`, kindString)
	}
	limit = buildLimitClause(limit)
	if !limit.absent() {
		limit.parts[0].text = " limit" + strings.TrimPrefix(limit.parts[0].text, "\nlimit")
	}
	return joinText(head, where, limit)
}

// translateSOQL translates a complete query, whose records keep the nesting of the REST API.
func translateSOQL(t *translation, s *step) []*node {
	statement, limit := orEmpty(t.takeValue("query")), t.takeValue("limit").as(kindInteger)
	includesDeleted := t.takeFlag(false, "include_deleted_records", "include_deleted")
	record := cmp.Or(s.schema.at("records"), parseSchema(s.takeInput("output_schema")))
	suffix := expr{}
	if statement.parts != nil && !hasOwnLimit(statement) {
		suffix, limit = buildLimitClause(limit), expr{}
	}
	var steps []*node
	list, total := "records", []string{"total"}
	// salesforce.query replaces the envelope of a subquery's result with a list.
	if soql, isBound := t.bindQuery(statement, soqlDialect, record, expr{}); isBound && !subquery.MatchString(statement.joinLiterals()) {
		steps = t.buildAction("salesforce.query", t.buildInputs("soql", t.node(joinText(soql, suffix)), "include_deleted", includesDeleted))
	} else {
		soql = encodeValues(statement, t.newQueryEncoder(soqlDialect))
		if !suffix.absent() {
			soql = joinText(soql, suffix)
		}
		list, total, steps = "items", []string{"body", "totalSize"}, t.buildTextQuery(soql, includesDeleted)
	}
	prefix := t.buildRecordsPath(list, limit)
	s.output = func(path []string, _ bool) valuePath {
		switch name := strings.Join(path, "."); {
		case name == "totalSize":
			return valuePath{path: total, kind: kindInteger}
		case name == "done":
			return valuePath{replacement: &expr{code: "true", kind: kindBoolean}}
		case len(path) > 0 && path[0] == "records":
			return findInJSON(prefix, path[1:], &field{kind: kindArray, fields: record.fields})
		}
		return t.reportMissingOutput(path)
	}
	return steps
}
