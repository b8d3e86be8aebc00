package http

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/tadka/tadka/shared/value"
)

// maxSpoolMemory is the number of bytes that a spool holds before it moves to a temporary file.
const maxSpoolMemory = 1 << 20

// spool is append-only temporary storage for one goroutine. The zero value is empty.
type spool struct {
	// buffer has the bytes from flushedSize on, and file has those before.
	buffer      []byte
	file        *os.File
	flushedSize int64
	cleanup     runtime.Cleanup
}

// extent is a range of the bytes in a spool.
type extent struct{ offset, size int64 }

func (s *spool) appendBytes(data []byte) (extent, error) {
	written := extent{s.flushedSize + int64(len(s.buffer)), int64(len(data))}
	s.buffer = append(s.buffer, data...)
	if len(s.buffer) < maxSpoolMemory {
		return written, nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "tadka-poll-*")
		if err != nil {
			return written, err
		}
		_ = os.Remove(file.Name()) // so that a crash leaves nothing; Windows refuses until the file is closed
		s.file, s.cleanup = file, runtime.AddCleanup(s, deleteFile, file)
	}
	_, err := s.file.Write(s.buffer)
	s.buffer, s.flushedSize = s.buffer[:0], s.flushedSize+int64(len(s.buffer))
	return written, err
}

// readBytes returns data that is valid until the next append.
func (s *spool) readBytes(stored extent) ([]byte, error) {
	if stored.offset >= s.flushedSize {
		return s.buffer[stored.offset-s.flushedSize:][:stored.size], nil
	}
	data := make([]byte, stored.size)
	_, err := s.file.ReadAt(data, stored.offset)
	return data, err
}

// Create implements value.Blobs.
func (s *spool) Create(r io.Reader) (string, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return "", err
	}
	stored, err := s.appendBytes(data)
	return fmt.Sprint(stored.offset, stored.size), err
}

// Open implements value.Blobs.
func (s *spool) Open(name string) (io.ReadCloser, error) {
	var stored extent
	if _, err := fmt.Sscan(name, &stored.offset, &stored.size); err != nil {
		return nil, err
	}
	data, err := s.readBytes(stored)
	return io.NopCloser(bytes.NewReader(bytes.Clone(data))), err
}

func (s *spool) readValue(stored extent) (value.Value, error) {
	data, err := s.readBytes(stored)
	if err != nil {
		return nil, err
	}
	return value.Decode(data, nil)
}

// clear empties s. Otherwise its file is deleted when s is garbage collected.
func (s *spool) clear() {
	if s.file != nil {
		s.cleanup.Stop()
		deleteFile(s.file)
	}
	*s = spool{}
}

func deleteFile(file *os.File) {
	_ = file.Close() // its content is no longer needed
	_ = os.Remove(file.Name())
}
