package recipe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/rest"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

const (
	// OpenRecordKey, in a record type of a connector file, allows fields that the type does not list.
	OpenRecordKey = "..."
	// maxTypeSize bounds the fields of a type with its references expanded, which editors and mocks traverse.
	maxTypeSize = 50_000
)

// secretForms has the types that only a setting of the connection may have, by name.
var secretForms = map[string]action.Form{"secret": action.FormSecret, "string_or_secret": action.FormSetting}

// declaredType is an entry of a connector file's `types`.
type declaredType struct {
	name string
	node *source.Node
	typ  *value.Type
	// size counts the fields of typ, with its references expanded.
	size       int
	references []*declaredType

	isStarted, isCompiled bool
}

func (c *connectorCompiler) declareTypes(n *source.Node) {
	pairs := n.Entries()
	c.types = make(map[string]*declaredType, len(pairs))
	for _, pair := range pairs {
		if name := pair.Key.Text; slices.Contains(value.TypeNames, name) || secretForms[name] != "" || !identifier.MatchString(name) {
			pair.Key.Errorf("%s cannot name a type; use letters, digits and _, and no built-in type's name", pair.Key.Describe())
		} else {
			c.types[name] = &declaredType{name: name, node: pair.Value}
		}
	}
	for _, pair := range pairs {
		if declared := c.types[pair.Key.Text]; declared != nil {
			c.resolveType(declared)
		}
	}
}

func (c *connectorCompiler) resolveType(declared *declaredType) {
	if declared.isStarted {
		return
	}
	outerReferences := c.referencedTypes
	declared.isStarted, c.referencedTypes = true, nil
	declared.typ, declared.size = c.compileSizedType(declared.node)
	if declared.size > maxTypeSize {
		declared.node.GetHead().Errorf("the type %s expands to more than %d fields; replace some references with {}", declared.name, maxTypeSize)
		declared.typ, declared.size = nil, 0
	}
	declared.isCompiled, declared.references, c.referencedTypes = true, c.referencedTypes, outerReferences
}

// compileType reads a recipe's schema syntax, with references to `types` and OpenRecordKey.
func (c *connectorCompiler) compileType(n *source.Node) *value.Type {
	t, _ := c.compileSizedType(n)
	return t
}

func (c *connectorCompiler) compileSizedType(n *source.Node) (_ *value.Type, size int) {
	switch {
	case n.Is(source.Scalar) && c.types[n.Text] != nil:
		declared := c.types[n.Text]
		c.resolveType(declared)
		if !declared.isCompiled {
			n.Errorf("the type %s contains itself; write {} or any here", n.Text)
		}
		c.referencedTypes = append(c.referencedTypes, declared)
		return declared.typ, declared.size
	case n.Is(source.Scalar) && !slices.Contains(value.TypeNames, n.Text) && otherTypeNames[strings.ToLower(n.Text)] == "" && identifier.MatchString(n.Text):
		n.Errorf("%s is not a type%s", n.Text, c.doc.SuggestOrListNames(n.Text, slices.Concat(value.TypeNames, keysOf(c.types))))
		return nil, 0
	case n.Is(source.List) && len(n.Items) == 1:
		item, size := c.compileSizedType(n.Items[0])
		return value.ListOf(item), size
	case n.Is(source.Mapping) && !isEnumeration(n):
		return c.compileRecordType(n)
	}
	return sampler(nil).schema(n), 0
}

func (c *connectorCompiler) compileRecordType(n *source.Node) (_ *value.Type, size int) {
	record := &value.Type{Kind: value.KindRecord, Open: len(n.Pairs) == 0 || n.Partial, Fields: make([]value.Field, 0, len(n.Pairs))}
	for _, pair := range n.Pairs {
		if pair.Key.Text == OpenRecordKey {
			pair.Value.AsChoice("any")
			record.Open = true
			continue
		}
		name, isOptional := parseFieldKey(n, pair.Key)
		fieldType, fieldSize := c.compileSizedType(pair.Value)
		record.Fields, size = append(record.Fields, value.Field{Name: name, Type: fieldType, Optional: isOptional}), size+1+fieldSize
	}
	return record, size
}

// parseFieldKey reads NAME or NAME?, a key of mapping.
func parseFieldKey(mapping, key *source.Node) (name string, isOptional bool) {
	name, isOptional = strings.CutSuffix(key.Text, "?")
	if isOptional && mapping.Get(name) != nil {
		key.Errorf("%s is declared both as required and as optional", name)
	}
	return name, isOptional
}

// listTypeFragments returns roots and every type that they refer to.
func (c *connectorCompiler) listTypeFragments(roots []*declaredType) (fragments []action.Fragment) {
	visited := map[*declaredType]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; pending = pending[1:] {
		if declared := pending[0]; !visited[declared] {
			visited[declared] = true
			fragments, pending = append(fragments, c.newFragment("types", declared.name, declared.node)), append(pending, declared.references...)
		}
	}
	return fragments
}

// isLongDeclaration reports whether n is {type: …, help: …}, and not the type of an input.
func isLongDeclaration(n *source.Node) bool { return n.Get("type") != nil }

// compileInputs reads `inputs` or `settings`, and returns their type as formulas see it.
func (c *connectorCompiler) compileInputs(n *source.Node, reservedNames []string, allowsSecrets bool) ([]rest.Input, *value.Type) {
	var inputs []rest.Input
	record := value.RecordOf()
	for _, pair := range n.Entries() {
		name, isOptional := parseFieldKey(n, pair.Key)
		if slices.Contains(reservedNames, name) {
			pair.Key.Errorf("%s is already a key beside these; choose another name", name)
		} else if !identifier.MatchString(name) {
			pair.Key.Errorf("%s cannot be read by formulas; a name holds letters, digits and _, and does not start with a digit", pair.Key.Describe())
		}
		input := c.compileInput(pair.Value, allowsSecrets)
		input.Name, input.Required = name, !isOptional && input.DefaultValue == nil
		input.KeepsClear = isOptional && input.Type == nil && !input.MayBeSecret()
		inputs, record.Fields = append(inputs, input), append(record.Fields, value.Field{Name: name, Type: input.Type, Optional: isOptional})
	}
	record.Open = n != nil && n.Partial
	return inputs, record
}

func (c *connectorCompiler) compileInput(n *source.Node, allowsSecrets bool) (input rest.Input) {
	typeNode, options := n, (*source.Node)(nil)
	if isLongDeclaration(n) {
		typeNode, options = n.Get("type"), n
		options.Only("an input; a record with a field named type goes under type", "type", "help", "default", "escape", "escape_in", "quote")
	}
	input.Help = strings.TrimSpace(options.Get("help").AsText())
	if form, isSecret := secretForms[typeNode.Text]; isSecret {
		if !allowsSecrets || options != nil && len(options.OmitKeys("type", "help").Pairs) > 0 {
			typeNode.Errorf("only a setting of the connection can be a secret, and it takes only help")
		}
		input.Form, input.Literal = form, true
		return input
	}
	input.Type = c.compileType(typeNode)
	if input.Type != nil && input.Type.Kind == value.KindList && input.Type.Item != nil && input.Type.Item.Kind != value.KindList {
		input.Form = action.FormOneOrMany
	}
	c.compileInputOptions(&input, options)
	return input
}

func (c *connectorCompiler) compileInputOptions(input *rest.Input, options *source.Node) {
	if fallback := options.Get("default"); !fallback.IsNull() {
		input.DefaultValue = fallback.Conformed(input.Type, c.Zone)
		input.Default, _ = value.Text(input.DefaultValue) // it is in memory
	}
	escape, markupRecord := cmp.Or(options.Get("quote"), options.Get("escape")), options.Get("escape_in")
	switch {
	case markupRecord != nil:
		if options.Get("escape") == nil || options.Get("quote") != nil {
			markupRecord.GetHead().Errorf("escape_in needs escape, and no quote")
		}
		input.MarkupRecord = map[string]string{}
		for _, pair := range markupRecord.Entries() {
			input.MarkupRecord[pair.Key.Text] = pair.Value.AsText()
		}
	case escape == nil:
	case input.Type.String() != value.StringType.String() || len(options.OmitKeys("type", "help").Pairs) > 1:
		escape.GetHead().Errorf("%s needs the type string, and no other key but help", escape.GetLabel())
	case options.Get("quote") != nil:
		input.Form = action.FormQuery
	default:
		input.Form = action.FormText
	}
	if escape != nil {
		c.scope = newScope()
		c.bind(rest.NameValue, nil, nil)
		c.bind(rest.NameText, value.StringType, nil)
		c.bind(rest.NamePrecedingText, value.StringType, nil)
		input.Escape = c.expr(escape, want{})
		c.leaveScope(escape)
	}
}
