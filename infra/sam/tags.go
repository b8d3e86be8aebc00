package sam

import (
	"maps"
	"slices"
)

// The resource types whose Tags property is a mapping, and those whose Tags is a list of keys and values.
var (
	tagMappingTypes = []string{
		"AWS::Serverless::Function", "AWS::Serverless::Application",
		"AWS::ApiGatewayV2::Api", "AWS::ApiGatewayV2::Stage", "AWS::ApiGatewayV2::DomainName",
	}
	tagListTypes = []string{
		"AWS::IAM::Role", "AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::Logs::LogGroup", "AWS::SQS::Queue",
		"AWS::StepFunctions::StateMachine", "AWS::Events::EventBus", "AWS::Events::Rule", "AWS::CloudWatch::Alarm",
	}
)

// addTags sets the project's tags on each resource that supports tags.
func (s *stack) addTags() {
	tags := s.project.AWS.Tags
	if len(tags) == 0 {
		return
	}
	var tagList []object
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		tagList = append(tagList, object{"Key": key, "Value": tags[key]})
	}
	for _, r := range s.Resources {
		if slices.Contains(tagMappingTypes, r.Type) {
			r.Properties["Tags"] = tags
		} else if slices.Contains(tagListTypes, r.Type) {
			r.Properties["Tags"] = tagList
		}
	}
}
