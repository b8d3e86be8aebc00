package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

const (
	moneyOID = 790
	// moneyTypeName is an expression for the name of money with its scale, which lc_monetary sets.
	moneyTypeName = "'money:' || scale(0::money::numeric)"
	// moneyCast converts a number to money regardless of lc_monetary.
	moneyCast = "numeric::money"
)

// initializeConnection makes floats exact in results, and registers money under moneyTypeName,
// since database/sql passes on only the name of a result's type.
func initializeConnection(ctx context.Context, conn *pgx.Conn) error {
	var typeName string
	err := conn.QueryRow(ctx, "select "+moneyTypeName+", set_config('extra_float_digits', '3', false)").Scan(&typeName, nil)
	serverError, isServerError := errors.AsType[*pgconn.PgError](err)
	if isServerError && serverError.SeverityUnlocalized != "FATAL" { // a compatible server without the type
		return nil
	}
	conn.TypeMap().RegisterType(&pgtype.Type{Name: typeName, OID: moneyOID, Codec: pgtype.TextCodec{}})
	return err
}

func parseMoneyTypeName(typeName string) (scale int, isMoney bool) {
	digits, isMoney := strings.CutPrefix(strings.ToLower(typeName), "money:")
	scale, err := strconv.Atoi(digits)
	return scale, isMoney && err == nil
}

func isMoney(c *sql.Column) bool {
	_, isMoney := parseMoneyTypeName(c.TypeName)
	return isMoney
}

// decodeMoney reads the digits and the sign of an amount in any locale's format.
func decodeMoney(_ *sql.Session, raw any, c *sql.Column) (value.Value, error) {
	text := fmt.Sprint(raw)
	number := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
	if strings.ContainsAny(text, "-(−") {
		number = "-" + number
	}
	return value.ParseNumber(fmt.Sprintf("%se-%d", number, c.Scale))
}
