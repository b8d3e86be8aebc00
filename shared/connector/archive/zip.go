package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
)

// Values from the zip specification.
const (
	zipEncryptedFlag   = 0x1
	zipUTF8Flag        = 0x800
	zipDeflate64Method = 9
	zipUnicodePathID   = 0x7075
	zipDefaultEncoding = "ibm437"
)

func isZip(prefix []byte) bool {
	return bytes.HasPrefix(prefix, []byte("PK\x03\x04")) || bytes.HasPrefix(prefix, []byte("PK\x05\x06")) || bytes.HasPrefix(prefix, []byte("PK\x07\x08"))
}

// cancelableReaderAt fails once ctx is done.
type cancelableReaderAt struct {
	ctx    context.Context
	source io.ReaderAt
}

func (r cancelableReaderAt) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.ReadAt(buffer, offset)
}

func (in extractInputs) listZipEntries(ctx context.Context, file io.ReaderAt) (entrySequence, error) {
	archive, err := zip.NewReader(cancelableReaderAt{ctx, file}, in.Content.Size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("the zip file is truncated or corrupt, or is one part of a split archive")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // decodeEntryName checks each name
		return nil, describeCorruption(err)
	}
	return func(yield func(entry, error) bool) {
		for _, member := range archive.File {
			// The last byte of a name in a double-byte encoding may equal a backslash.
			if member.Mode().IsDir() || strings.HasSuffix(member.Name, `\`) && member.UncompressedSize64 == 0 {
				continue
			}
			name, err := in.decodeZipName(&member.FileHeader)
			if name == "" && err == nil {
				continue
			}
			if !yield(entry{name: name, size: int64(member.UncompressedSize64), open: member.Open, unsupportedReason: findUnsupportedFeature(member)}, err) {
				return
			}
		}
	}, nil
}

func (in extractInputs) decodeZipName(header *zip.FileHeader) (string, error) {
	if header.Flags&zipUTF8Flag != 0 {
		return decodeEntryName(header.Name, "", "")
	}
	if name := findUnicodePath(header); name != "" {
		return decodeEntryName(name, "", "")
	}
	return decodeEntryName(header.Name, in.Encoding, zipDefaultEncoding)
}

// findUnicodePath returns the name in Info-ZIP's extra field, which has a version
// byte and the checksum of the standard name, or "" if there is no current one.
func findUnicodePath(header *zip.FileHeader) string {
	const fieldHeaderLength, nameOffset = 4, 5
	for extra := header.Extra; len(extra) >= fieldHeaderLength; {
		id, length := binary.LittleEndian.Uint16(extra), int(binary.LittleEndian.Uint16(extra[2:]))
		data := extra[fieldHeaderLength:min(fieldHeaderLength+length, len(extra))]
		if id == zipUnicodePathID && len(data) > nameOffset && binary.LittleEndian.Uint32(data[1:]) == crc32.ChecksumIEEE([]byte(header.Name)) {
			return string(data[nameOffset:])
		}
		extra = extra[fieldHeaderLength+len(data):]
	}
	return ""
}

func findUnsupportedFeature(member *zip.File) string {
	switch {
	case member.Flags&zipEncryptedFlag != 0:
		return "has a zip password, which is not supported; have the sender use PGP instead"
	case member.Mode()&fs.ModeSymlink != 0:
		return symbolicLinkReason
	case member.Method == zipDeflate64Method:
		return "is compressed with Deflate64, which is not supported; compress it with Deflate"
	case member.Method != zip.Store && member.Method != zip.Deflate:
		return fmt.Sprintf("is compressed with method %d, which is not supported; compress it with Deflate", member.Method)
	}
	return ""
}
