package sam

import (
	"encoding/json"
	"path"

	"github.com/tadka/tadka/infra/aws"
)

// rule is an EventBridge rule whose only target is a function. It has the function's name.
type rule struct {
	id, functionID, functionName string
	// bus is empty for the default bus.
	bus                string
	properties, target object
	// usesDeliveryRole replaces the function's resource-based policy, which costs a resource.
	usesDeliveryRole bool
}

// addRule adds r and the permission for it to invoke its function. The rule has a
// fixed name so that the permission, which needs its ARN, can be created first.
func (s *stack) addRule(r rule) {
	r.properties["Name"], r.properties["Targets"] = sub(r.functionName), []object{s.completeTarget(r.functionID, r.target)}
	if r.bus != "" {
		r.properties["EventBusName"] = sub(r.bus)
	}
	added := s.add(r.id, "AWS::Events::Rule", r.properties)
	if r.usesDeliveryRole {
		r.target["RoleArn"] = sub(s.delivery)
		return
	}
	permissionID := "Allow" + r.id
	s.addInvokePermission(permissionID, r.functionID, "events", arn("events", path.Join("rule", r.bus, r.functionName)))
	added.DependsOn = []string{permissionID}
}

// addInvokePermission lets service invoke a function on behalf of sourceARN.
func (s *stack) addInvokePermission(id, functionID, service, sourceARN string) {
	s.add(id, "AWS::Lambda::Permission", object{
		"Action": "lambda:InvokeFunction", "FunctionName": sub("${" + functionID + "}"),
		"Principal": service + ".amazonaws.com", "SourceArn": sub(sourceARN),
	})
}

// completeTarget adds the function and the dead-letter queue to a rule's or a schedule's target.
func (s *stack) completeTarget(functionID string, target object) object {
	target["Arn"], target["DeadLetterConfig"] = arnOf(functionID), object{"Arn": sub(s.deadLetters)}
	return target
}

func encodeMessage(message aws.Message) string {
	text, _ := json.Marshal(message) // it holds only text
	return string(text)
}
