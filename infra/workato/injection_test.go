package workato_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/workato"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// injectionTarget is a step with one input that has a language of its own.
type injectionTarget struct {
	// step has TEXT in place of the input. The input is head, any number of clauses and tail, with § for each datapill.
	step, head, tail string
	clauses          []string
	// describe returns the structure of what the step sends, and the values in it.
	describe func(inputs *value.Record) (structure string, values []string, err error)
	// isBound says that a formula which does more than join text makes the step a todo.
	isBound bool
}

var soqlClauses = []string{" AND Name = '§'", " OR Name LIKE 'a§%'", " AND Total > §", " AND Id IN ('§', 'x')", " AND (Type != '§-§')"}

var injectionTargets = []injectionTarget{
	{step: `"salesforce.search_sobjects_soql a","input":{"sobject_name":"Lead","query":TEXT}`, head: "Id != null", clauses: soqlClauses, describe: describeSOQL},
	{step: `"salesforce.search_sobjects a","input":{"sobject_name":"Lead","Email":"=@(t.parameters.other)","query":TEXT}`, head: "Id != null", clauses: soqlClauses, describe: describeSOQL},
	{step: `"salesforce.search_sobjects_soql_v2 a","input":{"query":TEXT}`, head: "SELECT Id FROM Lead WHERE Id != null", clauses: soqlClauses, describe: describeSOQL},
	{step: `"salesforce.search_sobjects_soql_bulk_csv_v2 a","input":{"query":TEXT}`, head: "SELECT Id FROM Lead WHERE Id != null", clauses: soqlClauses, describe: describeSOQL},
	{step: `"salesforce.__adhoc_http_action a","input":{"verb":"get","path":"/query","input":{"data":{"q":TEXT}}}`, head: "SELECT Id FROM Lead WHERE Id != null", clauses: soqlClauses, describe: describeSOQL},
	{step: `"postgresql.search_rows_sql a","input":{"sql":TEXT}`, head: "select id from leads where id > 0", clauses: soqlClauses, describe: describeSQL, isBound: true},
	{step: `"rest.make_request_v2 a","input":{"request":{"url":TEXT}}`, head: "https://example.com/v1", tail: "?q=§&b=2", clauses: []string{"/§/x", "/a-§", "/§.json"}, describe: describeURL},
	{step: `"rest.make_request_v2 a","input":{"request":{"url":TEXT}}`, head: "https://example.com/v1?a=1", clauses: []string{"&b=§", "&c=x§y"}, describe: describeURL},
	{
		step: `"rest.make_request_v2 a","input":{"request":{"method":"POST","url":"https://example.com","body":TEXT}}`, head: `[{"a": 1}`, tail: "]",
		clauses: []string{`, {"name": "§"}`, `, "a \" §: §"`, `, {"n": §, "list": [1, §]}`}, describe: describeJSON,
	},
}

// hostileFragments are joined at random into a datapill's value.
var hostileFragments = []string{
	"'", `"`, `\`, `\'`, "''", " OR ", "1=1", "--", "/*", ")", "(", ",", "','", ";", "\n", "\t", "/", "..", ".", "?", "&x=", "#", "%2F", "@", "}", "{", "]", ":", "${a}", "#{a}", "é",
}

var soqlToken = regexp.MustCompile(`(?s)'(?:[^'\\\n]|\\.)*'|\w+|\S`)

func describeSOQL(inputs *value.Record) (structure string, values []string, err error) {
	soql := web.TextAt(inputs, "query.q") + web.TextAt(inputs, "statement")
	if template, isTemplate := inputs.Get("soql").(value.Template); isTemplate {
		soql, err = web.RenderQuery("soql", template, formula.FormatSOQLLiteral)
	}
	unescaper := strings.NewReplacer(`\\`, `\`, `\'`, "'", `\"`, `"`, `\n`, "\n", `\t`, "\t")
	for _, token := range soqlToken.FindAllString(soql, -1) {
		if len(token) > 1 && token[0] == '\'' {
			token, values = "STRING", append(values, unescaper.Replace(token[1:len(token)-1]))
		}
		structure += token + " "
	}
	return structure, values, err
}

func describeSQL(inputs *value.Record) (structure string, values []string, _ error) {
	template, _ := inputs.Get("sql").(value.Template)
	for _, bound := range template.Values {
		text, _ := bound.(value.String)
		values = append(values, string(text))
	}
	return strings.Join(template.Text, "?"), values, nil
}

func describeURL(inputs *value.Record) (structure string, values []string, _ error) {
	template, _ := inputs.Get("url").(value.Template)
	address, err := web.RenderURL(template)
	if err != nil {
		return "", nil, err
	}
	parsed, err := web.ParseURL(address)
	if err != nil {
		return "", nil, err
	}
	normalized := parsed.ResolveReference(&url.URL{Path: parsed.Path, RawPath: parsed.RawPath})
	structure = fmt.Sprintf("%s, %d segments, fragment %q", parsed.Host, strings.Count(normalized.EscapedPath(), "/"), parsed.Fragment)
	values = []string{parsed.Path}
	for pair := range strings.SplitSeq(parsed.RawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		structure, values = structure+", "+name, append(values, parsed.Query()[name]...)
	}
	return structure, values, nil
}

func describeJSON(inputs *value.Record) (structure string, values []string, _ error) {
	body := web.TextAt(inputs, "body")
	if !json.Valid([]byte(body)) {
		return "invalid JSON: " + body, nil, nil
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	for {
		token, err := decoder.Token()
		if err != nil {
			return structure, values, nil
		}
		if text, isString := token.(string); isString {
			token, values = "STRING", append(values, text)
		}
		structure += fmt.Sprint(token, " ")
	}
}

// writeInput spells pieces, in which § is a datapill, in one of the ways that authors build text.
func writeInput(pieces []string, style int) string {
	pill := strings.ReplaceAll(expand("@(t.parameters.data)"), `\"`, `"`)
	interpolate := func(piece string) string { return strings.ReplaceAll(asJSON(piece), "§", "#{"+pill+"}") }
	add := func(piece string) string { return strings.ReplaceAll(asJSON(piece), "§", `" + `+pill+` + "`) }
	if style == 0 {
		return strings.ReplaceAll(strings.Join(pieces, ""), "§", "#{"+pill+"}")
	}
	operands := make([]string, len(pieces))
	for index, piece := range pieces {
		operands[index] = []string{interpolate(piece), add(piece)}[(style+index)%2]
		if style == 3 && index > 0 {
			operands[index] = fmt.Sprintf(`(%s.nil? ? "" : %s)`, pill, operands[index])
		}
	}
	code := strings.NewReplacer(`\u0026`, "&", `\u003e`, ">").Replace(strings.Join(operands, " + "))
	switch style {
	case 4:
		return "=[" + code + ", nil].compact.join('')"
	case 5:
		return fmt.Sprintf("=if %s.nil?\n  ''\nelse\n  %s\nend", pill, code)
	}
	return "=" + code
}

// evaluateInputs runs the assignments and conditions that precede a recipe's first action, and returns that action's inputs.
func evaluateInputs(p *plan.Plan, data string) (*value.Record, error) {
	variables := value.NewRecord()
	environment := formula.Fixed{At: time.Unix(0, 0), Names: value.NewRecord().Set("vars", variables).
		Set("trigger", value.NewRecord().Set("data", value.String(data)).Set("other", value.String("other")))}
	for _, step := range p.Steps {
		switch operation := step.Do.(type) {
		case *plan.Assign:
			assigned, err := operation.Entries[0].Value.Eval(environment)
			if err != nil {
				return nil, err
			}
			variables.Set(operation.Entries[0].Name, assigned)
		case *plan.Action:
			inputs, err := operation.Inputs.Eval(environment)
			record, _ := inputs.(*value.Record)
			return record, err
		}
	}
	return nil, fmt.Errorf("%s has no action", p.Name)
}

func TestDatapillValuesNeverChangeStructure(t *testing.T) {
	const recipesPerTarget, styleCount, valuesPerRecipe = 24, 6, 25
	random, export, targets := rand.New(rand.NewPCG(22, 1)), t.TempDir(), map[string]injectionTarget{}
	for targetIndex, target := range injectionTargets {
		for index := range recipesPerTarget {
			pieces, style, variable := []string{target.head}, index%styleCount, ""
			for range 1 + random.IntN(3) {
				pieces = append(pieces, target.clauses[random.IntN(len(target.clauses))])
			}
			if target.isBound {
				style %= 3
			}
			input := asJSON(writeInput(append(pieces, target.tail), style))
			if index >= recipesPerTarget/2 && !target.isBound {
				variable = `{"do":"workato_variable.declare_variable v","input":{"variables":{"schema":"%(text)","data":{"text":INPUT}}}},`
			}
			source := expand(`{"code":{"on":"workato_recipe_function.execute t","input":{"parameters_schema_json":"%(data other)"},"block":[` + variable + `{"do":` + target.step + `}]}}`)
			if variable != "" {
				source = strings.Replace(source, "TEXT", expand(`"#{@(v.text)}"`), 1)
			}
			name := fmt.Sprintf("r%d-%d", targetIndex, index)
			write(t, export, name+".recipe.json", strings.NewReplacer("TEXT", input, "INPUT", input).Replace(source))
			targets[name] = target
		}
	}
	imported := translate(t, export)
	project, _ := recipe.Load(toFS(imported), "", host.Catalog())
	sentCount := 0
	for _, each := range imported.Report.Recipes {
		source := imported.Files[recipe.File(each.Name)]
		if each.Status != workato.StatusReady || strings.Contains(string(source), "pill_type") {
			t.Errorf("%s is %s, expected ready and with no datapill's source:\n%s", each.Name, each.Status, source)
			continue
		}
		send := func(data string) (string, []string, error) {
			inputs, err := evaluateInputs(project.Plans[each.Name], data)
			if err != nil {
				return "", nil, err
			}
			return targets[each.Name].describe(inputs)
		}
		expected, _, err := send("plain")
		must(t, err)
		for range valuesPerRecipe {
			data := ""
			for range 1 + random.IntN(4) {
				data += hostileFragments[random.IntN(len(hostileFragments))]
			}
			// Outside quotes, a value that is one literal stands for that literal.
			if json.Valid([]byte(data)) || strings.HasPrefix(strings.TrimSpace(data), "'") && strings.HasSuffix(strings.TrimSpace(data), "'") {
				data += "x"
			}
			structure, values, err := send(data)
			if err != nil && (data == "." || data == "..") {
				continue
			}
			sentCount++
			if err != nil || structure != expected || !slices.ContainsFunc(values, func(sent string) bool { return strings.Contains(sent, data) }) {
				t.Errorf("%s with %q sends %s with %q (error: %v), expected %s\n%s", each.Name, data, structure, values, err, expected, source)
				break
			}
		}
	}
	t.Logf("%d recipes sent %d values", len(targets), sentCount)
}
