package formula

import "github.com/tadka/tadka/shared/value"

func recordMethods() []decl {
	return []decl{
		{"record.keys() list", "Its keys.", `{a: 1}.keys → ["a"]`, func(c call) value.Value {
			keys := value.List{}
			for key := range c.entries(c.self) {
				keys = append(keys, key)
			}
			return keys
		}},
		{"record.values() list", "Its values.", `{a: 1}.values → [1]`, func(c call) value.Value { return valuesOf(c.self) }},
		{"record.length() integer", "How many fields it has.", `{a: 1}.length → 1`, func(c call) value.Value { return value.Int(len(valuesOf(c.self))) }},
		{"record.empty?() boolean", "Whether it has no fields.", `{}.empty? → true`, func(c call) value.Value { return value.Bool(len(valuesOf(c.self)) == 0) }},
		{"record.any?() {list}? boolean", "Whether it has a field, or one that passes the block.", `{a: 1}.any? { |k, v| v > 1 } → false`, func(c call) value.Value {
			c.self = c.pairs(c.self)
			return value.Bool(c.count() > 0)
		}},
		{"record.key?,has_key?,include?,member?(any) boolean", "Whether it has the key, even with nil.", `{a: nil}.key?(:a) → true`, func(c call) value.Value { _, found := c.lookup(c.self, c.args[0]); return value.Bool(found) }},
		{"record.exclude?(any) boolean", "Whether it lacks the key.", `{a: 1}.exclude?(:b) → true`, func(c call) value.Value { _, found := c.lookup(c.self, c.args[0]); return value.Bool(!found) }},
		{"record.value?,has_value?(any) boolean", "Whether a field has the value.", `{a: 1}.value?(1) → true`, func(c call) value.Value { return value.Bool(c.includes(valuesOf(c.self), c.args[0])) }},
		{"record.dig(any, any*) any", "Follows keys and positions, giving nil where the path ends early.", `{a: nil}.dig(:a, :b) → null`, func(c call) value.Value { return c.dig(c.self, c.args) }},
		{"record.fetch(any, any?) {any}? any", "A key's value, or else the default or the block's result, or else an error.", `{a: 1}.fetch(:b, 0) → 0`, func(c call) value.Value {
			switch v, found := c.lookup(c.self, c.args[0]); {
			case found:
				return v
			case c.hasBlock():
				return c.yield(c.args[0])
			case len(c.args) < 2:
				c.fail("the record has no field %s", value.Describe(c.args[0]))
			}
			return c.args[1]
		}},
		{"record.values_at(any, any*) list", "The values of these keys.", `{a: 1, b: 2}.values_at(:b, :c) → [2,null]`, func(c call) value.Value {
			out := make(value.List, len(c.args))
			for i, key := range c.args {
				out[i], _ = c.lookup(c.self, key)
			}
			return out
		}},
		{"record.slice(any, any*) record", "With only these keys.", `{a: 1, b: 2}.slice(:b, :c) → {"b":2}`, func(c call) value.Value {
			h := c.newHash()
			for _, key := range c.spread() {
				if v, found := c.lookup(c.self, key); found {
					h.set(key, v)
				}
			}
			return h.done()
		}},
		{"record.except,without(any, any*) record", "Without these keys.", `{a: 1, b: 2}.except(:a) → {"b":2}`, func(c call) value.Value {
			keys := c.spread()
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return k, v, !c.includes(keys, k) })
		}},
		{"record.compact() record", "Without the fields that are nil.", `{a: 1, b: nil}.compact → {"a":1}`, func(c call) value.Value {
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return k, v, v != nil })
		}},
		{"record.compact_blank() record", "Without the fields that are blank.", `{a: 1, b: ""}.compact_blank → {"a":1}`, func(c call) value.Value {
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return k, v, !blank(v) })
		}},
		{"record.select,filter() {any, any} record", "The fields for which the block, given key and value, is true.", `{a: 1, b: 2}.select { |k, v| v > 1 } → {"b":2}`, func(c call) value.Value {
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return k, v, value.Truthy(c.yieldAll(k, v)) })
		}},
		{"record.reject() {any, any} record", "The fields for which the block is false.", `{a: 1, b: 2}.reject { |k, v| v > 1 } → {"a":1}`, func(c call) value.Value {
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return k, v, !value.Truthy(c.yieldAll(k, v)) })
		}},
		{"record.transform_values() {any} record", "With the block's result for each value.", `{a: [1, 2]}.transform_values(&:sum) → {"a":3}`, func(c call) value.Value {
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return k, c.yield(v), true })
		}},
		{"record.transform_keys(record?) {any}? record", "With each key replaced by its entry in a given record, or by the block's result.", `{a: 1}.transform_keys(&:upcase) → {"A":1}`, func(c call) value.Value { return c.transformKeys(c.renameKey) }},
		{"record.invert() record", "With keys and values swapped.", `{a: "x"}.invert → {"x":"a"}`, func(c call) value.Value {
			return c.rebuild(func(k, v value.Value) (_, _ value.Value, keep bool) { return v, k, true })
		}},
		{"record.merge(record, record*) {any, any, any}? record", "With the others' fields too. The last wins, unless a block, given key, old and new, decides.", `{a: 1, b: 1}.merge(b: 2) → {"a":1,"b":2}`, func(c call) value.Value {
			if merged := c.mergeIntoLongRecord(); merged != nil {
				return merged
			}
			return c.mergeRecords(append(value.List{c.self}, c.args...), -1)
		}},
		{"record.deep_merge(record) {any, any, any}? record", "Like `merge`, and nested records are merged too.", `{a: {b: 1}}.deep_merge(a: {c: 2}) → {"a":{"b":1,"c":2}}`, func(c call) value.Value {
			return c.mergeRecords(value.List{c.self, c.args[0]}, 0)
		}},
		{"record.reverse_merge,with_defaults(record) record", "With the other's fields where it lacks them.", `{a: 1}.reverse_merge(a: 0, b: 0) → {"a":1,"b":0}`, func(c call) value.Value {
			return c.mergeRecords(value.List{c.args[0], c.self}, -1)
		}},
		{"record.stringify_keys() record", "With every key as text.", `{1 => "a"}.stringify_keys.keys → ["1"]`, func(c call) value.Value { return c.transformKeys(c.stringifyKey) }},
		{"record.deep_stringify_keys() record", "With every key as text, in nested records too.", `{a: {1 => 2}}.deep_stringify_keys.a.keys → ["1"]`, func(c call) value.Value { return c.transformDeep(c.self, c.stringifyKey, returnUnchanged, 0) }},
		{"record.deep_transform_keys() {any} record", "With the block's result for each key, in nested records too.", `{a: [{b: 1}]}.deep_transform_keys(&:upcase) → {"A":[{"B":1}]}`, func(c call) value.Value { return c.transformDeep(c.self, c.yield, returnUnchanged, 0) }},
		{"record.deep_transform_values() {any} record", "With the block's result for each value that is not a list or a record, at any depth.", `{a: [{b: 1}]}.deep_transform_values(&:to_s) → {"a":[{"b":"1"}]}`, func(c call) value.Value {
			return c.transformDeep(c.self, returnUnchanged, c.yield, 0)
		}},
		{"record.symbolize_keys,deep_symbolize_keys,with_indifferent_access,to_hash() self", "The record itself: symbols are text.", `{"a" => 1}.symbolize_keys[:a] → 1`, func(c call) value.Value { return c.self }},
		{"record.key(any) any", "The first key that has the value, or nil.", `{a: 1}.key(1) → "a"`, func(c call) value.Value {
			for key, field := range c.entries(c.self) {
				if c.equal(field, c.args[0]) {
					return key
				}
			}
			return nil
		}},
		{"record.flatten() list", "Its keys and values, alternating.", `{a: 1, b: [2]}.flatten → ["a",1,"b",[2]]`, func(c call) value.Value {
			out := value.List{}
			for key, field := range c.entries(c.self) {
				out = c.push(out, key, field)
			}
			return out
		}},
		{"record.each,each_pair() {list}? any", "Its [key, value] pairs, or with a block, the record itself.", `{a: 1}.each.to_a → [["a",1]]`, func(c call) value.Value {
			record := c.self
			c.self = c.pairs(record)
			if !c.hasBlock() {
				return c.self
			}
			c.mapped()
			return record
		}},
		{"record.to_a() [list]", "Its [key, value] pairs. A list's method that is given a block works on these pairs too.", `{a: 1}.to_a → [["a",1]]`, func(c call) value.Value { return c.pairs(c.self) }},
		{"record.to_h() {list}? record", "Itself, or a record of the pairs that the block gives.", `{a: 1}.to_h { |k, v| [k, v + 1] } → {"a":2}`, func(c call) value.Value { return c.fromPairs(c.pairs(c.self)) }},
	}
}

func (c call) rebuild(change func(k, v value.Value) (key, field value.Value, keep bool)) value.Value {
	h := c.newHash()
	for k, v := range c.entries(c.self) {
		if k, v, keep := change(k, v); keep {
			h.set(k, v)
		}
	}
	return h.done()
}

// mergeRecords merges records in order. A negative depth leaves nested records unmerged.
func (c call) mergeRecords(records value.List, depth int) value.Value {
	merged := c.newHash()
	for _, record := range records {
		for key, field := range c.entries(record) {
			index, isNew := merged.slot(key)
			switch existing := merged.values[index]; {
			case depth >= 0 && kindsOf(existing)|kindsOf(field) == isRecord:
				field = c.mergeRecords(value.List{existing, field}, c.deeper(depth))
			case !isNew && c.hasBlock():
				field = c.yieldAll(key, existing, field)
			}
			merged.values[index] = field
		}
	}
	return merged.done()
}

func (c call) stringifyKey(key value.Value) value.Value { return value.String(c.toText(key)) }

func (c call) renameKey(key value.Value) value.Value {
	if len(c.args) == 0 && !c.hasBlock() {
		c.fail("transform_keys needs a record of new names, or a block")
	}
	if len(c.args) > 0 {
		name, isFound := c.lookup(c.args[0], key)
		if isFound {
			return name
		}
	}
	return c.yield(key)
}

func returnUnchanged(v value.Value) value.Value { return v }

func (c call) transformKeys(convertKey func(value.Value) value.Value) value.Value {
	return c.rebuild(func(key, field value.Value) (_, _ value.Value, keep bool) { return convertKey(key), field, true })
}

// transformDeep converts every key in v, and every value that is not a list or a record.
func (c call) transformDeep(v value.Value, convertKey, convertLeaf func(value.Value) value.Value, depth int) value.Value {
	switch kindsOf(v) {
	case isRecord:
		c.self = v
		return c.rebuild(func(key, field value.Value) (_, _ value.Value, keep bool) {
			return convertKey(key), c.transformDeep(field, convertKey, convertLeaf, c.deeper(depth)), true
		})
	case isList:
		out := value.List{}
		for item := range c.each(v) {
			out = c.push(out, c.transformDeep(item, convertKey, convertLeaf, c.deeper(depth)))
		}
		return out
	}
	return convertLeaf(v)
}
