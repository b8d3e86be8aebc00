package value

import (
	"iter"
	"slices"
)

// Record is named fields in the order they were added. A nil *Record reads as
// an empty one.
type Record struct {
	shape  *Shape
	values []Value
	// ownsShape is true while no other record can share the shape.
	ownsShape bool
}

// Shape is a list of distinct field names that many records can share, as the
// rows of a file or a query do.
type Shape struct {
	names []string
	// index is set only for long shapes. It omits the names of base, which come first.
	index map[string]int
	base  *Shape
	// hasDuplicates is set by a JSONReader, which makes no record of such a shape.
	hasDuplicates bool
}

const longShape = 16

// NewShape keeps names, which must be distinct.
func NewShape(names ...string) *Shape {
	s := &Shape{names: names}
	if len(names) > longShape {
		s.index = make(map[string]int, len(names))
		for i, name := range names {
			s.index[name] = i
		}
	}
	return s
}

// extend returns the shape of names, whose first sharedCount are those of s. It
// changes no index, since other goroutines may be reading them. Indexes of similar
// size are merged, so a shape has a logarithmic number of bases.
func (s *Shape) extend(names []string, sharedCount int) *Shape {
	base := s
	if len(s.names) != sharedCount {
		base = nil
	}
	for base != nil && base.countOwnNames() <= max(len(names)-len(base.names), longShape) {
		base = base.base
	}
	if base == nil {
		return NewShape(names...)
	}
	extended := &Shape{names: names, base: base}
	if ownCount := extended.countOwnNames(); ownCount > longShape {
		extended.index = make(map[string]int, ownCount)
		for i := len(base.names); i < len(names); i++ {
			extended.index[names[i]] = i
		}
	}
	return extended
}

// countOwnNames counts the names that are not those of s.base.
func (s *Shape) countOwnNames() int {
	if s.base == nil {
		return len(s.names)
	}
	return len(s.names) - len(s.base.names)
}

// findInExtended returns the position of name in a shape that has a base, or -1.
func (s *Shape) findInExtended(name string) int {
	if s.index == nil {
		if i := slices.Index(s.names[len(s.base.names):], name); i >= 0 {
			return len(s.base.names) + i
		}
		s = s.base
	}
	for ; s != nil; s = s.base {
		if i, ok := s.index[name]; ok {
			return i
		}
	}
	return -1
}

func (s *Shape) containsDuplicates() bool {
	if s.index != nil {
		return len(s.index) < len(s.names)
	}
	for index, name := range s.names {
		if slices.Contains(s.names[:index], name) {
			return true
		}
	}
	return false
}

// Record makes a record that keeps values, one for each name.
func (s *Shape) Record(values ...Value) *Record { return &Record{shape: s, values: values} }

// find looks only at r's own length: the record that r was cloned from may
// have grown the shape since.
func (r *Record) find(name string) int {
	if r.shape != nil && r.shape.base != nil {
		return r.shape.findInExtended(name)
	}
	if r.shape == nil || r.shape.index == nil {
		return slices.Index(r.Names(), name)
	}
	if i, ok := r.shape.index[name]; ok && i < len(r.values) {
		return i
	}
	return -1
}

// NewRecord returns an empty record, to be filled with Set.
func NewRecord() *Record { return &Record{} }

func (*Record) Kind() Kind { return KindRecord }

// Set adds or replaces a field and returns r. Call it only while building a
// record; to change one that others may hold, Clone it first.
func (r *Record) Set(name string, v Value) *Record {
	if i := r.find(name); i >= 0 {
		r.values[i] = v
		return r
	}
	switch {
	case !r.ownsShape:
		r.shape, r.ownsShape = NewShape(append(slices.Clip(r.Names()), name)...), true
		r.values = slices.Clip(r.values)
	case len(r.values) == longShape:
		r.shape = NewShape(append(r.shape.names, name)...)
	default:
		r.shape.names = append(r.shape.names, name)
		if r.shape.index != nil {
			r.shape.index[name] = len(r.values)
		}
	}
	r.values = append(r.values, v)
	return r
}

// Clone returns a shallow copy that may be Set.
func (r *Record) Clone() *Record {
	if r == nil {
		return NewRecord()
	}
	return &Record{shape: r.shape, values: slices.Clone(r.values)}
}

// Lookup returns a field and whether it is there. A field may be there and null.
func (r *Record) Lookup(name string) (Value, bool) {
	if r == nil {
		return nil, false
	}
	if i := r.find(name); i >= 0 {
		return r.values[i], true
	}
	return nil, false
}

// Get returns a field, or null if it is absent.
func (r *Record) Get(name string) Value {
	v, _ := r.Lookup(name)
	return v
}

// Len counts the fields.
func (r *Record) Len() int { return len(r.Values()) }

// Names returns the field names in order. The caller must not change them.
func (r *Record) Names() []string {
	if r == nil || r.shape == nil {
		return nil
	}
	return r.shape.names[:len(r.values)]
}

// Values returns the values in the order of Names. The caller must not change them.
func (r *Record) Values() []Value {
	if r == nil {
		return nil
	}
	return r.values
}

// All yields the fields in order.
func (r *Record) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, name := range r.Names() {
			if !yield(name, r.values[i]) {
				return
			}
		}
	}
}
