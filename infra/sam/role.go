package sam

import (
	"fmt"
	"slices"
)

// statement is an IAM statement. Its resources are text for sub.
type statement struct {
	isDeny             bool
	actions, resources []string
	condition          object
}

type policy []statement

func allow(resource string, actions ...string) statement {
	return statement{actions: actions, resources: []string{resource}}
}

// buildDocument returns the policy document. It omits duplicate statements, and
// those with no resource. Statements with equal actions and conditions are merged.
func (p policy) buildDocument() object {
	var keys []string
	merged := map[string]statement{}
	for _, next := range p {
		key := fmt.Sprint(next.isDeny, next.actions, next.condition)
		previous, isMerged := merged[key]
		if !isMerged {
			keys = append(keys, key)
		}
		next.resources = slices.Concat(previous.resources, next.resources)
		merged[key] = next
	}
	var statements []object
	for _, key := range keys {
		if next := merged[key]; len(next.resources) > 0 {
			statements = append(statements, next.encode())
		}
	}
	return document(statements...)
}

func (s statement) encode() object {
	var resources []any
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(s.resources))) {
		resources = append(resources, sub(resource))
	}
	encoded := object{"Effect": "Allow", "Action": s.actions, "Resource": resources}
	if s.isDeny {
		encoded["Effect"] = "Deny"
	}
	if s.condition != nil {
		encoded["Condition"] = s.condition
	}
	return encoded
}

func document(statements ...object) object {
	return object{"Version": "2012-10-17", "Statement": statements}
}

// addRole adds a role that services may assume.
func (s *stack) addRole(id string, statements policy, services ...string) *resource {
	var trust []object
	for _, service := range services {
		statement := object{"Effect": "Allow", "Principal": object{"Service": service + ".amazonaws.com"}, "Action": "sts:AssumeRole"}
		if service != "lambda" {
			statement["Condition"] = object{"StringEquals": object{"aws:SourceAccount": sub("${AWS::AccountId}")}}
		}
		trust = append(trust, statement)
	}
	properties := object{
		"AssumeRolePolicyDocument": document(trust...),
		"Policies":                 []object{{"PolicyName": "tadka", "PolicyDocument": statements.buildDocument()}},
	}
	setUnlessZero(properties, "PermissionsBoundary", s.project.AWS.PermissionsBoundary)
	setUnlessZero(properties, "Path", s.project.AWS.RolePath)
	return s.add(id, "AWS::IAM::Role", properties)
}

// addManagedPolicy adds a policy for users, and an output of the same name with its ARN.
func (s *stack) addManagedPolicy(id, description string, statements policy) {
	properties := object{"Description": description, "PolicyDocument": statements.buildDocument()}
	setUnlessZero(properties, "Path", s.project.AWS.RolePath)
	s.add(id, "AWS::IAM::ManagedPolicy", properties)
	s.Outputs[id] = output{sub("${" + id + "}")}
}
