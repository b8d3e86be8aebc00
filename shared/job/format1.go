package job

import "math"

// This file holds everything that reads format 1, which wrote no intents, no
// journal length and an ambiguous random path. Format 1 also stored entry fields
// 16 and 18 and unversioned snapshots, which are ignored.

// IsFormat1 reports whether no worker or restart of a later format has written the record.
func (j *Job) IsFormat1() bool { return j.Format == 1 }

// MarkInDoubtIfFormat1 accounts for a lease that ended without a release. A
// format 1 worker wrote no intent, so its first unrecorded effect may have begun.
func (j *Job) MarkInDoubtIfFormat1() {
	j.InDoubt = j.InDoubt || (j.IsFormat1() && j.Lease.Token != 0)
}

// MarkJournalLostIfFormat1 makes the journal of an unfinished format 1 job count
// as incomplete once its rows may have expired, since its length is not stored.
func (j *Job) MarkJournalLostIfFormat1(now Instant) {
	if j.IsFormat1() && j.Started != 0 && now > j.GetExpiry(0) {
		j.JournalLength = math.MaxInt32
	}
}

// separatesIterationIndex reports whether a random path has a space between a
// loop's key and its index. An attempt that started in format 1 has none, so
// "page" with index 21 equals "page2" with index 1.
func (j *Job) separatesIterationIndex() bool { return j.RandomVersion > 0 }

// RetriesPastUnknownOutcomes reports whether a `retry` from the beginning runs
// although an earlier step in it had an unknown outcome. The journal of an
// attempt that started in format 1 may hold such a retry, and must still replay.
func (j *Job) RetriesPastUnknownOutcomes() bool { return j.RandomVersion == 0 }
