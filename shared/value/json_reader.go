package value

import (
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrJSONTooLarge is returned for JSON whose decoded values need more than MaxBytes of memory.
var ErrJSONTooLarge = fmt.Errorf("the JSON has too many values: decoding it needs more than %d MB of memory", MaxBytes>>20)

const (
	// chunkLength is the number of elements of a long container that are
	// allocated together. Growing one slice would allocate five times its size.
	chunkLength = 4096
	// duplicateCheckBytes is what jsontext allocates for each name of a large object.
	duplicateCheckBytes = 96
	maxCachedShapes     = 1024

	// A list is paged once the document takes minPagedDocumentBytes of memory, and
	// the list minPagedListBytes and more than maxListExpansion times its JSON.
	minPagedDocumentBytes = 16 << 20
	minPagedListBytes     = 1 << 20
	maxListExpansion      = 3
)

// JSONReader reads values from a stream. Callers may read tokens themselves
// between values, to step into an array too long to hold.
type JSONReader struct {
	Tokens *jsontext.Decoder
	// UsedMemory estimates the bytes that the values read so far need, and is
	// limited to MaxBytes. A caller that discards values may lower it.
	UsedMemory int

	// allowsPaging is set if a list may be returned as a *Paged in memory.
	allowsPaging bool

	// names and values are stacks that hold the members of the open containers.
	names  []string
	values []Value

	lastShapes   []*Shape // by depth
	shapesByHash map[uint64]*Shape
	emptyRecord  *Record

	// The slices above start in these arrays, which suffice for a small document.
	initialNames  [8]string
	initialValues [8]Value
	initialShapes [4]*Shape
}

// NewJSONReader returns a reader of r.
func NewJSONReader(r io.Reader, options ...jsontext.Options) *JSONReader {
	reader := &JSONReader{Tokens: jsontext.NewDecoder(r, options...)}
	reader.names, reader.values, reader.lastShapes = reader.initialNames[:0], reader.initialValues[:0], reader.initialShapes[:0]
	return reader
}

// Next reads the next whole value, or returns io.EOF.
func (r *JSONReader) Next() (Value, error) { return r.readValue(0) }

// ReserveMemory adds byteCount to UsedMemory, and returns ErrJSONTooLarge if that exceeds MaxBytes.
func (r *JSONReader) ReserveMemory(byteCount int) error {
	r.UsedMemory += byteCount
	if r.UsedMemory > MaxBytes {
		return ErrJSONTooLarge
	}
	return nil
}

// ReserveMember reserves the memory that a container needs for its member at
// index, besides the member's value. The name is that of an object's member.
func (r *JSONReader) ReserveMember(index int, isObject bool, name string) error {
	switch {
	case index < chunkLength:
		return r.ReserveMemory(interfaceBytes)
	case isObject:
		return r.ReserveMemory(2*(interfaceBytes+estimateStringMemory(name)) + duplicateCheckBytes)
	}
	return r.ReserveMemory(2 * interfaceBytes) // in its chunk and in the joined slice
}

func (r *JSONReader) readValue(depth int) (v Value, err error) {
	token, err := r.Tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	switch kind := token.Kind(); kind {
	case 'n':
		return nil, nil
	case 't', 'f':
		return Bool(token.Bool()), nil
	case '"':
		v = String(token.String())
	case '0':
		v, err = ParseNumber(token.String())
	default:
		return r.readContainer(kind == '{', depth)
	}
	if err != nil {
		return nil, err
	}
	return v, r.ReserveMemory(estimateShallowMemory(v))
}

// readContainer reads the members and the closing token of an object or an array.
func (r *JSONReader) readContainer(isObject bool, depth int) (Value, error) {
	if depth >= MaxDepth {
		return nil, errTooDeep
	}
	firstName, firstValue := len(r.names), len(r.values)
	outerMemory, startOffset := r.UsedMemory, r.Tokens.InputOffset()
	var chunks [][]Value
	for index := 0; !isClosingToken(r.Tokens.PeekKind()); index++ {
		name := ""
		if isObject {
			token, err := r.Tokens.ReadToken()
			if err != nil {
				return nil, err
			}
			name = token.String()
			r.names = append(r.names, name)
		}
		v, err := r.readValue(depth + 1)
		if err == nil {
			err = r.ReserveMember(index, isObject, name)
		}
		if err != nil {
			return nil, err
		}
		r.values = append(r.values, v)
		if len(r.values)-firstValue == chunkLength {
			chunks = append(chunks, r.popValues(firstValue))
		}
		if !isObject && r.needsPaging(outerMemory, startOffset) {
			return r.readPagedList(append(chunks, r.popValues(firstValue)), outerMemory, depth)
		}
	}
	if _, err := r.Tokens.ReadToken(); err != nil {
		return nil, err
	}
	values := r.popValues(firstValue)
	if len(chunks) > 0 {
		values = slices.Clip(slices.Concat(append(chunks, values)...))
	}
	if !isObject {
		return newList(values), r.ReserveMemory(sliceHeaderBytes)
	}
	names := r.names[firstName:]
	r.names = r.names[:firstName]
	return r.BuildRecord(names, values, depth)
}

// needsPaging reports whether the list that started at startOffset, when UsedMemory was outerMemory, takes too much memory.
func (r *JSONReader) needsPaging(outerMemory int, startOffset int64) bool {
	if !r.allowsPaging || r.UsedMemory < minPagedDocumentBytes {
		return false
	}
	return r.UsedMemory-outerMemory > max(minPagedListBytes, maxListExpansion*int(r.Tokens.InputOffset()-startOffset))
}

// readPagedList reads the rest of an array, whose items so far are in chunks.
func (r *JSONReader) readPagedList(chunks [][]Value, outerMemory, depth int) (Value, error) {
	writer := newMemoryPageWriter(nil)
	for _, chunk := range chunks {
		if err := writer.appendAll(List(chunk)); err != nil {
			return nil, err
		}
	}
	clear(chunks)
	for !isClosingToken(r.Tokens.PeekKind()) {
		r.UsedMemory = outerMemory + writer.memoryPageByteCount
		item, err := r.readValue(depth + 1)
		if err == nil {
			err = writer.Append(item)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := r.Tokens.ReadToken(); err != nil {
		return nil, err
	}
	list, err := writer.Spill()
	if err != nil {
		return nil, err
	}
	r.UsedMemory = outerMemory
	return list, r.ReserveMemory(estimateShallowMemory(list))
}

// BuildRecord returns the record of an object at depth, and reserves its
// memory. The record keeps values, and a copy of names.
func (r *JSONReader) BuildRecord(names []string, values []Value, depth int) (*Record, error) {
	if len(values) == 0 {
		return shareEmptyRecord(&r.emptyRecord, depth), r.ReserveMemory(recordBytes)
	}
	shape := r.internShape(names, depth)
	if !shape.hasDuplicates {
		return shape.Record(values...), r.ReserveMemory(recordBytes)
	}
	record := NewRecord()
	for index, name := range names {
		record.Set(name, values[index])
	}
	return record, r.ReserveMemory(recordBytes + estimateShapeMemory(names))
}

func isClosingToken(kind jsontext.Kind) bool { return kind == '}' || kind == ']' }

// popValues moves the stack's values from index first on into a slice of their own.
func (r *JSONReader) popValues(first int) []Value {
	values := make([]Value, len(r.values)-first)
	copy(values, r.values[first:])
	clear(r.values[first:])
	r.values = r.values[:first]
	return values
}

var shapeSeed = maphash.MakeSeed()

// internShape returns a shape with a copy of names, which is shared with recent records that have the same names.
func (r *JSONReader) internShape(names []string, depth int) *Shape {
	for len(r.lastShapes) <= depth {
		r.lastShapes = append(r.lastShapes, nil)
	}
	switch last := r.lastShapes[depth]; {
	case last == nil:
		r.lastShapes[depth] = r.allocateShape(names)
	case !slices.Equal(last.names, names):
		r.lastShapes[depth] = r.lookUpShape(names)
	}
	return r.lastShapes[depth]
}

func (r *JSONReader) lookUpShape(names []string) *Shape {
	var hash uint64
	for _, name := range names {
		hash = hash*31 + maphash.String(shapeSeed, name)
	}
	shape := r.shapesByHash[hash]
	if shape != nil && slices.Equal(shape.names, names) {
		return shape
	}
	if r.shapesByHash == nil || len(r.shapesByHash) == maxCachedShapes {
		r.shapesByHash = map[uint64]*Shape{}
	}
	shape = r.allocateShape(names)
	r.shapesByHash[hash] = shape
	return shape
}

func (r *JSONReader) allocateShape(names []string) *Shape {
	r.UsedMemory += estimateShapeMemory(names) // the record's own reservation checks the limit
	shape := NewShape(slices.Clone(names)...)
	shape.hasDuplicates = shape.containsDuplicates()
	return shape
}
