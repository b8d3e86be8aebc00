package text

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

var (
	labelSeparators = regexp.MustCompile(`[-_ ]`)
	labelNumber     = regexp.MustCompile(`^(\D+)(\d)`)
	asciiLabel      = regexp.MustCompile(`(?i)^(us[-_ ]?)?ascii$`)
)

// LookupEncoding returns the encoding with that WHATWG label or, for the code
// pages that WHATWG omits, that IANA name. An empty label is UTF-8. ASCII has 7 bits,
// although WHATWG makes it an alias of windows-1252.
func LookupEncoding(label string) (encoding.Encoding, error) {
	return lookUpEncoding(label, htmlindex.Get, ianaindex.IANA.Encoding)
}

// LookupStrictEncoding is LookupEncoding without WHATWG's supersets: the encoder for
// iso-8859-1 rejects "€", and the one for utf-16 writes a byte order mark.
func LookupStrictEncoding(label string) (encoding.Encoding, error) {
	return lookUpEncoding(label, ianaindex.IANA.Encoding, htmlindex.Get)
}

func lookUpEncoding(label string, indexes ...func(string) (encoding.Encoding, error)) (encoding.Encoding, error) {
	switch {
	case label == "" || strings.EqualFold(label, "utf-8"):
		return unicode.UTF8, nil
	case asciiLabel.MatchString(label):
		return ianaindex.IANA.Encoding("us-ascii")
	}
	compact := labelSeparators.ReplaceAllString(label, "")
	for _, getEncoding := range indexes {
		for _, spelling := range []string{label, compact, labelNumber.ReplaceAllString(compact, "$1-$2")} {
			found, err := getEncoding(spelling)
			if err == nil && found != nil && found != encoding.Replacement {
				return found, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not a known encoding; use one such as utf-8, utf-16le, windows-1252 or shift_jis", label)
}
