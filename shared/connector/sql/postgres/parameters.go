package postgres

import (
	dbsql "database/sql"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
)

// regionalDate matches a date whose field order the server would take from DateStyle.
var regionalDate = regexp.MustCompile(`(^|[\s"{\[(,])\d{1,2}[/. -]\d{1,2}[/. -](\d{4}|\d{1,2})\b`)

// dateTypeQuery reports whether the type $1 is a date or a timestamp, or a domain, an array or a range of one.
const dateTypeQuery = `select exists (select from pg_type t join pg_type e on e.oid in (t.oid, t.typelem, t.typbasetype)
	where t.oid = $1::oid and (e.typcategory = 'D' or e.typname ~ '^(date|ts|tstz)(multi)?range$'))`

func hasRegionalDate(argument any) bool {
	text, isText := argument.(string)
	return isText && regionalDate.MatchString(text)
}

// checkParameters rejects a regional date in a parameter of text that the server would parse as a date.
func checkParameters(st *sql.Statement, conn *dbsql.Conn, text string) error {
	if !slices.ContainsFunc(st.Args, hasRegionalDate) {
		return nil
	}
	var typeOIDs []uint32
	err := conn.Raw(func(driverConn any) error {
		description, err := driverConn.(*stdlib.Conn).Conn().PgConn().Prepare(st.Context, "", text, nil)
		if err == nil {
			typeOIDs = description.ParamOIDs
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, argument := range st.Args {
		if i >= len(typeOIDs) || !hasRegionalDate(argument) {
			continue
		}
		var isDate bool
		query := st.NewStatement()
		query.AddParameter(int64(typeOIDs[i]))
		err = query.ScanRows(dateTypeQuery, func() {}, &isDate)
		if err != nil {
			return err
		}
		if isDate {
			return action.Errorf(action.TypeInput, "%q is not an ISO 8601 date or time, such as 2027-01-31; convert it with to_date or to_time and a format", argument)
		}
	}
	return nil
}
