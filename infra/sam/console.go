package sam

import (
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/plan"
)

const (
	consoleDirectory = buildFolder + "/console"
	// consoleMemory is in MB. A job's page replays the job, and CPU is proportional to memory.
	consoleMemory  = 1024
	consoleTimeout = 5 * time.Minute
)

// addConsole adds the function of `console.hosted`.
func (s *stack) addConsole() {
	if !s.project.Console.IsHosted {
		return
	}
	console := s.addFunction(function{
		id: "Console", roleID: "ConsoleRole", name: s.names().Console(), kind: aws.KindConsole, description: "The console",
		packageDirectory: consoleDirectory, variant: host.VariantConsole, policy: s.buildConsolePolicy(),
		variables: map[string]string{aws.OutputLogs: s.logs}, settings: plan.Lambda{Memory: consoleMemory, Timeout: consoleTimeout},
	})
	console.DependsOn = beforeRecipes
	console.Properties["FunctionUrlConfig"] = object{"AuthType": "NONE"} // the console enforces sign-in
	s.Outputs[aws.OutputConsoleURL] = output{sub("${ConsoleUrl.FunctionUrl}")}
}

// buildConsolePolicy allows no change to plans, no deletion of audit entries or objects, and one secret.
func (s *stack) buildConsolePolicy() policy {
	denyAuditChanges := s.denyPartitionWrites(auditPartition)
	denyAuditChanges.actions = []string{"dynamodb:DeleteItem", "dynamodb:UpdateItem"}
	denyOwnFunctions := allow(arn("lambda", "function:"+s.names().Prefix()+"_*"), "lambda:InvokeFunction")
	denyOwnFunctions.isDeny = true
	return append(s.allowEngine(),
		s.denyPartitionWrites(planPartitions, format1PlanPartitions), s.denyPlanObjectWrites(), denyAuditChanges,
		s.allowInvokeAny(), denyOwnFunctions,
		allow(s.getSecretARN(string(s.project.Console.OIDC.ClientSecret)), "secretsmanager:GetSecretValue"))
}
