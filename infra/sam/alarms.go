package sam

import (
	"fmt"
	"maps"

	"github.com/tadka/tadka/infra/aws"
)

const alarmPeriodSeconds = 60

// addAlarm adds an alarm that fires when one period's value exceeds zero, unless properties override that.
func (s *stack) addAlarm(id, description string, properties object) {
	alarm := object{
		"AlarmDescription": description, "ComparisonOperator": "GreaterThanThreshold", "Threshold": 0,
		"EvaluationPeriods": 1, "TreatMissingData": "notBreaching",
		"AlarmActions": object{"Fn::If": []any{"HasAlarmTopic", []any{sub("${AlarmTopic}")}, sub("${AWS::NoValue}")}},
	}
	if properties["Metrics"] == nil {
		alarm["Period"] = alarmPeriodSeconds
	}
	maps.Copy(alarm, properties)
	s.add(id, "AWS::CloudWatch::Alarm", alarm)
}

func buildDimension(name, text string) object { return object{"Name": name, "Value": sub(text)} }

func (s *stack) addAlarms() {
	stackDimensions := []object{buildDimension("Stack", s.stack)}
	s.addAlarm("OverdueAlarm", "A job is overdue, and the sweeper's notifications have not resumed it", object{
		"Namespace": aws.Namespace, "MetricName": aws.MetricLateness, "Dimensions": stackDimensions, "Statistic": "Maximum",
		// The sweeper backs off, so it reports a stuck job in few periods.
		"Threshold": int(aws.Worrying.Seconds()), "EvaluationPeriods": 60, "DatapointsToAlarm": 1,
	})
	s.addAlarm("SweeperAlarm", "The sweeper has stopped finishing its runs", object{
		"Namespace": aws.Namespace, "MetricName": aws.MetricSweeps, "Dimensions": stackDimensions, "Statistic": "Sum",
		"ComparisonOperator": "LessThanThreshold", "Threshold": 1,
		"EvaluationPeriods": int(aws.Worrying.Minutes()), "TreatMissingData": "breaching",
	})
	s.addAlarm("FailuresAlarm", "A job failed", object{
		"Namespace": aws.Namespace, "MetricName": aws.MetricFailures, "Dimensions": stackDimensions, "Statistic": "Sum",
		"EvaluationPeriods": 15, "DatapointsToAlarm": 1,
	})
	s.addAlarm("IncidentsAlarm", "A trigger or a connection is failing; run tadka doctor", object{
		"Namespace": aws.Namespace, "MetricName": aws.MetricIncidents, "Dimensions": stackDimensions, "Statistic": "Minimum", "EvaluationPeriods": 5,
	})
	s.addAlarm("DeadLettersAlarm", "Events could not be delivered; run tadka dead-letters list", object{
		"Namespace": "AWS/SQS", "MetricName": "ApproximateNumberOfMessagesVisible", "Statistic": "Maximum",
		"Dimensions": []object{buildDimension("QueueName", "${DeadLetters.QueueName}")},
	})
	// An alarm for each function would cost more with each recipe, and the concurrency limit is the region's.
	s.addAlarm("LambdaThrottlesAlarm", "Lambda has throttled functions in this account and region for 5 minutes", object{
		"Namespace": "AWS/Lambda", "MetricName": "Throttles", "Statistic": "Sum", "EvaluationPeriods": 5,
	})
	s.addAlarm("TableThrottlesAlarm", "DynamoDB has throttled the table or an index in 3 of 5 minutes", object{
		"Metrics": s.buildTableThrottleQueries(), "EvaluationPeriods": 5, "DatapointsToAlarm": 3,
	})
}

// buildTableThrottleQueries sums the table's throttled reads and writes, and its indexes' throttled writes.
func (s *stack) buildTableThrottleQueries() []object {
	queries := []object{{"Id": "total", "Expression": "SUM(METRICS())"}}
	addQuery := func(metricName string, dimensions ...object) {
		metric := object{"Namespace": "AWS/DynamoDB", "MetricName": metricName, "Dimensions": append(dimensions, buildDimension("TableName", s.table))}
		queries = append(queries, object{
			"Id": fmt.Sprint("throttles", len(queries)), "ReturnData": false,
			"MetricStat": object{"Metric": metric, "Period": alarmPeriodSeconds, "Stat": "Sum"},
		})
	}
	addQuery("ReadThrottleEvents")
	addQuery("WriteThrottleEvents")
	for _, keys := range aws.Keys {
		if keys.Index != "" {
			addQuery("WriteThrottleEvents", buildDimension("GlobalSecondaryIndexName", keys.Index))
		}
	}
	return queries
}

func (s *stack) addGatewayAlarm() {
	s.addAlarm("GatewayThrottlesAlarm", "Lambda throttled the gateway, so requests were rejected", object{
		"Namespace": "AWS/Lambda", "MetricName": "Throttles", "Statistic": "Sum", "Dimensions": []object{buildDimension("FunctionName", "${Gateway}")},
	})
}
