package formula

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/value"
)

type scope map[string]*value.Type

func (s scope) Type(name string) (*value.Type, bool) { t, ok := s[name]; return t, ok }
func (scope) Unknown(string) string                  { return "" }
func (s scope) Names() []string                      { return slices.Sorted(maps.Keys(s)) }

var (
	lineType = value.RecordOf(value.Field{Name: "sku", Type: value.StringType}, value.Field{Name: "price", Type: value.DecimalType})
	typed    = scope{
		"n": value.IntegerType, "d": value.DecimalType, "s": value.StringType, "b": value.BooleanType, "day": value.DateType, "at": value.TimeType,
		"line": lineType, "lines": value.ListOf(lineType), "ns": value.ListOf(value.IntegerType), "ss": value.ListOf(value.StringType),
		"upload": value.FileType, "data": nil,
	}
)

func typedEnv(t testing.TB) testEnv {
	t.Helper()
	env := newEnv()
	for name, json := range map[string]string{
		"n": `3`, "d": `2.50`, "s": `"2027-01-05"`, "b": `false`, "day": `"2027-02-28"`, "at": `"2027-03-01T10:00:00+05:30"`, "data": `{}`,
		"line": `{"sku": "a", "price": 1}`, "lines": `[{"sku": "b", "price": 2.5}, {"sku": "", "price": 0}]`, "ns": `[2, -1, 0]`, "ss": `["a", "1"]`,
	} {
		v, err := typed[name].Conform(env.with(t, name, json).Names.Get(name), time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		env.Names.Set(name, v)
	}
	return env
}

func check(t *testing.T, src string) (*value.Type, []*Error) {
	t.Helper()
	f, err := Parse(src)
	if err != nil {
		t.Fatalf("%s: %v", src, err)
	}
	return f.Check(typed)
}

func TestTypes(t *testing.T) {
	for src, want := range map[string]string{
		`n / 2`: "integer", `n * d`: "decimal", `s + n`: "string", `day + 1.month`: "date", `day - day`: "integer", `at + 1.hour`: "datetime",
		`lines.sum { |l| l.price * n }`: "decimal", `lines.pluck(:sku)`: "[string]", `lines.where(sku: s).first.price`: "decimal",
		`lines.map { |l| {id: l.sku} }`: "[{id: string}]", `ns.each_slice(2)`: "[[integer]]", `s.presence || "x"`: "string",
		`b ? n : s`: "any", `data.a.b`: "any", `data.a.to_i`: "integer", `n if b`: "integer", `upload.size`: "integer",
	} {
		if got, problems := check(t, src); got.String() != want || len(problems) > 0 {
			t.Errorf("%s is %s %v, want %s", src, got, problems, want)
		}
	}
}

func TestFindings(t *testing.T) {
	for src, want := range map[string]string{
		`lnies`:                       "lnies: there is nothing named lnies; did you mean lines?",
		`lines.map { |l| l.prize }`:   "prize: there is no field prize; did you mean price?",
		`lines.pluck(:skew)`:          ":skew: there is no field skew; did you mean sku?",
		`lines.where("cost >": 1)`:    `"cost >": there is no field cost; the fields are sku, price`,
		`lines.sku`:                   `sku: sku is a field of this list's items; write first.sku or pluck("sku")`,
		`s.upcaes`:                    "upcaes: a string has no method upcaes; did you mean upcase?",
		`data.lngth(1)`:               "lngth: there is no method lngth; did you mean length?",
		`n + s`:                       "+: cannot use + on an integer and a string; convert one with to_i, to_f or to_s",
		`day < n`:                     "<: cannot compare a date with an integer",
		`s.ljust("3")`:                `"3": ljust takes an integer, not a string`,
		`ns.take`:                     "take: take takes 1 argument, not 0",
		`ns.select`:                   "select: select needs a block, as in select { |x| … }",
		`s.to_date(fromat: "x")`:      `fromat: "x": to_date has no option fromat; it has format`,
		`lines.sort`:                  "sort: cannot compare a record with a record",
		`[nope.a + 1, -s, line.size]`: "nope: there is nothing named nope; did you mean now? -s: cannot negate a string size: there is no field size; length counts a record's fields",
	} {
		_, problems := check(t, src)
		var got []string
		for _, p := range problems {
			got = append(got, src[p.Start:p.End]+": "+p.Message)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", src, got, want)
		}
	}
}

// term is a formula in whose type nothing is any.
type term struct {
	src string
	t   *value.Type
}

func known(t *value.Type) bool {
	if t == nil || t.Open || t.Kind == value.KindNull {
		return false
	}
	return (kindsOfType(t)&(isList|isRange) == 0 || known(t.Item)) && !slices.ContainsFunc(t.Fields, func(f value.Field) bool { return !known(f.Type) })
}

// composer builds formulas from the declarations and from terms that it built before.
type composer struct {
	*rand.Rand
	terms   []term
	methods []*method
}

func oneOf[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

// term is usually of the wanted kinds.
func (g *composer) term(wanted kinds) term {
	for {
		if x := oneOf(g.Rand, g.terms); kindsOfType(x.t)&wanted != 0 || g.IntN(200) == 0 {
			return x
		}
	}
}

func (g *composer) formula() string {
	a, b := g.term(isAny).src, g.term(isAny).src
	switch g.IntN(8) {
	case 0, 1:
		return fmt.Sprintf("(%s %s %s)", a, oneOf(g.Rand, operators[3:]).token, b)
	case 2:
		return fmt.Sprintf(oneOf(g.Rand, []string{"%s[%s]", "[%s, %s]", "(b ? %s : %s)", "{sku: %s, price: %s}", `"#{%s}#{-%s}"`, "%s[%s, 1]", "[%s.price, %s.sku]"}), a, b)
	}
	m := oneOf(g.Rand, g.methods)
	var args []string
	for _, p := range m.params[:m.required+g.IntN(len(m.params)-m.required+1)] {
		args = append(args, g.term(p.accepts).src)
	}
	if len(m.keywords) > 0 && g.IntN(2) == 0 {
		p := oneOf(g.Rand, m.keywords)
		args = append(args, p.name+": "+g.term(p.accepts).src)
	}
	src, self := m.names[0]+"("+strings.Join(args, ", ")+")", g.term(m.on)
	if m.receiver == "" {
		return src
	}
	if m.needsBlock || m.yields != nil && g.IntN(2) == 0 {
		// The parameter hides a name of its own type, so that terms use it.
		given, name := new(checker).typeOf(m.yields[0], usage{self: self.t}), "_"
		for _, candidate := range typed.Names() {
			if given != nil && m.yields[0] != "indexed" && typed[candidate].String() == given.String() {
				name = candidate
			}
		}
		src += fmt.Sprintf(" { |%s| %s }", name, a)
	}
	return self.src + "." + src
}

// inhabits reports whether v, or nil, is what the checker foretold.
func inhabits(v value.Value, t *value.Type) bool {
	if v == nil || t == nil {
		return true
	}
	if t.Kind == value.KindDecimal && kindsOf(v) == isInteger || t.Kind == value.KindString && kindsOf(v) == isHTML {
		return true
	}
	list, _ := v.(value.List)
	record, _ := v.(*value.Record)
	return v.Kind() == t.Kind && !slices.ContainsFunc(list, func(item value.Value) bool { return !inhabits(item, t.Item) }) &&
		!slices.ContainsFunc(t.Fields, func(f value.Field) bool { return !inhabits(record.Get(f.Name), f.Type) })
}

// isLargeCount reports whether v, as the operand of a method such as times, would make a formula slow.
func isLargeCount(v value.Value) bool {
	count, isInteger := v.(value.Int)
	return isInteger && max(count, -count) > 3000
}

func TestAcceptedFormulasRaiseNoTypeError(t *testing.T) {
	env, ran := typedEnv(t), 0
	var methods []*method
	for _, s := range sections() {
		for _, d := range s.decls {
			// reduce gives its block any, and the other two are slow by design.
			if m := declare(d); !slices.Contains([]string{"reduce", "encrypt", "decrypt"}, m.names[0]) {
				methods = append(methods, m)
			}
		}
	}
	for seed := range uint64(30) {
		g := &composer{Rand: rand.New(rand.NewPCG(seed, 1)), methods: methods}
		queue := append(typed.Names(), "0", "(-2)", "1.5", `""`, `"sku"`, "true", "/a|1/", "(1..3)", "2.days", "1.hour", `html("<b>")`, "s.sha1", "(day - today)", "at.to_datetime", "[d, n]", "[ns]", "[day]")
		for i := range 1500 {
			if i == len(queue) {
				queue = append(queue, g.formula())
			}
			src := queue[i]
			f, err := Parse(src)
			if err != nil {
				continue
			}
			foretold, problems := f.Check(typed)
			if len(problems) > 0 {
				continue
			}
			v, err := f.Eval(env)
			if errors.Is(err, errType) || !inhabits(v, foretold) {
				t.Errorf("seed %d: %s was accepted as %s, and gives %s, %v", seed, src, foretold, value.Describe(v), err)
				continue
			}
			inner := (&checker{scope: typed, locals: make([]*value.Type, f.locals)}).check(f.root)
			if ran++; err == nil && known(inner) && len(src) < 70 && !isLargeCount(v) {
				g.terms = append(g.terms, term{src, inner})
			}
		}
	}
	if ran < 20_000 {
		t.Errorf("only %d formulas were accepted", ran)
	}
}
