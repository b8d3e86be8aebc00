// Package code declares python.run, javascript.run and ruby.run, and converts
// values to and from the JSON that their interpreters exchange.
package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// The bounds of the input `memory`, in MB. The maximum leaves a Lambda function room for Tadka's own process.
const (
	minMemoryMB = 128
	maxMemoryMB = 8192
)

type inputs struct {
	Source string        `input:"source,verbatim" help:"The code. It is verbatim, so data reaches it only through input."`
	File   string        `input:"file,verbatim" help:"A file that holds the code, in place of source: a path from the project's root, or after ./ from the recipe's directory."`
	Input  *value.Record `input:"input" help:"The record that the code receives."`
	Output *value.Type   `input:"output" help:"The schema of the record that the code returns. Any record unless set."`
	Pure   bool          `input:"pure,literal" help:"The code changes nothing outside itself, so it may run again, and tadka test runs it."`
	limits
}

type limits struct {
	Memory int `input:"memory,literal" default:"512" help:"The memory that the code and its child processes may use, in MB, from 128 to 8192."`
}

// Connector offers the action run for each of Languages.
func Connector() (connector action.Connector) {
	for _, language := range Languages {
		connector.Actions = append(connector.Actions, action.Define(action.Spec{
			Name: language.Name + ".run",
			Help: fmt.Sprintf("Run %s code that %s. The output is the record that it returns.", language.Title, language.entryPoint),
			Example: fmt.Sprintf("id: split\n%s.run:\n  source: |\n    %s\n  input: {total: 10.00}\n  output: {share: decimal}\n  pure: true\n",
				language.Name, language.exampleSource),
			Output: value.AnyRecord, OutputFor: getOutputType, Check: checkInputs,
			Idempotent: isPure, ReadOnly: isPure, IsCode: true, DefersIntent: true,
		}, language.runCode))
	}
	return connector
}

func isPure(inputs *value.Record) bool { return value.Truthy(inputs.Get("pure")) }

func getOutputType(literals *value.Record, _ map[string]*action.Table) *value.Type {
	outputType, _ := action.SchemaOf(literals.Get("output")) // nil if there is none
	return outputType
}

// GetMemoryMB returns the memory limit of a step with these literal inputs.
func GetMemoryMB(literals *value.Record) int {
	decoded, _ := action.Decode[limits](value.NewRecord().Set("memory", literals.Get("memory")), nil) // the compiler checked its type
	return decoded.Memory
}

func checkInputs(literals *value.Record, _ []string, _ map[string]*action.Table) error {
	outputType, memoryMB := getOutputType(literals, nil), GetMemoryMB(literals)
	switch {
	case outputType != nil && outputType.Kind != value.KindRecord:
		return &value.Mismatch{Path: "output", Problem: "must be a mapping of field names to types, since code returns a record"}
	case memoryMB < minMemoryMB || memoryMB > maxMemoryMB:
		return &value.Mismatch{Path: "memory", Problem: fmt.Sprintf("must be from %d to %d MB, not %d", minMemoryMB, maxMemoryMB, memoryMB)}
	}
	return nil
}

// NewRequest returns the request for source at location, with an empty input.
func (l Language) NewRequest(source string, location action.CodeLocation) *action.CodeRequest {
	return &action.CodeRequest{
		Language: l.Name, File: location.File, Source: strings.Repeat("\n", location.Line-1) + source,
		Zone: "UTC", MemoryMB: maxMemoryMB, Input: []byte("{}"),
	}
}

func (l Language) runCode(ctx context.Context, call *action.Call, in inputs) (value.Value, error) {
	if call.CodeRunner == nil {
		return nil, fmt.Errorf("this process runs no %s code; mock the step, or start `tadka mcp` with --allow-run", l.Title)
	}
	request := l.NewRequest(in.Source, call.CodeLocation)
	request.Recipe, request.JobID, request.Zone, request.MemoryMB = call.Recipe, call.JobID, call.Zone.String(), in.Memory
	var err error
	request.Input, err = appendValue(nil, cmp.Or(in.Input, value.NewRecord()))
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "input: %w", err)
	}
	response, err := call.CodeRunner.RunCode(ctx, request)
	call.Log = response.Log
	_, isResponseLost := errors.AsType[*action.LostCodeResponseError](err)
	if isResponseLost && !call.Idempotent {
		return nil, action.Errorf(action.TypeUnknown, "Outcome unknown: the code may or may not have run, since %w", err)
	}
	if err != nil {
		return nil, err
	}
	if response.Exception != nil {
		return nil, l.convertException(response.Exception, call.CodeLocation)
	}
	return l.decodeResult(response.Result, cmp.Or(in.Output, value.AnyRecord), call)
}

func (l Language) convertException(exception *action.CodeException, location action.CodeLocation) error {
	line := location.ResolveLine(exception.Line)
	return &action.Error{
		Type: l.Name, Message: fmt.Sprintf("%s:%d: %s: %s", location.File, line, exception.Class, exception.Message),
		Body: value.NewRecord().Set("class", value.String(exception.Class)).Set("file", value.String(location.File)).Set("line", value.Int(line)),
	}
}
