package formula

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tadka/tadka/shared/value"
)

func functions() []decl {
	return []decl{
		{"now() datetime", "The time, in the project's zone.", `now → "2027-01-31T09:30:00Z"`, func(c call) value.Value { return c.now() }},
		{"today() date", "The date, in the project's zone.", `today → "2027-01-31"`, func(c call) value.Value { return value.DateOf(c.now().Time) }},
		{"skip() any", "In a write, leaves the field out.", `{a: 1, b: skip}.to_json → "{\"a\":1}"`, func(call) value.Value { return value.Skip }},
		{"clear() any", "In a write, sets the field to NULL.", `{a: clear}.to_json → "{\"a\":null}"`, func(call) value.Value { return value.Clear }},
		{"uuid,workato.uuid() string", "A random version 4 UUID.", `uuid.length → 36`, func(c call) value.Value {
			id, err := uuid.NewRandomFromReader(randomness{c.env})
			c.check(err)
			c.spend(20)
			return value.String(id.String())
		}},
		{"html(string) html", "Markup, with what it interpolates escaped. Other fragments, and lists of them, go in as they are.", `html("<b>#{"R&D"}</b>") → "<b>R&amp;D</b>"`,
			func(c call) value.Value { return value.HTML(c.markup(c.args[0])) }},
		{"identifier(string) identifier", "A table or column name, which SQL quotes where it would bind a value.", `identifier("orders") → "orders"`, func(c call) value.Value {
			if name := raw(c.args[0]); name == "" || strings.ContainsRune(name, 0) {
				c.fail("an identifier cannot be empty or hold a NUL character")
			}
			return value.Identifier(raw(c.args[0]))
		}},
		{"format,sprintf(string, any*) string", "Fills `%s`, `%d`, `%f`, `%e`, `%g`, `%x` and `%{name}`, with widths and places. `text % values` is the same.", `format("%05d %.2f", 42, 2.675) → "00042 2.68"`,
			func(c call) value.Value { return value.String(c.format(raw(c.args[0]), c.args[1:])) }},
		{"lookup(string, any*) any", "The first row of a table that has the given values, or nil.", `lookup("rates", code: "EUR")["rate"] → 1.08`, readTable},
		{"data_table_lookup(string, any*) any", "Workato's name for looking up a row of a data table.", `data_table_lookup("rates", code: "EUR")["rate"] → 1.08`, readTable},
		{"data_table_query(string, any*) any", "Chooses rows of a table by [Workato's options](tables.md#actions-and-formulas).", `data_table_query("rates", where: {code: "EUR"}, mode: "one_unique").fields.rate → 1.08`, readTable},
	}
}

// classNames are the Ruby classes that have functions.
var classNames = []string{"Date", "Time", "DateTime"}

// callOnArgument returns a function that calls the method name on its first argument.
func callOnArgument(name string) func(call) value.Value {
	return func(c call) value.Value {
		if blank(c.args[0]) {
			c.fail("%s cannot read blank text", c.node.name)
		}
		c.self, c.args = c.args[0], nil
		return pick(library().methods[name], kindsOf(c.self)).run(c)
	}
}

func listClassFunctions() []decl {
	return []decl{
		{"Time.now,Time.current() datetime", "The same as `now`.", `Time.now.year → 2027`, func(c call) value.Value { return c.now() }},
		{"Date.today,Date.current() date", "The same as `today`.", `Date.today → "2027-01-31"`, func(c call) value.Value { return value.DateOf(c.now().Time) }},
		{"Time.at(number) datetime", "The same as the number's `to_time`.", `Time.at(1798761600) → "2027-01-01T00:00:00Z"`, callOnArgument("to_time")},
		{"Date.parse(string) date", "The same as the text's `to_date`, except that blank text is an error.", `Date.parse("2027-01-31") → "2027-01-31"`, callOnArgument("to_date")},
		{"DateTime.parse(string) datetime", "The same as the text's `to_datetime`, except that blank text is an error.", `DateTime.parse("2027-01-31 09:30") → "2027-01-31T09:30:00Z"`, callOnArgument("to_datetime")},
		{"Time.parse(string) datetime", "The instant, at the text's own offset or else in UTC.", `Time.parse("2027-01-31 09:30 +01:00").hour → 9`, func(c call) value.Value {
			return value.Time{Time: c.inRange(c.parseTime(raw(c.args[0]), "", time.UTC))}
		}},
		{"Date.new(integer, integer, integer) date", "The date with that year, month and day.", `Date.new(2027, 2, 1) → "2027-02-01"`, func(c call) value.Value {
			return value.DateOf(c.parseTime(fmt.Sprintf("%04d-%02d-%02d", c.countArg(0, 0), c.countArg(1, 1), c.countArg(2, 1)), "YYYY-MM-DD", time.UTC))
		}},
	}
}

func (e *evaluator) now() value.Time { return value.Time{Time: e.env.Now().Round(0).In(e.env.Zone())} }

type randomness struct{ env Env }

func (r randomness) Read(p []byte) (int, error) {
	r.env.Random(p)
	return len(p), nil
}

func readTable(c call) value.Value {
	args := make([]value.Value, len(c.args))
	for i, arg := range c.args {
		args[i] = c.export(arg)
	}
	c.spend(100)
	v, err := c.env.Lookup(c.node.name, args)
	if err != nil {
		c.check(fmt.Errorf("%s: %w", c.node.name, err))
	}
	return v
}
