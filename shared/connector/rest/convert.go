package rest

import (
	"fmt"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// scalarConverter returns scalar, which is not null, as it should be where expectedKind is declared.
type scalarConverter func(scalar value.Value, expectedKind value.Kind) (value.Value, error)

// convertScalars applies convert to each part of v for which declared has a scalar type.
func convertScalars(v value.Value, declared *value.Type, convert scalarConverter) (value.Value, error) {
	if v == nil || declared == nil {
		return v, nil
	}
	switch container := v.(type) {
	case value.Sequence:
		if declared.Item == nil {
			return v, nil
		}
		return mapItems(container, nil, func(item value.Value) (value.Value, error) { return convertScalars(item, declared.Item, convert) })
	case *value.Record:
		converted := container.Clone()
		for _, field := range declared.Fields {
			raw := container.Get(field.Name)
			if raw == nil {
				continue
			}
			result, err := convertScalars(raw, field.Type, convert)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", field.Name, err)
			}
			converted.Set(field.Name, result)
		}
		return converted, nil
	}
	return convert(v, declared.Kind)
}

// mapItems returns the results of transform. They stay in memory if blobs is nil.
func mapItems(items value.Sequence, blobs value.Blobs, transform func(value.Value) (value.Value, error)) (value.Value, error) {
	writer := value.NewListWriter(blobs)
	for item, err := range items.All() {
		if err == nil {
			item, err = transform(item)
		}
		if err == nil {
			err = writer.Append(item)
		}
		if err != nil {
			return nil, err
		}
	}
	return writer.Finish()
}

// parseTimes converts the ISO 8601 text in v that declared types as a date or a datetime. Empty text becomes null.
func parseTimes(v value.Value, declared *value.Type, blobs value.Blobs, zone *time.Location) (value.Value, error) {
	if !hasTimeType(declared) {
		return v, nil
	}
	parse := func(scalar value.Value, expectedKind value.Kind) (value.Value, error) {
		if expectedKind != value.KindDate && expectedKind != value.KindTime {
			return scalar, nil
		}
		if scalar == value.Value(value.String("")) {
			return nil, nil
		}
		expectedType := &value.Type{Kind: expectedKind}
		parsed, err := expectedType.Conform(scalar, zone)
		if err != nil {
			return nil, fmt.Errorf("%s is not an ISO 8601 %s", value.Describe(scalar), expectedType)
		}
		return parsed, nil
	}
	if items, isList := v.(value.Sequence); isList {
		return mapItems(items, blobs, func(item value.Value) (value.Value, error) { return convertScalars(item, declared.Item, parse) })
	}
	return convertScalars(v, declared, parse)
}

func hasTimeType(t *value.Type) bool {
	return t != nil && (t.Kind == value.KindDate || t.Kind == value.KindTime || hasTimeType(t.Item) ||
		slices.ContainsFunc(t.Fields, func(field value.Field) bool { return hasTimeType(field.Type) }))
}
