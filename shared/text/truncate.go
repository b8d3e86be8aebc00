package text

import "strings"

// TruncateBytes returns s if it has at most maxBytes bytes. Otherwise it returns
// the valid UTF-8 in the first maxBytes bytes, followed by an ellipsis.
func TruncateBytes(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	return strings.ToValidUTF8(s[:maxBytes], "") + "…"
}

// TruncateRunes limits s to maxRunes runes, including the ellipsis that marks a
// truncation. maxRunes must be positive. Invalid bytes become U+FFFD.
func TruncateRunes(s string, maxRunes int) string {
	runes := []rune(s)
	if len(runes) <= maxRunes {
		return string(runes)
	}
	return string(runes[:maxRunes-1]) + "…"
}

// CollapseWhitespace trims s and replaces each run of whitespace with one space.
func CollapseWhitespace(s string) string { return strings.Join(strings.Fields(s), " ") }
