package formula

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/shared/value"
)

func yamlFunctions() []decl {
	return []decl{
		{"workato.parse_yaml(string) any", "The value that YAML text spells. Only numbers that print back as typed are numbers.", `workato.parse_yaml("a: [1.10, 0042, NO]") → {"a":[1.10,"0042","NO"]}`, func(c call) value.Value {
			var document yaml.Node
			c.spend(4 * len(raw(c.args[0])))
			c.check(yaml.Unmarshal([]byte(raw(c.args[0])), &document))
			if len(document.Content) == 0 {
				return nil
			}
			return c.fromYAML(document.Content[0], 0)
		}},
		{"workato.render_yaml(any) string", "As a YAML document.", `workato.render_yaml({a: "1", b: 1.50}) → "---\na: \"1\"\nb: 1.50\n"`, func(c call) value.Value {
			var out strings.Builder
			encoder := yaml.NewEncoder(&out)
			encoder.SetIndent(2)
			c.check(encoder.Encode(c.toYAML(c.export(c.args[0]))))
			c.check(encoder.Close())
			return value.String("---\n" + out.String())
		}},
	}
}

func (e *evaluator) fromYAML(n *yaml.Node, depth int) value.Value {
	e.spend(10)
	switch n.Kind {
	case yaml.AliasNode:
		return e.fromYAML(n.Alias, e.deeper(depth))
	case yaml.SequenceNode:
		list := make(value.List, len(n.Content))
		for i, item := range n.Content {
			list[i] = e.fromYAML(item, e.deeper(depth))
		}
		return list
	case yaml.MappingNode:
		record := value.NewRecord()
		for i := 0; i < len(n.Content); i += 2 {
			key, v := n.Content[i], e.fromYAML(n.Content[i+1], e.deeper(depth))
			if key.ShortTag() != "!!merge" {
				record.Set(e.toText(e.fromYAML(key, depth+1)), v)
				continue
			}
			for _, merged := range e.wrap(v) {
				fields, _ := merged.(*value.Record)
				for name, field := range fields.All() {
					if _, found := record.Lookup(name); !found {
						record.Set(name, field)
					}
				}
			}
		}
		return record
	}
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return value.Bool(strings.EqualFold(n.Value, "true"))
	case "!!int", "!!float":
		if number, err := value.ParseNumber(n.Value); err == nil && raw(number) == n.Value {
			return number
		}
	}
	return value.String(n.Value)
}

func (e *evaluator) toYAML(v value.Value) *yaml.Node {
	e.spend(50)
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch kindsOf(v) {
	case isList:
		n.Kind = yaml.SequenceNode
		for item := range e.each(v) {
			n.Content = append(n.Content, e.toYAML(item))
		}
	case isRecord:
		n.Kind = yaml.MappingNode
		for key, field := range e.entries(v) {
			if field != value.Value(value.Skip) {
				n.Content = append(n.Content, e.toYAML(key), e.toYAML(field))
			}
		}
	case isNull, isBoolean, isInteger, isDecimal:
		n.Value = e.json(v)
	default:
		// Encode quotes what a reader, even of YAML 1.1, would take for something else.
		e.spend(len(e.toText(v)))
		e.check(n.Encode(e.toText(v)))
	}
	return n
}
