package sql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

// errRepeatedTime reports a ClassSessionTime value whose wall time, which is all that the protocol carries, is two instants.
var errRepeatedTime = errors.New("set timezone: UTC on the connection, or use unix_timestamp()")

func newRepeatedTimeError(t time.Time) error {
	return fmt.Errorf("the TIMESTAMP %s occurs twice in %s; %w", t.Format(WallTimeLayout), t.Location(), errRepeatedTime)
}

// GetSessionZone returns the zone in which the server parses and formats a ClassSessionTime.
func (s *Session) GetSessionZone() *time.Location { return cmp.Or(s.fixedZone, s.SessionZone) }

// ConvertToSessionZone returns t in the session's zone, or an error if the server could take it for another instant.
func (s *Session) ConvertToSessionZone(t value.Time) (value.Time, error) {
	converted := t.In(s.GetSessionZone())
	if isRepeatedWallTime(converted) {
		return t, newRepeatedTimeError(converted)
	}
	return value.Time{Time: converted}, nil
}

// zoneDependentCode matches SQL whose result can depend on the session's offset at a date other than today.
var zoneDependentCode = regexp.MustCompile(`(?i)['"]\d{4}-\d|\b(date\w*|time\w*|hour|day\w*|week\w*|month\w*|year\w*|quarter|extract|cast|convert\w*|from_unixtime)\s*\(`)

// RunWithExactTimestamps runs work. If work meets a repeated wall time, it runs again with the
// session at a fixed offset, unless that could change the meaning of one of fragments, which may be nil.
// work must have had no effect when it returns that error.
func (s *Session) RunWithExactTimestamps(work func(*Session) error, fragments ...*value.Template) error {
	err := work(s)
	if !errors.Is(err, errRepeatedTime) || slices.ContainsFunc(fragments, func(fragment *value.Template) bool {
		return fragment != nil && zoneDependentCode.MatchString(sqltext.JoinSource(*fragment))
	}) {
		return err
	}
	fixed := *s
	fixed.fixedZone = time.FixedZone("", int(GetOffset(time.Now().In(s.Zone)).Seconds()))
	if fixed.conn == nil {
		fixed.conn, err = s.Pool.Conn(s.Context)
		if err != nil {
			return err
		}
		defer fixed.conn.Close()
		fixed.Runner = fixed.conn
	}
	return fixed.RunWithSetting(fmt.Sprintf(s.SetZone, time.Now().In(fixed.fixedZone).Format("-07:00")), fmt.Sprintf(s.SetZone, s.SessionZone.String()),
		func() error { return work(&fixed) })
}

// RunWithSetting runs work between the statements set and restore. A connection that cannot be restored leaves the pool.
func (s *Session) RunWithSetting(set, restore string, work func() error) error {
	_, err := s.Runner.ExecContext(s.Context, set)
	if err != nil {
		return err
	}
	err = work()
	_, restoreErr := s.Runner.ExecContext(s.Context, restore)
	switch {
	case restoreErr == nil:
	case s.tx != nil:
		s.tx.lost = cmp.Or(s.tx.lost, err, restoreErr)
		s.AddCleanup(restore)
	default:
		resetConnection(s.Context, s.conn, restore)
	}
	return err
}

const resetTimeout = 5 * time.Second

// resetConnection runs statement even if ctx has ended, and removes conn from the pool if that fails.
func resetConnection(ctx context.Context, conn *sql.Conn, statement string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resetTimeout)
	defer cancel()
	_, err := conn.ExecContext(ctx, statement)
	if err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // Raw returns that error
	}
}

// runQuery passes send a statement with effect for SQL that includes fragment, which may be nil.
// It repeats send, as RunWithExactTimestamps does, only if the statement is a read or was not sent.
func (s *Session) runQuery(effect Effect, fragment *value.Template, send func(*Statement) error) error {
	var sentErr error
	err := s.RunWithExactTimestamps(func(s *Session) error {
		st := s.NewEffectStatement(effect)
		err := send(st)
		if st.err == nil && effect > effectRead {
			sentErr = err
			return nil
		}
		return err
	}, fragment)
	return cmp.Or(err, sentErr)
}
