package formula

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

func patternMethods() []decl {
	return []decl{
		{"string.match?(string|regex) boolean", "Whether the pattern matches. Text is read as a regex.", `"a1".match?(/\d/) → true`,
			func(c call) value.Value { return value.Bool(c.match(c.regexArg(), raw(c.self)) != nil) }},
		{"regex.match?(string|null) boolean", "Whether it matches the text.", `/^b/.match?("a\nb") → true`,
			func(c call) value.Value { return value.Bool(c.fits(c.self, c.args[0])) }},
		{"string.match(string|regex) any", "The first match, or nil: `[0]` is all of it, and groups go by number or name. It has `captures`, `named_captures`, `pre_match`, `post_match` and `to_a`.", `"INV-7".match(/(?<n>\d+)/)[:n] → "7"`, func(c call) value.Value {
			re, s := c.regexArg(), raw(c.self)
			m := c.match(re, s)
			if m == nil {
				return nil
			}
			return c.newMatch(re, s, m)
		}},
		{"string.scan(string|regex) list", "Every match, or with groups, a list of them for each match.", `"a1 b2".scan(/([a-z])(\d)/) → [["a","1"],["b","2"]]`, func(c call) value.Value {
			out, s := value.List{}, raw(c.self)
			for m := range c.matches(c.args[0], s) {
				if len(m) > 2 {
					out = c.push(out, groups(s, m))
				} else {
					out = c.push(out, captured(s, m, 0))
				}
			}
			return out
		}},
		{"string.gsub(string|regex, string|record?) {string}? string", "With every match replaced by text (where `\\1` and `\\k<name>` are groups), by its entry in a hash, or by the block's result.", `"2027-01".gsub(/(\d+)-(\d+)/, '\2/\1') → "01/2027"`,
			func(c call) value.Value { return c.substitute(true) }},
		{"string.sub(string|regex, string|record?) {string}? string", "Like `gsub`, for the first match alone.", `"aa".sub("a") { |s| s.upcase } → "Aa"`,
			func(c call) value.Value { return c.substitute(false) }},
		{"string.index(string|regex, integer?) integer", "Where the first match starts, from a position if given, or nil.", `"né-e".index("-") → 2`, func(c call) value.Value {
			s := c.text()
			from, _, ok := c.bounds(utf8.RuneCountInString(s), value.List{value.Int(c.intArg(1, 0)), value.Int(0)})
			if !ok {
				return nil
			}
			return c.position(s, c.args[0], runeOffset(s, from))
		}},
		{"string.rindex(string) integer", "Where the text last occurs, or nil.", `"a.b.c".rindex(".") → 3`, func(c call) value.Value {
			if i := strings.LastIndex(c.text(), raw(c.args[0])); i >= 0 {
				return value.Int(utf8.RuneCountInString(raw(c.self)[:i]))
			}
			return nil
		}},
		{"string.partition(string|regex) [string]", "What is before the first match, the match, and what follows.", `"a=b=c".partition("=") → ["a","=","b=c"]`, func(c call) value.Value {
			s := raw(c.self)
			m := c.match(c.args[0], s)
			if m == nil {
				m = []int{len(s), len(s)}
			}
			return value.List{value.String(s[:m[0]]), captured(s, m, 0), value.String(s[m[1]:])}
		}},
		{"string.rpartition(string) [string]", "What is before the last occurrence, the text itself, and what follows.", `"a/b/c".rpartition("/") → ["a/b","/","c"]`, func(c call) value.Value {
			s, separator := c.text(), raw(c.args[0])
			index := strings.LastIndex(s, separator)
			if index < 0 {
				index, separator = 0, ""
			}
			return value.List{value.String(s[:index]), value.String(separator), value.String(s[index+len(separator):])}
		}},
		{"string.split(string|regex|null?, integer?) [string]", "The parts between separators, or between runs of whitespace. Empty parts at the end are dropped, unless a limit is given; -1 is no limit.", `"a,,b,,".split(",") → ["a","","b"]`, split},
	}
}

func (c call) regexArg() *regex {
	if re, ok := c.args[0].(*regex); ok {
		return re
	}
	return c.regexOf(raw(c.args[0]), "")
}

func groups(s string, m []int) value.List {
	list := make(value.List, len(m)/2-1)
	for i := range list {
		list[i] = captured(s, m, i+1)
	}
	return list
}

func (c call) substitute(all bool) value.Value {
	s, with := raw(c.self), c.arg(1)
	if with == nil && !c.hasBlock() {
		c.fail("%s needs a replacement or a block", c.node.name)
	}
	var out strings.Builder
	done := 0
	for m := range c.matches(c.args[0], s) {
		c.write(&out, s[done:m[0]])
		switch kindsOf(with) {
		case isNull:
			c.write(&out, c.toText(c.yield(captured(s, m, 0))))
		case isRecord:
			v, _ := c.lookup(with, captured(s, m, 0))
			c.write(&out, c.toText(v))
		default:
			c.expand(&out, raw(with), s, m)
		}
		if done = m[1]; !all {
			break
		}
	}
	c.write(&out, s[done:])
	return value.String(out.String())
}

// expand writes a replacement, with Ruby's backslash references to the match.
func (c call) expand(out *strings.Builder, with, s string, m []int) {
	for {
		before, after, _ := strings.Cut(with, `\`)
		if after == "" {
			c.write(out, with)
			return
		}
		c.write(out, before)
		with = after[1:]
		name, rest, closed := strings.Cut(with, ">")
		switch re, _ := c.args[0].(*regex); {
		case '0' <= after[0] && after[0] <= '9':
			c.write(out, raw(captured(s, m, int(after[0]-'0'))))
		case after[0] == '&':
			c.write(out, s[m[0]:m[1]])
		case after[0] == '`':
			c.write(out, s[:m[0]])
		case after[0] == '\'':
			c.write(out, s[m[1]:])
		case after[0] == '\\':
			c.write(out, `\`)
		case strings.HasPrefix(after, "k<") && closed && re != nil:
			group := re.SubexpIndex(name[1:])
			if with = rest; group < 0 {
				c.fail("the pattern has no group named %s", name[1:])
			}
			c.write(out, raw(captured(s, m, group)))
		default:
			c.write(out, `\`+after[:1])
		}
	}
}

func split(c call) value.Value {
	s, separator, limit := c.text(), c.arg(0), c.intArg(1, 0)
	if separator == nil || separator == value.Value(value.String(" ")) {
		if limit == 0 {
			return c.fields(s, unicode.IsSpace)
		}
		s, separator = strings.TrimLeftFunc(s, unicode.IsSpace), c.regexOf("[[:space:]]+", "")
	}
	parts, done, cuts := value.List{}, 0, 0
	if s == "" {
		return parts
	}
	for m := range c.matches(separator, s) {
		if limit > 0 && cuts == limit-1 {
			break
		}
		if m[0] == m[1] && m[0] == done {
			continue
		}
		parts, done, cuts = c.push(parts, value.String(s[done:m[0]])), m[1], cuts+1
		for _, group := range groups(s, m) {
			if group != nil {
				parts = c.push(parts, group)
			}
		}
	}
	parts = c.push(parts, value.String(s[done:]))
	for limit == 0 && len(parts) > 0 && raw(parts[len(parts)-1]) == "" {
		parts = parts[:len(parts)-1]
	}
	return parts
}
