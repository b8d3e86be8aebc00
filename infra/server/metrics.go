package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/VictoriaMetrics/metrics"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

// jobMetrics counts the jobs that this process ends, in Prometheus's format.
type jobMetrics struct {
	set    *metrics.Set
	series sync.Map // seriesKey to *series
}

type seriesKey struct {
	recipe string
	status job.Status
}

type series struct {
	jobs, failedItems *metrics.Counter
	seconds           *metrics.PrometheusHistogram
}

var durationBuckets = []float64{.005, .025, .1, .5, 1, 5, 30, 120, 600, 3600, 86400}

func newMetrics() *jobMetrics { return &jobMetrics{set: metrics.NewSet()} }

func (m *jobMetrics) jobEnded(j *job.Job) {
	key := seriesKey{j.Recipe, j.Status}
	known, ok := m.series.Load(key)
	if !ok {
		known, _ = m.series.LoadOrStore(key, &series{
			m.set.GetOrCreateCounter(fmt.Sprintf("tadka_jobs_total{recipe=%q,status=%q}", j.Recipe, j.Status)),
			m.set.GetOrCreateCounter(fmt.Sprintf("tadka_failed_items_total{recipe=%q}", j.Recipe)),
			m.set.GetOrCreatePrometheusHistogramExt(fmt.Sprintf("tadka_job_duration_seconds{recipe=%q}", j.Recipe), durationBuckets),
		})
	}
	s := known.(*series)
	s.jobs.Inc()
	s.failedItems.Add(j.FailedCount)
	if j.Started != 0 {
		s.seconds.Update(j.Ended.Sub(j.Started).Seconds())
	}
}

// newMetricsHandler returns the handler of /metrics. Its scans of the store end with ctx.
func newMetricsHandler(ctx context.Context, operations *ops.Ops, jobs *jobMetrics, endpoints *gateway.Gateway) http.HandlerFunc {
	scanner := &queueScanner{ctx: ctx, measureQueues: operations.MeasureQueues}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		jobs.set.WritePrometheus(w)
		for key, count := range endpoints.CountRejections() {
			metrics.WriteCounterUint64(w, fmt.Sprintf(`tadka_rejected_requests_total{recipe=%q,status="%d"}`, key.Recipe, key.Status), uint64(count))
		}
		writeStoreMetrics(r.Context(), w, operations, scanner)
		metrics.WriteProcessMetrics(w)
	}
}
