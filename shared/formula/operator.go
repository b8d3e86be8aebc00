package formula

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

func (e *evaluator) binary(op string, a, b value.Value) value.Value {
	if x, ok := a.(value.Int); ok {
		if y, ok := b.(value.Int); ok {
			if v := smallArithmetic(op, x, y); v != nil {
				return v
			}
		}
	}
	switch op {
	case "==":
		return value.Bool(e.evaluateEquality(a, b))
	case "!=":
		return value.Bool(!e.evaluateEquality(a, b))
	case "<":
		return value.Bool(e.compare(a, b) < 0)
	case "<=":
		return value.Bool(e.compare(a, b) <= 0)
	case ">":
		return value.Bool(e.compare(a, b) > 0)
	case ">=":
		return value.Bool(e.compare(a, b) >= 0)
	case "<=>":
		if order, ok := e.order(a, b, 0); ok {
			return value.Int(order)
		}
		return nil
	case "!~":
		return value.Bool(e.binary("=~", a, b) == nil)
	}
	v, ok := e.operate(op, a, b)
	if !ok {
		e.mistyped(fmt.Sprintf("cannot use %s on %s and %s%s", op, phraseOf(a), phraseOf(b), conversionHint(a, b)), a, b)
	}
	return v
}

func (e *evaluator) operate(op string, a, b value.Value) (value.Value, bool) {
	ka, kb := kindsOf(a), kindsOf(b)
	switch both := ka | kb; {
	case op == "=~":
		if ka == isRegex {
			a, b, ka, kb = b, a, kb, ka
		}
		if ka&isText != 0 && kb == isRegex {
			return e.position(raw(a), b, 0), true
		}
		return nil, ka == isNull && kb == isRegex
	case op == "&" && both == isBoolean:
		return a.(value.Bool) && b.(value.Bool), true
	case op == "|" && both == isBoolean:
		return a.(value.Bool) || b.(value.Bool), true
	case both&^isNumber == 0 && op != "&" && op != "|" && op != "<<" && op != ">>":
		return e.arithmetic(op, a, b), true
	}
	e.built = true
	switch {
	case ka&isText != 0:
		return e.textOperator(op, a, b)
	case ka == isBinary && kb&(isBinary|isString|isHTML) != 0 && op == "+":
		return value.Bytes(e.concatenate(raw(a), raw(b))), true
	case ka == isList:
		return e.listOperator(op, a, b)
	}
	return e.timeOperator(op, a, b)
}

func (e *evaluator) concatenate(a, b string) string {
	e.limitText(len(a) + len(b))
	e.spend((len(a) + len(b)) / bytesPerStep)
	e.skippedWork += len(a) / bytesPerStep
	return e.cache.getAppender().AppendText(a, b)
}

func (e *evaluator) repeat(s string, times int) string {
	if times < 0 {
		e.fail("cannot repeat text %d times", times)
	}
	size := len(s) * min(times, maxText+1)
	e.limitText(size)
	e.spend(size / bytesPerStep)
	return strings.Repeat(s, times)
}

func (e *evaluator) textOperator(op string, a, b value.Value) (value.Value, bool) {
	switch kb := kindsOf(b); {
	case op == "+" && (kindsOf(a)|kb)&isHTML != 0 && kb != isNull:
		return value.HTML(e.concatenate(e.markup(a), e.markup(b))), true
	case op == "+" && kb&(isString|isNumber|isBinary|isBoolean|isDate|isTime) != 0:
		return value.String(e.concatenate(raw(a), raw(b))), true
	case op == "*" && kb == isInteger:
		return value.String(e.repeat(raw(a), e.small(b))), true
	case op == "%":
		return value.String(e.format(raw(a), e.wrap(b))), true
	}
	return nil, false
}

// wrap returns a list as it is, and anything else as a list of one.
func (e *evaluator) wrap(v value.Value) value.List {
	if kindsOf(v) == isList {
		return e.items(v)
	}
	return value.List{v}
}

func (e *evaluator) listOperator(op string, a, b value.Value) (value.Value, bool) {
	switch kb := kindsOf(b); {
	case op == "*" && kb == isInteger:
		items, times := e.items(a), e.small(b)
		if times < 0 {
			e.fail("cannot repeat a list %d times", times)
		}
		e.limitItems(len(items) * min(times, maxItems+1))
		out := make(value.List, 0, len(items)*times)
		for len(out) < cap(out) {
			out = e.push(out, items...)
		}
		return out, true
	case op == "*" && kb&isText != 0:
		return e.join(a, b), true
	case op == "<<":
		return e.appendItems(a, value.List{b}), true
	case kb != isList:
		return nil, false
	case op == "+":
		return e.appendItems(a, e.items(b)), true
	case op == "|":
		return e.unique(e.binary("+", a, b), nil), true
	case op == "&":
		return e.unique(e.among(a, b, true), nil), true
	case op == "-":
		return e.among(a, b, false), true
	}
	return nil, false
}

// among keeps the items of list that are in others, or those that are not.
func (e *evaluator) among(list, others value.Value, wanted bool) value.List {
	set := map[string]bool{}
	for item := range e.each(others) {
		set[e.identity(item, true)] = true
	}
	out := value.List{}
	for item := range e.each(list) {
		if set[e.identity(item, true)] == wanted {
			out = e.push(out, item)
		}
	}
	return out
}

// unique keeps the first item of each key. A nil key is the item itself.
func (e *evaluator) unique(list value.Value, key func(value.Value) value.Value) value.List {
	seen, out := map[string]bool{}, value.List{}
	for item := range e.each(list) {
		k := item
		if key != nil {
			k = key(item)
		}
		if id := e.identity(k, true); !seen[id] {
			e.spend(4)
			seen[id], out = true, e.push(out, item)
		}
	}
	return out
}

func (e *evaluator) negate(v value.Value) value.Value {
	if kindsOf(v)&(isNumber|isDuration) == 0 {
		e.mistyped("cannot negate "+phraseOf(v), v)
	}
	return e.binary("*", v, value.Int(-1))
}

// position is the character at which a pattern first matches after so many bytes, or nil.
func (e *evaluator) position(s string, pattern value.Value, from int) value.Value {
	if m := e.search(pattern, s, from); m != nil {
		return value.Int(utf8.RuneCountInString(s[:m[0]]))
	}
	return nil
}
