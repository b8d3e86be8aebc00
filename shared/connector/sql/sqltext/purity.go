package sqltext

import (
	_ "embed"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

//go:embed pure_names.txt
var pureNamesText string

// pureNames are the names that may precede a parenthesis in SQL without side effects.
var pureNames = parseNames(pureNamesText)

func parseNames(text string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(text) {
		content, _, _ := strings.Cut(line, "#")
		for name := range strings.FieldsSeq(content) {
			names[name] = true
		}
	}
	return names
}

const identifierPattern = `[\w$#@\x{80}-\x{10FFFF}]+`

var (
	// dialectSyntax matches syntax on which the dialects disagree about where a string or
	// comment ends: # comments, backticks, brackets, dollar and q quotes, backslash
	// escapes, executable and nested comments, and -- without a space or ended by a bare CR.
	dialectSyntax = regexp.MustCompile("(?is)[#`\\[$\\\\]|q'|/\\*m?!|/\\*.*/\\*|--\\S|\r[^\n]")
	// sideEffects matches keywords that `writes` omits. SQL Server needs no semicolon between statements.
	sideEffects = regexp.MustCompile(`\b(exec|execute|create|alter|drop|grant|revoke|deny|dbcc|truncate\s+table|next\s+value\s+for)\b|:=`)
	// nonCalls matches a name and a parenthesis that are not a call: an alias or type after AS
	// or ::, the column list of a common table expression, SQL Server's APPLY and Oracle's outer join operator.
	nonCalls = regexp.MustCompile(`(\bas\s+|::\s*)` + identifierPattern + `\s*\(` +
		`|` + identifierPattern + `\s*\([\w\s,?]*\)\s*as\s*((not\s+)?materialized\s*)?\(\s*(select|values|with)\b` +
		`|\b(cross|outer)\s+apply\s*\(|\(\s*\+\s*\)`)
	// calls captures a possibly qualified or quoted name that precedes a parenthesis.
	calls = regexp.MustCompile(`(\.\s*)?(` + identifierPattern + "|[?\"`\\]])\\s*\\(")
	// catalogPrefix qualifies PostgreSQL's built-in functions.
	catalogPrefix = regexp.MustCompile(`\bpg_catalog\s*\.`)
)

// IsPureQuery reports whether input is one query that has no keyword that writes
// and calls only built-in functions without side effects.
func IsPureQuery(input value.Value) bool { return Reads(input) && IsPureExpression(input) }

// IsPureExpression is IsPureQuery for a fragment, such as a condition. A nil input is pure.
// It does not know the dialect, so text that some dialect could read as code counts as code.
func IsPureExpression(input value.Value) bool {
	source := JoinSource(input)
	return isPureCode(Code(input)) && (!dialectSyntax.MatchString(source) || isPureCode(source))
}

func isPureCode(code string) bool {
	code = strings.ToLower(code)
	if writes.MatchString(code) || sideEffects.MatchString(code) {
		return false
	}
	code = nonCalls.ReplaceAllString(catalogPrefix.ReplaceAllString(code, " "), " as (")
	for _, call := range calls.FindAllStringSubmatch(code, -1) {
		isQualified, name := call[1] != "", call[2]
		if isQualified || !pureNames[name] {
			return false
		}
	}
	return true
}
