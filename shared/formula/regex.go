package formula

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

const (
	maxRegexSize = 10_000
	// shortText is the length up to which a search is paid for in advance.
	shortText = 256
)

type regex struct {
	source, flags string
	*regexp.Regexp
	size int // instructions, each of which may run for each character
	// resumed matches any one character and then the pattern, as group 1. It
	// lets a search start mid-text and still see what ^ and \b need.
	resumed func() (*regexp.Regexp, error)
	// hasLooseEnd is true if the source has \Z, which also matches before a last line break.
	hasLooseEnd bool
}

func (*regex) Kind() value.Kind { return kindRegex }
func (r *regex) String() string { return "/" + r.source + "/" + r.flags }

func compileRegex(source, flags string) (*regex, error) {
	tooLarge := fmt.Errorf("a regular expression may have at most %d parts, counting repeats", maxRegexSize)
	if len(source) > maxRegexSize {
		return nil, tooLarge
	}
	pattern, err := translateRegex(source, flags)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("invalid regular expression: %s", problem.Code)
	}
	size := regexSize(tree)
	if size > maxRegexSize {
		return nil, tooLarge
	}
	re, err := regexp.Compile(pattern)
	resumed := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile("(?s:.)(" + pattern + ")") })
	return &regex{source, flags, re, size, resumed, looseEnd().MatchString(source)}, err
}

func regexSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += regexSize(sub) * max(tree.Min, tree.Max, 1)
	}
	return size
}

var (
	inlineFlags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\(\?[-imx]+[:)]`) })
	nestedClass = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\[(?:[^][\\]|\\.)+\](?:[^][\\]|\\.)*\]`) })
	looseEnd    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\Z`) })
)

// translateRegex rewrites Ruby's syntax as Go's. In Ruby ^ and $ always match
// at lines, and the m flag lets . match a new line.
func translateRegex(source, flags string) (string, error) {
	out := []byte("(?m)")
	if strings.Contains(flags, "i") {
		out = append(out, "(?i)"...)
	}
	if strings.Contains(flags, "m") {
		out = append(out, "(?s)"...)
	}
	inClass, spaced := false, strings.Contains(flags, "x")
	class := func(members string) string {
		if inClass {
			return members
		}
		return "[" + members + "]"
	}
	for rest := source; rest != ""; {
		n, with := 1, rest[:1]
		has := func(prefix string) bool { return strings.HasPrefix(rest, prefix) }
		switch {
		case has(`\`) && len(rest) > 1:
			n, with = 2, rest[:2]
			switch c := rest[1]; {
			case c == 'h':
				with = class("0-9a-fA-F")
			case c == 's':
				with = class(`\s\v`)
			case c == 'e':
				with = `\x1b`
			case c == 'Z':
				with = `\z` // search also tries the text without its last line break
			case c == 'H' && !inClass:
				with = "[^0-9a-fA-F]"
			case c == 'R' && !inClass:
				with = `(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])`
			case c == 'p' && has(`\p{`):
				name, _, _ := strings.Cut(rest[len(`\p{`):], "}")
				if members := unicodeClass("[:" + strings.ToLower(name) + ":]"); members != "" {
					n, with = min(len(rest), len(name)+len(`\p{}`)), class(members)
				}
			case has(`\u{`):
				with = `\x`
			case c == 'u' && len(rest) >= 6:
				n, with = 6, `\x{`+rest[2:6]+"}"
			case !inClass && (c == 'k' || '1' <= c && c <= '9'):
				return "", errors.New("a regular expression cannot refer back to a group, because matching could take unbounded time")
			}
		case inClass && has("[:") && strings.Contains(rest, ":]"):
			n = strings.Index(rest, ":]") + 2
			if with = unicodeClass(rest[:n]); with == "" {
				with = rest[:n]
			}
		case inClass && has("[") && nestedClass().MatchString(rest):
			return "", errors.New("a regular expression cannot nest […]; write \\[ for the bracket itself")
		case inClass && has("&&"):
			return "", errors.New("a regular expression cannot use && inside […]")
		case inClass:
			inClass = !has("]")
		case has("["):
			inClass = true
		case has("(?="), has("(?!"), has("(?<="), has("(?<!"):
			return "", errors.New("a regular expression cannot look ahead or behind; capture the context in a group instead")
		case has("(?") && inlineFlags().MatchString(rest):
			group := inlineFlags().FindString(rest)
			n, with = len(group), strings.ReplaceAll(group, "m", "s")
		case has("{,"):
			n, with = 2, "{0,"
		case spaced && has("#"):
			comment, _, _ := strings.Cut(rest, "\n")
			n, with = len(comment), ""
		case spaced && strings.TrimSpace(with) == "":
			with = ""
		}
		out, rest = append(out, with...), rest[n:]
	}
	return string(out), nil
}

// unicodeClass widens the POSIX classes that Go keeps to ASCII.
func unicodeClass(name string) string {
	return map[string]string{
		"[:alpha:]": `\pL\pM`, "[:alnum:]": `\pL\pM\p{Nd}`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`, "[:space:]": `\s\v\pZ`,
		"[:digit:]": `\p{Nd}`, "[:word:]": `\pL\pM\p{Nd}\p{Pc}`, "[:blank:]": `\t\p{Zs}`, "[:punct:]": `\pP$+<=>\^\x60|~`,
		"[:print:]": `\pL\pM\pN\pP\pS\p{Zs}`,
	}[name]
}

// regexSource spells a value interpolated in a regex. Text matches itself.
func (e *evaluator) regexSource(v value.Value) string {
	if re, ok := v.(*regex); ok {
		return "(?" + strings.Repeat("i", strings.Count(re.flags, "i")) + ":" + re.source + ")"
	}
	return strings.ReplaceAll(regexp.QuoteMeta(e.toText(v)), " ", `\ `)
}

func (e *evaluator) regexOf(source, flags string) *regex {
	key := flags + "/" + source
	if re := e.regexes[key]; re != nil {
		return re
	}
	re, err := compileRegex(source, flags)
	e.check(err)
	e.spend(500 + 50*re.size)
	if e.regexes == nil || len(e.regexes) > 100 {
		e.regexes = map[string]*regex{}
	}
	e.regexes[key] = re
	return re
}

// meteredText charges for each character that a search reads.
type meteredText struct {
	strings.Reader
	e     *evaluator
	price int
}

func (m *meteredText) ReadRune() (rune, int, error) {
	m.e.spend(m.price)
	return m.Reader.ReadRune()
}

// search returns the offsets of the first match at or after from, and of its groups.
func (e *evaluator) search(pattern value.Value, s string, from int) []int {
	re, ok := pattern.(*regex)
	if !ok {
		text := raw(pattern)
		i := strings.Index(s[from:], text)
		if i < 0 {
			e.spend((len(s) - from) / bytesPerStep)
			return nil
		}
		e.spend(1 + (i+len(text))/bytesPerStep)
		return []int{from + i, from + i + len(text)}
	}
	m := e.searchRegex(re, s, from)
	if re.hasLooseEnd && from < len(s) && strings.HasSuffix(s, "\n") {
		earlier := e.searchRegex(re, s[:len(s)-1], from)
		if earlier != nil && (m == nil || earlier[0] < m[0]) {
			return earlier
		}
	}
	// In Ruby no line starts after a last line break, so an empty match there must not need one.
	if m != nil && m[0] == len(s) && strings.HasSuffix(s, "\n") && e.searchRegex(re, " ", 1) == nil {
		return nil
	}
	return m
}

func (e *evaluator) searchRegex(re *regex, s string, from int) []int {
	price := 2 + re.size*(1+re.NumSubexp()/16)/2
	if from == 0 && len(s) <= shortText {
		e.spend(8 + price*len(s)/8)
		return re.FindStringSubmatchIndex(s)
	}
	e.spend(8)
	if from == 0 {
		return re.FindReaderSubmatchIndex(&meteredText{*strings.NewReader(s), e, price})
	}
	resumed, err := re.resumed()
	e.check(err)
	_, size := utf8.DecodeLastRuneInString(s[:from])
	from -= size
	m := resumed.FindReaderSubmatchIndex(&meteredText{*strings.NewReader(s[from:]), e, price})
	if m == nil {
		return nil
	}
	for i := range m {
		if m[i] >= 0 {
			m[i] += from
		}
	}
	return m[2:]
}

// match finds text or a regex in s.
func (e *evaluator) match(pattern value.Value, s string) []int { return e.search(pattern, s, 0) }

// matches yields each match in turn, as Ruby finds them.
func (e *evaluator) matches(pattern value.Value, s string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for from := 0; from <= len(s); {
			m := e.search(pattern, s, from)
			if m == nil || !yield(m) {
				return
			}
			if from = m[1]; m[0] == m[1] {
				_, size := utf8.DecodeRuneInString(s[from:])
				from += max(size, 1)
			}
		}
	}
}

// captured is the text of a group, or nil if it took no part in the match.
func captured(s string, m []int, group int) value.Value {
	if group < 0 || 2*group >= len(m) || m[2*group] < 0 {
		return nil
	}
	return value.String(s[m[2*group]:m[2*group+1]])
}
