// Package rest runs the connections, actions and polls that connector files
// declare. The recipe package compiles a file into the types of this package.
package rest

import (
	"time"

	"github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

// Expr is a value of a connector file, which may have formulas.
type Expr interface {
	Eval(env formula.Env) (value.Value, error)
}

// The names that the formulas of a connector file read.
const (
	NameInputs         = "inputs"
	NameSettings       = "settings"
	NameResponse       = "response"
	NameItem           = "item"
	NameSince          = "since"
	NameValue          = "value"
	NameText           = "text"
	NamePrecedingText  = "preceding_text"
	NameIdempotencyKey = "idempotency_key"
)

var (
	// RequestSpec declares the keys and the output of a request.
	RequestSpec = http.RequestSpec
	// HTTPSettings are the settings for which a connector file may give defaults.
	HTTPSettings = http.SettingInputs
	// SortFormats are the values of a poll's sort_format.
	SortFormats = []string{http.SortISO8601, http.SortSeconds, http.SortMilliseconds, http.SortNumber}
)

// scope is the values that formulas read, and the project's zone.
type scope struct {
	names *value.Record
	zone  *time.Location
}

// bind returns a copy of s that also has name.
func (s scope) bind(name string, v value.Value) scope {
	return scope{s.names.Clone().Set(name, v), s.zone}
}

// evaluate returns the value of expression, or nil if that is nil.
func (s scope) evaluate(expression Expr) (value.Value, error) {
	if expression == nil {
		return nil, nil
	}
	result, err := expression.Eval(formula.Fixed{Names: s.names, At: time.Now().In(s.zone)})
	if _, isMarker := result.(value.Marker); isMarker {
		return nil, err
	}
	return result, err
}

// evaluateCondition returns true if condition is nil.
func (s scope) evaluateCondition(condition Expr) (bool, error) {
	result, err := s.evaluate(condition)
	return condition == nil || value.Truthy(result), err
}

func (s scope) evaluateText(expression Expr) (string, error) {
	result, err := s.evaluate(expression)
	if err != nil {
		return "", err
	}
	return value.Text(result)
}
