package local

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tadka/tadka/shared/engine"
)

// processes is a folder with a file for each process that runs jobs, locked
// for as long as it lives. A file that nobody has locked lists the hints that a
// process left, or if it is empty stands for all that were lost with one.
type processes struct{ dir string }

const (
	serverPrefix        = "s"
	handoffPrefix       = "left"
	serverCheckInterval = 100 * time.Millisecond
)

// join registers this process.
func (p processes) join(server bool) (name string, lock *flock.Flock, err error) {
	if name = "c" + rand.Text()[:8]; server {
		name = serverPrefix + name[1:]
	}
	lock = flock.New(filepath.Join(p.dir, name))
	return name, lock, p.exclusively(lock.Lock)
}

// exclusively keeps a file from being reaped between its making and its locking.
func (p processes) exclusively(do func() error) error {
	lock := flock.New(p.dir + ".lock")
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return err
	}
	return do()
}

// alive takes a shared lock, so that those who ask do not look alive to each other.
func (p processes) alive(name string) bool {
	probe := flock.New(filepath.Join(p.dir, name), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (p processes) names() []string {
	entries, _ := os.ReadDir(p.dir) // with no folder there are none
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// reap removes the files that nobody has locked. It returns the hints in them, and whether any were lost.
func (p processes) reap() (left []engine.Notification, lost bool, err error) {
	err = p.exclusively(func() error {
		for _, name := range p.names() {
			if p.alive(name) {
				continue
			}
			var hints []engine.Notification
			data, _ := os.ReadFile(filepath.Join(p.dir, name)) // what cannot be read is lost
			if os.Remove(filepath.Join(p.dir, name)) == nil {
				lost = json.Unmarshal(data, &hints) != nil || hints == nil || lost
				left = append(left, hints...)
			}
		}
		return nil
	})
	return left, lost, err
}

func (p processes) serverAlive() bool {
	for _, name := range p.names() {
		if strings.HasPrefix(name, serverPrefix) && p.alive(name) {
			return true
		}
	}
	return false
}

// cacheServerCheck returns serverAlive, with its answer reused for serverCheckInterval.
func (p processes) cacheServerCheck() func() bool {
	var mutex sync.Mutex
	var checkedAt time.Time
	isAlive := false
	return func() bool {
		mutex.Lock()
		defer mutex.Unlock()
		if time.Since(checkedAt) > serverCheckInterval {
			isAlive, checkedAt = p.serverAlive(), time.Now()
		}
		return isAlive
	}
}

func (p processes) hasHandoff() bool {
	return slices.ContainsFunc(p.names(), func(name string) bool { return strings.HasPrefix(name, handoffPrefix) })
}

// writeHandoff asks a server, or the next one, to examine some jobs, or with nil all of them.
func (p processes) writeHandoff(notifications []engine.Notification) error {
	data, err := json.Marshal(notifications)
	if err != nil {
		return err
	}
	return p.exclusively(func() error { return os.WriteFile(filepath.Join(p.dir, handoffPrefix+rand.Text()[:8]), data, 0o600) })
}

// IsServerRunning reports whether a server has the store open.
func (h *Host) IsServerRunning() bool { return h.processes.serverAlive() }
