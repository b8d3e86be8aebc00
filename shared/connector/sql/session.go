package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

const ErrorType = "sql"

type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// Session is one action's or poll's use of a database.
type Session struct {
	*Database
	Context context.Context
	Runner  runner
	tx      *transaction // nil outside one
	blobs   value.Blobs
	state   *effectState // nil in a poll
	// conn is the connection of Runner, or nil if Runner is the pool.
	conn *sql.Conn
	// fixedZone overrides SessionZone inside RunWithExactTimestamps.
	fixedZone *time.Location
	// hasJSONExpressions reports that the query computes JSON, so its results are not stored documents.
	hasJSONExpressions bool
	// namedColumns caches the columns of the tables that the SQL namedColumnsSource names.
	namedColumns       []*Column
	namedColumnsSource string
}

// transaction is an action.Transaction.
type transaction struct {
	db    *Database
	ctx   context.Context
	tx    *sql.Tx
	conn  *sql.Conn
	depth int // of savepoints
	// cleanups are statements that conn runs after the transaction ends.
	cleanups []string
	// lost is why the database ended the transaction by itself.
	lost error
	// isOwnedByAction is false for the transaction of a `transaction` step.
	isOwnedByAction bool
	// commitToken names the transaction in the dialect's CommitLog, if it is not empty.
	commitToken   string
	isTokenLoaded bool
	// isNonAtomic is set once a statement has been sent that a rollback may not undo.
	isNonAtomic bool
}

func (db *Database) Begin(ctx context.Context) (action.Transaction, error) {
	t, err := db.begin(ctx)
	if err != nil {
		return nil, db.newConnectionError(err)
	}
	return t, nil
}

func (db *Database) begin(ctx context.Context) (*transaction, error) {
	conn, err := db.Pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: db.Isolation})
	if err != nil {
		_ = conn.Close() // it fails only if BeginTx has closed it
		return nil, err
	}
	return &transaction{db: db, ctx: ctx, tx: tx, conn: conn}, nil
}

// OwnsTransaction reports whether the open transaction is the action's own, and not that of a `transaction` step.
func (s *Session) OwnsTransaction() bool { return s.tx.isOwnedByAction }

// AddCleanup makes the session's connection run statement after the open transaction ends.
func (s *Session) AddCleanup(statement string) { s.tx.cleanups = append(s.tx.cleanups, statement) }

// release runs the cleanups of a transaction that has ended, and returns a `transaction` step's connection to the pool.
func (t *transaction) release() {
	for _, statement := range t.cleanups {
		resetConnection(t.ctx, t.conn, statement)
	}
	t.cleanups = nil
	if !t.isOwnedByAction {
		_ = t.conn.Close() // it fails only if it is already closed
	}
}

func (t *transaction) Test(context.Context) error { return t.usable() }

func (t *transaction) usable() error {
	if t.lost != nil {
		message := fmt.Sprintf("the database rolled back the whole transaction after: %v", t.lost)
		return &action.Error{Type: ErrorType, Message: message, IsUnavailable: !t.isNonAtomic && t.db.isUnavailable(t.lost)}
	}
	return nil
}

func (t *transaction) Close() error {
	defer t.release()
	if err := t.tx.Rollback(); !errors.Is(err, sql.ErrTxDone) {
		return err
	}
	return nil
}

func (t *transaction) Commit(context.Context) error {
	if err := t.usable(); err != nil {
		return err
	}
	if t.ctx.Err() != nil {
		return action.Errorf(action.TypeTimeout, "the transaction timed out, and was rolled back")
	}
	t.lost = t.loadCommitToken()
	if t.lost != nil {
		return t.usable()
	}
	err := t.db.failure(t.db.classifyError(t.tx.Commit(), true))
	t.release()
	failure, isTyped := errors.AsType[*action.Error](err)
	if isTyped && failure.Type == action.TypeUnknown && t.commitToken != "" && !t.isNonAtomic {
		failure.InDoubt = &action.InDoubtCommit{Token: t.commitToken}
	}
	return err
}

// causedError is a typed error whose cause errors.Is still finds.
type causedError struct{ typed, cause error }

func (e causedError) Error() string   { return e.typed.Error() }
func (e causedError) Unwrap() []error { return []error{e.typed, e.cause} }

func wrapError(errorType, prefix string, cause error) error {
	return causedError{action.Errorf(errorType, "%s: %w", prefix, cause), cause}
}

// failure gives an error its type, and the database's code.
func (db *Database) failure(err error) error {
	if _, storage := errors.AsType[*value.StorageError](err); err == nil || storage {
		return err
	}
	failure := &action.Error{Type: ErrorType, Message: err.Error(), IsUnavailable: db.isUnavailable(err)}
	if known, ok := errors.AsType[*action.Error](err); ok {
		failure.Type, failure.Body, failure.InDoubt = known.Type, known.Body, known.InDoubt
	} else if errors.Is(err, context.DeadlineExceeded) {
		failure.Type = action.TypeTimeout
	} else if code := db.GetErrorCode(err); code != "" {
		failure.Body = value.NewRecord().Set("code", value.String(code))
	}
	return failure
}

// define declares an action that runs on one connection of the pool, or inside
// a transaction so that its failure leaves that usable.
func define[In any](spec action.Spec, run func(s *Session, in In) (value.Value, error)) *action.Spec {
	spec.DefersIntent = true
	return action.Define(spec, func(ctx context.Context, call *action.Call, in In) (out value.Value, err error) {
		s := &Session{Context: ctx, blobs: call.Blobs, state: &effectState{idempotent: call.Idempotent}}
		if t, ok := call.Connection.(*transaction); ok {
			s.Database, s.Runner, s.conn, s.tx = t.db, t.tx, t.conn, t
			err = s.RunWithSavepoint(func() (err error) { out, err = run(s, in); return err })
			t.isNonAtomic = t.isNonAtomic || s.state.mayOutlastRollback
		} else {
			s.Database = call.Connection.(*Database)
			conn, connectErr := s.Pool.Conn(ctx)
			if connectErr != nil {
				return nil, s.newConnectionError(connectErr)
			}
			defer conn.Close()
			s.Runner, s.conn = conn, conn
			out, err = run(s, in)
		}
		if s.state.gateError != nil {
			return nil, s.state.gateError
		}
		return out, s.finishAction(out, err)
	})
}

// finishAction returns the error of an action that returned output and err.
func (s *Session) finishAction(output value.Value, err error) error {
	if lost := s.state.lostCommit; lost != nil {
		lost.InDoubt.Output = output
		if err != nil { // a commit that succeeded would not make the step succeed
			lost.InDoubt = nil
		}
		return lost
	}
	if err != nil && s.ExplainError != nil {
		err = s.ExplainError(err)
	}
	err = s.failure(s.classifyStatementError(err))
	failure, isTyped := errors.AsType[*action.Error](err)
	if !isTyped {
		return err
	}
	if failure.Type == ErrorType && s.Context.Err() != nil {
		failure.Type, failure.IsUnavailable = action.TypeTimeout, false
	}
	if (s.tx != nil && s.tx.isNonAtomic) || (s.state.mayOutlastRollback && !s.state.idempotent) {
		failure.IsUnavailable = false
	}
	return err
}

// RunWithSavepoint runs work, and undoes it if it fails inside a transaction.
func (s *Session) RunWithSavepoint(work func() error) error {
	t := s.tx
	if t == nil {
		return work()
	}
	if err := t.usable(); err != nil {
		return err
	}
	t.depth++
	defer func() { t.depth-- }()
	run := func(format string) (err error) {
		if format != "" {
			_, err = t.tx.ExecContext(t.ctx, fmt.Sprintf(format, fmt.Sprint("tadka_", t.depth)))
		}
		return err
	}
	if t.lost = run(s.Savepoint); t.lost != nil {
		return t.lost
	}
	err := work()
	switch {
	case t.lost != nil:
	case err == nil:
		t.lost = run(s.Release)
		return t.lost
	case s.RollbackTo == "" || run(s.RollbackTo) != nil || run(s.Release) != nil:
		t.lost = err
	}
	return err
}

// commitOwnTransaction hides a lost commit that can be looked up, so that the action still builds its output.
func (s *Session) commitOwnTransaction(t *transaction) error {
	err := t.Commit(s.Context)
	failure, isTyped := errors.AsType[*action.Error](err)
	switch {
	case !isTyped || failure.Type != action.TypeUnknown:
	case failure.InDoubt != nil:
		s.state.lostCommit = failure
		return nil
	case s.state.idempotent && s.Context.Err() == nil:
		failure.IsUnavailable = true
	}
	return err
}

const deadlockTries = 6

// RunInTransaction runs work in the open transaction, or else in one of its own, which
// is tried again if the database chose it to end a deadlock. It begins the effect
// before its own COMMIT, or before work if a rollback may not undo that.
func (s *Session) RunInTransaction(work func(*Session) error) error {
	run := func(s *Session) error {
		if s.WritesCanSurviveRollback {
			err := s.beginEffect()
			if err != nil {
				return err
			}
		}
		return work(s)
	}
	if s.tx != nil {
		return run(s)
	}
	for try := 1; ; try++ {
		tx, err := s.conn.BeginTx(s.Context, &sql.TxOptions{Isolation: s.Isolation})
		if err != nil {
			return err
		}
		inner := *s
		inner.Runner, inner.tx = tx, &transaction{db: s.Database, ctx: s.Context, tx: tx, conn: s.conn, isOwnedByAction: true}
		err = run(&inner)
		if err == nil {
			err = inner.tx.usable()
		}
		if err == nil && !s.state.idempotent {
			err = inner.tx.loadCommitToken()
		}
		if err == nil {
			err = s.beginEffect()
		}
		if err == nil {
			inner.tx.isTokenLoaded, inner.tx.isNonAtomic = true, s.state.mayOutlastRollback
			err = s.commitOwnTransaction(inner.tx)
		}
		_ = inner.tx.Close() // a connection that cannot roll back is dropped, which rolls back
		if err == nil || s.GetErrorCode(err) != s.DeadlockCode || try == deadlockTries {
			return err
		}
		time.Sleep(rand.N(10 * time.Millisecond << try))
	}
}
