package sam

import (
	"regexp"
	"slices"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/connector/storage"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// AWS offers no narrower resource for these.
var (
	signalStatement  = allow("*", "states:SendTaskSuccess")
	tracingStatement = allow("*", "xray:GetSamplingRules", "xray:GetSamplingTargets", "xray:PutTelemetryRecords", "xray:PutTraceSegments")
	networkStatement = allow("*", "ec2:AssignPrivateIpAddresses", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface",
		"ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets", "ec2:UnassignPrivateIpAddresses")
)

var (
	tableReadActions   = []string{"dynamodb:BatchGetItem", "dynamodb:ConditionCheckItem", "dynamodb:GetItem", "dynamodb:Query"}
	tableWriteActions  = []string{"dynamodb:DeleteItem", "dynamodb:PutItem", "dynamodb:UpdateItem"}
	objectReadActions  = []string{"s3:GetObject", "s3:GetObjectTagging"}
	objectWriteActions = []string{"s3:AbortMultipartUpload", "s3:PutObject", "s3:PutObjectTagging"}
)

// leadingKeys is the IAM condition key for the partition keys of a DynamoDB request.
const leadingKeys = "dynamodb:LeadingKeys"

// Partition key patterns.
var (
	planPartitions        = job.BuildPlanPartition("*")
	format1PlanPartitions = job.BuildFormat1PlanKey("*").Partition
	// gatewayPartitions are those that creating a job, and reporting rejected requests, write.
	gatewayPartitions = []string{
		job.BuildPartition("*"), job.BuildQueuePartition("*"), job.BuildSlotPartition("*"),
		job.IncidentsPartition, job.AlertsPartition, "a/*",
	}
)

// auditPartition is written only with a user's credentials.
const auditPartition = "audit"

func (s *stack) getTableARN() string  { return arn("dynamodb", "table/"+s.table) }
func (s *stack) getBucketARN() string { return "arn:${AWS::Partition}:s3:::" + s.bucket }
func (s *stack) getLogsARN() string   { return arn("logs", "log-group:"+s.logs+":*") }

func (s *stack) getSecretARN(name string) string {
	// Secrets Manager appends six random characters to each ARN.
	return arn("secretsmanager", "secret:"+aws.SecretPrefix(s.project.Name, s.project.Environment)+name+"-??????")
}

func (s *stack) allowStoreReads() policy {
	return policy{
		allow(s.getTableARN(), tableReadActions...), allow(s.getTableARN()+"/index/*", "dynamodb:Query"),
		allow(s.getBucketARN(), "s3:ListBucket"), allow(s.getBucketARN()+"/*", objectReadActions...),
	}
}

// allowEngine allows all access to the store and the buses. Callers deny some partitions.
func (s *stack) allowEngine() policy {
	return append(s.allowStoreReads(),
		allow(s.getTableARN(), tableWriteActions...), allow(s.getBucketARN()+"/*", objectWriteActions...), s.allowPublish(), signalStatement)
}

func (s *stack) allowPublish() statement {
	return allow(arn("events", "event-bus/"+s.names().Prefix()+"*"), "events:PutEvents")
}

func (s *stack) allowPartitions(actions, patterns []string) statement {
	return statement{actions: actions, resources: []string{s.getTableARN()}, condition: object{"ForAllValues:StringLike": object{leadingKeys: patterns}}}
}

func (s *stack) denyPartitionWrites(patterns ...string) statement {
	return statement{
		isDeny: true, actions: tableWriteActions, resources: []string{s.getTableARN()},
		condition: object{"ForAnyValue:StringLike": object{leadingKeys: patterns}},
	}
}

func (s *stack) denyPlanObjectWrites() statement {
	return statement{
		isDeny: true, actions: []string{"s3:DeleteObject", "s3:PutObject", "s3:PutObjectTagging"},
		resources: []string{s.getBucketARN() + "/" + job.PlanBlobOwner + "/*"},
	}
}

// denyPlanObjectChanges leaves only the conditional write that creates a plan's object.
// Tagging is denied because a tag selects the lifecycle rule that deletes an object.
func (s *stack) denyPlanObjectChanges() statement {
	denial := s.denyPlanObjectWrites()
	denial.condition = object{"Null": object{"s3:if-none-match": "true"}}
	return denial
}

func (s *stack) allowKMSKey() policy {
	if s.project.AWS.KMSKey == "" {
		return nil
	}
	return policy{allow(s.project.AWS.KMSKey, "kms:Decrypt", "kms:GenerateDataKey")}
}

func (s *stack) allowInvoke(recipes ...string) statement {
	invoke := statement{actions: []string{"lambda:InvokeFunction"}}
	for _, name := range recipes {
		invoke.resources = append(invoke.resources, arn("lambda", "function:"+s.names().Function(name)))
	}
	return invoke
}

func (s *stack) allowInvokeAny() statement {
	return allow(arn("lambda", "function:"+s.names().Prefix()+"*"), "lambda:InvokeFunction")
}

func (s *stack) allowDeadLetters() statement { return allow(s.deadLetters, "sqs:SendMessage") }

func (s *stack) allowSecrets(uses []plan.SecretUse) (statements policy) {
	for _, use := range uses {
		statements = append(statements, allow(s.getSecretARN(string(use.Name)), "secretsmanager:GetSecretValue"))
		if use.Rotates {
			statements = append(statements, allow(s.getSecretARN(string(use.Name)), "secretsmanager:PutSecretValue"))
		}
	}
	return statements
}

// buildRecipePolicy returns the policy of a recipe's function, which may run any of plans.
func (s *stack) buildRecipePolicy(recipe string, plans []*plan.Plan) policy {
	denyOtherPlans := s.denyPartitionWrites(planPartitions, format1PlanPartitions, auditPartition)
	denyOtherPlans.condition["ForAnyValue:StringNotEquals"] = object{leadingKeys: []string{job.BuildPlanPartition(recipe)}}
	statements := append(s.allowEngine(), denyOtherPlans, s.denyPlanObjectChanges(), allow(s.waits(), "states:StartExecution"), s.allowDeadLetters())
	for _, recipePlan := range plans {
		for step := range recipePlan.Live() {
			if call, isCall := step.Do.(*plan.Call); isCall && !call.Async {
				statements = append(statements, s.allowInvoke(s.getCurrentName(call.Callee.Name)))
			}
		}
		withoutEndpoint := *recipePlan
		withoutEndpoint.Trigger.Endpoint = nil // only the gateway reads its secret
		statements = append(statements, s.allowSecrets(withoutEndpoint.Secrets())...)
		for _, grant := range recipePlan.Grants() {
			for _, resource := range grant.Resources {
				statements = append(statements, allow(s.resolveGrantResource(resource), grant.Actions...))
			}
		}
	}
	return statements
}

func (s *stack) resolveGrantResource(resource string) string {
	if resource == storage.GrantResource {
		return s.getStorageARN()
	}
	return escapeVariables(resource)
}

func (s *stack) getStorageARN() string { return s.getBucketARN() + "/" + storage.BucketRoot + "*" }

// denyUngrantedStorage excludes the files of storage connections from a function's
// access to the bucket, unless statements grant them or no recipe has such a connection.
func (s *stack) denyUngrantedStorage(statements policy) policy {
	isGranted := slices.ContainsFunc(statements, func(next statement) bool { return slices.Contains(next.resources, s.getStorageARN()) })
	if isGranted || !s.usesStorage() {
		return nil
	}
	actions := []string{"s3:DeleteObject", "s3:GetObject", "s3:PutObject", "s3:PutObjectTagging"}
	return policy{{isDeny: true, actions: actions, resources: []string{s.getStorageARN()}}}
}

func (g *generator) usesStorage() bool {
	for _, recipePlan := range g.project.Plans {
		for _, connection := range recipePlan.Connections {
			if connection.Kind.Name == storage.Kind {
				return true
			}
		}
	}
	return false
}

// getCurrentName returns the name that a retained plan's callee has in the project.
func (s *stack) getCurrentName(callee string) string {
	if s.project.Plans[callee] == nil {
		for name, successor := range s.project.Plans {
			if successor.RenamedFrom == callee {
				return name
			}
		}
	}
	return callee
}

// variableStart matches the start of a ${variable}, or the whole of a pseudo parameter.
var variableStart = regexp.MustCompile(`\$\{(AWS::(Partition|Region|AccountId)\})?`)

// escapeVariables makes each ${variable} of resource literal, except for pseudo parameters.
func escapeVariables(resource string) string {
	return variableStart.ReplaceAllStringFunc(resource, func(match string) string {
		if match == "${" {
			return "${!"
		}
		return match
	})
}

// buildSweeperPolicy allows writes to the rows of every recipe's plans, which a rename copies.
func (s *stack) buildSweeperPolicy() policy {
	return append(s.allowEngine(), s.denyPartitionWrites(format1PlanPartitions, auditPartition),
		allow(s.getBucketARN()+"/*", "s3:DeleteObject"), s.denyPlanObjectWrites())
}

func (s *stack) buildGatewayPolicy(endpoints []*plan.Plan) policy {
	readPartitions := append([]string{job.ControlKey.Partition}, gatewayPartitions...)
	var statements policy
	for _, endpoint := range endpoints {
		statements = append(statements, s.allowSecrets(endpoint.Outline().Secrets())...)
		if endpoint.API {
			statements = append(statements, s.allowInvoke(endpoint.Name))
		}
		if endpoint.RenamedFrom != "" { // the gateway checks whether the former name has state
			readPartitions = append(readPartitions, job.RecipesPartition, job.BuildTriggerPartition(endpoint.RenamedFrom))
			statements = append(statements, allow(s.getTableARN()+"/index/listed", "dynamodb:Query"))
		}
	}
	return append(policy{
		s.allowPartitions(tableReadActions, slices.Compact(slices.Sorted(slices.Values(readPartitions)))),
		s.allowPartitions(tableWriteActions, gatewayPartitions),
		allow(s.getBucketARN(), "s3:ListBucket"), allow(s.getBucketARN()+"/*", slices.Concat(objectReadActions, objectWriteActions)...),
		s.denyPlanObjectWrites(), s.allowPublish(),
	}, statements...)
}

// addUserPolicies adds the policies for users of `tadka --stack`.
func (s *stack) addUserPolicies() {
	readOnly := slices.Concat(s.allowStoreReads(), s.allowKMSKey(), policy{
		allow(arn("cloudformation", "stack/"+s.stack+"/*"), "cloudformation:DescribeStacks"),
		allow(arn("lambda", "function:"+s.names().Sweeper()), "lambda:InvokeFunction"), // it lists the recipes
		allow(s.getLogsARN(), "logs:DescribeLogStreams", "logs:FilterLogEvents", "logs:GetLogEvents"),
	})
	s.addManagedPolicy(aws.OutputReadOnlyPolicy, "Reads the jobs and logs of a Tadka stack", readOnly)
	s.addManagedPolicy(aws.OutputOperatorPolicy, "Runs and controls the jobs of a Tadka stack, and sets its secrets", slices.Concat(readOnly, s.allowEngine(), policy{
		s.denyPartitionWrites(planPartitions, format1PlanPartitions), s.denyPlanObjectWrites(), s.allowInvokeAny(),
		allow(s.deadLetters, "sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"),
		allow(s.getSecretARN("*"), "secretsmanager:CreateSecret", "secretsmanager:DescribeSecret", "secretsmanager:PutSecretValue"),
		allow("*", "secretsmanager:ListSecrets"),
	}))
}
