package xml

import (
	"encoding/xml"
	"slices"
	"strings"
)

const xmlNamespace = "http://www.w3.org/XML/1998/namespace"

// fieldName is the name of a child element, or with a leading @ in local of an attribute.
type fieldName struct{ namespace, local string }

// maxDeclarations bounds the namespace declarations in scope, and so the cost of findPrefix.
const maxDeclarations = 1000

func isDeclaration(attribute xml.Attr) bool {
	return attribute.Name.Space == "xmlns" || attribute.Name == xml.Name{Local: "xmlns"}
}

// findPrefix returns the prefix of name's namespace in declarations, which are in
// document order. It is empty for the default namespace, which no attribute has.
func findPrefix(name fieldName, declarations []xml.Attr) string {
	switch name.namespace {
	case "":
		return ""
	case xmlNamespace:
		return "xml"
	}
	for _, declaration := range slices.Backward(declarations) {
		switch {
		case declaration.Value != name.namespace:
		case declaration.Name.Space != "":
			return declaration.Name.Local
		case !strings.HasPrefix(name.local, "@"):
			return ""
		}
	}
	return name.namespace // encoding/xml reports an undeclared prefix as the namespace
}

// qualifyName inserts qualifier before the local name, and after an attribute's @.
func qualifyName(qualifier, local string) string {
	if name, isAttribute := strings.CutPrefix(local, "@"); isAttribute {
		return "@" + qualifier + name
	}
	return qualifier + local
}

// buildKeys returns the record key of each field. Fields that share a local name keep
// their prefixes. If those are equal too, the later one has its namespace in braces.
func (n *node) buildKeys() []string {
	keys := make([]string, len(n.fields))
	for index, f := range n.fields {
		keys[index] = f.name.local
	}
	if !slices.ContainsFunc(n.fields, func(f field) bool { return f.name.namespace != n.fields[0].name.namespace }) {
		return keys
	}
	localCounts, isUsed := map[string]int{}, map[string]bool{}
	for _, key := range keys {
		localCounts[key]++
	}
	for index, f := range n.fields {
		if localCounts[f.name.local] > 1 && f.prefix != "" {
			keys[index] = qualifyName(f.prefix+":", f.name.local)
		}
		if isUsed[keys[index]] {
			keys[index] = qualifyName("{"+f.name.namespace+"}", f.name.local)
		}
		isUsed[keys[index]] = true
	}
	return keys
}
