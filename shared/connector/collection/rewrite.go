package collection

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var tokenPattern = regexp.MustCompile("(?s)--[^\\n]*|/\\*.*?(?:\\*/|$)|[xX]?(?:'[^']*')+|(?:\"[^\"]*\")+|(?:`[^`]*`)+|\\[[^\\]]*\\]|0[xX][\\da-fA-F_]+|" +
	`(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?|[\w?[:^ascii:]][\w$[:^ascii:]]*|->>|->|\|\||<<|>>|[<>=!]=|<>|\S`)

var (
	// keywords are those that an operand may follow, and those that end one part of a CASE.
	keywords = strings.Fields(`select distinct all from where by having limit offset on and or not is in like glob regexp match
		between escape when then else end as join union intersect except values using materialized group`)
	comparisons = strings.Fields("< > <= >= = == <> != between and is")
	// selectorFunctions return one of their arguments.
	selectorFunctions = strings.Fields("coalesce ifnull iif if nullif min max first_value last_value nth_value lag lead")
	exactFunctions    = strings.Fields("sum total avg abs round decimal decimal_add decimal_sub decimal_mul decimal_div decimal_mod")
	// textFunctions use a number's text.
	textFunctions = strings.Fields(`printf format concat concat_ws group_concat string_agg length substr substring replace instr trim ltrim rtrim
		upper lower quote hex json_object json_array json_group_array json_group_object`)
	// levels are the operators that bind tighter than a comparison, loosest first, with the functions that replace them.
	levels = []map[string]string{
		{"&": "", "|": "", "<<": "", ">>": ""},
		{"+": "decimal_add", "-": "decimal_sub"},
		{"*": "decimal_mul", "/": "decimal_div", "%": "decimal_mod"},
		{"||": "", "->": "", "->>": ""},
	}
	numericType = regexp.MustCompile(`(?i)^(decimal|numeric|real|float|double)`)
)

// rewriter replaces SQLite's floating-point arithmetic with exact functions, and its comparisons and date functions
// with ones that respect types and the project's zone. It parses only expressions, and copies all other tokens.
type rewriter struct {
	tokens []string
	index  int
	wide   bool
	// hasWideLiteral is true if a literal has too many digits for a float.
	hasWideLiteral bool
	// tables are the collections that the statement mentions, by lower-case name.
	tables     map[string]*table
	parameters parameters
	// previous has the definitions that the previous pass found, and current those of this pass.
	previous, current definitions
}

// operand is a rewritten expression.
type operand struct {
	sql   string
	types typeSet
	// name is set for a column reference and for a result column with an alias.
	name       string
	isConstant bool
	// instantSQL replaces the sql of julianday(datetime) in a subtraction of two such calls, which gives elapsed time.
	instantSQL string
}

// enclose parenthesizes x so that it can be an operand of any operator.
func (x operand) enclose() operand {
	x.sql = "(" + x.sql + ")"
	return x
}

func getUnionType(operands []operand) (types typeSet) {
	for _, x := range operands {
		types |= x.types
	}
	return types
}

func joinOperands(operands []operand, separator string, format func(operand) string) string {
	parts := make([]string, len(operands))
	for index, x := range operands {
		parts[index] = format(x)
	}
	return strings.Join(parts, separator)
}

// maxPasses limits how deep aliases of aliases are resolved.
const maxPasses = 12

// rewriteQuery rewrites sql, which SQLite has accepted. An alias can be used before its definition, so the passes
// repeat until the definitions are stable.
func (d *database) rewriteQuery(sql string, bound parameters, wide bool) (rewritten string, hasWideLiteral bool) {
	r := &rewriter{wide: wide, parameters: bound, tables: map[string]*table{}}
	parameterCount := 0
	for _, token := range tokenPattern.FindAllString(sql, -1) {
		if strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") {
			continue
		}
		if token == "?" { // numbered, because a rewrite may repeat an operand
			parameterCount++
			token += strconv.Itoa(parameterCount)
		}
		if t := d.tables[normalizeIdentifier(token)]; t != nil {
			r.tables[normalizeIdentifier(token)] = t
		}
		r.tokens = append(r.tokens, token)
	}
	for range maxPasses {
		r.index, r.previous, r.current = 0, r.current, newDefinitions()
		rewritten = r.parseClauses(false).sql
		if r.current.isEqual(r.previous) {
			break
		}
	}
	return rewritten, r.hasWideLiteral
}

// peek returns the token at offset in lower case, or "" past either end.
func (r *rewriter) peek(offset int) string {
	if index := r.index + offset; index >= 0 && index < len(r.tokens) {
		return strings.ToLower(r.tokens[index])
	}
	return ""
}

func (r *rewriter) next() string {
	if r.index >= len(r.tokens) {
		return ""
	}
	r.index++
	return r.tokens[r.index-1]
}

// accept consumes keyword if it is the next token, and returns it with a trailing space. Otherwise it returns "".
func (r *rewriter) accept(keyword string) string {
	if r.peek(0) != keyword {
		return ""
	}
	return r.next() + " "
}

func (r *rewriter) isAtOperand() bool {
	token := r.peek(0)
	return token != "" && !slices.Contains(keywords, token) && token != "->" && token != "->>" &&
		(!strings.Contains(",);*/%<>=!|&.", token[:1]) || (token[0] == '.' && len(token) > 1))
}

func (r *rewriter) unmarkNumber(sql string) string {
	if r.wide {
		return "decimal_plain(" + sql + ")"
	}
	return sql
}

// markNumber makes a computed number compare as one. The cast converts the other side of a comparison to text too.
func (r *rewriter) markNumber(sql string) string {
	if r.wide {
		return "(cast(decimal_marked(" + sql + ") as text) collate decimal)"
	}
	return sql
}

func (r *rewriter) buildNumber(sql string) operand {
	return operand{sql: r.markNumber(sql), types: typeNumber}
}

// buildSelection returns an expression that evaluates to one of several values with the given types.
func (r *rewriter) buildSelection(sql string, types typeSet) operand {
	if types == typeTime {
		return operand{sql: "(" + sql + " collate datetime)", types: types}
	}
	return operand{sql: r.markNumber(sql), types: types &^ typeOpaque}
}

// clauseList is a rewritten statement, subquery or comma-separated list.
type clauseList struct {
	sql string
	// items are the result columns of a query, or else the list's expressions.
	items   []operand
	isQuery bool
	// isPlain is true of a list that has no keyword such as DISTINCT or ORDER BY outside its expressions.
	isPlain bool
}

func (r *rewriter) parseParentheses(unmarks bool) clauseList {
	r.next()
	list := r.parseClauses(unmarks)
	list.sql = "(" + list.sql + r.next()
	return list
}

// parseClauses rewrites up to a closing parenthesis or one of terminators, which it does not consume.
// With unmarks, each operand loses its number mark.
func (r *rewriter) parseClauses(unmarks bool, terminators ...string) clauseList {
	list := clauseList{isPlain: true, isQuery: slices.Contains([]string{"select", "with", "values"}, r.peek(0))}
	var parts []string
	for first := true; r.peek(0) != "" && r.peek(0) != ")" && !slices.Contains(terminators, r.peek(0)); first = false {
		switch token := r.peek(0); {
		case token == "select" || first && !list.isQuery:
			prefix := r.accept("select") + r.accept("distinct") + r.accept("all")
			items := r.parseItems(unmarks, token == "select")
			parts = append(parts, prefix+joinOperands(items, ", ", func(item operand) string { return item.sql }))
			list.items, list.isPlain = r.mergeItems(list.items, items), prefix == ""
			continue
		case token == "values":
			parts, list.items = append(parts, r.next()), r.mergeItems(list.items, []operand{{types: typeUnknown}})
		case token == "order" || token == "collate":
			parts = append(parts, r.next(), r.next())
		case !r.isAtOperand():
			parts = append(parts, r.next())
		default:
			isTable := slices.Contains([]string{"from", "join", ","}, r.peek(-1))
			x := r.parseEquality()
			parts = append(parts, x.sql)
			if alias := r.peekAlias(); isTable && alias != "" {
				r.current.defineTable(alias, x.name)
			}
		}
		list.isPlain = false
	}
	list.sql = strings.Join(parts, " ")
	return list
}

// peekAlias returns the alias that the next tokens give to a table or a result column, or "".
func (r *rewriter) peekAlias() string {
	switch {
	case r.isAtQueryDefinition():
		return ""
	case r.peek(0) == "as":
		return normalizeIdentifier(r.peek(1))
	case r.isAtOperand() && r.peek(0) != "order" && r.peek(0) != "window":
		return normalizeIdentifier(r.peek(0))
	}
	return ""
}

// parseItems rewrites comma-separated expressions. They may have aliases if isResult.
func (r *rewriter) parseItems(unmarks, isResult bool) (items []operand) {
	for hasMore := true; hasMore; hasMore = r.accept(",") != "" {
		if r.accept("*") != "" {
			items = append(items, operand{sql: "*", types: typeUnknown})
			continue
		}
		if !r.isAtOperand() && r.peek(0) != "not" || r.peek(0) == "order" {
			break
		}
		item := r.parseLogical()
		if unmarks {
			item.sql = r.unmarkNumber(item.sql)
		}
		if alias := r.peekAlias(); isResult && alias != "" {
			item.sql, item.name = item.sql+" "+r.accept("as")+r.next(), alias
			r.current.defineColumn(alias, item.types&^typeOpaque)
		}
		items = append(items, item)
	}
	return items
}

func (r *rewriter) parseLogical() operand {
	left := r.parseEquality()
	for r.peek(0) == "and" || r.peek(0) == "or" {
		left = operand{sql: left.sql + " " + r.next() + " " + r.parseEquality().sql, types: typeNumber}
	}
	return left
}

// mergeItems adds the types of one select of a compound query to the result columns of its first select.
func (r *rewriter) mergeItems(columns, items []operand) []operand {
	if columns == nil {
		return items
	}
	for index := range columns {
		types := typeUnknown
		if len(items) == len(columns) {
			types = items[index].types
		}
		columns[index].types |= types
		r.current.defineColumn(columns[index].name, columns[index].types&^typeOpaque)
	}
	return columns
}
