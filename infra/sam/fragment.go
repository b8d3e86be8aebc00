package sam

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	mergedSections = []string{"Parameters", "Mappings", "Conditions", "Resources", "Outputs"}
	// ignoredSections let a fragment be a valid template by itself.
	ignoredSections = []string{"AWSTemplateFormatVersion", "Description"}
)

// mergeFragment returns generated with the entries of fragment added. It merges
// YAML nodes, so short-form functions such as !Sub and the spelling of scalars are preserved.
func mergeFragment(generated *template, fragment string) (*yaml.Node, error) {
	var merged, document yaml.Node
	err := errors.Join(merged.Encode(generated), yaml.Unmarshal([]byte(fragment), &document))
	if err != nil {
		return nil, err
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the file must be a mapping of template sections, such as Resources")
	}
	if alias := findAlias(&document); alias != nil {
		return nil, fmt.Errorf("line %d: CloudFormation does not support the YAML alias *%s", alias.Line, alias.Value)
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		name, entries := pair[0], pair[1]
		if slices.Contains(ignoredSections, name.Value) {
			continue
		}
		if !slices.Contains(mergedSections, name.Value) || entries.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("line %d: %s cannot be merged; expected a mapping named one of %s", name.Line, name.Value, strings.Join(mergedSections, ", "))
		}
		section := findMappingValue(&merged, name.Value)
		if section == nil {
			section = &yaml.Node{Kind: yaml.MappingNode}
			merged.Content = append(merged.Content, name, section)
		}
		for entry := range slices.Chunk(entries.Content, 2) {
			if findMappingValue(section, entry[0].Value) != nil {
				return nil, fmt.Errorf("line %d: %s already has an entry named %s", entry[0].Line, name.Value, entry[0].Value)
			}
			section.Content = append(section.Content, entry...)
		}
	}
	return &merged, nil
}

// countFragmentResources returns zero for a fragment that mergeFragment rejects.
func countFragmentResources(fragment string) int {
	var sections struct {
		Resources map[string]yaml.Node `yaml:"Resources"`
	}
	_ = yaml.Unmarshal([]byte(fragment), &sections)
	return len(sections.Resources)
}

func findMappingValue(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func findAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node
	}
	for _, child := range node.Content {
		if alias := findAlias(child); alias != nil {
			return alias
		}
	}
	return nil
}
