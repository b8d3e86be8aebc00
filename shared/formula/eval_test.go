package formula

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// testEnv has a file named upload, and one table row that every lookup finds.
type testEnv struct{ Fixed }

func newEnv() testEnv {
	names := value.NewRecord().Set("upload", value.FileOf("hi.txt", "text/plain", []byte("hi")))
	return testEnv{Fixed{names, time.Date(2027, 1, 31, 9, 30, 0, 0, time.UTC)}}
}

func (testEnv) Lookup(function string, _ []value.Value) (value.Value, error) {
	row, err := value.ParseJSON([]byte(`{"code": "EUR", "rate": 1.08}`))
	if function == "data_table_query" {
		return value.NewRecord().Set("fields", row), err
	}
	return row, err
}

func (e testEnv) with(t testing.TB, name, json string) testEnv {
	t.Helper()
	v, err := value.ParseJSON([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	e.Names.Set(name, v)
	return e
}

func evalJSON(src string, env Env) (string, error) {
	f, err := Parse(src)
	if err != nil {
		return "", err
	}
	v, err := f.Eval(env)
	if err != nil {
		return "", err
	}
	data, err := value.AppendJSON(nil, v)
	return string(data), err
}

// holds runs "formula → JSON" or "formula → error: part of the message".
func holds(t *testing.T, env Env, example string) {
	t.Helper()
	src, want, _ := strings.Cut(example, " → ")
	got, err := evalJSON(src, env)
	if part, fails := strings.CutPrefix(want, "error: "); fails {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%.200s\n got %.200s %v\nwant an error with %q", src, got, err, part)
		}
	} else if err != nil || got != want {
		t.Errorf("%s\n got %s %v\nwant %s", src, got, err, want)
	}
}

// recorded returns the examples of the files that match.
func recorded(t testing.TB, paths ...string) (examples []string) {
	t.Helper()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(string(data), "\n") {
			if strings.Contains(line, " → ") && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "|") {
				examples = append(examples, line)
			}
		}
	}
	if len(examples) == 0 {
		t.Fatal("no examples in", paths)
	}
	return examples
}

func TestResultsAgreeWithRuby(t *testing.T) {
	for _, example := range recorded(t, "testdata/ruby.txt") {
		holds(t, newEnv(), example)
	}
}

func TestWorkatosMethodsAndOurOwn(t *testing.T) {
	for _, example := range recorded(t, "testdata/tadka.txt") {
		holds(t, newEnv(), example)
	}
}

func TestClockIsInTheProjectsZone(t *testing.T) {
	zone, err := value.Zone("Pacific/Honolulu")
	if err != nil {
		t.Fatal(err)
	}
	env := newEnv()
	env.At = env.At.In(zone)
	holds(t, env, `[now, today, today.beginning_of_day] → ["2027-01-30T23:30:00-10:00","2027-01-30","2027-01-30T00:00:00-10:00"]`)
	holds(t, env, `["2027-01-01T00:00:00Z".in_time_zone, "2027-01-01".to_time] → ["2026-12-31T14:00:00-10:00","2027-01-01T00:00:00Z"]`)
}

func TestKeysAreFoundAfterAStepHasStoredThem(t *testing.T) {
	stored, err := evalJSON(`[{id: 7, name: "Ada"}].index_by(&:id)`, newEnv())
	if err != nil {
		t.Fatal(err)
	}
	holds(t, newEnv().with(t, "people", stored), `[people[7].name, people.key?(7), people[8]] → ["Ada",true,null]`)
}

func TestEntryIsAbsentOnlyWhenItReadsAMissingField(t *testing.T) {
	env := newEnv().with(t, "m", `{"empty": null, "inner": {}}`).with(t, "vars", `{}`)
	for src, want := range map[string]bool{
		`m.phone`: true, `m["phone"]`: true, `m.inner.phone`: true, `m.address&.city`: true, `m.size`: true,
		`m.sort`: true, `m.inner.min`: true, `vars.tally`: true,
		`m.empty`: false, `m.empty&.city`: false, `m.phone || nil`: false, `m.phone.presence`: false, `nil`: false,
	} {
		f, err := Parse(src)
		if err != nil {
			t.Fatal(err)
		}
		if v, absent, err := f.EvalEntry(env); v != nil || absent != want || err != nil {
			t.Errorf("%s = %v, absent %v, %v; want nil, absent %v", src, v, absent, err, want)
		}
	}
}

func TestReadsAndTables(t *testing.T) {
	f, err := Parse(`trigger.rows.map { |row| row.n + vars["n"] + trigger.rows.size + lookup("t", k: step) }`)
	if err != nil {
		t.Fatal(err)
	}
	if want := []Read{{"trigger", "rows"}, {"vars", "n"}, {"step", ""}}; !slices.Equal(f.Reads(), want) || !f.UsesTables() {
		t.Errorf("reads %v, uses tables %v; want %v, true", f.Reads(), f.UsesTables(), want)
	}
}

func TestErrorPointsAtItsCause(t *testing.T) {
	for src, want := range map[string]string{`[1, 0].map { |n| 6 / n }`: "/", `"a".upcase.nope`: "nope", `1 + )`: ")", `x = 1`: "=", `1 + "abc`: `"abc`} {
		_, err := evalJSON(src, newEnv())
		if problem, ok := errors.AsType[*Error](err); !ok || src[problem.Start:problem.End] != want {
			t.Errorf("%s: %#v does not point at %s", src, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	doubled := func(step string) string { return "(1..60).reduce([1]) { |a, n| " + step + " }" }
	for name, example := range map[string]string{
		"source":            strings.Repeat("1+", maxSource) + "1 → error: bytes long",
		"brackets":          strings.Repeat("[", 5000) + " → error: levels deep",
		"negations":         strings.Repeat("!", 5000) + "1 → error: levels deep",
		"interpolations":    strings.Repeat(`"#{`, 5000) + " → error: levels deep",
		"nested data":       "(1..999).reduce([]) { |a, n| [a] } → error: levels deep",
		"range":             "(1..10**12).to_a → error: steps of work",
		"summed range":      "(1..10**12).count(&:odd?) → error: steps of work",
		"repeated list":     "[1] * 10**12 → error: at most",
		"repeated text":     `"a" * 10**12 → error: MB`,
		"padding":           `"a".ljust(10**12) → error: MB`,
		"doubled list":      doubled("a + a") + " → error: at most",
		"shared parts":      doubled("[a, a]") + " → error: steps of work",
		"power":             "9 ** 9 ** 9 → error: digits",
		"exponent":          "1e999999999 → error: digits",
		"squares":           "(1..60).reduce(1.5) { |a, n| a * a } → error: digits",
		"places":            "1.5.round(10**9) → error: digits",
		"regex":             "/(a{1000}){1000}/ → error: regular expression",
		"duration":          "(10**9).years.ago → error: at most",
		"no backtracking":   `("a" * 5000 + "!").match?(/^(a+)+$/) → false`,
		"the longest chain": strings.Repeat("1+", 30_000) + "1 → 30001",
	} {
		t.Run(name, func(t *testing.T) { holds(t, newEnv(), example) })
	}
}

var bulkFormulas = map[string]string{
	"sum":      `rows.sum { |row| row.price * row.quantity }`,
	"map":      `rows.select { |row| row.quantity > 2 }.map { |row| {id: row.id, name: "#{row.sku.upcase}-#{row.id}"} }`,
	"where":    `rows.where("quantity >": 2, sku: /1$/).pluck(:id)`,
	"group_by": `rows.group_by(&:sku).transform_values { |group| group.sum(&:price) }`,
	"uniq":     `(rows.uniq.pluck(:id) - rows.pluck(:quantity)).length`,
	"to_h":     `rows.to_h { |row| ["k#{row.id}", row] }.then { |index| rows.count { |row| index["k#{row.id}"] } }`,
	"to_csv":   `rows.to_csv`,
	"sort_by":  `rows.sort_by { |row| row.sku }`,
}

func rowsEnv(n int) testEnv {
	shape, rows := value.NewShape("id", "sku", "price", "quantity"), make(value.List, n)
	for i := range rows {
		price, _ := value.ParseNumber(fmt.Sprintf("%d.%02d", i%50, i%100))
		rows[i] = shape.Record(value.Int(i), value.String(fmt.Sprint("sku-", i%1000)), price, value.Int(i%7))
	}
	env := newEnv()
	env.Names.Set("rows", rows)
	return env
}

func TestWorkGrowsWithTheRecords(t *testing.T) {
	for name, src := range bulkFormulas {
		f, err := Parse(src)
		if err != nil {
			t.Fatal(err)
		}
		work := func(n int) int {
			e := &evaluator{formula: f, env: rowsEnv(n), locals: make([]value.Value, f.locals)}
			e.export(e.eval(f.root))
			return e.work
		}
		if small, large := work(1000), work(10_000); large > 13*small || 10*large > maxWork/2 {
			t.Errorf("%s takes %d steps for 1,000 records and %d for 10,000", name, small, large)
		}
	}
}

func BenchmarkRecords(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		env := rowsEnv(n)
		for name, src := range bulkFormulas {
			f, err := Parse(src)
			if err != nil {
				b.Fatal(err)
			}
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					if _, err := f.Eval(env); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
