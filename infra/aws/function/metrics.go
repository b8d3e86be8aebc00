package function

import (
	"log/slog"
	"time"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
)

// metrics writes log lines in CloudWatch's embedded metric format, which costs no call.
type metrics struct {
	log   *slog.Logger
	stack string
	// hasRecipeDimension makes CloudWatch bill three metrics for each recipe.
	hasRecipeDimension bool
}

type metric struct {
	Name, Unit string
	value      int64
}

func (m metrics) jobEnded(j *job.Job) {
	values := []metric{{aws.MetricJobs, "Count", 1}, {aws.MetricFailures, "Count", 0}}
	if j.Status == job.Failed {
		values[1].value = 1
	}
	if j.Started != 0 {
		values = append(values, metric{aws.MetricDuration, "Milliseconds", j.Ended.Sub(j.Started).Milliseconds()})
	}
	fields := []any{"Recipe", j.Recipe, "job", j.ID, "status", j.Status}
	if failure := j.GetVisibleFailure(); failure != nil {
		fields = append(fields, "step", failure.Step, "type", failure.Type, "error", failure.Message)
	}
	dimensions := [][]string{{"Stack"}}
	if m.hasRecipeDimension {
		dimensions = append(dimensions, []string{"Stack", "Recipe"})
	}
	m.write("job ended", dimensions, values, fields...)
}

func (m metrics) swept(report engine.SweepReport, incidentCount int) {
	m.write("swept", [][]string{{"Stack"}}, []metric{
		{aws.MetricSweeps, "Count", 1},
		{aws.MetricOverdue, "Count", int64(report.Overdue)},
		{aws.MetricLateness, "Seconds", int64(report.Oldest.Seconds())},
		{aws.MetricIncidents, "Count", int64(incidentCount)},
	})
}

func (m metrics) write(message string, dimensions [][]string, values []metric, fields ...any) {
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	for _, v := range values {
		fields = append(fields, v.Name, v.value)
	}
	m.log.Info(message, append(fields, "Stack", m.stack, slog.Group("_aws",
		"Timestamp", time.Now().UnixMilli(), "CloudWatchMetrics", []directive{{aws.Namespace, dimensions, values}}))...)
}
