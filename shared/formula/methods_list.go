package formula

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

func nth(i int) func(call) value.Value {
	return func(c call) value.Value { return c.item(c.sequence(c.self), i) }
}

func listMethods() []decl {
	return []decl{
		{"list.length,size() integer", "How many items it has.", `[1, nil].length → 2`, func(c call) value.Value { return value.Int(c.sequence(c.self).Len()) }},
		{"list.empty?() boolean", "Whether it has no items.", `[].empty? → true`, func(c call) value.Value { return value.Bool(c.sequence(c.self).Len() == 0) }},
		{"list.first,shift(integer?) one", "The first item or nil, or a list of the first n.", `[1, 2, 3].first(2) → [1,2]`, func(c call) value.Value {
			if len(c.args) == 0 {
				return nth(0)(c)
			}
			return c.take()
		}},
		{"list.second() item", "The second item, or nil.", `(1..5).second → 2`, nth(1)},
		{"list.third() item", "The third item, or nil.", `(1..5).third → 3`, nth(2)},
		{"list.fourth() item", "The fourth item, or nil.", `(1..5).fourth → 4`, nth(3)},
		{"list.fifth() item", "The fifth item, or nil.", `(1..4).fifth → null`, nth(4)},
		{"list.last,pop(integer?) one", "The last item or nil, or a list of the last n.", `[1, 2, 3].last → 3`, func(c call) value.Value {
			list := c.sequence(c.self)
			if len(c.args) == 0 {
				return c.item(list, list.Len()-1)
			}
			return c.slice(list, max(list.Len()-c.countArg(0, 0), 0), list.Len())
		}},
		{"list.take(integer) [item]", "The first n items.", `[1, 2, 3].take(2) → [1,2]`, func(c call) value.Value { return c.take() }},
		{"list.drop(integer) [item]", "All but the first n items.", `[1, 2, 3].drop(2) → [3]`, func(c call) value.Value {
			list := c.sequence(c.self)
			return c.slice(list, min(c.countArg(0, 0), list.Len()), list.Len())
		}},
		{"list.slice(integer|range, integer?) any", "The same as `[…]`: by position, start and length, or range.", `[1, 2, 3].slice(1..) → [2,3]`, func(c call) value.Value { return c.sliced() }},
		{"list.dig(any, any*) any", "Follows positions and keys, giving nil where the path ends early.", `[{a: 1}].dig(0, :a) → 1`, func(c call) value.Value { return c.dig(c.sequence(c.self), c.args) }},
		{"list.fetch(integer, any?) any", "The item at a position, or else the default, or else an error.", `[1].fetch(3, 0) → 0`, func(c call) value.Value {
			list := c.sequence(c.self)
			if i, _, ok := c.bounds(list.Len(), c.args[:1]); ok {
				return c.item(list, i)
			}
			if len(c.args) < 2 {
				c.fail("there is no item %v in a list of %d", c.args[0], list.Len())
			}
			return c.args[1]
		}},
		{"list.include?,cover?,member?(any) boolean", "Whether an item equals the value, or a range spans it.", `(1..5).include?(2.5) → true`, func(c call) value.Value { return value.Bool(c.includes(c.self, c.args[0])) }},
		{"list.exclude?(any) boolean", "The opposite of `include?`.", `[1].exclude?(2) → true`, func(c call) value.Value { return value.Bool(!c.includes(c.self, c.args[0])) }},
		{"list.to_a,entries() [item]", "As a list.", `(0...3).to_a → [0,1,2]`, func(c call) value.Value { return c.convertToList(c.self) }},
		{"range.step(integer) [item]", "Every nth item.", `(0..10).step(5) → [0,5,10]`, func(c call) value.Value {
			out, list := value.List{}, c.sequence(c.self)
			for i, step := 0, c.countArg(0, 1); i < list.Len(); i += step {
				out = c.push(out, c.item(list, i))
			}
			return out
		}},
		{"list.reverse() [item]", "Backwards.", `[1, 2].reverse → [2,1]`, func(c call) value.Value {
			out := c.push(nil, c.items(c.self)...)
			slices.Reverse(out)
			return out
		}},
		{"list.compact() [item]", "Without nils.", `[1, nil].compact → [1]`, func(c call) value.Value { return c.keep(c.self, func(v value.Value) bool { return v != nil }) }},
		{"list.compact_blank() [item]", "Without blank items.", `["a", " ", nil].compact_blank → ["a"]`, func(c call) value.Value { return c.keep(c.self, func(v value.Value) bool { return !blank(v) }) }},
		{"list.flatten(integer?) list", "With nested lists opened, all the way or so many levels.", `[1, [2, [3]]].flatten(1) → [1,2,[3]]`, func(c call) value.Value {
			out := value.List{}
			c.flatten(c.self, c.intArg(0, -1), 0, func(v value.Value) { out = c.push(out, v) })
			return out
		}},
		{"list.concat(list*) list", "A new list, with the other lists' items after its own.", `[1].concat([2], [3]) → [1,2,3]`, func(c call) value.Value {
			var added value.List
			for _, list := range c.args {
				added = c.push(added, c.items(list)...)
			}
			return c.appendItems(c.self, added)
		}},
		{"list.push,append(any*) list", "A new list, with these items after its own.", `[1].push(2) → [1,2]`, func(c call) value.Value { return c.appendItems(c.self, c.args) }},
		{"list.without,excluding(any*) [item]", "Without these items.", `[1, 2, 1].without(1) → [2]`, func(c call) value.Value { return c.among(c.self, c.spread(), false) }},
		{"list.zip(list*) [list]", "Each item with those at the same position in the other lists.", `[1, 2].zip(["a"]) → [[1,"a"],[2,null]]`, func(c call) value.Value {
			out := value.List{}
			for item := range c.each(c.self) {
				row := value.List{item}
				for _, other := range c.args {
					row = c.push(row, c.item(c.sequence(other), len(out)))
				}
				out = c.push(out, row)
			}
			return out
		}},
		{"list.join(string?) joined", "The items as text, with a separator. If any is HTML, so is the result, with the rest escaped.", `[1, [2, nil]].join("-") → "1-2-"`,
			func(c call) value.Value { return c.join(c.self, c.arg(0)) }},
		{"list.smart_join(string?) string", "Like `join`, with the items stripped and the blank ones left out.", `[" a ", nil, "", "b"].smart_join(", ") → "a, b"`, func(c call) value.Value {
			var parts value.List
			c.flatten(c.self, -1, 0, func(v value.Value) {
				if s := strings.TrimSpace(c.toText(v)); s != "" {
					parts = c.push(parts, value.String(s))
				}
			})
			return c.join(parts, value.String(c.textArg(0, "")))
		}},
		{"list.format_map(string) [string]", "Each item put through `format`: a value, a list of values or a record.", `[{n: 1}].format_map("No. %{n}") → ["No. 1"]`, func(c call) value.Value {
			out := value.List{}
			for item := range c.each(c.self) {
				out = c.push(out, value.String(c.format(raw(c.args[0]), c.wrap(item))))
			}
			return out
		}},
		{"list.pluck(any, any*) [plucked]", "One field of each record, or a list of several. A list as an argument is a nested path.", `[{a: 1, b: {c: 2}}].pluck(:a, [:b, :c]) → [[1,2]]`, pluck},
		{"list.pick(any, any*) plucked", "What `pluck` gives for the first record, or nil.", `[{a: 1}, {a: 2}].pick(:a) → 1`, func(c call) value.Value {
			list := c.sequence(c.self)
			c.self = c.slice(list, 0, min(list.Len(), 1))
			return c.item(c.sequence(pluck(c)), 0)
		}},
		{"list.where(record?) filtered", "The records that meet every criterion. A key may be a dotted path and may end in an operator. A list or range means membership, and a regex a match. Numeric text compares as a number beside a number.", `[{n: "7"}, {n: 2}].where("n >=": 5) → [{"n":"7"}]`,
			func(c call) value.Value { return c.where(true) }},
		{"list.not(record) filtered", "Written `where.not(…)`: the records that `where` would leave out.", `[{n: 1}, {n: 2}].where.not(n: 1) → [{"n":2}]`, func(c call) value.Value { return c.where(false) }},
		{"list.grep(any) [item]", "The items that match a regex or lie in a range.", `["a1", "b"].grep(/\d/) → ["a1"]`, func(c call) value.Value { return c.keep(c.self, c.holds) }},
		{"list.grep_v(any) [item]", "The items that `grep` would leave out.", `["a1", "b"].grep_v(/\d/) → ["b"]`, func(c call) value.Value {
			return c.keep(c.self, func(item value.Value) bool { return !c.holds(item) })
		}},
	}
}

func (c call) take() value.List {
	list := c.sequence(c.self)
	return c.slice(list, 0, min(c.countArg(0, 0), list.Len()))
}

// spread is the arguments, with any lists among them opened.
func (c call) spread() (out value.List) {
	for _, arg := range c.args {
		out = c.push(out, c.wrap(arg)...)
	}
	return out
}

func (e *evaluator) join(list, separator value.Value) value.Value {
	isMarkup := kindsOf(separator) == isHTML
	e.flatten(list, -1, 0, func(v value.Value) { isMarkup = isMarkup || kindsOf(v) == isHTML })
	spell := e.toText
	if isMarkup {
		spell = e.markup
	}
	var out strings.Builder
	e.writeJoined(&out, list, spell(separator), spell, 0)
	if isMarkup {
		return value.HTML(out.String())
	}
	return value.String(out.String())
}

// writeJoined writes the items of list and of its nested lists. An empty nested list counts as an empty item.
func (e *evaluator) writeJoined(out *strings.Builder, list value.Value, separator string, format func(value.Value) string, depth int) {
	prefix := ""
	for item := range e.each(list) {
		e.write(out, prefix)
		if kindsOf(item) == isList {
			e.writeJoined(out, item, separator, format, e.deeper(depth))
		} else {
			e.write(out, format(item))
		}
		prefix = separator
	}
}

func pluck(c call) value.Value {
	paths := make([]value.List, len(c.args))
	for i, arg := range c.args {
		paths[i] = c.wrap(arg)
	}
	out := value.List{}
	for item := range c.each(c.self) {
		if len(paths) == 1 {
			out = c.push(out, c.dig(item, paths[0]))
			continue
		}
		row := make(value.List, 0, len(paths))
		for _, path := range paths {
			row = c.push(row, c.dig(item, path))
		}
		out = c.push(out, row)
	}
	return out
}
