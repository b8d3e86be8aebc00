package postgres

import (
	"context"
	dbsql "database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tadka/tadka/shared/action"
)

// isUnavailable is true for a server that is starting, stopping or full, and for a connection that pgx has closed.
func isUnavailable(err error) bool {
	serverError, isServerError := errors.AsType[*pgconn.PgError](err)
	if !isServerError {
		return errors.Is(err, pgconn.ErrConnClosed)
	}
	// admin_shutdown, crash_shutdown, cannot_connect_now, too_many_connections, connection_failure
	return slices.Contains([]string{"57P01", "57P02", "57P03", "53300", "08006"}, serverError.Code)
}

// commitLog finds a transaction by its id. After a crash or a failover the server
// can give that id to another transaction. Both reset its statistics, so a token
// also holds the time of the last reset.
type commitLog struct{}

const statisticsResetTime = "coalesce(extract(epoch from pg_stat_get_bgwriter_stat_reset_time())::text, '')"

func (commitLog) IsSupported(ctx context.Context, tx *dbsql.Tx) (isSupported bool, err error) {
	err = tx.QueryRowContext(ctx, `select count(distinct proname) = 3 from pg_catalog.pg_proc
		where proname in ('txid_status', 'txid_current_if_assigned', 'pg_stat_get_bgwriter_stat_reset_time')
		and has_function_privilege(oid, 'execute')`).Scan(&isSupported)
	return isSupported, err
}

func (commitLog) GetToken(ctx context.Context, tx *dbsql.Tx) (token string, err error) {
	err = tx.QueryRowContext(ctx, "select coalesce(txid_current_if_assigned()::text || ' ' || "+statisticsResetTime+", '')").Scan(&token)
	return token, err
}

func (commitLog) Resolve(ctx context.Context, pool *dbsql.DB, token string) (bool, error) {
	id, resetTime, _ := strings.Cut(token, " ")
	var status, currentResetTime string
	err := pool.QueryRowContext(ctx, "select coalesce(txid_status($1::bigint), ''), "+statisticsResetTime, id).Scan(&status, &currentResetTime)
	switch {
	case getErrorCode(err) == "22023": // the id is in the future, so the server lost the transaction
		return false, nil
	case err != nil:
		return false, err
	case status == "aborted":
		return false, nil
	case status == "in progress":
		return false, &action.Error{Message: "transaction " + id + " is still in progress", IsUnavailable: true}
	case status == "committed" && resetTime == currentResetTime:
		return true, nil
	}
	return false, errors.New("the server has crashed, or no longer knows transaction " + id)
}
