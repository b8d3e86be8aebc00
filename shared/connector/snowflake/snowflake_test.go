package snowflake_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/youmark/pkcs8"

	"github.com/tadka/tadka/shared/action"
	httpconnector "github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/snowflake"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var key = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

const settings = `{"url": %q, "account": "xy12345.eu-west-1", "user": "loader", "private_key": {"secret": "KEY"}, "passphrase": {"secret": "MARKER"}, "warehouse": "loading"}`

// serve verifies each request's token as Snowflake does.
func serve(t *testing.T, turns ...Turn) *Rig {
	t.Parallel()
	script, fingerprint := Script(t, turns...), sha256.Sum256(must(x509.MarshalPKIXPublicKey(key().Public())))
	encrypted := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(key(), []byte(Marker), nil))})
	return New(t, snowflake.Connector(), httpconnector.Connector()).Secret("KEY", string(encrypted)).Open("snowflake", settings, Serve(t, func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims, func(*jwt.Token) (any, error) { return key().Public(), nil },
			jwt.WithSubject("XY12345.LOADER"), jwt.WithIssuer("XY12345.LOADER.SHA256:"+base64.StdEncoding.EncodeToString(fingerprint[:])))
		if err != nil || claims.ExpiresAt.Sub(claims.IssuedAt.Time) > time.Hour || r.Header.Get("X-Snowflake-Authorization-Token-Type") != "KEYPAIR_JWT" {
			t.Errorf("the token is wrong: %+v %v", claims, err)
		}
		script(w, r)
	}))
}

const (
	look    = "GET /api/v2/statements/h1"
	running = `{"code": "333334", "message": "Asynchronous execution in progress.", "statementHandle": "h1", "statementStatusUrl": "/api/v2/statements/h1"}`
)

// submit returns the first request for a query, which has no retry parameter.
func submit(sql, more string) string {
	return fmt.Sprintf(`POST /api/v2/statements?async=true&requestId=%s {"statement":%s%s,"warehouse":"LOADING","parameters":{"timezone":"UTC"}}`,
		uuid.NewSHA1(uuid.NameSpaceOID, []byte("key-1")), JSON(value.String(sql)), more)
}

func addRetry(request string) string { return strings.Replace(request, " {", "&retry=true {", 1) }

// result is a ResultSet with columns written as name:type.
func result(columns string, rows, partitions int, data string) string {
	var types []string
	for column := range strings.FieldsSeq(columns) {
		name, kind, _ := strings.Cut(column, ":")
		types = append(types, fmt.Sprintf(`{"name": %q, "type": %q}`, name, kind))
	}
	return fmt.Sprintf(`{"code": "090001", "statementHandle": "h1", "data": %s, "resultSetMetaData": {"numRows": %d, "format": "jsonv2", "rowType": [%s], "partitionInfo": [{}%s]}}`,
		data, rows, strings.Join(types, ","), strings.Repeat(",{}", partitions-1))
}

func selectOne() *value.Record { return value.NewRecord().Set("sql", Template("select 1")) }

func TestBindingsAndTypes(t *testing.T) {
	at := time.Unix(1616173619, 0).In(time.FixedZone("", -8*3600))
	rig := serve(t, Turn{
		Request: submit(`select ?, ?, ?, ? from "RAW"."a ""b" where n in (?, ?)`, `,"bindings":{"1":{"type":"TEXT","value":"'; --"},"2":{"type":"TEXT","value":"2021-03-19T17:06:59+00:00"},`+
			`"3":{"type":"DATE","value":"1616112000000"},"4":{"type":"BOOLEAN","value":"true"},"5":{"type":"FIXED","value":"1"},"6":{"type":"TEXT","value":null}},"timeout":90`),
		Reply: result("N:fixed R:real B:boolean D:date T:time NTZ:timestamp_ntz TZ:timestamp_tz DOC:timestamp_tz V:variant X:binary S:text E:text", 1, 1,
			`[["12345678901234567890.10", "1.5e3", "true", "-1", "82919.000000000", "-0.500000000", "1616173619.000000000 960", "1616173619000000000 960", "{\"a\": 1.0}", "6869", "007", null]]`),
	})
	out := rig.Run("snowflake.query", Record(`{"cancel_after": "90s"}`).Set("sql", Template("select ${}, ${}, ${}, ${} from ${} where n in (${})",
		value.String("'; --"), value.Time{Time: at}, value.DateOf(at), value.Bool(true), value.Identifier(`raw.a "b`), value.List{value.Int(1), nil})))
	Equal(t, out.Get("rows"), `[{"N":12345678901234567890.10,"R":1500,"B":true,"D":"1969-12-31","T":"23:01:59","NTZ":"1969-12-31T23:59:59.5",`+
		`"TZ":"2021-03-19T09:06:59-08:00","DOC":"2021-03-19T09:06:59-08:00","V":{"a":1.0},"X":"aGk=","S":"007","E":null}]`)
}

func TestEmptyResultHasColumns(t *testing.T) {
	harness := serve(t, Turn{Request: submit("select 1", ""), Reply: result("N:fixed S:text", 0, 1, `[]`)})
	Equal(t, harness.Run("snowflake.query", selectOne().Set("include_columns", value.Bool(true))).Get("columns"), `["N","S"]`)
}

func TestALongStatementFreesItsWorker(t *testing.T) {
	waiting := Turn{Request: look, Status: 202, Reply: running}
	rig := serve(t, Turn{Request: submit("select 1", ""), Status: 202, Reply: running}, waiting, Turn{Request: look, Status: 429}, waiting, waiting,
		waiting, Turn{Request: look, Reply: result("N:fixed", 1, 1, `[["1"]]`)})
	var pause time.Duration
	for range 2 {
		_, err := rig.Try("snowflake.query", selectOne())
		pending, ok := errors.AsType[*action.Pending](err)
		if !ok || pending.After <= pause {
			t.Fatalf("after a pause of %v got %#v", pause, err)
		}
		rig.Call.State, pause = pending.State, pending.After
	}
	Equal(t, rig.Run("snowflake.query", selectOne()), `{"rows":[{"N":1}],"query_id":"h1"}`)
}

func TestPitfall47AnUnansweredStatementIsSentAgainUnderItsID(t *testing.T) {
	request := submit("select 1", "")
	serve(t, Turn{Request: request, Status: HangUp}, Turn{Request: addRetry(request), Reply: result("N:fixed", 0, 1, `[]`)}).Run("snowflake.query", selectOne())
}

func TestPitfall52AndPitfall53EveryPartitionIsRead(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, `{"data": [["3"]]}`))
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	rig := serve(t,
		Turn{Request: submit("select 1", ""), Reply: result("N:fixed", 5, 3, `[["1"], ["2"]]`)},
		Limited(look+"?partition=1", ""),
		Turn{Request: look + "?partition=1", Header: http.Header{"Content-Encoding": {"gzip"}}, Reply: packed.String()},
		Turn{Request: look + "?partition=2", Reply: `{"data": [["4"], ["5"]]}`},
		Turn{Request: submit("select 1", ""), Reply: result("N:fixed", 5, 1, `[["1"]]`)},
	)
	Equal(t, rig.Run("snowflake.query", selectOne()).Get("rows"), `[{"N":1},{"N":2},{"N":3},{"N":4},{"N":5}]`)
	rig.Fail("snowflake.query", selectOne(), "snowflake", "1 of the result's 5 rows")
}

func TestErrors(t *testing.T) {
	started := Turn{Request: submit("select 1", ""), Status: 202, Reply: running}
	rig := serve(t,
		started, Turn{Request: look, Status: 422, Reply: `{"code": "000904", "message": "SQL compilation error: invalid identifier", "sqlState": "42000"}`},
		started, Turn{Request: look, Status: 408, Reply: `{"code": "000630", "message": "Statement reached its statement or warehouse timeout"}`},
		Turn{Request: started.Request, Reply: result("ID:fixed ID:text", 0, 1, `[]`)},
		Turn{Request: "POST /api/v2/statements/h1/cancel", Reply: `{}`},
	)
	rig.Fail("snowflake.query", selectOne(), "snowflake", "invalid identifier")
	rig.Fail("snowflake.query", selectOne(), "snowflake", "warehouse timeout")
	rig.Fail("snowflake.query", selectOne(), "snowflake", "two columns are named ID")
	rig.Run("http.request", Record(`{"method": "POST", "url": "/api/v2/statements/h1/cancel"}`))
	rig.Secret("WRONG", "another passphrase").Open("snowflake", strings.Replace(settings, "MARKER", "WRONG", 1), Serve(t, Script(t)))
	rig.Fail("snowflake.query", selectOne(), "snowflake", "passphrase is missing or does not decrypt it")
}

func TestPitfall55ABadKeyIsNotQuoted(t *testing.T) {
	New(t, snowflake.Connector()).Secret("KEY", Marker).Open("snowflake", settings, Serve(t, Script(t))).
		Fail("snowflake.query", selectOne(), "snowflake", "secret KEY is not a private key")
}

func TestLoad(t *testing.T) {
	rig := serve(t,
		Turn{
			Request: addRetry(submit(`COPY INTO "RAW"."ORDERS" FROM 's3://b/it''s\\/' STORAGE_INTEGRATION = "EXPORTS" FILE_FORMAT = (TYPE = CSV FIELD_DELIMITER = ',' FIELD_OPTIONALLY_ENCLOSED_BY = '"' `+
				`ESCAPE_UNENCLOSED_FIELD = NONE PARSE_HEADER = TRUE) MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE ON_ERROR = CONTINUE`, "")),
			Reply: result("file:text status:text rows_loaded:fixed errors_seen:fixed first_error:text", 2, 1, `[["a", "LOADED", "3", "0", null], ["b", "PARTIALLY_LOADED", "1", "2", "bad date"]]`),
		},
		Turn{
			Request: addRetry(submit(`COPY INTO "T" FROM '@stage/' FILES = ('a.json') FILE_FORMAT = (TYPE = JSON STRIP_OUTER_ARRAY = TRUE) MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE ON_ERROR = ABORT_STATEMENT`, "")),
			Reply:   result("status:text", 1, 1, `[["Copy executed with 0 files processed."]]`),
		},
	)
	Equal(t, rig.Run("snowflake.load", Record(`{"table": "raw.orders", "from": "s3://b/it's\\/", "integration": "exports", "on_error": "continue"}`)),
		`{"rows_loaded":4,"failed_count":2,"files":[{"file":"a","status":"LOADED","rows_loaded":3,"errors_seen":0,"first_error":null},`+
			`{"file":"b","status":"PARTIALLY_LOADED","rows_loaded":1,"errors_seen":2,"first_error":"bad date"}]}`)
	for _, files := range []string{`["a.json"]`, `[]`} {
		Equal(t, rig.Run("snowflake.load", Record(`{"table": "t", "from": "@stage/", "format": "json", "files": %s}`, files)), `{"rows_loaded":0,"failed_count":0,"files":[]}`)
	}
	rig.Fail("snowflake.load", Record(`{"table": "t", "from": "orders/"}`), action.TypeInput, "s3:// or @")
}
