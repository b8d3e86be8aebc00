package formula

import (
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

func anyMethods() []decl {
	return []decl{
		{"any.blank?() boolean", "Whether it is nil, false, only whitespace, or an empty list or record.", `" ".blank? → true`,
			func(c call) value.Value { return value.Bool(blank(c.self)) }},
		{"any.present?() boolean", "Whether it is not blank.", `0.present? → true`,
			func(c call) value.Value { return value.Bool(!blank(c.self)) }},
		{"any.presence() self", "The value, or nil if it is blank.", `"".presence || "none" → "none"`, func(c call) value.Value {
			if blank(c.self) {
				return nil
			}
			return c.self
		}},
		{"any.nil?() boolean", "Whether it is nil.", `"".nil? → false`, func(c call) value.Value { return value.Bool(c.self == nil) }},
		{"null|boolean|number|string.is_true?() boolean", "Reads true, t, yes, y and 1, and their opposites, in any case. Nil is false; anything else, even empty text, is an error.", `"Yes".is_true? → true`,
			func(c call) value.Value { return c.isTrue() }},
		{"null|boolean|number|string.is_not_true?() boolean", "The opposite of `is_true?`.", `"n".is_not_true? → true`,
			func(c call) value.Value { return !c.isTrue() }},
		{"any.to_s() string", "As text. Nil is empty, and dates and times are ISO 8601.", `[1, "a", nil].to_s → "[1, \"a\", nil]"`,
			func(c call) value.Value { return value.String(c.toText(c.self)) }},
		{"any.inspect() string", "As it would be written in a formula.", `nil.inspect → "nil"`, func(c call) value.Value {
			var out strings.Builder
			c.inspect(&out, c.self, 0)
			return value.String(out.String())
		}},
		{"null|number|string|date|datetime|duration.to_i(integer?) integer", "The whole part; the digits that text starts with (in a base, if given), or 0; a time's seconds since 1970.", `"12abc".to_i → 12`, toInteger},
		{"null|number|string|date|datetime|duration.to_f,to_d() decimal", "As an exact decimal. Text that starts with no number is 0.0.", `"19.90".to_f → 19.90`,
			func(c call) value.Value { return asDecimal(c.toNumber(c.self)) }},
		{"any.to_json() string", "As compact JSON.", `{a: [1.50, nil]}.to_json → "{\"a\":[1.50,null]}"`, toJSON},
		{"any.in?(list|string) boolean", "Whether the list, range or text includes it.", `2.in?([1, 2]) → true`,
			func(c call) value.Value { return value.Bool(c.includes(c.args[0], c.self)) }},
		{"number|string|date|datetime|duration.between?(self, self) boolean", "Whether it is within the two, ends included.", `5.between?(1, 5) → true`, func(c call) value.Value {
			return value.Bool(c.compare(c.self, c.args[0]) >= 0 && c.compare(c.self, c.args[1]) <= 0)
		}},
		{"any.then() {self} block", "The block's result, to give a value a name.", `(2 + 3).then { |n| n * n } → 25`,
			func(c call) value.Value { return c.yield(c.self) }},
		{"any.try() {nonnull} block", "Nil for nil, and otherwise the block's result. `try(:name, arguments)` calls a method.", `[nil.try(:upcase), "a".try(:upcase)] → [null,"A"]`, func(c call) value.Value {
			if c.self == nil {
				return nil
			}
			return c.yield(c.self)
		}},
		{"any.itself() self", "The value itself.", `[1, 1].group_by(&:itself) → {"1":[1,1]}`, func(c call) value.Value { return c.self }},
		{"any.eql?(any) boolean", "Whether they are equal and of one type.", `1.eql?(1.0) → false`, func(c call) value.Value {
			return value.Bool(c.identity(c.self, false) == c.identity(c.args[0], false))
		}},
		{"any.presence_in(list|string) self", "The value if the list, range or text includes it, and otherwise nil.", `"c".presence_in(["a", "b"]) → null`, func(c call) value.Value {
			if c.includes(c.args[0], c.self) {
				return c.self
			}
			return nil
		}},
		{"any.is_a?,kind_of?(string) boolean", "Whether it is a `String`, `Integer`, `Float`, `Numeric`, `Array`, `Hash`, `Date`, `Time` or `NilClass`.", `[1].is_a?(Array) → true`, func(c call) value.Value {
			members, isKnown := classKinds[raw(c.args[0])]
			if !isKnown {
				c.fail("%s takes one of %s", c.node.name, strings.Join(slices.Sorted(maps.Keys(classKinds)), ", "))
			}
			return value.Bool(kindsOf(c.self)&members != 0)
		}},
		{"null.to_a() list", "An empty list.", `nil.to_a → []`, func(call) value.Value { return value.List{} }},
		{"null.to_h() record", "An empty record.", `nil.to_h → {}`, func(call) value.Value { return value.NewRecord() }},
		{"file.content,read() binary", "A file's bytes. Its fields are `name`, `content_type` and `size`.", `upload.content.to_hex → "6869"`,
			func(c call) value.Value { return c.content() }},
		{"file.text(string?) string", "A file's content as text, from UTF-8 unless an encoding is named.", `upload.text → "hi"`,
			func(c call) value.Value { return c.decodeText(string(c.content()), c.textArg(0, "utf-8")) }},
	}
}

func blank(v value.Value) bool {
	switch x := v.(type) {
	case nil, value.Marker:
		return true
	case value.Bool:
		return !bool(x)
	case value.String, value.HTML:
		return strings.TrimSpace(raw(v)) == ""
	case value.Bytes:
		return len(x) == 0
	case value.Sequence:
		return x.Len() == 0
	case *value.Record:
		return x.Len() == 0
	}
	return false
}

func (c call) isTrue() value.Bool {
	switch strings.ToLower(strings.TrimSpace(c.text())) {
	case "true", "t", "yes", "y", "1":
		return true
	case "false", "f", "no", "n", "0":
	default:
		if c.self != nil {
			c.fail("%s is neither true nor false; expected true, t, yes, y or 1, or false, f, no, n or 0", value.Describe(c.self))
		}
	}
	return false
}

func toInteger(c call) value.Value {
	switch kind, base := kindsOf(c.self), c.intArg(0, 10); {
	case base != 10:
		if kind&isText == 0 || base < 2 || base > 36 {
			c.fail("to_i takes a base only for text, and from 2 to 36")
		}
		return c.parseLeadingInteger(c.text(), base)
	case kind&isText != 0:
		return c.leading(raw(c.self), leadingInteger())
	case kind == isTime:
		return value.Int(calendar(c.self).Unix())
	}
	return c.round(c.toNumber(c.self), 0, apd.RoundDown)
}

// parseLeadingInteger returns the integer in base that text starts with, or 0.
func (e *evaluator) parseLeadingInteger(text string, base int) value.Value {
	text = strings.ToLower(strings.TrimSpace(text))
	sign := ""
	if strings.IndexAny(text, "+-") == 0 {
		sign, text = text[:1], text[1:]
	}
	text = strings.TrimPrefix(text, map[int]string{2: "0b", 8: "0o", 16: "0x"}[base])
	text, _, _ = strings.Cut(text, "__")
	rest := strings.TrimLeft(text, "_0123456789abcdefghijklmnopqrstuvwxyz"[:base+1])
	e.limitDigits(len(text) - len(rest))
	integer, isValid := new(big.Int).SetString(sign+strings.ReplaceAll(text[:len(text)-len(rest)], "_", ""), base)
	if !isValid || text[0] == '_' {
		return value.Int(0)
	}
	return e.integer(integer)
}

// classKinds maps the Ruby classes that is_a? accepts to the kinds of their values.
var classKinds = map[string]kinds{
	"String": isText, "Integer": isInteger, "Float": isDecimal, "Numeric": isNumber, "Array": isList, "Hash": isRecord,
	"Date": isDate, "Time": isTime, "NilClass": isNull,
}

func toJSON(c call) value.Value {
	v := c.export(c.self)
	list, ok := v.(*value.Paged)
	if !ok {
		return value.String(c.json(v))
	}
	// Item by item, so that a list too long to hold is refused before it is all read.
	var out strings.Builder
	for item := range c.each(list) {
		c.write(&out, ","+c.json(item))
	}
	return value.String("[" + strings.TrimPrefix(out.String(), ",") + "]")
}

func (e *evaluator) json(v value.Value) string {
	data, err := value.AppendJSON(nil, v)
	e.check(err)
	e.spend(len(data) / bytesPerStep)
	return string(data)
}

func (e *evaluator) includes(whole, part value.Value) bool {
	if s, ok := whole.(*span); ok {
		return e.covers(s, part)
	}
	if kindsOf(whole)&isText != 0 {
		if kindsOf(part)&isText == 0 {
			e.fail("text can include only text, not %s", phraseOf(part))
		}
		return e.match(part, raw(whole)) != nil
	}
	for item := range e.each(whole) {
		if e.equal(item, part) {
			return true
		}
	}
	return false
}

func (c call) content() value.Bytes {
	file := c.self.(*value.File)
	c.limitText(int(file.Size))
	c.spend(int(file.Size) / bytesPerStep)
	r, err := file.Open()
	c.check(err)
	defer r.Close()
	data := make([]byte, file.Size)
	if _, err := io.ReadFull(r, data); err != nil {
		c.check(&value.StorageError{Err: err})
	}
	return data
}
