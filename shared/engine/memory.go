package engine

import (
	"cmp"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

const (
	// unbudgetedBytes is how much a job may hold without a reservation.
	unbudgetedBytes = 1 << 20
	// decodedSizeFactor estimates a value's memory from its encoded size.
	decodedSizeFactor = 8
	// unknownInputBytes stands for the size of a stored input whose job record has none.
	unknownInputBytes = 32 << 20
	// minMeasureInterval is the least work between two measurements of a job's values.
	minMeasureInterval = 2 * time.Millisecond
	// effectWorkCredit is the work that an effect counts as, since its output may be kept.
	effectWorkCredit = 100 * time.Microsecond
)

// memoryBudget bounds the values that a process's jobs hold. So that jobs which
// wait for more cannot deadlock, one job at a time may exceed it.
type memoryBudget struct {
	// limitBytes is zero for no limit.
	limitBytes int

	mutex     sync.Mutex
	usedBytes int
	overdraft *reservation
}

// reservation is one execution's part of a memoryBudget.
type reservation struct {
	// blockedJobs is the job's ListBlockedJobs.
	blockedJobs []string
	byteCount   int
}

// tryResize changes r to byteCount, or reports that the budget lacks the capacity.
func (b *memoryBudget) tryResize(r *reservation, byteCount int) bool {
	if b.limitBytes == 0 {
		return true
	}
	if byteCount <= unbudgetedBytes {
		byteCount = 0
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	otherBytes := b.usedBytes - r.byteCount
	switch {
	case byteCount <= r.byteCount || otherBytes+byteCount <= b.limitBytes:
		if b.overdraft == r {
			b.overdraft = nil
		}
	case b.overdraft == nil || b.overdraft == r:
		b.overdraft, byteCount = r, 0
	case slices.Contains(r.blockedJobs, b.overdraft.blockedJobs[0]): // the overdraft's job waits for this one
		byteCount = 0
	default:
		return false
	}
	b.usedBytes, r.byteCount = otherBytes+byteCount, byteCount
	return true
}

// getInputBytes returns the estimated memory of j's decoded input, or zero if it is small.
func getInputBytes(j *job.Job) int {
	if j.Input.Blob == "" {
		return 0
	}
	return cmp.Or(j.InputBytes, unknownInputBytes)
}

// memoryMeter decides when an execution's values are worth measuring again.
type memoryMeter struct {
	reservation *reservation
	// polledAt is the last step boundary, and work is the compute time since the last measurement.
	polledAt job.Instant
	work     time.Duration
	// hasWaited is set if the time since polledAt includes an effect or a write.
	hasWaited bool
	// byteCount and duration describe the last measurement, at which the process had allocated allocatedBytes.
	byteCount      int
	duration       time.Duration
	allocatedBytes uint64
}

func readAllocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// isDue counts the work up to now. A measurement is due once its cost is small
// beside that work, and the process has allocated enough for the job to have grown.
func (m *memoryMeter) isDue(now job.Instant) bool {
	if m.hasWaited {
		m.work += effectWorkCredit
	} else {
		m.work += now.Sub(m.polledAt)
	}
	m.polledAt, m.hasWaited = now, false
	if m.work < max(minMeasureInterval, 2*m.duration) {
		return false
	}
	if m.byteCount > unbudgetedBytes && readAllocatedBytes()-m.allocatedBytes < uint64(m.byteCount/4) {
		m.work -= minMeasureInterval
		return false
	}
	return true
}

// checkMemory fails a job whose values exceed job.MaxValueBytes. With mayWait it
// also reserves their memory, and waits while the budget has no free capacity.
func (e *execution) checkMemory(mayWait bool) *interpreter.Outcome {
	meter := &e.memory
	if !meter.isDue(e.jobs.now()) {
		return nil
	}
	input, values := e.machine.ListValues()
	byteCount := value.EstimateMemory(value.List(values))
	if byteCount > job.MaxValueBytes {
		byteCount = value.EstimateAddedMemory(input, values)
	}
	if byteCount > job.MaxValueBytes {
		return interpreter.NewFatal(job.NewFailure(job.TypeLimit, "The job's variables and step outputs take more than the limit of %d MB; "+
			"process the data in batches, or keep it in a file or a table", job.MaxValueBytes>>20))
	}
	meter.byteCount, meter.duration, meter.work = byteCount, e.jobs.now().Sub(meter.polledAt), 0
	if byteCount > unbudgetedBytes {
		meter.allocatedBytes = readAllocatedBytes()
	}
	defer func() { meter.polledAt = e.jobs.now() }()
	for !e.worker.memory.tryResize(meter.reservation, getInputBytes(e.job)+byteCount) && mayWait {
		if err := cmp.Or(e.flush(), e.jobs.rows.Clock.Sleep(e.ctx, resourcePollInterval)); err != nil {
			return interpreter.Abort(err)
		}
		if e.worker.isDraining.Load() {
			return e.suspendWith(suspension{yields: true})
		}
	}
	return nil
}
