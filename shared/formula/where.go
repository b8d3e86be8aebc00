package formula

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// splitCriterion parts a key such as "total >=" into its field and its operator.
func splitCriterion(key string) (field, op string) {
	key = strings.TrimSpace(key)
	for _, op := range []string{">=", "<=", "!=", "==", ">", "<", "="} {
		if field, found := strings.CutSuffix(key, op); found {
			return strings.TrimSpace(field), op
		}
	}
	return key, "="
}

// where keeps the items that meet all the criteria, or with expectsMatch false, the others.
func (c call) where(expectsMatch bool) value.Value {
	if len(c.args) == 0 {
		return c.convertToList(c.self) // for where.not
	}
	var tests []func(value.Value) bool
	for key, operand := range c.entries(c.args[0]) {
		tests = append(tests, c.criterion(c.toText(key), operand))
	}
	items := c.self
	if expectsMatch {
		items = c.findCandidates(c.args[0])
	}
	return c.keep(items, func(item value.Value) bool {
		if kindsOf(item) != isRecord {
			c.fail("where needs a list of records, and one item is %s", phraseOf(item))
		}
		return expectsMatch != slices.ContainsFunc(tests, func(test func(value.Value) bool) bool { return !test(item) })
	})
}

func (c call) criterion(key string, operand value.Value) func(item value.Value) bool {
	field, op := splitCriterion(key)
	var path value.List
	for name := range strings.SplitSeq(field, ".") {
		path = append(path, value.String(name))
	}
	options := c.wrap(operand)
	return func(item value.Value) bool {
		v, found := c.fieldOf(item, field)
		if !found {
			v = c.dig(item, path)
		}
		if c.spend(len(options)); op[0] == '<' || op[0] == '>' {
			if _, ok := c.order(c.coerce(v, operand), c.coerce(operand, v), 0); !ok {
				c.fail("where cannot compare %s, which is %s, with %s", field, value.Describe(v), value.Describe(operand))
			}
			return value.Truthy(c.binary(op, c.coerce(v, operand), c.coerce(operand, v)))
		}
		return (op != "!=") == slices.ContainsFunc(options, func(option value.Value) bool {
			return c.fits(c.coerce(option, v), c.coerce(v, option))
		})
	}
}

// coerce reads text as a number or a time if the other side is one.
func (e *evaluator) coerce(v, other value.Value) value.Value {
	s, ok := v.(value.String)
	if !ok {
		return v
	}
	if bounds, ok := other.(*span); ok {
		if other = bounds.from; other == nil {
			other = bounds.to
		}
	}
	switch kind := kindsOf(other); {
	case kind&isNumber != 0:
		if n, err := value.ParseNumber(strings.TrimSpace(string(s))); err == nil {
			return n
		}
	case kind&(isDate|isTime) != 0:
		e.spend(20)
		if t, ok := value.ParseISOTime(string(s), e.env.Zone()); ok {
			return value.Time{Time: t}
		}
	}
	return v
}
