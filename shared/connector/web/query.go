package web

import (
	"errors"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// RenderQuery writes a query, spelling each value with literal. A list becomes
// its items in parentheses, unless the query has opened them itself.
func RenderQuery(input string, t value.Template, literal func(value.Value) (string, error)) (string, error) {
	text, err := t.Render(func(before string, v value.Value) (string, error) {
		list, ok := v.(value.Sequence)
		if !ok {
			return literal(v)
		}
		if list.Len() == 0 {
			return "", errors.New("a list in the query is empty; skip the step when it is")
		}
		var items []string
		for item, err := range list.All() {
			var text string
			if err == nil {
				text, err = literal(item)
			}
			if err != nil {
				return "", err
			}
			items = append(items, text)
		}
		if strings.HasSuffix(strings.TrimSpace(before), "(") {
			return strings.Join(items, ", "), nil
		}
		return "(" + strings.Join(items, ", ") + ")", nil
	})
	if err != nil {
		return "", action.Errorf(action.TypeInput, "%s: %w", input, err)
	}
	return text, nil
}

// Segment escapes an id for its place in a path.
func Segment(input, id string) (string, error) {
	if strings.Trim(id, ". ") == "" {
		return "", action.Errorf(action.TypeInput, "%s is %q, which names nothing", input, id)
	}
	return Escape(id), nil
}
