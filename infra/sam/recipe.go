package sam

import (
	"fmt"
	"path"
	"slices"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

// listRunnablePlans returns recipePlan, followed by the earlier plans on which its function may run jobs.
func (g *generator) listRunnablePlans(recipePlan *plan.Plan) []*plan.Plan {
	return slices.Concat([]*plan.Plan{recipePlan}, g.retainedPlans[recipePlan.Name], g.retainedPlans[recipePlan.RenamedFrom])
}

// addRecipe adds a function, its role, the rule for its notifications, and its trigger's schedule or rule.
func (s *stack) addRecipe(recipePlan *plan.Plan) {
	name := logicalName(path.Base(recipePlan.Name))
	functionID, functionName := "Recipe"+name, s.names().Function(recipePlan.Name)
	runnablePlans := s.listRunnablePlans(recipePlan)
	settings := recipePlan.Lambda
	for _, retained := range runnablePlans[1:] {
		settings.Policies = slices.Concat(settings.Policies, retained.Lambda.Policies)
	}
	settings.Policies = slices.Compact(slices.Sorted(slices.Values(settings.Policies)))
	variables := map[string]string{}
	if slices.ContainsFunc(runnablePlans, (*plan.Plan).HasCallbacks) {
		variables[aws.OutputGatewayURL] = s.referenceGatewayURL()
	}
	statements := s.buildRecipePolicy(recipePlan.Name, runnablePlans)
	for _, codeFunction := range listCodeFunctions(recipePlan.Name, runnablePlans) {
		s.addCodeFunction(codeFunction, settings)
		statements = append(statements, allow(arn("lambda", "function:"+codeFunction.getName(s.names())), "lambda:InvokeFunction"))
	}
	added := s.addFunction(function{
		id: functionID, roleID: "Role" + name, name: functionName, kind: aws.KindRecipe, description: "The recipe " + recipePlan.Name,
		packageDirectory: recipeCode(recipePlan.Name), variant: host.SelectVariant(runnablePlans...),
		settings: settings, variables: variables, policy: statements,
	})
	if s == s.root {
		added.DependsOn = beforeRecipes
	}
	if recipePlan.Trigger.Pattern != nil && !s.isCompact {
		// An event does not name its recipe. A destination's record does, and a dead letter does not.
		added.Properties["EventInvokeConfig"] = object{"DestinationConfig": object{"OnFailure": object{"Type": "SQS", "Destination": sub(s.deadLetters)}}}
	} else {
		added.Properties["DeadLetterQueue"] = object{"Type": "SQS", "TargetArn": sub(s.deadLetters)}
	}

	s.addRule(rule{
		id: "Hints" + name, functionID: functionID, functionName: functionName, bus: "${Bus}", usesDeliveryRole: s.isCompact,
		properties: object{"EventPattern": object{"source": []string{aws.Source}, "detail": object{"hint": object{"recipe": []string{recipePlan.Name}}}}},
		target:     object{"Id": "recipe", "InputPath": "$.detail"},
	})

	state := "ENABLED"
	if recipePlan.Disabled {
		state = "DISABLED"
	}
	if schedule := recipePlan.Trigger.Schedule; schedule != nil {
		expression, zone := schedule.AWS()
		if len(expression) > maxCron {
			expression = "cron(* * * * ? *)" // a tick only makes the function evaluate its schedule
		}
		tick := encodeMessage(aws.Message{Hint: &engine.Notification{Recipe: recipePlan.Name}})
		s.add("Schedule"+name, "AWS::Scheduler::Schedule", object{
			"Name": sub(functionName), "State": state, "FlexibleTimeWindow": object{"Mode": "OFF"},
			"ScheduleExpression": expression, "ScheduleExpressionTimezone": zone,
			"Target": s.completeTarget(functionID, object{"Input": tick, "RoleArn": sub(s.delivery)}),
		})
	}
	if recipePlan.Trigger.Pattern != nil {
		pattern, err := encodeEventPattern(recipePlan.Trigger.Pattern)
		if err != nil {
			s.problems = append(s.problems, fmt.Errorf("%s: %w", recipe.File(recipePlan.Name), err))
			return
		}
		s.addRule(rule{
			id: "Events" + name, functionID: functionID, functionName: functionName, usesDeliveryRole: s.isCompact,
			properties: object{"State": state, "EventPattern": pattern}, target: object{"Id": "recipe"},
		})
	}
}
