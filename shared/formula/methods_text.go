package formula

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/cases"

	"github.com/tadka/tadka/shared/value"
)

// onText makes a method of a function from text to text.
func onText(change func(string) string) func(call) value.Value {
	return func(c call) value.Value {
		s := c.text()
		c.spend(len(s) / 4)
		return value.String(change(s))
	}
}

func isBlankRune(r rune) bool { return unicode.IsSpace(r) || r == 0 }

func textMethods() []decl {
	return []decl{
		{"string.length,size() integer", "How many characters it has.", `"né".length → 2`, func(c call) value.Value { return value.Int(utf8.RuneCountInString(c.text())) }},
		{"string|binary.empty?() boolean", "Whether it has no characters.", `" ".empty? → false`, func(c call) value.Value { return value.Bool(raw(c.self) == "") }},
		{"string.include?(string) boolean", "Whether it contains the text.", `"Partner".include?("art") → true`, func(c call) value.Value { return value.Bool(c.includes(c.self, c.args[0])) }},
		{"string.exclude?(string) boolean", "Whether it lacks the text.", `"Partner".exclude?("art") → false`, func(c call) value.Value { return value.Bool(!c.includes(c.self, c.args[0])) }},
		{"string.starts_with?,start_with?(string|regex, string|regex*) boolean", "Whether it starts with any of them.", `"INV-7".starts_with?("PO", "INV") → true`, func(c call) value.Value {
			return value.Bool(slices.ContainsFunc(c.args, func(p value.Value) bool { m := c.match(p, raw(c.self)); return m != nil && m[0] == 0 }))
		}},
		{"string.ends_with?,end_with?(string, string*) boolean", "Whether it ends with any of them.", `"a.csv".ends_with?(".csv") → true`, func(c call) value.Value {
			return value.Bool(slices.ContainsFunc(c.args, func(p value.Value) bool { return strings.HasSuffix(c.text(), raw(p)) }))
		}},
		{"string.casecmp?(string) boolean", "Whether they are equal, ignoring case.", `"abc".casecmp?("ABC") → true`, func(c call) value.Value {
			return value.Bool(cases.Fold().String(c.text()) == cases.Fold().String(raw(c.args[0])))
		}},
		{"string.strip() string", "Without whitespace at either end.", `" a ".strip → "a"`, onText(func(s string) string { return strings.TrimFunc(s, isBlankRune) })},
		{"string.lstrip() string", "Without whitespace at the start.", `" a ".lstrip → "a "`, onText(func(s string) string { return strings.TrimLeftFunc(s, isBlankRune) })},
		{"string.rstrip() string", "Without whitespace at the end.", `" a ".rstrip → " a"`, onText(func(s string) string { return strings.TrimRightFunc(s, isBlankRune) })},
		{"string.squish() string", "Stripped, with each run of whitespace as one space.", `" a \n b ".squish → "a b"`,
			func(c call) value.Value {
				return c.join(c.fields(strings.TrimFunc(c.text(), isBlankRune), unicode.IsSpace), value.String(" "))
			}},
		{"string.chomp(string?) string", "Without a last line break, or a given ending.", `"a\r\n".chomp → "a"`, func(c call) value.Value {
			s := c.text()
			switch ending := c.textArg(0, "\n"); ending {
			case "\n":
				s = strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r")
			case "":
				for strings.HasSuffix(s, "\n") {
					s = strings.TrimSuffix(s[:len(s)-1], "\r")
				}
			default:
				s = strings.TrimSuffix(s, ending)
			}
			return value.String(s)
		}},
		{"string.chop() string", "Without its last character.", `"ab".chop → "a"`, onText(func(s string) string {
			if line, found := strings.CutSuffix(s, "\r\n"); found {
				return line
			}
			_, n := utf8.DecodeLastRuneInString(s)
			return s[:len(s)-n]
		})},
		{"string.delete_prefix(string) string", "Without that start.", `"INV-7".delete_prefix("INV-") → "7"`, func(c call) value.Value { return value.String(strings.TrimPrefix(c.text(), raw(c.args[0]))) }},
		{"string.delete_suffix(string) string", "Without that ending.", `"a.csv".delete_suffix(".csv") → "a"`, func(c call) value.Value { return value.String(strings.TrimSuffix(c.text(), raw(c.args[0]))) }},
		{"string.strip_tags() string", "Without HTML tags, comments, scripts and styles. Entities stay as written.", `"<p title='>'>Hi</p>".strip_tags → "Hi"`, onText(stripTags)},
		{"string.quote() string", "With single quotes doubled. SQL steps bind values, so they do not need it.", `"Ada's".quote → "Ada''s"`, onText(strings.NewReplacer("'", "''").Replace)},
		{"string.reverse() string", "Backwards.", `"né".reverse → "én"`, onText(func(s string) string { r := []rune(s); slices.Reverse(r); return string(r) })},
		{"string.ljust(integer, string?) string", "Padded on the right to a width.", `"7".ljust(3, "0") → "700"`, func(c call) value.Value { return c.pad(0) }},
		{"string.rjust(integer, string?) string", "Padded on the left to a width.", `"7".rjust(3, "0") → "007"`, func(c call) value.Value { return c.pad(2) }},
		{"string.center(integer, string?) string", "Padded on both sides to a width.", `"7".center(4, "*") → "*7**"`, func(c call) value.Value { return c.pad(1) }},
		{"string.slice(integer|range|string|regex, integer?) string", "The same as `[…]`: by position, start and length, range or pattern. Nil past the end.", `"Jean Marie".slice(-5, 3) → "Mar"`,
			func(c call) value.Value { return c.sliced() }},
		{"string.first(integer?) string", "The first character, or the first n.", `"abc".first(2) → "ab"`, func(c call) value.Value {
			return value.String(c.text()[:runeOffset(raw(c.self), c.characters())])
		}},
		{"string.last(integer?) string", "The last character, or the last n.", `"abc".last(2) → "bc"`, func(c call) value.Value {
			s := c.text()
			return value.String(s[runeOffset(s, utf8.RuneCountInString(s)-c.characters()):])
		}},
		{"string.truncate(integer, omission: string, separator: string) string", "Cut to a length, which includes the omission mark.", `"Once upon a time".truncate(10) → "Once up..."`, func(c call) value.Value {
			s, limit, mark := c.text(), c.countArg(0, 0), c.option("omission", "...")
			if utf8.RuneCountInString(s) <= limit {
				return value.String(s)
			}
			end, separator := runeOffset(s, limit-utf8.RuneCountInString(mark)), c.option("separator", "")
			if i := strings.LastIndex(s[:min(len(s), end+len(separator))], separator); i >= 0 {
				end = i
			}
			return value.String(s[:end] + mark)
		}},
		{"string.chars() [string]", "Its characters.", `"né".chars → ["n","é"]`, func(c call) value.Value { return c.texts(strings.SplitSeq(c.text(), "")) }},
		{"string.lines(chomp: boolean) [string]", "Its lines, with their line breaks unless `chomp` is true.", `"a\r\nb".lines(chomp: true) → ["a","b"]`, func(c call) value.Value {
			lines := c.texts(strings.Lines(c.text()))
			for i := 0; i < len(lines) && value.Truthy(c.options.Get("chomp")); i++ {
				if line, hasBreak := strings.CutSuffix(raw(lines[i]), "\n"); hasBreak {
					lines[i] = value.String(strings.TrimSuffix(line, "\r"))
				}
			}
			return lines
		}},
		{"string.tr(string, string) string", "With each character of one set replaced by its fellow in the other. A set may have ranges, and the first a leading `^`.", `"hello".tr("a-h", "A-H") → "HEllo"`,
			func(c call) value.Value { return value.String(c.translate(raw(c.args[1]))) }},
		{"string.delete(string) string", "Without the characters of a set.", `"(555) 12".delete("^0-9") → "55512"`, func(c call) value.Value { return value.String(c.translate("")) }},
		{"string.count(string) integer", "How many of its characters are in a set.", `"a,b,c".count(",") → 2`, func(c call) value.Value {
			return value.Int(utf8.RuneCountInString(c.text()) - utf8.RuneCountInString(c.translate("")))
		}},
		{"string.to_sym() string", "The text itself: symbols are text.", `{a: 1}["a".to_sym] → 1`, func(c call) value.Value { return value.String(c.text()) }},
	}
}

func (c call) characters() int {
	if len(c.args) == 0 {
		return 1
	}
	return c.countArg(0, 0)
}

// sliced is self[args], for a method whose declaration allows more than [] does.
func (c call) sliced() value.Value {
	if len(c.args) > 1 && !indexable(kindsOf(c.self), kindsOf(c.args[0]), isInteger) {
		c.fail("slice takes a length only after a position")
	}
	v, _ := c.index(c.self, c.args)
	return v
}

func (e *evaluator) texts(all func(yield func(string) bool)) value.List {
	list := value.List{}
	for s := range all {
		e.spend(2)
		list = e.push(list, value.String(s))
	}
	return list
}

func (e *evaluator) fields(s string, separates func(rune) bool) value.List {
	return e.texts(strings.FieldsFuncSeq(s, separates))
}

func stripTags(s string) string {
	var out strings.Builder
	tokens, hidden := html.NewTokenizer(strings.NewReader(s)), false
	for {
		switch kind := tokens.Next(); {
		case kind == html.ErrorToken:
			return out.String()
		case kind != html.TextToken:
			name, _ := tokens.TagName()
			if hidden = kind == html.StartTagToken && (string(name) == "script" || string(name) == "style"); !hidden {
				tokens.NextIsNotRawText()
			}
		case !hidden:
			out.Write(tokens.Raw())
		}
	}
}

// pad puts so many halves of the padding on the left.
func (c call) pad(halves int) value.Value {
	s, with := c.text(), c.textArg(1, " ")
	if with == "" {
		c.fail("the padding cannot be empty")
	}
	padding := func(n int) string {
		p := c.repeat(with, n/utf8.RuneCountInString(with)+1)
		return p[:runeOffset(p, n)]
	}
	gap := max(c.intArg(0, 0)-utf8.RuneCountInString(s), 0)
	left := gap * halves / 2
	return value.String(padding(left) + s + padding(gap-left))
}

func (e *evaluator) characterSet(set string) (members []rune) {
	runes := []rune(set)
	for i := 0; i < len(runes); i++ {
		if runes[i] == '\\' && i+1 < len(runes) && strings.ContainsRune(`\-^`, runes[i+1]) {
			i++
		}
		first, last := runes[i], runes[i]
		if i+2 < len(runes) && runes[i+1] == '-' {
			last, i = runes[i+2], i+2
		}
		if last < first {
			e.fail("the range %c-%c runs backwards", first, last)
		}
		e.spend(4 * int(last-first+1))
		for r := first; r <= last; r++ {
			members = append(members, r)
		}
	}
	return members
}

// parseCharacterSet returns the index of each member of set, which a leading ^ negates.
func (e *evaluator) parseCharacterSet(set string) (indexes map[rune]int, isNegated bool) {
	if len(set) > 1 {
		set, isNegated = strings.CutPrefix(set, "^")
	}
	indexes = map[rune]int{}
	for index, character := range e.characterSet(set) {
		indexes[character] = index
	}
	return indexes, isNegated
}

// translate is tr, from the set in the first argument. With an empty set it deletes.
func (c call) translate(set string) string {
	positions, negated := c.parseCharacterSet(raw(c.args[0]))
	to := c.characterSet(set)
	c.spend(len(raw(c.self)) / 2)
	return strings.Map(func(r rune) rune {
		switch i, found := positions[r]; {
		case found == negated:
			return r
		case len(to) == 0:
			return -1
		case negated || i >= len(to):
			return to[len(to)-1]
		default:
			return to[i]
		}
	}, raw(c.self))
}
