// Package sql is one connector for PostgreSQL, MySQL and MariaDB, SQLite, SQL
// Server and Oracle. What differs between them is in a Dialect, each in a
// subpackage with its driver. This package imports no driver.
package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers a kind of connection for each of dialects, and the sql actions and polls for those kinds.
func Connector(dialects ...*Dialect) action.Connector {
	var connector action.Connector
	var kinds []string
	for _, dialect := range dialects {
		defineConnection := defineServerConnection
		if dialect.IsFile {
			defineConnection = defineFileConnection
		}
		connector.Connections = append(connector.Connections, defineConnection(dialect))
		kinds = append(kinds, dialect.Kind)
	}
	for _, spec := range []action.Spec{*selectRows, *query, *execute, *procedure, *insert, *update, *upsert, *deleteRows} {
		spec.Connections = kinds
		connector.Actions = append(connector.Actions, &spec)
	}
	for _, poll := range []action.Poll{*newRows, *changedRows} {
		poll.Connections = kinds
		connector.Polls = append(connector.Polls, &poll)
	}
	return connector
}

type commonSettings struct {
	Timezone       string `input:"timezone" help:"The zone of times in columns that have none. Unless set, the project's."`
	MaxConnections int    `input:"max_connections" default:"10" help:"The most connections that one process holds open."`
}

type serverSettings struct {
	URL action.Setting `input:"url,required" help:"The database's address. One with a password must be a secret."`
	commonSettings
}

type fileSettings struct {
	Path string `input:"path,required" help:"The database file, from the project's folder. It is made if it is absent."`
	commonSettings
}

func defineServerConnection(d *Dialect) *action.ConnectionKind {
	return action.DefineConnection(action.ConnectionKind{
		Name: d.Kind, Help: d.Help, Example: "url:\n  secret: SHOP_URL\n", Server: true, Transactions: true,
		Check: func(settings *value.Record) error {
			if text, ok := settings.Get("url").(value.String); ok {
				address, err := d.parseURL(string(text))
				if err != nil {
					return &value.Mismatch{Path: "url", Problem: err.Error()}
				}
				if _, has := address.User.Password(); has || address.Query().Has("password") {
					return &value.Mismatch{Path: "url", Problem: "holds a password; write {secret: NAME}, so that it stays out of the project"}
				}
			}
			return checkCommon(settings)
		},
	}, func(ctx context.Context, host action.Host, s serverSettings) (action.Connection, error) {
		text, err := s.URL.Reveal(ctx, host.Secrets)
		if err != nil {
			return nil, err
		}
		address, err := d.parseURL(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("url %w", err)
		}
		return s.open(ctx, d, address, host.Zone)
	})
}

func defineFileConnection(d *Dialect) *action.ConnectionKind {
	return action.DefineConnection(action.ConnectionKind{
		Name: d.Kind, Help: d.Help, Example: "path: data/shop.db\n", Transactions: true, Check: checkCommon,
	}, func(ctx context.Context, host action.Host, s fileSettings) (action.Connection, error) {
		if !filepath.IsAbs(s.Path) {
			s.Path = filepath.Join(host.Dir, s.Path)
		}
		return s.open(ctx, d, &url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(s.Path)}, host.Zone)
	})
}

func checkCommon(settings *value.Record) error {
	if name, ok := settings.Get("timezone").(value.String); ok {
		if _, err := value.Zone(string(name)); err != nil {
			return &value.Mismatch{Path: "timezone", Problem: "is wrong: " + err.Error()}
		}
	}
	if n, ok := settings.Get("max_connections").(value.Int); ok && n < 1 {
		return &value.Mismatch{Path: "max_connections", Problem: "must be at least 1"}
	}
	return nil
}

// parseURL never repeats the text, which may hold a password.
func (d *Dialect) parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Opaque != "" || address.Fragment != "" || (address.Scheme != d.Kind && !slices.Contains(d.Schemes, address.Scheme)) {
		return nil, errors.New("must have the form " + d.Kind + "://USER:PASSWORD@HOST/…, with any @ : / ? # or % in the password percent-encoded")
	}
	return address, nil
}

func (s commonSettings) open(ctx context.Context, d *Dialect, address *url.URL, zone *time.Location) (_ action.Connection, err error) {
	if s.Timezone != "" {
		if zone, err = value.Zone(s.Timezone); err != nil {
			return nil, err
		}
	}
	db := &Database{Dialect: d, Zone: cmp.Or(zone, time.UTC)}
	db.SessionZone = db.Zone
	if d.IsFile {
		db.filePath = filepath.FromSlash(address.Path)
	}
	if db.Pool, err = d.Open(address, db.Zone); err != nil {
		return nil, err
	}
	db.Pool.SetMaxOpenConns(s.MaxConnections)
	db.Pool.SetMaxIdleConns(s.MaxConnections)
	db.Pool.SetConnMaxIdleTime(5 * time.Minute)
	db.Pool.SetConnMaxLifetime(time.Hour)
	if d.Initialize != nil {
		if err := d.Initialize(ctx, db); err != nil {
			return nil, errors.Join(db.newConnectionError(err), db.Close())
		}
	}
	return db, nil
}

// Database is an open connection: a pool.
type Database struct {
	*Dialect
	Pool *sql.DB
	// Zone is that of columns that have none.
	Zone *time.Location
	// SessionZone is the one in which MySQL shows a TIMESTAMP.
	SessionZone *time.Location
	// filePath is empty for a database server.
	filePath string
	// hasCommitLog caches CommitLog.IsSupported.
	hasCommitLog atomic.Pointer[bool]
}

// Test queries the database. Connecting would create an absent database file, so for one it checks only the directory.
func (db *Database) Test(ctx context.Context) error {
	if _, err := os.Stat(db.filePath); db.filePath != "" && errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(db.filePath)); err != nil {
			return fmt.Errorf("the database file %s does not exist and cannot be created: %w", db.filePath, err)
		}
		return nil
	}
	return db.Pool.QueryRowContext(ctx, db.PingQuery).Scan(new(int))
}

func (db *Database) Close() error { return db.Pool.Close() }
