package sqlserver

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const tableColumns = "id:int sku:varchar name:nvarchar price:money weight:real code:guid added:datetime changed:datetimeoffset total:decimal version:varbinary"

// respond answers as a database whose tables have tableColumns, no matching rows, and a trigger that writes 3 rows.
func respond(statement string) []byte {
	has := func(text string) bool { return strings.Contains(statement, text) }
	yes, no := []byte{1}, []byte{0}
	switch {
	case has("sys.tables"):
		if has("[archive].sys") {
			return encodeResult("i:nvarchar p:int c:nvarchar", []any{"unique_sku", 0, "sku"})
		}
		return encodeResult("i:nvarchar p:int c:nvarchar", []any{"primary", 1, "id"})
	case has("sys.columns"):
		return encodeResult("a:nvarchar b:int c:int d:int e:bit f:bit g:int h:int", []any{"id", 8, 0, 127, yes, no, 0, 0}, []any{"sku", 50, 0, 167, no, no, 1252, 0},
			[]any{"total", 9, 2, 106, no, yes, 0, 0}, []any{"version", 8, 0, rowversionTypeID, no, no, 0, 0})
	case has("sys.all_parameters"):
		return encodeResult("a:nvarchar b:nvarchar c:int d:int e:int f:int", []any{"@total", "money", 8, 19, 4, 1252}, []any{"@ok", "bit", 1, 1, 0, 1252},
			[]any{"@at", "datetimeoffset", 10, 34, 7, 1252}, []any{"@data", "varbinary", -1, 0, 0, 1252}, []any{"@code", "varchar", 3, 0, 0, 1252}, []any{"@rate", "decimal", 9, 10, 2, 1252})
	case has("information_schema.columns"):
		return encodeResult("a:nvarchar b:nvarchar", []any{"added", "datetime"}, []any{"changed", "datetimeoffset"})
	case has("sp_getapplock"):
		return encodeResult("status:int", []any{0})
	case has("exec @status"):
		return encodeResult("total:money ok:bit return_value:int", []any{[]byte{0, 0, 0, 0, 0x79, 0xe8, 1, 0}, no, 0})
	case has("#tadka_inserted"):
		return slices.Concat(encodeRowCount(3), encodeResult("trigger_output:int", []any{9}), encodeResult("id:int", []any{7}))
	case has("select count(*) from (select"):
		return encodeResult("n:int", []any{2})
	case has("select count(*)"):
		return encodeResult("n:int", []any{0})
	case has("rowcount_big"):
		rowCount := 0
		if has("insert into") {
			rowCount = strings.Count(statement, "), (") + 1
		}
		return slices.Concat(encodeRowCount(3), encodeRowCount(rowCount), encodeResult("row_count:int", []any{rowCount}))
	case has("sysdatetime"):
		return encodeResult("now:datetime", []any{make([]byte, 8)})
	case has("where 1 = 0") && has("select * from"):
		return encodeResult(tableColumns)
	}
	return nil
}

type harness struct {
	*webtest.Rig
	*tdsFixture
}

func newHarness(t *testing.T) harness {
	h := harness{webtest.New(t, sql.Connector(Dialect)), &tdsFixture{t: t, respond: respond}}
	h.start()
	h.Open("sqlserver", `{"url": "sqlserver://sa@%s?encrypt=disable", "timezone": "Asia/Kolkata"}`, h.address)
	t.Cleanup(func() { h.Call.Connection.Close() })
	return h
}

// assertSent checks that a request since the last call contains every one of fragments.
func (f *tdsFixture) assertSent(fragments ...string) {
	f.t.Helper()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !slices.ContainsFunc(f.requests, func(request string) bool {
		return !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(request, fragment) })
	}) {
		f.t.Errorf("no request contains %q:\n%s", fragments, strings.Join(f.requests, "\n"))
	}
	f.requests = nil
}

func newInputs(fields string) *value.Record {
	return webtest.Record(`{"table": "dbo.items", %s}`, fields)
}

func TestSyntaxCheckRejectsInvalidStatements(t *testing.T) {
	for _, statement := range []string{"select * from (with a as (select 1 n) select * from a) q", "select * from t limit 1", "insert into t (a) values (1) returning a"} {
		if (&tdsFixture{t: t}).checkSyntax(statement) == nil {
			t.Errorf("%s was accepted", statement)
		}
	}
}

func TestCountsExcludeTheRowsOfTriggers(t *testing.T) {
	h := newHarness(t)
	for rowCount, rows := range map[int]string{1: `{"id":1,"name":"a"}`, 2: `{"id":1,"name":"a"},{"id":2,"name":"b"}`} {
		webtest.Equal(t, h.Run("sql.upsert", newInputs(`"key": "id", "rows": [`+rows+`]`)),
			fmt.Sprintf(`{"count":%d,"inserted_count":%[1]d,"updated_count":0,"failed_count":0,"failures":[]}`, rowCount))
		webtest.Equal(t, h.Run("sql.delete", newInputs(`"key": "id", "rows": [`+rows+`]`)).Get("count"), "0")
	}
	h.Fail("sql.update", newInputs(`"key": "id", "row": {"id":1,"name":"a"}, "require_match": true`), "no_match", "no row")
	h.Fail("sql.update", newInputs(`"set": {"name":"a"}, "require_match": true`).Set("where", webtest.Template("id = 1 -- note")), "no_match", "no row")
	webtest.Equal(t, h.Run("sql.execute", value.NewRecord().Set("sql", webtest.Template("delete from items"))).Get("count"), "0")
}

func TestInsertOverridesIdentityAndOmitsGeneratedColumns(t *testing.T) {
	h := newHarness(t)
	h.Run("sql.insert", newInputs(`"row": {"id":1,"total":2,"version":"x","price":1.25,"weight":0.1,"added":"2027-01-31 09:30:00.003","changed":"2027-01-31T09:30:00Z"}`))
	h.assertSent("set identity_insert [dbo].[items] on; insert into [dbo].[items] ([id], [price], [weight], [added], [changed])", "@p3 float", "@p5 datetimeoffset")
	h.Run("sql.insert", newInputs(`"row": {}`))
	h.assertSent("default values")
}

func TestReturningUsesOutputInto(t *testing.T) {
	h := newHarness(t)
	webtest.Equal(t, h.Run("sql.insert", newInputs(`"row": {"name":"a"}, "returning": "id"`)).Get("rows"), `[{"id":7}]`)
	h.assertSent("output inserted.[id] into #tadka_inserted", "join #tadka_inserted i on t.[id] = i.c0")
	h.Run("sql.insert", newInputs(`"row": {"id":3}, "returning": ["id", "version"]`).Set("table", value.String("archive.dbo.items")))
	h.assertSent("output inserted.[id], inserted.[version] into", "c1 as [version] from #tadka_inserted")
}

func TestInvalidValuesFailTheirRowsOnTheClient(t *testing.T) {
	h := newHarness(t)
	out := h.Run("sql.insert", newInputs(`"on_error": "continue", "rows": [{"id":"abc"},{"id":1e30},{"sku":"Łódź"},{"sku":"é"},{"price":0.00001},{"weight":16777217},
		{"code":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11x"},{"added":"2027-01-31 09:30:00.002"},{"added":"1700-01-01"},{"changed":"01/02/2027"}]`))
	webtest.Equal(t, value.List{out.Get("count"), out.Get("failed_count")}, "[1,9]")
}

func TestUpsertWithoutUniqueIndexTakesALock(t *testing.T) {
	h := newHarness(t)
	h.Run("sql.upsert", newInputs(`"key": "sku", "rows": [{"sku":"a","id":1},{"sku":"b","id":2}]`))
	h.assertSent("sp_getapplock", "'Transaction'")
}

func TestParametersHaveTheTypesOfTheirColumns(t *testing.T) {
	h := newHarness(t)
	h.Run("sql.update", newInputs(`"key": "sku", "row": {"sku":"a","name":"b"}`))
	h.assertSent("[name] = @p1 where [sku] = @p2", "@p1 nvarchar(1),@p2 varchar(1)")
	now := value.Time{Time: time.Unix(1_800_000_000, 0)}
	where := webtest.Template("sku in ${} and name = ${} and changed > ${} and added > ${} and id not in ${}",
		value.List{value.String("a"), value.String("b")}, value.String("é"), now, now, value.List{})
	h.Run("sql.select", newInputs(`"limit": 5, "offset": 2`).Set("where", where))
	h.assertSent("changed > @p4 and added > cast(@p5 as datetime2)", "@p1 varchar(1),@p2 varchar(1),@p3 nvarchar(1),@p4 datetimeoffset")
}

func TestProcedureArgumentsHaveTheirDeclaredTypes(t *testing.T) {
	h := newHarness(t)
	out := h.Run("sql.procedure", webtest.Record(`{"name": "p", "parameters": {"at": "2027-01-31T09:30:00Z", "data": null, "rate": 1.25}, "out": {"total": "decimal", "ok": "boolean"}}`))
	webtest.Equal(t, out.Get("out"), `{"total":12.5049,"ok":false,"return_value":0}`)
	h.assertSent("@v0 datetimeoffset = @p1", "@v1 varbinary(max);", "@v2 decimal(10, 2) = @p2", "@v3 money;", "@v4 bit;", "-- @p1 datetimeoffset")
	h.Fail("sql.procedure", webtest.Record(`{"name": "p", "parameters": {"code": "abcd"}}`), "input", "longer than varchar(3)")
}

func TestPollStatements(t *testing.T) {
	h := newHarness(t)
	assertSuccess := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const withClause = "with a (n) as (select ')' n), [b)] as (select * from items) "
	query := webtest.Record(`{"key": "id", "sort": "changed"}`).Set("sql", webtest.Template("/* note */ ;"+withClause+"select * from [b)];"))
	changes, err := h.Catalog.Polls["sql.changed_rows"].Open(t.Context(), h.Call, query)
	assertSuccess(nil, err)
	after := &action.Position{Sort: value.Time{Time: time.Unix(1_800_000_000, 0)}, Key: value.List{value.Int(1)}}
	assertSuccess(changes.Read(t.Context(), after, 10))
	h.assertSent(withClause+"select * from (select * from [b)] ) q where", "fetch next 11 rows only")
	assertSuccess(changes.Start(t.Context(), time.Time{}, true))
	assertSuccess(changes.(action.Stamped).Earliest(t.Context()))
	assertSuccess(changes.(action.Unordered).ReadUnordered(t.Context(), after, 10))
	assertSuccess(changes.(action.Keyed).ReadByKey(t.Context(), after.Key, after.Sort, 10))
	assertSuccess(changes.(action.Transactional).ListOpenTransactions(t.Context()))

	additions, err := h.Catalog.Polls["sql.new_rows"].Open(t.Context(), h.Call, newInputs(`"key": "id"`))
	assertSuccess(nil, err)
	_, _, err = additions.(action.Rewindable).DetectRewind(t.Context(), nil)
	assertSuccess(nil, err)
	h.assertSent("ident_current")
	for _, statement := range []string{Dialect.AddKey, Dialect.AddSort} {
		assertSuccess(nil, h.checkSyntax(strings.NewReplacer("{", "[", "}", "]").Replace(statement)))
	}
}

func TestServicePrincipalLogin(t *testing.T) {
	authority := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.Join([]string{r.URL.Path, r.FormValue("grant_type"), r.FormValue("client_id"), r.FormValue("client_secret"), r.FormValue("scope")}, " ")
		webtest.Reply(w, http.StatusOK, fmt.Sprintf(`{"access_token": %q}`, token))
	}))
	defer authority.Close()
	fixture := &tdsFixture{t: t, respond: func(string) []byte { return encodeResult("n:int", []any{1}) }, authority: authority.URL + "/server-tenant"}
	fixture.start()
	address := "sqlserver://client%40tenant:secret@" + fixture.address + "?encrypt=disable&fedauth="
	rig := webtest.New(t, sql.Connector(Dialect)).Secret("URL", address+"ActiveDirectoryServicePrincipal")
	rig.Open("sqlserver", `{"url": {"secret": "URL"}}`)
	defer rig.Call.Connection.Close()
	err := rig.Call.Connection.Test(context.WithValue(t.Context(), oauth2.HTTPClient, authority.Client()))
	if err != nil {
		t.Fatal(err)
	}
	fixture.assertSent("token /tenant/oauth2/v2.0/token client_credentials client secret https://database.example//.default")
	err = webtest.New(t, sql.Connector(Dialect)).Secret("URL", address+"ActiveDirectoryInteractive").TryOpen("sqlserver", `{"url": {"secret": "URL"}}`)
	if err == nil || !strings.Contains(err.Error(), "is not supported") {
		t.Errorf("an unsupported fedauth returned %v", err)
	}
}
