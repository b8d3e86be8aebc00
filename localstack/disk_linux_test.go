package localstack

import (
	"net/http"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A limit of nothing on the size of files fails every write as a full disk does, and needs no privilege.
func TestAFullDiskRefusesNewWorkAndLosesNone(t *testing.T) {
	t.Parallel()
	l := &load{host: onLaptop(t), accepted: map[int]string{}}
	setRoom := func(bytes uint64) {
		must(t, unix.Prlimit(l.local.server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	release := l.effect("1/own").hold(t)
	equal(t, "accepted with room", l.sendOne(), true)
	l.effect("1/own").await(t, 1)

	setRoom(0)
	release()
	refused := l.send(http.MethodPost, "/hooks/under-load", l.event(fields{"n": 0}))
	equal(t, "the status with no room", refused.status, http.StatusServiceUnavailable)
	time.Sleep(2 * time.Second) // longer than a write's own tries
	l.counts(map[string]int{"1/own": 1, "1/sync-put": 0, "0/own": 0})

	setRoom(unix.RLIM_INFINITY)
	equal(t, "accepted with room again", l.sendOne(), true)
	equal(t, "unknown outcomes", l.check(), 0)
}
