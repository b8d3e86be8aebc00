package value

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/big"
	"time"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// ErrDamaged is returned for bytes that Encode did not write.
var ErrDamaged = errors.New("a stored value is damaged")

// Decode reads what Encode wrote. Files and long lists in it will be read from
// blobs. No data at all is null.
func Decode(data []byte, blobs Blobs) (Value, error) { return decodeInPlace(bytes.Clone(data), blobs) }

// decodeInPlace is Decode for data that nothing else refers to. The strings and
// the binary data of the result share its memory.
func decodeInPlace(data []byte, blobs Blobs) (Value, error) {
	if len(data) == 0 {
		return nil, nil
	}
	d := decoder{data: data, blobs: blobs}
	v := d.value(0)
	if d.damaged || d.at != len(data) {
		return nil, ErrDamaged
	}
	return v, nil
}

type decoder struct {
	data    []byte
	at      int
	damaged bool
	shapes  []*Shape
	blobs   Blobs

	emptyRecord *Record
}

func (d *decoder) fail() {
	d.damaged, d.at = true, len(d.data)
}

// count reads a length, which cannot be more than the data's own.
func (d *decoder) count() int {
	n, size := binary.Uvarint(d.data[d.at:])
	if size <= 0 || n > uint64(len(d.data)) {
		d.fail()
		return 0
	}
	d.at += size
	return int(n)
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.data[d.at:])
	if size <= 0 {
		d.fail()
		return 0
	}
	d.at += size
	return n
}

// fits reports whether n more things, of a byte or more each, can follow.
func (d *decoder) fits(n int) bool {
	if n > len(d.data)-d.at {
		d.fail()
	}
	return !d.damaged
}

func (d *decoder) readBytes() []byte {
	n := d.count()
	if !d.fits(n) {
		return nil
	}
	d.at += n
	return d.data[d.at-n : d.at : d.at]
}

func (d *decoder) text() string {
	content := d.readBytes()
	if len(content) == 0 {
		return ""
	}
	return unsafe.String(&content[0], len(content))
}

func (d *decoder) readRecord(shape *Shape, depth int) *Record {
	values := d.values(len(shape.names), depth)
	if len(values) == 0 {
		return shareEmptyRecord(&d.emptyRecord, depth)
	}
	return shape.Record(values...)
}

func (d *decoder) texts() []string {
	n := d.count()
	if !d.fits(n) {
		return nil
	}
	list := make([]string, n)
	for i := range list {
		list[i] = d.text()
	}
	return list
}

func (d *decoder) values(n, depth int) []Value {
	if depth >= MaxDepth {
		d.fail()
	}
	if !d.fits(n) {
		return nil
	}
	list := make([]Value, n)
	for i := range list {
		list[i] = d.value(depth + 1)
	}
	return list
}

func (d *decoder) value(depth int) Value {
	if !d.fits(1) {
		return nil
	}
	tag := d.data[d.at]
	d.at++
	switch tag {
	case tagNull:
		return nil
	case tagFalse, tagTrue:
		return Bool(tag == tagTrue)
	case tagString:
		return String(d.text())
	case tagInt:
		return Int(d.number())
	case tagBigInt:
		if n, ok := new(big.Int).SetString(d.text(), 10); ok {
			return BigInt{n}
		}
	case tagDecimal:
		return Decimal{apd.New(d.number(), int32(d.number()))}
	case tagLongDecimal:
		if n, _, err := apd.NewFromString(d.text()); err == nil {
			return Decimal{n}
		}
	case tagBytes:
		return Bytes(d.readBytes())
	case tagDate:
		return Date{time.Unix(d.number()*secondsInDay, 0).UTC()}
	case tagTime:
		return d.time()
	case tagList:
		return newList(d.values(d.count(), depth))
	case tagRecord:
		shape := NewShape(d.texts()...)
		d.shapes = append(d.shapes, shape)
		return d.readRecord(shape, depth)
	case tagRecordAgain:
		if i := d.count(); i < len(d.shapes) {
			return d.readRecord(d.shapes[i], depth)
		}
	case tagFile:
		return &File{Name: d.text(), ContentType: d.text(), blob: d.text(), data: d.readBytes(), Size: d.number(), blobs: d.blobs}
	case tagPaged:
		return d.readPages()
	case tagMarker:
		return Marker(d.text())
	case tagHTML:
		return HTML(d.text())
	case tagIdentifier:
		return Identifier(d.text())
	case tagTemplate:
		return Template{d.texts(), d.values(d.count(), depth)}
	}
	d.fail()
	return nil
}

func (d *decoder) readPages() *Paged {
	pages := make([]page, d.count())
	for i := range pages {
		pages[i] = page{Blob: d.text(), Skip: int(d.number()), Count: int(d.number())}
		if pages[i].Skip < 0 || pages[i].Count < 0 {
			d.fail()
		}
		if pages[i].Blob == "" {
			pages[i].data = d.readBytes()
		}
	}
	return newPaged(pages, d.texts(), d.blobs)
}

func (d *decoder) time() Time {
	t := time.Unix(d.number(), d.number())
	offset, name := int(d.number()), d.text()
	if zone, err := Zone(name); err == nil {
		if _, actual := t.In(zone).Zone(); actual == offset {
			return Time{t.In(zone)}
		}
	}
	return Time{t.In(time.FixedZone(name, offset))}
}
