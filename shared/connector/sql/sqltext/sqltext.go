// Package sqltext turns SQL with interpolated values into a statement and its parameters.
package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// Binder is a database's way to take values.
type Binder interface {
	// Bind returns what stands for v in the statement, given the text since the previous value.
	Bind(before string, v value.Value) (string, error)
	// Empty returns what replaces "in (" or "not in (" when the list has no items.
	Empty(not bool) string
}

// ListLimiter is a Binder whose database limits the expressions after `in`. A longer list becomes a query.
type ListLimiter interface {
	IsListTooLong(itemCount int) bool
}

var (
	opensList       = regexp.MustCompile(`(?i)\b(not\s+)?in\s*(\(\s*)?$`)
	passiveText     = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/`)
	beginsRead      = regexp.MustCompile(`(?i)^[\s(]*(select|with|values|show|describe|explain)\b`)
	writes          = regexp.MustCompile(`(?i)\b(insert|update|delete|merge|into|nextval|setval)\b|` + nextStatement.String())
	beginsDML       = regexp.MustCompile(`(?i)^[\s(]*(select|with|values|insert|update|delete|merge|replace)\b`)
	commitOrExecute = regexp.MustCompile(`(?i)\b(commit|exec|execute)\b`)
	conditionClause = regexp.MustCompile(`(?i)\b(where|having|join)\b`)
	nextStatement   = regexp.MustCompile(`;\s*\S`)
)

// Render writes the statement. A list after `in` becomes its items.
func Render(t value.Template, b Binder) (string, error) {
	if len(t.Values) > 0 && strings.TrimSpace(strings.Join(t.Text, "")) == "" {
		return "", errors.New("a value never becomes SQL; write the SQL as text, with ${…} for each value")
	}
	var out strings.Builder
	for i, v := range t.Values {
		before := t.Text[i]
		list, isList := v.(value.Sequence)
		opening := opensList.FindStringSubmatch(before)
		if !isList || opening == nil {
			if v == value.Skip {
				return "", errors.New("skip has no meaning in SQL")
			}
			text, err := b.Bind(before, v)
			if err != nil {
				return "", err
			}
			out.WriteString(before + text)
			continue
		}
		if list.Len() == 0 {
			out.WriteString(strings.TrimSuffix(before, opening[0]) + b.Empty(opening[1] != ""))
		} else if out.WriteString(before); opening[2] == "" {
			out.WriteString("(")
		}
		itemFormat, separator, nextSeparator := "%s", "", ", "
		limiter, hasLimit := b.(ListLimiter)
		if hasLimit && limiter.IsListTooLong(list.Len()) {
			itemFormat, nextSeparator = "select %s from dual", " union all "
		}
		for item, err := range list.All() {
			var text string
			if err == nil {
				text, err = b.Bind(before, item)
				before = ""
			}
			if err != nil {
				return "", err
			}
			out.WriteString(separator + fmt.Sprintf(itemFormat, text))
			separator = nextSeparator
		}
		if opening[2] == "" {
			out.WriteString(")")
		}
	}
	return out.String() + t.Text[len(t.Values)], nil
}

// JoinSource returns the SQL of input with a question mark for each value.
func JoinSource(input value.Value) string {
	text, isString := input.(value.String)
	if isString {
		return string(text)
	}
	template, _ := input.(value.Template)
	return strings.Join(template.Text, "?")
}

// IsDML reports whether input begins as a query, INSERT, UPDATE, DELETE or MERGE, and has
// no COMMIT or EXECUTE, which SQL Server accepts after it without a semicolon.
func IsDML(input value.Value) bool {
	code := Code(input)
	return beginsDML.MatchString(code) && !commitOrExecute.MatchString(code)
}

// HasCondition reports whether input has a WHERE, HAVING or JOIN clause.
func HasCondition(input value.Value) bool { return conditionClause.MatchString(Code(input)) }

// HasMultipleStatements reports whether any code follows a semicolon in input.
func HasMultipleStatements(input value.Value) bool { return nextStatement.MatchString(Code(input)) }

// Code is the SQL of an input without its values, quoted text and comments.
func Code(input value.Value) string {
	return strings.TrimSpace(passiveText.ReplaceAllStringFunc(JoinSource(input), func(found string) string {
		if found[0] == '-' || found[0] == '/' {
			return " "
		}
		return " ? "
	}))
}

// Reads says whether an input is one statement that, by its words, changes nothing.
// Unlike IsPureQuery, it ignores the functions that the statement calls.
func Reads(input value.Value) bool {
	code := Code(input)
	return beginsRead.MatchString(code) && !writes.MatchString(code)
}
