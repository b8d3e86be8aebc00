package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/connector/content"
)

const (
	tarBlockBytes      = 512
	symbolicLinkReason = "is a symbolic link, which is not supported; exclude it with pattern"
)

// isTar verifies the checksum of the first header, since the oldest format has no magic number.
func isTar(prefix []byte) bool {
	const checksumStart, checksumEnd = 148, 156
	if len(prefix) < tarBlockBytes {
		return false
	}
	declaredSum, err := strconv.ParseUint(strings.Trim(string(prefix[checksumStart:checksumEnd]), " \x00"), 8, 64)
	actualSum := uint64(0)
	for _, character := range slices.Concat(prefix[:checksumStart], bytes.Repeat([]byte(" "), checksumEnd-checksumStart), prefix[checksumEnd:tarBlockBytes]) {
		actualSum += uint64(character)
	}
	return err == nil && declaredSum == actualSum
}

func (in extractInputs) listTarEntries(open func() (io.ReadCloser, error)) entrySequence {
	return func(yield func(entry, error) bool) {
		source, err := open()
		if err == nil {
			defer source.Close()
			err = in.visitTarEntries(source, yield)
		}
		if err != nil {
			yield(entry{}, describeCorruption(err))
		}
	}
}

func (in extractInputs) visitTarEntries(source io.Reader, yield func(entry, error) bool) error {
	// Each entry has a header, padding and perhaps extended headers, which max_bytes does not count.
	const overheadBytesPerFile, trailerBytes = 8 * tarBlockBytes, 1 << 20
	limited := &content.Budget{R: source, Spent: in.newSizeError(), Limit: min(in.MaxBytes, 1<<60) + min(in.MaxFiles, 1<<40)*overheadBytesPerFile + trailerBytes}
	stream := &countingReader{source: limited}
	archive := tar.NewReader(stream)
	for {
		_, err := io.Copy(io.Discard, archive)
		if err != nil {
			return err
		}
		entryEnd := stream.byteCount
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if stream.byteCount-entryEnd < tarBlockBytes { // it has no end marker
				return io.ErrUnexpectedEOF
			}
			return checkTarTrailer(stream)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // decodeEntryName checks each name
			return err
		}
		member, err := in.describeTarEntry(header, archive)
		if err != nil || member.name != "" && !yield(member, nil) {
			return err
		}
	}
}

// checkTarTrailer reads to the end of the stream, at which gzip verifies its checksum.
func checkTarTrailer(stream io.Reader) error {
	buffer := make([]byte, 32<<10)
	for {
		length, err := stream.Read(buffer)
		if len(bytes.TrimLeft(buffer[:length], "\x00")) > 0 {
			return errors.New("data follows the end of the tar archive; it may be several archives concatenated")
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// describeTarEntry returns an entry with no name for a header that is not extracted.
func (in extractInputs) describeTarEntry(header *tar.Header, data io.Reader) (member entry, err error) {
	if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
		return entry{}, nil
	}
	encoding := in.Encoding
	if header.PAXRecords["path"] != "" && utf8.ValidString(header.Name) {
		encoding = ""
	}
	member.name, err = decodeEntryName(header.Name, encoding, "")
	if err != nil {
		return entry{}, err
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		member.size, member.open = header.Size, func() (io.ReadCloser, error) { return io.NopCloser(data), nil }
	case tar.TypeLink:
		member.linkTarget, err = decodeEntryName(header.Linkname, encoding, "")
	case tar.TypeSymlink:
		member.unsupportedReason = symbolicLinkReason
	default:
		member.unsupportedReason = fmt.Sprintf("has the tar type %q, which is not a regular file; exclude it with pattern", header.Typeflag)
	}
	if member.name == "" && header.Size > int64(in.MaxBytes) { // skipping a sparse file expands it
		err = in.newSizeError()
	}
	return member, err
}

type countingReader struct {
	source    io.Reader
	byteCount int64
}

func (r *countingReader) Read(buffer []byte) (int, error) {
	length, err := r.source.Read(buffer)
	r.byteCount += int64(length)
	return length, err
}
