package sql_test

import (
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func newSQLInput(name, text string) *value.Record {
	return value.NewRecord().Set(name, webtest.Template(text))
}

func TestOnlyPureQueryIsIdempotent(t *testing.T) {
	spec := action.NewCatalog(connector).Actions["sql.query"]
	for expected, queries := range map[bool][]string{
		true: {
			"-- a note\n SELECT 'update', \"into\", 'charge(1)', updated_at from t;",
			"select COUNT(*), coalesce(sum(a), 0) from t where id in (${}) and not exists (select 1 from u)",
			"select cast(a as numeric(10, 2)), a::varchar(5), pg_catalog.lower(b) from t",
			"select rank() over (partition by a order by b), count(*) filter (where a > 1) from t",
			"with recursive r(n) as (select 1), s (a, b) as (values (1, 2)) select * from r, s",
			"select * from (values (1)) as v(a) join u using (a)",
			"select top (5) [a] from t with (nolock)",
			"select json_extract(`a`, '$.b') from t where c like 'x\\_' escape '\\'",
			"select * from t cross apply (select 1 n) u",
			"select * from a, b where a.id = b.id(+)",
		},
		false: {
			"with gone as (delete from t returning *) select 1",
			"insert into t values (1) returning id",
			"select 1; drop table t",
			"select * into u from t",
			"select charge(1)",
			"select apply(1)",
			"select * from charge (1)",
			"select lower(upper(charge(1)))",
			"select charge/* note */(1)",
			"select billing.lower(1)",
			"select billing . lower(1)",
			"select \"lower\"(1)",
			"select `charge`(1)",
			"select [charge](1)",
			"select ${}(1)",
			"select élower(1)",
			"select * from t, charge(a) as (n integer)",
			"with r(n) as (select charge(1)) select * from r",
			"select distinct on (a) charge(a) from t",
			"select nextval('s')",
			"select s.nextval from dual",
			"select next value for s",
			"select pg_advisory_lock(1)",
			"select 1 exec charge",
			"select @n := 1",
			"explain analyze select charge(1)",
			"select 'it\\'s', charge(1), 'a'",
			"select $$'$$, charge(1), $$'$$",
			"select 1 # it's\n, charge(1), 'a'",
			"select /*! charge(1), */ 1",
			"select 1--charge(1)",
			"select /* /* */ ' */ charge(1), 'a'",
		},
	} {
		for _, text := range queries {
			if spec.Idempotent(newSQLInput("sql", text)) != expected {
				t.Errorf("%s: expected Idempotent to be %t", text, expected)
			}
		}
	}
}

func TestSelectWithImpureConditionIsNotIdempotent(t *testing.T) {
	spec := action.NewCatalog(connector).Actions["sql.select"]
	for inputs, expected := range map[*value.Record]bool{
		value.NewRecord():                       true,
		newSQLInput("where", "lower(a) = ${}"):  true,
		newSQLInput("where", "claim(id) = ${}"): false,
	} {
		if spec.Idempotent(inputs) != expected {
			t.Errorf("%v: expected Idempotent to be %t", inputs.Get("where"), expected)
		}
	}
}

func TestQueryWithUnknownFunctionNeedsNoUndoSteps(t *testing.T) {
	spec := action.NewCatalog(connector).Actions["sql.query"]
	if !spec.ReadOnly(newSQLInput("sql", "select get_price(1)")) || spec.ReadOnly(newSQLInput("sql", "delete from t returning id")) {
		t.Error("expected ReadOnly to depend on keywords only")
	}
}
