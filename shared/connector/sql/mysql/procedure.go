package mysql

import (
	dbsql "database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// parameter is a declared parameter of a procedure.
type parameter struct {
	*sql.Column
	isOutput bool
}

func listParameters(s *sql.Session, name sql.TableName) (parameters []parameter, _ error) {
	var parameterName, mode, declaration string
	st := s.NewStatement()
	err := st.ScanRows("select parameter_name, parameter_mode, dtd_identifier from information_schema.parameters where routine_type = 'PROCEDURE' and specific_schema = coalesce("+
		st.AddParameter(name.Schema())+", database()) and specific_name = "+st.AddParameter(name.BaseName())+" order by ordinal_position",
		func() {
			parameters = append(parameters, parameter{parseDeclaration(s, parameterName, declaration), mode != "IN"})
		}, &parameterName, &mode, &declaration)
	return parameters, err
}

// callProcedure puts the arguments in the procedure's order, and passes output parameters through variables.
func callProcedure(s *sql.Session, name sql.TableName, in sql.ProcedureInputs) (*value.Record, value.List, error) {
	parameters, err := listParameters(s, name)
	if err != nil {
		return nil, nil, err
	}
	for _, provided := range in.ListNames() {
		if !slices.ContainsFunc(parameters, func(p parameter) bool { return p.Name == provided }) {
			return nil, nil, action.Errorf(action.TypeInput, "there is no procedure %s with a parameter %s", name.Original, provided)
		}
	}
	var variables []string
	var outputColumns []*sql.Column
	call := s.NewEffectStatement(sql.EffectArbitrary)
	arguments := sql.JoinFunc(parameters, ", ", func(i int, p parameter) string {
		v, isProvided := in.Parameters.Lookup(p.Name)
		if !p.isOutput {
			if !isProvided {
				call.RecordError("", action.Errorf(action.TypeInput, "%s needs the parameter %s", name.Original, p.Name))
			}
			return call.BindArgument(p.Name, v, p.Column)
		}
		variable, set := fmt.Sprint("@tadka_", i), s.NewStatement()
		_, err := set.Exec("set " + variable + " = " + set.BindArgument(p.Name, v, p.Column))
		variables, outputColumns = append(variables, variable), append(outputColumns, p.Column)
		return call.RecordError(variable, err)
	})
	sets, err := call.QueryResultSets("call " + name.Quoted + "(" + arguments + ")")
	if err != nil || variables == nil {
		return value.NewRecord(), sets, err
	}
	out, err := readVariables(s, variables, outputColumns)
	return out, sets, err
}

// readVariables decodes each of variables as the column at its index, since a variable loses the parameter's type.
func readVariables(s *sql.Session, variables []string, columns []*sql.Column) (*value.Record, error) {
	out, st := value.NewRecord(), s.NewStatement()
	err := st.Query("select "+strings.Join(variables, ", "), func(rows *dbsql.Rows) error {
		_, err := st.VisitRows(rows, func(_ *value.Record, raw []any, _ []*sql.Column) error {
			for i, c := range columns {
				v, err := s.DecodeValue(raw[i], c)
				if err != nil {
					return action.Errorf(sql.ErrorType, "reading the parameter %s: %w", c.Name, err)
				}
				out.Set(c.Name, v)
			}
			return nil
		})
		return err
	})
	return out, err
}
