package sqlserver

import (
	dbsql "database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// formatCatalogView returns the name of a sys view in the database of name.
func formatCatalogView(s *sql.Session, name sql.TableName, view string) string {
	database, err := s.QuoteName(name.GetDatabase())
	if err != nil { // name has no database part
		return "sys." + view
	}
	return database + ".sys." + view
}

// applyCatalogSize sets the size of c from max_length, which is in bytes and -1 for max, and scale.
func applyCatalogSize(c *sql.Column, maxLength, scale int) {
	switch strings.ToLower(c.TypeName) {
	case "char", "varchar", "binary", "varbinary":
		c.Length = max(maxLength, 0)
	case "nchar", "nvarchar":
		c.Length = max(maxLength, 0) / 2
	case "time", "datetime2", "datetimeoffset":
		c.Scale = scale
	}
}

const rowversionTypeID = 189

// describeTable adds what the catalog has to the columns of an empty result, which also covers synonyms and temporary tables.
func describeTable(s *sql.Session, t *sql.Table) error {
	err := sql.DescribeFromResult(s, t)
	if err != nil {
		return err
	}
	var name string
	var maxLength, scale, typeID, codePage, generatedType int
	var isIdentity, isComputed bool
	st := s.NewStatement()
	return st.ScanRows(`select name, max_length, scale, system_type_id, is_identity, is_computed,
		coalesce(cast(collationproperty(collation_name, 'CodePage') as int), 0), coalesce(columnproperty(object_id, name, 'GeneratedAlwaysType'), 0)
		from `+formatCatalogView(s, t.TableName, "columns")+` where object_id = object_id(`+st.AddParameter(t.Quoted)+`)`, func() {
		index := slices.IndexFunc(t.Columns, func(c *sql.Column) bool { return c.Name == name })
		if index < 0 { // a hidden column
			return
		}
		c := t.Columns[index]
		applyCatalogSize(c, maxLength, scale)
		c.CodePage, c.IsIdentity, c.IsAutoIncrement = codePage, isIdentity, isIdentity
		c.IsGenerated = isComputed || typeID == rowversionTypeID || generatedType != 0
	}, &name, &maxLength, &scale, &typeID, &isIdentity, &isComputed, &codePage, &generatedType)
}

func buildKeysQuery(st *sql.Statement, t sql.TableName) string {
	view := func(name string) string { return formatCatalogView(st.Session, t, name) }
	return `select i.name, cast(i.is_primary_key as int), c.name from ` + view("tables") + ` t
		left join ` + view("indexes") + ` i on i.object_id = t.object_id and i.is_unique = 1 and i.has_filter = 0 and i.is_disabled = 0
		left join ` + view("index_columns") + ` k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
		left join ` + view("columns") + ` c on c.object_id = k.object_id and c.column_id = k.column_id
		where t.object_id = object_id(` + st.AddParameter(t.Quoted) + `) order by k.key_ordinal`
}

func buildNamedColumnsQuery(bindNames func() string) string {
	return "select column_name, data_type from information_schema.columns where table_name in (" + bindNames() + ") order by table_schema, table_name, ordinal_position"
}

const openTransactionsQuery = "select cast(transaction_id as varchar(20)) from sys.dm_tran_session_transactions where session_id <> @@spid"

func readCounter(s *sql.Session, t *sql.Table, _ *sql.Column) (counter sql.Counter, _ error) {
	var position dbsql.NullString
	st := s.NewStatement()
	err := st.ScanRows("select ident_current("+st.AddParameter(t.Quoted)+")", func() {}, &position)
	if position.Valid {
		counter.Position = sql.DecodeNumber(position.String)
	}
	return counter, err
}

func lockUpserts(s *sql.Session, t *sql.Table) error {
	st := s.NewStatement()
	row, err := st.QueryLastResult("declare @status int; exec @status = sp_getapplock @Resource = " + st.AddParameter("tadka upsert "+strings.ToLower(t.BaseName())) +
		", @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = -1; select @status as [status]")
	if err != nil {
		return err
	}
	status, hasStatus := row.Get("status").(value.Int)
	if !hasStatus {
		return errors.New("sp_getapplock returned no status")
	}
	if status < 0 {
		return fmt.Errorf("sp_getapplock returned %d for upserts of %s", status, t.Original)
	}
	return nil
}
