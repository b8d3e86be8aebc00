package value

import (
	"maps"
	"slices"
	"strings"
	"unsafe"
	"weak"
)

// Shorter values are cheaper to copy than to track.
const (
	MinAppendedItems     = 32
	minAppendedTextBytes = 1024
)

// Appender extends immutable values. It remembers the spare capacity behind each
// result, so extending that result again copies only what is added, and no
// earlier value changes. It retains no value. A nil *Appender always copies. It
// is not safe for concurrent use, but its results are.
type Appender struct {
	text  spareCapacities[byte]
	items spareCapacities[Value]
	names spareCapacities[string]
}

// AppendText returns text followed by suffix.
func (a *Appender) AppendText(text, suffix string) string {
	if a == nil || len(text) < minAppendedTextBytes {
		return text + suffix
	}
	result := a.text.appendTo(viewBytes(text), viewBytes(suffix))
	return unsafe.String(unsafe.SliceData(result), len(result))
}

func viewBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// AppendItems returns items followed by added. The result is not nil.
func (a *Appender) AppendItems(items, added List) List {
	if a == nil || len(items) < MinAppendedItems {
		return append(append(make(List, 0, len(items)+len(added)), items...), added...)
	}
	return a.items.appendTo(items, added)
}

// AppendFields returns record with the fields of added, none of which it may have.
func (a *Appender) AppendFields(record, added *Record) *Record {
	if a == nil || record.Len() < MinAppendedItems {
		return NewShape(slices.Concat(record.Names(), added.Names())...).Record(slices.Concat(record.Values(), added.Values())...)
	}
	shape := record.shape.extend(a.names.appendTo(record.Names(), added.Names()), record.Len())
	return shape.Record(a.AppendItems(record.values, added.Values())...)
}

// spareCapacities has the arrays that appendTo has allocated, by address.
type spareCapacities[T any] struct {
	arrays map[uintptr]trackedArray[T]
	// pruneAt is the size of arrays at which those that were garbage collected are removed.
	pruneAt int
}

// trackedArray is an array whose elements from length on are in no value.
type trackedArray[T any] struct {
	start            weak.Pointer[T]
	length, capacity int
}

// appendTo returns elements, which must not be empty, followed by added. The result has no visible spare capacity.
func (s *spareCapacities[T]) appendTo(elements, added []T) []T {
	start, length := &elements[0], len(elements)+len(added)
	array := s.arrays[uintptr(unsafe.Pointer(start))]
	isLatest := array.length == len(elements) && array.start.Value() == start
	if isLatest && length <= array.capacity {
		elements = unsafe.Slice(start, length)
		copy(elements[array.length:], added)
	} else {
		capacity := length
		if isLatest { // a value that is extended only once needs no spare capacity
			capacity += length / 2
		}
		elements = append(append(make([]T, 0, capacity), elements...), added...)
		array = trackedArray[T]{start: weak.Make(&elements[0]), capacity: capacity}
		s.pruneArrays()
	}
	array.length = length
	s.arrays[uintptr(unsafe.Pointer(&elements[0]))] = array
	return slices.Clip(elements)
}

func (s *spareCapacities[T]) pruneArrays() {
	if s.arrays == nil {
		s.arrays = map[uintptr]trackedArray[T]{}
	}
	if len(s.arrays) >= s.pruneAt {
		maps.DeleteFunc(s.arrays, func(_ uintptr, array trackedArray[T]) bool { return array.start.Value() == nil })
		s.pruneAt = 2*len(s.arrays) + 64
	}
}

// TextBuilder concatenates pieces of text. It extends a long first piece with its Appender, which may be nil.
type TextBuilder struct {
	Appender *Appender
	first    string
	rest     strings.Builder
}

// Add appends text.
func (b *TextBuilder) Add(text string) {
	switch {
	case b.Len() > 0:
		b.rest.WriteString(text)
	case len(text) >= minAppendedTextBytes:
		b.first = text
	case text != "":
		b.rest.Grow(len(text) + 32)
		b.rest.WriteString(text)
	}
}

// Len returns the length so far, in bytes.
func (b *TextBuilder) Len() int { return len(b.first) + b.rest.Len() }

func (b *TextBuilder) String() string {
	if b.rest.Len() == 0 {
		return b.first
	}
	return b.Appender.AppendText(b.first, b.rest.String())
}
