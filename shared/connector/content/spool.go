package content

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/tadka/tadka/shared/value"
)

// RandomAccessFile is the content of a file, for a format that is read from its end.
type RandomAccessFile interface {
	io.ReaderAt
	io.Closer
}

// OpenRandomAccess opens file. It copies file to a temporary one unless its blob is on a local disk.
func OpenRandomAccess(ctx context.Context, file *value.File) (RandomAccessFile, error) {
	source, err := file.Open()
	if err != nil {
		return nil, err
	}
	if local, isLocal := source.(RandomAccessFile); isLocal {
		return local, nil
	}
	defer source.Close()
	temporary, err := os.CreateTemp("", "tadka-*")
	if err != nil {
		return nil, err
	}
	spool := spoolFile{File: temporary, isRemoved: os.Remove(temporary.Name()) == nil} // Windows removes no open file
	if _, err := io.Copy(temporary, reader{ctx, source}); err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

type spoolFile struct {
	*os.File
	isRemoved bool
}

func (s spoolFile) Close() error {
	err := s.File.Close()
	if s.isRemoved {
		return err
	}
	return errors.Join(err, os.Remove(s.Name()))
}
