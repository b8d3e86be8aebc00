package openapi

import (
	"path"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/value"
)

// maxInlineDepth bounds the nesting of schemas that are not behind a reference.
const maxInlineDepth = 24

// schemaConverter turns JSON schemas into shapes.
type schemaConverter struct {
	document *Document
	// shapes has each converted schema. One that is still being converted has a placeholder, which ends a cycle.
	shapes map[*value.Record]*shape
	warn   func(message string)
}

func (c *schemaConverter) convertSchema(schema value.Value) *shape {
	return c.convertAtDepth(schema, 0)
}

func (c *schemaConverter) convertAtDepth(schema value.Value, depth int) *shape {
	reference := getReference(schema)
	resolved, err := c.document.resolve(schema)
	if err != nil {
		c.warn(err.Error() + "; its type is any")
	}
	record := getRecord(resolved)
	if reference != "" {
		depth = 0
	}
	if record == nil || depth > maxInlineDepth {
		return nil
	}
	converted, isCached := c.shapes[record]
	if !isCached {
		c.shapes[record] = nil
		if getRecord(record, "properties") != nil {
			c.shapes[record] = anyRecordShape
		}
		converted = c.convertComposition(record, depth)
		if reference != "" && converted.getSize() > 0 && converted.isRecord() && converted.schemaName == "" {
			named := *converted
			named.schemaName = strings.TrimSuffix(strings.TrimSuffix(path.Base(reference), ".json"), ".yaml")
			converted = &named
		}
		c.shapes[record] = converted
	}
	if reference != "" && getRecord(schema, "properties") != nil { // OpenAPI 3.1 allows keywords beside $ref
		return mergeShapes(converted, c.convertProperties(schema, depth), true, 0)
	}
	return converted
}

// convertComposition combines the schema's own keywords with its allOf, oneOf and anyOf.
func (c *schemaConverter) convertComposition(schema *value.Record, depth int) *shape {
	var parts []*shape
	for _, part := range getList(schema, "allOf") {
		parts = append(parts, c.convertAtDepth(part, depth+1))
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if alternatives := getList(schema, keyword); len(alternatives) > 0 {
			parts = append(parts, c.convertAlternatives(alternatives, depth))
		}
	}
	own := c.convertOwnKeywords(schema, depth)
	hasUntypedPart := slices.Contains(parts, nil)
	if own == anyRecordShape && !allowsOtherFields(schema) && slices.ContainsFunc(parts, (*shape).isRecord) {
		own = nil // `type: object` beside a composition adds nothing
	}
	for _, part := range parts {
		own = mergeShapes(own, part, true, 0)
	}
	if hasUntypedPart && own.isRecord() && c.hasOpaquePart(schema) {
		return newRecordShape(slices.Clone(own.fields), true)
	}
	return own
}

// hasOpaquePart reports whether a part of schema that has no shape may declare fields. A part with only a description cannot.
func (c *schemaConverter) hasOpaquePart(schema *value.Record) bool {
	parts := slices.Concat(getList(schema, "allOf"), getList(schema, "oneOf"), getList(schema, "anyOf"))
	return slices.ContainsFunc(parts, func(part value.Value) bool {
		hasStructure := slices.ContainsFunc([]string{"$ref", "properties", "allOf", "oneOf", "anyOf"}, func(key string) bool { return getField(part, key) != nil })
		return hasStructure && (getList(schema, "allOf") == nil || c.convertSchema(part) == nil)
	})
}

func (c *schemaConverter) convertAlternatives(alternatives value.List, depth int) (union *shape) {
	for index, alternative := range slices.DeleteFunc(slices.Clone(alternatives), isNullSchema) {
		if converted := c.convertAtDepth(alternative, depth+1); index == 0 {
			union = converted
		} else {
			union = mergeShapes(union, converted, false, 0)
		}
	}
	return union
}

func isNullSchema(schema value.Value) bool {
	declared, isDeclared := getRecord(schema).Lookup("type")
	return isDeclared && (declared == nil || getText(declared) == "null")
}

func (c *schemaConverter) convertOwnKeywords(schema *value.Record, depth int) *shape {
	typeNames := slices.DeleteFunc(append(listTexts(schema, "type"), getText(schema, "type")), func(name string) bool { return name == "" || name == "null" })
	switch typeName := strings.ToLower(strings.Join(typeNames, " ")); {
	case typeName == "object", typeName == "" && getRecord(schema, "properties") != nil:
		return c.convertProperties(schema, depth)
	case typeName == "array", typeName == "" && getRecord(schema, "items") != nil:
		if schema.Get("prefixItems") != nil {
			return newListShape(nil)
		}
		return newListShape(c.convertAtDepth(schema.Get("items"), depth+1))
	case typeName == "file", typeName == "string" && getText(schema, "format") == "binary":
		return fileShape
	case typeName == "string" && getText(schema, "contentMediaType") == "application/octet-stream" && schema.Get("contentEncoding") == nil:
		return fileShape
	default:
		return map[string]*shape{"string": stringShape, "integer": integerShape, "number": decimalShape, "boolean": booleanShape}[typeName]
	}
}

func (c *schemaConverter) convertProperties(schema value.Value, depth int) *shape {
	var fields []shapeField
	required, isOpen := listTexts(schema, "required"), allowsOtherFields(schema)
	for name, property := range getRecord(schema, "properties").All() {
		if !isDeclarableField(name) {
			isOpen = true
			continue
		}
		isRequired := slices.Contains(required, name) && !c.mayBeOmitted(property)
		fields = append(fields, shapeField{name, c.convertAtDepth(property, depth+1), isRequired})
	}
	// A document may require a field that it does not describe, and a recipe must be able to give it.
	for _, name := range required {
		isDeclared := slices.ContainsFunc(fields, func(field shapeField) bool { return field.name == name })
		if len(fields) > 0 && !isDeclared && isDeclarableField(name) {
			fields = append(fields, shapeField{name: name})
		}
	}
	return newRecordShape(fields, isOpen)
}

// isDeclarableField reports whether the type syntax can declare a field with name.
func isDeclarableField(name string) bool {
	return name != "" && name != recipe.OpenRecordKey && name != value.EnumerationKey && !strings.HasSuffix(name, "?")
}

// mayBeOmitted reports whether a required property can still be absent or null, since one shape serves requests and responses.
func (c *schemaConverter) mayBeOmitted(property value.Value) bool {
	resolved, _ := c.document.resolve(property) // convertAtDepth reports the error
	return slices.ContainsFunc([]value.Value{property, resolved}, func(schema value.Value) bool {
		return isTrue(schema, "readOnly") || isTrue(schema, "nullable") || isTrue(schema, "x-nullable") ||
			getField(schema, "default") != nil || slices.Contains(listTexts(schema, "type"), "null") ||
			slices.ContainsFunc(slices.Concat(getList(schema, "oneOf"), getList(schema, "anyOf")), isNullSchema)
	})
}

// allowsOtherFields reports whether schema says so explicitly. Otherwise an unknown field is taken for a misspelling.
func allowsOtherFields(schema value.Value) bool {
	return isTrue(schema, "additionalProperties") || getRecord(schema, "additionalProperties") != nil ||
		getField(schema, "patternProperties") != nil || getField(schema, "discriminator") != nil && getField(schema, "oneOf") == nil
}
