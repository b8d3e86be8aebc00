package source

import (
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/width"
)

// sourceText is a file's text, and the way between its offsets and its lines.
type sourceText struct {
	text   string
	starts []int // of each line
	// last is the place most recently found. Places are mostly asked for in
	// order, so even one very long line is read only once.
	last struct{ line, column, offset int }
}

func newSourceText(text string) *sourceText {
	s := &sourceText{text: text, starts: []int{0}}
	for i, r := range text {
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' { // as the parser counts
			s.starts = append(s.starts, i+utf8.RuneLen(r))
		}
	}
	return s
}

// bounds are the offsets of a line's first byte and of its end.
func (s *sourceText) bounds(line int) (start, end int) {
	line = min(max(line, 1), len(s.starts))
	if line == len(s.starts) {
		return s.starts[line-1], len(s.text)
	}
	_, size := utf8.DecodeLastRuneInString(s.text[:s.starts[line]])
	return s.starts[line-1], s.starts[line] - size
}

func (s *sourceText) offset(line, column int) int {
	start, end := s.bounds(line)
	at := &s.last
	if at.line != line || at.column > column {
		at.line, at.column, at.offset = line, 1, start
	}
	for ; at.column < column && at.offset < end; at.column++ {
		_, size := utf8.DecodeRuneInString(s.text[at.offset:])
		at.offset += size
	}
	return at.offset
}

func (s *sourceText) lineOf(offset int) int { return sort.SearchInts(s.starts, offset+1) }

// locate makes a diagnostic for the text between two offsets, as far as its first line goes.
func (s *sourceText) locate(from, to int) Diagnostic {
	const shown = 100 // bytes of each part of a long line
	line := s.lineOf(from)
	start, end := s.bounds(line)
	from = min(from, end)
	to = min(max(to, from), end, from+2*shown)
	f := Diagnostic{Line: line, Column: utf8.RuneCountInString(s.text[start:from]) + 1}
	f.Before = strings.ToValidUTF8(s.text[max(start, from-shown):from], "")
	f.Marked = strings.ToValidUTF8(s.text[from:to], "")
	f.After = strings.ToValidUTF8(s.text[to:min(end, to+shown)], "")
	if from-shown > start {
		f.Before = "…" + f.Before
	}
	if to+shown < end {
		f.After += "…"
	}
	return f
}

// cells is how wide a character is in a terminal.
func cells(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.Is(unicode.Mn, r):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }

// span finds Text[from:to] of a scalar in the file. Folding, indentation and
// quoting change only white space and escapes, so the nth other character of
// the text is the nth of the source.
func (n *Node) span(from, to int) (start, end int) {
	to = min(max(to, 0), len(n.Text))
	from = min(max(from, 0), to)
	skip, take := countInk(n.Text[:from]), countInk(n.Text[from:to])
	text, at := n.Document.source.text, n.Offset
	switch {
	case n.style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		_, at = n.Document.source.bounds(n.Document.source.lineOf(at))
	case n.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		at++
	}
	start, end = at, at
	for seen := 0; seen < skip+take && at < len(text); {
		size, ink := n.character(text[at:])
		if ink {
			if seen++; seen <= skip {
				start = at + size
			} else if seen == skip+1 {
				start = at
			}
			end = at + size
		}
		at += size
	}
	return min(start, len(text)), min(end, len(text))
}

func countInk(text string) (count int) {
	for _, r := range text {
		if !isBlank(r) {
			count++
		}
	}
	return count
}

// character measures the first character of a scalar's source, and says
// whether it stands for anything but white space.
func (n *Node) character(text string) (size int, ink bool) {
	if n.style&yaml.SingleQuotedStyle != 0 && strings.HasPrefix(text, "''") {
		return 2, true
	}
	if n.style&yaml.DoubleQuotedStyle != 0 && len(text) > 1 && text[0] == '\\' {
		if r, _, rest, err := strconv.UnquoteChar(text, '"'); err == nil && text[1] != '0' {
			return len(text) - len(rest), !isBlank(r)
		}
		return 2, !isBlank(rune(text[1]))
	}
	r, size := utf8.DecodeRuneInString(text)
	return size, !isBlank(r)
}

// extent is what a diagnostic about the whole node underlines.
func (n *Node) extent() (start, end int) {
	switch {
	case n.Kind == Scalar && n.Text != "":
		start, end = n.span(0, len(n.Text))
		if n.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
			return n.Offset, end + 1
		}
		return start, end
	case n.Kind == Mapping && len(n.Pairs) > 0:
		return n.Pairs[0].Key.extent()
	case n.IsNull() && n.Key != nil:
		return n.Key.extent()
	}
	return n.Offset, n.Offset + 1
}
