package sql

import (
	"errors"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

// effectState is shared by the sessions of one action.
type effectState struct {
	// idempotent is action.Call.Idempotent.
	idempotent bool
	// gateError is the error of action.BeginEffect, which the action returns unchanged.
	gateError error
	// maybeCommitted is set once a statement that can commit has been sent.
	maybeCommitted bool
	// mayOutlastRollback is set once a write has been sent that a rollback may not undo.
	mayOutlastRollback bool
	// lostCommit is the error of the action's own commit, if its outcome can be looked up.
	lostCommit *action.Error
}

// Effect is what a statement can do to the database.
type Effect uint8

const (
	// effectNone is a lookup, or a write that the connector generates inside RunInTransaction.
	effectNone Effect = iota
	// effectRead is a step's query that calls only built-in functions.
	effectRead
	// effectWrite is a single DML statement, which may call any function.
	effectWrite
	// EffectArbitrary is any other single statement, such as DDL or a procedure call.
	EffectArbitrary
	// effectScript is several statements, one of which may be COMMIT.
	effectScript
)

// getEffect classifies a step's own SQL.
func getEffect(text value.Template) Effect {
	switch {
	case sqltext.IsPureQuery(text):
		return effectRead
	case sqltext.HasMultipleStatements(text):
		return effectScript
	case sqltext.IsDML(text):
		return effectWrite
	}
	return EffectArbitrary
}

// getConditionEffect classifies a generated statement by its `where` input. pureEffect
// applies if where is nil or calls only built-in functions.
func getConditionEffect(where *value.Template, pureEffect Effect) Effect {
	if where == nil || sqltext.IsPureExpression(*where) {
		return pureEffect
	}
	return effectWrite
}

// NewEffectStatement returns a statement that calls action.BeginEffect immediately
// before it is sent, unless a rollback is certain to undo effect.
func (s *Session) NewEffectStatement(effect Effect) *Statement {
	return &Statement{Session: s, effect: effect}
}

func (s *Session) beginEffect() error {
	s.state.gateError = action.BeginEffect(s.Context)
	s.state.mayOutlastRollback = s.state.mayOutlastRollback || s.WritesCanSurviveRollback
	return s.state.gateError
}

// prepareSend validates the statement and begins its effect if necessary.
func (st *Statement) prepareSend(text string) error {
	err := st.Validate()
	hasUntypedParameters := st.site.Source != "" || st.effect == EffectArbitrary
	if err == nil && hasUntypedParameters && st.CheckParameters != nil && st.conn != nil {
		err = st.CheckParameters(st, st.conn, text)
	}
	if err != nil || st.effect == effectNone {
		return err
	}
	canCommit := st.tx == nil || st.effect == effectScript || st.effect == EffectArbitrary && st.StatementsCanCommit
	// In an action's own transaction, a function or procedure may change state outside
	// it. In a `transaction` step, only the dialect's known exceptions count.
	canSurviveRollback := st.effect != effectRead && (st.WritesCanSurviveRollback || st.tx != nil && st.tx.isOwnedByAction)
	if !canCommit && !canSurviveRollback {
		return nil
	}
	err = st.beginEffect()
	if err == nil && canCommit {
		st.state.maybeCommitted = true
	}
	if st.effect == effectScript || (st.effect == EffectArbitrary && st.StatementsCanCommit) {
		st.state.mayOutlastRollback = true
	}
	return err
}

// classifyStatementError returns an unknown outcome for err if the action is not
// idempotent and has sent a statement that can commit.
func (s *Session) classifyStatementError(err error) error {
	if !s.state.maybeCommitted || s.state.idempotent {
		return err
	}
	return s.classifyError(err, false)
}

// classifyError returns err, or an error of action.TypeUnknown if the statement or commit
// that gave it may have succeeded. driver.ErrBadConn is no exception: go-ora returns it
// after sending, and any driver may return it for a statement that follows the effect.
func (db *Database) classifyError(err error, isCommit bool) error {
	_, isClassified := errors.AsType[*action.Error](err)
	if err == nil || isClassified || !db.IsOutcomeUnknown(err, isCommit) {
		return err
	}
	operation := "the statement"
	if isCommit {
		operation = "the commit"
	}
	return action.Errorf(action.TypeUnknown, "Outcome unknown: the database did not answer, so %s may or may not have happened: %w", operation, err)
}
