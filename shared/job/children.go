package job

import "slices"

// ChunkSize is the number of children of one call site that share a chunk row.
const ChunkSize = 250

// BuildChunkName returns the name of the chunk of the child with that id prefix and ordinal.
func BuildChunkName(idPrefix string, ordinal int) string {
	return idPrefix + "-" + FormatBase32(uint64(ordinal/ChunkSize), 1)
}

// ChildRange is the children of one call site with ordinals in [From, To).
type ChildRange struct {
	IDPrefix string `cbor:"1,keyasint"`
	From     int    `cbor:"2,keyasint,omitempty"`
	To       int    `cbor:"3,keyasint"`
	Recipe   string `cbor:"4,keyasint,omitempty"`
	StepKey  string `cbor:"5,keyasint,omitempty"`
}

// GetFirstID returns the id of the child with ordinal From.
func (r ChildRange) GetFirstID() string { return FormatChildID(r.IDPrefix, r.From) }

// ChildSet is a sequence of children in call order, with access by index.
type ChildSet struct {
	Ranges []ChildRange
	ends   []int // the index after each range's last child
}

// NewChildSet concatenates ranges.
func NewChildSet(ranges []ChildRange) ChildSet {
	set := ChildSet{ranges, make([]int, len(ranges))}
	total := 0
	for i, r := range ranges {
		total += r.To - r.From
		set.ends[i] = total
	}
	return set
}

// Count returns the number of children.
func (s ChildSet) Count() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

// GetChild returns the child at index, as a range of length 1.
func (s ChildSet) GetChild(index int) ChildRange {
	rangeIndex, _ := slices.BinarySearch(s.ends, index+1)
	child := s.Ranges[rangeIndex]
	child.From = child.To - (s.ends[rangeIndex] - index)
	child.To = child.From + 1
	return child
}

// ListIDs returns the ids of the children with indexes in [from, to).
func (s ChildSet) ListIDs(from, to int) []string {
	to = min(to, s.Count())
	ids := make([]string, 0, max(0, to-from))
	for index := from; index < to; index++ {
		ids = append(ids, s.GetChild(index).GetFirstID())
	}
	return ids
}

// ListUniqueIDs returns the sorted ids of the children in ranges, which may overlap.
func ListUniqueIDs(ranges []ChildRange) []string {
	set := NewChildSet(ranges)
	ids := set.ListIDs(0, set.Count())
	slices.Sort(ids)
	return slices.Compact(ids)
}
