package recipe_test

import (
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
	"github.com/tadka/tadka/shared/value"
)

var event = func() formula.Env {
	names, _ := value.ParseJSON([]byte(`{"trigger": {"id": 7, "name": "O'Neil", "none": null}}`))
	return formula.Fixed{Names: names.(*value.Record)}
}()

func operation(t testing.TB, step string) plan.Operation {
	t.Helper()
	return fixture.Load(t, map[string]string{
		"a":     "trigger: function\nsteps:\n  - " + step,
		"typed": "trigger:\n  function:\n    parameters: {text?: string, n?: integer, price?: decimal}\nsteps: []",
	}).Plans["a"].Steps[0].Do
}

func evaluate(t *testing.T, e plan.Expr) value.Value {
	t.Helper()
	v, err := e.Eval(event)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValues(t *testing.T) {
	for written, want := range map[string]string{
		"[0042, 1.10, NO, true, True, null, ~, 1e3, -5, 0x1F, 12:30, '7', 2027-01-31]": `["0042",1.10,"NO",true,"True",null,"~","1e3",-5,"0x1F","12:30","7","2027-01-31"]`,

		"123456789012345678901234567890.10":          `123456789012345678901234567890.10`,
		"=trigger.id + 1":                            `8`,
		"${trigger.id}":                              `"7"`,
		"a${trigger.none}b${skip}${[1]}":             `"ab[1]"`,
		`\=1 + ${trigger.id}`:                        `"=1 + 7"`,
		`\${trigger.id} costs $5`:                    `"${trigger.id} costs $5"`,
		"=trigger.phone":                             `null`,
		"{a: 1, b: =skip, c: =clear, d: =nil}":       `{"a":1,"c":null,"d":null}`,
		"{phone: =trigger.phone, no: =trigger.none}": `{"no":null}`,
		"[1, =skip, =clear, =trigger.phone]":         `[1,null,null]`,
	} {
		result := operation(t, "return:\n      v: "+written).(*plan.Return).Result
		same(t, written, asJSON(t, evaluate(t, result)), `{"v":`+want+`}`)
	}
}

func TestSkipAndClearApplyInsideAFormula(t *testing.T) {
	result := operation(t, `return: '={rows: [{a: skip, b: clear}]}'`).(*plan.Return).Result
	row := evaluate(t, result).(*value.Record).Get("rows").(value.List)[0].(*value.Record)
	same(t, "the row", []any{row.Names(), row.Values()}, "[[b] [<nil>]]")
}

func TestADeclaredTypeDecidesAPlainScalar(t *testing.T) {
	with := operation(t, "call: typed\n    with: {text: 1.10, n: 0042, price: 3}").(*plan.Call).With
	got := evaluate(t, with).(*value.Record)
	same(t, "the parameters", []any{asJSON(t, got), got.Get("price").Kind()}, `[{"text":"1.10","n":42,"price":3} decimal]`)
}

func TestDataStaysApartFromSyntax(t *testing.T) {
	for step, want := range map[string]string{
		`sql.query: {connection: shop, sql: "where name = ${trigger.name} or ${trigger.id}"}`: "{[where name =   or  ] [O'Neil 7]}",

		`sql.query: {connection: shop, sql: select 1}`: "{[select 1] []}",
		`http.request: {url: =trigger.name}`:           "{[ ] [O'Neil]}",
	} {
		inputs := evaluate(t, operation(t, step).(*plan.Action).Inputs).(*value.Record)
		same(t, step, inputs.Values()[0].(value.Template), want)
	}
}

func TestAFailedFormulaIsNamed(t *testing.T) {
	_, err := operation(t, "log: a ${trigger.id} b ${trigger.id / 0}").(*plan.Log).Message.Eval(event)
	if err == nil || !strings.HasSuffix(err.Error(), "(in trigger.id / 0)") {
		t.Errorf("got %v", err)
	}
}

func TestConstantsCostNothingToEvaluate(t *testing.T) {
	result := operation(t, "return: {a: [1, {b: text}]}").(*plan.Return).Result
	same(t, "allocations", testing.AllocsPerRun(10, func() { _, _ = result.Eval(event) }), 0)
}

func BenchmarkEval(b *testing.B) {
	result := operation(b, `return: {id: =trigger.id, name: =trigger.name, kind: order, note: "Order ${trigger.id}"}`).(*plan.Return).Result
	b.ReportAllocs()
	for b.Loop() {
		if _, err := result.Eval(event); err != nil {
			b.Fatal(err)
		}
	}
}

func TestPitfall57TextKeepsItsWrittenCharacters(t *testing.T) {
	for _, written := range []string{"0042", "1.10", "20310405", "NO", "12e3", "true"} {
		with := operation(t, "call: typed\n    with: {text: "+written+"}").(*plan.Call).With
		same(t, written, asJSON(t, evaluate(t, with)), `{"text":"`+written+`"}`)
	}
}
