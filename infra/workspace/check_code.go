package workspace

import (
	"context"
	"fmt"

	"github.com/tadka/tadka/infra/codepool"
	"github.com/tadka/tadka/shared/connector/code"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
	"github.com/tadka/tadka/shared/value"
)

// checkCode adds a diagnostic for each code step with a syntax error, and a warning for each
// language whose interpreter is missing. It compiles the code and runs none of it.
func (p *Project) checkCode(ctx context.Context) {
	pool := codepool.New(p.Dir)
	defer pool.Close()
	isUnavailable := map[string]bool{}
	for _, recipePlan := range p.All() {
		for _, operation := range recipePlan.ListCodeActions() {
			languageName := operation.Spec.Connector()
			if isUnavailable[languageName] {
				continue
			}
			err := p.checkSyntax(ctx, pool, operation)
			if err != nil {
				isUnavailable[languageName] = true
				p.addCodeDiagnostic(operation, source.SeverityWarning, 0, fmt.Sprintf("the syntax of this code was not checked: %v", err))
			}
		}
	}
	p.Diagnostics = p.Diagnostics.SortUnique()
}

func (p *Project) checkSyntax(ctx context.Context, pool *codepool.Pool, operation *plan.Action) error {
	text, _ := operation.Literals.Get("source").(value.String)
	request := code.GetLanguage(operation.Spec.Connector()).NewRequest(string(text), operation.CodeLocation)
	request.IsSyntaxCheck = true
	response, err := pool.RunCode(ctx, request)
	exception := response.Exception
	if exception != nil {
		p.addCodeDiagnostic(operation, source.SeverityError, exception.Line, exception.Class+": "+exception.Message)
	}
	return err
}

func (p *Project) addCodeDiagnostic(operation *plan.Action, severity string, reportedLine int, message string) {
	diagnostic := source.NewFileDiagnostic(operation.CodeLocation.File, severity, "%s", message)
	diagnostic.Line = operation.CodeLocation.ResolveLine(reportedLine)
	p.Diagnostics = append(p.Diagnostics, diagnostic)
}
