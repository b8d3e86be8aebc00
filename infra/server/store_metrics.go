package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/tadka/tadka/shared/ops"
)

const (
	// queueScanWait is how long a scrape waits for a scan before it uses the previous one.
	queueScanWait = 500 * time.Millisecond
	// queueScanIdleFactor is the time between two scans, as a multiple of the first one's duration.
	queueScanIdleFactor = 9
)

// queueScan is the result of one scan of the unfinished jobs.
type queueScan struct {
	depths    []ops.QueueDepth
	startedAt time.Time
}

// queueScanner measures the queues when a scrape asks. Scans never overlap, and
// take at most a tenth of the time, whatever the number of jobs and scrapes.
type queueScanner struct {
	// ctx bounds the scans, which outlast the scrapes that start them.
	ctx           context.Context
	measureQueues func(context.Context) ([]ops.QueueDepth, error)

	mutex      sync.Mutex
	latest     queueScan
	latestErr  error
	isScanning bool
	nextScanAt time.Time
}

// getScan starts a scan if one is allowed, and returns the latest complete one within queueScanWait.
func (q *queueScanner) getScan() (queueScan, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.isScanning || time.Now().Before(q.nextScanAt) {
		return q.latest, q.latestErr
	}
	q.isScanning = true
	q.mutex.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		q.scanQueues()
	}()
	select {
	case <-done:
	case <-time.After(queueScanWait):
	}
	q.mutex.Lock()
	return q.latest, q.latestErr
}

func (q *queueScanner) scanQueues() {
	startedAt := time.Now()
	depths, err := q.measureQueues(q.ctx)
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.isScanning, q.latestErr, q.nextScanAt = false, err, time.Now().Add(queueScanIdleFactor*time.Since(startedAt))
	if err == nil {
		q.latest = queueScan{depths, startedAt}
	}
}

// writeStoreMetrics writes the gauges that are read from the store, and so cover every process.
func writeStoreMetrics(ctx context.Context, w io.Writer, operations *ops.Ops, scanner *queueScanner) {
	writeGauge := func(value float64, format string, labels ...any) {
		metrics.WriteGaugeFloat64(w, fmt.Sprintf(format, labels...), value)
	}
	scan, scanErr := scanner.getScan()
	for _, depth := range scan.depths {
		writeGauge(float64(depth.QueuedCount), "tadka_queued_jobs{recipe=%q}", depth.Recipe)
	}
	for _, depth := range scan.depths {
		writeGauge(float64(depth.WaitingCount), "tadka_waiting_jobs{recipe=%q}", depth.Recipe)
	}
	for _, depth := range scan.depths {
		var age time.Duration
		if depth.QueuedCount > 0 {
			age = max(scan.startedAt.Sub(depth.OldestQueuedAt), 0)
		}
		writeGauge(age.Seconds(), "tadka_oldest_queued_job_age_seconds{recipe=%q}", depth.Recipe)
	}
	if !scan.startedAt.IsZero() {
		writeGauge(time.Since(scan.startedAt).Seconds(), "tadka_queue_scan_age_seconds")
	}
	incidents, listErr := operations.ListIncidents(ctx)
	for _, incident := range incidents {
		writeGauge(float64(incident.Count), "tadka_incident_occurrences{kind=%q,subject=%q}", incident.Kind, incident.Subject)
	}
	if listErr == nil {
		writeGauge(float64(len(incidents)), "tadka_active_incidents")
	}
	isPaused, reason, pauseErr := operations.GetProjectPause(ctx)
	if pauseErr == nil {
		writeGauge(convertBoolean(isPaused && reason == ""), `tadka_project_paused{cause="user"}`)
		writeGauge(convertBoolean(isPaused && reason != ""), `tadka_project_paused{cause="restore"}`)
	}
	writeGauge(convertBoolean(cmp.Or(scanErr, listErr, pauseErr) == nil), "tadka_store_readable")
}

func convertBoolean(isTrue bool) float64 {
	if isTrue {
		return 1
	}
	return 0
}
