package sql

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// Dialect is all that differs between databases.
type Dialect struct {
	Kind string
	// Help describes the connection kind in the reference.
	Help string
	// IsFile says that a connection has a path setting, and no url.
	IsFile bool
	// Schemes are those that a URL may have besides Kind.
	Schemes    []string
	Open       func(address *url.URL, zone *time.Location) (*sql.DB, error)
	Initialize func(context.Context, *Database) error // optional
	PingQuery  string
	// GetErrorCode is the database's code for an error that it reported, or empty for any other error.
	GetErrorCode func(error) string
	// IsOutcomeUnknown reports whether the statement, or the commit if isCommit, may
	// have succeeded although the driver returned err.
	IsOutcomeUnknown func(err error, isCommit bool) bool
	// IsUnavailable reports whether the database's error says that it is starting,
	// stopping or out of connections. It is optional.
	IsUnavailable func(error) bool
	// CommitLog, if set, finds the outcome of a commit whose response was lost.
	CommitLog CommitLog
	// DeadlockCode is the code that says to try the whole transaction again.
	DeadlockCode string
	Isolation    sql.IsolationLevel
	// Savepoint, RollbackTo and Release take a name. Release may be empty, and all are if there are no savepoints.
	Savepoint, RollbackTo, Release string
	// DDLCommits says that DDL ends the transaction that it is in.
	DDLCommits bool
	// StatementsCanCommit says that a statement other than DML, such as a procedure
	// call, can commit the transaction that it is in.
	StatementsCanCommit bool
	// WritesCanSurviveRollback says that even DML can change non-transactional
	// state, through a MyISAM table or an autonomous transaction.
	WritesCanSurviveRollback bool

	Quotes       [2]string
	FoldName     func(name string) string // optional
	MaxNameBytes int                      // of a database that cuts longer names; otherwise zero
	MaxParams    int
	// Placeholder takes the parameter's number, unless it is a bare question mark.
	Placeholder string
	// BindParameter adds a parameter that is meant for a column, or for none, and returns what stands for it.
	BindParameter func(st *Statement, v value.Value, c *Column) (string, error)
	// EmptySet is a query of no rows. Without one, an empty array stands in.
	EmptySet string
	// FormatPage limits an ordered or unordered query. A negative limit is none.
	FormatPage func(ordered bool, limit, offset int) string
	// ComparesRows says that (a, b) > (x, y) uses an index.
	ComparesRows bool

	// GetColumnType looks typeName up in the dialect's type table.
	GetColumnType func(typeName string) ColumnType
	// HasDynamicTypes says that any column can hold any type, and that times are stored as text.
	HasDynamicTypes bool
	// HasInvisibleColumns says that `select *` can omit columns.
	HasInvisibleColumns bool
	// HasNoEmptyText says that the database stores empty text as NULL.
	HasNoEmptyText bool
	// InferColumn returns the column that v, a parameter in a step's own SQL, is
	// converted for, or nil to bind v by its own type. It is optional.
	InferColumn func(s *Session, v value.Value, site ParameterSite) (*Column, error)
	// NullTestCast follows a text parameter that is the operand of IS NULL, if it needs a type.
	NullTestCast string
	// MaxListItems is the limit on the expressions after IN, or 0. A longer list becomes a query of DUAL.
	MaxListItems int
	// SetZone takes the zone of a session. Only a dialect with ClassSessionTime needs it.
	SetZone string
	// IsUnpreparable, if set, makes queries prepared statements, whose results are binary
	// and exact. It reports whether err says that the statement cannot be prepared.
	IsUnpreparable func(err error) bool
	// RowCountQuery follows DML if the driver's count includes the rows of triggers.
	RowCountQuery string
	// CheckParameters runs on conn before text, which has a step's own SQL or a procedure call, is sent. It is optional.
	CheckParameters func(st *Statement, conn *sql.Conn, text string) error
	// CheckWarnings runs on the same connection after text, which includes a step's own SQL, has succeeded. It is optional.
	CheckWarnings func(st *Statement, text string) error
	// ExplainError adds advice to an error of a step's own SQL. It is optional.
	ExplainError func(error) error

	// DescribeTable sets the fields of t other than its name.
	DescribeTable func(s *Session, t *Table) error
	// BuildKeysQuery is a query that gives, for a table but not a view, at least one row of
	// an index's name, whether it is the primary key, and one of its columns.
	// Only unique indexes count.
	BuildKeysQuery func(st *Statement, table TableName) string
	// ClockQuery is a query for the time as a column without a zone would be stamped.
	ClockQuery string
	// OpenTransactionsQuery lists an id for each transaction that is open in another session. It is optional.
	OpenTransactionsQuery string
	// AccessDeniedCodes are the error codes of a catalog query that the user may not run.
	AccessDeniedCodes []string
	// ReadCounter returns the state of the counter of the auto-increment column c. It is optional.
	ReadCounter func(s *Session, t *Table, c *Column) (Counter, error)
	// SplitWithClause separates the WITH clause of query, if a derived table cannot have one. It is optional.
	SplitWithClause func(query string) (withClause, body string)
	// AddKey and AddSort add {column} to {table}. {name} and {other} are for what else they make.
	AddKey, AddSort string

	// BuildRelation makes rows into a table named s, with columns c0, c1 and so on.
	// Without it, rows are written one by one.
	BuildRelation func(st *Statement, t *Table, g *RowGroup) (string, error)
	// UpdateFrom and DeleteFrom take the table, the relation, the join's
	// condition, the assignments and any ByPrimaryKey. The table's alias is t.
	UpdateFrom, DeleteFrom string
	// DeleteHasNoAlias says that DeleteFrom refers to the table by its name.
	DeleteHasNoAlias bool
	// ByPrimaryKey makes a join on the primary key use it.
	ByPrimaryKey string
	// WritesInWith says that one statement can update and insert, and so be sent its rows once.
	WritesInWith bool
	// Assign takes a column that UpdateFrom sets.
	Assign string
	// InsertDefaults follows the table when a row has no fields.
	InsertDefaults string
	// IdentityPrefix takes the table and precedes an INSERT that sets an identity column. IdentityClause follows its column list.
	IdentityPrefix, IdentityClause string
	// WrapWrite runs write, which writes g, under any session settings that the values of g need. It is optional.
	WrapWrite func(s *Session, g *RowGroup, write func() error) error
	// LockUpserts blocks other upserts of t that call it, until the transaction ends. It is optional.
	LockUpserts func(s *Session, t *Table) error
	// HasUnenforcedKeys says that a unique constraint does not reject duplicates.
	HasUnenforcedKeys bool
	// InsertReturning inserts one row and returns some of its columns, or nil if a trigger discarded the row.
	InsertReturning func(st *Statement, in Insertion, columns []*Column) (*value.Record, error)
	CallProcedure   func(s *Session, name TableName, in ProcedureInputs) (out *value.Record, sets value.List, err error)
}

// QuoteName quotes one name.
func (d *Dialect) QuoteName(name string) (string, error) {
	switch {
	case name == "" || strings.ContainsRune(name, 0):
		return "", action.Errorf(action.TypeInput, "%q cannot be a name in SQL", name)
	case d.MaxNameBytes > 0 && len(name) > d.MaxNameBytes:
		return "", action.Errorf(action.TypeInput, "the name %s is longer than %d bytes, and the database would cut it short", name, d.MaxNameBytes)
	}
	return d.Quotes[0] + strings.ReplaceAll(name, d.Quotes[1], d.Quotes[1]+d.Quotes[1]) + d.Quotes[1], nil
}

// TableName is a name of one or more parts, such as sales.Order.
type TableName struct {
	Original, Quoted string
	parts            []string
}

func (n TableName) BaseName() string { return n.parts[len(n.parts)-1] }

// Schema is the part before the last, or null.
func (n TableName) Schema() any {
	if len(n.parts) < 2 {
		return nil
	}
	return n.parts[len(n.parts)-2]
}

// GetDatabase returns the first of three parts, or "".
func (n TableName) GetDatabase() string {
	if len(n.parts) != 3 {
		return ""
	}
	return n.parts[0]
}

var namePart = regexp.MustCompile("^(?:\"((?:[^\"]|\"\")*)\"|\\[([^\\]]*)\\]|`([^`]*)`|([^.]*))(\\.|$)")

// name splits text at its dots and quotes each part. A part may come in quotes, to hold a dot.
func (d *Dialect) name(text string) (TableName, error) {
	n := TableName{Original: text}
	for rest, more := text, true; more; {
		m := namePart.FindStringSubmatch(rest)
		if d.FoldName != nil {
			m[4] = d.FoldName(m[4])
		}
		part := strings.ReplaceAll(m[1], `""`, `"`) + m[2] + m[3] + m[4]
		quoted, err := d.QuoteName(part)
		if err != nil {
			return n, err
		}
		n.parts, n.Quoted = append(n.parts, part), n.Quoted+quoted+m[5]
		rest, more = rest[len(m[0]):], m[5] != ""
	}
	return n, nil
}

// FormatLimitOffset is the page of the dialects that have LIMIT.
func FormatLimitOffset(_ bool, limit, offset int) string {
	if limit < 0 {
		limit = 1 << 62
	}
	return fmt.Sprintf(" limit %d offset %d", limit, offset)
}

// FormatOffsetFetch is the standard's page.
func FormatOffsetFetch(_ bool, limit, offset int) string {
	text := fmt.Sprintf(" offset %d rows", offset)
	if limit >= 0 {
		text += fmt.Sprintf(" fetch next %d rows only", limit)
	}
	return text
}
