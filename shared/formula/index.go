package formula

import (
	"fmt"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

func (e *evaluator) evalIndex(n *node, self value.Value) value.Value {
	isInputField := e.lastInput == n.left && kindsOf(self) == isRecord
	args := make([]value.Value, 0, 2)
	for _, arg := range n.args {
		args = append(args, e.eval(arg))
	}
	e.at = n
	v, found := e.index(self, args)
	if isInputField {
		e.noteInput(n, v)
	}
	if !found {
		e.missing = n
	}
	return v
}

// index is self[args]. found is false for a field that a record lacks.
func (e *evaluator) index(self value.Value, args []value.Value) (v value.Value, found bool) {
	kind, key, length := kindsOf(self), args[0], kinds(0)
	if len(args) > 1 {
		length = kindsOf(args[1])
	}
	if self == nil {
		e.fail("cannot read [%s] of nil; write &.[](…) or use dig to get nil instead", value.Describe(key))
	}
	if !indexable(kind, kindsOf(key), length) {
		e.mistyped(cannotIndex(value.KindOf(self), value.KindOf(key), len(args)), args...)
	}
	switch kind {
	case isRecord:
		if match := getMatchData(self); match != nil && kindsOf(key)&(isInteger|isRange) != 0 {
			return e.index(match.listGroups(), args)
		}
		return e.lookup(self, key)
	case isFile:
		return e.fieldOf(self, raw(key))
	case isString, isHTML:
		return e.substring(raw(self), args), true
	}
	list := e.sequence(self)
	from, to, ok := e.bounds(list.Len(), args)
	switch {
	case !ok:
		return nil, true
	case len(args) == 1 && kindsOf(key) == isInteger:
		return e.item(list, from), true
	}
	return e.slice(list, from, to), true
}

// indexable reports whether self[key] or self[key, length] can be read. With no length it is 0.
func indexable(self, key, length kinds) bool {
	switch {
	case length != 0:
		return length&isInteger != 0 && (self&(isList|isRange|isText) != 0 && key&isInteger != 0 || self&isText != 0 && key&isRegex != 0)
	case self&isText != 0:
		return key&(isInteger|isRange|isRegex|isText) != 0
	case self&(isList|isRange) != 0:
		return key&(isInteger|isRange) != 0
	}
	return self&isRecord != 0 || self&isFile != 0 && key&isText != 0
}

func cannotIndex(self, key value.Kind, args int) string {
	message := fmt.Sprintf("%s cannot be indexed by %s", phrase(self), phrase(key))
	if args > 1 {
		return message + " and that second argument"
	}
	if self == value.KindList && key == value.KindString {
		message += "; use first, pluck or map to reach its items' fields"
	}
	return message
}

// bounds resolves a position, a range, or a start and a length among n items.
func (e *evaluator) bounds(n int, args []value.Value) (from, to int, ok bool) {
	position := func(v value.Value) int {
		i := e.small(v)
		if i < 0 {
			return i + n
		}
		return i
	}
	switch s, isSpan := args[0].(*span); {
	case isSpan:
		if to = n; s.from != nil {
			from = position(s.from)
		}
		if s.to != nil {
			if to = position(s.to); !s.exclusive {
				to++
			}
		}
	case len(args) > 1:
		from = position(args[0])
		if to = from + e.small(args[1]); to < from {
			return 0, 0, false
		}
	default:
		from = position(args[0])
		return from, from + 1, from >= 0 && from < n
	}
	return from, max(from, min(to, n)), from >= 0 && from <= n
}

func (e *evaluator) substring(s string, args []value.Value) value.Value {
	if kindsOf(args[0])&(isText|isRegex) != 0 {
		group := 0
		if len(args) > 1 {
			group = e.small(args[1])
		}
		match := e.match(args[0], s)
		if group < 0 && -group < len(match)/2 {
			group += len(match) / 2
		}
		return captured(s, match, group)
	}
	e.spend(len(s) / bytesPerStep)
	from, to, ok := e.bounds(utf8.RuneCountInString(s), args)
	if !ok {
		return nil
	}
	s = s[runeOffset(s, from):]
	return value.String(s[:runeOffset(s, to-from)])
}

// runeOffset is where the nth character starts, or the end of s.
func runeOffset(s string, n int) int {
	for i := range s {
		if n--; n < 0 {
			return i
		}
	}
	return len(s)
}

// dig follows keys and positions, giving nil where the path ends early.
func (e *evaluator) dig(v value.Value, path []value.Value) value.Value {
	for i := range path {
		if v == nil {
			break
		}
		if kind := kindsOf(v); kind&isText != 0 || !indexable(kind, kindsOf(path[i]), 0) {
			e.fail("cannot read %s of %s", value.Describe(path[i]), phraseOf(v))
		}
		e.spend(1)
		v, _ = e.index(v, path[i:i+1])
	}
	return v
}
