package httpcontent_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/tadka/tadka/shared/httpcontent"
)

func compress(t *testing.T, data []byte, formats ...string) []byte {
	t.Helper()
	for _, format := range formats {
		var buffer bytes.Buffer
		var writer io.WriteCloser
		var err error
		switch format {
		case "gzip":
			writer = gzip.NewWriter(&buffer)
		case "zlib":
			writer = zlib.NewWriter(&buffer)
		case "flate":
			writer, err = flate.NewWriter(&buffer, flate.BestSpeed)
		case "br":
			writer = brotli.NewWriter(&buffer)
		case "zstd":
			writer, err = zstd.NewWriter(&buffer)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = writer.Write(data)
		if err := errors.Join(err, writer.Close()); err != nil {
			t.Fatal(err)
		}
		data = buffer.Bytes()
	}
	return data
}

func TestDecompress(t *testing.T) {
	content := []byte(strings.Repeat(`{"city":"Köln"}`, 1000))
	size := int64(len(content))
	for _, test := range []struct{ headerValues, formats []string }{
		{[]string{"gzip"}, []string{"gzip"}},
		{[]string{"X-GZIP"}, []string{"gzip"}},
		{[]string{"deflate"}, []string{"zlib"}},
		{[]string{"deflate"}, []string{"flate"}},
		{[]string{"br"}, []string{"br"}},
		{[]string{"zstd"}, []string{"zstd"}},
		{[]string{"zstd, identity,br", "gzip"}, []string{"zstd", "br", "gzip"}},
	} {
		t.Run(strings.Join(test.formats, ","), func(t *testing.T) {
			header, body := http.Header{"Content-Encoding": test.headerValues}, compress(t, content, test.formats...)
			actual, err := httpcontent.Decompress(header, body, size)
			if err != nil || !bytes.Equal(actual, content) {
				t.Errorf("got %d bytes and error %v, expected %d bytes", len(actual), err, size)
			}
			if _, err := httpcontent.Decompress(header, body, size-1); !errors.Is(err, httpcontent.ErrTooLarge) {
				t.Errorf("over the limit: got error %v", err)
			}
			for length := 1; length < len(body); length++ {
				if _, err := httpcontent.Decompress(header, body[:length], size); err == nil {
					t.Errorf("truncated to %d of %d bytes: got no error", length, len(body))
				}
			}
			if actual, err := httpcontent.Decompress(header, nil, size); err != nil || len(actual) > 0 {
				t.Errorf("empty body: got %q and error %v", actual, err)
			}
		})
	}
}

func TestDecompressRejectsUnsupportedEncoding(t *testing.T) {
	for _, encoding := range []string{"compress", "gzip, snappy", "gzip,gzip,gzip,gzip,gzip"} {
		_, err := httpcontent.Decompress(http.Header{"Content-Encoding": {encoding}}, []byte("data"), 100)
		if !errors.Is(err, httpcontent.ErrUnsupportedEncoding) {
			t.Errorf("%s: got error %v", encoding, err)
		}
	}
}

func TestParseMediaType(t *testing.T) {
	for _, test := range []struct {
		raw, expectedType  string
		expectedParameters map[string]string
	}{
		{"Application/JSON; charset=utf-8; charset=UTF-8", "application/json", map[string]string{"charset": "utf-8"}},
		{"application/json;charset=utf-8, application/json", "application/json", map[string]string{"charset": "utf-8"}},
		{"application/json, application/json", "application/json", nil},
		{"text/plain; utf-8", "text/plain", nil},
		{"attachment; filename=monthly report, final.pdf; size=9", "attachment", map[string]string{"filename": "monthly report, final.pdf", "size": "9"}},
		{"attachment; filename=\"Caf\xe9.pdf\"", "attachment", map[string]string{"filename": "Café.pdf"}},
		{"attachment; filename=a b.pdf; filename*=UTF-8''%E2%82%AC.pdf", "attachment", map[string]string{"filename": "€.pdf"}},
	} {
		mediaType, parameters := httpcontent.ParseMediaType(test.raw)
		if mediaType != test.expectedType || !maps.Equal(parameters, test.expectedParameters) {
			t.Errorf("%q: got %q and %v", test.raw, mediaType, parameters)
		}
	}
}
