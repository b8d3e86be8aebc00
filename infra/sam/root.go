package sam

import (
	"fmt"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/plan"
)

const (
	day          = 24 * time.Hour
	sharedMemory = 512 // MB, of the sweeper and the gateway
)

// addRootStack sets g.root to a stack with every resource that is not one recipe's.
func (g *generator) addRootStack() {
	environment := g.project.Environment
	s := &stack{
		template:  newTemplate(fmt.Sprintf("The Tadka project %s, in its %s environment", g.project.Name, environment)),
		generator: g,
		common: common{
			stack: "${AWS::StackName}", table: "${Table}", bucket: "${Bucket}", logs: "${Logs}",
			deadLetters: "${DeadLetters.Arn}", delivery: "${Delivery.Arn}", jobURL: "${JobUrl}",
		},
	}
	g.root = s
	s.Parameters = map[string]parameter{
		// CloudFormation rejects another value, whether it is passed or is the stack's previous one.
		aws.SettingEnvironment: {
			Type: "String", Description: "The environment that the template was built for", Default: environment, AllowedValues: []string{environment},
		},
		"JobUrl":     {Type: "String", Description: "The start of job.url, which a job's id follows", Default: "http://127.0.0.1:8080/jobs/"},
		"AlarmTopic": {Type: "String", Description: "The ARN of an SNS topic for the alarms to notify, if any", Default: new("")},
	}
	s.Conditions = object{"HasAlarmTopic": object{"Fn::Not": []any{object{"Fn::Equals": []any{sub("${AlarmTopic}"), ""}}}}}
	s.addTable()
	s.addBucket()
	s.addOutputs()
	s.addBus()
	s.addLogs()
	s.addDelivery()
	s.addWaits()
	s.addSweeper()
	s.addGateway()
	s.addConsole()
	s.addAlarms()
	s.addUserPolicies()
}

func (s *stack) addOutputs() {
	s.Outputs = map[string]output{aws.OutputLogs: {sub(s.logs)}, aws.OutputDeadLetters: {sub("${DeadLetters}")}}
	for name, text := range s.settings() {
		s.Outputs[name] = output{sub(text)}
	}
	s.Outputs[aws.SettingEnvironment] = output{sub("${" + aws.SettingEnvironment + "}")}
	if s.project.AWS.KMSKey != "" {
		s.Outputs[aws.OutputKMSKey] = output{s.project.AWS.KMSKey}
	}
}

// logDays are the retentions that CloudWatch Logs offers, from a week up.
var logDays = []int{7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}

// One log group serves every function, which saves a resource for each recipe.
func (s *stack) addLogs() {
	var days int
	for _, days = range logDays {
		if time.Duration(days)*day >= s.project.Retention {
			break
		}
	}
	properties := object{"LogGroupName": sub("/tadka/" + s.stack), "RetentionInDays": days}
	setUnlessZero(properties, "KmsKeyId", s.project.AWS.KMSKey)
	s.add("Logs", "AWS::Logs::LogGroup", properties).onRemoval("Delete")
}

// addDelivery adds the dead-letter queue, and the role of schedules. Rules may
// assume it too: those of a compact build, and those that an update is replacing.
func (s *stack) addDelivery() {
	s.addRole("Delivery", append(policy{s.allowInvokeAny(), s.allowDeadLetters()}, s.allowKMSKey()...), "events", "scheduler")
	queue := object{
		"QueueName": sub(s.names().DeadLetters()), "SqsManagedSseEnabled": s.project.AWS.KMSKey == "", "MessageRetentionPeriod": int((14 * day).Seconds()),
	}
	setUnlessZero(queue, "KmsMasterKeyId", s.project.AWS.KMSKey)
	s.add("DeadLetters", "AWS::SQS::Queue", queue).onRemoval("Delete")
	s.add("DeadLettersPolicy", "AWS::SQS::QueuePolicy", object{
		"Queues": []any{sub("${DeadLetters}")},
		"PolicyDocument": document(object{
			"Effect": "Allow", "Principal": object{"Service": "events.amazonaws.com"},
			"Action": []string{"sqs:SendMessage"}, "Resource": sub(s.deadLetters),
			"Condition": object{"ArnLike": object{"aws:SourceArn": sub(arn("events", "rule/*"))}},
		}),
	})
}

func (s *stack) addWaits() {
	statements := policy{s.allowInvokeAny()}
	properties := object{
		"StateMachineName": sub(s.names().Waits()), "RoleArn": arnOf("WaitsRole"),
		"DefinitionString": aws.WaitsDefinition, "DefinitionSubstitutions": object{"Partition": sub("${AWS::Partition}")},
	}
	if s.project.AWS.HasTracing {
		properties["TracingConfiguration"], statements = object{"Enabled": true}, append(statements, tracingStatement)
	}
	s.addRole("WaitsRole", statements, "states")
	s.add("Waits", "AWS::StepFunctions::StateMachine", properties)
}

func (s *stack) addSweeper() {
	sweeper := s.addFunction(function{
		id: "Sweeper", roleID: "SweeperRole", name: s.names().Sweeper(), kind: aws.KindSweeper, description: "The sweeper",
		packageDirectory: metadataDirectory, policy: s.buildSweeperPolicy(),
		settings: plan.Lambda{Memory: sharedMemory, Timeout: 2 * time.Minute, ReservedConcurrency: s.project.AWS.SweeperReservedConcurrency},
	})
	sweeper.Properties["EventInvokeConfig"] = object{"MaximumRetryAttempts": 0, "MaximumEventAgeInSeconds": 60} // the next tick is the retry
	s.addRule(rule{
		id: "SweeperTick", functionID: "Sweeper", functionName: s.names().Sweeper(),
		properties: object{"ScheduleExpression": "rate(1 minute)"},
		target:     object{"Id": "sweeper", "Input": encodeMessage(aws.Message{Sweep: true})},
	})
}
