package rest

import (
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Input is an input of an action or a poll, or a setting of a connection.
type Input struct {
	action.Input
	// DefaultValue is Default as a value, or nil.
	DefaultValue value.Value
	// Escape, if set, gives the text for each NameValue that is interpolated into the input, or nil to reject it.
	// It also reads NameText and NamePrecedingText.
	Escape Expr
}

// MayBeSecret reports whether the input is a setting that accepts {secret: NAME}.
func (input Input) MayBeSecret() bool {
	return input.Form == action.FormSecret || input.Form == action.FormSetting
}

func listDeclarations(inputs []Input) []action.Input {
	declarations := make([]action.Input, len(inputs))
	for index, input := range inputs {
		declarations[index] = input.Input
	}
	return declarations
}

// bindInputs returns the declared fields of provided, converted to their types and with their defaults.
// An input that is absent stays absent, so that an entry which only reads it is omitted.
func bindInputs(inputs []Input, provided *value.Record, zone *time.Location) (*value.Record, error) {
	bound := value.NewRecord()
	for _, input := range inputs {
		raw, isProvided := provided.Lookup(input.Name)
		if raw == nil && input.DefaultValue != nil {
			raw, isProvided = input.DefaultValue, true
		}
		if raw == nil && input.Required {
			return nil, action.Errorf(action.TypeInput, "%s is required, and is missing or null", input.Name)
		}
		if !isProvided {
			continue
		}
		converted, err := input.convertValue(raw, zone)
		if mismatch, isMismatch := errors.AsType[*value.Mismatch](err); isMismatch {
			return nil, action.Errorf(action.TypeInput, "%s%s %s", input.Name, mismatch.Path, mismatch.Problem)
		}
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "%s: %w", input.Name, err)
		}
		bound.Set(input.Name, converted)
	}
	return bound, nil
}

func (input Input) convertValue(raw value.Value, zone *time.Location) (value.Value, error) {
	if raw == nil || input.MayBeSecret() {
		return raw, nil
	}
	if input.Form == action.FormText || input.Form == action.FormQuery {
		return input.renderTemplate(raw, zone)
	}
	if input.Escape != nil {
		rendered, err := input.renderNestedTemplates(raw, zone)
		if err != nil {
			return nil, err
		}
		raw = rendered
	}
	if _, isList := raw.(value.Sequence); input.Form == action.FormOneOrMany && !isList {
		raw = value.List{raw}
	}
	converted, err := convertScalars(raw, input.Type, formatAsText)
	if err != nil {
		return nil, err
	}
	return input.Type.Conform(converted, zone)
}

// renderNestedTemplates renders the templates that action.Input.MarkupRecord has put inside v.
func (input Input) renderNestedTemplates(v value.Value, zone *time.Location) (value.Value, error) {
	switch container := v.(type) {
	case value.Template:
		return input.renderTemplate(container, zone)
	case value.List:
		return mapItems(container, nil, func(item value.Value) (value.Value, error) { return input.renderNestedTemplates(item, zone) })
	case *value.Record:
		rendered := value.NewRecord()
		for name, field := range container.All() {
			result, err := input.renderNestedTemplates(field, zone)
			if err != nil {
				return nil, err
			}
			rendered.Set(name, result)
		}
		return rendered, nil
	}
	return v, nil
}

func (input Input) renderTemplate(raw value.Value, zone *time.Location) (value.Value, error) {
	template, isTemplate := raw.(value.Template)
	if !isTemplate {
		template = value.Template{Text: []string{"", ""}, Values: []value.Value{raw}}
	}
	text, err := template.Render(func(precedingText string, interpolated value.Value) (string, error) {
		plainText, err := value.Text(interpolated)
		if err != nil {
			return "", err
		}
		names := value.NewRecord().Set(NameValue, interpolated).Set(NameText, value.String(plainText)).Set(NamePrecedingText, value.String(precedingText))
		escaped, err := scope{names, zone}.evaluate(input.Escape)
		if err == nil && escaped == nil {
			err = fmt.Errorf("%s cannot be interpolated, since the service has no literal for it", value.Describe(interpolated))
		}
		if err != nil {
			return "", err
		}
		return value.Text(escaped)
	})
	return value.String(text), err
}

// formatAsText accepts a number, a boolean, a date or a time where a string is expected, as every action does.
func formatAsText(scalar value.Value, expectedKind value.Kind) (value.Value, error) {
	switch scalar.(type) {
	case value.Int, value.BigInt, value.Decimal, value.Bool, value.Date, value.Time:
		if expectedKind == value.KindString {
			text, err := value.Text(scalar)
			return value.String(text), err
		}
	}
	return scalar, nil
}
