package codepool_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/codepool"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/code"
	"github.com/tadka/tadka/shared/testenv"
	"github.com/tadka/tadka/shared/value"
)

var catalog = action.NewCatalog(code.Connector())

var location = action.CodeLocation{File: "functions/sample/recipe.yaml", Line: 10, IsLinePreserving: true}

func newPool(t testing.TB) *codepool.Pool {
	pool := codepool.New(t.TempDir())
	t.Cleanup(pool.Close)
	return pool
}

// runStep runs the action of language with inputs, to which it adds source.
func runStep(t testing.TB, pool *codepool.Pool, language, jobID, source string, inputs *value.Record) (output value.Value, log string, _ error) {
	zone, _ := value.Zone("America/New_York")
	call := &action.Call{JobID: jobID, Zone: zone, CodeRunner: pool, CodeLocation: location}
	output, err := catalog.Actions[language+".run"].Run(t.Context(), call, inputs.Clone().Set("source", value.String(source)))
	if errors.Is(err, codepool.ErrNoInterpreter) {
		testenv.Missing(t, language)
	}
	return output, call.Log, err
}

func TestResultsAndErrors(t *testing.T) {
	inputs, err := value.ParseJSON([]byte(`{"input": {"price": 19.90, "long": 12345678901234567890.123456789012, "rows": [
		{"id": 1, "due": "2027-03-01", "owner": {"name": "A"}, "amount": "7"}, {"id": 2, "due": null}, {"id": 3, "due": "2026-01-01", "amount": "12"}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	pool := newPool(t)
	for _, test := range []struct{ language, source, expected string }{
		{"python", "def main(x):\n    return {'sum': x['long'] + 1}", `{"sum":12345678901234567891.123456789012}`},
		{"python", "import datetime\ndef main(x):\n    return {'at': datetime.datetime(2027, 7, 1, 9)}", `{"at":"2027-07-01T09:00:00-04:00"}`},
		{"python", "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: tuple\ndef main(_):\n    return P((1, 0.5))", `{"x":[1,0.5]}`},
		{"python", "def main(x):\n    pass", `{}`},
		{"python", "def main(x):\n    return [1]", "must be a record"},
		{"python", "def main(x):\n    return {'a': {'b': object()}}", "a.b is invalid: Tadka has no value for the Python type object"},
		{"python", "def main(x):\n    return {1: 1, '1': 2}", "two of its keys are the same text"},
		{"python", "x = 1", "recipe.yaml:10: TypeError: the code must define the function main(input)"},
		{"python", "def main(x):\n    return input()", "recipe.yaml:11: EOFError"},
		{"python", "def main(x):\n\n    return (", "recipe.yaml:12: SyntaxError"},
		{"javascript", "exports.main = (x) => ({ text: String(x.long), isList: x.rows instanceof Array })", `{"text":"12345678901234567890.123456789012","isList":true}`},
		{"javascript", "exports.main = (x) => ({\n  sum: x.long + 1 })", "recipe.yaml:11: RangeError: a number would round the decimal"},
		{"javascript", "module.exports = { main: () => ({ id: 2 ** 53 }) }", "id is invalid: 9007199254740992 is too large to be exact"},
		{"javascript", "export const main = () => ({ day: Temporal.PlainDate.from('2027-01-31'), absent: undefined })", `{"day":"2027-01-31"}`},
		{"javascript", "exports.main = async () => ({ separator: (await import('node:path')).posix.sep })", `{"separator":"/"}`},
		{"javascript", "exports.main = () => new Promise(() => setTimeout(() => {\n  throw new Error('late') }))", "recipe.yaml:11: Error: late"},
		{"javascript", "exports.main = () => new Promise(() => {})", "a promise that never settles"},
		{"javascript", "exports.main = () => {\n\n  return ) }", "recipe.yaml:12: SyntaxError"},
		{"javascript", "export function main() {\n\n  return ) }", "recipe.yaml:12: SyntaxError"},
		{"ruby", "{ ids: input[:rows].where('due !=': nil, 'due >': '2027-01-01'.to_time).map { |row| row[:id] } }", `{"ids":[1]}`},
		{"ruby", "{ ids: input['rows'].where('amount >': 10).pluck(:id), rest: input[:rows].where.not('owner.name': ['A']).size }", `{"ids":[3],"rest":2}`},
		{"ruby", `{ a: workato.parse_json('{"a": [{"b": 1.10}]}').dig(:a, 0, :b).to_s, b: JSON.parse('[1]').to_json }`, `{"a":"1.1","b":"[1]"}`},
		{"ruby", "{ tests: [' '.present?, [0].present?, nil.is_not_true?, 'Yes'.is_true?] }", `{"tests":[false,true,true,true]}`},
		{"ruby", "row = input[:rows].first.merge(id: 9).select { |k, _| k == 'id' }\nrow[:id] += 1\nrow", `{"id":10}`},
		{"ruby", "LIMIT = 2\nclass Pair; end\ndef count = input[:rows].first(LIMIT).size\n{ count:, sum: input[:long] + 1 } # end", `{"count":2,"sum":12345678901234567891.123456789012}`},
		{"ruby", "{ leaked: [defined?(LIMIT), defined?(Pair), respond_to?(:count)] }", `{"leaked":[null,null,false]}`},
		{"ruby", "{ price: input.to_h[:price], json: [input[:price], Time.utc(2027, 1, 5, 10, 30, 0.5r), Time.utc(2027)].to_json }",
			`{"price":19.90,"json":"[19.9,\"2027-01-05T10:30:00.5Z\",\"2027-01-01T00:00:00Z\"]"}`},
		{"ruby", "{ days: ['13/02/2027', '02/02/2027', '2027-01-02'].map(&:to_date) }", `{"days":["2027-02-13","2027-02-02","2027-01-02"]}`},
		{"ruby", "'01/02/2027'.to_time", "could be read in more than one way"},
		{"ruby", "{ third: 1r / 3 }", "third is invalid: Tadka has no value for the Ruby class Rational"},
		{"ruby", "a = 1\n\nb = )", "recipe.yaml:12: SyntaxError"},
		{"ruby", "\nexit", "recipe.yaml:11: SystemExit"},
	} {
		t.Run(test.language, func(t *testing.T) {
			output, log, err := runStep(t, pool, test.language, "job", test.source, inputs.(*value.Record))
			actual, _ := value.Text(output)
			if actual != test.expected && (err == nil || !strings.Contains(err.Error(), test.expected)) {
				t.Errorf("%s\ngave %s and the error %v, expected %s\n%s", test.source, actual, err, test.expected, log)
			}
		})
	}
}

func TestLongLogKeepsItsStartAndItsEnd(t *testing.T) {
	_, log, err := runStep(t, newPool(t), "python", "job", "def main(_):\n    print('first', 'x' * 1_000_000, 'last', end='')", nil)
	if err != nil || len(log) > 17<<10 || !strings.HasPrefix(log, "first") || !strings.HasSuffix(log, "last") {
		t.Errorf("the log has %d bytes and starts with %.20q, and the error is %v", len(log), log, err)
	}
}

func TestSyntaxCheckRunsNoCode(t *testing.T) {
	pool := newPool(t)
	for language, source := range map[string]string{"python": "print(1)", "javascript": "console.log(1)", "ruby": "BEGIN { puts 1 }"} {
		request := code.GetLanguage(language).NewRequest(source, location)
		request.IsSyntaxCheck = true
		response, err := pool.RunCode(t.Context(), request)
		if errors.Is(err, codepool.ErrNoInterpreter) {
			testenv.Missing(t, language)
		}
		if err != nil || response.Exception != nil || response.Log != "" {
			t.Errorf("%s: the response is %+v, and the error %v", language, response, err)
		}
	}
}

func TestMissingInterpreterIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := newPool(t).RunCode(t.Context(), code.GetLanguage("javascript").NewRequest("", location))
	if err == nil || !strings.Contains(err.Error(), "needs the program node") {
		t.Errorf("the error is %v", err)
	}
}

var echoSources = map[string]string{"python": "def main(input):\n    return input", "javascript": "exports.main = (input) => input", "ruby": "input"}

func BenchmarkTrivialStep(b *testing.B) {
	for language, source := range echoSources {
		for name, jobCount := range map[string]int{"one job": 1, "a job for each run": 1 << 30} {
			b.Run(language+"/"+name, func(b *testing.B) {
				pool := newPool(b)
				runEcho := func(index int) {
					_, _, err := runStep(b, pool, language, fmt.Sprint(index%jobCount), source, nil)
					if err != nil {
						b.Fatal(err)
					}
				}
				runEcho(0)
				runEcho(1)
				time.Sleep(time.Second) // the spare process starts
				for index := 2; b.Loop(); index++ {
					runEcho(index)
				}
			})
		}
	}
}

func BenchmarkRecords(b *testing.B) {
	for language, source := range echoSources {
		for _, rowCount := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(language, "/", rowCount), func(b *testing.B) {
				pool, rows := newPool(b), make(value.List, rowCount)
				for index := range rows {
					price, _ := value.ParseNumber(fmt.Sprint(index, ".25"))
					rows[index] = value.NewRecord().Set("id", value.Int(index)).Set("name", value.String("row")).Set("price", price).Set("day", value.DateOf(time.Now()))
				}
				for b.Loop() {
					_, _, err := runStep(b, pool, language, "job", source, value.NewRecord().Set("input", value.NewRecord().Set("rows", rows)))
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
