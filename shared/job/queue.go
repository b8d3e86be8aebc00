package job

import (
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

const (
	// keyedPrefix starts the sort keys of a queue with a key, which then follow all others in their partition.
	keyedPrefix   = "~"
	queueKeyWidth = 16
)

// Queue names the jobs that share a concurrency limit: a recipe's, or those of its jobs that have the same key.
type Queue struct {
	Recipe string
	// Key is empty, or the output of DeriveQueueKey.
	Key string
}

// DeriveQueueKey returns the Queue.Key of the jobs with that concurrency key. Keys that are equal share
// one, such as 7 and 7.0, and so do a value and its text, since senders differ in which they write.
func DeriveQueueKey(key value.Value) (string, error) {
	var parts []string
	var err error
	switch typed := key.(type) {
	case value.Sequence:
		parts, err = deriveItemKeys(typed)
	case *value.Record:
		var fields value.List
		for _, name := range slices.Sorted(slices.Values(typed.Names())) {
			fields = append(fields, value.String(name), typed.Get(name))
		}
		parts, err = deriveItemKeys(fields)
	case value.Time:
		return DeriveQueueKey(value.String(typed.UTC().Format(time.RFC3339Nano)))
	case value.Decimal:
		parts = []string{typed.FormatCanonical()}
	default:
		parts = make([]string, 1)
		parts[0], err = value.Text(key)
	}
	return ComputeDigest(queueKeyWidth, parts...), err
}

func deriveItemKeys(items value.Sequence) (keys []string, _ error) {
	for item, err := range items.All() {
		key := ""
		if err == nil {
			key, err = DeriveQueueKey(item)
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// GetQueue returns the queue in which j waits for a slot.
func (j *Job) GetQueue() Queue { return Queue{j.Recipe, j.QueueKey} }

// BuildQueuePartition returns the partition of a recipe's queues.
func BuildQueuePartition(recipe string) string { return "q/" + recipe }

// BuildSlotPartition returns the partition of a recipe's concurrency slots.
func BuildSlotPartition(recipe string) string { return "s/" + recipe }

func (q Queue) formatPrefix() string {
	if q.Key == "" {
		return ""
	}
	return keyedPrefix + q.Key
}

// BuildQueueKey returns the key of j's row in its queue.
func BuildQueueKey(j *Job) store.Key {
	return store.Key{Partition: BuildQueuePartition(j.Recipe), Sort: j.GetQueue().formatPrefix() + BuildSortKey(j.AttemptCreatedAt, j.ID)}
}

// BuildSlotKey returns the key of one of q's slots.
func (q Queue) BuildSlotKey(slot int) store.Key {
	return store.Key{Partition: BuildSlotPartition(q.Recipe), Sort: q.formatPrefix() + FormatBase32(uint64(slot), 4)}
}

// BuildQuery selects the first limit of q's rows in partition, which holds its jobs or its slots.
func (q Queue) BuildQuery(partition string, limit int) store.Query {
	return store.Query{Partition: partition, From: q.formatPrefix(), To: q.formatPrefix() + keyedPrefix, Limit: limit}
}

// BuildKeyedQuery selects the rows of all queues with a key in partition.
func BuildKeyedQuery(partition string, limit int) store.Query {
	return store.Query{Partition: partition, From: keyedPrefix, Limit: limit}
}

// ParseQueueKey returns the Queue.Key in the sort key of a queue row or a slot.
func ParseQueueKey(sortKey string) string {
	if keyed, isKeyed := strings.CutPrefix(sortKey, keyedPrefix); isKeyed {
		return keyed[:queueKeyWidth]
	}
	return ""
}

// ParseJobID returns the id in the sort key of one of q's rows.
func (q Queue) ParseJobID(sortKey string) string {
	return ParseSortKey(sortKey[len(q.formatPrefix()):])
}
