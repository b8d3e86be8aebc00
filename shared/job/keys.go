package job

import (
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/store"
)

// Stored partition names.
const (
	// PausedPartition has a row for each job that waits for a resume.
	PausedPartition = "held"
	// RecipesPartition has a row for each recipe that has had a job.
	RecipesPartition = "recipes"
	// PurgePartition is the due-index partition of finalized jobs.
	PurgePartition = "purge"
	// IncidentsPartition has a row for each Incident.
	IncidentsPartition = "incidents"
	// AlertsPartition has a row for each group of failures whose interval is open.
	AlertsPartition = "alerts"
	// PlanBlobOwner owns the blobs of stored plans.
	PlanBlobOwner = "plans"
)

const (
	recordSortKey = "head"
	entryKeyWidth = 7
)

// ControlKey is the row of the stop and pause flags.
var ControlKey = store.Key{Partition: "control", Sort: "flags"}

// ClockKey is the row in which the purge tracks the clock.
var ClockKey = store.Key{Partition: "control", Sort: "clock"}

// PurgeScheduleKey is the row that says when each recipe's expired jobs are next looked for.
var PurgeScheduleKey = store.Key{Partition: "control", Sort: "purge"}

// BuildPartition returns the partition of a job's record, journal and snapshot.
func BuildPartition(id string) string { return "j/" + id }

// BuildRecordKey returns the key of a job's record.
func BuildRecordKey(id string) store.Key {
	return store.Key{Partition: BuildPartition(id), Sort: recordSortKey}
}

// BuildSnapshotKey returns the key of a job's interpreter snapshot.
func BuildSnapshotKey(id string) store.Key {
	return store.Key{Partition: BuildPartition(id), Sort: "snapshot"}
}

// BuildMemoQuery selects the rows that hold results of formulas, for the attempt with that zero-based index.
func BuildMemoQuery(id string, attempt, limit int) store.Query {
	prefix := "memo" + FormatBase32(uint64(attempt), entryKeyWidth)
	return store.Query{Partition: BuildPartition(id), From: prefix, To: prefix + "~", Limit: limit}
}

// BuildMemoKey returns the key of one of the rows of BuildMemoQuery.
func BuildMemoKey(id string, attempt int, nonce uint64) store.Key {
	query := BuildMemoQuery(id, attempt, 0)
	return store.Key{Partition: query.Partition, Sort: query.From + FormatBase32(nonce, 13)}
}

// BuildEntryKey returns the key of the journal entry at position.
func BuildEntryKey(id string, position int) store.Key {
	return store.Key{Partition: BuildPartition(id), Sort: "e" + FormatBase32(uint64(position), entryKeyWidth)}
}

// ParseEntryKey returns the position in a key from BuildEntryKey.
func ParseEntryKey(key store.Key) int { return ParseBase32(key.Sort[1:]) }

// BuildEntryQuery selects up to limit journal entries, starting at position.
func BuildEntryQuery(id string, position, limit int) store.Query {
	key := BuildEntryKey(id, position)
	return store.Query{Partition: key.Partition, From: key.Sort, To: "f", Limit: limit}
}

// BuildSortKey returns a sort key that orders jobs by a time.
func BuildSortKey(at Instant, id string) string { return at.FormatKey() + id }

// ParseSortKey returns the job id in a key from BuildSortKey.
func ParseSortKey(sortKey string) string { return sortKey[instantKeyWidth:] }

// SelectShard returns the index shard of a job.
func SelectShard(id string, shardCount int) int {
	return int(xxhash.Sum64String(id) % uint64(shardCount))
}

// BuildDuePartition returns the due-index partition of unfinished jobs in shard.
func BuildDuePartition(shard int) string { return "due" + strconv.Itoa(shard) }

// BuildListPartition returns a list-index partition. All statuses that are not
// terminal share one, so a job's index entry moves only when it ends.
func BuildListPartition(recipe string, status Status, shard int) string {
	prefix := "o"
	if status.Ended() {
		prefix = string(status[:1])
	}
	return prefix + strconv.Itoa(shard) + recipe
}

// BuildPausedKey returns the key by which a resume finds j.
func BuildPausedKey(j *Job) store.Key {
	return store.Key{Partition: PausedPartition, Sort: BuildSortKey(j.AttemptCreatedAt, j.ID)}
}

// BuildChunkKey returns the key of a chunk row.
func BuildChunkKey(chunkName string) store.Key {
	return store.Key{Partition: "c/" + chunkName, Sort: "chunk"}
}

// BuildPlanPartition returns the partition of a recipe's stored plans. On AWS no other recipe may write it.
func BuildPlanPartition(recipe string) string { return "plan/" + recipe }

// BuildPlanKey returns the key of a stored plan.
func BuildPlanKey(recipe, hash string) store.Key {
	return store.Key{Partition: BuildPlanPartition(recipe), Sort: hash}
}

// BuildFormat1PlanKey returns the key under which format 1 stored a plan. It is only read.
func BuildFormat1PlanKey(hash string) store.Key {
	return store.Key{Partition: "p/" + hash, Sort: "plan"}
}

// BuildRecursionKey returns the key of the recursive call count under a root job.
func BuildRecursionKey(rootID string) store.Key {
	return store.Key{Partition: "r/" + rootID, Sort: "recursion"}
}

// BuildLastSuccessKey returns the key of a schedule's last successful instant,
// which has its own row because it outlasts the job's retention.
func BuildLastSuccessKey(recipe string) store.Key {
	return store.Key{Partition: BuildTriggerPartition(recipe), Sort: "success"}
}

// BuildReportPartition returns the partition that indexes jobs by a report
// column's name and text, ignoring letter case.
func BuildReportPartition(column [2]string) string {
	return "x/" + ComputeDigest(26, strings.ToLower(column[0]), strings.ToLower(column[1]))
}

// BuildReportKey returns the key of j's index row for a report column.
func BuildReportKey(j *Job, column [2]string) store.Key {
	return store.Key{Partition: BuildReportPartition(column), Sort: BuildSortKey(j.Created, j.ID)}
}

// FailureShardCount is the number of partitions that index failed attempts by their end.
const FailureShardCount = 4

// BuildFailurePartition returns one shard of that index.
func BuildFailurePartition(shard int) string { return "failures" + strconv.Itoa(shard) }

// BuildFailureKey returns the index key of j's current attempt, which has failed.
func BuildFailureKey(j *Job) store.Key {
	return store.Key{Partition: BuildFailurePartition(SelectShard(j.ID, FailureShardCount)), Sort: BuildSortKey(j.Ended, j.ID)}
}

// BuildFailedChildKey returns the key of the row that counts a failed async child for its parent.
func BuildFailedChildKey(parentID, childID string) store.Key {
	return store.Key{Partition: "f/" + parentID, Sort: childID}
}
