package value

import (
	"slices"
	"unsafe"
)

// Heap sizes on a 64-bit platform, rounded up to the allocator's size classes.
const (
	interfaceBytes    = 16
	stringHeaderBytes = 16
	sliceHeaderBytes  = 24
	integerBytes      = 8
	numberBytes       = 32 // a big.Int or an apd.Decimal, without its digits
	timeBytes         = 24
	recordBytes       = 48
	shapeBytes        = 32
	indexEntryBytes   = 48 // an entry of Shape.index
	handleBytes       = 112
	pageHandleBytes   = 96
)

// maxMemoryEstimate bounds the time that EstimateMemory takes for a value that
// contains the same list exponentially often.
const maxMemoryEstimate = 1 << 30

// EstimateMemory returns the approximate number of heap bytes that v holds.
// Files and lists in blob storage count only their handles. A value that occurs
// several times in v counts each time, as it does once v is stored and decoded.
// Counting stops once the estimate exceeds 1 GB.
func EstimateMemory(v Value) int { return EstimateMemoryUpTo(v, maxMemoryEstimate) }

// EstimateMemoryUpTo is EstimateMemory, and stops counting once the estimate exceeds limitBytes.
func EstimateMemoryUpTo(v Value, limitBytes int) int {
	estimator := memoryEstimator{limitBytes: limitBytes}
	estimator.addValue(v)
	return estimator.byteCount
}

// EstimateAddedMemory returns the approximate number of heap bytes that values
// hold beyond those of base. Unlike EstimateMemory it counts a shared record, list
// or long text once, and takes memory of its own for that.
func EstimateAddedMemory(base Value, values []Value) int {
	estimator := memoryEstimator{limitBytes: maxMemoryEstimate, counted: map[allocation]struct{}{}}
	estimator.addValue(base)
	estimator.byteCount = 0
	estimator.addValues(values)
	return estimator.byteCount
}

// minSharedTextBytes is the length from which text is worth an entry of memoryEstimator.counted.
const minSharedTextBytes = 64

// allocation identifies the memory of a container or of text.
type allocation struct {
	address unsafe.Pointer
	length  int
}

// isCounted reports whether v was met before, and remembers it.
func (e *memoryEstimator) isCounted(v Value) bool {
	var key allocation
	switch v := v.(type) {
	case *Record:
		key = allocation{address: unsafe.Pointer(v)}
	case *Paged:
		key = allocation{address: unsafe.Pointer(v)}
	case List:
		key = allocation{unsafe.Pointer(unsafe.SliceData(v)), len(v)}
	case Bytes:
		key = allocation{unsafe.Pointer(unsafe.SliceData(v)), len(v)}
	case String:
		if len(v) >= minSharedTextBytes {
			key = allocation{unsafe.Pointer(unsafe.StringData(string(v))), len(v)}
		}
	}
	if key.address == nil {
		return false
	}
	_, isCounted := e.counted[key]
	e.counted[key] = struct{}{}
	return isCounted
}

type memoryEstimator struct {
	byteCount, limitBytes int
	// counted is nil if a shared value counts each time.
	counted map[allocation]struct{}
	// countedShapes is a ring of the most recently counted shapes.
	countedShapes [recentShapes]*Shape
	shapeCount    int
}

func (e *memoryEstimator) addValue(v Value) {
	if e.counted != nil && e.isCounted(v) {
		return
	}
	e.byteCount += estimateShallowMemory(v)
	switch v := v.(type) {
	case List:
		e.addValues(v)
	case Template:
		e.addValues(v.Values)
	case *Record:
		if v.Len() > 0 && !slices.Contains(e.countedShapes[:], v.shape) {
			e.countedShapes[e.shapeCount%recentShapes] = v.shape
			e.shapeCount++
			e.byteCount += estimateShapeMemory(v.Names())
		}
		e.addValues(v.Values())
	}
}

func (e *memoryEstimator) addValues(values []Value) {
	e.byteCount += len(values) * interfaceBytes
	for _, v := range values {
		if e.byteCount > e.limitBytes {
			return
		}
		e.addValue(v)
	}
}

// estimateShallowMemory excludes the elements of a container and the shape of a record.
func estimateShallowMemory(v Value) int {
	switch v := v.(type) {
	case nil, Bool, Marker:
		return 0
	case Int:
		return integerBytes
	case String:
		return estimateStringMemory(string(v))
	case *Record:
		return recordBytes
	case List:
		return sliceHeaderBytes
	case Decimal:
		return numberBytes + v.Dec.Coeff.BitLen()/128*16
	case BigInt:
		return numberBytes + v.Int.BitLen()/8
	case Time, Date:
		return timeBytes
	case Bytes:
		return sliceHeaderBytes + len(v)
	case HTML:
		return estimateStringMemory(string(v))
	case Identifier:
		return estimateStringMemory(string(v))
	case Template:
		return 2*sliceHeaderBytes + estimateStringsMemory(v.Text)
	case *File:
		return handleBytes + len(v.Name) + len(v.ContentType) + len(v.blob) + len(v.data)
	case *Paged:
		return handleBytes + len(v.pages)*pageHandleBytes + v.countMemoryPageBytes() + estimateStringsMemory(v.inner)
	}
	return handleBytes
}

func (p *Paged) countMemoryPageBytes() (byteCount int) {
	for _, part := range p.pages {
		byteCount += len(part.data)
	}
	return byteCount
}

func estimateStringMemory(s string) int { return stringHeaderBytes + len(s) }

func estimateStringsMemory(list []string) (byteCount int) {
	for _, s := range list {
		byteCount += estimateStringMemory(s)
	}
	return byteCount
}

func estimateShapeMemory(names []string) int {
	byteCount := shapeBytes + estimateStringsMemory(names)
	if len(names) > longShape {
		byteCount += len(names) * indexEntryBytes
	}
	return byteCount
}

var emptyList Value = List{}

// newList converts values without allocating if there are none.
func newList(values []Value) Value {
	if len(values) == 0 {
		return emptyList
	}
	return List(values)
}

// shareEmptyRecord returns *shared, which it allocates on first use, for a
// nested record. The outermost record is never shared, since its caller may Set it.
func shareEmptyRecord(shared **Record, depth int) *Record {
	if depth == 0 {
		return NewRecord()
	}
	if *shared == nil {
		*shared = NewRecord()
	}
	return *shared
}
