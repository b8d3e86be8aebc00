package sam

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// encodeEventPattern validates pattern and returns it as JSON text. In a mapping, CloudFormation
// would reject a null, reformat numbers, and evaluate a field named Ref.
func encodeEventPattern(pattern *value.Record) (string, error) {
	text, err := value.AppendJSON(nil, pattern)
	if err != nil {
		return "", err
	}
	if len(text) > maxPatternBytes {
		return "", fmt.Errorf("its event pattern has %d characters, and EventBridge allows %d; move some of it to `filter`", len(text), maxPatternBytes)
	}
	var fields object
	err = json.Unmarshal(text, &fields)
	if err != nil {
		return "", err
	}
	return string(text), checkPatternFields(fields, "event")
}

// checkPatternFields checks one level of a pattern. fieldPath locates it in error messages.
func checkPatternFields(fields object, fieldPath string) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		childPath := fieldPath + "." + name
		nested, isMapping := fields[name].(object)
		items, _ := fields[name].([]any)
		switch {
		case name == "$or":
			problems = append(problems, checkAlternatives(items, childPath))
		case isMapping:
			problems = append(problems, checkPatternFields(nested, childPath))
		case len(items) == 0:
			problems = append(problems, fmt.Errorf("%s must be a mapping, or a list that is not empty", childPath))
		default:
			for _, item := range items {
				problems = append(problems, checkMatcher(item, childPath))
			}
		}
	}
	return errors.Join(problems...)
}

func checkAlternatives(alternatives []any, fieldPath string) error {
	if len(alternatives) < 2 || !isListOf(alternatives, isType[object]) {
		return fmt.Errorf("%s must be a list of at least two patterns", fieldPath)
	}
	var problems []error
	for _, alternative := range alternatives {
		problems = append(problems, checkPatternFields(alternative.(object), fieldPath))
	}
	return errors.Join(problems...)
}

// operandRule is the valid operands of a comparison operator.
type operandRule struct {
	isValid     func(operand any) bool
	description string
}

var operandRules = map[string]operandRule{
	"prefix":             {isAffix, "text, or {equals-ignore-case: TEXT}"},
	"suffix":             {isAffix, "text, or {equals-ignore-case: TEXT}"},
	"equals-ignore-case": {isType[string], "text"},
	"wildcard":           {isWildcard, `text without **, in which \ precedes only * or \`},
	"cidr":               {isCIDR, "an address range such as 10.0.0.0/24"},
	"exists":             {isType[bool], "true or false"},
	"numeric":            {isNumericRange, "a comparison such as ['=', 5], or an ascending range such as ['>', 0, '<=', 5]"},
	"anything-but":       {isExclusion, "a value, a list of texts or of numbers, or one prefix, suffix, equals-ignore-case or wildcard"},
}

// checkMatcher checks one item of a field's list: a scalar, or a mapping with one operator.
func checkMatcher(matcher any, fieldPath string) error {
	if !isType[object](matcher) && !isType[[]any](matcher) {
		return nil
	}
	operator, operand := splitOperator(matcher)
	if operator == "" {
		return fmt.Errorf("each item of %s must be a value, or a mapping with one operator", fieldPath)
	}
	rule, isKnown := operandRules[operator]
	switch {
	case !isKnown:
		return fmt.Errorf("%s: EventBridge has no operator %s; it has %s", fieldPath, operator, strings.Join(slices.Sorted(maps.Keys(operandRules)), ", "))
	case !rule.isValid(operand):
		return fmt.Errorf("%s: the operand of %s must be %s", fieldPath, operator, rule.description)
	}
	return nil
}

// splitOperator returns the only entry of matcher. The operator is empty unless matcher is a mapping with one key.
func splitOperator(matcher any) (operator string, operand any) {
	if fields, _ := matcher.(object); len(fields) == 1 {
		for operator, operand := range fields {
			return operator, operand
		}
	}
	return "", nil
}

func isType[T any](operand any) bool {
	_, isMatch := operand.(T)
	return isMatch
}

// isListOf reports whether operand is a list of one or more items that satisfy isValid.
func isListOf(operand any, isValid func(any) bool) bool {
	items, _ := operand.([]any)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !isValid(item) })
}

func isAffix(operand any) bool {
	operator, text := splitOperator(operand)
	return isType[string](operand) || operator == "equals-ignore-case" && isType[string](text)
}

var wildcardSyntax = regexp.MustCompile(`^(\*?([^*\\]|\\[*\\]))*\*?$`)

func isWildcard(operand any) bool {
	text, isText := operand.(string)
	return isText && wildcardSyntax.MatchString(text)
}

func isCIDR(operand any) bool {
	text, _ := operand.(string)
	_, err := netip.ParsePrefix(text)
	return err == nil
}

func isNumericRange(operand any) bool {
	items, _ := operand.([]any)
	isComparison := func(index int, operators ...string) bool {
		operator, _ := items[index].(string)
		return slices.Contains(operators, operator) && isType[float64](items[index+1])
	}
	if len(items) == 4 {
		return isComparison(0, ">", ">=") && isComparison(2, "<", "<=") && items[1].(float64) < items[3].(float64)
	}
	return len(items) == 2 && isComparison(0, "=", "<", "<=", ">", ">=")
}

func isExclusion(operand any) bool {
	switch operator, inner := splitOperator(operand); operator {
	case "prefix", "suffix", "equals-ignore-case":
		return isType[string](inner) || isListOf(inner, isType[string])
	case "wildcard":
		return isWildcard(inner) || isListOf(inner, isWildcard)
	}
	isText := func(item any) bool { return item == nil || isType[string](item) }
	return isText(operand) || isType[float64](operand) || isListOf(operand, isText) || isListOf(operand, isType[float64])
}
