package schema

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// object is a schema, or a map of them.
type object = map[string]any

var (
	anything = object{}
	null     = object{"type": "null"}
	boolean  = object{"type": "boolean"}
	// text takes numbers too, since a declared type decides what a plain scalar is.
	text     = object{"type": []string{"string", "number", "boolean"}}
	formula  = object{"type": "string", "pattern": "^="}
	duration = ref("duration")
	typeRef  = ref("type")
	secret   = mapping(object{"secret": secretName}, "secret")

	secretName = object{"type": "string", "pattern": `^[A-Za-z_]\w*$`}
)

// definitions are those that both schemas refer to.
func definitions() object {
	return object{
		"duration": either(object{"type": "number"}, object{"type": "string", "pattern": `^(\d+(\.\d+)?\s*[a-z]+\s*)+$`}),
		"type": either(
			object{"enum": value.TypeNames},
			object{"type": "array", "items": typeRef, "minItems": 1, "maxItems": 1},
			mapping(object{"sample": object{"type": "string", "pattern": `\.[Jj][Ss][Oo][Nn]$`}}, "sample"),
			mapping(object{value.EnumerationKey: with(listOf(text), object{"minItems": 1, "uniqueItems": true})}, value.EnumerationKey),
			mapOf(typeRef)),
	}
}

func ref(name string) object        { return object{"$ref": "#/definitions/" + name} }
func either(these ...object) object { return object{"anyOf": these} }
func orNull(s object) object        { return either(s, null) }
func listOf(item object) object     { return object{"type": "array", "items": item} }
func oneOrMany(item object) object  { return either(item, listOf(item)) }
func mapOf(each object) object      { return object{"type": "object", "additionalProperties": each} }
func needs(keys ...string) object   { return object{"required": keys} }
func between(least, most int) object {
	return object{"type": "integer", "minimum": least, "maximum": most}
}

// with is a copy of s with more keys.
func with(s, more object) object {
	out := maps.Clone(s)
	maps.Copy(out, more)
	return out
}

func described(help string, s object) object {
	if help == "" {
		return s
	}
	if s["$ref"] != nil { // what stands beside a $ref is ignored
		s = object{"allOf": []object{s}}
	}
	return with(s, object{"description": help})
}

// mapping has those keys and no others. If none is required, it may be left empty.
func mapping(properties object, required ...string) object {
	s := object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		s["type"], s["required"] = "object", required
	}
	return s
}

// oneKeyOf says that a mapping has exactly one of those keys.
func oneKeyOf(keys []string) []object {
	choices := make([]object, len(keys))
	for i, key := range keys {
		choices[i] = needs(key)
	}
	return choices
}

func keysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// choice offers the words, and takes them in any letter case.
func choice(words ...string) object {
	patterns := make([]string, len(words))
	for i, word := range words {
		for _, r := range word {
			if unicode.IsLetter(r) {
				patterns[i] += "[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]"
			} else {
				patterns[i] += regexp.QuoteMeta(string(r))
			}
		}
	}
	return either(object{"enum": words}, object{"type": "string", "pattern": "^(" + strings.Join(patterns, "|") + ")$"})
}

// named is one of a project's names, or any text if none is known.
func named(names []string) object {
	if len(names) == 0 {
		return text
	}
	return object{"enum": names}
}

// valueOf is how a recipe may write a value of a type.
func valueOf(t *value.Type, literal bool) object {
	if t == nil {
		return anything
	}
	if t.IsEnumeration() {
		return buildEnumeration(t, literal)
	}
	var s object
	switch t.Kind {
	case value.KindInteger:
		s = object{"type": "integer"}
	case value.KindDecimal:
		s = object{"type": "number"}
	case value.KindBoolean:
		s = boolean
	case value.KindList:
		s = listOf(valueOf(t.Item, literal))
	case value.KindRecord:
		fields := object{}
		for _, f := range t.Fields {
			if fields[f.Name] = valueOf(f.Type, literal); f.Optional {
				fields[f.Name] = orNull(valueOf(f.Type, literal))
			}
		}
		s = with(mapping(fields, requiredFields(t)...), object{"additionalProperties": t.Open})
	default:
		return text
	}
	if literal {
		return s
	}
	return either(s, formula)
}

// buildEnumeration also accepts each choice as YAML reads it without quotes, such as true or 1.5.
func buildEnumeration(t *value.Type, literal bool) object {
	var choices []any
	for _, choice := range t.Choices {
		choices = append(choices, choice)
		if json.Valid([]byte(choice)) {
			choices = append(choices, json.RawMessage(choice))
		}
	}
	if literal {
		return object{"enum": choices}
	}
	return either(object{"enum": choices}, computed)
}

func requiredFields(t *value.Type) (names []string) {
	for _, f := range t.Fields {
		if !f.Optional {
			names = append(names, f.Name)
		}
	}
	return names
}

// inputsOf is the mapping of inputs or settings. others are its further keys.
func inputsOf(inputs []action.Input, literal bool, others object, required ...string) object {
	properties := with(object{}, others)
	for _, in := range inputs {
		s := inputOf(in, literal || in.Literal)
		if in.Required && in.Default == "" {
			required = append(required, in.Name)
		} else {
			s = orNull(s)
		}
		if s = described(in.Help, s); in.Default != "" {
			s = with(s, object{"default": value.JSON{Value: in.DefaultValue()}})
		}
		properties[in.Name] = s
	}
	return mapping(properties, required...)
}

func inputOf(in action.Input, literal bool) object {
	var s object
	switch {
	case in.Form == action.FormOneOrMany:
		return oneOrMany(inputOf(action.Input{Type: in.Type.Item, Fields: in.Fields, Choices: in.Choices}, literal))
	case in.Form == action.FormSchema:
		return typeRef
	case in.Form == action.FormSecret:
		return secret
	case in.Form == action.FormSetting:
		return either(text, secret)
	case in.Form == action.FormQuery:
		return with(text, object{"not": formula})
	case in.Form == action.FormText, in.Form == action.FormVerbatim:
		return text
	case in.Form == action.FormDuration:
		s = duration
	case in.Choices != nil:
		s = choice(in.Choices...)
	case in.Fields != nil:
		s = inputsOf(in.Fields, literal, nil)
	default:
		return valueOf(in.Type, literal)
	}
	if literal {
		return s
	}
	return either(s, computed)
}

// computed is a formula, or text with one in it.
var computed = object{"type": "string", "pattern": `^=|\$\{`}
