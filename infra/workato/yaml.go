package workato

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

type node = yaml.Node

// text is a scalar that reads back as exactly this text.
func text(s string) *node {
	n := &node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(s, "\uFFFD")}
	if strings.Contains(s, "\n") {
		n.Style = yaml.LiteralStyle
	}
	return n
}

// plain is a number, a boolean or null.
func plain(s string) *node { return &node{Kind: yaml.ScalarNode, Value: s} }

// verbatim is text in a place where a recipe would otherwise find formulas.
func verbatim(s string) *node { return text(escapeStart(strings.ReplaceAll(s, "${", `\${`))) }

func escapeStart(s string) string {
	if strings.HasPrefix(s, "=") {
		return `\` + s
	}
	return s
}

// mapping takes keys and values in turn, as put does.
func mapping(pairs ...any) *node { return put(&node{Kind: yaml.MappingNode}, pairs...) }

// put adds keys and values. A value is a node, a string, a list of either, an
// int or a bool. Nil, false and empty strings are left out.
func put(m *node, pairs ...any) *node {
	for i := 0; i < len(pairs); i += 2 {
		var n *node
		switch v := pairs[i+1].(type) {
		case *node:
			n = v
		case []*node:
			n = &node{Kind: yaml.SequenceNode, Content: v}
		case string:
			if v != "" {
				n = text(v)
			}
		case []string:
			if len(v) > 0 {
				n = &node{Kind: yaml.SequenceNode}
			}
			for _, item := range v {
				n.Content = append(n.Content, text(item))
			}
		case int:
			n = plain(strconv.Itoa(v))
		case bool:
			if v {
				n = plain("true")
			}
		}
		if n != nil {
			m.Content = append(m.Content, text(pairs[i].(string)), n)
		}
	}
	return m
}

func child(m *node, key string) *node {
	for i := 0; m != nil && i+1 < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return m.Content[i+1]
		}
	}
	return nil
}

// filled is n, or nil for a mapping or list with nothing in it.
func omitEmpty(n *node) *node {
	if n == nil || n.Kind != yaml.ScalarNode && len(n.Content) == 0 {
		return nil
	}
	return n
}

var unprintable = regexp.MustCompile(`[^\pL\pM\pN\pP\pS]+`)

// comment makes lines safe to follow a #.
func comment(lines ...string) string {
	var out []string
	for _, line := range lines {
		out = append(out, "# "+strings.TrimSpace(unprintable.ReplaceAllString(describePills(line), " ")))
	}
	return strings.Join(out, "\n")
}

func encode(n *node) ([]byte, error) {
	return yaml.Dump(n, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// containsPill says whether the source text of a datapill is left in any of nodes.
func containsPill(nodes ...*node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool {
		return n != nil && (strings.Contains(n.Value, "_") && pillPattern.MatchString(n.Value) || containsPill(n.Content...))
	})
}

// getScalar returns the text under key in the mapping m, or empty text.
func getScalar(m *node, key string) string {
	if n := child(m, key); n != nil {
		return n.Value
	}
	return ""
}
