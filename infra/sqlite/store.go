// Package sqlite implements store.Store on a SQLite database that several processes may share.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/store"
)

// Store is the job store on SQLite, in WAL mode with every commit synced.
// Calls that arrive together share one transaction and one sync: whichever
// finds no leader becomes it, and serves all that have queued.
type Store struct {
	path    string
	writer  *database
	group   group
	readers chan *database // nil stands for one not yet opened

	mu      sync.Mutex
	queue   []*request
	leading bool
}

const (
	readerCount = 4
	// groupRows bounds how long one transaction keeps others waiting.
	groupRows = 4096
)

// request is a Get, a Write, or other work for the writing connection.
type request struct {
	keys   []store.Key
	mode   store.Mode
	writes []store.Write
	alone  func(*database) error

	rows     []*store.Row
	outcomes []store.Outcome
	err      error
	// done is sent true when the request is served, or false to make its caller the leader.
	done chan bool
}

// OpenStore opens the database at path, making it if need be. Any number of
// processes may have it open.
func OpenStore(path string) (*Store, error) {
	setup, err := lockSetup(path)
	if err != nil {
		return nil, err
	}
	defer setup.Close()
	var files []openFile
	writer, err := openDatabase(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err == nil {
		if err = writer.prepareToWrite(); err == nil {
			files, err = statOpenFiles(path)
		}
		if err != nil {
			err = errors.Join(err, writer.close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the job store %s: %w", path, err)
	}
	s := &Store{path: path, writer: writer, readers: make(chan *database, readerCount)}
	s.group.database, s.group.files = writer, files
	for range readerCount {
		s.readers <- nil
	}
	return s, nil
}

// lockSetup excludes other processes from opening or replacing the store at path.
func lockSetup(path string) (*flock.Flock, error) {
	lock := flock.New(path + ".setup")
	return lock, lock.Lock()
}

var errClosed = errors.New("the job store is closed")

// Close waits for the calls under way. Later ones fail.
func (s *Store) Close() error {
	var errs []error
	for range readerCount {
		if reader := <-s.readers; reader != nil {
			errs = append(errs, s.closeConnection(reader))
		}
	}
	close(s.readers)
	return errors.Join(append(errs, s.submit(&request{alone: func(d *database) error {
		s.writer = nil
		return s.closeConnection(d)
	}}))...)
}

func (s *Store) closeConnection(connection *database) (err error) {
	if verifyOpenFiles(s.group.files[:1]) != nil {
		// The final checkpoint deletes the log by its name, which may now be that of another store.
		_, err = connection.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	}
	return errors.Join(err, connection.close())
}

// Get implements store.Store. It uses the writing connection, whose cache is warm.
func (s *Store) Get(_ context.Context, keys ...store.Key) ([]*store.Row, error) {
	r := &request{keys: keys}
	err := s.submit(r)
	return r.rows, err
}

// Write implements store.Store.
func (s *Store) Write(_ context.Context, mode store.Mode, writes ...store.Write) ([]store.Outcome, error) {
	if err := store.CheckWrites(mode, writes); err != nil {
		return nil, err
	}
	r := &request{mode: mode, writes: writes}
	if err := s.submit(r); err != nil {
		return nil, err
	}
	return r.outcomes, nil
}

// Query implements store.Store.
func (s *Store) Query(_ context.Context, q store.Query) (rows []*store.Row, err error) {
	err = s.read(func(d *database) error {
		rows, err = d.scan(q)
		return err
	})
	return rows, err
}

func (s *Store) read(use func(*database) error) (err error) {
	reader, open := <-s.readers
	if !open {
		return errClosed
	}
	defer func() { s.readers <- reader }()
	if reader == nil {
		if err := verifyOpenFiles(s.group.files); err != nil {
			return err
		}
		if reader, err = openDatabase(s.path, sqlite3.OPEN_READWRITE); err != nil {
			return err
		}
	}
	return use(reader)
}

func (s *Store) submit(r *request) error {
	r.done = make(chan bool, 1)
	s.mu.Lock()
	s.queue = append(s.queue, r)
	follows := s.leading
	s.leading = true
	s.mu.Unlock()
	if follows && <-r.done {
		return r.err
	}

	if follows {
		runtime.Gosched() // those just served are about to ask again, and can share this sync
	}
	s.mu.Lock()
	count := 0
	for rows := 0; count < len(s.queue) && rows < groupRows; count++ {
		rows += len(s.queue[count].keys) + len(s.queue[count].writes)
	}
	batch := s.queue[:count:count]
	s.queue = s.queue[count:]
	s.mu.Unlock()

	waiting := s.serve(batch)

	s.mu.Lock()
	if s.leading = len(s.queue) > 0; s.leading {
		s.queue[0].done <- false
	}
	s.mu.Unlock()
	for _, served := range waiting {
		served.done <- true
	}
	return r.err
}

// serve answers the reads of a batch at once, from what was committed before
// it. It returns the other requests, whose callers are yet to be told.
func (s *Store) serve(batch []*request) (waiting []*request) {
	var reads, writes []*request
	for _, r := range batch {
		switch {
		case s.writer == nil:
			r.err, waiting = errClosed, append(waiting, r)
		case r.alone != nil:
			waiting = append(waiting, r)
		case len(r.writes) > 0:
			writes = append(writes, r)
		default:
			reads = append(reads, r)
		}
	}
	if len(reads)+len(writes) > 0 {
		s.group.run(reads, writes)
	}
	for _, r := range waiting {
		if r.err == nil {
			r.err = r.alone(s.writer)
		}
	}
	return append(waiting, writes...)
}

// Expire deletes the expired rows and truncates the change log. It reads the
// whole store, without blocking other calls.
func (s *Store) Expire(ctx context.Context, now time.Time) error {
	if err := s.submit(&request{alone: (*database).truncateChangeLog}); err != nil {
		return err
	}
	const page = 1000
	after := []byte{0}
	for {
		var deletes []store.Write
		err := s.read(func(d *database) error {
			return d.query("SELECT key, version FROM rows WHERE key > ? AND expires <= ? LIMIT ?", func(row *sqlite3.Stmt) {
				after = row.ColumnBlob(0, nil)
				deletes = append(deletes, store.Write{Verb: store.Delete, Row: store.Row{Key: parseKey(after)}, If: store.IfVersion, Expect: uint64(row.ColumnInt64(1))})
			}, after, now.Unix(), int64(page))
		})
		if err == nil && len(deletes) > 0 {
			_, err = s.Write(ctx, store.Independent, deletes...)
		}
		if err != nil || len(deletes) < page {
			return err
		}
	}
}

// Shrink gives the room of deleted rows back to the file system.
func (s *Store) Shrink() error {
	for more := true; more; {
		err := s.submit(&request{alone: func(d *database) error {
			if err := d.query("PRAGMA incremental_vacuum(2000)", nil); err != nil {
				return err
			}
			free, err := d.number("PRAGMA freelist_count")
			if more = free > 0; err != nil || more {
				return err
			}
			// A reader may keep the log from being cut; the next purge tries again.
			defer d.conn.BusyTimeout(time.Minute) //nolint:errcheck // it cannot fail on an open connection
			return errors.Join(d.conn.BusyTimeout(100*time.Millisecond), d.query("PRAGMA wal_checkpoint(TRUNCATE)", nil))
		}})
		if err != nil {
			return err
		}
	}
	return nil
}
