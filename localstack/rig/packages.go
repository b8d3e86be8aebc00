package rig

import (
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// functionCode locates the code of a function. The zero value means that it has none.
type functionCode struct{ packageDirectory, bootstrapPath string }

// builtResource has the properties of a SAM resource that locate code.
type builtResource struct {
	Type       string `yaml:"Type"`
	Properties struct {
		FunctionName any    `yaml:"FunctionName"`
		Layers       []any  `yaml:"Layers"`
		CodeURI      string `yaml:"CodeUri"`
		ContentURI   string `yaml:"ContentUri"`
		Location     string `yaml:"Location"`
	} `yaml:"Properties"`
}

// readFunctionCode adds the functions of a template and its nested templates to
// codeByName. layerDirectories has the parent's layers by logical id, which is
// also the name of the parameter that passes each to a nested stack.
func readFunctionCode(templatePath, stackName string, layerDirectories map[string]string, codeByName map[string]functionCode) error {
	text, err := os.ReadFile(templatePath)
	if err != nil {
		return err
	}
	var template struct {
		Resources map[string]builtResource `yaml:"Resources"`
	}
	err = yaml.Unmarshal(text, &template)
	if err != nil {
		return err
	}
	resolvePath := func(path string) string { return filepath.Join(filepath.Dir(templatePath), path) }
	for id, resource := range template.Resources {
		if resource.Type == "AWS::Serverless::LayerVersion" {
			layerDirectories[id] = resolvePath(resource.Properties.ContentURI)
		}
	}
	for _, resource := range template.Resources {
		switch properties := resource.Properties; resource.Type {
		case "AWS::Serverless::Application":
			err = readFunctionCode(resolvePath(properties.Location), stackName, layerDirectories, codeByName)
			if err != nil {
				return err
			}
		case "AWS::Serverless::Function":
			// Lambda runs the package's bootstrap if there is one, and otherwise the layer's.
			code := functionCode{resolvePath(properties.CodeURI), filepath.Join(resolvePath(properties.CodeURI), "bootstrap")}
			_, err = os.Stat(code.bootstrapPath)
			if err != nil && len(properties.Layers) > 0 {
				code.bootstrapPath = filepath.Join(layerDirectories[getIntrinsicArgument(properties.Layers[0], "Ref")], "bootstrap")
			}
			_, nameSuffix, _ := strings.Cut(getIntrinsicArgument(properties.FunctionName, "Fn::Sub"), "}")
			codeByName[stackName+nameSuffix] = code
		}
	}
	return nil
}

// getIntrinsicArgument returns the text in {function: text}, or "" for any other property value.
func getIntrinsicArgument(property any, function string) string {
	call, _ := property.(map[string]any)
	argument, _ := call[function].(string)
	return argument
}
