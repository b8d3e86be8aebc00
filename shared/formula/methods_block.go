package formula

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

func blockMethods() []decl {
	return []decl{
		{"list.map,collect() {item}? [block]", "The block's result for each item.", `[1, 2].map { |n| n * 2 } → [2,4]`,
			func(c call) value.Value { return c.mapped() }},
		{"list.flat_map,collect_concat() {item} [flat]", "Like `map`, with the lists that the block gives joined.", `[1, 2].flat_map { |n| [n, n] } → [1,1,2,2]`, func(c call) value.Value {
			out := value.List{}
			for item := range c.each(c.self) {
				out = c.push(out, c.wrap(c.yield(item))...)
			}
			return out
		}},
		{"list.filter_map() {item} [block]", "Like `map`, without nil and false.", `[1, 2].filter_map { |n| n > 1 ? n * 2 : nil } → [4]`,
			func(c call) value.Value { return c.keep(c.mapped(), value.Truthy) }},
		{"list.select,filter,find_all() {item} [item]", "The items for which the block is true.", `(1..4).select(&:even?) → [2,4]`,
			func(c call) value.Value { return c.keep(c.self, c.holds) }},
		{"list.reject() {item} [item]", "The items for which the block is false.", `["a", ""].reject(&:blank?) → ["a"]`,
			func(c call) value.Value { return c.keep(c.self, func(v value.Value) bool { return !c.holds(v) }) }},
		{"list.partition() {item} [[item]]", "The items selected, and the rest.", `(1..3).partition(&:odd?) → [[1,3],[2]]`, func(c call) value.Value {
			var yes, no value.List
			for item := range c.each(c.self) {
				if c.holds(item) {
					yes = c.push(yes, item)
				} else {
					no = c.push(no, item)
				}
			}
			return value.List{yes, no}
		}},
		{"list.find,detect() {item} item", "The first item for which the block is true, or nil.", `[1, 5, 9].find { |n| n > 2 } → 5`,
			func(c call) value.Value { _, item := c.find(true); return item }},
		{"list.index,find_index(any?) {item}? integer", "The position of the first item that equals the value or passes the block, or nil.", `[4, 5, 6].index(6) → 2`, func(c call) value.Value {
			if len(c.args) == 0 && !c.hasBlock() {
				c.fail("%s needs a value or a block", c.node.name)
			}
			if i, _ := c.find(true); i >= 0 {
				return value.Int(i)
			}
			return nil
		}},
		{"list.any?(any?) {item}? boolean", "Whether some item is true, or passes the block.", `[1, 2].any? { |n| n > 1 } → true`,
			func(c call) value.Value { i, _ := c.find(true); return value.Bool(i >= 0) }},
		{"list.all?(any?) {item}? boolean", "Whether every item is true, or passes the block.", `[1, 2].all? { |n| n > 1 } → false`,
			func(c call) value.Value { i, _ := c.find(false); return value.Bool(i < 0) }},
		{"list.none?(any?) {item}? boolean", "Whether no item is true, or passes the block.", `[nil, false].none? → true`,
			func(c call) value.Value { i, _ := c.find(true); return value.Bool(i < 0) }},
		{"list.one?(any?) {item}? boolean", "Whether exactly one item is true, or passes the block.", `[1, 2].one?(&:even?) → true`,
			func(c call) value.Value { return value.Bool(c.count() == 1) }},
		{"list.many?() {item}? boolean", "Whether there is more than one item, or more than one that passes the block.", `[1, nil].many? → true`, func(c call) value.Value {
			if c.hasBlock() {
				return value.Bool(c.count() > 1)
			}
			return value.Bool(c.sequence(c.self).Len() > 1)
		}},
		{"list.count(any?) {item}? integer", "How many items there are, or how many equal the value or pass the block.", `[1, 2, 3].count(&:odd?) → 2`, func(c call) value.Value {
			if len(c.args) == 0 && !c.hasBlock() {
				return value.Int(c.sequence(c.self).Len())
			}
			return value.Int(c.count())
		}},
		{"list.take_while() {item} [item]", "The items before the first that fails the block.", `[1, 5, 2].take_while { |n| n < 3 } → [1]`,
			func(c call) value.Value { return c.slice(c.sequence(c.self), 0, c.passing()) }},
		{"list.drop_while() {item} [item]", "The items from the first that fails the block.", `[1, 5, 2].drop_while { |n| n < 3 } → [5,2]`,
			func(c call) value.Value { l := c.sequence(c.self); return c.slice(l, c.passing(), l.Len()) }},
		{"list.sum(any?) {item}? total", "Adds up the items or the block's results, from 0 or a given start.", `[{price: 0.10}, {price: 0.20}].sum { |line| line.price } → 0.30`, sum},
		{"list.reduce,inject(any?, string?) {any, item}? any", "Folds the items with a block or an operator, from a start if given.", `(1..4).reduce(1) { |product, n| product * n } → 24`, reduce},
		{"list.min(integer?) {item, item}? ordered one", "The least item, or the least n.", `[3, 1, 2].min → 1`, func(c call) value.Value { return c.extreme(1, false) }},
		{"list.max(integer?) {item, item}? ordered one", "The greatest item, or the greatest n.", `[3, 1, 2].max(2) → [3,2]`, func(c call) value.Value { return c.extreme(-1, false) }},
		{"list.minmax() {item, item}? ordered [item]", "The least and the greatest item.", `[3, 1, 2].minmax → [1,3]`, func(c call) value.Value { return value.List{c.extreme(1, false), c.extreme(-1, false)} }},
		{"list.min_by(integer?) {item} keyed one", "The item for which the block gives least.", `["bb", "a"].min_by(&:length) → "a"`, func(c call) value.Value { return c.extreme(1, true) }},
		{"list.max_by(integer?) {item} keyed one", "The item for which the block gives most.", `["bb", "a"].max_by(&:length) → "bb"`, func(c call) value.Value { return c.extreme(-1, true) }},
		{"list.sort() {item, item}? ordered [item]", "In rising order, or in the order of a block that uses `<=>`. Equal items keep their order.", `[1, 3, 2].sort { |a, b| b <=> a } → [3,2,1]`,
			func(c call) value.Value { return c.sorted(1, false) }},
		{"list.sort_by() {item} keyed [item]", "In rising order of the block's result, which may be a list of keys.", `["bb", "c", "a"].sort_by { |s| [s.length, s] } → ["a","c","bb"]`,
			func(c call) value.Value { return c.sorted(1, true) }},
		{"list.uniq() {item}? [item]", "Without repeats of an item, or of the block's result.", `["a", "A", "b"].uniq(&:downcase) → ["a","b"]`,
			func(c call) value.Value { return c.unique(c.self, c.yield) }},
		{"list.group_by() {item} record", "The items, listed under the block's results.", `(1..3).group_by { |n| n % 2 } → {"1":[1,3],"0":[2]}`, func(c call) value.Value {
			return c.gather(func(group, item value.Value) value.Value { list, _ := group.(value.List); return c.push(list, item) })
		}},
		{"list.index_by() {item} record", "The last item under each of the block's results.", `[{id: "a"}].index_by(&:id) → {"a":{"id":"a"}}`,
			func(c call) value.Value { return c.gather(func(_, item value.Value) value.Value { return item }) }},
		{"list.tally() record", "How often each item occurs.", `["a", "b", "a"].tally → {"a":2,"b":1}`, func(c call) value.Value {
			return c.gather(func(count, _ value.Value) value.Value { n, _ := count.(value.Int); return n + 1 })
		}},
		{"list.to_h() {item}? record", "A record from [key, value] pairs, or from those that the block gives.", `["a"].to_h { |s| [s, s.upcase] } → {"a":"A"}`,
			func(c call) value.Value { return c.fromPairs(c.self) }},
		{"list.each() {item}? [item]", "The list itself. Use `map` for the block's results.", `[1, 2].each.with_index.to_a → [[1,0],[2,1]]`, func(c call) value.Value {
			if c.hasBlock() {
				c.mapped()
			}
			return c.convertToList(c.self)
		}},
		{"list.each_with_index() {indexed}? enumerated", "Pairs each item with its index. With a block it gives the list itself; use `each_with_index.map` for the block's results.", `["a", "b"].each_with_index.map { |s, i| "#{i}. #{s}" } → ["0. a","1. b"]`, func(c call) value.Value {
			pairs := mapWithIndex(c)
			if c.hasBlock() {
				return c.convertToList(c.self)
			}
			return pairs
		}},
		{"list.with_index(integer?) {indexed}? [block]", "Pairs each item with its index, from 0 or a given start, and maps the pairs with the block.", `["a", "b"].map.with_index(1) { |s, i| "#{i}. #{s}" } → ["1. a","2. b"]`, mapWithIndex},
		{"list.index_with() {item} record", "The block's result under each item.", `["a"].index_with(&:upcase) → {"a":"A"}`, func(c call) value.Value {
			record := c.newHash()
			for item := range c.each(c.self) {
				record.set(item, c.yield(item))
			}
			return record.done()
		}},
		{"list.chunk_while() {item, item} [[item]]", "The items in runs, which continue while the block is true of two neighbours.", `[1, 2, 4].chunk_while { |a, b| b == a + 1 }.to_a → [[1,2],[4]]`, func(c call) value.Value { return c.splitRuns(false) }},
		{"list.slice_when() {item, item} [[item]]", "The items in runs, which end where the block is true of two neighbours.", `[1, 2, 4].slice_when { |a, b| b > a + 1 }.to_a → [[1,2],[4]]`, func(c call) value.Value { return c.splitRuns(true) }},
		{"list.each_slice(integer) {[item]}? [block]", "The items in lists of n, mapped with the block if there is one.", `(1..5).each_slice(2) → [[1,2],[3,4],[5]]`, func(c call) value.Value {
			out := value.List{}
			for chunk := range slices.Chunk(c.items(c.self), c.countArg(0, 1)) {
				out = c.push(out, c.yield(chunk))
			}
			return out
		}},
		{"list.each_cons(integer) [[item]]", "Each run of n neighbours.", `(1..3).each_cons(2) → [[1,2],[2,3]]`, func(c call) value.Value {
			out, items, n := value.List{}, c.items(c.self), c.countArg(0, 1)
			for i := n; i <= len(items); i++ {
				out = c.push(out, items[i-n:i:i])
			}
			return out
		}},
	}
}

func mapWithIndex(c call) value.Value {
	out, start := value.List{}, c.intArg(0, 0)
	for item := range c.each(c.self) {
		out = c.push(out, c.yield(value.List{item, value.Int(start + len(out))}))
	}
	return out
}

// splitRuns splits the receiver between two neighbours for which the block's truth equals splitsWhen.
func (c call) splitRuns(splitsWhen bool) value.List {
	runs, items, start := value.List{}, c.items(c.self), 0
	for end := 1; end <= len(items); end++ {
		if end == len(items) || value.Truthy(c.yieldAll(items[end-1], items[end])) == splitsWhen {
			runs, start = c.push(runs, items[start:end:end]), end
		}
	}
	return runs
}

func (c call) mapped() value.List {
	count := c.sequence(c.self).Len()
	c.limitItems(count)
	out := make(value.List, 0, count)
	for item := range c.each(c.self) {
		out = append(out, c.yield(item))
	}
	return out
}

func (e *evaluator) keep(list value.Value, wanted func(value.Value) bool) value.List {
	out := value.List{}
	for item := range e.each(list) {
		if wanted(item) {
			out = e.push(out, item)
		}
	}
	return out
}

// holds tests an item against the argument, or else the block, or else by itself.
func (c call) holds(item value.Value) bool {
	if len(c.args) > 0 && (c.node.name == "count" || strings.HasSuffix(c.node.name, "index")) {
		return c.equal(c.args[0], item)
	}
	if len(c.args) > 0 {
		return c.fits(c.args[0], item)
	}
	return value.Truthy(c.yield(item))
}

// find returns the first item for which holds is as wanted, or -1.
func (c call) find(wanted bool) (int, value.Value) {
	i := 0
	for item := range c.each(c.self) {
		if c.holds(item) == wanted {
			return i, item
		}
		i++
	}
	return -1, nil
}

func (c call) passing() int {
	if i, _ := c.find(false); i >= 0 {
		return i
	}
	return c.sequence(c.self).Len()
}

func (c call) count() (n int) {
	for item := range c.each(c.self) {
		if c.holds(item) {
			n++
		}
	}
	return n
}

func sum(c call) value.Value {
	total := c.arg(0)
	if total == nil && len(c.args) > 0 {
		c.fail("a sum cannot start from nil")
	}
	for item := range c.each(c.self) {
		switch v := c.yield(item); {
		case v == nil:
			c.fail("cannot add nil to a sum; drop it with compact, or make it 0 with to_f")
		case total != nil:
			total = c.binary("+", total, v)
		case kindsOf(v)&summable == 0:
			c.mistyped("cannot add up " + phraseOf(v))
		default:
			total = v
		}
	}
	if total == nil {
		return value.Int(0)
	}
	return total
}

const summable = isNumber | isText | isList | isDuration

func reduce(c call) value.Value {
	start, op := c.args, ""
	if !c.hasBlock() {
		if op = raw(c.arg(max(len(start)-1, 0))); !isFoldOperator(op) {
			c.fail("%s needs a block, or an operator such as :+", c.node.name)
		}
		start = start[:len(start)-1]
	}
	total, started := c.arg(0), len(start) > 0
	for item := range c.each(c.self) {
		switch {
		case !started:
			total, started = item, true
		case op != "":
			total = c.binary(op, total, item)
		default:
			total = c.yieldAll(total, item)
		}
	}
	if !started {
		return nil
	}
	return total
}

// rank compares two sort keys. Unless the block made the keys, it compares them.
func (c call) rank(a, b value.Value, keyed bool) int {
	if keyed || !c.hasBlock() {
		return c.compare(a, b)
	}
	return c.compare(c.yieldAll(a, b), value.Int(0))
}

func (c call) sorted(direction int, keyed bool) value.List {
	items := c.items(c.self)
	c.spend(len(items) * bits.Len(uint(len(items))))
	keys, positions := items, make([]int, len(items))
	if keyed {
		c.self = items
		keys = c.mapped()
	}
	for i := range positions {
		positions[i] = i
	}
	slices.SortFunc(positions, func(i, j int) int {
		if order := c.rank(keys[i], keys[j], keyed); order != 0 {
			return direction * order
		}
		return i - j
	})
	out := make(value.List, len(items))
	for i, from := range positions {
		out[i] = items[from]
	}
	return out
}

func (c call) extreme(direction int, keyed bool) value.Value {
	if len(c.args) > 0 {
		items := c.sorted(direction, keyed)
		return c.slice(items, 0, min(len(items), c.countArg(0, 0)))
	}
	var best, bestKey value.Value
	first := true
	for item := range c.each(c.self) {
		key := item
		if keyed {
			key = c.yield(item)
		}
		if first || direction*c.rank(key, bestKey, keyed) < 0 {
			best, bestKey, first = item, key, false
		}
	}
	return best
}

// gather folds each item into the entry for the block's result.
func (c call) gather(add func(sofar, item value.Value) value.Value) value.Value {
	h := c.newHash()
	for item := range c.each(c.self) {
		i, _ := h.slot(c.yield(item))
		h.values[i] = add(h.values[i], item)
	}
	return h.done()
}

func (c call) fromPairs(list value.Value) value.Value {
	h := c.newHash()
	for item := range c.each(list) {
		pair := c.wrap(c.yield(item))
		if len(pair) != 2 {
			c.fail("to_h needs each item to be a [key, value] pair")
		}
		h.set(pair[0], pair[1])
	}
	return h.done()
}
