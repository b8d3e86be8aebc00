package rest

import (
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

const (
	// MaxRecentWrites is the largest count that a recent_writes step may have.
	MaxRecentWrites = 100
	// recentWriteLifetime is how long the write of another job counts as recent.
	recentWriteLifetime = 10 * time.Minute
)

// writeLog has the ids of what the jobs of this process wrote through one connection.
type writeLog struct {
	// baseURL distinguishes this connection's entries in action.Call.Memory.
	baseURL string

	mutex sync.Mutex
	// writes is in chronological order.
	writes []loggedWrite
}

type loggedWrite struct {
	id        string
	writtenAt time.Time
}

// getWriteLog returns an empty log for a connection of a built-in kind, so only the job's own writes are listed.
func getWriteLog(call *action.Call) *writeLog {
	if declared, isDeclared := call.Connection.(*connection); isDeclared {
		return declared.writes
	}
	return &writeLog{}
}

// recordWrite adds id to the log, and to the job's connector state, which reaches other processes.
func (l *writeLog) recordWrite(call *action.Call, id string) {
	call.Remember = value.List{value.String(l.baseURL), value.String(id)}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	writes := slices.DeleteFunc(l.writes, func(write loggedWrite) bool { return write.id == id })
	l.writes = append(writes[max(0, len(writes)+1-MaxRecentWrites):], loggedWrite{id, time.Now().Round(0)})
}

// listRecentWrites returns up to maxCount distinct ids, latest first: those of the job, and then those of the log.
func (l *writeLog) listRecentWrites(call *action.Call, maxCount int) value.List {
	ids := value.List{}
	addID := func(id value.Value) {
		if len(ids) < maxCount && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for index := len(call.Memory) - 1; index >= 0 && len(ids) < maxCount; index-- {
		if web.TextAt(call.Memory[index], "0") == l.baseURL {
			addID(web.At(call.Memory[index], "1"))
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, write := range slices.Backward(l.writes) {
		if time.Since(write.writtenAt) < recentWriteLifetime {
			addID(value.String(write.id))
		}
	}
	return ids
}
