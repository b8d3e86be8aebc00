// Package workspace loads a project and opens sessions on its local store or on
// a deployed stack, for the commands, the server and the MCP server.
package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Workspace selects a project directory, an environment and optionally a stack.
type Workspace struct {
	Dir, Environment, Stack string
	// ErrorOutput receives the diagnostics that precede ErrReported.
	ErrorOutput io.Writer
}

// UsageError gives the exit status 2.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// NewUsageError formats a UsageError.
func NewUsageError(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// ErrReported gives the exit status 1, for what has been printed already.
var ErrReported = errors.New("reported")

// WriteJSON writes v to w as indented JSON, without HTML escaping.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
