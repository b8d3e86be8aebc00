package value

import (
	"bytes"
	"io"
	"slices"
)

const (
	pageBytes = 1 << 20
	// memoryPageBytes is small because reading any one item decodes its whole page.
	memoryPageBytes = 16 << 10
)

// ListWriter builds a list of any length in bounded memory.
type ListWriter struct {
	blobs Blobs
	// hasMemoryPages is set if pages stay in memory instead of going to blobs.
	hasMemoryPages bool
	// memoryPageByteCount is the total size of those pages.
	memoryPageByteCount int

	pages []page
	items List // kept only until the first page is written
	count int
	page  encoder
	inner []string
}

// NewListWriter returns a writer that spills to blobs once the list is long.
// With nil blobs it keeps everything in memory.
func NewListWriter(blobs Blobs) *ListWriter { return &ListWriter{blobs: blobs, items: List{}} }

// newMemoryPageWriter returns a writer that keeps a long list in memory as
// encoded pages, which take a fraction of the memory of small decoded items.
func newMemoryPageWriter(blobs Blobs) *ListWriter {
	return &ListWriter{blobs: blobs, items: List{}, hasMemoryPages: true}
}

// Append adds an item.
func (w *ListWriter) Append(v Value) error {
	if len(w.pages) == 0 {
		w.items = append(w.items, v)
	}
	maxPageBytes := pageBytes
	if w.hasMemoryPages {
		maxPageBytes = memoryPageBytes
	} else if w.blobs == nil {
		return nil
	}
	if err := w.page.value(v, 1); err != nil {
		return err
	}
	if w.count++; len(w.page.out) < maxPageBytes {
		return nil
	}
	return w.flush()
}

func (w *ListWriter) appendAll(items Sequence) error {
	for item, err := range items.All() {
		if err != nil {
			return err
		}
		if err := w.Append(item); err != nil {
			return err
		}
	}
	return nil
}

func encodeListHeader(itemCount int) []byte {
	var header encoder
	header.tagged(tagList, itemCount)
	return header.out
}

func (w *ListWriter) flush() (err error) {
	if w.count == 0 {
		return nil
	}
	header, written := encodeListHeader(w.count), page{Count: w.count}
	if w.hasMemoryPages {
		written.data = slices.Concat(header, w.page.out)
		w.memoryPageByteCount += cap(written.data)
	} else {
		written.Blob, err = w.blobs.Create(io.MultiReader(bytes.NewReader(header), bytes.NewReader(w.page.out)))
	}
	if err != nil {
		return err
	}
	w.pages = append(w.pages, written)
	w.inner = append(w.inner, w.page.blobs...)
	w.items, w.count, w.page = nil, 0, encoder{out: w.page.out[:0]}
	return nil
}

// Finish returns the list: a List if it was short, and otherwise a *Paged.
func (w *ListWriter) Finish() (Sequence, error) {
	if len(w.pages) == 0 {
		return w.items, nil
	}
	return w.Spill()
}

// Spill returns the list in pages, however short it is.
func (w *ListWriter) Spill() (*Paged, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	return newPaged(w.pages, w.inner, w.blobs), nil
}

// MapItems returns list with transform applied to each item, stored as list is.
// If transform changes no item, it returns list itself.
func MapItems(list Sequence, transform func(index int, item Value) (result Value, isChanged bool, err error)) (_ Sequence, isChanged bool, _ error) {
	var writer *ListWriter
	index := 0
	for item, err := range list.All() {
		if err != nil {
			return nil, false, err
		}
		result, isItemChanged, err := transform(index, item)
		if err == nil && isItemChanged && writer == nil {
			writer, err = copyPrefix(list, index)
		}
		if err == nil && writer != nil {
			err = writer.Append(result)
		}
		if err != nil {
			return nil, false, err
		}
		index++
	}
	if writer == nil {
		return list, false, nil
	}
	mapped, err := writer.Finish()
	return mapped, true, err
}

// copyPrefix returns a writer for the storage of list that holds its first itemCount items.
func copyPrefix(list Sequence, itemCount int) (*ListWriter, error) {
	paged, isPaged := list.(*Paged)
	if !isPaged {
		prefix, err := list.Slice(0, itemCount)
		return &ListWriter{items: append(make(List, 0, list.Len()), prefix...)}, err
	}
	writer := NewListWriter(paged.blobs)
	if paged.IsInMemory() {
		writer = newMemoryPageWriter(paged.blobs)
	}
	return writer, writer.appendAll(paged.Window(0, itemCount))
}
