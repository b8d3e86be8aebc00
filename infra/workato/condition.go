package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// condition translates a group of tests, keeping what Workato makes of nil and of numbers in text.
func (t *translation) condition(d data) expr {
	group := d.get("conditions").items()
	if len(group) == 0 && !d.get("lhs").empty() {
		group = []data{d}
	}
	e := expr{kind: kindBoolean}
	var tests []string
	t.isInCondition = true
	defer func() { t.isInCondition = false }()
	for _, test := range group {
		right := t.translateLeaf(test.get("rhs"))
		t.expectedValue, _ = right.fixed()
		left := t.translateLeaf(test.get("lhs"))
		t.expectedValue = ""
		if word, _ := right.fixed(); (word == "true" || word == "false") && strings.HasSuffix(test.get("operand").text(), "equals_to") {
			left, right = t.againstWord(left, right, strings.HasPrefix(test.get("lhs").text(), "="))
		}
		code, ok := t.test(test.get("operand").text(), orEmpty(left), orEmpty(right))
		if !ok {
			e.problem = fmt.Sprintf("the condition %q is not understood", test.get("operand").text())
		}
		tests, e.problem = append(tests, code), cmp.Or(e.problem, left.problem, right.problem)
	}
	if len(tests) == 0 {
		return expr{code: "nil", problem: "the condition has no tests"}
	}
	operator := " &&"
	if d.get("operand").text() == "or" {
		operator = " ||"
	}
	if e.code = strings.Join(tests, operator+" "); len(e.code) > 100 {
		e.code = strings.Join(tests, operator+"\n")
	}
	return e
}

// againstWord gives the sides of a comparison with the text "true" or "false".
// Workato's documentation says that data is turned into text to be compared
// with text, and yet shows a formula's boolean that is not.
func (t *translation) againstWord(left, word expr, isFormula bool) (expr, expr) {
	switch fixed, _ := word.fixed(); {
	case left.kind == kindString || left.absent():
	case isFormula:
		t.addNote("a formula's boolean never equals the text %q, in Workato too; take away the quotes if the boolean is meant", fixed)
	default:
		t.addNote("a boolean datapill is taken to equal the text %q, which Workato's documentation only implies; check that this branch ran there", fixed)
		left = left.then(".to_s", kindString)
	}
	return left, word
}

func orEmpty(e expr) expr {
	if e.absent() {
		return constant("")
	}
	return e
}

func (t *translation) test(operand string, left, right expr) (code string, known bool) {
	positive := strings.TrimPrefix(operand, "not_")
	negated := positive != operand
	switch positive {
	case "present", "blank":
		return left.operand() + "." + operand + "?", !negated
	case "is_true", "is_not_true":
		if left.kind != kindBoolean {
			left = left.then(".presence", "")
		}
		return left.operand() + "." + operand + "?", !negated
	case "contains":
		if left.kind != "" && left.kind != kindArray && left.kind != kindObject {
			left, right = left.as(kindString), right.as(kindString)
		}
		method := map[bool]string{false: "include?", true: "exclude?"}[negated]
		return fmt.Sprintf("%s&.%s(%s)", left.operand(), method, right.source()), true
	case "starts_with", "ends_with":
		code = fmt.Sprintf("%s&.%s?(%s)", left.as(kindString).operand(), positive, right.as(kindString).source())
		if negated { // nil fails the test both ways
			code += " == false"
		}
		return code, true
	case "equals_to":
		return t.equality(left, right, negated), true
	case "greater_than", "less_than":
		left, right = t.ordered(left, right)
		return left.operand() + map[string]string{"greater_than": " > ", "less_than": " < "}[positive] + right.operand(), !negated
	}
	return left.operand() + " " + operand + " " + right.operand(), false
}

var octal = regexp.MustCompile(`^0[0-7]+$`)

// numberIn gives the number that a constant spells.
func (t *translation) numberIn(e expr) (expr, bool) {
	fixed, _ := e.fixed()
	if n, err := strconv.ParseInt(fixed, 8, 64); err == nil && octal.MatchString(fixed) {
		t.addNote("Workato compares %s with a number as the octal %d, and so does this", fixed, n)
		fixed = strconv.FormatInt(n, 10)
	}
	return expr{code: fixed, kind: kindNumber}, numeral.MatchString(fixed)
}

func isTime(kind string) bool { return kind == kindDate || kind == kindTime }

// monthFirst reads a date such as 12/31/2017, as Workato's conditions do.
func monthFirst(e expr) expr {
	fixed, _ := e.fixed()
	if day, err := time.Parse("1/2/2006", fixed); err == nil {
		return constant(day.Format(time.DateOnly))
	}
	return e
}

func (t *translation) equality(left, right expr, negated bool) string {
	if _, isFixed := left.fixed(); isFixed || isNumber(right.kind) && !isNumber(left.kind) {
		left, right = right, left
	}
	_, isFixed := right.fixed()
	switch {
	case isFixed && (left.kind == "" || isNumber(left.kind)):
		n, ok := t.numberIn(right)
		if ok && left.kind == "" {
			return fmt.Sprintf("%s%s.in?([%s, %s])", map[bool]string{true: "!"}[negated], left.operand(), n.code, right.code)
		} else if ok {
			right = n
		}
	case isNumber(left.kind) && (right.kind == "" || right.kind == kindString) && !right.isNil():
		right = expr{code: fmt.Sprintf(`%s.to_s.match?(/\A-?[\d.]+\z/) ? %[1]s.to_f : %[1]s`, right.operand())}
	case isTime(left.kind) && right.kind == kindString:
		right = monthFirst(right).as(left.kind)
	case !isFixed && !right.isNil() && !right.isScalar() && (left.kind == "" || right.kind == ""):
		if left.kind == kindString || right.kind == kindString || left.kind == right.kind { // a number equals the text that spells it
			left, right = left.as(kindString), right.as(kindString)
		}
	}
	return left.operand() + map[bool]string{false: " == ", true: " != "}[negated] + right.operand()
}

// ordered gives two sides of one type. Nil stays nil, and so fails the job as it does in Workato.
func (t *translation) ordered(left, right expr) (expr, expr) {
	if n, ok := t.numberIn(left); ok {
		left = n
	}
	if n, ok := t.numberIn(right); ok {
		right = n
	}
	switch {
	case isNumber(left.kind) || isNumber(right.kind):
		return left.as(kindNumber), right.as(kindNumber)
	case isTime(left.kind) && !isTime(right.kind):
		return left, monthFirst(right).as(left.kind)
	case isTime(right.kind) && !isTime(left.kind):
		return monthFirst(left).as(right.kind), right
	case !isTime(left.kind):
		t.addNote("if the sides of this condition are numbers in text, add to_f: Workato orders them as numbers")
	}
	return left, right
}
