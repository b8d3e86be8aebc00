package oracle

import (
	dbsql "database/sql"
	"slices"

	"github.com/tadka/tadka/shared/connector/sql"
)

// buildTableCondition returns the condition for t in the dictionary view with the alias t.
func buildTableCondition(st *sql.Statement, t sql.TableName) string {
	return " where t.owner = nvl(" + st.AddParameter(t.Schema()) + ", sys_context('userenv', 'current_schema')) and t.table_name = " + st.AddParameter(t.BaseName())
}

// describeTable adds what the dictionary has to the columns of an empty result, which also covers synonyms.
func describeTable(s *sql.Session, t *sql.Table) error {
	err := sql.DescribeFromResult(s, t)
	if err != nil {
		return err
	}
	var name, isVirtual string
	var lengthUnit dbsql.NullString
	var length int
	var scale dbsql.NullInt64
	st := s.NewStatement()
	return st.ScanRows("select t.column_name, t.char_length, t.char_used, t.data_scale, t.virtual_column from all_tab_cols t"+buildTableCondition(st, t.TableName), func() {
		index := slices.IndexFunc(t.Columns, func(c *sql.Column) bool { return c.Name == name })
		if index < 0 { // a hidden column
			return
		}
		c := t.Columns[index]
		c.Length, c.IsLengthInBytes, c.IsGenerated = length, lengthUnit.String == "B", isVirtual == "YES"
		if scale.Valid {
			c.Scale, c.HasScale = int(scale.Int64), true
		}
	}, &name, &length, &lengthUnit, &scale, &isVirtual)
}

// buildKeysQuery lists the enabled constraints, and the unique indexes, which may have no constraint.
func buildKeysQuery(st *sql.Statement, t sql.TableName) string {
	return `select i, p, c from (
		select c.constraint_name i, decode(c.constraint_type, 'P', 1, 0) p, k.column_name c, k.position n from all_tables t
		left join all_constraints c on c.owner = t.owner and c.table_name = t.table_name and c.constraint_type in ('P', 'U') and c.status = 'ENABLED'
		left join all_cons_columns k on k.owner = c.owner and k.constraint_name = c.constraint_name` + buildTableCondition(st, t) + `
		union all
		select 'index ' || x.index_name, 0, k.column_name, k.column_position from all_tables t
		join all_indexes x on x.table_owner = t.owner and x.table_name = t.table_name and x.uniqueness = 'UNIQUE' and x.status <> 'UNUSABLE'
		join all_ind_columns k on k.index_owner = x.owner and k.index_name = x.index_name` + buildTableCondition(st, t) + `) order by n`
}

// listBooleanParameters returns the names of the BOOLEAN parameters of a procedure.
func listBooleanParameters(s *sql.Session, name sql.TableName) (names []string, _ error) {
	var parameterName string
	st := s.NewStatement()
	err := st.ScanRows(`select argument_name from all_arguments where data_level = 0 and argument_name is not null and data_type in ('PL/SQL BOOLEAN', 'BOOLEAN')
		and object_name = `+st.AddParameter(name.BaseName())+` and nvl(package_name, owner) = nvl(`+st.AddParameter(name.Schema())+`, sys_context('userenv', 'current_schema'))`,
		func() { names = append(names, parameterName) }, &parameterName)
	return names, err
}

func lockUpserts(s *sql.Session, t *sql.Table) error {
	_, err := s.NewStatement().Exec("lock table " + t.Quoted + " in exclusive mode")
	return err
}
