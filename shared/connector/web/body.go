package web

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

const (
	// MaxData is the largest response body that is decoded.
	MaxData = 32 << 20
	// MaxFile is the largest response body that is stored as a file.
	MaxFile = 4 << 30
	// maxFailureBytes limits the body that is read with an error status.
	maxFailureBytes = 256 << 10
)

// Files says when a response body becomes a file.
type Files int

const (
	// Never fails for a body that is over the limit or is not text.
	Never Files = iota
	// IfNeeded stores a body that is over the limit or is not text, unless it is declared to be JSON.
	IfNeeded
	// Always stores every body.
	Always
)

var textualType = regexp.MustCompile(`^$|^text/|(json|xml|yaml|javascript|urlencoded|csv|edi-x12|edifact)$`)

// readResponse reads the whole body of raw. An error that is not an *action.Error is one of the transport or blob storage.
func (c *Client) readResponse(e *exchange, raw *http.Response) (*Response, error) {
	r := &Response{Status: raw.StatusCode, Header: raw.Header, client: c, request: e.String(), url: e.url, isEffect: e.effect}
	r.mediaType, r.parameters = httpcontent.ParseMediaType(raw.Header.Get("Content-Type"))
	if r.Status >= http.StatusBadRequest && !slices.Contains(e.Allow, r.Status) || e.redirectedBy(r.Status, r.Header) {
		r.readFailureBody(e, raw.Body)
		return r, nil
	}
	err := httpcontent.ErrTooLarge
	if raw.ContentLength <= MaxFile || e.Method == http.MethodHead {
		err = r.readBody(e, raw.Body)
	}
	switch {
	case errors.Is(err, httpcontent.ErrTooLarge):
		return nil, r.newBodyError("%s answered with more than the limit of %d GB", e, MaxFile>>30)
	case errors.Is(err, httpcontent.ErrUnsupportedEncoding):
		return nil, r.newBodyError("%s answered with an %v", e, err)
	}
	return r, err
}

// readFailureBody keeps as much of the body as can be read. The status is the result, so errors are ignored.
func (r *Response) readFailureBody(e *exchange, body io.Reader) {
	decompressed, err := httpcontent.NewDecompressor(r.Header, body, MaxData)
	if err != nil {
		return
	}
	r.data, _ = io.ReadAll(io.LimitReader(decompressed, maxFailureBytes))
	decoded, err := text.Decode(r.data, r.getCharset(e))
	if err == nil {
		r.data = decoded
	}
}

// readBody sets data or File.
func (r *Response) readBody(e *exchange, compressed io.Reader) error {
	decompressed, err := httpcontent.NewDecompressor(r.Header, compressed, MaxFile)
	if err != nil {
		return err
	}
	body := bufio.NewReader(decompressed)
	_, err = body.Peek(1)
	isEmpty := errors.Is(err, io.EOF)
	switch {
	case err != nil && !isEmpty:
		return err
	case isEmpty && e.Files != Always:
		return nil
	case len(httpcontent.ListEncodings(r.Header)) > 0: // as net/http does for gzip
		r.Header.Del("Content-Encoding")
		r.Header.Del("Content-Length")
	}
	requiresText := e.Files == Never || e.Files == IfNeeded && r.IsJSON()
	if !requiresText && (e.Files == Always || !textualType.MatchString(r.mediaType)) {
		return r.storeFile(e.Blobs, body)
	}
	maxBytes := cmp.Or(e.Limit, MaxData)
	data, err := io.ReadAll(io.LimitReader(body, int64(maxBytes)+1))
	switch {
	case err != nil:
		return err
	case len(data) > maxBytes && requiresText:
		return r.newBodyError("%s answered with more than the limit of %d MB%s", e, maxBytes>>20, e.getFileAdvice())
	case len(data) > maxBytes:
		return r.storeFile(e.Blobs, io.MultiReader(bytes.NewReader(data), body))
	}
	charset := r.getCharset(e)
	if charset == "" && httpcontent.IsXML(r.mediaType) {
		charset = httpcontent.FindXMLEncoding(data)
	}
	decoded, err := text.Decode(data, charset)
	switch {
	case err == nil:
		r.data = decoded
		return nil
	case !requiresText && charset == "": // nothing declares how these bytes are text
		return r.storeFile(e.Blobs, bytes.NewReader(data))
	}
	return r.newBodyError("%s answered with a body that cannot be decoded: %v%s", e, err, e.getFileAdvice())
}

// getFileAdvice returns the end of an error message, for a request that can store its response.
func (e *exchange) getFileAdvice() string {
	if e.Files == Never {
		return ""
	}
	return "; set response: file to store it undecoded"
}

func (r *Response) getCharset(e *exchange) string {
	declared := r.parameters["charset"]
	_, err := text.LookupEncoding(declared)
	if err != nil && r.IsJSON() { // JSON defines no charset parameter, and is UTF-8 (RFC 8259)
		declared = ""
	}
	return cmp.Or(e.Encoding, declared)
}

func (r *Response) storeFile(blobs value.Blobs, content io.Reader) (err error) {
	_, disposition := httpcontent.ParseMediaType(r.Header.Get("Content-Disposition"))
	fileName := httpcontent.DecodeHeaderValue(cmp.Or(disposition["filename"], r.url.Path))
	fileName = strings.Trim(path.Base(strings.ReplaceAll(fileName, `\`, "/")), "/.")
	redactor, limited := &r.client.sent, &io.LimitedReader{R: content, N: MaxFile + 1}
	r.File, err = value.NewFile(blobs, redactor.Scrub(fileName), redactor.Scrub(r.mediaType), redactor.ScrubReader(limited))
	if limited.N == 0 {
		return httpcontent.ErrTooLarge
	}
	return err
}
