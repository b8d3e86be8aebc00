package oracle

import (
	"strings"
	"testing"
	"time"

	ora "github.com/sijms/go-ora/v2"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

func TestOracleTypesHaveTheDriversNames(t *testing.T) {
	for wire, want := range map[ora.TNSType]sql.Class{
		ora.NCHAR: sql.ClassText, ora.CHAR: sql.ClassText, ora.LONG: sql.ClassText, ora.LongVarChar: sql.ClassText, ora.OCIClobLocator: sql.ClassText,
		ora.NUMBER: sql.ClassDecimal, ora.IBFloat: sql.ClassFloat, ora.IBDouble: sql.ClassFloat,
		ora.RAW: sql.ClassBinary, ora.LongRaw: sql.ClassBinary, ora.LongVarRaw: sql.ClassBinary, ora.OCIBlobLocator: sql.ClassBinary,
		ora.DATE: sql.ClassWallTime, ora.TIMESTAMP: sql.ClassWallTime, ora.TimeStampDTY: sql.ClassWallTime,
		ora.TIMESTAMPTZ: sql.ClassInstant, ora.TimeStampTZ_DTY: sql.ClassInstant, ora.TimeStampLTZ_DTY: sql.ClassInstant, ora.TimeStampeLTZ: sql.ClassInstant,
	} {
		if got := Dialect.GetColumnType(wire.String()).Class; got != want {
			t.Errorf("%s is of class %d, want %d", wire, got, want)
		}
	}
}

func TestOracleIsSentNumbersWithNoDecimalMark(t *testing.T) {
	for _, text := range []string{"0.0", "0.05", "0.005", "-0.0005", "1.50", "-10.0", "100.001", "123456789012345678.0123456789", "-99999999999999999999999999999999999999"} {
		st := (&sql.Session{Database: &sql.Database{Dialect: Dialect, Zone: time.UTC}}).NewStatement()
		st.BindValue(sql.DecodeNumber(text), nil)
		sent := st.Args[0].(string)
		if same, _ := value.Equal(sql.DecodeNumber(sent), sql.DecodeNumber(text)); !same || strings.Contains(sent, ".") {
			t.Errorf("%s is sent as %s", text, sent)
		}
	}
}
