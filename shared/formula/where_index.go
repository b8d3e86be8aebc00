package formula

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tadka/tadka/shared/value"
)

const (
	// minIndexedItems is the length from which a list is worth an index.
	minIndexedItems = 64
	// maxWhereIndexes bounds the lists that an Indexes retains.
	maxWhereIndexes = 8
	// maxRetainedBytes bounds the memory in which an index holds the items of a stored list.
	maxRetainedBytes = 32 << 20
	// workPerRejectedItem is what `where` spends on an item that fails its first criterion.
	workPerRejectedItem = 2
)

// Indexes holds the indexes of the lists that `where` has recently searched. It is safe for concurrent use.
type Indexes struct {
	mutex sync.Mutex
	// recent starts with the most recently used.
	recent []*whereIndex
}

// whereIndex has the positions of a list's records by the value of one field. It
// is built when the list is searched by that field for the second time.
type whereIndex struct {
	key whereIndexKey
	// list is set when the build starts, so that no other list gets its address.
	list    value.Sequence
	isBuilt atomic.Bool
	// items is list, or a copy of it in memory.
	items value.Sequence
	// positions is nil if readIndexedField or deriveIndexKey rejects an item.
	positions map[string][]int32
}

type whereIndexKey struct {
	address uintptr
	length  int
	field   string
}

// deriveIndexKey returns text that is the same for two values that `where` considers equal.
func deriveIndexKey(v value.Value) (_ string, ok bool) {
	switch typed := v.(type) {
	case nil:
		return "", true
	case value.Bool, value.Int, value.BigInt:
		return raw(v), true
	case value.Decimal:
		if typed.Dec.IsZero() { // it may be negative
			return "0", true
		}
		return typed.FormatCanonical(), true
	case value.String:
		trimmed := strings.TrimSpace(string(typed))
		if trimmed != "" && strings.IndexByte("0123456789+-.", trimmed[0]) >= 0 {
			if number, err := value.ParseNumber(trimmed); err == nil {
				return deriveIndexKey(number)
			}
		}
		return string(typed), true
	}
	return "", false
}

// findCandidates returns the items of c.self that may meet criteria, in order. It
// uses the most selective of the leading criteria that test for equality, and
// returns c.self if none of them has an index.
func (c call) findCandidates(criteria value.Value) value.Value {
	record, _ := criteria.(*value.Record)
	var best *whereIndex
	var bestPositions []int32
	for name, operand := range record.All() {
		field, operator := splitCriterion(name)
		key, isIndexable := deriveIndexKey(operand)
		if !isIndexable || operator[0] != '=' {
			break
		}
		index := c.cache.getIndex(c.self, field)
		if index == nil {
			continue // the other fields are searched for the first time too
		}
		if index.positions == nil {
			break
		}
		if positions := index.positions[key]; best == nil || len(positions) < len(bestPositions) {
			best, bestPositions = index, positions
		}
	}
	if best == nil {
		return c.self
	}
	candidates := make(value.List, len(bestPositions))
	for i, position := range bestPositions {
		items, err := best.items.Slice(int(position), int(position)+1)
		c.check(err)
		candidates[i] = items[0]
	}
	c.spendSkipped(workPerRejectedItem * (best.key.length - len(candidates)))
	return candidates
}

// getIndex returns nil if list is short, or has not been searched by field before.
func (c *Cache) getIndex(list value.Value, field string) *whereIndex {
	key := whereIndexKey{field: field}
	switch typed := list.(type) {
	case value.List:
		key.address, key.length = uintptr(unsafe.Pointer(unsafe.SliceData(typed))), len(typed)
	case *value.Paged:
		key.address, key.length = uintptr(unsafe.Pointer(typed)), typed.Len()
	}
	if c == nil || c.Indexes == nil || key.length < minIndexedItems {
		return nil
	}
	return c.Indexes.useIndex(key, list.(value.Sequence))
}

func (x *Indexes) useIndex(key whereIndexKey, list value.Sequence) *whereIndex {
	x.mutex.Lock()
	position := slices.IndexFunc(x.recent, func(index *whereIndex) bool { return index.key == key })
	if position < 0 {
		x.recent = slices.Insert(x.recent[:min(len(x.recent), maxWhereIndexes-1)], 0, &whereIndex{key: key})
		x.mutex.Unlock()
		return nil
	}
	index := x.recent[position]
	x.recent = slices.Insert(slices.Delete(x.recent, position, position+1), 0, index)
	needsBuild, isBuilt := index.list == nil, index.isBuilt.Load()
	if needsBuild {
		index.list = list
	}
	x.mutex.Unlock()
	if needsBuild { // it may read blobs, so other searches scan meanwhile
		index.build()
	} else if !isBuilt {
		return nil
	}
	return index
}

// readIndexedField returns the value that a criterion on field tests, which may be a dotted path through records.
func readIndexedField(item value.Value, field string) (_ value.Value, ok bool) {
	record, isRecord := item.(*value.Record)
	if !isRecord {
		return nil, false
	}
	if v, isFound := record.Lookup(field); isFound {
		return v, true
	}
	for name := range strings.SplitSeq(field, ".") {
		record, isRecord = item.(*value.Record)
		if !isRecord {
			return nil, item == nil
		}
		item = record.Get(name)
	}
	return item, true
}

// build leaves an error of reading list to the search, which reads it too.
func (x *whereIndex) build() {
	defer x.isBuilt.Store(true)
	list := x.list
	x.items = list
	_, isStored := list.(*value.Paged)
	positions, position := map[string][]int32{}, int32(0)
	var loaded value.List
	loadedBytes := 0
	for item, err := range list.All() {
		field, isReadable := readIndexedField(item, x.key.field)
		key, isIndexable := deriveIndexKey(field)
		if err != nil || !isReadable || !isIndexable {
			return
		}
		positions[key] = append(positions[key], position)
		position++
		if isStored && loadedBytes <= maxRetainedBytes {
			loaded, loadedBytes = append(loaded, item), loadedBytes+value.EstimateMemory(value.List(getElements(item)))
		}
	}
	x.positions = positions
	if len(loaded) == list.Len() {
		x.items = loaded
	}
}
