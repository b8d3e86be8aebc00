package sqlserver

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// loadParameters returns the declared parameters of a procedure by their lower-case names, without the @.
func loadParameters(s *sql.Session, name sql.TableName) (map[string]*sql.Column, error) {
	parameters := map[string]*sql.Column{}
	var parameterName, typeName string
	var maxLength, precision, scale, codePage int
	st := s.NewStatement()
	err := st.ScanRows(`select name, coalesce(type_name(system_type_id), 'varbinary'), max_length, [precision], scale,
		coalesce(cast(collationproperty(cast(databasepropertyex(coalesce(nullif(`+st.AddParameter(name.GetDatabase())+`, ''), db_name()), 'Collation') as nvarchar(128)), 'CodePage') as int), 0)
		from `+formatCatalogView(s, name, "all_parameters")+` where parameter_id > 0 and object_id = object_id(`+st.AddParameter(name.Quoted)+`)`, func() {
		c := s.NewColumn(parameterName, typeName)
		applyCatalogSize(c, maxLength, scale)
		c.CodePage = codePage
		if c.Class == sql.ClassDecimal && !c.HasScale {
			c.Precision, c.Scale, c.HasScale = precision, scale, true
		}
		parameters[strings.ToLower(strings.TrimPrefix(parameterName, "@"))] = c
	}, &parameterName, &typeName, &maxLength, &precision, &scale, &codePage)
	return parameters, err
}

// fallbackTypeNames are for a procedure that the catalog does not describe, such as a synonym or one on a linked server.
var fallbackTypeNames = map[value.Kind]string{value.KindTime: "datetime2", value.KindDate: "date", value.KindBytes: "varbinary"}

func newFallbackParameter(s *sql.Session, v value.Value, outputType *value.Type) *sql.Column {
	kind := value.KindOf(v)
	if outputType != nil {
		kind = outputType.Kind
	}
	typeName, hasType := fallbackTypeNames[kind]
	if !hasType {
		typeName = "nvarchar"
	}
	return s.NewColumn("", typeName)
}

// formatVariableType returns the type of a variable that holds every value of c.
func formatVariableType(c *sql.Column) string {
	switch {
	case c.Class == sql.ClassText && c.TypeName != "xml":
		return "nvarchar(max)"
	case c.Class == sql.ClassBinary:
		return "varbinary(max)"
	case c.Precision > 0:
		return fmt.Sprintf("decimal(%d, %d)", c.Precision, c.Scale)
	}
	return c.TypeName
}

// checkLength rejects an argument that is longer than c, since the server truncates a parameter without an error.
func checkLength(s *sql.Session, v value.Value, c *sql.Column) error {
	encoded, _ := s.EncodeValue(v, c) // BindArgument reports the error
	length := 0
	switch encoded := encoded.(type) {
	case value.String:
		length = len(utf16.Encode([]rune(encoded)))
	case value.Bytes:
		length = len(encoded)
	}
	if c.Length > 0 && length > c.Length {
		return action.Errorf(action.TypeInput, "parameters: %s: %s is longer than %s(%d)", strings.TrimPrefix(c.Name, "@"), value.Describe(v), c.TypeName, c.Length)
	}
	return nil
}

// callProcedure passes each argument in a variable of the parameter's type, and selects the output variables last.
func callProcedure(s *sql.Session, name sql.TableName, in sql.ProcedureInputs) (*value.Record, value.List, error) {
	parameters, err := loadParameters(s, name)
	if err != nil {
		return nil, nil, err
	}
	st := s.NewEffectStatement(sql.EffectArbitrary)
	declarations := "declare @status int; "
	var arguments, outputs []string
	for i, parameter := range in.ListNames() {
		if !sql.UnquotedNamePattern.MatchString(parameter) {
			return nil, nil, sql.NewParameterNameError(parameter)
		}
		variable, v := fmt.Sprint("@v", i), in.Parameters.Get(parameter)
		field, isOutput := in.FindOutput(parameter)
		c := parameters[strings.ToLower(parameter)]
		if c == nil {
			c = newFallbackParameter(s, v, field.Type)
		}
		st.RecordError("", checkLength(s, v, c))
		declarations += "declare " + variable + " " + formatVariableType(c)
		if v != nil {
			declarations += " = " + st.BindArgument(parameter, v, c)
		}
		declarations += "; "
		arguments = append(arguments, "@"+parameter+" = "+variable)
		if isOutput {
			arguments[i] += " output"
			outputs = append(outputs, variable+" as ["+parameter+"]")
		}
	}
	outputs = append(outputs, "@status as [return_value]")
	sets, err := st.QueryResultSets(declarations + "exec @status = " + name.Quoted + " " + strings.Join(arguments, ", ") + "; select " + strings.Join(outputs, ", "))
	if err != nil {
		return nil, nil, err
	}
	if len(sets) == 0 {
		return nil, nil, errors.New("the server returned no output parameters")
	}
	out, err := sql.GetFirstRow(sets[len(sets)-1].(value.Sequence))
	return out, sets[:len(sets)-1], err
}
