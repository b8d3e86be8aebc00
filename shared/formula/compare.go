package formula

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// order compares two values that have an order. A date beside a time is its
// midnight in the project's zone, and a duration is its seconds.
func (e *evaluator) order(a, b value.Value, depth int) (order int, ok bool) {
	ka, kb := kindsOf(a), kindsOf(b)
	switch both := ka | kb; {
	case both&^isText == 0:
		x, y := raw(a), raw(b)
		e.spend(min(len(x), len(y)) / (8 * bytesPerStep))
		return cmp.Compare(x, y), true
	case both == isDate|isTime:
		return e.instant(a).Compare(e.instant(b)), true
	case ka&(isDate|isTime) != 0 && kb&isText != 0, kb&(isDate|isTime) != 0 && ka&isText != 0:
		x, y := e.coerce(a, b), e.coerce(b, a)
		if (kindsOf(x)|kindsOf(y))&isText != 0 {
			return 0, false
		}
		return e.order(x, y, depth)
	case ka == isDuration:
		return e.order(a.(duration).seconds(), b, depth)
	case kb == isDuration:
		return e.order(a, b.(duration).seconds(), depth)
	case both == isList:
		x, y := e.sequence(a), e.sequence(b)
		for i := range min(x.Len(), y.Len()) {
			e.spend(1)
			if order, ok := e.order(e.item(x, i), e.item(y, i), e.deeper(depth)); order != 0 || !ok {
				return order, ok
			}
		}
		return cmp.Compare(x.Len(), y.Len()), true
	}
	return value.Compare(resolveRational(a), resolveRational(b))
}

func (e *evaluator) compare(a, b value.Value) int {
	order, ok := e.order(a, b, 0)
	if !ok {
		e.rejectDateText(a, b)
		message := fmt.Sprintf("cannot compare %s with %s", phraseOf(a), phraseOf(b))
		if kindsOf(a)|kindsOf(b) == isList {
			e.fail("cannot compare these lists, because two of their items have no order")
		}
		e.mistyped(message+conversionHint(a, b), a, b)
	}
	return order
}

func conversionHint(a, b value.Value) string {
	switch kindsOf(a) | kindsOf(b) {
	case isString | isInteger, isString | isDecimal:
		return "; convert one with to_i, to_f or to_s"
	case isString | isDate, isString | isTime:
		return "; convert the string with to_date or to_time"
	}
	return ""
}

// rejectDateText fails if one of a and b is a date or datetime, and the other is text that is not in ISO 8601.
func (e *evaluator) rejectDateText(a, b value.Value) {
	if kindsOf(a)&isText != 0 {
		a, b = b, a
	}
	if kindsOf(a)&(isDate|isTime) != 0 && kindsOf(b)&isText != 0 && kindsOf(e.coerce(b, a))&isText != 0 {
		e.fail("cannot compare %s with %s, which is not ISO 8601; convert the string with to_date or to_time", phraseOf(a), value.Describe(b))
	}
}

// evaluateEquality implements ==. Text that has a digit may be a date in another format, so beside a date it must be ISO 8601.
func (e *evaluator) evaluateEquality(a, b value.Value) bool {
	hasDigit := func(v value.Value) bool { return kindsOf(v)&isText != 0 && strings.ContainsAny(raw(v), "0123456789") }
	if (kindsOf(a)|kindsOf(b))&(isDate|isTime) != 0 && (hasDigit(a) || hasDigit(b)) {
		e.rejectDateText(a, b)
	}
	return e.equal(a, b)
}

func (e *evaluator) equal(a, b value.Value) bool { return e.equalAt(a, b, 0) }

func (e *evaluator) equalAt(a, b value.Value, depth int) bool {
	switch kindsOf(a) | kindsOf(b) {
	case isList:
		x, y := e.sequence(a), e.sequence(b)
		for i := 0; x.Len() == y.Len() && i < x.Len(); i++ {
			if e.spend(1); !e.equalAt(e.item(x, i), e.item(y, i), e.deeper(depth)) {
				return false
			}
		}
		return x.Len() == y.Len()
	case isRecord:
		_, aIsHash := a.(*hash)
		if _, bIsHash := b.(*hash); aIsHash != bIsHash {
			return false
		}
		for key, x := range e.entries(a) {
			if y, found := e.lookup(b, key); !found || !e.equalAt(x, y, e.deeper(depth)) {
				return false
			}
		}
		return len(valuesOf(a)) == len(valuesOf(b))
	case isRange, isRegex, isBinary:
		return e.toText(a) == e.toText(b)
	case isBinary | isString:
		e.spend(len(raw(a)) / bytesPerStep)
		return raw(a) == raw(b)
	}
	if order, ok := e.order(a, b, depth); ok {
		return order == 0
	}
	same, err := value.Equal(a, b)
	e.check(err)
	return same
}
