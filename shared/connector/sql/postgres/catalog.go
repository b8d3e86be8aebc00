package postgres

import (
	dbsql "database/sql"
	"fmt"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// columnsQuery takes the table. It follows each column's domains to its base type, and then an array to its
// element's, so an array has two rows. to_jsonb reads attgenerated, which servers before 12 lack.
const columnsQuery = `with recursive resolved(number, type, modifier, is_element) as (
		select attnum, atttypid, atttypmod, false from pg_attribute where attrelid = $1::regclass and attnum > 0 and not attisdropped
		union all
		select r.number, coalesce(nullif(t.typbasetype, 0), t.typelem), greatest(r.modifier, t.typtypmod), r.is_element or t.typbasetype = 0
		from resolved r join pg_type t on t.oid = r.type where t.typbasetype <> 0 or (t.typinput = 'array_in'::regproc and not r.is_element))
	select a.attname, r.is_element, t.typname, format_type(t.oid, -1), format_type(t.oid, r.modifier), r.modifier, t.typtype = 'c',
		coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '', a.attidentity = 'a', a.attidentity <> '' or a.atthasdef,
		(select relhasrules and relkind <> 'v' from pg_class where oid = a.attrelid) or exists (select from pg_trigger g where not g.tgisinternal and
			(g.tgrelid = a.attrelid or g.tgrelid in (select inhrelid from pg_inherits where inhparent = a.attrelid)))
	from resolved r join pg_type t on t.oid = r.type and t.typbasetype = 0 join pg_attribute a on a.attrelid = $1::regclass and a.attnum = r.number
	order by r.number, r.is_element`

// attribute is a row of columnsQuery.
type attribute struct {
	name, baseName, castType, declaredType                      string
	modifier                                                    int
	isElement, isComposite, isGenerated, isIdentity, hasDefault bool
}

func describeTable(s *sql.Session, t *sql.Table) error {
	var attributes []attribute
	var a attribute
	st := s.NewStatement()
	st.AddParameter(t.Quoted)
	err := st.ScanRows(columnsQuery, func() { attributes = append(attributes, a) },
		&a.name, &a.isElement, &a.baseName, &a.castType, &a.declaredType, &a.modifier, &a.isComposite, &a.isGenerated, &a.isIdentity, &a.hasDefault, &t.HasTriggers)
	for _, a := range attributes {
		if a.baseName == "money" && err == nil {
			err = s.NewStatement().ScanRows("select "+moneyTypeName, func() {}, &a.baseName)
		}
		c := newColumn(s, a)
		if a.isComposite && err == nil {
			err = describeComposite(s, c)
		}
		if a.isElement {
			array := t.Columns[len(t.Columns)-1]
			array.ColumnType, array.Element = newArrayColumn(c).ColumnType, c
		} else {
			t.Columns = append(t.Columns, c)
		}
	}
	return err
}

// The layout of atttypmod.
const (
	modifierHeaderSize     = 4
	intervalAllFields      = 0x7fff
	intervalFullPrecision  = 0xffff
	numericScaleBits       = 11
	numericScaleSignOffset = 1 << (numericScaleBits - 1)
)

// newColumn returns a column whose TypeName, unless it is money, is a cast without a length or a scale.
func newColumn(s *sql.Session, a attribute) *sql.Column {
	c := s.NewColumn(a.name, a.baseName)
	c.IsGenerated, c.IsIdentity, c.IsAutoIncrement = a.isGenerated, a.isIdentity, a.hasDefault && c.Class == sql.ClassInteger
	if !isMoney(c) {
		c.TypeName = a.castType
	}
	size := a.modifier - modifierHeaderSize
	switch {
	case a.modifier < 0:
	case c.Class == sql.ClassText:
		c.Length = size
	case c.Class == sql.ClassDecimal:
		c.Precision, c.HasScale = size>>16, true
		c.Scale = (size&(1<<numericScaleBits-1) ^ numericScaleSignOffset) - numericScaleSignOffset
	case a.baseName == "interval":
		if a.modifier&intervalFullPrecision != intervalFullPrecision {
			c.Scale = a.modifier & intervalFullPrecision
		}
		if a.modifier>>16 != intervalAllFields {
			c.Encode = newIntervalEncoder(a.declaredType)
		}
	case c.HasScale:
		c.Scale = a.modifier
	}
	return c
}

// getCastType returns the type that the text of a value of c is cast to.
func getCastType(c *sql.Column) string {
	if isMoney(c) {
		return moneyCast
	}
	return c.TypeName
}

// openTransactionsQuery needs no privilege. It omits background workers, which have no user, and includes prepared transactions.
const openTransactionsQuery = `select distinct l.virtualtransaction from pg_locks l left join pg_stat_activity a on a.pid = l.pid
	where l.pid is null or (l.locktype = 'virtualxid' and l.pid <> pg_backend_pid() and a.datname = current_database() and a.usesysid is not null)`

// readCounter reads the sequence that c owns. A restart gives a sequence a new file.
func readCounter(s *sql.Session, t *sql.Table, c *sql.Column) (counter sql.Counter, _ error) {
	var position dbsql.NullInt64
	st := s.NewStatement()
	err := st.ScanRows(fmt.Sprintf(`select relfilenode::text, case when has_sequence_privilege(oid, 'select, usage') then coalesce(pg_sequence_last_value(oid), 0) end
		from pg_class where oid = pg_get_serial_sequence(%s, %s)::regclass and not pg_is_in_recovery()`, st.AddParameter(t.Quoted), st.AddParameter(c.Name)),
		func() {}, &counter.Generation, &position)
	if position.Valid {
		counter.Position = value.Int(position.Int64)
	}
	return counter, s.IgnoreAccessDenied(err)
}

// lockUpserts takes an advisory lock. Its holder must see the previous holder's rows, which a repeatable read does not.
func lockUpserts(s *sql.Session, t *sql.Table) error {
	if s.OwnsTransaction() {
		_, err := s.NewStatement().Exec("set transaction isolation level read committed")
		if err != nil {
			return err
		}
	}
	var isolation string
	st := s.NewStatement()
	err := st.ScanRows("select current_setting('transaction_isolation') from pg_advisory_xact_lock(hashtext('tadka upsert'), "+st.AddParameter(t.Quoted)+"::regclass::oid::int)",
		func() {}, &isolation)
	if err == nil && strings.EqualFold(isolation, "repeatable read") {
		return action.Errorf(action.TypeInput, "at the isolation level repeatable read, an upsert needs a unique index on its key, and %s has none", t.Original)
	}
	return err
}
