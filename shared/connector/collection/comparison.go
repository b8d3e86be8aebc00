package collection

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/value"
)

// SQLite orders every number before every text, or converts the number to text. The rewriter instead converts
// text that is compared with a number to a number, and text that is compared with a date or datetime to an instant.
// A comparison of two operands of one type is unchanged, so it can still use an index.

var (
	orderOperators    = []string{"<", "<=", ">", ">="}
	equalityOperators = []string{"=", "==", "<>", "!="}
)

// maxExpandedItems is the longest IN list that becomes a disjunction. SQLite limits the depth of an expression to 1,000.
const maxExpandedItems = 500

func isTemporal(types typeSet) bool { return types != 0 && types&^(typeDate|typeTime) == 0 }

// isComparable reports whether SQLite compares values of the types a and b correctly without a conversion.
func isComparable(a, b typeSet) bool {
	both := a | b
	return a == 0 || b == 0 || both&typeOpaque != 0 || both&(both-1) == 0 && both != typeUnknown
}

// convertToNumber wraps x in a conversion. Text that is not a number fails if isOrdering, and is unchanged otherwise.
func (r *rewriter) convertToNumber(x operand, isOrdering bool) string {
	switch {
	case x.types&^typeNumber == 0:
		return x.sql
	case isOrdering:
		return r.markNumber("number_operand(" + x.sql + ", 1)")
	}
	return r.markNumber("number_operand(" + x.sql + ", 0)")
}

// convertToInstant applies the datetime collation to x. If isOrdering, text that is not in ISO 8601 fails.
func convertToInstant(x operand, isOrdering bool) string {
	if isOrdering && !isTemporal(x.types) {
		return "datetime_operand(" + x.sql + ") collate datetime"
	}
	return "(" + x.sql + ") collate datetime"
}

// buildComparison returns the SQL for `left operator right`.
func (r *rewriter) buildComparison(left operand, operator string, right operand) string {
	isOrdering, both := slices.Contains(orderOperators, operator), left.types|right.types
	isUnknownJoin := !isOrdering && both&typeUnknown != 0 && !left.isConstant && !right.isConstant
	a, b := left.sql, right.sql
	switch {
	case isComparable(left.types, right.types):
	case isUnknownJoin && left.name != "" && right.name != "": // column affinity converts, and the join keeps its index
	case left.types == typeNumber || right.types == typeNumber:
		a, b = r.convertToNumber(left, isOrdering), r.convertToNumber(right, isOrdering)
	case isTemporal(left.types) || isTemporal(right.types):
		a, b = convertToInstant(left, isOrdering), convertToInstant(right, isOrdering)
	case isOrdering:
		a, b = "compare_values("+a+", "+b+", 1)", "0"
	case !isUnknownJoin && slices.Contains(equalityOperators, operator):
		a, b = "compare_values("+a+", "+b+", 0)", "0"
	}
	return a + " " + operator + " " + b
}

// parseEquality rewrites the operators with the precedence of =.
func (r *rewriter) parseEquality() operand {
	left := r.parseOrdering()
	for {
		sql, isOperator := r.parseEqualityOperator(left)
		if !isOperator {
			return left
		}
		left = operand{sql: sql, types: typeNumber}
	}
}

func (r *rewriter) parseOrdering() operand {
	left := r.parseBinary(0)
	for slices.Contains(orderOperators, r.peek(0)) {
		left = operand{sql: r.buildComparison(left, r.next(), r.parseBinary(0)), types: typeNumber}
	}
	return left
}

func (r *rewriter) parseEqualityOperator(left operand) (sql string, isOperator bool) {
	start, negation := r.index, r.accept("not")
	switch operator := strings.ToLower(r.next()); operator {
	case "=", "==", "<>", "!=":
		return r.buildComparison(left, operator, r.parseOrdering()), true
	case "is":
		operator += " " + r.accept("not") + r.accept("distinct") + r.accept("from")
		right := r.parseOrdering()
		if strings.EqualFold(right.sql, "true") || strings.EqualFold(right.sql, "false") {
			right.types = typeOpaque
		}
		return r.buildComparison(left, operator, right), true
	case "like", "glob", "regexp", "match":
		sql = r.unmarkNumber(left.sql) + " " + negation + operator + " " + r.parseOrdering().sql
		if r.accept("escape") != "" {
			sql += " escape " + r.parseOrdering().sql
		}
		return sql, true
	case "isnull", "notnull", "null":
		if operator != "null" || negation != "" {
			return left.sql + " " + negation + operator, true
		}
	case "in":
		return r.parseMembership(left, negation), true
	case "between":
		low := r.parseEquality()
		if r.accept("and") != "" { // otherwise it is a window frame
			return r.buildBetween(left, negation, low, r.parseOrdering()), true
		}
	}
	r.index = start
	return "", false
}

func (r *rewriter) buildBetween(x operand, negation string, low, high operand) string {
	if isComparable(x.types, low.types) && isComparable(x.types, high.types) {
		return x.sql + " " + negation + "between " + low.sql + " and " + high.sql
	}
	return "(" + negation + "(" + r.buildComparison(x, ">=", low) + " and " + r.buildComparison(x, "<=", high) + "))"
}

// parseMembership rewrites what follows `x in` or `x not in`.
func (r *rewriter) parseMembership(x operand, negation string) string {
	operator := " " + negation + "in "
	if r.peek(0) != "(" {
		return x.sql + operator + r.parsePrimary().sql
	}
	list := r.parseParentheses(false)
	switch types := getUnionType(list.items); {
	case isComparable(x.types, types):
	case types == typeNumber:
		x.sql = r.convertToNumber(x, false)
	case x.types == typeNumber && list.isQuery:
		item := r.convertToNumber(operand{sql: "item", types: types}, false)
		list.sql = "(with in_operand(item) as " + list.sql + " select " + item + " from in_operand)"
	case x.types == typeNumber:
		list.sql = "(" + joinOperands(list.items, ", ", func(item operand) string { return r.convertToNumber(item, false) }) + ")"
	case isTemporal(x.types) || isTemporal(types):
		x.sql = convertToInstant(x, false)
	case !list.isQuery && len(list.items) <= maxExpandedItems:
		return "(" + negation + "(" + joinOperands(list.items, " or ", func(item operand) string { return r.buildComparison(x, "=", item.enclose()) }) + "))"
	}
	return x.sql + operator + list.sql
}

// isoPrefix matches text that sorts correctly beside an ISO 8601 date, such as 2027-01 or an empty string.
var isoPrefix = regexp.MustCompile(`^(\d{4}(-\d\d(-\d\d([Tt ].*)?)?)?)?$`)

// convertOperand returns the number that arg spells. For other text it returns nil, or an error if isOrdering.
func convertOperand(arg sqlite3.Value, isOrdering bool) (value.Value, error) {
	number, err := numberOf(arg)
	if err != nil && isOrdering {
		return nil, fmt.Errorf("cannot compare text with a number: %w", err)
	}
	return number, nil
}

func isNumberValue(arg sqlite3.Value) bool {
	if arg.Type() == sqlite3.TEXT {
		_, isMarked := marked(arg.Text())
		return isMarked
	}
	return arg.Type() == sqlite3.INTEGER || arg.Type() == sqlite3.FLOAT
}

// compareValues orders two non-null values whose types are known only at run time.
func (d *database) compareValues(a, b sqlite3.Value, isOrdering bool) (int, error) {
	if !isNumberValue(a) && !isNumberValue(b) {
		return d.collateDatetime(a.RawBlob(), b.RawBlob()), nil
	}
	x, errA := convertOperand(a, isOrdering)
	y, errB := convertOperand(b, isOrdering)
	order, isOrdered := value.Compare(x, y)
	if !isOrdered {
		order = 1
	}
	return order, cmp.Or(errA, errB)
}

func (d *database) defineComparisonFunctions() error {
	return errors.Join(
		d.conn.CreateFunction("number_operand", 2, functionFlags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			number, err := convertOperand(args[0], args[1].Bool())
			if number == nil && err == nil {
				ctx.ResultValue(args[0])
				return
			}
			d.result(ctx, number, err)
		}),
		d.conn.CreateFunction("datetime_operand", 1, functionFlags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			text := args[0].Text()
			if !isoPrefix.MatchString(text) {
				ctx.ResultError(fmt.Errorf("cannot compare %s with a date or datetime; expected ISO 8601, such as 2027-01-31", value.Describe(value.String(text))))
				return
			}
			ctx.ResultValue(args[0])
		}),
		d.conn.CreateFunction("compare_values", 3, functionFlags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			if args[0].Type() != sqlite3.NULL && args[1].Type() != sqlite3.NULL {
				order, err := d.compareValues(args[0], args[1], args[2].Bool())
				if err != nil {
					ctx.ResultError(err)
					return
				}
				ctx.ResultInt(order)
			}
		}),
	)
}
