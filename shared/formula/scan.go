package formula

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

func (p *parser) fail(start, end int, format string, args ...any) {
	panic(&Error{Start: start, End: min(end, len(p.src)), Message: fmt.Sprintf(format, args...)})
}

func (p *parser) tooLong() { p.fail(0, 1, "a formula may be at most %d bytes long", maxSource) }

func (p *parser) unexpected(wanted string) {
	p.space()
	found := p.word()
	if found == "" {
		_, size := utf8.DecodeRuneInString(p.rest())
		found = p.rest()[:size]
	}
	message := fmt.Sprintf("unexpected %q", found)
	switch {
	case found == "":
		message = "the formula ends too soon"
	case found == "=":
		wanted = "== to compare"
	case strings.Contains("“”‘’", found):
		wanted = "a straight quote"
	}
	if wanted != "" {
		message += "; expected " + wanted
	}
	p.fail(p.at, p.at+len(found), "%s", message)
}

func (p *parser) rest() string { return p.src[p.at:] }

// space skips blanks and comments.
func (p *parser) space() {
	for p.at < len(p.src) {
		r, size := utf8.DecodeRuneInString(p.rest())
		if r == '#' && !strings.HasPrefix(p.rest(), "#{") {
			comment, _, _ := strings.Cut(p.rest(), "\n")
			size = len(comment)
		} else if !unicode.IsSpace(r) {
			break
		}
		p.at += size
	}
	if p.at > maxSource {
		p.tooLong()
	}
}

// word returns the name that starts here, without taking it.
func (p *parser) word() string {
	for i, r := range p.rest() {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			return p.rest()[:i]
		}
	}
	return p.rest()
}

func (p *parser) advance(n int) { p.at += n; p.end = p.at }

// sees reports whether a keyword or punctuation comes next.
func (p *parser) sees(token string) bool {
	p.space()
	return strings.HasPrefix(p.rest(), token) && (token[0] < 'a' || token[0] > 'z' || p.word() == token)
}

func (p *parser) take(token string) bool {
	found := p.sees(token)
	if found {
		p.advance(len(token))
	}
	return found
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.unexpected(strconv.Quote(token))
	}
}

// methodName takes a name with its question mark, if it has one.
func (p *parser) methodName() string {
	name := p.word()
	if name == "" {
		p.unexpected("a name")
	}
	if strings.HasPrefix(p.rest()[len(name):], "?") {
		name += "?"
	}
	p.advance(len(name))
	return name
}

func (p *parser) digitAt(i int) bool { return i < len(p.src) && '0' <= p.src[i] && p.src[i] <= '9' }

func (p *parser) digits() {
	for p.digitAt(p.at) || strings.HasPrefix(p.rest(), "_") && p.digitAt(p.at+1) {
		p.advance(1)
	}
}

var hexadecimalLiteral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^0[xX][\da-fA-F]{1,64}`) })

func (p *parser) number() *node {
	start := p.at
	p.take("-")
	if digits := hexadecimalLiteral().FindString(p.rest()); digits != "" {
		p.advance(len(digits))
		integer, _ := new(big.Int).SetString(p.src[start:p.at], 0)
		return p.literal(start, value.NewInteger(integer))
	}
	if p.src[p.at] == '0' && p.digitAt(p.at+1) {
		p.digits()
		p.fail(start, p.at, "a number cannot start with 0; remove the zero, or put it in quotes if it is text")
	}
	p.digits()
	if strings.HasPrefix(p.rest(), ".") && p.digitAt(p.at+1) {
		p.advance(1)
		p.digits()
	}
	for _, exponent := range []string{"e", "e-", "e+", "E", "E-", "E+"} {
		if strings.HasPrefix(p.rest(), exponent) && p.digitAt(p.at+len(exponent)) {
			p.advance(len(exponent))
			p.digits()
			break
		}
	}
	v, err := value.ParseNumber(strings.ReplaceAll(p.src[start:p.at], "_", ""))
	if err != nil {
		p.fail(start, p.at, "%v", err)
	}
	return p.literal(start, v)
}

func (p *parser) literal(start int, v value.Value) *node {
	return &node{op: opLiteral, start: start, end: p.end, value: v}
}

// quoted reads '…', "…" or the body of /…/. It is a literal unless it interpolates.
func (p *parser) quoted() *node {
	start, quote := p.at, p.src[p.at]
	p.advance(1)
	var parts []*node
	var text []byte
	flush := func() *node {
		part := p.literal(start, value.String(text))
		part.written, text = true, nil
		return part
	}
	for {
		switch rest := p.rest(); {
		case rest == "" || rest == `\`:
			p.fail(start, len(p.src), "this %c has no closing %c", quote, quote)
		case rest[0] == quote:
			p.advance(1)
			if parts == nil {
				return p.literal(start, value.String(text))
			}
			return &node{op: opText, start: start, end: p.end, args: append(parts, flush())}
		case quote != '\'' && strings.HasPrefix(rest, "#{"):
			p.advance(2)
			parts = append(parts, flush(), p.enclosed())
			p.expect("}")
		case rest[0] == '\\' && quote == '"':
			text = p.escape(text)
		case rest[0] == '\\' && quote == '/':
			text = append(text, rest[:2]...)
			p.advance(2)
		case rest[0] == '\\' && (rest[1] == '\\' || rest[1] == quote):
			text = append(text, rest[1])
			p.advance(2)
		default:
			text = append(text, rest[0])
			p.advance(1)
		}
	}
}

// escape reads a backslash sequence of double-quoted text.
func (p *parser) escape(text []byte) []byte {
	start, c := p.at, p.src[p.at+1]
	p.advance(2)
	code := func(base, least, most int) uint64 {
		n := 0
		for n < most && n < len(p.rest()) && strings.Contains("0123456789abcdef"[:base], strings.ToLower(p.rest()[n:n+1])) {
			n++
		}
		v, _ := strconv.ParseUint(p.rest()[:n], base, 32)
		if n < least || !utf8.ValidRune(rune(v)) {
			p.fail(start, p.at+n, "this escape is not a character; write it like \\u00e9 or \\u{1F600}")
		}
		p.advance(n)
		return v
	}
	switch i := strings.IndexByte("ntrseabfv", c); {
	case i >= 0:
		return append(text, "\n\t\r \x1b\a\b\f\v"[i])
	case c == 'u' && strings.HasPrefix(p.rest(), "{"):
		p.advance(1)
		text = utf8.AppendRune(text, rune(code(16, 1, 6)))
		p.expect("}")
		return text
	case c == 'u':
		return utf8.AppendRune(text, rune(code(16, 4, 4)))
	case c == 'x':
		return append(text, byte(code(16, 1, 2)))
	case '0' <= c && c <= '7':
		p.at--
		return append(text, byte(code(8, 1, 3)))
	}
	return append(text, c)
}

func (p *parser) regex() *node {
	n := p.quoted()
	flags := p.word()
	if strings.Trim(flags, "imxu") != "" {
		p.fail(p.at, p.at+len(flags), "a regular expression's flags are i, m and x")
	}
	p.advance(len(flags))
	source, fixed := n.text()
	if !fixed {
		n.op, n.name, n.end = opRegex, flags, p.end
		return n
	}
	re, err := compileRegex(source, flags)
	if err != nil {
		p.fail(n.start, p.end, "%v", err)
	}
	if p.regexSize += re.size; p.regexSize > 10*maxRegexSize {
		p.fail(n.start, p.end, "the regular expressions of one formula may have at most %d parts in all", 10*maxRegexSize)
	}
	return p.literal(n.start, re)
}

// symbol reads :name, :"name" or an operator such as :+. Its value is text.
func (p *parser) symbol() *node {
	start := p.at
	p.advance(1)
	var n *node
	switch rest := p.rest(); {
	case strings.IndexAny(rest, `"'`) == 0:
		n = p.quoted()
	case strings.IndexAny(rest, "+-*/|&") == 0:
		p.advance(1)
		n = p.literal(start, value.String(rest[:1]))
	default:
		n = p.literal(start, value.String(p.methodName()))
	}
	n.start, n.end, n.symbol = start, p.end, true
	return n
}

// words reads %w[a b c].
func (p *parser) words() *node {
	start := p.at
	body, _, found := strings.Cut(p.rest()[3:], map[byte]string{'[': "]", '(': ")"}[p.rest()[2]])
	if !found {
		p.fail(start, len(p.src), "this list of words is not closed")
	}
	p.advance(len(body) + 4)
	n := &node{op: opList, start: start, end: p.end}
	for word := range strings.FieldsSeq(body) {
		n.args = append(n.args, p.literal(start, value.String(word)))
	}
	return n
}
