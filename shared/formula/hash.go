package formula

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// hash is a record under construction, or one that has a key that is not text.
type hash struct {
	e            *evaluator
	keys, values value.List
	positions    map[string]int
	// match is set for the result of match.
	match *matchData
}

func (*hash) Kind() value.Kind { return value.KindRecord }

func (e *evaluator) newHash() *hash { return &hash{e: e, positions: map[string]int{}} }

// slot returns a key's position, adding the key with a nil value if it is new.
func (h *hash) slot(key value.Value) (i int, added bool) {
	id := h.e.identity(key, false)
	i, found := h.positions[id]
	if !found {
		h.e.spend(8)
		i = len(h.keys)
		h.positions[id], h.keys, h.values = i, h.e.push(h.keys, key), append(h.values, nil)
	}
	return i, !found
}

func (h *hash) set(key, v value.Value) {
	i, _ := h.slot(key)
	h.values[i] = v
}

// done returns a plain record if every key is text.
func (h *hash) done() value.Value {
	names := make([]string, len(h.keys))
	for i, key := range h.keys {
		if kindsOf(key)&isText == 0 {
			return h
		}
		names[i] = raw(key)
	}
	return value.NewShape(names...).Record(h.values...)
}

// lookup reads a key of a record or a hash. Keys become text when a step stores
// them, so a record's field is also found by the number or date that named it.
func (e *evaluator) lookup(record, key value.Value) (value.Value, bool) {
	if h, ok := record.(*hash); ok {
		if i, found := h.positions[e.identity(key, false)]; found {
			return h.values[i], true
		}
		return nil, false
	}
	if kindsOf(key)&(isText|isNumber|isBoolean|isDate|isTime) == 0 {
		return nil, false
	}
	return record.(*value.Record).Lookup(raw(key))
}

// entries yields the keys and values of a record or a hash.
func (e *evaluator) entries(record value.Value) iter.Seq2[value.Value, value.Value] {
	return func(yield func(k, v value.Value) bool) {
		h, _ := record.(*hash)
		for i, v := range valuesOf(record) {
			var key value.Value
			if h != nil {
				key = h.keys[i]
			} else {
				key = value.String(record.(*value.Record).Names()[i])
			}
			if e.spend(2); !yield(key, v) {
				return
			}
		}
	}
}

func valuesOf(record value.Value) value.List {
	if h, ok := record.(*hash); ok {
		return slices.Clip(h.values)
	}
	return slices.Clip(record.(*value.Record).Values())
}

func (e *evaluator) pairs(record value.Value) value.List {
	pairs := make(value.List, 0, len(valuesOf(record)))
	for k, v := range e.entries(record) {
		pairs = append(pairs, value.List{k, v})
	}
	return pairs
}

// identity is text that two values share if they are the same key. As keys, 2
// and 2.0 differ; byValue makes them the same, as they are to ==.
func (e *evaluator) identity(v value.Value, byValue bool) string {
	var out strings.Builder
	e.identify(&out, v, byValue, 0)
	return out.String()
}

func (e *evaluator) identify(out *strings.Builder, v value.Value, byValue bool, depth int) {
	part := func(tag, s string) {
		e.write(out, tag+strconv.Itoa(len(s))+":")
		e.write(out, s)
	}
	switch kindsOf(v) {
	case isString, isHTML:
		part("s", raw(v))
	case isInteger:
		part("n", raw(v))
	case isDecimal:
		s := v.(value.Decimal).FormatCanonical()
		if !byValue {
			s += "d"
		}
		part("n", s)
	case isTime:
		part("t", raw(value.Time{Time: v.(value.Time).UTC()}))
	case isList:
		e.write(out, "[")
		for item := range e.each(v) {
			e.identify(out, item, byValue, e.deeper(depth))
		}
		e.write(out, "]")
	case isRecord:
		var fields []string
		for key, field := range e.entries(v) {
			var one strings.Builder
			e.identify(&one, key, false, e.deeper(depth))
			e.identify(&one, field, byValue, depth+1)
			fields = append(fields, one.String())
		}
		slices.Sort(fields)
		part("r", strings.Join(fields, ""))
	case isFile:
		data, _, err := value.Encode(v)
		e.check(err)
		part("f", string(data))
	case isOther:
		part(string(v.Kind()), fmt.Sprint(v))
	default:
		part(string(value.KindOf(v)), e.toText(v))
	}
}
