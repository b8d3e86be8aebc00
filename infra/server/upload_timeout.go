package server

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

// limitUploadIdleTime makes a read of a request's body fail with
// os.ErrDeadlineExceeded if no data arrives for idleTimeout, or for
// drainingTimeout once ctx is done.
func limitUploadIdleTime(ctx context.Context, handler http.Handler, idleTimeout, drainingTimeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body == http.NoBody {
			handler.ServeHTTP(w, r)
			return
		}
		body := &idleTimeoutBody{
			ReadCloser: r.Body, controller: http.NewResponseController(w),
			idleTimeout: idleTimeout, uploadDeadline: time.Now().Add(uploadTimeout),
		}
		body.renewDeadline() // the server itself reads a body that handler leaves unread
		stop := context.AfterFunc(ctx, func() { body.setIdleTimeout(drainingTimeout) })
		defer stop()
		defer body.finish()
		request := *r
		request.Body = body
		handler.ServeHTTP(w, &request)
	})
}

type idleTimeoutBody struct {
	io.ReadCloser
	controller     *http.ResponseController
	uploadDeadline time.Time

	mutex       sync.Mutex
	idleTimeout time.Duration
	isFinished  bool
}

func (b *idleTimeoutBody) Read(buffer []byte) (int, error) {
	b.renewDeadline()
	byteCount, err := b.ReadCloser.Read(buffer)
	if err == io.EOF {
		// The server now reads only to detect a disconnect, and a timeout of that read would cancel the request.
		b.finish()
		_ = b.controller.SetReadDeadline(time.Time{}) // it fails only on a closed connection
	}
	return byteCount, err
}

func (b *idleTimeoutBody) setIdleTimeout(timeout time.Duration) {
	b.mutex.Lock()
	b.idleTimeout = timeout
	b.mutex.Unlock()
	b.renewDeadline()
}

func (b *idleTimeoutBody) renewDeadline() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.isFinished {
		timeout := min(b.idleTimeout, time.Until(b.uploadDeadline))
		_ = b.controller.SetReadDeadline(time.Now().Add(timeout)) // the next read reports a closed connection
	}
}

// finish makes later calls leave the connection's deadline unchanged.
func (b *idleTimeoutBody) finish() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.isFinished = true
}
