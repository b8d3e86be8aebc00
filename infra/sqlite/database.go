package sqlite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/store"
)

// schemaVersion is the store's format. A store of a later one is refused.
const schemaVersion = 2

const schema = `
CREATE TABLE rows (
	key     BLOB PRIMARY KEY,
	version INTEGER NOT NULL,
	due     BLOB,
	listed  BLOB,
	expires INTEGER,
	members BLOB,
	data    BLOB
) WITHOUT ROWID;
CREATE INDEX by_due ON rows (due) WHERE due IS NOT NULL;
CREATE INDEX by_listed ON rows (listed) WHERE listed IS NOT NULL;
`

const rowColumns = "version, due, listed, expires, members, data"

// database is one connection, and the statements prepared on it. It serves one goroutine at a time.
type database struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	scratch    []byte
}

func openDatabase(path string, flags sqlite3.OpenFlag) (*database, error) {
	conn, err := sqlite3.OpenFlags(path, flags)
	if err != nil {
		return nil, err
	}
	d := &database{conn: conn, statements: map[string]*sqlite3.Stmt{}}
	if err = conn.BusyTimeout(time.Minute); err == nil {
		err = conn.Exec("PRAGMA synchronous = FULL")
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// prepareToWrite makes the tables of a new store, and checks the format of an old one.
func (d *database) prepareToWrite() error {
	version, err := d.number("PRAGMA user_version")
	switch {
	case err != nil:
		return err
	case version > schemaVersion:
		return fmt.Errorf("it was written by a newer Tadka (format %d; this one reads %d): upgrade", version, schemaVersion)
	case version == 0:
		err = d.conn.Exec(fmt.Sprintf("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN; %s PRAGMA user_version = %d; COMMIT", schema, schemaVersion))
	case version < schemaVersion: // the tables are the same, but an older release must not run the new jobs
		err = d.conn.Exec(fmt.Sprintf("PRAGMA user_version = %d", schemaVersion))
	}
	if err != nil {
		return err
	}
	// A copy may not be in WAL mode, and the first read creates the log.
	return d.conn.Exec("PRAGMA journal_mode = WAL; PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 2000; PRAGMA user_version;" + changeLogSchema)
}

func (d *database) close() error {
	for _, statement := range d.statements {
		_ = statement.Close() // it repeats the statement's last error, which was reported then
	}
	return d.conn.Close()
}

// query runs a statement, whose parameters are blobs, integers or nil, and calls each for every row.
func (d *database) query(sql string, each func(*sqlite3.Stmt), parameters ...any) error {
	statement, ok := d.statements[sql]
	if !ok {
		var err error
		if statement, _, err = d.conn.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); err != nil {
			return err
		}
		d.statements[sql] = statement
	}
	for i, parameter := range parameters {
		var err error
		if n, isNumber := parameter.(int64); isNumber {
			err = statement.BindInt64(i+1, n)
		} else if blob, _ := parameter.([]byte); len(blob) > 0 {
			err = statement.BindBlob(i+1, blob)
		} else {
			err = statement.BindNull(i + 1)
		}
		if err != nil {
			return err
		}
	}
	for statement.Step() {
		if each != nil {
			each(statement)
		}
	}
	if err := statement.Err(); err != nil {
		_ = statement.Reset() // it repeats the same error
		return err
	}
	return statement.Reset()
}

func (d *database) number(sql string) (n int64, err error) {
	err = d.query(sql, func(s *sqlite3.Stmt) { n = s.ColumnInt64(0) })
	return n, err
}

// appendKey spells a key so that a partition's rows are adjacent and in order. No key is no bytes.
func appendKey(out []byte, key store.Key) []byte {
	if key == (store.Key{}) {
		return out
	}
	out = binary.BigEndian.AppendUint16(out, uint16(len(key.Partition)))
	return append(append(out, key.Partition...), key.Sort...)
}

func parseKey(data []byte) store.Key {
	if len(data) == 0 {
		return store.Key{}
	}
	size, text := binary.BigEndian.Uint16(data), string(data[2:])
	return store.Key{Partition: text[:size], Sort: text[size:]}
}

// scanRow reads rowColumns.
func scanRow(s *sqlite3.Stmt, key store.Key) *store.Row {
	row := &store.Row{Key: key, Version: uint64(s.ColumnInt64(0)), Due: parseKey(s.ColumnRawBlob(1)), Listed: parseKey(s.ColumnRawBlob(2))}
	if expires := s.ColumnInt64(3); expires != 0 {
		row.Expires = time.Unix(expires, 0)
	}
	for members := s.ColumnRawBlob(4); len(members) > 0; {
		member, size := binary.Varint(members)
		row.Members, members = append(row.Members, int(member)), members[max(size, 1):]
	}
	row.Data = s.ColumnBlob(5, nil)
	return row
}

func (d *database) get(key store.Key) (row *store.Row, err error) {
	d.scratch = appendKey(d.scratch[:0], key)
	err = d.query("SELECT "+rowColumns+" FROM rows WHERE key = ?", func(s *sqlite3.Stmt) { row = scanRow(s, key) }, d.scratch)
	return row, err
}

// set replaces old, which is what the key holds now, touching no index that it need not.
func (d *database) set(key store.Key, old, row *store.Row) error {
	d.scratch = appendKey(d.scratch[:0], key)
	if row == nil {
		return d.query("DELETE FROM rows WHERE key = ?", nil, d.scratch)
	}
	var members []byte
	for _, member := range row.Members {
		members = binary.AppendVarint(members, int64(member))
	}
	var expires any
	if !row.Expires.IsZero() {
		expires = row.Expires.Unix()
	}
	if old != nil && old.Due == row.Due && old.Listed == row.Listed {
		return d.query("UPDATE rows SET version = ?2, expires = ?3, members = ?4, data = ?5 WHERE key = ?1", nil,
			d.scratch, int64(row.Version), expires, members, row.Data)
	}
	sql := "UPDATE rows SET version = ?2, due = ?3, listed = ?4, expires = ?5, members = ?6, data = ?7 WHERE key = ?1"
	if old == nil {
		sql = "INSERT INTO rows (key, " + rowColumns + ") VALUES (?, ?, ?, ?, ?, ?, ?)"
	}
	return d.query(sql, nil, d.scratch, int64(row.Version), appendKey(nil, row.Due), appendKey(nil, row.Listed), expires, members, row.Data)
}

func (d *database) scan(q store.Query) (rows []*store.Row, err error) {
	from := appendKey(nil, store.Key{Partition: q.Partition, Sort: q.From})
	to := appendKey(nil, store.Key{Partition: q.Partition, Sort: q.To})
	if q.To == "" {
		to = append(to, "\xff\xff\xff\xff"...) // after any text
	}
	column, columns := "key", rowColumns+", key"
	each := func(s *sqlite3.Stmt) { rows = append(rows, scanRow(s, parseKey(s.ColumnRawBlob(6)))) }
	if q.Index != store.Primary {
		if column = "due"; q.Index == store.ByListed {
			column = "listed"
		}
		columns = "key, " + column
		each = func(s *sqlite3.Stmt) {
			row := &store.Row{Key: parseKey(s.ColumnRawBlob(0))}
			if q.Index == store.ByListed {
				row.Listed = parseKey(s.ColumnRawBlob(1))
			} else {
				row.Due = parseKey(s.ColumnRawBlob(1))
			}
			rows = append(rows, row)
		}
	}
	sql := "SELECT " + columns + " FROM rows WHERE " + column + " BETWEEN ? AND ? ORDER BY " + column
	if q.Reverse {
		sql += " DESC"
	}
	err = d.query(sql+" LIMIT ?", each, from, to, int64(q.Limit))
	return rows, err
}
