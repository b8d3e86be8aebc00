// Package sam turns a project into a SAM template, and a package for each function.
package sam

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/infra/aws"
)

// object is a mapping in a template.
type object = map[string]any

type template struct {
	Version     string               `yaml:"AWSTemplateFormatVersion"`
	Transform   string               `yaml:"Transform"`
	Description string               `yaml:"Description"`
	Parameters  map[string]parameter `yaml:"Parameters,omitempty"`
	Conditions  object               `yaml:"Conditions,omitempty"`
	Resources   map[string]*resource `yaml:"Resources"`
	Outputs     map[string]output    `yaml:"Outputs,omitempty"`
}

type parameter struct {
	Type          string   `yaml:"Type"`
	Description   string   `yaml:"Description,omitempty"`
	Default       any      `yaml:"Default,omitempty"`
	AllowedValues []string `yaml:"AllowedValues,omitempty"`
}

type resource struct {
	Type                string   `yaml:"Type"`
	DeletionPolicy      string   `yaml:"DeletionPolicy,omitempty"`
	UpdateReplacePolicy string   `yaml:"UpdateReplacePolicy,omitempty"`
	DependsOn           []string `yaml:"DependsOn,omitempty"`
	Metadata            object   `yaml:"Metadata,omitempty"`
	Properties          object   `yaml:"Properties"`
}

type output struct {
	Value any `yaml:"Value"`
}

func newTemplate(description string) *template {
	return &template{
		Version: "2010-09-09", Transform: "AWS::Serverless-2016-10-31",
		Description: description, Resources: map[string]*resource{},
	}
}

func (t *template) add(id, kind string, properties object) *resource {
	t.Resources[id] = &resource{Type: kind, Properties: properties}
	return t.Resources[id]
}

func (r *resource) onRemoval(policy string) { r.DeletionPolicy, r.UpdateReplacePolicy = policy, policy }

// encode returns the template as YAML, with the sections of fragment merged in unless it is empty.
func (t *template) encode(fragment string) ([]byte, error) {
	var document any = t
	if fragment != "" {
		merged, err := mergeFragment(t, fragment)
		if err != nil {
			return nil, fmt.Errorf("aws.template: %w", err)
		}
		document = merged
	}
	text, err := yaml.Dump(document, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append([]byte("# Written by `tadka build` from functions/. Do not edit.\n"), text...), err
}

var loneVariable = regexp.MustCompile(`^\$\{([\w:]+)(?:\.(\w+))?\}$`)

// sub is text whose ${variables} CloudFormation fills in, in its plainest form.
func sub(text string) any {
	switch lone := loneVariable.FindStringSubmatch(text); {
	case lone != nil && lone[2] == "":
		return object{"Ref": lone[1]}
	case lone != nil:
		return object{"Fn::GetAtt": lone[1:]}
	case strings.Contains(text, "${"):
		return object{"Fn::Sub": text}
	}
	return text
}

// arn names a resource of the stack's own account and region.
func arn(service, resource string) string {
	return "arn:${AWS::Partition}:" + service + ":${AWS::Region}:${AWS::AccountId}:" + resource
}

func arnOf(id string) any { return sub("${" + id + ".Arn}") }

var (
	word      = regexp.MustCompile(`[A-Za-z0-9]+`)
	kebabCase = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z][a-z0-9]*)*$`)
)

// logicalName is a name in letters and digits. It never depends on other
// names, since a change to it would replace the resource.
func logicalName(name string) (id string) {
	for _, part := range word.FindAllString(name, -1) {
		id += strings.ToUpper(part[:1]) + part[1:]
	}
	if kebabCase.MatchString(name) && len(id) <= aws.MaxName {
		return id
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%X", id[:min(len(id), aws.MaxName)], sum[:4])
}

// Where the build puts things, from the project's root.
const (
	TemplateFile = "template.yaml"
	buildFolder  = ".tadka/build"
	// metadataDirectory is the package of the sweeper and the gateway.
	metadataDirectory = buildFolder + "/metadata"
)

func recipeCode(name string) string   { return path.Join(buildFolder, "recipes", aws.Slug(name)) }
func folderFile(folder string) string { return path.Join(buildFolder, aws.Slug(folder)+".yaml") }
