package secret

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// maxGrowth is the most bytes that one byte of a secret takes in any form.
const maxGrowth = 12

// form is one encoding of a secret. It matches with any of its punctuation
// escaped for a URL, JSON or HTML, since encoders disagree on what to escape.
type form struct {
	// anchor is its longest run of letters and digits, which nothing escapes.
	// Most text lacks it, and is passed over at the speed of a search.
	anchor   string
	pattern  func() *regexp.Regexp
	ordinary bool
}

var (
	alphanumerics = regexp.MustCompile(`[A-Za-z0-9]+`)
	// ordinary is text that could be anyone's data.
	ordinary = regexp.MustCompile(`^(?s:.{1,5}|\pL{1,11}|[0-9]{1,11})$`)
	// passwords find the password in a URL, in user:password@tcp(host), and in
	// a list of settings.
	passwords = []*regexp.Regexp{
		regexp.MustCompile(`^[\w+.-]+://[^:/]*:(.+)@`),
		regexp.MustCompile(`^[^:/@]+:(.+)@\w*\(`),
		regexp.MustCompile(`(?i)(?:^|[?&; ])(?:password|pwd)=(?:'([^']+)'|\{([^}]+)\}|([^&; ]+))`),
	}
	escapeBefore = regexp.MustCompile(`(%[0-9A-Fa-f]{2}|\\[nrt]|\\u[0-9A-Fa-f]{4})$`)
)

func formsOf(secret string) []*form {
	parts := []string{strings.TrimSpace(secret)}
	for _, pattern := range passwords {
		if match := pattern.FindStringSubmatch(secret); match != nil {
			password := strings.Join(match[1:], "")
			decoded, _ := url.PathUnescape(password)
			parts = append(parts, password, decoded)
		}
	}
	var forms []*form
	for _, part := range slices.Compact(parts) {
		if part == "" {
			continue
		}
		common := ordinary.MatchString(part)
		forms = append(forms, newForm(part, common))
		for _, encoded := range encodings(part) {
			if len(encoded) >= 6 { // anything shorter turns up by chance
				f := newForm(encoded, false)
				f.ordinary = common && len(encoded) < 10
				forms = append(forms, f)
			}
		}
	}
	return forms
}

// encodings lists text in hex and in base64. Inside longer data, as in Basic
// auth, its base64 depends on its position, and only the characters that come
// wholly from it are known.
func encodings(text string) []string {
	hexadecimal := hex.EncodeToString([]byte(text))
	all := []string{hexadecimal, strings.ToUpper(hexadecimal)}
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for shift := range 3 {
			encoded := alphabet.EncodeToString(append(make([]byte, shift), text...))
			first := (shift*8 + 5) / 6
			all = append(all, encoded[first:], encoded[first:(shift+len(text))*8/6])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func newForm(text string, ordinary bool) *form {
	f := &form{ordinary: ordinary}
	for _, run := range alphanumerics.FindAllString(text, -1) {
		if len(run) > len(f.anchor) {
			f.anchor = run
		}
	}
	f.pattern = sync.OnceValue(func() *regexp.Regexp {
		var pattern strings.Builder
		for rest := text; rest != ""; {
			r, size := utf8.DecodeRuneInString(rest)
			pattern.WriteString(spellings(r, rest[:size]))
			rest = rest[size:]
		}
		return regexp.MustCompile(pattern.String())
	})
	return f
}

var namedEscapes = map[rune]string{
	' ': `\+|%2B`, '\n': `\\n`, '\r': `\\r`, '\t': `\\t`, '/': `\\/`, '\\': `\\\\`,
	'"': `\\"|&quot;`, '\'': `\\'|&apos;`, '&': `&amp;`, '<': `&lt;`, '>': `&gt;`,
}

// spellings is a pattern for one character, whose bytes are raw.
func spellings(r rune, raw string) string {
	if alphanumerics.MatchString(raw) {
		return raw
	}
	var percent, unicode string
	for _, b := range []byte(raw) {
		percent += fmt.Sprintf("%%(?:25)?%02x", b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		unicode += fmt.Sprintf(`\\u%04x`, unit)
	}
	escapes := fmt.Sprintf(`%s|%s|&#0{0,2}%d;|&#x0{0,2}%x;`, percent, unicode, r, r)
	if named, ok := namedEscapes[r]; ok {
		escapes += "|" + named
	}
	return fmt.Sprintf(`(?:(?i:%s)|\x{%x})`, escapes, r)
}

func (f *form) find(text string) []span {
	if !strings.Contains(text, f.anchor) {
		return nil
	}
	var spans []span
	for _, at := range f.pattern().FindAllStringIndex(text, -1) {
		if s := (span{at[0], at[1]}); !f.ordinary || standsAlone(text, s) {
			spans = append(spans, s)
		}
	}
	return spans
}

func standsAlone(text string, s span) bool {
	word := func(i int) bool { return i >= 0 && i < len(text) && alphanumerics.MatchString(text[i:i+1]) }
	return !word(s.to) && (!word(s.from-1) || escapeBefore.MatchString(text[max(0, s.from-6):s.from]))
}
