package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
)

const (
	day = 24 * time.Hour
	// maxChartBuckets bounds the number of bars, unless even the longest interval needs more.
	maxChartBuckets = 32
	minChartBuckets = 12
	// A chart reads the latest recentChartJobs jobs, or with a range up to maxChartJobs.
	recentChartJobs = 200
	maxChartJobs    = 20_000
)

var (
	chartRanges    = map[string]time.Duration{"24h": day, "7d": 7 * day, "30d": 30 * day}
	chartIntervals = []time.Duration{
		time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 3 * day, 7 * day, 30 * day,
	}
	// chartStatuses are stacked from the bottom. Running stands for every unfinished job.
	chartStatuses = []job.Status{job.Failed, job.Cancelled, job.Succeeded, job.Running}
)

// chart is a recipe's outcomes and durations, by the time at which its jobs were created.
type chart struct {
	// Range is a key of chartRanges, or empty for the latest jobs.
	Range string
	// IsTruncated is set if the range has more than JobCount jobs.
	JobCount    int
	IsTruncated bool
	// From and To label the time axis, and MaxCount and MaxDuration the other two.
	From, To, MaxDuration string
	MaxCount              int
	Buckets               []chartBucket
}

// chartBucket is the jobs of one interval. Lengths are percentages.
type chartBucket struct {
	X, Width, Tip, Link string
	Outcomes, Durations []chartBar
}

type chartBar struct{ Class, Y, Height string }

// chartPoint is what a chart keeps of a job.
type chartPoint struct {
	createdAt time.Time
	status    job.Status
	// duration is negative unless the job has started and ended.
	duration time.Duration
}

func (c *console) buildChart(ctx context.Context, recipe, rangeName string) (ch chart, _ error) {
	now, filter, limit := c.now(), ops.Filter{Recipes: []string{recipe}}, recentChartJobs
	if length, isKnown := chartRanges[rangeName]; isKnown {
		ch.Range, filter.Since, limit = rangeName, now.Add(-length), maxChartJobs
	}
	var points []chartPoint
	for j, err := range c.Ops.IterateJobs(ctx, filter, limit+1) {
		if err != nil {
			return ch, err
		}
		if len(points) == limit {
			ch.IsTruncated = ch.Range != ""
			break
		}
		point, shown := chartPoint{j.Created.Time(), job.Running, -1}, ops.Brief(j)
		if j.Status.Ended() {
			point.status = j.Status
		}
		if j.Status.Ended() && !shown.StartedAt.IsZero() {
			point.duration = max(shown.Duration(now), 0)
		}
		points = append(points, point)
	}
	if len(points) == 0 {
		return ch, nil
	}
	start := filter.Since
	if ch.Range == "" || ch.IsTruncated {
		start = points[len(points)-1].createdAt
	}
	c.plotChart(&ch, recipe, points, start, now)
	return ch, nil
}

// plotChart sets the axes and the buckets of ch, which cover start to end.
func (c *console) plotChart(ch *chart, recipe string, points []chartPoint, start, end time.Time) {
	interval := chartIntervals[len(chartIntervals)-1]
	if index := slices.IndexFunc(chartIntervals, func(interval time.Duration) bool { return end.Sub(start) < interval*(maxChartBuckets-1) }); index >= 0 {
		interval = chartIntervals[index]
	}
	_, offsetSeconds := end.Zone()
	offset := time.Duration(offsetSeconds) * time.Second
	end = end.Add(offset).Truncate(interval).Add(interval - offset)
	bucketCount := max(int(end.Sub(start)/interval)+1, minChartBuckets)
	start = end.Add(-time.Duration(bucketCount) * interval)

	pointsByBucket, maxDuration := make([][]chartPoint, bucketCount), time.Millisecond
	for _, point := range points {
		index := min(max(int(point.createdAt.Sub(start)/interval), 0), bucketCount-1)
		pointsByBucket[index] = append(pointsByBucket[index], point)
		ch.MaxCount, maxDuration = max(ch.MaxCount, len(pointsByBucket[index])), max(maxDuration, point.duration)
	}
	const labelLayout, gapRatio = "2 Jan, 15:04", 0.2
	ch.JobCount, ch.From, ch.To, ch.MaxDuration = len(points), start.Format(labelLayout), end.Format(labelLayout), brief(maxDuration)
	width := 100 / float64(bucketCount)
	for index, bucketPoints := range pointsByBucket {
		if len(bucketPoints) == 0 {
			continue
		}
		from := start.Add(time.Duration(index) * interval)
		bucket := chartBucket{
			X: formatPercent((float64(index) + gapRatio/2) * width), Width: formatPercent(width * (1 - gapRatio)), Tip: "From " + from.Format(labelLayout),
			Link: address{path: "/jobs"}.With("recipe", recipe, "since", from.Format(time.RFC3339), "until", from.Add(interval).Format(time.RFC3339)).String(),
		}
		bucket.addBars(bucketPoints, ch.MaxCount, maxDuration)
		ch.Buckets = append(ch.Buckets, bucket)
	}
}

func (b *chartBucket) addBars(points []chartPoint, maxCount int, maxDuration time.Duration) {
	const minHeight = 3 // keeps one failure among many jobs visible
	newBar := func(class string, bottom, ratio float64) (chartBar, float64) {
		height := max(100*ratio, minHeight)
		top := min(bottom+height, 100)
		return chartBar{class, formatPercent(100 - top), formatPercent(top - bottom)}, top
	}
	counts, bottom := map[job.Status]int{}, 0.0
	var durations []time.Duration
	for _, point := range points {
		counts[point.status]++
		if point.duration >= 0 {
			durations = append(durations, point.duration)
		}
	}
	for _, status := range chartStatuses {
		if counts[status] == 0 {
			continue
		}
		bar, top := newBar(string(status), bottom, float64(counts[status])/float64(maxCount))
		label := string(status)
		if status == job.Running {
			label = "unfinished"
		}
		b.Outcomes, b.Tip, bottom = append(b.Outcomes, bar), fmt.Sprintf("%s\n%s %s", b.Tip, number(counts[status]), label), top
	}
	if len(durations) == 0 {
		return
	}
	slices.Sort(durations)
	median, longest := durations[(len(durations)-1)/2], durations[len(durations)-1]
	longestBar, _ := newBar("longest", 0, float64(longest)/float64(maxDuration))
	medianBar, _ := newBar("median", 0, float64(median)/float64(maxDuration))
	b.Durations, b.Tip = []chartBar{longestBar, medianBar}, fmt.Sprintf("%s\nMedian %s, longest %s", b.Tip, brief(median), brief(longest))
}

func formatPercent(percent float64) string { return fmt.Sprintf("%.2f%%", percent) }
