package mysql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/value"
)

const (
	warningAggregateTruncated = 1260
	warningValueTruncated     = 1292
)

var (
	textAggregate = regexp.MustCompile(`(?i)\b(group_concat|json_arrayagg|json_objectagg)\s*\(`)
	// explicitConversion matches SQL that requests the numeric prefix of text.
	explicitConversion = regexp.MustCompile(`(?i)\b(cast|convert)\s*\(|\+\s*0\b|\*\s*1\b`)
)

// checkWarnings returns an error if the server truncated an operand of a condition, or an aggregate, in st.
func checkWarnings(st *sql.Statement, text string) error {
	code := sqltext.Code(value.String(text))
	hasBoundCondition, hasAggregate := len(st.Args) > 0 && sqltext.HasCondition(value.String(text)), textAggregate.MatchString(code)
	if !hasBoundCondition && !hasAggregate {
		return nil
	}
	isExplicit := explicitConversion.MatchString(code)
	var level, message string
	var number int
	var warningErr error
	isBoundText := func(argument any) bool {
		boundText, isText := argument.(string)
		return isText && strings.Contains(message, "'"+boundText+"'")
	}
	err := st.NewStatement().ScanRows("show warnings", func() {
		switch {
		case warningErr != nil || level == "Note":
		case number == warningAggregateTruncated && hasAggregate:
			warningErr = action.Errorf(sql.ErrorType, "the server truncated an aggregate (%s); raise group_concat_max_len and max_allowed_packet", message)
		case number == warningValueTruncated && hasBoundCondition && (!isExplicit || slices.ContainsFunc(st.Args, isBoundText)):
			warningErr = action.Errorf(action.TypeInput, "the SQL compares values of different types, so it can match other rows (%s); convert the value to the column's type", message)
		}
	}, &level, &number, &message)
	if err != nil {
		return err
	}
	return warningErr
}
