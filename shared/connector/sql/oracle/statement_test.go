package oracle

import (
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/sql/sqltext"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func newStatement() *sql.Statement {
	return (&sql.Session{Database: &sql.Database{Dialect: Dialect, Zone: time.UTC}}).NewStatement()
}

func TestParametersSuitTheirColumns(t *testing.T) {
	charColumn := Dialect.NewColumn("c", "CHAR")
	charColumn.Length = 8
	for _, c := range []struct {
		column          *sql.Column
		input, expected string
	}{
		{charColumn, "ab", "(:1 || rpad(' ', 8 - length(:2)))"},
		{Dialect.NewColumn("c", "DATE"), "2027-01-31 09:30", "to_date(:1, 'YYYY-MM-DD HH24:MI:SS')"},
		{Dialect.NewColumn("c", "DATE"), "2027-01-31 09:30:00.5", "decimal places of a second"},
		{Dialect.NewColumn("c", "IBDouble"), "1e300", "to_binary_double(:1)"},
		{Dialect.NewColumn("c", "NUMBER"), "0." + strings.Repeat("3", 40), "to_number(:1)"},
		{Dialect.NewColumn("c", "NUMBER"), "1." + strings.Repeat("3", 39), "more digits than a NUMBER"},
	} {
		st := newStatement()
		result := st.BindArgument("c", value.String(c.input), c.column)
		err := st.Validate()
		if err != nil {
			result = err.Error()
		}
		if !strings.Contains(result, c.expected) {
			t.Errorf("%s for %s gave %s, expected %s", c.input, c.column.TypeName, result, c.expected)
		}
	}
}

func TestLongListBecomesAQuery(t *testing.T) {
	for itemCount, expected := range map[int]string{1000: "a in (:1, :2, ", 1001: "a in (select :1 from dual union all select :2 from dual "} {
		text, err := sqltext.Render(webtest.Template("a in ${}", make(value.List, itemCount)), newStatement())
		if err != nil || !strings.HasPrefix(text, expected) {
			t.Errorf("%d items gave %.60s, %v", itemCount, text, err)
		}
	}
}

func TestBooleanParameterPassesThroughAVariable(t *testing.T) {
	in := sql.ProcedureInputs{Parameters: webtest.Record(`{"n": true, "flag": true}`), Out: value.RecordOf(value.Field{Name: "flag", Type: value.BooleanType})}
	block := (&call{Statement: newStatement(), in: in, readers: map[string]outputReader{}}).buildBlock(sql.TableName{Quoted: "p"}, []string{"FLAG"})
	const expected = "declare tadka_1 boolean := (:1 = 1); begin p(n => :2, flag => tadka_1); :3 := case when tadka_1 then 1 when not tadka_1 then 0 end; end;"
	if block != expected {
		t.Errorf("the block is %s", block)
	}
}
