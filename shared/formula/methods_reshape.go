package formula

import (
	"encoding/binary"
	"slices"

	"github.com/tadka/tadka/shared/value"
)

// foldWith returns a method that applies the list operator op to the receiver and each argument.
func foldWith(op string) func(call) value.Value {
	return func(c call) value.Value {
		result := value.Value(c.items(c.self))
		for _, other := range c.args {
			result = c.binary(op, result, c.items(other))
		}
		return result
	}
}

func listReshapingMethods() []decl {
	return []decl{
		{"list.at(integer) item", "The item at an index, or nil.", `[1, 2, 3].at(-1) → 3`, func(c call) value.Value { return c.sliced() }},
		{"list.values_at(integer|range*) [item]", "The items at these indexes.", `[1, 2, 3].values_at(0, 2) → [1,3]`, func(c call) value.Value {
			out := value.List{}
			c.flatten(value.List(c.args), 0, 0, func(selector value.Value) {
				selected, _ := c.index(c.self, value.List{selector})
				if kindsOf(selector) == isInteger {
					out = c.push(out, selected)
				} else if selected != nil {
					out = c.push(out, c.items(selected)...)
				}
			})
			return out
		}},
		{"list.from(integer) [item]", "The items from an index to the end.", `[1, 2, 3].from(1) → [2,3]`, func(c call) value.Value {
			items, _ := c.sliceRange(c.args[0], nil).(value.List)
			return items
		}},
		{"list.to(integer) [item]", "The items up to and including an index.", `[1, 2, 3].to(1) → [1,2]`, func(c call) value.Value { return c.sliceRange(nil, c.args[0]) }},
		{"list.unshift,prepend(any*) list", "A new list, with these items before its own.", `[2].unshift(1) → [1,2]`, func(c call) value.Value { return c.push(c.push(nil, c.args...), c.items(c.self)...) }},
		{"list.insert(integer, any*) list", "A new list, with items inserted at an index.", `[1, 3].insert(1, 2) → [1,2,3]`, func(c call) value.Value {
			items := c.items(c.self)
			index := c.getInsertionIndex(len(items))
			return c.push(c.push(c.push(nil, items[:index]...), c.args[1:]...), items[index:]...)
		}},
		{"list.including(any*) list", "A new list, with these items, or the items of these lists, after its own.", `[1].including([2], 3) → [1,2,3]`, func(c call) value.Value { return c.binary("+", c.items(c.self), c.spread()) }},
		{"list.union(list, list*) list", "The same as `|`: the distinct items of all the lists.", `[1, 2].union([2, 3]) → [1,2,3]`, foldWith("|")},
		{"list.intersection(list, list*) [item]", "The same as `&`: the distinct items that every list has.", `[1, 2].intersection([2, 3]) → [2]`, foldWith("&")},
		{"list.difference(list, list*) [item]", "The same as `-`: the items that the other lists lack.", `[1, 2].difference([2, 3]) → [1]`, foldWith("-")},
		{"list.rotate(integer?) [item]", "With the first item, or the first n, moved to the end.", `[1, 2, 3].rotate → [2,3,1]`, func(c call) value.Value {
			items := c.items(c.self)
			length := max(len(items), 1)
			index := (c.intArg(0, 1)%length + length) % length
			return c.push(c.push(nil, items[index:]...), items[:index]...)
		}},
		{"list.in_groups_of(integer, any?) [list]", "The items in lists of n. The last is padded with nil or a given value, unless that is false.", `[1, 2, 3].in_groups_of(2) → [[1,2],[3,null]]`, func(c call) value.Value {
			out, size := value.List{}, c.countArg(0, 1)
			c.limitItems(size)
			for group := range slices.Chunk(c.items(c.self), size) {
				for len(group) < size && c.arg(1) != value.Value(value.Bool(false)) {
					group = c.push(group, c.arg(1))
				}
				out = c.push(out, group)
			}
			return out
		}},
		{"list.transpose() [list]", "A list of rows as a list of columns.", `[[1, 2], [3, 4]].transpose → [[1,3],[2,4]]`, transposeRows},
		{"list.product(list*) [list]", "Every combination of one item from each list.", `[1, 2].product([3]) → [[1,3],[2,3]]`, func(c call) value.Value {
			combinations := value.List{value.List{}}
			for _, list := range append(value.List{c.self}, c.args...) {
				var extended value.List
				for _, prefix := range combinations {
					for item := range c.each(list) {
						extended = c.push(extended, c.push(c.push(nil, prefix.(value.List)...), item))
					}
				}
				combinations = extended
			}
			return combinations
		}},
		{"list.to_sentence(words_connector: string, two_words_connector: string, last_word_connector: string) joined", "The items as an English enumeration.", `["a", "b", "c"].to_sentence → "a, b, and c"`, func(c call) value.Value {
			items := c.items(c.self)
			if len(items) <= 2 {
				return c.join(items, value.String(c.option("two_words_connector", " and ")))
			}
			head := c.join(items[:len(items)-1], value.String(c.option("words_connector", ", ")))
			return c.join(value.List{head, items[len(items)-1]}, value.String(c.option("last_word_connector", ", and ")))
		}},
		{"list.shuffle() [item]", "In random order.", `[1, 2].shuffle.sort → [1,2]`, func(c call) value.Value { return c.sampleItems(maxItems) }},
		{"list.sample(integer?) one", "A random item or nil, or a list of n.", `[7].sample → 7`, func(c call) value.Value {
			if len(c.args) > 0 {
				return c.sampleItems(c.countArg(0, 0))
			}
			return c.item(c.sampleItems(1), 0)
		}},
	}
}

func transposeRows(c call) value.Value {
	var columns value.List
	for rowIndex, row := range c.items(c.self) {
		if kindsOf(row) != isList {
			c.fail("transpose needs a list of lists, and item %d is %s", rowIndex, phraseOf(row))
		}
		cells := c.items(row)
		if rowIndex == 0 {
			columns = make(value.List, len(cells))
		}
		if len(cells) != len(columns) {
			c.fail("transpose needs lists of one length; item %d has %d items, expected %d", rowIndex, len(cells), len(columns))
		}
		for index, cell := range cells {
			column, _ := columns[index].(value.List)
			columns[index] = c.push(column, cell)
		}
	}
	return columns
}

// sampleItems returns at most count of the receiver's items in random order, by a partial Fisher-Yates shuffle.
func (c call) sampleItems(count int) value.List {
	items := c.push(nil, c.items(c.self)...)
	count = min(count, len(items))
	entropy := make([]byte, 8*count)
	c.env.Random(entropy)
	for index := range count {
		other := index + int(binary.BigEndian.Uint64(entropy[8*index:])%uint64(len(items)-index))
		items[index], items[other] = items[other], items[index]
	}
	return items[:count:count]
}
