package x12

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

const maxSegmentBytes = 1 << 20

// segment is an id and its elements, so that N101 is at 1.
type segment []string

func (s segment) at(i int) string {
	if i < len(s) {
		return s[i]
	}
	return ""
}

// scanner splits text into segments, by the separators of the last ISA.
type scanner struct {
	*bufio.Reader
	separators
	// count is how many segments have been read.
	count int
}

func (s *scanner) faultf(format string, args ...any) error {
	return fmt.Errorf("segment %d: %w", s.count, fmt.Errorf(format, args...))
}

func isBreak(r rune) bool { return r == '\r' || r == '\n' }

// isPadding is what transfers leave between interchanges.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == 0x1a || r == 0xfeff }

// peek passes over some characters, and returns the next without reading it.
func (s *scanner) peek(skip func(rune) bool) (rune, error) {
	for {
		r, _, err := s.ReadRune()
		if err != nil {
			return 0, err
		}
		if !skip(r) {
			return r, s.UnreadRune()
		}
	}
}

// header reads an ISA, or returns nil at the end of the file. It counts
// separators, not columns, since some senders leave out the padding.
func (s *scanner) header() (segment, error) {
	if _, err := s.peek(isPadding); errors.Is(err, io.EOF) {
		return nil, nil
	}
	s.count++
	var isa []rune
	for seen := 0; seen <= isaElements; {
		r, _, err := s.ReadRune()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case isBreak(r):
			continue
		case len(isa) < 3 && r != rune("ISA"[len(isa)]):
			return nil, s.faultf("an interchange must start with ISA")
		case err != nil || len(isa) > 200:
			return nil, s.faultf("ISA must have %d elements", isaElements)
		}
		if isa = append(isa, r); len(isa) > 3 && (r == isa[3] || seen == isaElements) {
			seen++
		}
	}
	s.separators = separators{element: string(isa[3]), component: string(isa[len(isa)-1])}
	end, _, err := s.ReadRune()
	if isBreak(end) {
		// The break is the terminator, unless a line was wrapped just before that.
		if end, err = s.peek(isBreak); err == nil && isData(end) {
			end = '\n'
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, s.faultf("the file ends before IEA; it may be cut short")
	}
	if err != nil {
		return nil, err
	}
	s.segment = string(end)
	header := segment(strings.Split(string(isa), s.element))
	if header.at(12) >= firstWithRepeats && !strings.ContainsFunc(header.at(11), isData) {
		s.repetition = header.at(11)
	}
	if err := s.check(); err != nil {
		return nil, s.faultf("%w", err)
	}
	return header, nil
}

// next reads a segment inside an interchange. Unless line breaks end segments,
// they are only wrapping.
func (s *scanner) next() (segment, error) {
	end := []rune(s.segment)[0]
	var line strings.Builder
	_, err := s.peek(func(r rune) bool { return r == end || unicode.IsSpace(r) })
	for s.count++; err == nil; {
		var r rune
		if r, _, err = s.ReadRune(); err != nil || r == end || end == '\n' && isBreak(r) {
			break
		}
		if !isBreak(r) {
			line.WriteRune(r)
		}
		if line.Len() > maxSegmentBytes {
			return nil, s.faultf("it is over %d MB; the terminator that ISA gives is %q", maxSegmentBytes>>20, end)
		}
	}
	found := segment(strings.Split(line.String(), s.element))
	switch {
	case errors.Is(err, io.EOF) && found[0] != "IEA":
		return nil, s.faultf("the file ends before IEA; it may be cut short")
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !isSegmentID(found[0]):
		return nil, s.faultf("%.20q is no segment's id; does the text before it hold the terminator %q?", found[0], end)
	case found[0] == "BIN" || found[0] == "BDS":
		return nil, s.faultf("%s holds binary data, which is not supported", found[0])
	case len(found) > 100:
		return nil, s.faultf("%s has more than 99 elements", found[0])
	}
	return found, nil
}
