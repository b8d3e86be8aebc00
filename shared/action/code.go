package action

import (
	"context"
	"encoding/json"
)

// CodeLocation is where the code of a step is written.
type CodeLocation struct {
	// File is the path from the project's root.
	File string
	// Line is the line of File on which the code starts.
	Line int
	// IsLinePreserving is false if YAML folded or escaped the code's line breaks.
	IsLinePreserving bool
}

// ResolveLine returns the line of File for reportedLine, which counts from the
// start of the file as if the code's line breaks were the file's. It may be 0.
func (l CodeLocation) ResolveLine(reportedLine int) int {
	if !l.IsLinePreserving {
		return l.Line
	}
	return max(reportedLine, l.Line)
}

// CodeRunner runs code in an interpreter. It calls BeginEffect just before the code starts.
type CodeRunner interface {
	// RunCode returns an error if the code neither returned nor raised. The response then holds only the log.
	RunCode(ctx context.Context, request *CodeRequest) (CodeResponse, error)
}

// CodeRequest is one run of a code step. Its JSON is what an adapter reads.
type CodeRequest struct {
	Language string `json:"language"`
	Recipe   string `json:"recipe"`
	JobID    string `json:"job"`
	// File is the path from the project's root. Source is preceded by a line break for each line of File before it.
	File     string `json:"file"`
	Source   string `json:"source"`
	Zone     string `json:"zone"`
	MemoryMB int    `json:"memory"`
	// IsSyntaxCheck compiles Source and does not run it.
	IsSyntaxCheck bool            `json:"check"`
	Input         json.RawMessage `json:"input"`
}

// CodeResponse has either a Result or an Exception.
type CodeResponse struct {
	Result    json.RawMessage `json:"result,omitempty"`
	Exception *CodeException  `json:"exception,omitempty"`
	// Log is what the code printed.
	Log string `json:"log,omitempty"`
}

// CodeException is an exception that the code did not handle, or its syntax error.
type CodeException struct {
	Class   string `json:"class"`
	Message string `json:"message"`
	// Line is that of the innermost frame in the request's File, or 0.
	Line int `json:"line"`
}

// LostCodeResponseError is the error of a CodeRunner that cannot tell whether the code ran.
type LostCodeResponseError struct{ Cause error }

func (e *LostCodeResponseError) Error() string { return e.Cause.Error() }
