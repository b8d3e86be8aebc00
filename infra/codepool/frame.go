package codepool

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/code"
)

// The kinds of frame that end a run. A frame of the kind "ready" follows a start and a reset.
const (
	frameResult    = "result"
	frameException = "exception"
)

// maxLogBytes bounds the log of one run. Its middle is omitted.
const maxLogBytes = 16 << 10

// frame is a message of an adapter: "\nDELIMITER KIND LENGTH\n", the payload, and
// DELIMITER again. The last frame of a process has no kind.
type frame struct {
	kind    string
	payload []byte
	// log is the output since the previous frame.
	log string
	// err is set if the frame was invalid.
	err error
}

// readFrames delivers the frames of output, and closes the channel after the last.
func readFrames(output io.Reader, delimiter string) <-chan frame {
	frames := make(chan frame, 1)
	go func() {
		defer close(frames)
		reader := bufio.NewReaderSize(output, 64<<10)
		for {
			next := readFrame(reader, []byte(delimiter))
			frames <- next
			if next.kind == "" {
				return
			}
		}
	}()
	return frames
}

func readFrame(reader *bufio.Reader, delimiter []byte) frame {
	var log logBuffer
	for {
		line, err := reader.ReadSlice('\n')
		header, isHeader := bytes.CutPrefix(line, delimiter)
		if isHeader {
			next := readPayload(reader, string(header), delimiter)
			next.log = strings.TrimSuffix(log.String(), "\n")
			return next
		}
		log.appendBytes(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return frame{log: log.String()}
		}
	}
}

func readPayload(reader io.Reader, header string, delimiter []byte) frame {
	var kind string
	var length uint32
	_, err := fmt.Sscan(header, &kind, &length)
	if err != nil {
		return frame{err: fmt.Errorf("invalid frame header %q: %w", header, err)}
	}
	if length > code.MaxPayloadBytes {
		return frame{err: action.Errorf("limit", "the result of the code is %d MB as JSON, and the limit is %d MB", length>>20, code.MaxPayloadBytes>>20)}
	}
	data := make([]byte, int(length)+len(delimiter))
	_, err = io.ReadFull(reader, data)
	if err != nil {
		return frame{}
	}
	payload, isIntact := bytes.CutSuffix(data, delimiter)
	if !isIntact {
		return frame{err: errors.New("a thread or a child process of the code printed while its result was being sent; wait for it before returning")}
	}
	return frame{kind: kind, payload: payload}
}

// logBuffer keeps the first and the last maxLogBytes/2 bytes that are appended.
type logBuffer struct {
	head, tail []byte
	byteCount  int
}

func (b *logBuffer) appendBytes(data []byte) {
	b.byteCount += len(data)
	headLength := min(len(data), maxLogBytes/2-len(b.head))
	b.head, b.tail = append(b.head, data[:headLength]...), append(b.tail, data[headLength:]...)
	b.tail = b.tail[max(len(b.tail)-maxLogBytes/2, 0):]
}

func (b *logBuffer) String() string {
	omission := ""
	if b.byteCount > maxLogBytes {
		omission = fmt.Sprintf("\n… (%d bytes omitted)\n", b.byteCount-maxLogBytes)
	}
	return strings.ToValidUTF8(string(b.head)+omission+string(b.tail), "\ufffd")
}
