package formula

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tadka/tadka/shared/value"
)

type cachingEnv struct {
	Fixed
	cache *Cache
}

func (e cachingEnv) GetCache() *Cache { return e.cache }

// evaluateWithVariables returns the result, and its encoding or the error as text. cache may be nil.
func evaluateWithVariables(t testing.TB, source string, variables *value.Record, cache *Cache) (value.Value, string) {
	t.Helper()
	parsed, err := Parse(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	result, err := parsed.Eval(cachingEnv{Fixed{Names: value.NewRecord().Set("vars", variables)}, cache})
	if err != nil {
		return nil, err.Error()
	}
	return result, encodeAsText(t, result)
}

func encodeAsText(t testing.TB, v value.Value) string {
	t.Helper()
	data, _, err := value.Encode(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Each formula extends a random earlier result, so that many results share an array.
func TestAccumulationChangesNoEarlierValue(t *testing.T) {
	for _, test := range []struct {
		initial string
		// Each pair is a formula, and one with the same result that uses no spare capacity.
		formulas [][2]string
	}{
		{`[]`, [][2]string{
			{`vars.out + [vars.n, 1..2]`, `[vars.out, [vars.n, [1, 2]]].flatten(1)`},
			{`vars.n.even? ? vars.out << {1 => 1.day} : vars.out.push(1).concat([2], [3])`, `[vars.out, vars.n.even? ? [{"1" => 86400}] : [1, 2, 3]].flatten(1)`},
			{`(vars.out + [1]) + (vars.out + [2]).last(1)`, `[vars.out, [1, 2]].flatten(1)`},
		}},
		{`"a" * 1000`, [][2]string{
			{`vars.out + "," + vars.n`, `[vars.out, vars.n].join(",")`},
			{`"#{vars.out};#{vars.n}"`, `[vars.out, vars.n].join(";")`},
		}},
		{`{}`, [][2]string{
			{`vars.out.merge({"k#{vars.n}" => 1..2})`, `{}.merge(vars.out, {"k#{vars.n}" => [1, 2]})`},
			{`vars.out.merge({vars.n => 1, "k#{vars.n / 2}" => vars.out["k#{vars.n / 3}"]})`, `{}.merge(vars.out, {vars.n => 1, "k#{vars.n / 2}" => vars.out.to_a.to_h["k#{vars.n / 3}"]})`},
			{`vars.out.merge({vars.n / 2 => 1})`, `{}.merge(vars.out, {vars.n / 2 => 1})`},
			{`{n: vars.out.merge({-1 => 1}).keys.last + 1}.merge(vars.out)`, `{n: 0}.merge(vars.out)`},
		}},
	} {
		random, cache := rand.New(rand.NewPCG(1, 2)), new(Cache)
		initial, initialText := evaluateWithVariables(t, test.initial, value.NewRecord(), nil)
		results, texts := []value.Value{initial}, []string{initialText}
		for n := range 600 {
			baseIndex := len(results) - 1 - min(random.IntN(20)/17*random.IntN(4), len(results)-1)
			variables := value.NewRecord().Set("out", results[baseIndex]).Set("n", value.Int(n))
			pair := test.formulas[random.IntN(len(test.formulas))]
			result, text := evaluateWithVariables(t, pair[0], variables, cache)
			if _, expected := evaluateWithVariables(t, pair[1], variables, nil); text != expected {
				t.Fatalf("%s at %d: got %.200q, expected %.200q", pair[0], n, text, expected)
			}
			if result != nil {
				results, texts = append(results, result), append(texts, text)
			}
		}
		for index, result := range results {
			if encodeAsText(t, result) != texts[index] {
				t.Fatalf("result %d of %s changed", index, test.initial)
			}
		}
		if len(results) < 400 {
			t.Errorf("%s: %d formulas succeeded, expected most of 600", test.initial, len(results))
		}
	}
}

func TestIndexedWhereEqualsAScan(t *testing.T) {
	literals := []string{`1`, `1.0`, `"1"`, `" 1.00 "`, `"+1"`, `"1e0"`, `0`, `-0.0`, `"-0"`, `100`, `"1e2"`, `0.5`, `".5"`, `10 ** 30`, `"1e30"`, `""`, `nil`, `true`, `"true"`, `"a"`, `"A"`, `"2027-01-02"`}
	unindexable := []string{`"2027-01-02".to_date`, `[1]`}
	random := rand.New(rand.NewPCG(3, 4))
	pickLiteral := func() string { return literals[random.IntN(len(literals))] }
	for round := range 10 {
		source := "["
		for index := range 2 * minIndexedItems {
			source += fmt.Sprintf("{index: %d, a: %s, b: %s, c: {d: %s}},", index, pickLiteral(), pickLiteral(), pickLiteral())
		}
		if round < len(unindexable) {
			source += "{a: " + unindexable[round] + ", b: 1, c: [1]},"
		}
		source += `{b: 1}, {c: nil}, {"c.d" => 1}`
		rows, _ := evaluateWithVariables(t, source+"]", value.NewRecord(), nil)
		variables, cache := value.NewRecord().Set("rows", rows), &Cache{Indexes: new(Indexes)}
		for range 200 {
			template := []string{`where(a: %s, b: %s)`, `where(a: %s, "b !=" => %s)`, `where("a >" => %s, b: %s)`, `where(a: [%s, %s])`, `where.not(a: %s, b: %s)`, `where(a: %s, e: %s)`, `where("c.d" => %s, a: %s)`}[random.IntN(7)]
			search := "vars.rows." + fmt.Sprintf(template, pickLiteral(), pickLiteral())
			_, text := evaluateWithVariables(t, search, variables, cache)
			if _, expected := evaluateWithVariables(t, search, variables, nil); text != expected {
				t.Fatalf("round %d: %s differs from a scan", round, search)
			}
		}
	}
}

func TestLoopsTakeConstantWorkForEachItem(t *testing.T) {
	const itemCount, maxWorkPerItem = 2000, 100
	rows, _ := evaluateWithVariables(t, fmt.Sprintf(`(1..%d).map { |id| {id: id, kind: "a", detail: id > 1 ? {id: id} : nil} }`, itemCount), value.NewRecord(), nil)
	for source, initial := range map[string]value.Value{
		`vars.out + [vars.rows[vars.n]]`:         value.List{},
		`vars["out"] + [vars.n]`:                 value.List{},
		`{list: vars.out.list + [vars.n]}`:       value.NewRecord().Set("list", value.List{}),
		`vars.rows.where("detail.id" => vars.n)`: nil,
		`vars.out + "text #{vars.n}"`:            value.String(""),
		`vars.out.merge({vars.n => 1})`:          value.NewRecord(),
		`vars.rows.where(kind: "a", id: vars.n)`: nil,
	} {
		parsed, err := Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		cache, result := &Cache{Indexes: new(Indexes)}, initial
		for n := 0; n < itemCount && err == nil; n++ {
			variables := value.NewRecord().Set("rows", rows).Set("out", result).Set("n", value.Int(n))
			result, err = parsed.Eval(cachingEnv{Fixed{Names: value.NewRecord().Set("vars", variables)}, cache})
		}
		if err != nil || cache.Work > itemCount*maxWorkPerItem {
			t.Errorf("%s: %d steps for %d items, error %v", source, cache.Work, itemCount, err)
		}
	}
}
