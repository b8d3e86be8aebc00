package collection

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

// assertValues checks the JSON of each expression of cases, selected from source.
func (j *job) assertValues(source string, cases map[string]string, values ...value.Value) {
	j.t.Helper()
	for expression, expected := range cases {
		j.expect("select "+expression+" as result from "+source, `[{"result":`+expected+`}]`, values...)
	}
}

func (j *job) assertError(text, expected string) {
	j.t.Helper()
	_, err := j.try(query, sql(text))
	if err == nil || !strings.Contains(err.Error(), expected) {
		j.t.Errorf("%s: error is %v, expected %q", text, err, expected)
	}
}

func parseInstant(t *testing.T, text string) value.Time {
	t.Helper()
	instant, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return value.Time{Time: instant}
}

func newBerlinJob(t *testing.T) *job {
	t.Helper()
	zone, err := value.Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	j := newJob(t)
	j.call.Zone = zone
	return j
}

func TestTextComparesWithNumbersNumerically(t *testing.T) {
	for mode, other := range map[string]string{"narrow": "1", "wide": "1.00000000000000000001"} {
		t.Run(mode, func(t *testing.T) {
			j := newJob(t)
			j.run(load, webtest.Record(`{"name":"other","rows":[%s]}`, other))
			j.run(load, webtest.Record(`{"name":"t","rows":[{"amount":"10.50","n":9,"zip":"00731","word":"n/a","json":{"n":"12"},"absent":null}]}`))
			cases := map[string]string{"absent > 5": "null", "amount > '5'": "0", "zip = '731'": "0", "word = 5": "0", "word in (5, 6)": "0", "max(amount, 20)": "20"}
			for expression := range strings.SplitSeq(`amount > 5; 5 < amount; amount < 100; amount = 10.5; amount is 10.5; amount > n; t.amount > t.n + 1;
				n + 0 < '10'; n * 1 = '9'; count(*) > '0'; amount between 9 and 11; amount not between 1 and 2; amount in (1, 10.5); amount in ('x', 10.5);
				n + 0 in ('9.0'); n + 1.5 in (select amount from t); amount in (select n + 1.5 from t); trim(amount) < 100; coalesce(amount, 0) < 100;
				(select amount from t) < 100; json ->> 'n' < 100; case amount when 10.5 then 1 end; nullif(amount, 10.5) is null; word <> 5;
				amount < 100000000000000000000.5; (select x < 100 from (select amount x from t)); (with c(x, y) as (select amount, n from t) select x < y + 9 from c);
				(with c(x, y) as (select amount, n * 9 from t) select x < y from c); (select count(*) = 2 from (select n from t union all select amount from t) where n < 100)`, ";") {
				cases[expression] = "1"
			}
			j.assertValues("t", cases)
			j.expect("select count(*) c from t where amount > ${} and n + 0 < ${}", `[{"c":1}]`, value.Int(5), value.String("10"))
			j.assertError("select word > 5 from t", `"n/a" is not a number`)
			j.run(load, webtest.Record(`{"name":"mixed","rows":[1,"2",10,"30"]}`))
			j.assertValues("mixed", map[string]string{"sum(value > 5)": "2", "sum(value = '1')": "1", "min(value) + max(value)": "31"})
		})
	}
}

func TestComparisonsOfOneTypeUseIndexes(t *testing.T) {
	j := newJob(t)
	j.run(load, webtest.Record(`{"name":"a","rows":[{"id":1,"code":"x"}],"index":["id","code"]}`))
	j.run(load, webtest.Record(`{"name":"b","rows":[{"id":"1","code":"x"}]}`))
	for _, text := range []string{
		"select * from b left join a on a.code = b.code", "select * from b y left join a x on x.id = y.id", "select * from a where id between 1 and 5",
		"select * from a where id = '1'", "with c(k) as (select code from b) select * from c left join a on a.code = c.k",
		"with c as (select cast(id as integer) id from b group by 1) select * from a left join c on a.id = c.id",
	} {
		err := using(t.Context(), &j.call, func(d *database) error {
			rewritten, _ := d.rewriteQuery(text, nil, false)
			statement, _, err := d.conn.Prepare("explain query plan " + rewritten)
			if err != nil {
				return err
			}
			defer statement.Close()
			for statement.Step() {
				if strings.HasPrefix(statement.ColumnText(3), "SEARCH") {
					return nil
				}
			}
			return fmt.Errorf("%s uses no index", rewritten)
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestDatetimesUseTheProjectZone(t *testing.T) {
	j := newBerlinJob(t)
	day := value.DateOf(time.Date(2027, 1, 6, 0, 0, 0, 0, time.UTC))
	row := value.NewRecord().Set("at", parseInstant(t, "2027-01-05T23:30:00Z")).Set("midnight", parseInstant(t, "2027-01-05T23:00:00Z")).Set("day", day).
		Set("spring", parseInstant(t, "2027-03-27T11:00:00Z")).Set("summer", parseInstant(t, "2027-03-28T10:00:00Z")).Set("iso", value.String("2027-01-05T23:45:00Z"))
	j.run(load, webtest.Record(`{"name":"t"}`).Set("rows", value.List{row}))
	j.expect("select at >= ${} a, midnight = ${} b, date(at) = ${} c from t", `[{"a":1,"b":1,"c":1}]`, day, day, day)
	j.assertValues("t", map[string]string{
		"at": `"2027-01-06T00:30:00+01:00"`, "date(at)": `"2027-01-06"`, "cast(at as date)": `"2027-01-06"`, "strftime('%d %H', at)": `"06 00"`,
		"substr(at, 1, 10)": `"2027-01-06"`, "date(iso)": `"2027-01-06"`, "date(day, '-1 day')": `"2027-01-05"`, "date(' ')": "null",
		"datetime(at, 'utc')": `"2027-01-05 23:30:00"`, "time(at, 'localtime')": `"00:30:00"`, "datetime(at, 'start of month')": `"2027-01-01 00:00:00"`,
		"unixepoch(at)": "1799191800", "strftime('%s', at)": `"1799191800"`, "strftime('%%s %s', at)": `"%s 1799191800"`, "date(1799191800, 'unixepoch')": `"2027-01-06"`,
		"datetime(spring, '+1 day')": `"2027-03-28 12:00:00"`, "datetime(spring, '+24 hours')": `"2027-03-28 13:00:00"`,
		"round((julianday(summer) - julianday(spring)) * 24)": "23", "julianday('2027-04-01') - julianday('2027-03-01')": "31",
		"date('2027-01-31', '+1 month', 'floor')": `"2027-02-28"`, "day = midnight": "1", "day < at": "1", "at < iso": "1", "at = '2027-01-05T23:30:00Z'": "1",
		"at between '2027-01-06' and '2027-01-06T01:00'": "1", "day > '2026-12'": "1", "midnight in (select day from t)": "1",
		"unixepoch(current_timestamp || 'Z') - unixepoch() in (3600, 7200)": "1",
	})
	j.assertError("select at > '06/01/2027' from t", "expected ISO 8601")
	j.assertError("select day > 2027 from t", "is not a number")
}

func TestRepeatedHourKeepsItsOrderAndOffset(t *testing.T) {
	j := newBerlinJob(t)
	first, second := parseInstant(t, "2027-10-31T00:45:00Z"), parseInstant(t, "2027-10-31T01:15:00Z")
	j.run(load, webtest.Record(`{"name":"t","index":["value"]}`).Set("rows", value.List{second, parseInstant(t, "2027-10-31T02:00:00Z"), first}))
	const ordered = `[{"value":"2027-10-31T02:45:00+02:00"},{"value":"2027-10-31T02:15:00+01:00"},{"value":"2027-10-31T03:00:00+01:00"}]`
	j.expect("select value from t order by value", ordered)
	j.expect("select value from t order by coalesce(value, null)", ordered)
	j.expect("select time(min(value)) a, count(*) c from t where value > ${}", `[{"a":"02:15:00","c":2}]`, first)
}

func TestCaseCoversUnicode(t *testing.T) {
	j := newJob(t)
	j.run(load, webtest.Record(`{"name":"t","rows":["Müller"]}`))
	j.assertValues("t", map[string]string{
		"upper(value)": `"MÜLLER"`, "lower('ÉCOLE')": `"école"`, "upper('straße')": `"STRASSE"`, "upper(null)": "null", "upper('')": `""`,
		"value like 'MÜ_L%'": "1", "value like 'M.%'": "0", "value = 'MÜLLER' collate nocase": "1", "null like 'a'": "null",
		"'5%' like '5!%' escape '!'": "1", "'55' like '5!%' escape '!'": "0",
	})
}

func TestResultKeepsItsTypeOrFails(t *testing.T) {
	j := newJob(t)
	instant := parseInstant(t, "2027-01-06T10:00:00Z")
	rows := value.List{value.Bool(true), value.Int(7), value.String("n/a"), value.List{value.Int(1)}, value.DateOf(instant.Time), instant}
	j.run(load, webtest.Record(`{"name":"mixed"}`).Set("rows", rows))
	for index, row := range j.run(query, sql("select value from mixed")).Get("rows").(value.List) {
		actual := row.(*value.Record).Get("value")
		isEqual, err := value.Equal(actual, rows[index])
		if err != nil || !isEqual {
			t.Errorf("row %d is %#v, expected %#v", index, actual, rows[index])
		}
	}
	j.run(load, webtest.Record(`{"name":"t","rows":[{"tags":["a"],"flag":true,"either":[1],"text":"12\f"},{"either":"[1]"}]}`))
	j.assertValues("t limit 1", map[string]string{"text": `"12\f"`})
	j.assertError("select either from t", "either: the type of \"[1]\" is ambiguous")
	j.assertError("select tags from t union all select '[a'", `tags: "[a" is not a list`)
	j.assertError("select tags from t union all select '12'", `tags: "12" is not a list`)
	j.assertError("select flag from t union all select 5", "flag: 5 is not a boolean")
	j.expect("select cast(tags as text) x from t where flag union all select 'total'", `[{"x":"[\"a\"]"},{"x":"total"}]`)
}

func TestIntegerCastIsExact(t *testing.T) {
	j := newJob(t)
	j.run(load, webtest.Record(`{"name":"narrow","rows":[{"a":"12345678901234567890123"}]}`))
	j.run(load, webtest.Record(`{"name":"wide","rows":[{"a":12345678901234567890123}]}`))
	for _, source := range []string{"narrow", "wide"} {
		j.assertValues(source, map[string]string{
			"cast(a as integer)": "12345678901234567890123", "cast(a as bigint) + 1": "12345678901234567890124", "cast(-2.9 as int)": "-2",
			"cast(-0.5 as int)": "0", "cast(' 007 ' as integer) / 2": "3", "cast(null as integer)": "null", "cast(1e20 as integer)": "100000000000000000000",
		})
		j.assertError("select cast('1,234' as integer) from "+source, `"1,234" is not a number`)
	}
}

func TestInvalidDateArgumentsFail(t *testing.T) {
	j := newJob(t)
	for expression, expected := range map[string]string{
		"date('31/01/2027')":            `"31/01/2027" is not a valid ISO 8601 date`,
		"cast('2027-02-30' as date)":    `"2027-02-30" is not a valid`,
		"strftime('%Y', '20270131')":    `"20270131" is not a valid`,
		"date('2027-01-31', '+1 week')": `modifier "+1 week" is invalid`,
	} {
		j.assertError("select "+expression, expected)
	}
}
