package hostedconsole

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/aws/function"
)

// redirectLargeDownloads streams each attachment of next that exceeds the response limit of
// a function URL to the bucket, and responds with a redirect to it.
func redirectLargeDownloads(next http.Handler, blobs *aws.Blobs, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		response := &bufferedResponse{ctx: r.Context(), blobs: blobs, header: w.Header()}
		defer response.abortUpload()
		next.ServeHTTP(response, r)
		if response.pipe == nil {
			w.WriteHeader(cmp.Or(response.status, http.StatusOK))
			_, _ = response.buffer.WriteTo(w) // w is in memory
			return
		}
		err := cmp.Or(response.pipe.Close(), response.upload.Wait())
		for _, name := range []string{"Content-Disposition", "Content-Length", "Content-Type"} {
			w.Header().Del(name)
		}
		if err != nil {
			log.Error("a download could not be stored", "path", r.URL.Path, "error", err)
			http.Error(w, "The download could not be stored in the stack's bucket; the console's log has the cause.", http.StatusBadGateway)
			return
		}
		http.Redirect(w, r, response.downloadURL, http.StatusSeeOther)
	})
}

// bufferedResponse is an http.ResponseWriter that starts an upload once an attachment exceeds function.MaxReplyBytes.
type bufferedResponse struct {
	ctx    context.Context
	blobs  *aws.Blobs
	header http.Header
	status int
	buffer bytes.Buffer

	// pipe is nil until the upload starts, and downloadURL is set when it ends.
	pipe        *io.PipeWriter
	upload      errgroup.Group
	downloadURL string
}

func (r *bufferedResponse) Header() http.Header    { return r.header }
func (r *bufferedResponse) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *bufferedResponse) Write(data []byte) (int, error) {
	if r.pipe == nil && r.buffer.Len()+len(data) > function.MaxReplyBytes && r.header.Get("Content-Disposition") != "" {
		r.startUpload()
	}
	if r.pipe != nil {
		return r.pipe.Write(data)
	}
	return r.buffer.Write(data)
}

func (r *bufferedResponse) startUpload() {
	reader, writer := io.Pipe()
	r.pipe = writer
	contentType, disposition := r.header.Get("Content-Type"), r.header.Get("Content-Disposition")
	r.upload.Go(func() (err error) {
		r.downloadURL, err = r.blobs.PutDownload(r.ctx, io.MultiReader(&r.buffer, reader), contentType, disposition)
		reader.CloseWithError(err) // unblocks the handler's writes
		return err
	})
}

// abortUpload ends an upload whose handler panicked. It has no effect once the pipe is closed.
func (r *bufferedResponse) abortUpload() {
	if r.pipe != nil {
		r.pipe.CloseWithError(io.ErrUnexpectedEOF)
	}
}
