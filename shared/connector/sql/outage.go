package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

// CommitLog looks up transactions in a database that remembers their outcomes.
type CommitLog interface {
	// IsSupported reports whether the server has what the other methods need.
	IsSupported(ctx context.Context, tx *sql.Tx) (bool, error)
	// GetToken returns a name for tx, or "" if it has written nothing.
	GetToken(ctx context.Context, tx *sql.Tx) (string, error)
	// Resolve is action.CommitResolver.ResolveCommit.
	Resolve(ctx context.Context, pool *sql.DB, token string) (isCommitted bool, _ error)
}

// isUnavailable reports whether err says that the database cannot be reached, or that the connection was lost.
func (db *Database) isUnavailable(err error) bool {
	if failure, isClassified := errors.AsType[*action.Error](err); isClassified {
		return failure.IsUnavailable
	}
	if errors.Is(err, context.DeadlineExceeded) && !action.IsDialError(err) {
		return false
	}
	operation, isNetworkError := errors.AsType[*net.OpError](err)
	return (isNetworkError && operation.Op != "remote error") || action.IsDialError(err) || // a remote error is a TLS alert
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		(db.IsUnavailable != nil && db.IsUnavailable(err))
}

// newConnectionError returns the error for a connection that could not be opened.
func (db *Database) newConnectionError(err error) error {
	// The deadline passes if the host drops packets, or if every connection of the pool stays in use.
	return &action.Error{Type: "connection", Message: err.Error(), IsUnavailable: db.isUnavailable(err) || errors.Is(err, context.DeadlineExceeded)}
}

// ResolveCommit implements action.CommitResolver.
func (db *Database) ResolveCommit(ctx context.Context, token string) (bool, error) {
	if db.CommitLog == nil {
		return false, errors.New("the database keeps no record of its commits")
	}
	isCommitted, err := db.CommitLog.Resolve(ctx, db.Pool, token)
	return isCommitted, db.failure(err)
}

// loadCommitToken names the transaction before its commit, if the database can look it up afterwards.
func (t *transaction) loadCommitToken() (err error) {
	log := t.db.CommitLog
	if log == nil || t.isTokenLoaded {
		return nil
	}
	if t.db.hasCommitLog.Load() == nil {
		isSupported, err := log.IsSupported(t.ctx, t.tx)
		if err != nil {
			return err
		}
		t.db.hasCommitLog.Store(&isSupported)
	}
	if *t.db.hasCommitLog.Load() {
		t.commitToken, err = log.GetToken(t.ctx, t.tx)
	}
	t.isTokenLoaded = true
	return err
}

// runStatement passes send a statement for a step's own SQL. If a lost commit can be
// looked up, an insert, update or delete that is not idempotent gets a transaction for that.
func (s *Session) runStatement(text value.Template, send func(*Statement) error) error {
	effect := getEffect(text)
	work := func(s *Session) error { return s.runQuery(effect, &text, send) }
	needsCommitToken := s.CommitLog != nil && !s.state.idempotent
	// A warning arrives after the write, which must then be rolled back.
	mayFailOnWarning := s.CheckWarnings != nil && len(text.Values) > 0 && sqltext.HasCondition(text)
	if effect == effectWrite && !sqltext.Reads(text) && s.tx == nil && (needsCommitToken || mayFailOnWarning) {
		return s.RunInTransaction(work)
	}
	return work(s)
}
