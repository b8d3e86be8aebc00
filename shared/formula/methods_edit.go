package formula

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/value"
)

func listTextEditingMethods() []decl {
	return []decl{
		{"string.concat(string*) string", "With the texts added at the end.", `"a".concat("b", "c") → "abc"`, func(c call) value.Value { return c.join(append(value.List{c.self}, c.args...), nil) }},
		{"string.prepend(string*) string", "With the texts added at the start.", `"c".prepend("a", "b") → "abc"`, func(c call) value.Value { return c.join(append(value.List(c.args), c.self), nil) }},
		{"string.insert(integer, string) string", "With text inserted at an index.", `"hello".insert(2, "-") → "he-llo"`, func(c call) value.Value {
			s := c.text()
			offset := runeOffset(s, c.getInsertionIndex(utf8.RuneCountInString(s)))
			return value.String(c.concatenate(s[:offset]+raw(c.args[1]), s[offset:]))
		}},
		{"string.remove(string|regex*) string", "Without any match of the patterns.", `"hello".remove("l") → "heo"`, func(c call) value.Value {
			for _, pattern := range c.args {
				c.args = value.List{pattern, value.String("")}
				c.self = c.substitute(true)
			}
			return value.String(c.text())
		}},
		{"string.squeeze(string?) string", "With each run of one character, or of one from a set, reduced to one.", `"a  bb".squeeze(" ") → "a bb"`, squeezeRuns},
		{"string.truncate_words(integer, omission: string) string", "Cut to a number of words, followed by the omission mark.", `"one two three".truncate_words(2) → "one two..."`, func(c call) value.Value {
			s, remainingCount := c.text(), c.countArg(0, 1)
			for match := range c.matches(c.regexOf(`\s+`, ""), s) {
				if match[0] > 0 {
					remainingCount--
				}
				if remainingCount == 0 {
					return value.String(s[:match[0]] + c.option("omission", "..."))
				}
			}
			return value.String(s)
		}},
		{"string.at(integer|range) string", "The same as `[…]`.", `"hello".at(1) → "e"`, func(c call) value.Value { return c.sliced() }},
		{"string.from(integer) string", "The text from an index to the end.", `"hello".from(2) → "llo"`, func(c call) value.Value { return c.sliceRange(c.args[0], nil) }},
		{"string.to(integer) string", "The text up to and including an index.", `"hello".to(2) → "hel"`, func(c call) value.Value { return c.sliceRange(nil, c.args[0]) }},
		{"string.succ,next() string", "The next identifier: the last letter or digit is incremented, with carry.", `"A9".succ → "B0"`, onText(incrementText)},
		{"string.ord() integer", "The code point of its first character.", `"a".ord → 97`, func(c call) value.Value {
			character, size := utf8.DecodeRuneInString(c.text())
			if character == utf8.RuneError && size <= 1 {
				c.fail("ord needs text that starts with a valid character, not %s", value.Describe(c.self))
			}
			return value.Int(character)
		}},
		{"string.hex() integer", "The hexadecimal number that it starts with, or 0.", `"0x1f".hex → 31`, func(c call) value.Value { return c.parseLeadingInteger(c.text(), 16) }},
		{"string.casecmp(string) integer", "The same as `<=>`, ignoring case.", `"a".casecmp("B") → -1`, func(c call) value.Value {
			return value.Int(cmp.Compare(convertToLower(c.text()), convertToLower(raw(c.args[0]))))
		}},
		{"string.ascii_only?() boolean", "Whether every character is ASCII.", `"né".ascii_only? → false`, func(c call) value.Value { return value.Bool(isASCII(c.text())) }},
		{"string.unicode_normalize(string?) string", "In the form `:nfc`, or in `:nfd`, `:nfkc` or `:nfkd`.", `"e\u0301".unicode_normalize.length → 1`, func(c call) value.Value {
			form, isKnown := map[string]norm.Form{"nfc": norm.NFC, "nfd": norm.NFD, "nfkc": norm.NFKC, "nfkd": norm.NFKD}[c.textArg(0, "nfc")]
			if !isKnown {
				c.fail("unicode_normalize takes :nfc, :nfd, :nfkc or :nfkd, not %s", value.Describe(c.args[0]))
			}
			return onText(form.String)(c)
		}},
	}
}

// getInsertionIndex resolves the first argument of insert among length items. -1 is the end.
func (c call) getInsertionIndex(length int) int {
	index := c.intArg(0, 0)
	if index < -length-1 || index > length {
		c.fail("the index of insert is %d; expected %d to %d", index, -length-1, length)
	}
	if index < 0 {
		return index + length + 1
	}
	return index
}

// sliceRange returns self[from..to].
func (c call) sliceRange(from, to value.Value) value.Value {
	c.args = value.List{&span{from: from, to: to}}
	return c.sliced()
}

func squeezeRuns(c call) value.Value {
	isMember := func(rune) bool { return true }
	if len(c.args) > 0 {
		indexes, isNegated := c.parseCharacterSet(raw(c.args[0]))
		isMember = func(character rune) bool { _, isFound := indexes[character]; return isFound != isNegated }
	}
	previous := rune(-1)
	return value.String(strings.Map(func(character rune) rune {
		if character == previous && isMember(character) {
			return -1
		}
		previous = character
		return character
	}, c.text()))
}

// incrementText implements Ruby's String#succ. A carry passes over separators, but not between a letter and a digit.
func incrementText(s string) string {
	characters := []rune(s)
	lastIndex := -1 // of the leftmost character that overflowed
	for index, character := range slices.Backward(characters) {
		if !unicode.IsLetter(character) && !unicode.IsDigit(character) {
			continue
		}
		if lastIndex > index+1 && unicode.IsDigit(character) != unicode.IsDigit(characters[lastIndex]) {
			break
		}
		first, overflows := map[rune]rune{'9': '0', 'z': 'a', 'Z': 'A'}[character]
		if !overflows {
			characters[index]++
			return string(characters)
		}
		characters[index], lastIndex = first, index
	}
	if lastIndex >= 0 {
		return string(slices.Insert(characters, lastIndex, max(characters[lastIndex], '1')))
	}
	if len(characters) > 0 {
		characters[len(characters)-1]++
	}
	return string(characters)
}
