// Package httpcontent interprets the content of an HTTP message by its headers,
// for the client and the gateway alike.
package httpcontent

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// SupportedEncodings lists the content codings that Decompress accepts, as a value for Accept-Encoding.
const SupportedEncodings = "gzip, deflate, br, zstd"

const (
	maxEncodingCount = 4
	// maxZstdWindow bounds the decoder's memory. RFC 9659 limits senders to 8 MB.
	maxZstdWindow = 32 << 20
)

var (
	// ErrUnsupportedEncoding is wrapped by the error for a Content-Encoding that cannot be decoded.
	ErrUnsupportedEncoding = errors.New("unsupported Content-Encoding")
	// ErrTooLarge is wrapped by the error for content that decompresses to more than maxBytes.
	ErrTooLarge = errors.New("the decompressed body is too large")
)

var decompressors = map[string]func(*bufio.Reader) (io.Reader, error){
	"gzip":    newGzipReader,
	"x-gzip":  newGzipReader,
	"deflate": newDeflateReader,
	"br":      func(r *bufio.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
	"zstd": func(r *bufio.Reader) (io.Reader, error) {
		// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	},
}

func newGzipReader(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }

// newDeflateReader accepts the zlib format, and the raw stream that some senders use instead (RFC 9110, section 8.4.1.2).
func newDeflateReader(r *bufio.Reader) (io.Reader, error) {
	header, _ := r.Peek(2) // the decompressor reports a read error
	if len(header) == 2 && header[0]&0x0f == 8 && (int(header[0])<<8|int(header[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

// Decompress reverses the codings in the Content-Encoding of header. Without any, it returns body.
// The error wraps ErrUnsupportedEncoding or ErrTooLarge, or else means that body is corrupt.
func Decompress(header http.Header, body []byte, maxBytes int64) ([]byte, error) {
	if len(ListEncodings(header)) == 0 {
		return body, nil
	}
	reader, err := NewDecompressor(header, bytes.NewReader(body), maxBytes)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// NewDecompressor is Decompress for a stream. maxBytes limits the output of each coding.
func NewDecompressor(header http.Header, body io.Reader, maxBytes int64) (io.Reader, error) {
	names := ListEncodings(header)
	if len(names) > maxEncodingCount {
		return nil, fmt.Errorf("%w: it lists %d codings, and the limit is %d", ErrUnsupportedEncoding, len(names), maxEncodingCount)
	}
	for _, name := range slices.Backward(names) {
		buffered := bufio.NewReader(body)
		_, err := buffered.Peek(1)
		if errors.Is(err, io.EOF) { // a response to HEAD, or a 204, has the header and no content
			return buffered, nil
		}
		if err != nil {
			return nil, err
		}
		newReader, isSupported := decompressors[name]
		if !isSupported {
			return nil, fmt.Errorf("%w %q; expected one of %s", ErrUnsupportedEncoding, name, SupportedEncodings)
		}
		decompressed, err := newReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("invalid %s data: %w", name, err)
		}
		body = &limitedReader{reader: decompressed, encodingName: name, maxBytes: maxBytes}
	}
	return body, nil
}

// ListEncodings returns the content codings of header in lower case, in the order of application.
func ListEncodings(header http.Header) []string {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")), ",") {
		name = strings.TrimSpace(name)
		// Some senders declare "none", or their charset, for content that is not compressed.
		if !slices.Contains([]string{"", "identity", "none", "utf-8", "utf8"}, name) {
			names = append(names, name)
		}
	}
	return names
}

// limitedReader limits the output of one decompressor, and names it in errors.
type limitedReader struct {
	reader              io.Reader
	encodingName        string
	maxBytes, byteCount int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	r.byteCount += int64(n)
	switch {
	case r.byteCount > r.maxBytes:
		return 0, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, r.maxBytes)
	case err == nil || err == io.EOF || errors.Is(err, ErrTooLarge):
		return n, err
	}
	return n, fmt.Errorf("invalid %s data: %w", r.encodingName, err)
}
