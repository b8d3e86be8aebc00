package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/tadka/tadka/shared/connector/content"
)

func isGzip(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte("\x1f\x8b")) }

type gzipStream struct {
	*bufio.Reader
	io.Closer
	storedName string
}

func (in extractInputs) openGzip(ctx context.Context) (gzipStream, error) {
	source, err := content.Open(ctx, in.Content)
	if err != nil {
		return gzipStream{}, err
	}
	decompressor, err := gzip.NewReader(source)
	if err != nil {
		return gzipStream{}, errors.Join(err, source.Close())
	}
	return gzipStream{bufio.NewReaderSize(decompressor, 64<<10), source, decompressor.Name}, nil
}

// listGzipEntries yields the entries of a compressed tar archive, or else the one compressed file.
func (in extractInputs) listGzipEntries(ctx context.Context) entrySequence {
	open := func() (io.ReadCloser, error) { return in.openGzip(ctx) }
	// Only the first iteration measures the file, since gzip declares no reliable size.
	describeFile := sync.OnceValues(func() (*entry, error) {
		stream, err := in.openGzip(ctx)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		prefix, err := stream.Peek(tarBlockBytes)
		if isTar(prefix) || err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		size, err := io.Copy(io.Discard, io.LimitReader(stream, int64(min(in.MaxBytes, 1<<60))+1))
		return &entry{name: chooseGzipName(in.Content.Name, stream.storedName), size: size, open: open}, err
	})
	return func(yield func(entry, error) bool) {
		file, err := describeFile()
		switch {
		case err != nil:
			yield(entry{}, describeCorruption(err))
		case file != nil:
			yield(*file, nil)
		default:
			in.listTarEntries(open)(yield)
		}
	}
}

// chooseGzipName prefers fileName without its extension, as gunzip does, and has no directory.
func chooseGzipName(fileName, storedName string) string {
	name := cmp.Or(storedName, fileName)
	if extension := path.Ext(fileName); strings.EqualFold(extension, ".gz") {
		name = strings.TrimSuffix(fileName, extension)
	}
	return content.SanitizeName(name)
}
