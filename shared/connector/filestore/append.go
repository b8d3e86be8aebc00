package filestore

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

type appendInputs struct {
	contentInputs
	HasCSVHeader bool `input:"csv_header" help:"Whether content starts with a CSV header, which is then written only to an empty file, and must otherwise match the file's. The new rows start on a new line."`
}

func (f Family) defineAppend() *action.Spec {
	iamActions := []string{"s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload", "s3:DeleteObject"} // the receipt is an object
	return defineAction(f, action.Spec{
		Name:    "append",
		Help:    "Add content to the end of a file, or create the file. It is added once, even after a crash or beside other jobs' appends.",
		Example: "key: logs/orders.txt\ncontent: \"Loaded\\n\"",
		Output:  keyOutputType,
	}, iamActions, func(ctx context.Context, s step, in appendInputs) (value.Value, error) {
		key, write := s.store.NormalizePath(in.Key), s.newWrite()
		if s.State != nil {
			_ = s.store.DeleteReceipt(ctx, key, write) // the append has succeeded, and List omits a remaining receipt
			s.recordWrite(key)
			return buildKeyOutput(key, nil)
		}
		write.ContentType = in.getContentType()
		merge := func(output io.Writer, existing io.Reader) error { return in.mergeContent(ctx, output, existing) }
		lock := s.referenceLock(key)
		defer lock.dereference()
		if !lock.tryAcquire() {
			// After a crash, the holder of the lock may be waiting for this step's earlier attempt.
			if err := s.store.RevokeAppend(ctx, key, write); err != nil {
				return nil, convertError(key, err)
			}
			if err := lock.acquire(ctx); err != nil {
				return nil, err
			}
		}
		defer lock.release()
		if err := s.store.Append(ctx, key, merge, write); err != nil {
			return nil, convertError(key, err)
		}
		// The receipt must remain until the journal has recorded the append.
		return nil, &action.Pending{State: value.Bool(true)}
	})
}

func (in appendInputs) mergeContent(ctx context.Context, output io.Writer, existing io.Reader) error {
	tracker := &lastByteWriter{output: output}
	existingRows := bufio.NewReader(io.TeeReader(existing, tracker))
	var existingHeader csvRow
	var err error
	if in.HasCSVHeader {
		existingHeader, err = readCSVRow(existingRows)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, existingRows)
	}
	if err != nil {
		return err
	}
	reader, err := content.Open(ctx, in.Content)
	if err != nil {
		return err
	}
	defer reader.Close()
	addition := bufio.NewReader(reader)
	if in.HasCSVHeader && tracker.hasWritten {
		header, err := readCSVRow(addition)
		firstRow, _ := addition.Peek(1) // io.Copy reports an error
		if err == nil && len(firstRow) > 0 && !strings.EqualFold(header.unquotedText, existingHeader.unquotedText) {
			err = action.Errorf(action.TypeInput, "the header of content is %.300q, but that of %s is %.300q; append the same columns in the same order",
				header.unquotedText, in.Key, existingHeader.unquotedText)
		}
		if err == nil && tracker.lastByte != '\n' && tracker.lastByte != '\r' {
			_, err = io.WriteString(output, header.lineEnd)
		}
		if err != nil {
			return err
		}
	}
	_, err = io.Copy(output, addition)
	return err
}

type lastByteWriter struct {
	output     io.Writer
	lastByte   byte
	hasWritten bool
}

func (w *lastByteWriter) Write(data []byte) (int, error) {
	if len(data) > 0 {
		w.lastByte, w.hasWritten = data[len(data)-1], true
	}
	return w.output.Write(data)
}

// maxHeaderBytes is the length of the part of a header that is compared.
const maxHeaderBytes = 1 << 20

type csvRow struct {
	// unquotedText is the row without the quotes around its cells.
	unquotedText string
	// lineEnd is empty if the row has none.
	lineEnd string
}

// readCSVRow consumes the first row of reader.
func readCSVRow(reader *bufio.Reader) (csvRow, error) {
	const byteOrderMark = "\ufeff"
	prefix, _ := reader.Peek(len(byteOrderMark)) // ReadByte reports an error
	if bytes.HasPrefix(prefix, []byte{0xff, 0xfe}) || bytes.HasPrefix(prefix, []byte{0xfe, 0xff}) {
		return csvRow{}, action.Errorf(action.TypeInput, "csv_header does not support content in UTF-16")
	}
	if string(prefix) == byteOrderMark {
		_, _ = reader.Discard(len(byteOrderMark)) // the bytes are buffered
	}
	// A quote is literal unless it starts a cell or follows a closing quote.
	isQuoted, canOpenQuote := false, true
	var text []byte
	for {
		character, err := reader.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && isQuoted:
			return csvRow{}, action.Errorf(action.TypeInput, "the CSV header has a quote that is never closed")
		case errors.Is(err, io.EOF):
			return csvRow{string(text), ""}, nil
		case err != nil:
			return csvRow{}, err
		case character == '"' && (isQuoted || canOpenQuote):
			isQuoted, canOpenQuote = !isQuoted, true
			continue
		case isQuoted:
		case character == '\n':
			return csvRow{string(text), "\n"}, nil
		case character == '\r':
			if next, _ := reader.Peek(1); string(next) != "\n" {
				return csvRow{string(text), "\r"}, nil
			}
			_, err = reader.Discard(1)
			return csvRow{string(text), "\r\n"}, err
		default:
			canOpenQuote = strings.IndexByte(",;|\t", character) >= 0
		}
		if len(text) < maxHeaderBytes {
			text = append(text, character)
		}
	}
}
