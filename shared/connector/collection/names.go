package collection

import (
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// typeSet is the set of types that an expression can have. It is empty for null.
type typeSet uint8

const (
	typeNumber typeSet = 1 << iota
	typeText
	typeDate
	typeTime
	// typeUnknown marks an expression whose type is known only at run time.
	typeUnknown
	// typeOpaque marks an operand whose comparisons are not rewritten: a row value or an explicit collation.
	typeOpaque
)

func getValueType(v value.Value) typeSet {
	switch v.(type) {
	case nil, value.Marker:
		return 0
	case value.Int, value.BigInt, value.Decimal, value.Bool:
		return typeNumber
	case value.Date:
		return typeDate
	case value.Time:
		return typeTime
	}
	return typeText
}

// definitions are the names that a statement defines, in lower case.
type definitions struct {
	// columns are the types of column aliases.
	columns map[string]typeSet
	// tables maps a table alias to its table, or to "" if it names a subquery or several tables.
	tables map[string]string
}

func newDefinitions() definitions { return definitions{map[string]typeSet{}, map[string]string{}} }

func (d definitions) isEqual(other definitions) bool {
	return maps.Equal(d.columns, other.columns) && maps.Equal(d.tables, other.tables)
}

func (d definitions) defineColumn(name string, types typeSet) {
	d.columns[name] = mergeDefinitions(d.columns[name], types)
}

func (d definitions) defineTable(alias, tableName string) {
	previous, isDefined := d.tables[alias]
	if isDefined && previous != tableName {
		tableName = ""
	}
	d.tables[alias] = tableName
}

// mergeDefinitions returns the type of a name with two definitions. Scopes are not tracked, so it is unknown if they differ.
func mergeDefinitions(a, b typeSet) typeSet {
	if a == 0 || b == 0 || a == b {
		return a | b
	}
	return typeUnknown
}

// resolveColumn returns the type of the column reference qualifier.name. qualifier may be empty.
func (r *rewriter) resolveColumn(qualifier, name string) typeSet {
	tableName, isAlias := r.previous.tables[qualifier]
	if !isAlias {
		tableName = qualifier
	}
	types, isDefined := r.previous.columns[name]
	candidates := r.tables
	if t := r.tables[tableName]; t != nil && r.previous.tables[tableName] != subqueryName {
		types, isDefined, candidates = 0, false, map[string]*table{tableName: t}
	}
	for _, t := range candidates {
		index := slices.IndexFunc(t.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
		if index >= 0 {
			types, isDefined = mergeDefinitions(types, t.columns[index].types), true
		}
	}
	if !isDefined {
		return typeUnknown
	}
	return types
}

// subqueryName is the table name recorded for a common table expression, which hides a collection of the same name.
const subqueryName = "()"

// normalizeIdentifier returns token without its quotes, in lower case.
func normalizeIdentifier(token string) string {
	if len(token) >= 2 && strings.Contains("\"`['", token[:1]) {
		token = strings.ReplaceAll(token[1:len(token)-1], token[:1]+token[:1], token[:1])
	}
	return strings.ToLower(token)
}

// functionTypes are the result types of the functions that have a fixed one.
var functionTypes = func() map[string]typeSet {
	types := map[string]typeSet{"date": typeDate, "datetime": typeTime}
	for name := range strings.FieldsSeq(`count length instr unicode julianday unixepoch row_number rank dense_rank ntile sign random
		floor ceil ceiling trunc sqrt pow power exp ln log json_array_length`) {
		types[name] = typeNumber
	}
	for _, name := range exactFunctions {
		types[name] = typeNumber
	}
	for name := range strings.FieldsSeq(`printf format concat concat_ws group_concat string_agg substr substring replace trim ltrim rtrim
		upper lower quote hex char typeof time strftime timediff`) {
		types[name] = typeText
	}
	return types
}()
