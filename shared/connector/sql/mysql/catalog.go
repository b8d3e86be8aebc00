package mysql

import (
	dbsql "database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/connector/sql"
)

// buildTableCondition returns the condition for t in a view of information_schema.
func buildTableCondition(st *sql.Statement, t sql.TableName) string {
	return " where table_schema = coalesce(" + st.AddParameter(t.Schema()) + ", database()) and table_name = " + st.AddParameter(t.BaseName())
}

func buildKeysQuery(st *sql.Statement, t sql.TableName) string {
	return "select i, p, c from (select index_name i, index_name = 'PRIMARY' p, column_name c, seq_in_index n from information_schema.statistics" + buildTableCondition(st, t) +
		" and non_unique = 0 union all select null, 0, null, 0 from information_schema.tables" + buildTableCondition(st, t) + " and table_type <> 'VIEW') k order by n"
}

var generatedPattern = regexp.MustCompile(`(VIRTUAL|STORED|PERSISTENT) GENERATED|ROW (START|END)`)

// nonTransactionalEngines are the storage engines of MySQL and MariaDB that a rollback does not affect.
var nonTransactionalEngines = []string{"myisam", "mrg_myisam", "aria", "memory", "csv", "archive", "federated", "connect"}

// describeTable uses SHOW COLUMNS, which covers temporary tables and invisible columns.
func describeTable(s *sql.Session, t *sql.Table) error {
	var name, declaration, nullability, extra string
	var collation dbsql.NullString
	var unused any
	err := s.NewStatement().ScanRows("show full columns from "+t.Quoted, func() {
		c := parseDeclaration(s, name, declaration)
		c.IsGenerated, c.IsAutoIncrement, c.IsInvisible = generatedPattern.MatchString(extra), strings.Contains(extra, "auto_increment"), strings.Contains(extra, "INVISIBLE")
		c.ReplacesNull = c.Class == sql.ClassSessionTime && nullability == "NO"
		c.IsLengthInBytes = strings.HasSuffix(c.TypeName, "text") && strings.HasPrefix(collation.String, "utf8")
		t.Columns = append(t.Columns, c)
	}, &name, &declaration, &collation, &nullability, &unused, &unused, &extra, &unused, &unused)
	if err != nil {
		return err
	}
	var engine dbsql.NullString
	st := s.NewStatement()
	err = st.ScanRows("select engine from information_schema.tables"+buildTableCondition(st, t.TableName), func() {}, &engine)
	t.IsNonTransactional = slices.Contains(nonTransactionalEngines, strings.ToLower(engine.String))
	return err
}

var autoIncrementPattern = regexp.MustCompile(`\n\) ENGINE=\w+ AUTO_INCREMENT=(\d+)`)

// readCounter uses SHOW CREATE TABLE, since MySQL caches the counter in information_schema. TRUNCATE gives an InnoDB table a new id.
func readCounter(s *sql.Session, t *sql.Table, _ *sql.Column) (sql.Counter, error) {
	var name, definition, version string
	var counter sql.Counter
	err := s.NewStatement().ScanRows("show create table "+t.Quoted, func() {
		counter.Position = sql.DecodeNumber("1")
		match := autoIncrementPattern.FindStringSubmatch(definition)
		if match != nil {
			counter.Position = sql.DecodeNumber(match[1])
		}
	}, &name, &definition)
	if err == nil {
		err = s.NewStatement().ScanRows("select version()", func() {}, &version)
	}
	if err != nil {
		return counter, s.IgnoreAccessDenied(err)
	}
	catalog := "innodb_tables"
	if strings.Contains(version, "MariaDB") {
		catalog = "innodb_sys_tables"
	}
	st := s.NewStatement()
	err = st.ScanRows("select table_id from information_schema."+catalog+" where name = concat(coalesce("+st.AddParameter(t.Schema())+", database()), '/', "+st.AddParameter(t.BaseName())+")",
		func() {}, &counter.Generation)
	return counter, s.IgnoreAccessDenied(err)
}

const upsertLockTimeoutSeconds = 24 * 3600

// lockUpserts takes a named lock, which belongs to the session and so needs a release.
func lockUpserts(s *sql.Session, t *sql.Table) error {
	var lockName string
	st := s.NewStatement()
	err := st.ScanRows("select concat('tadka_', crc32(lower(concat(coalesce("+st.AddParameter(t.Schema())+", database()), '.', "+st.AddParameter(t.BaseName())+"))))", func() {}, &lockName)
	if err != nil {
		return err
	}
	var isLocked dbsql.NullBool
	s.AddCleanup(fmt.Sprintf("do release_lock('%s')", lockName))
	err = s.NewStatement().ScanRows(fmt.Sprintf("select get_lock('%s', %d)", lockName, upsertLockTimeoutSeconds), func() {}, &isLocked)
	if err == nil && !isLocked.Bool {
		return errors.New("the server did not grant the lock for upserts of " + t.Original)
	}
	return err
}

func buildNamedColumnsQuery(bindNames func() string) string {
	return "select column_name, data_type from information_schema.columns where table_schema in (database(), " + bindNames() +
		") and table_name in (" + bindNames() + ") order by table_schema, table_name, ordinal_position"
}
