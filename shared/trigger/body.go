package trigger

import (
	"github.com/tadka/tadka/shared/value"
)

// parseQuotedScalars converts each string in v that schema declares as a number or a boolean. It does not modify v.
func parseQuotedScalars(v value.Value, schema *value.Type) (_ value.Value, isChanged bool) {
	if schema == nil {
		return v, false
	}
	switch v := v.(type) {
	case value.String:
		if schema.Kind.IsNumber() || schema.Kind == value.KindBoolean {
			parsed, _ := parseField(string(v), schema) // only a record or a list can be too large
			return parsed, true
		}
	case *value.Record:
		result := v
		for _, field := range schema.Fields {
			parsed, isFieldChanged := parseQuotedScalars(v.Get(field.Name), field.Type)
			if isFieldChanged && result == v {
				result = v.Clone()
			}
			if isFieldChanged {
				result.Set(field.Name, parsed)
			}
		}
		return result, result != v
	case value.Sequence:
		if schema.Item == nil {
			break
		}
		parsed, isChanged, _ := value.MapItems(v, func(_ int, item value.Value) (value.Value, bool, error) { // a request's lists are in memory
			parsedItem, isItemChanged := parseQuotedScalars(item, schema.Item)
			return parsedItem, isItemChanged, nil
		})
		return parsed, isChanged
	}
	return v, false
}
