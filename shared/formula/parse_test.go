package formula

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/value"
)

// grouped writes n with every operator in brackets.
func grouped(n *node) string {
	switch n.op {
	case opName:
		return n.name
	case opNot:
		return "(!" + grouped(n.left) + ")"
	case opCall:
		return "(" + grouped(n.left) + "." + n.name + ")"
	case opIf:
		return fmt.Sprintf("(%s ? %s : %s)", grouped(n.left), grouped(n.args[0]), grouped(n.args[1]))
	}
	return fmt.Sprintf("(%s %s %s)", grouped(n.left), n.name, grouped(n.right))
}

// rubysLevels are Ruby's binary operators, loosest first.
var rubysLevels = [][]string{{"||"}, {"&&"}, {"==", "!=", "<=>", "=~"}, {"<", "<=", ">", ">="}, {"|"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}, {"**"}}

// randomTree returns one tree written twice: with the brackets that it needs
// where least binds, and with them all.
func randomTree(r *rand.Rand, depth, least int) (terse, full string) {
	top := len(rubysLevels)
	level := r.IntN(top+3) - 1
	switch {
	case depth == 0:
		name := oneOf(r, []string{"a", "iffy", "not_x", "é", "order"})
		return name, name
	case level < 0:
		a, fullA := randomTree(r, depth-1, 0)
		b, fullB := randomTree(r, depth-1, -1)
		c, fullC := randomTree(r, depth-1, -1)
		terse, full = a+" ? "+b+" : "+c, fullA+" ? "+fullB+" : "+fullC
	case level >= top:
		a, fullA := randomTree(r, depth-1, level)
		if terse, full = "!"+a, "!"+fullA; level > top {
			terse, full = a+".abs", fullA+".abs"
		}
	default:
		op, left, right := oneOf(r, rubysLevels[level]), level, level+1
		if op == "**" {
			left, right = right, left
		}
		a, fullA := randomTree(r, r.IntN(depth), left)
		b, fullB := randomTree(r, depth-1, right)
		terse, full = a+oneOf(r, []string{"", " "})+op+oneOf(r, []string{"", " ", "\n", " # note\n"})+b, fullA+" "+op+" "+fullB
	}
	if level < least {
		terse = "(" + terse + ")"
	}
	return terse, "(" + full + ")"
}

func TestOperatorsGroupAsInRuby(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		terse, full := randomTree(r, 5, -1)
		if f, err := Parse(terse); err != nil || grouped(f.root) != full {
			t.Fatalf("%s does not parse as %s: %v", terse, full, err)
		}
	}
}

func TestQuotedTextReadsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var s string
		for range r.IntN(8) {
			s += oneOf(r, []string{`"`, "'", `\`, "#", "{", "}", "\n", "\x00", "\xff", "é", "\u2028", "\U000e0001", "1", "n"})
		}
		// inspect is documented to write a value as a formula would.
		env := newEnv()
		env.Names.Set("s", value.String(s))
		written, _ := evalJSON("s.inspect", env)
		literal, err := value.ParseJSON([]byte(written))
		if err != nil {
			t.Fatal(err)
		}
		holds(t, env, raw(literal)+" == s → true")
		holds(t, env, "'"+strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(s)+"' == s → true")
	}
}

func TestText(t *testing.T) {
	const src = `a \${b} ${ {k: "}"}.k }${n}!`
	text, err := ParseText(src)
	if err != nil || !slices.Equal(text.Literals, []string{"a ${b} ", "", "!"}) || !slices.Equal(text.Offsets, []int{10, 25}) {
		t.Fatalf("got %+v, %v", text, err)
	}
	for src, want := range map[string]string{"ab ${n": "3 this ${ has no closing", "ab ${}": "5 the formula is empty", "${n} ${1 +}": "10 unexpected"} {
		_, err := ParseText(src)
		if problem, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(strconv.Itoa(problem.Start)+" "+problem.Message, want) {
			t.Errorf("%s: got %#v, want %s", src, err, want)
		}
	}
}

func seedFormulas(t testing.TB) (sources []string) {
	t.Helper()
	for _, example := range recorded(t, "testdata/ruby.txt", "testdata/tadka.txt") {
		if src, _, _ := strings.Cut(example, " → "); !strings.Contains(src, "crypt") {
			sources = append(sources, src)
		}
	}
	return sources
}

// survives takes any source as far as it goes. It must end in a value that can
// be stored, or in an error that points into the source.
func survives(t *testing.T, env Env, src string) {
	t.Helper()
	located := func(err error) bool {
		if problem, ok := errors.AsType[*Error](err); err != nil && (!ok || problem.Start < 0 || problem.Start > problem.End || problem.End > len(src)) {
			t.Fatalf("%q: %#v is not in the source", src, err)
		}
		return err != nil
	}
	_, err := ParseText(src)
	located(err)
	f, err := Parse(src)
	if located(err) {
		return
	}
	_, problems := f.Check(typed)
	for _, problem := range problems {
		located(problem)
	}
	if v, err := f.Eval(env); !located(err) {
		if _, _, err := value.Encode(v); err != nil {
			t.Fatalf("%q: %v", src, err)
		}
	}
}

func TestDamagedFormulasFailCleanly(t *testing.T) {
	r, sources, env := rand.New(rand.NewPCG(5, 6)), seedFormulas(t), typedEnv(t)
	for range 20_000 {
		a, b := oneOf(r, sources), oneOf(r, sources)
		at, from := r.IntN(len(a)), r.IntN(len(b))
		survives(t, env, a[:at]+b[from:min(len(b), from+r.IntN(4))]+a[min(len(a), at+r.IntN(4)):])
	}
}

func FuzzFormula(f *testing.F) {
	for _, src := range seedFormulas(f) {
		f.Add(src)
	}
	f.Add(`a ${n} \${b}`)
	env := typedEnv(f)
	f.Fuzz(func(t *testing.T, src string) { survives(t, env, src) })
}

// FuzzReaders feeds the parsers that take data: dates, formats, patterns and documents.
func FuzzReaders(f *testing.F) {
	f.Add("5 Jan 2027 2:30 pm -05:00", "DD/MM/YYYY")
	f.Add("01022027", "%d%m%Y")
	f.Add(`<a b="1">c</a>`, `(?<n>[[:alpha:]]+)\h`)
	f.Add("a: &x [1, *x]", "%-5.2f %{a}")
	f.Fuzz(func(t *testing.T, text, pattern string) {
		env := newEnv()
		env.Names.Set("s", value.String(text)).Set("p", value.String(pattern))
		for _, src := range []string{"s.to_time", "s.to_time(format: p)", "now.strftime(p)", "p % [1.5, s]", "s.match(p)", "s.gsub(/(.)/, p)", "s.tr(p, s)", "s.from_xml", "workato.parse_yaml(s)"} {
			survives(t, env, src)
		}
	})
}
