package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

const (
	// MaxBodyBytes is the size of the largest request body.
	MaxBodyBytes = 50 << 20
	// maxBufferedBytes is the size of the largest body that is received into memory. A larger one goes to a spool file.
	maxBufferedBytes = 64 << 10
	// maxSpoolBytes limits the total size of the spool files.
	maxSpoolBytes = 4 << 30

	// maxDecompressorCount limits concurrent decompression, since one window may take 32 MB.
	maxDecompressorCount = 4

	// decodingFactor bounds the bytes of memory for each byte of a body, which nested JSON arrays reach.
	decodingFactor = 24
	// Bodies up to maxSmallBodyBytes have a budget of their own, so that they never wait for larger ones.
	maxSmallBodyBytes    = 1 << 20
	smallBodyBudgetBytes = 64 << 20
	largeBodyBudgetBytes = value.MaxBytes
)

// temporaryFileCreator is implemented by blob storage on a local disk. The
// system's temporary directory may be in memory.
type temporaryFileCreator interface {
	CreateTemporaryFile() (*os.File, error)
}

// bodyLimiter bounds the disk space and the memory of the bodies of open
// requests. A body takes memory only once it is complete, so a stalled upload
// delays no other request.
type bodyLimiter struct {
	createSpoolFile func() (*os.File, error)

	spoolBudget, smallBodyBudget, largeBodyBudget, decompressors *semaphore.Weighted
}

func newBodyLimiter(blobs store.Blobs) *bodyLimiter {
	limiter := &bodyLimiter{
		createSpoolFile: func() (*os.File, error) { return os.CreateTemp("", "tadka-body-") },
		spoolBudget:     semaphore.NewWeighted(maxSpoolBytes),
		smallBodyBudget: semaphore.NewWeighted(smallBodyBudgetBytes),
		decompressors:   semaphore.NewWeighted(maxDecompressorCount),
		largeBodyBudget: semaphore.NewWeighted(largeBodyBudgetBytes),
	}
	if creator, isLocal := blobs.(temporaryFileCreator); isLocal {
		limiter.createSpoolFile = creator.CreateTemporaryFile
	}
	return limiter
}

func newBodyTooLargeError() error {
	return refuse(http.StatusRequestEntityTooLarge, "The body is over the limit of %d MB", MaxBodyBytes>>20)
}

// receiveUpload reads the whole body of r. The caller must close the upload.
func (l *bodyLimiter) receiveUpload(r *http.Request) (*upload, error) {
	if r.ContentLength > MaxBodyBytes {
		return nil, newBodyTooLargeError()
	}
	return l.storeUpload(r.Body)
}

// decompressUpload returns the content of body, which is body itself if header has no Content-Encoding.
func (l *bodyLimiter) decompressUpload(ctx context.Context, body *upload, header http.Header) (*upload, error) {
	if len(httpcontent.ListEncodings(header)) == 0 {
		return body, nil
	}
	if err := l.decompressors.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.decompressors.Release(1)
	content, err := httpcontent.NewDecompressor(header, body.newReader(), MaxBodyBytes)
	if err != nil {
		return nil, convertReadError(err)
	}
	return l.storeUpload(content)
}

func (l *bodyLimiter) storeUpload(body io.Reader) (*upload, error) {
	source := requestReader{io.LimitReader(body, MaxBodyBytes+1)}
	prefix, err := io.ReadAll(io.LimitReader(source, maxBufferedBytes+1))
	if err != nil {
		return nil, err
	}
	if len(prefix) <= maxBufferedBytes {
		return &upload{buffer: prefix, size: int64(len(prefix))}, nil
	}
	file, err := l.createSpoolFile()
	if err != nil {
		return nil, fmt.Errorf("cannot create a spool file for the body: %w", err)
	}
	// An unlinked file does not outlive a crash. Windows cannot unlink an open file.
	spooled := &upload{file: file, isUnlinked: os.Remove(file.Name()) == nil, spoolBudget: l.spoolBudget}
	_, err = io.Copy(spooled, io.MultiReader(bytes.NewReader(prefix), source))
	if err == nil && spooled.size > MaxBodyBytes {
		err = newBodyTooLargeError()
	}
	if err != nil {
		spooled.Close()
		return nil, err
	}
	return spooled, nil
}

// loadUpload waits until there is memory to decode body, and returns its
// content. The caller must call release, after an error too.
func (l *bodyLimiter) loadUpload(ctx context.Context, body *upload) (content []byte, release func(), err error) {
	budget, byteCount := l.smallBodyBudget, min(body.size*decodingFactor, largeBodyBudgetBytes)
	if body.size > maxSmallBodyBytes {
		budget = l.largeBodyBudget
	}
	if err := budget.Acquire(ctx, byteCount); err != nil {
		return nil, func() {}, err
	}
	release = func() { budget.Release(byteCount) }
	if byteCount == largeBodyBudgetBytes {
		// The collector would otherwise let the next body double the heap first.
		release = func() {
			runtime.GC()
			budget.Release(byteCount)
		}
	}
	if body.file == nil {
		return body.buffer, release, nil
	}
	content = make([]byte, body.size)
	_, err = io.ReadFull(body.newReader(), content)
	return content, release, err
}

// requestReader turns the read errors of a body into refusals, which sets them apart from errors of the spool file.
type requestReader struct{ body io.Reader }

func (r requestReader) Read(buffer []byte) (int, error) {
	byteCount, err := r.body.Read(buffer)
	return byteCount, convertReadError(err)
}

func convertReadError(err error) error {
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // a wrapped io.EOF is a truncated body
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "The upload of the body timed out")
	case errors.Is(err, httpcontent.ErrTooLarge):
		return newBodyTooLargeError()
	case errors.Is(err, httpcontent.ErrUnsupportedEncoding):
		return refuse(http.StatusUnsupportedMediaType, "The body could not be decompressed: %v", err)
	}
	return refuse(http.StatusBadRequest, "The body could not be read: %v", err)
}

// upload is a received body, in buffer or else in file.
type upload struct {
	size   int64
	buffer []byte

	file        *os.File
	isUnlinked  bool
	spoolBudget *semaphore.Weighted
}

// Write appends to the spool file.
func (u *upload) Write(data []byte) (int, error) {
	if !u.spoolBudget.TryAcquire(int64(len(data))) {
		return 0, refuse(http.StatusServiceUnavailable, "The bodies of open requests exceed %d GB in total; send the request again", maxSpoolBytes>>30)
	}
	u.size += int64(len(data))
	return u.file.Write(data)
}

func (u *upload) newReader() io.Reader {
	if u.file == nil {
		return bytes.NewReader(u.buffer)
	}
	return io.NewSectionReader(u.file, 0, u.size)
}

// Close deletes the spool file.
func (u *upload) Close() {
	if u.file == nil {
		return
	}
	u.file.Close()
	if !u.isUnlinked {
		os.Remove(u.file.Name())
	}
	u.spoolBudget.Release(u.size)
}
