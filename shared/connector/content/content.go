// Package content is what the actions on file formats share: checking the
// encoding input, and streaming files in and out of blob storage.
package content

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// Timeout is that of an action that reads or writes a whole file.
const Timeout = 10 * time.Minute

// CheckEncoding is the Check of an action with an encoding input.
func CheckEncoding(literals *value.Record, _ []string, _ map[string]*action.Table) error {
	name, _ := literals.Get("encoding").(value.String)
	if _, err := text.LookupEncoding(string(name)); err != nil {
		return &value.Mismatch{Path: "encoding", Problem: err.Error()}
	}
	return nil
}

// Open reads a file until ctx ends.
func Open(ctx context.Context, file *value.File) (io.ReadCloser, error) {
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	return reader{ctx, r}, nil
}

// Copy writes the content of file to output.
func Copy(ctx context.Context, output io.Writer, file *value.File) error {
	source, err := Open(ctx, file)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = io.Copy(output, source)
	return err
}

type reader struct {
	ctx context.Context
	io.ReadCloser
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &value.StorageError{Err: err}
	}
	return n, err
}

// Create streams what write produces into a file.
func Create(ctx context.Context, blobs value.Blobs, name, contentType string, write func(io.Writer) error) (*value.File, error) {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	defer stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(write(w))
	}()
	file, err := value.NewFile(blobs, name, contentType, r)
	r.Close()
	<-done
	return file, err
}

// Collect gathers items into a list, which is in blob storage if it is long.
func Collect[V value.Value](blobs value.Blobs, items iter.Seq2[V, error]) (value.Sequence, error) {
	list := value.NewListWriter(blobs)
	for item, err := range items {
		if err == nil {
			err = list.Append(item)
		}
		if err != nil {
			return nil, err
		}
	}
	return list.Finish()
}

// Named puts a file's name, if it has one, before an error about it.
func Named(file *value.File, err error) error {
	if err == nil || file.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", file.Name, err)
}

// Budget bounds how much a parser reads for one piece of a file, and so how
// much it holds. Call Renew after each piece.
type Budget struct {
	R     io.Reader
	Limit int
	// Spent is the error for reading more than Limit.
	Spent error
	used  int
}

// Renew starts the next piece.
func (b *Budget) Renew() { b.used = 0 }

func (b *Budget) Read(p []byte) (int, error) {
	if b.used > b.Limit {
		return 0, b.Spent
	}
	n, err := b.R.Read(p[:min(len(p), 64<<10)])
	b.used += n
	return n, err
}
