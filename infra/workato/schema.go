package workato

import (
	"cmp"
	"regexp"
	"slices"
)

// The types of Workato's schemas. An unknown one is "".
const (
	kindString  = "string"
	kindInteger = "integer"
	kindNumber  = "number"
	kindBoolean = "boolean"
	kindDate    = "date"
	kindTime    = "date_time"
	kindObject  = "object"
	kindArray   = "array"
	// kindFile is content that is text in Workato and a file in Tadka. kindBinaryFile is one that is unlikely to be text.
	kindFile       = "file"
	kindBinaryFile = "binary_file"
)

var (
	typeNames = map[string]string{
		kindString: "string", kindInteger: "integer", kindNumber: "decimal", kindBoolean: "boolean", kindDate: "date", kindTime: "datetime",
	}
	conversionKinds = map[string]string{
		"integer_conversion": kindInteger, "float_conversion": kindNumber, "boolean_conversion": kindBoolean,
		"date_conversion": kindDate, "date_time_conversion": kindTime,
	}
)

// field is a schema's field. Those of an array are its items' fields. A nil one is of unknown type.
type field struct {
	name, label, kind string
	// wire is the name that a service knows, where Workato had to change it.
	wire     string
	required bool
	// converted says that Workato converts an output that is text to the field's type.
	converted bool
	// itemKind is the type of an array's items, if they are scalars.
	itemKind string
	fallback data
	fields   []*field
}

// schemaOf reads a list of fields, which may be encoded, as an object.
func parseSchema(list data) *field {
	object := &field{kind: kindObject}
	for _, d := range list.decoded().items() {
		f := parseSchema(d.get("properties"))
		f.name, f.label, f.kind = d.get("name").text(), d.get("label").text(), d.get("type").text()
		if f.kind == "" || f.kind == kindString {
			f.kind = cmp.Or(conversionKinds[d.get("parse_output").text()], conversionKinds[d.get("render_input").text()], kindString)
		}
		if f.kind == kindNumber && d.get("toggle_field", "type").text() == kindBoolean {
			f.kind = kindBoolean
		}
		if itemKind := d.get("of").text(); f.kind == kindArray && typeNames[itemKind] != "" {
			f.itemKind = itemKind
		}
		if typeNames[f.kind] == "" && f.kind != kindObject && f.kind != kindArray {
			f.kind = ""
		}
		f.wire, f.fallback = d.get("details", "real_name").text(), d.get("default")
		f.converted = conversionKinds[d.get("parse_output").text()] != "" && f.kind != kindString
		f.required = d.get("optional").text() == "false"
		if f.name != "" && object.at(f.name) == nil {
			object.fields = append(object.fields, f)
		}
	}
	return object
}

// objectWith is an object whose one field has a name and the fields of another.
func objectWith(name string, f *field) *field {
	f.name = name
	return &field{kind: kindObject, fields: []*field{f}}
}

func (f *field) children() []*field {
	if f == nil {
		return nil
	}
	return f.fields
}

// at follows a datapill's path.
func (f *field) at(path ...string) *field {
	for _, name := range path {
		switch i := slices.IndexFunc(f.children(), func(f *field) bool { return f.name == name }); {
		case name == pathSize || name == pathIndex:
			return &field{kind: kindInteger}
		case name == pathItem && len(f.children()) > 0:
			f = &field{kind: kindObject, fields: f.fields}
		case i < 0:
			f = nil
		default:
			f = f.fields[i]
		}
	}
	return f
}

func (f *field) typ() string {
	if f == nil {
		return ""
	}
	return f.kind
}

// allow widens a schema so that a path can be read or written. Workato lets
// steps use what a schema leaves out, and `check` does not.
func (f *field) allow(path ...string) {
	for _, name := range path {
		switch ofList := name == pathItem || name == pathSize || name == pathIndex; {
		case f.kind == "":
			return
		case ofList != (f.kind == kindArray) || typeNames[f.kind] != "":
			f.kind, f.fields = "", nil
			return
		case name == pathItem && len(f.fields) > 0:
			if i := slices.Index(path, name); i+1 < len(path) {
				item := &field{kind: kindObject, fields: f.fields}
				item.allow(path[i+1:]...)
				f.fields = item.fields
			}
			return
		case ofList:
			return
		case f.at(name) == nil:
			f.fields = append(f.fields, &field{name: name})
		}
		f = f.at(name)
	}
}

// declaration writes a type. Below depth, objects and arrays take anything,
// since Workato does not hold their contents to the schema.
func (f *field) declaration(depth int, requires bool) *node {
	if f.kind != kindObject && f.kind != kindArray {
		return text(cmp.Or(typeNames[f.kind], "any"))
	}
	record := mapping()
	for _, inner := range f.fields {
		name := inner.name + "?"
		if inner.required && requires && inner.fallback.empty() {
			name = inner.name
		}
		if depth > 0 {
			put(record, name, inner.declaration(depth-1, requires))
		}
	}
	if f.kind == kindObject {
		return record
	}
	return child(mapping("list", []*node{cmp.Or(omitEmpty(record), text("any"))}), "list")
}

// wholeDepth declares a type to its leaves.
const maxSchemaDepth = 20

// wrapsList says whether schema is the record {array: [...]}, in which Workato wraps a list that has no name.
func wrapsList(schema *field) bool {
	return len(schema.children()) == 1 && schema.at("array").typ() == kindArray
}

var notInNames = regexp.MustCompile(`\W`)

// sent finds a field by the name that Workato makes of it, in which meta[a] is meta_a_.
func (f *field) sent(name string) *field {
	if found := f.at(name); found != nil {
		return found
	}
	for _, inner := range f.children() {
		if notInNames.ReplaceAllString(inner.name, "_") == name {
			return inner
		}
	}
	return nil
}

// getWirePath converts a datapill's path below f into the keys that the service knows, with no array wrappers.
func (f *field) getWirePath(path []string) (wirePath []string, leaf *field) {
	for index, name := range path {
		isWrapper := name == "array" && (wrapsList(f) || len(f.children()) == 0 && (index == 0 || path[index-1] == pathItem))
		f = f.sent(name)
		if f != nil {
			name = cmp.Or(f.wire, f.name, name)
		}
		if !isWrapper {
			wirePath = append(wirePath, name)
		}
	}
	return wirePath, f
}

// findInJSON resolves a datapill's path in the JSON value at prefix, which schema describes.
func findInJSON(prefix, path []string, schema *field) valuePath {
	wirePath, leaf := schema.getWirePath(path)
	at := asConverted(slices.Concat(prefix, wirePath), leaf)
	at.schema = leaf
	return at
}
