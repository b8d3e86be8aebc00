package sam

import (
	"path"

	"github.com/tadka/tadka/infra/host"
)

func getLayerDirectory(variant host.Variant) string {
	return path.Join(buildFolder, "layers", variant.String())
}

// referenceLayer adds the layer of variant to the root stack, and returns its ARN.
// Lambda runs /opt/bootstrap if the function's package has no bootstrap.
func (s *stack) referenceLayer(variant host.Variant) any {
	id := "Runtime" + logicalName(variant.String())
	s.variants[variant] = true
	s.root.add(id, "AWS::Serverless::LayerVersion", object{
		"LayerName": sub(s.root.names().Layer(variant.String())), "ContentUri": getLayerDirectory(variant), "RetentionPolicy": "Delete",
		"CompatibleArchitectures": []string{architectures[s.arch]},
	}).Metadata = object{"SkipBuild": true}
	if s != s.root {
		s.Parameters[id] = parameter{Type: "String"}
		s.arguments[id] = sub("${" + id + "}")
	}
	return sub("${" + id + "}")
}
