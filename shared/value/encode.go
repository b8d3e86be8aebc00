package value

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"
)

// MaxDepth is how deep lists and records may nest.
const MaxDepth = 200

// MaxBytes is how large one value in memory may be when it is encoded. Files
// and long lists in blob storage do not count.
const MaxBytes = 256 << 20

var (
	errTooDeep  = fmt.Errorf("data may nest at most %d levels deep", MaxDepth)
	errTooLarge = fmt.Errorf("a value may take at most %d MB", MaxBytes>>20)
)

// The stored encoding is a tag byte and the value's parts, with varint lengths.
// A record's names are written once and then referred to by number, so a list
// of rows costs little more than its cells. Tags are stored: never renumber them.
const (
	tagNull byte = iota
	tagFalse
	tagTrue
	tagInt
	tagBigInt
	tagDecimal
	tagLongDecimal
	tagString
	tagBytes
	tagDate
	tagTime
	tagList
	tagRecord
	tagRecordAgain
	tagFile
	tagPaged
	tagMarker
	tagHTML
	tagIdentifier
	tagTemplate
)

// recentShapes is how many shapes back the encoder looks for a match.
const recentShapes = 16

// Encode returns v in the stored encoding, and the names of the blobs that it
// refers to. Equal data, built the same way, gives equal bytes.
func Encode(v Value) (data []byte, blobs []string, err error) {
	e := encoder{out: make([]byte, 0, 64)}
	err = e.value(v, 0)
	return e.out, e.blobs, err
}

type encoder struct {
	out    []byte
	shapes [][]string
	blobs  []string
}

func (e *encoder) count(n int)            { e.out = binary.AppendUvarint(e.out, uint64(n)) }
func (e *encoder) number(n int64)         { e.out = binary.AppendVarint(e.out, n) }
func (e *encoder) tag(t byte) *encoder    { e.out = append(e.out, t); return e }
func (e *encoder) tagged(t byte, n int)   { e.tag(t).count(n) }
func (e *encoder) text(s string) *encoder { e.count(len(s)); e.out = append(e.out, s...); return e }

func (e *encoder) writeBytes(data []byte) *encoder {
	e.count(len(data))
	e.out = append(e.out, data...)
	return e
}

func (e *encoder) texts(list []string) {
	e.count(len(list))
	for _, s := range list {
		e.text(s)
	}
}

// An output of minDoubledBytes doubles when it has less than minFreeBytes of
// capacity left. append would grow it by a quarter, and allocate five times its size in total.
const minDoubledBytes, minFreeBytes = 4 << 10, 256

func (e *encoder) values(list []Value, depth int) error {
	if depth >= MaxDepth {
		return errTooDeep
	}
	for _, v := range list {
		if len(e.out) > minDoubledBytes && cap(e.out)-len(e.out) < minFreeBytes {
			e.out = slices.Grow(e.out, len(e.out))
		}
		if err := e.value(v, depth+1); err != nil {
			return err
		}
		if len(e.out) > MaxBytes {
			return errTooLarge
		}
	}
	return nil
}

func (e *encoder) value(v Value, depth int) error {
	switch v := v.(type) {
	case nil:
		e.tag(tagNull)
	case String:
		e.tag(tagString).text(string(v))
	case Int:
		e.tag(tagInt).number(int64(v))
	case Bool:
		if v {
			e.tag(tagTrue)
		} else {
			e.tag(tagFalse)
		}
	case BigInt:
		e.tag(tagBigInt).text(v.String())
	case Decimal:
		e.decimal(v)
	case Bytes:
		e.tag(tagBytes).writeBytes(v)
	case Date:
		e.tag(tagDate).number(v.Unix() / secondsInDay)
	case Time:
		e.time(v.Time)
	case List:
		e.tagged(tagList, len(v))
		return e.values(v, depth)
	case *Record:
		e.shape(v.Names())
		return e.values(v.Values(), depth)
	case *File:
		e.tag(tagFile).text(v.Name).text(v.ContentType).text(v.blob).writeBytes(v.data).number(v.Size)
		if v.blob != "" {
			e.blobs = append(e.blobs, v.blob)
		}
	case *Paged:
		return e.writePages(v)
	case Marker:
		e.tag(tagMarker).text(string(v))
	case HTML:
		e.tag(tagHTML).text(string(v))
	case Identifier:
		e.tag(tagIdentifier).text(string(v))
	case Template:
		e.tag(tagTemplate).texts(v.Text)
		e.count(len(v.Values))
		return e.values(v.Values, depth)
	default:
		return fmt.Errorf("a %s cannot be stored", v.Kind())
	}
	return nil
}

// writePages writes the name of each page's blob, or an empty name and the page's data.
func (e *encoder) writePages(list *Paged) error {
	e.out = slices.Grow(e.out, list.countMemoryPageBytes()+len(list.pages)*pageHandleBytes)
	e.tagged(tagPaged, len(list.pages))
	for number, part := range list.pages {
		if part.Blob == "" && !part.isWhole() { // the items outside a window must not be stored with it
			items, err := list.load(number)
			if err != nil {
				return err
			}
			part.Skip = 0
			if part.data, _, err = Encode(items); err != nil {
				return err
			}
		}
		e.text(part.Blob).number(int64(part.Skip))
		e.number(int64(part.Count))
		if part.Blob == "" {
			e.writeBytes(part.data)
		} else {
			e.blobs = append(e.blobs, part.Blob)
		}
	}
	e.texts(list.inner)
	e.blobs = append(e.blobs, list.inner...)
	return nil
}

const secondsInDay = 24 * 60 * 60

func (e *encoder) decimal(d Decimal) {
	if !d.Dec.Coeff.IsInt64() {
		e.tag(tagLongDecimal).text(d.Dec.Text('E'))
		return
	}
	coefficient := d.Dec.Coeff.Int64()
	if d.Dec.Negative {
		coefficient = -coefficient
	}
	e.tag(tagDecimal).number(coefficient)
	e.number(int64(d.Dec.Exponent))
}

// time keeps the zone's name where it has one, so that arithmetic after a
// replay still follows its clock changes, and the offset for when it has none.
func (e *encoder) time(t time.Time) {
	_, offset := t.Zone()
	e.tag(tagTime).number(t.Unix())
	e.number(int64(t.Nanosecond()))
	e.number(int64(offset))
	e.text(t.Location().String())
}

func (e *encoder) shape(names []string) {
	for i := len(e.shapes) - 1; i >= max(0, len(e.shapes)-recentShapes); i-- {
		known := e.shapes[i]
		if len(known) == len(names) && (len(names) == 0 || &known[0] == &names[0] || slices.Equal(known, names)) {
			e.tagged(tagRecordAgain, i)
			return
		}
	}
	e.shapes = append(e.shapes, names)
	e.tag(tagRecord).texts(names)
}
