package formula

import (
	"slices"

	"github.com/tadka/tadka/shared/value"
)

// A loop that adds to a variable evaluates `vars.rows + [item]` or the like for
// each item. That takes amortized constant time, since the Appender copies only
// what is added, and export skips the elements that came from the variable.

// maxStorablePrefixes bounds the search for one, in a block that reads many lists.
const maxStorablePrefixes = 8

// noteInput remembers the elements of v, which n read from inside one of the Env's names, as storable.
func (e *evaluator) noteInput(n *node, v value.Value) {
	e.lastInput = n
	elements := getElements(v)
	if len(elements) >= value.MinAppendedItems && len(e.storablePrefixes) < maxStorablePrefixes && e.findStorablePrefix(elements) < 0 {
		e.storablePrefixes = append(e.storablePrefixes, elements)
	}
}

func getElements(v value.Value) []value.Value {
	switch v := v.(type) {
	case value.List:
		return v
	case *value.Record:
		return v.Values()
	}
	return nil
}

// findStorablePrefix returns the index in storablePrefixes of a prefix of elements, or -1.
func (e *evaluator) findStorablePrefix(elements []value.Value) int {
	return slices.IndexFunc(e.storablePrefixes, func(prefix []value.Value) bool {
		return len(prefix) <= len(elements) && &prefix[0] == &elements[0]
	})
}

// moveStorablePrefix notes that extended begins with the elements of original.
func (e *evaluator) moveStorablePrefix(original, extended []value.Value) {
	if index := e.findStorablePrefix(original); index >= 0 {
		e.storablePrefixes[index] = extended[:len(e.storablePrefixes[index])]
	}
}

// takeStorablePrefix returns the number of leading elements that export need not
// visit. A prefix is skipped only once, so a result that repeats it is still limited.
func (e *evaluator) takeStorablePrefix(elements []value.Value) int {
	index := e.findStorablePrefix(elements)
	if index < 0 {
		return 0
	}
	length := len(e.storablePrefixes[index])
	e.storablePrefixes = slices.Delete(e.storablePrefixes, index, index+1)
	return length
}

// appendItems returns the items of list followed by added.
func (e *evaluator) appendItems(list value.Value, added value.List) value.List {
	items := e.items(list)
	e.limitItems(len(items) + len(added))
	extended := e.cache.getAppender().AppendItems(items, added)
	e.moveStorablePrefix(items, extended)
	e.skippedWork += len(items)
	return extended
}

// mergeIntoLongRecord is merge for a long record, with no index of its keys to
// build. It returns nil if the general implementation must do the merge.
func (c call) mergeIntoLongRecord() *value.Record {
	record, _ := c.self.(*value.Record)
	if record.Len() < value.MinAppendedItems || len(c.args) != 1 || c.hasBlock() {
		return nil
	}
	added, replaced := value.NewRecord(), record
	for key, field := range c.entries(c.args[0]) {
		// A key that is not text differs from every name until the result is exported.
		isText := kindsOf(key)&isText != 0
		if !isText && (kindsOf(key)&(isNumber|isBoolean|isDate) == 0 || !c.formula.root.mayReturn(c.node)) {
			return nil
		}
		name := c.toText(key)
		_, isExisting := record.Lookup(name)
		_, isRepeated := added.Lookup(name)
		switch {
		case isRepeated || (isExisting && !isText):
			return nil
		case !isExisting:
			added.Set(name, field)
		case replaced == record:
			replaced = record.Clone().Set(name, field)
		default:
			replaced.Set(name, field)
		}
	}
	c.spend(record.Len())
	if added.Len() == 0 {
		return replaced
	}
	merged := c.cache.getAppender().AppendFields(replaced, added)
	c.moveStorablePrefix(replaced.Values(), merged.Values())
	c.skippedWork += record.Len()
	return merged
}

// mayReturn reports whether n is other, or a conditional with other as one of its results.
func (n *node) mayReturn(other *node) bool {
	return n == other || (n.op == opIf && (n.args[0].mayReturn(other) || n.args[1].mayReturn(other)))
}
