package value

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
)

// Blobs is the blob storage of one job. Failures of the storage itself are
// reported as a *StorageError.
type Blobs interface {
	// Create stores a stream durably and returns a new name for it.
	Create(r io.Reader) (name string, err error)
	Open(name string) (io.ReadCloser, error)
}

// StorageError says that blob storage failed, not the recipe. Wrap it with %w:
// the engine then tries the job again instead of failing the step.
type StorageError struct{ Err error }

func (e *StorageError) Error() string { return "blob storage: " + e.Err.Error() }
func (e *StorageError) Unwrap() error { return e.Err }

func open(blobs Blobs, name string) (io.ReadCloser, error) {
	if blobs == nil {
		return nil, errors.New("the value is in blob storage, which is not at hand here")
	}
	return blobs.Open(name)
}

// ReadBlob decodes the value that a blob holds.
func ReadBlob(blobs Blobs, name string) (Value, error) {
	r, err := open(blobs, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := readAll(r)
	if err != nil {
		return nil, &StorageError{err}
	}
	return decodeInPlace(data, blobs)
}

// readAll is io.ReadAll with a single allocation if r is a file.
func readAll(r io.Reader) ([]byte, error) {
	file, isFile := r.(fs.File)
	if !isFile {
		return io.ReadAll(r)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(r, data)
	return data, err
}

// File is named content, in memory if it is small and otherwise in blob storage.
type File struct {
	Name        string
	ContentType string
	Size        int64

	data  []byte
	blob  string
	blobs Blobs
}

const inlineFileBytes = 4 << 10

// FileOf returns a file that keeps data in memory.
func FileOf(name, contentType string, data []byte) *File {
	return &File{Name: name, ContentType: contentType, Size: int64(len(data)), data: data}
}

// NewFile streams r into a file. With nil blobs it is kept in memory.
func NewFile(blobs Blobs, name, contentType string, r io.Reader) (*File, error) {
	if blobs == nil {
		data, err := io.ReadAll(r)
		return FileOf(name, contentType, data), err
	}
	start, err := io.ReadAll(io.LimitReader(r, inlineFileBytes+1))
	if err != nil || len(start) <= inlineFileBytes {
		return FileOf(name, contentType, start), err
	}
	source := &countingReader{r: io.MultiReader(bytes.NewReader(start), r)}
	blob, err := blobs.Create(source)
	if source.err != nil {
		return nil, source.err // the source failed, not the storage
	}
	return &File{Name: name, ContentType: contentType, Size: source.n, blob: blob, blobs: blobs}, err
}

func (*File) Kind() Kind { return KindFile }

// Open reads the content from its start.
func (f *File) Open() (io.ReadCloser, error) {
	if f.blob == "" {
		return io.NopCloser(bytes.NewReader(f.data)), nil
	}
	return open(f.blobs, f.blob)
}

// ReadAll returns the file's whole content.
func (f *File) ReadAll() ([]byte, error) {
	reader, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if err != nil {
		return nil, &StorageError{err}
	}
	return content, nil
}

// Fields is what formulas and JSON see of a file.
func (f *File) Fields() *Record {
	return fileShape.Record(String(f.Name), String(f.ContentType), Int(f.Size))
}

var fileShape = NewShape("name", "content_type", "size")

type countingReader struct {
	r   io.Reader
	n   int64
	err error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}
