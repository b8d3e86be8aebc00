package value

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"sort"
	"sync/atomic"
)

// Sequence is a list of either sort: a List of decoded items or a *Paged of
// encoded ones. Code that takes a list takes a Sequence.
type Sequence interface {
	Value
	Len() int
	// Slice returns the items from index from up to to, which must be in range.
	// The caller must not change them.
	Slice(from, to int) (List, error)
	// All yields each item, holding a page at a time. It stops after an error.
	All() iter.Seq2[Value, error]
}

// List is a list held in memory.
type List []Value

func (List) Kind() Kind { return KindList }
func (l List) Len() int { return len(l) }

func (l List) Slice(from, to int) (List, error) { return l[from:to:to], nil }

func (l List) All() iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		for _, v := range l {
			if !yield(v, nil) {
				return
			}
		}
	}
}

// Collect reads a whole list into memory.
func Collect(s Sequence) (List, error) { return s.Slice(0, s.Len()) }

// page is Count items of an encoded List, after Skip of them. The List is in
// Blob, or in data if Blob is empty.
type page struct {
	Blob        string
	Skip, Count int
	data        []byte
}

// Paged is a long list in encoded pages, which are in blob storage or in memory.
type Paged struct {
	pages []page
	ends  []int // the index after each page's last item
	// inner names the blobs that the items themselves refer to.
	inner []string
	blobs Blobs
	// loaded has the latest page from blob storage first, and otherwise pages by their number.
	loaded [loadedPageCount]atomic.Pointer[loadedPage]
}

// loadedPageCount is the number of in-memory pages, which are small, that a list keeps decoded.
const loadedPageCount = 8

type loadedPage struct {
	number int
	items  List
}

func newPaged(pages []page, inner []string, blobs Blobs) *Paged {
	p := &Paged{pages: pages, inner: inner, blobs: blobs, ends: make([]int, len(pages))}
	total := 0
	for i, page := range pages {
		total += page.Count
		p.ends[i] = total
	}
	return p
}

func (*Paged) Kind() Kind { return KindList }

// IsInMemory reports whether reading p needs no blob storage, and so cannot fail.
func (p *Paged) IsInMemory() bool {
	return !slices.ContainsFunc(p.pages, func(part page) bool { return part.Blob != "" })
}

func (p *Paged) Len() int {
	if len(p.ends) == 0 {
		return 0
	}
	return p.ends[len(p.ends)-1]
}

func (p *Paged) Slice(from, to int) (List, error) {
	out := List{}
	for from < to {
		number := sort.SearchInts(p.ends, from+1)
		items, err := p.load(number)
		if err != nil {
			return nil, err
		}
		start := p.ends[number] - len(items)
		part := items[from-start : min(to-start, len(items))]
		out = append(out, part...)
		from += len(part)
	}
	return slices.Clip(out), nil
}

// Window is Slice without reading anything.
func (p *Paged) Window(from, to int) *Paged {
	var pages []page
	for from < to {
		number := sort.SearchInts(p.ends, from+1)
		part := p.pages[number]
		part.Skip += from - (p.ends[number] - part.Count)
		part.Count = min(to, p.ends[number]) - from
		pages, from = append(pages, part), from+part.Count
	}
	return newPaged(pages, p.inner, p.blobs)
}

func (p *Paged) All() iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		for number := range p.pages {
			items, err := p.load(number)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, v := range items {
				if !yield(v, nil) {
					return
				}
			}
		}
	}
}

func (p *Paged) load(number int) (List, error) {
	page, slot := p.pages[number], &p.loaded[0]
	if page.Blob == "" {
		slot = &p.loaded[number%loadedPageCount]
	}
	if loaded := slot.Load(); loaded != nil && loaded.number == number {
		return loaded.items, nil
	}
	v, err := page.decode(p.blobs)
	if err != nil {
		return nil, err
	}
	items, _ := v.(List)
	if len(items) < page.Skip+page.Count {
		return nil, &StorageError{fmt.Errorf("page %s is short: %w", page.Blob, ErrDamaged)}
	}
	items = items[page.Skip : page.Skip+page.Count]
	slot.Store(&loadedPage{number, items})
	return items, nil
}

func (p page) decode(blobs Blobs) (Value, error) {
	if p.Blob == "" {
		return decodeInPlace(p.data, blobs)
	}
	return ReadBlob(blobs, p.Blob)
}

// isWhole reports whether p, which is in memory, has every item of its data.
func (p page) isWhole() bool {
	return p.Skip == 0 && bytes.HasPrefix(p.data, encodeListHeader(p.Count))
}

// Join returns the lists one after another, without reading them.
func Join(blobs Blobs, lists ...*Paged) *Paged {
	var pages []page
	var inner []string
	for _, l := range lists {
		pages, inner = append(pages, l.pages...), append(inner, l.inner...)
	}
	return newPaged(pages, inner, blobs)
}
