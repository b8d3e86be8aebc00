package workato

import (
	"regexp"
	"strings"
)

// stringEnd gives the offset after the string or regular expression that opens at i, or -1.
func stringEnd(code string, i int) int {
	for j := i + 1; j < len(code); j++ {
		switch {
		case code[j] == '\\':
			j++
		case code[j] == code[i]:
			return j + 1
		case code[i] != '\'' && strings.HasPrefix(code[j:], "#{"):
			if j = braceEnd(code, j+1) - 1; j < 0 {
				return -1
			}
		}
	}
	return -1
}

// braceEnd gives the offset after the brace that closes the one at i, or -1.
func braceEnd(code string, i int) int {
	for depth := 0; i < len(code); i++ {
		switch {
		case opensString(code, i):
			if i = stringEnd(code, i) - 1; i < 0 {
				return -1
			}
		case code[i] == '{':
			depth++
		case code[i] == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func opensString(code string, i int) bool {
	if code[i] != '/' {
		return code[i] == '"' || code[i] == '\''
	}
	before := strings.TrimRight(code[:i], " \n")
	return before == "" || strings.ContainsRune("(,[~:", rune(before[len(before)-1]))
}

// outline is code with its strings, and perhaps what its brackets hold, written
// over with underscores. Offsets stay the same.
func outline(code string, brackets bool) string {
	out, depth := []byte(code), 0
	for i := 0; i < len(code); i++ {
		end := i + 1
		switch {
		case opensString(code, i):
			if end = stringEnd(code, i); end < 0 {
				return string(out)
			}
		case !brackets:
			continue
		case strings.ContainsRune("([{", rune(code[i])):
			depth++
		case strings.ContainsRune(")]}", rune(code[i])):
			depth--
		case depth == 0:
			continue
		}
		copy(out[i:], strings.Repeat("_", end-i))
		i = end - 1
	}
	return string(out)
}

var chain = regexp.MustCompile(`^\w+(&?\.\w+\??_*( _+)?)*$`)

// isChain says that code is one value and the methods called on it, with no operator.
func isChain(code string) bool { return chain.MatchString(outline(code, true)) }

// neverNil matches the outline of a chain whose last method fails on nil or returns text.
var neverNil = regexp.MustCompile(`(^|[^&])\.(to_s|to_i|to_f|to_json|strip|upcase|downcase|join|smart_join|strftime|iso8601|gsub|quote|encode_url|encode_base64|length)_*$|^(now|today|uuid|\d+)$`)

// findGroupEnd returns the offset after the string or the brackets that code starts with, or -1.
func findGroupEnd(code string) int {
	if code == "" || !strings.ContainsAny(code[:1], `"'([{`) {
		return -1
	}
	if opensString(code, 0) {
		return stringEnd(code, 0)
	}
	depth := 0
	for index, character := range []byte(outline(code, false)) {
		if strings.IndexByte("([{", character) >= 0 {
			depth++
		} else if strings.IndexByte(")]}", character) >= 0 {
			depth--
		}
		if depth == 0 {
			return index + 1
		}
	}
	return -1
}

// splitTopLevel returns the spans of code between the separators that are outside strings and brackets.
func splitTopLevel(code string, separator byte) (spans [][2]int) {
	start := 0
	for piece := range strings.SplitSeq(outline(code, true), string(separator)) {
		spans = append(spans, [2]int{start, start + len(piece)})
		start += len(piece) + 1
	}
	return spans
}

// joinedText takes apart a formula that only adds values to a string, or gives nil.
func joinedText(code string) (parts []part) {
	if code == "" || code[0] != '"' && code[0] != '\'' {
		return nil
	}
	for _, span := range splitTopLevel(code, '+') {
		operand := strings.TrimSpace(code[span[0]:span[1]])
		if !isChain(operand) {
			return nil
		}
		if literal := stringParts(operand); literal != nil {
			parts = append(parts, literal...)
		} else if parts == nil {
			return nil
		} else {
			parts = append(parts, part{value: &expr{code: operand}, isRequired: !neverNil.MatchString(outline(operand, true))})
		}
	}
	return parts
}

// stringParts reads a string literal. It gives nil for other code, and for rare escapes.
func stringParts(code string) (parts []part) {
	if code[0] != '"' && code[0] != '\'' || stringEnd(code, 0) != len(code) {
		return nil
	}
	var run strings.Builder
	for i := 1; i < len(code)-1; i++ {
		switch c, double := code[i], code[0] == '"'; {
		case c == '\\' && double:
			i++
			at := strings.IndexByte(`nrt"\'#`, code[i])
			if at < 0 {
				return nil
			}
			run.WriteByte("\n\r\t\"\\'#"[at])
		case c == '\\' && (code[i+1] == '\\' || code[i+1] == '\''):
			i++
			run.WriteByte(code[i])
		case double && strings.HasPrefix(code[i:], "#{"):
			end := braceEnd(code, i+1)
			if end < 0 || strings.TrimSpace(code[i+2:end-1]) == "" {
				return nil
			}
			parts = append(parts, part{text: run.String()}, part{value: &expr{code: code[i+2 : end-1]}})
			run.Reset()
			i = end - 1
		default:
			run.WriteByte(c)
		}
	}
	return append(parts, part{text: run.String()})
}
