package workato

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// codeLanguage describes one of Workato's connectors for snippets.
type codeLanguage struct {
	action, extension string
	// receivesJSON says that Workato passes the input as JSON, in which a date is text.
	receivesJSON bool
	// effects matches code that may reach outside itself.
	effects *regexp.Regexp
	// imports finds the modules that code loads, and packages has the package of each that Workato provides.
	imports  *regexp.Regexp
	packages map[string]string
	// manifestName is the file beside the recipe that lists packages, which formatManifest writes.
	manifestName   string
	formatManifest func(packageNames []string) string
}

var (
	rubyLanguage   = codeLanguage{action: "ruby.run", extension: ".rb", effects: regexp.MustCompile("Net::|open-uri|Socket|\\bFile\\.|\\bIO\\.|\\bsystem\\b|%x|`")}
	pythonLanguage = codeLanguage{
		action: "python.run", extension: ".py", receivesJSON: true,
		effects: regexp.MustCompile(`\b(requests|urllib3|urlopen|http\.client|socket|smtplib|ftplib|subprocess)\b|\bos\.system\b`),
		imports: regexp.MustCompile(`(?m)^\s*(?:import|from)\s+([\w., ]+)`),
		packages: map[string]string{
			"pandas": "pandas", "numpy": "numpy", "requests": "requests", "pytz": "pytz", "lxml": "lxml", "openpyxl": "openpyxl", "xlrd": "xlrd",
			"bs4": "beautifulsoup4", "dateutil": "python-dateutil", "yaml": "PyYAML", "docx": "python-docx", "pypdf": "pypdf", "chardet": "chardet",
		},
		manifestName: "requirements.txt", formatManifest: func(packageNames []string) string { return strings.Join(packageNames, "\n") + "\n" },
	}
	javaScriptLanguage = codeLanguage{
		action: "javascript.run", extension: ".js", receivesJSON: true,
		effects:      regexp.MustCompile(`\bfetch\b|require\(\s*['"](node:)?(https?|net|child_process)['"]`),
		imports:      regexp.MustCompile(`require\(\s*['"]([\w-]+)`),
		packages:     map[string]string{"lodash": `"lodash": "^4"`, "node-fetch": `"node-fetch": "^2"`}, // later versions of node-fetch cannot be required
		manifestName: "package.json", formatManifest: func(entries []string) string {
			return "{\n  \"private\": true,\n  \"dependencies\": {\n    " + strings.Join(entries, ",\n    ") + "\n  }\n}\n"
		},
	}
)

func init() {
	registerProvider("workato_custom_code", provider{actions: map[string]actionTranslator{"invoke_custom_ruby_code": rubyLanguage.translate}})
	registerProvider("py_eval", provider{actions: map[string]actionTranslator{"invoke_custom_py_code": pythonLanguage.translate}})
	registerProvider("js_eval", provider{actions: map[string]actionTranslator{"invoke_custom_js_code": javaScriptLanguage.translate}})
}

// maxInlineLines is the length above which code goes in a file beside the recipe.
const maxInlineLines = 20

func (language codeLanguage) translate(t *translation, s *step) []*node {
	s.takeInput("name")
	code := strings.TrimRight(strings.ReplaceAll(s.takeInput("code").text(), "\r\n", "\n"), " \t\n") + "\n"
	if strings.TrimSpace(code) == "" || pillPattern.MatchString(code) {
		return t.markTodo("its code is empty or has a datapill; pass data through input")
	}
	inputs := mapping("source", code)
	if strings.Count(code, "\n") > maxInlineLines || len(code) > maxInlineLines*200 {
		fileName := t.getID(s) + language.extension
		t.sourceFiles[fileName], inputs = code, mapping("file", "./"+fileName)
	}
	language.addManifest(t)
	// The output is not declared, since Workato neither requires a field nor rejects another.
	steps := t.buildAction(language.action, put(inputs, "input", omitEmpty(t.node(language.translateInput(t, s.takeInput("code_input")))), "pure", !language.effects.MatchString(code)))
	declared := cmp.Or(s.schema.at("output"), parseSchema(s.takeInput("code_output_schema_json")))
	s.output = func(path []string, _ bool) valuePath {
		if len(path) == 0 || path[0] != "output" {
			return t.reportMissingOutput(path)
		}
		at := asConverted(path[1:], declared.at(path[1:]...))
		at.schema = declared.at(path[1:]...)
		return at
	}
	return steps
}

// translateInput converts each value to its declared type, except that only a scalar becomes text.
func (language codeLanguage) translateInput(t *translation, codeInput data) expr {
	schema := parseSchema(codeInput.get("schema"))
	input := t.fields(codeInput.get("data"), shape{schema: schema, wire: true})
	for index, each := range input.entries {
		isFormula, declaredKind := strings.HasPrefix(codeInput.get("data", each.name).text(), "="), schema.at(each.name).typ()
		if isTime(each.value.kind) && language.receivesJSON || declaredKind == kindString && typeNames[each.value.kind] != "" && !isFormula {
			input.entries[index].value = each.value.as(kindString)
		} else if each.value.kind == kindNumber && language.action == pythonLanguage.action {
			t.addNote("the input %s arrives as a Decimal and not a float", each.name)
		}
	}
	return input
}

// addManifest lists the packages that all of the recipe's code in this language loads.
func (language codeLanguage) addManifest(t *translation) {
	var packageNames []string
	for _, s := range t.all {
		if s.provider != t.current.provider || s.disabled || language.imports == nil {
			continue
		}
		for _, statement := range language.imports.FindAllStringSubmatch(s.get("input", "code").text(), -1) {
			for module := range strings.FieldsFuncSeq(statement[1], func(character rune) bool { return strings.ContainsRune("., ", character) }) {
				if name := language.packages[module]; name != "" {
					packageNames = append(packageNames, name)
				}
			}
		}
	}
	if len(packageNames) > 0 {
		slices.Sort(packageNames)
		t.sourceFiles[language.manifestName] = language.formatManifest(slices.Compact(packageNames))
		t.needs["packages of "+language.manifestName] = true
	}
}
