package sam

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/plan"
)

// function is what differs between the functions of a stack.
type function struct {
	id, roleID, name, kind, description string
	// packageDirectory is relative to the project's root.
	packageDirectory string
	variant          host.Variant
	settings         plan.Lambda
	policy           policy
	isTraced         bool
	// variables are settings for aws.Variable, in addition to the stack's.
	variables map[string]string
}

// addFunction adds a function that runs the engine, and its role, and returns the function.
func (s *stack) addFunction(f function) *resource {
	variables := object{}
	for _, settings := range []map[string]string{s.settings(), f.variables} {
		for name, text := range settings {
			variables[aws.Variable(name)] = sub(text)
		}
	}
	if s.project.AWS.HasRecipeMetrics {
		variables[aws.Variable(aws.SettingRecipeMetrics)] = "true"
	}
	f.policy, f.isTraced = slices.Concat(f.policy, s.denyUngrantedStorage(f.policy), s.allowKMSKey()), s.project.AWS.HasTracing
	return s.addBareFunction(f, variables)
}

// addBareFunction adds a function with the environment variables, and with a role that has f's policy and may write logs.
func (s *stack) addBareFunction(f function, variables object) *resource {
	variables[aws.Variable(aws.SettingKind)] = f.kind
	if s != s.root {
		f.packageDirectory = strings.TrimPrefix(f.packageDirectory, buildFolder+"/")
	}
	properties := object{
		"FunctionName": sub(f.name), "Description": fmt.Sprintf("%.256s", f.description), "CodeUri": f.packageDirectory, "Role": arnOf(f.roleID),
		"Runtime": "provided.al2023", "Handler": "bootstrap", "Architectures": []string{architectures[s.arch]},
		"Layers":     []any{s.referenceLayer(f.variant)},
		"MemorySize": f.settings.Memory, "Timeout": int(f.settings.Timeout.Seconds()),
		"Environment":   object{"Variables": variables},
		"LoggingConfig": object{"LogGroup": sub(s.logs)},
		// Lambda would stop a chain of about 16 calls. The engine has limits of its own.
		"RecursiveLoop": "Allow",
	}
	setUnlessZero(properties, "ReservedConcurrentExecutions", f.settings.ReservedConcurrency)
	setUnlessZero(properties, "KmsKeyArn", s.project.AWS.KMSKey)
	if f.settings.Storage != 0 {
		properties["EphemeralStorage"] = object{"Size": f.settings.Storage}
	}
	statements := slices.Concat(f.policy, policy{allow(s.getLogsARN(), "logs:CreateLogStream", "logs:PutLogEvents")})
	if len(f.settings.Subnets) > 0 {
		properties["VpcConfig"] = object{"SubnetIds": f.settings.Subnets, "SecurityGroupIds": f.settings.SecurityGroups}
		statements = append(statements, networkStatement)
	}
	if f.isTraced {
		properties["Tracing"], statements = "Active", append(statements, tracingStatement)
	}
	s.problems = append(s.problems, s.checkRole(f.description, statements, f.settings.Policies))
	role := s.addRole(f.roleID, statements, "lambda")
	if len(f.settings.Policies) > 0 {
		role.Properties["ManagedPolicyArns"] = f.settings.Policies
	}
	s.functionCount++
	added := s.add(f.id, "AWS::Serverless::Function", properties)
	added.Metadata = object{"SkipBuild": true}
	return added
}

func setUnlessZero[T comparable](properties object, name string, setting T) {
	if setting != *new(T) {
		properties[name] = setting
	}
}
