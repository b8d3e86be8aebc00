package xml

import (
	"bufio"
	"bytes"
)

const whitespace = " \t\r\n"

// trackingReader records the last byte that the decoder read, since encoding/xml does not
// distinguish CDATA from other text.
type trackingReader struct {
	*bufio.Reader
	lastByte byte
}

func (r *trackingReader) ReadByte() (_ byte, err error) {
	r.lastByte, err = r.Reader.ReadByte()
	return r.lastByte, err
}

// isAfterCDATA applies after a CharData token. CDATA ends at its >, and other text at the next <.
func (r *trackingReader) isAfterCDATA() bool { return r.lastByte == '>' }

// elementText accumulates the character data of one element.
type elementText struct {
	data []byte
	// data[start:end] excludes the outer whitespace that is not in CDATA. end is 0 if that leaves nothing.
	start, end int
}

func (t *elementText) appendToken(token []byte, isCDATA bool) {
	start, end := 0, len(token)
	if !isCDATA {
		start = len(token) - len(bytes.TrimLeft(token, whitespace))
		end = len(bytes.TrimRight(token, whitespace))
	}
	if start < end {
		if t.end == 0 {
			t.start = len(t.data) + start
		}
		t.end = len(t.data) + end
	}
	t.data = append(t.data, token...)
}

// getText returns the element's text. It omits mere indentation between children even if preservesSpace.
func (t *elementText) getText(preservesSpace, hasChildren bool) string {
	if preservesSpace && (t.end > 0 || !hasChildren) {
		return string(t.data)
	}
	return string(t.data[t.start:t.end])
}
