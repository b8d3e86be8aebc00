// Package text decodes bytes to UTF-8, truncates strings and suggests spellings.
package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark        = "\ufeff"
	replacementCharacter = "\ufffd"
)

// Decode converts data to valid UTF-8. A byte order mark overrides label and is
// removed. With an undecodable byte, it returns the text that precedes it and an
// error. The result may share memory with data.
func Decode(data []byte, label string) ([]byte, error) {
	charset, err := LookupEncoding(label)
	if err != nil {
		return nil, err
	}
	if charset == unicode.UTF8 && utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
	decoded, _, err := transform.Bytes(&strictDecoder{label: label, charset: charset}, data)
	return decoded, err
}

// NewReader is Decode for a file that is streamed. Its errors name the encoding input.
func NewReader(r io.Reader, label string) (io.Reader, error) {
	charset, err := LookupEncoding(label)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, &strictDecoder{label: label, charset: charset, isFile: true}), nil
}

// NewBOMDecoder returns a transformer for input that need not be text. It decodes
// input that has a byte order mark, and passes other input through.
func NewBOMDecoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

var labelsByMark = map[string]string{byteOrderMark: "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

// strictDecoder fails where the library's decoder substitutes U+FFFD. It decodes one input.
type strictDecoder struct {
	transform.NopResetter
	label   string
	charset encoding.Encoding
	isFile  bool

	decoder transform.Transformer
	// encodedReplacement is U+FFFD in charset, or nil if charset lacks it.
	encodedReplacement   []byte
	byteCount, lineCount int
}

func (d *strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	markLength := 0
	if d.decoder == nil {
		if len(src) < len(byteOrderMark) && !atEOF {
			return 0, 0, transform.ErrShortSrc
		}
		markLength = d.selectDecoder(src)
	}
	nDst, nSrc, err = d.decodeChunk(dst, src[markLength:], atEOF)
	nSrc += markLength
	d.byteCount += nSrc
	d.lineCount += bytes.Count(dst[:nDst], []byte{'\n'})
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		name := strings.ToUpper(cmp.Or(d.label, "utf-8"))
		err = fmt.Errorf("byte %d is not %s text", d.byteCount+1, name)
		if d.isFile {
			err = fmt.Errorf("line %d is not %s text; set encoding to the file's own, such as windows-1252", d.lineCount+1, name)
		}
	}
	return nDst, nSrc, err
}

// selectDecoder applies the byte order mark of prefix, and returns its length.
func (d *strictDecoder) selectDecoder(prefix []byte) (markLength int) {
	for mark, label := range labelsByMark {
		if bytes.HasPrefix(prefix, []byte(mark)) {
			d.charset, _ = LookupEncoding(label) // the labels are constants
			d.label, markLength = label, len(mark)
		}
	}
	d.decoder = encoding.UTF8Validator
	if d.charset != unicode.UTF8 {
		d.decoder = d.charset.NewDecoder()
		d.encodedReplacement, _ = d.charset.NewEncoder().Bytes([]byte(replacementCharacter)) // nil on error
	}
	return markLength
}

// decodeChunk stops with encoding.ErrInvalidUTF8 before a U+FFFD that src does not contain.
func (d *strictDecoder) decodeChunk(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.decoder.Transform(dst, src, atEOF)
	for dstOffset, srcOffset := 0, 0; d.charset != unicode.UTF8; {
		index := bytes.Index(dst[dstOffset:nDst], []byte(replacementCharacter))
		if index < 0 {
			break
		}
		// Decoding into a buffer that ends at the character yields its offset in src.
		_, consumedCount, _ := d.charset.NewDecoder().Transform(make([]byte, index), src[srcOffset:], atEOF)
		dstOffset, srcOffset = dstOffset+index, srcOffset+consumedCount
		if len(d.encodedReplacement) == 0 || !bytes.HasPrefix(src[srcOffset:], d.encodedReplacement) {
			return dstOffset, srcOffset, encoding.ErrInvalidUTF8
		}
		dstOffset, srcOffset = dstOffset+len(replacementCharacter), srcOffset+len(d.encodedReplacement)
	}
	return nDst, nSrc, err
}
