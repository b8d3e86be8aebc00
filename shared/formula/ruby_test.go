package formula

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/testenv"
	"github.com/tadka/tadka/shared/value"
)

var (
	rubySeed        = flag.Uint64("ruby-seed", 1, "seed of the formulas that are compared with Ruby")
	rubySampleCount = flag.Int("ruby-samples", 8, "formulas to draw from each template")
)

// rubyDriver evaluates the [zone, source] pairs on its input. It prints each result as the tokens of tokenizeValue.
const rubyDriver = `
%w[active_support/all active_support/testing/time_helpers base64 csv digest erb json openssl securerandom yaml].each { require _1 }
extend ActiveSupport::Testing::TimeHelpers
travel_to Time.utc(2027, 1, 31, 9, 30)
def now = Time.zone.now
def today = Time.zone.today
def tokenize(v)
  case v
  when nil, true, false then [v.inspect]
  when ActiveSupport::Duration then tokenize(v.value.to_r)
  when Integer then ["integer #{v}"]
  when Rational then tokenize(v.denominator == 1 ? v.to_i : v.to_f)
  when Numeric then ["decimal #{v.to_f}"]
  when String, Symbol then v.to_s.dup.force_encoding("UTF-8").then { [_1.valid_encoding? ? "text #{_1}" : "binary #{_1.unpack1("H*")}"] }
  when Time, DateTime then [v.strftime("datetime %FT%T.%6N%:z")]
  when Date then ["date #{v.iso8601}"]
  when Hash then ["{", *v.flat_map { |key, field| tokenize(key.to_s) + tokenize(field) }, "}"]
  when Enumerable then ["[", *v.to_a.flat_map { tokenize(_1) }, "]"]
  else ["object #{v.class}"]
  end
end
def evaluate(source) = eval(source)
results = JSON.parse(STDIN.read).map do |zone, source|
  Time.zone = zone
  {tokens: tokenize(evaluate(source))}
rescue StandardError => error
  {error: "#{error.class}: #{error.message.scrub[0, 100]}"}
end
puts JSON.generate(results)
`

// evaluation is the result of one formula: tokens, or an error message.
type evaluation struct {
	Tokens []string `json:"tokens"`
	Error  string   `json:"error"`
}

func (e evaluation) String() string { return fmt.Sprintf("%q %s", e.Tokens, e.Error) }

// agreesWith compares decimals to 12 digits, since Ruby's are binary, and all other tokens exactly. Any two errors agree.
func (e evaluation) agreesWith(other evaluation) bool {
	return slices.EqualFunc(e.Tokens, other.Tokens, func(a, b string) bool {
		x, errA := strconv.ParseFloat(strings.TrimPrefix(a, "decimal "), 64)
		y, errB := strconv.ParseFloat(strings.TrimPrefix(b, "decimal "), 64)
		return a == b || errA == nil && errB == nil && math.Abs(x-y) <= 1e-12*math.Abs(x)
	})
}

// comparisonCase is a formula, the Ruby source that must give its result, and the project's zone.
type comparisonCase struct {
	source, rubySource, zone string
	template                 string
}

func evaluateInRuby(t *testing.T, cases []comparisonCase) (results []evaluation) {
	t.Helper()
	if exec.CommandContext(t.Context(), "ruby", "-r", "active_support", "-e", "0").Run() != nil {
		testenv.Missing(t, "Ruby with Active Support")
	}
	pairs := make([][2]string, len(cases))
	for index, c := range cases {
		pairs[index] = [2]string{c.zone, c.rubySource}
	}
	input, err := json.Marshal(pairs)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "ruby", "-W0", "-e", rubyDriver)
	command.Env, command.Stdin, command.Stderr = append(os.Environ(), "TZ=UTC", "LC_ALL=C.UTF-8"), bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	err = json.Unmarshal(output, &results)
	if err != nil || len(results) != len(cases) {
		t.Fatalf("Ruby gave %d results, expected %d: %v", len(results), len(cases), err)
	}
	return results
}

func evaluateInTadka(t *testing.T, c comparisonCase) evaluation {
	t.Helper()
	zone, err := value.Zone(c.zone)
	if err != nil {
		t.Fatal(err)
	}
	env := newEnv()
	env.At = env.At.In(zone)
	f, err := Parse(c.source)
	if err != nil {
		return evaluation{Error: err.Error()}
	}
	result, err := f.Eval(env)
	if err != nil {
		return evaluation{Error: err.Error()}
	}
	return evaluation{Tokens: tokenizeValue(result)}
}

func tokenizeValue(v value.Value) (tokens []string) {
	switch v := v.(type) {
	case nil:
		return []string{"nil"}
	case value.Bool:
		return []string{raw(v)}
	case value.String, value.Bytes:
		if utf8.ValidString(raw(v)) {
			return []string{"text " + raw(v)}
		}
		return []string{"binary " + hex.EncodeToString([]byte(raw(v)))}
	case value.Time:
		return []string{v.Format("datetime 2006-01-02T15:04:05.000000-07:00")}
	case value.List:
		for _, item := range v {
			tokens = append(tokens, tokenizeValue(item)...)
		}
		return slices.Concat([]string{"["}, tokens, []string{"]"})
	case *value.Record:
		for name, field := range v.All() {
			tokens = slices.Concat(tokens, []string{"text " + name}, tokenizeValue(field))
		}
		return slices.Concat([]string{"{"}, tokens, []string{"}"})
	}
	return []string{string(v.Kind()) + " " + raw(v)}
}

var (
	placeholderSyntax = regexp.MustCompile(`\$([a-z_]+)\d?`)
	choiceSyntax      = regexp.MustCompile(`«([^»]*)»`)
)

// noCounterpart stands for the Ruby source of a formula that Ruby cannot express.
const noCounterpart = "none"

// generateCases expands testdata/templates.txt, whose header describes its syntax.
func generateCases(t *testing.T) (cases []comparisonCase) {
	t.Helper()
	data, err := os.ReadFile("testdata/templates.txt")
	if err != nil {
		t.Fatal(err)
	}
	random, pools, zone, isGenerated := rand.New(rand.NewPCG(*rubySeed, 0)), map[string][]string{}, "UTC", map[string]bool{}
	for line := range strings.SplitSeq(string(data), "\n") {
		name, members, isPool := strings.Cut(line, " := ")
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case name == "zone":
			zone = members
		case isPool:
			pools[name] = append(pools[name], strings.Split(members, " ¦ ")...)
		default:
			for _, template := range expandChoices(line) {
				for range *rubySampleCount {
					text := fillPlaceholders(t, template, pools, random)
					source, rubySource, hasRubySource := strings.Cut(text, " ⇒ ")
					if !hasRubySource {
						rubySource = source
					}
					if !isGenerated[zone+source] {
						isGenerated[zone+source], cases = true, append(cases, comparisonCase{source, rubySource, zone, template})
					}
				}
			}
		}
	}
	return cases
}

// expandChoices returns one template for each word of «a b c». Several choices in a line advance together.
func expandChoices(line string) (templates []string) {
	first := choiceSyntax.FindStringSubmatch(line)
	if first == nil {
		return []string{line}
	}
	for index := range strings.Fields(first[1]) {
		templates = append(templates, choiceSyntax.ReplaceAllStringFunc(line, func(choice string) string {
			return strings.Fields(strings.Trim(choice, "«»"))[index]
		}))
	}
	return templates
}

func fillPlaceholders(t *testing.T, template string, pools map[string][]string, random *rand.Rand) string {
	t.Helper()
	drawn := map[string]string{}
	return placeholderSyntax.ReplaceAllStringFunc(template, func(placeholder string) string {
		pool := pools[placeholderSyntax.FindStringSubmatch(placeholder)[1]]
		if pool == nil {
			t.Fatalf("%s has no pool in %s", placeholder, template)
		}
		if drawn[placeholder] == "" {
			drawn[placeholder] = fillPlaceholders(t, oneOf(random, pool), pools, random)
		}
		return drawn[placeholder]
	})
}

// traceCalls calls record with the receiver kinds and name of each method that runs, until the test ends.
// It returns all such names.
func traceCalls(t *testing.T, record func(name string)) (names []string) {
	t.Helper()
	isTraced := map[*method]bool{}
	for _, index := range []map[string][]*method{library().methods, library().functions} {
		for name, methods := range index {
			for _, m := range methods {
				names = append(names, m.receiver+"."+name)
				if isTraced[m] {
					continue
				}
				run := m.run
				isTraced[m], m.run = true, func(c call) value.Value {
					record(m.receiver + "." + c.node.name)
					return run(c)
				}
				t.Cleanup(func() { m.run = run })
			}
		}
	}
	slices.Sort(names)
	return names
}

func TestEveryMethodHasAGeneratedFormula(t *testing.T) {
	var calledNames []string
	names := traceCalls(t, func(name string) { calledNames = append(calledNames, name) })
	isCovered, isCompared, hasResult := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, c := range generateCases(t) {
		calledNames = nil
		succeeded := evaluateInTadka(t, c).Error == ""
		if strings.HasPrefix(c.source, "html(") { // the parser replaces this call with a node of its own
			calledNames = append(calledNames, ".html")
		}
		hasResult[c.template] = hasResult[c.template] || succeeded
		for _, name := range calledNames {
			isCovered[name] = isCovered[name] || succeeded
			isCompared[name] = isCompared[name] || succeeded && c.rubySource != noCounterpart
		}
	}
	for template, succeeded := range hasResult {
		if !succeeded {
			t.Errorf("every formula of the template %s fails", template)
		}
	}
	for _, name := range names {
		if !isCovered[name] {
			t.Errorf("no formula of testdata/templates.txt calls %s successfully", name)
		}
	}
	uncompared := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isCompared[name] })
	t.Logf("%d methods and functions, of which %d have no counterpart in Ruby: %v", len(names), len(uncompared), uncompared)
}

func TestGeneratedFormulasAgreeWithRuby(t *testing.T) {
	cases := slices.DeleteFunc(generateCases(t), func(c comparisonCase) bool { return c.rubySource == noCounterpart })
	valueCount, errorCount, mismatchCounts := 0, 0, map[string]int{}
	for index, expected := range evaluateInRuby(t, cases) {
		switch c, actual := cases[index], evaluateInTadka(t, cases[index]); {
		case !actual.agreesWith(expected):
			mismatchCounts[c.template]++
			if mismatchCounts[c.template] <= 3 {
				t.Errorf("%s in %s\nTadka: %v\nRuby:  %v", c.source, c.zone, actual, expected)
			}
		case actual.Error != "":
			errorCount++
		default:
			valueCount++
		}
	}
	t.Logf("of %d formulas, %d give the same value and %d fail in both", len(cases), valueCount, errorCount)
	if valueCount < 1000 {
		t.Errorf("%d formulas give the same value, expected at least 1000", valueCount)
	}
}

// TestRubyMethodAgreesOrFails calls every method that Ruby has on a sample value, with no argument.
func TestRubyMethodAgreesOrFails(t *testing.T) {
	receivers := []string{`{"b" => 1, "a" => 2}`, `[2, 1]`, `"Ab c"`, `7`, `2.5`, `nil`, `true`}
	var queries, cases []comparisonCase
	for _, receiver := range receivers {
		queries = append(queries, comparisonCase{rubySource: receiver + ".methods.grep(/\\A[a-z_]\\w*\\??\\z/)", zone: "UTC"})
	}
	// These are random, or the manual describes their difference.
	skippedNames := strings.Fields("sample shuffle to_csv to_xml html_safe")
	for index, methods := range evaluateInRuby(t, queries) {
		for _, token := range methods.Tokens {
			name, isName := strings.CutPrefix(token, "text ")
			source := receivers[index] + "." + name
			c := comparisonCase{source: source, rubySource: source, zone: "UTC"}
			if isName && !slices.Contains(skippedNames, name) && evaluateInTadka(t, c).Error == "" {
				cases = append(cases, c)
			}
		}
	}
	for index, expected := range evaluateInRuby(t, cases) {
		actual := evaluateInTadka(t, cases[index])
		if !actual.agreesWith(expected) {
			t.Errorf("%s\nTadka: %v\nRuby:  %v", cases[index].source, actual, expected)
		}
	}
	if len(cases) < 200 {
		t.Errorf("%d methods gave a result, expected at least 200", len(cases))
	}
}

// differenceRow matches a row of the manual's table of differences: a formula, its result in Ruby and its result here.
var differenceRow = regexp.MustCompile("(?m)^\\|.* \\| `([^`]+)` \\| (?:`([^`]+)`|An error) \\| (?:`([^`]+)`|An error) \\|$")

func TestManualListsRealDifferences(t *testing.T) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Where we differ from Ruby\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := differenceRow.FindAllStringSubmatch(section, -1)
	if len(rows) != strings.Count(section, "\n| ")-1 {
		t.Fatalf("%d rows of the table have the expected syntax, of %d", len(rows), strings.Count(section, "\n| ")-1)
	}
	var cases []comparisonCase
	for _, row := range rows {
		for _, cell := range row[1:] {
			source := strings.ReplaceAll(cell, `\|`, "|")
			if source == "" {
				source = "1 / 0"
			}
			cases = append(cases, comparisonCase{source: source, rubySource: source, zone: "UTC"})
		}
	}
	results := evaluateInRuby(t, cases)
	for index := 0; index < len(cases); index += 3 {
		inRuby, inTadka := results[index], evaluateInTadka(t, cases[index])
		if !inRuby.agreesWith(results[index+1]) || !inTadka.agreesWith(evaluateInTadka(t, cases[index+2])) || inRuby.agreesWith(inTadka) {
			t.Errorf("the manual is wrong about %s\nTadka: %v\nRuby:  %v", cases[index].source, inTadka, inRuby)
		}
	}
}
