package collection

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Nothing says that a job has ended, so only a few databases are kept, and not for long.
const (
	maxIdle = 8
	idleFor = time.Minute
)

// database is one job's collections. Its file is temporary, and goes when it is closed.
type database struct {
	conn *sqlite3.Conn
	job  string
	// zone is the project's, in which datetimes are stored.
	zone *time.Location
	// queryTime is the value of 'now' in the running query.
	queryTime time.Time
	// modifierStatement is prepared by the first call of applyModifiers.
	modifierStatement *sqlite3.Stmt
	// loads counts the entries of the job's memory that it holds, and last is the id of the last.
	loads  int
	last   value.Value
	tables map[string]*table // by lower-case name
	// spoiled says that a load failed part way.
	spoiled bool
	// wide says that the running query computes on text, and tooWide that it must.
	wide, tooWide bool
	expiry        *time.Timer
}

var idle struct {
	sync.Mutex
	databases []*database
}

// take removes an idle database from the cache.
func take(wanted func(*database) bool) *database {
	idle.Lock()
	defer idle.Unlock()
	i := slices.IndexFunc(idle.databases, wanted)
	if i < 0 {
		return nil
	}
	d := idle.databases[i]
	d.expiry.Stop()
	idle.databases = slices.Delete(idle.databases, i, i+1)
	return d
}

func (d *database) close() {
	if d != nil {
		d.modifierStatement.Close()
		d.conn.Close()
	}
}

func (d *database) release() {
	d.conn.SetInterrupt(context.Background())
	if d.spoiled {
		d.close()
		return
	}
	take(func(*database) bool { return len(idle.databases) >= maxIdle }).close()
	idle.Lock()
	defer idle.Unlock()
	d.expiry = time.AfterFunc(idleFor, func() { take(func(other *database) bool { return other == d }).close() })
	idle.databases = append(idle.databases, d)
}

// using runs work on a database that holds just what the job remembers.
func using(ctx context.Context, call *action.Call, work func(*database) error) (err error) {
	d := take(func(d *database) bool {
		return d.job == call.JobID && d.zone.String() == call.Zone.String() && d.loads <= len(call.Memory) && (d.loads == 0 || call.Memory[d.loads-1].(value.List)[0] == d.last)
	})
	if d == nil {
		if d, err = open(call.JobID, cmp.Or(call.Zone, time.UTC)); err != nil {
			return err
		}
	}
	defer d.release()
	d.conn.SetInterrupt(ctx)
	for _, entry := range call.Memory[d.loads:] {
		if _, err := d.apply(entry); err != nil {
			return err
		}
	}
	return work(d)
}

func open(job string, zone *time.Location) (*database, error) {
	conn, err := sqlite3.Open("")
	if err != nil {
		return nil, err
	}
	d := &database{conn: conn, job: job, zone: zone, tables: map[string]*table{}}
	if err := errors.Join(conn.Exec("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -16384; pragma temp_store = file"), d.defineFunctions()); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}
