package formula

import (
	"fmt"
	"iter"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

// span is a range. A missing end is nil.
type span struct {
	from, to  value.Value
	exclusive bool
}

func (*span) Kind() value.Kind { return kindRange }

func (e *evaluator) newSpan(from, to value.Value, exclusive bool) *span {
	if from != nil && to != nil {
		e.compare(from, to)
	}
	return &span{resolveRational(from), resolveRational(to), exclusive}
}

func (e *evaluator) covers(s *span, v value.Value) bool {
	if s.from != nil {
		if order, ok := e.order(s.from, v, 0); !ok || order > 0 {
			return false
		}
	}
	order, ok := e.order(v, s.to, 0)
	return s.to == nil || ok && (order < 0 || order == 0 && !s.exclusive)
}

// counted is a range seen as a list, whose items are made as they are read.
type counted struct {
	count int
	item  func(i int) value.Value
}

func (*counted) Kind() value.Kind { return value.KindList }
func (c *counted) Len() int       { return c.count }

func (c *counted) Slice(from, to int) (value.List, error) {
	list := make(value.List, to-from)
	for i := range list {
		list[i] = c.item(from + i)
	}
	return list, nil
}

func (c *counted) All() iter.Seq2[value.Value, error] {
	return func(yield func(value.Value, error) bool) {
		for i := 0; i < c.count && yield(c.item(i), nil); i++ {
		}
	}
}

// sequence returns a list or a range as a list.
func (e *evaluator) sequence(v value.Value) value.Sequence {
	s, ok := v.(*span)
	if !ok {
		return v.(value.Sequence)
	}
	count := func(distance int) int {
		if s.exclusive {
			return max(distance, 0)
		}
		return max(distance+1, 0)
	}
	switch from := s.from.(type) {
	case value.Int:
		if to, ok := s.to.(value.Int); ok {
			distance := value.NewInteger(new(big.Int).Sub(bigOf(to), bigOf(from)))
			return &counted{count(e.small(distance)), func(i int) value.Value { return from + value.Int(i) }}
		}
	case value.Date:
		if to, ok := s.to.(value.Date); ok {
			return &counted{count(daysBetween(from, to)), func(i int) value.Value { return value.Date{Time: from.AddDate(0, 0, i)} }}
		}
	case value.String:
		if a, b := string(from), raw(s.to); utf8.RuneCountInString(a) == 1 && utf8.RuneCountInString(b) == 1 {
			first, last := []rune(a)[0], []rune(b)[0]
			return &counted{count(int(last - first)), func(i int) value.Value { return value.String(first + rune(i)) }}
		}
	}
	e.fail("only a range of integers, dates or single letters, with both its ends, can be listed")
	return nil
}

// each streams a list or a range, paying for each item.
func (e *evaluator) each(v value.Value) iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		for item, err := range e.sequence(v).All() {
			e.check(err)
			if e.spend(1); !yield(item) {
				return
			}
		}
	}
}

// slice returns part of a list, which the caller must not change.
func (e *evaluator) slice(list value.Sequence, from, to int) value.List {
	if _, inMemory := list.(value.List); !inMemory {
		e.limitItems(to - from)
		e.spend(2 * (to - from))
	}
	items, err := list.Slice(from, to)
	e.check(err)
	return items
}

// item is nil past either end.
func (e *evaluator) item(list value.Sequence, i int) value.Value {
	if i < 0 || i >= list.Len() {
		return nil
	}
	return e.slice(list, i, i+1)[0]
}

// items returns a whole list or range, which the caller must not change.
func (e *evaluator) items(v value.Value) value.List {
	list := e.sequence(v)
	e.spend(list.Len())
	return e.slice(list, 0, list.Len())
}

// convertToList returns the items of a range, and a list unchanged, so that a stored list stays unread.
func (e *evaluator) convertToList(v value.Value) value.Value {
	if kindsOf(v) == isList {
		return v
	}
	return e.items(v)
}

// push appends to a list that the caller made.
func (e *evaluator) push(list value.List, items ...value.Value) value.List {
	e.limitItems(len(list) + len(items))
	e.spend(len(items))
	return append(list, items...)
}

// deeper is the depth of what a list or record holds.
func (e *evaluator) deeper(depth int) int {
	if depth >= value.MaxDepth {
		e.fail("data may nest at most %d levels deep", value.MaxDepth)
	}
	return depth + 1
}

// flatten visits the items of nested lists, down so many levels, or all if levels is negative.
func (e *evaluator) flatten(list value.Value, levels, depth int, visit func(value.Value)) {
	for item := range e.each(list) {
		if kindsOf(item) == isList && levels != 0 {
			e.flatten(item, levels-1, e.deeper(depth), visit)
		} else {
			visit(item)
		}
	}
}

// export turns v into values that can be stored, sharing whatever needs no
// change. It pays for each part, so a result that repeats its parts to a vast
// size is refused here.
func (e *evaluator) export(v value.Value) value.Value {
	out, _ := e.exported(v, 0)
	return out
}

func (e *evaluator) exported(v value.Value, depth int) (out value.Value, changed bool) {
	switch x := v.(type) {
	case value.String:
		e.spendSkipped(len(x) / bytesPerStep)
	case value.HTML:
		e.spendSkipped(len(x) / bytesPerStep)
	case value.Bytes:
		e.spendSkipped(len(x) / bytesPerStep)
	case value.List:
		if items, changed := e.exportedAll(x, depth); changed || x == nil {
			return append(value.List{}, items...), true
		}
	case *value.Record:
		if values, changed := e.exportedAll(x.Values(), depth); changed {
			return value.NewShape(x.Names()...).Record(values...), true
		}
	case *hash:
		record := value.NewRecord()
		values, _ := e.exportedAll(x.values, depth)
		for i, key := range x.keys {
			if record.Set(e.toText(key), values[i]).Len() <= i {
				e.fail("two keys of this hash are both %q as text", e.toText(key))
			}
		}
		return record, true
	case *span:
		return e.items(x), true
	case rational:
		return resolveRational(x), true
	case value.Time:
		if hasDayArithmetic(x) {
			_, offset := x.Zone()
			return value.Time{Time: x.In(newOffsetZone(offset))}, true
		}
	case duration:
		return x.seconds(), true
	case *regex:
		return value.String(fmt.Sprint(x)), true
	}
	return v, false
}

func (e *evaluator) exportedAll(values []value.Value, depth int) (out []value.Value, changed bool) {
	firstIndex := 0
	if depth <= 1 { // a variable may be a record of lists
		firstIndex = e.takeStorablePrefix(values)
	}
	depth = e.deeper(depth)
	e.spend(len(values) - firstIndex)
	for i := firstIndex; i < len(values); i++ {
		if v, differs := e.exported(values[i], depth); differs {
			if !changed {
				values, changed = slices.Clone(values), true
			}
			values[i] = v
		}
	}
	return values, changed
}
