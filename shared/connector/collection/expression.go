package collection

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

func (r *rewriter) parseBinary(level int) operand {
	if level == len(levels) {
		return r.parseUnary()
	}
	left := r.parseBinary(level + 1)
	for {
		function, isOperator := levels[level][r.peek(0)]
		if !isOperator {
			return left
		}
		operator, right := r.next(), r.parseBinary(level+1)
		switch {
		case operator == "-" && left.instantSQL != "" && right.instantSQL != "":
			left = r.buildNumber(function + "(" + left.instantSQL + ", " + right.instantSQL + ")")
		case function != "":
			left = r.buildNumber(function + "(" + left.sql + ", " + right.sql + ")")
		default:
			types := typeUnknown
			if operator == "||" {
				types = typeText
			}
			left = operand{sql: r.unmarkNumber(left.sql) + " " + operator + " " + r.unmarkNumber(right.sql), types: types | (left.types|right.types)&typeOpaque}
		}
	}
}

func (r *rewriter) parseUnary() operand {
	switch r.peek(0) {
	case "-":
		r.next()
		return r.buildNumber("decimal_sub(0, " + r.parseUnary().sql + ")")
	case "not":
		return operand{sql: r.next() + " " + r.parseEquality().sql, types: typeOpaque}
	case "exists":
		return operand{sql: r.next() + " " + r.parseParentheses(false).sql, types: typeNumber}
	case "~":
		return operand{sql: r.next() + " " + r.parseUnary().sql, types: typeNumber}
	case "+":
		r.next()
		x := r.parseUnary()
		return operand{sql: "+ " + x.sql, types: x.types}
	}
	x := r.parsePrimary()
	for r.peek(0) == "collate" {
		x.sql += " " + r.next() + " " + r.next()
		x.types |= typeOpaque
	}
	return x
}

func (r *rewriter) parsePrimary() operand {
	word := r.peek(0)
	switch {
	case word == "(":
		return r.parseGroup()
	case word == "case":
		return r.parseCase()
	case word == "cast" && r.peek(1) == "(":
		return r.parseCast()
	case word == "current_date" || word == "current_time":
		return buildDateCall(strings.ToLower(r.next()[len("current_"):]), nil)
	case word == "current_timestamp":
		r.next()
		return buildDateCall("datetime", nil)
	}
	text := r.next()
	literal, isLiteral := r.parseLiteral(text)
	if isLiteral && r.peek(0) != "." {
		return literal
	}
	qualifier, name := "", normalizeIdentifier(text)
	for r.peek(0) == "." {
		text += r.next()
		qualifier, name = name, normalizeIdentifier(r.peek(0))
		text += r.next()
	}
	if r.peek(0) == "(" {
		return r.parseCall(text)
	}
	if r.isAtQueryDefinition() {
		r.current.tables[name] = subqueryName
	}
	return operand{sql: text, name: name, types: r.resolveColumn(qualifier, name)}
}

// isAtQueryDefinition reports whether the body of a common table expression follows.
func (r *rewriter) isAtQueryDefinition() bool {
	return r.peek(0) == "as" && slices.Contains([]string{"(", "materialized", "not"}, r.peek(1))
}

func (r *rewriter) parseLiteral(token string) (literal operand, isLiteral bool) {
	literal = operand{sql: token, types: typeNumber, isConstant: true}
	number, err := value.ParseNumber(strings.ReplaceAll(token, "_", ""))
	switch word := strings.ToLower(token); {
	case err == nil && token[0] != '_':
		digits, isWide := stored(number, false).(string)
		if isWide {
			r.hasWideLiteral, literal.sql = true, r.markNumber("'"+digits+"'")
		}
	case word == "true" || word == "false" || strings.HasPrefix(word, "0x"):
	case strings.HasPrefix(word, "'") || strings.HasPrefix(word, "x'"):
		literal.types = typeText
	case word == "null":
		literal.types = 0
	case strings.HasPrefix(word, "?"):
		literal.types = 0 // a parameter with no value is null
		position, _ := strconv.Atoi(word[1:])
		if position >= 1 && position <= len(r.parameters) {
			literal.types = getValueType(r.parameters[position-1])
		}
	default:
		return literal, false
	}
	return literal, true
}

// parseGroup rewrites a parenthesized expression, row value or subquery.
func (r *rewriter) parseGroup() operand {
	isCompared := slices.Contains(comparisons, r.peek(-1))
	list := r.parseParentheses(false)
	switch {
	case len(list.items) != 1:
		return operand{sql: list.sql, types: typeOpaque}
	case list.isQuery && (isCompared || slices.Contains(comparisons[:len(comparisons)-2], r.peek(0))):
		return r.buildSelection(list.sql, list.items[0].types) // a collation does not propagate out of a subquery
	}
	return operand{sql: list.sql, types: list.items[0].types, isConstant: list.items[0].isConstant}
}

func (r *rewriter) parseCase() operand {
	sql, types := r.next(), typeSet(0)
	parsePart := func() operand {
		list := r.parseClauses(false, "when", "then", "else", "end")
		return operand{sql: list.sql, types: getUnionType(list.items), isConstant: len(list.items) == 1 && list.items[0].isConstant}
	}
	subject := parsePart()
	var keys, results []operand
	for r.accept("when") != "" {
		keys = append(keys, parsePart())
		r.accept("then")
		results = append(results, parsePart())
	}
	needsConversion := !isComparable(subject.types, getUnionType(keys))
	if !needsConversion {
		sql += " " + subject.sql
	}
	for index, key := range keys {
		if needsConversion {
			key.sql = r.buildComparison(subject.enclose(), "=", key.enclose())
		}
		sql += " when " + key.sql + " then " + results[index].sql
	}
	if r.accept("else") != "" {
		otherwise := parsePart()
		sql, types = sql+" else "+otherwise.sql, otherwise.types
	}
	return r.buildSelection(sql+" "+r.next(), types|getUnionType(results))
}

func (r *rewriter) parseCast() operand {
	r.index += 2
	source := r.parseClauses(false, "as").sql
	r.next()
	typeName := ""
	for depth := 0; r.peek(0) != "" && (depth > 0 || r.peek(0) != ")"); typeName += r.next() + " " {
		depth += strings.Count(r.peek(0), "(") - strings.Count(r.peek(0), ")")
	}
	r.next()
	cast := operand{sql: "cast(" + r.unmarkNumber(source) + " as " + typeName + ")", types: typeUnknown}
	switch name := strings.ToLower(strings.TrimSpace(typeName)); {
	case numericType.MatchString(name):
		return r.buildNumber("decimal(" + source + ")")
	case name == "date": // SQLite would return the year, as a number
		return buildDateCall("date", []operand{{sql: source}})
	case name == "datetime" || name == "timestamp":
		return buildDateCall("datetime", []operand{{sql: source}})
	case strings.Contains(name, "int") && r.wide:
		return r.buildNumber("decimal_integer(" + source + ")")
	case strings.Contains(name, "int"): // the outer cast keeps the integer affinity
		return operand{sql: "cast(decimal_integer(" + source + ") as integer)", types: typeNumber}
	case strings.Contains(name, "text") || strings.Contains(name, "char"):
		cast.types = typeText
	}
	return cast
}

// parseCall rewrites the arguments and the window clauses of the function written as name.
func (r *rewriter) parseCall(name string) operand {
	function := normalizeIdentifier(name)
	arguments := r.parseParentheses(slices.Contains(textFunctions, function))
	args := arguments.items
	if r.isAtQueryDefinition() {
		r.current.tables[function] = subqueryName
		for _, column := range args {
			r.current.defineColumn(column.name, typeUnknown)
		}
		return operand{sql: name + arguments.sql}
	}
	if slices.Contains(dateFunctions, function) {
		return buildDateCall(function, args)
	}
	types := getUnionType(args)
	switch {
	case (function == "min" || function == "max") && types&typeNumber != 0 && (types&typeText != 0 || types == typeNumber) && arguments.isPlain:
		convert := func(arg operand) string { return r.markNumber(r.convertToNumber(arg, true)) }
		arguments.sql, types = "("+joinOperands(args, ", ", convert)+")", typeNumber
	case function == "nullif" && len(args) == 2 && !isComparable(args[0].types, args[1].types):
		return r.buildSelection("iif("+r.buildComparison(args[0].enclose(), "=", args[1].enclose())+", null, "+args[0].sql+")", args[0].types)
	case (function == "iif" || function == "if") && len(args) > 1:
		types = getUnionType(args[1:])
	case (function == "lag" || function == "lead" || function == "nth_value") && len(args) > 1:
		types = args[0].types | getUnionType(args[2:])
	}
	sql := name + arguments.sql
	for (r.peek(0) == "filter" && r.peek(1) == "(") || r.peek(0) == "over" {
		sql += " " + r.next() + " "
		if r.peek(0) == "(" {
			sql += r.parseParentheses(false).sql
		} else {
			sql += r.next()
		}
	}
	switch {
	case slices.Contains(selectorFunctions, function):
		return r.buildSelection(sql, types)
	case slices.Contains(exactFunctions, function):
		return r.buildNumber(sql)
	}
	return operand{sql: sql, types: cmp.Or(functionTypes[function], typeUnknown) | types&typeOpaque}
}
