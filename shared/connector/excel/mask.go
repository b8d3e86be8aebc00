package excel

import (
	"regexp"
	"slices"
	"strings"
)

// digitMask is a number format such as 00000 or 000\-00\-0000. It has the literal
// text before each digit placeholder, and then the text after the last one.
type digitMask []string

const (
	maxMaskBytes = 100
	maskToken    = `0|\\.|"[^"]*"|[-() ]`
)

var (
	maskTokenPattern = regexp.MustCompile(maskToken)
	// maskPattern allows a locale before the mask, and a section for text after it.
	maskPattern = regexp.MustCompile(`^(?:\[\$-\w+\])?((?:` + maskToken + `)+)(?:;@)?$`)
)

// parseDigitMask returns nil for any other format, including a quantity with a unit such as 00 "kg".
func parseDigitMask(code string) digitMask {
	match := maskPattern.FindStringSubmatch(code)
	if match == nil || len(code) >= maxMaskBytes {
		return nil
	}
	mask := digitMask{""}
	for _, token := range maskTokenPattern.FindAllString(match[1], -1) {
		switch token[0] {
		case '0':
			mask = append(mask, "")
		case '\\':
			mask[len(mask)-1] += token[1:]
		default:
			mask[len(mask)-1] += strings.Trim(token, `"`)
		}
	}
	digitCount := len(mask) - 1
	hasOnlySuffix := mask[digitCount] != "" && !slices.ContainsFunc(mask[:digitCount], func(text string) bool { return text != "" })
	if digitCount < 2 || hasOnlySuffix {
		return nil
	}
	return mask
}

// formatDigits pads number with zeros. As in Excel, the first placeholder takes any excess digits.
func (m digitMask) formatDigits(number string) string {
	digitCount := len(m) - 1
	number = strings.Repeat("0", max(digitCount-len(number), 0)) + number
	excessCount := len(number) - digitCount
	text := []byte(m[0] + number[:excessCount])
	for index, suffix := range m[1:] {
		text = append(append(text, number[excessCount+index]), suffix...)
	}
	return string(text)
}
