package filestore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

// Family declares the actions and the poll under one connector name.
type Family struct {
	Name string
	// Kinds are the connection kinds that they accept. Each opens a Store.
	Kinds []string
	// ExampleConnection is the connection's name in the reference's examples.
	ExampleConnection string
	// BuildGrants, if set, returns the grants for iamActions on the objects of a connection.
	BuildGrants func(connection *value.Record, iamActions ...string) []action.Grant
}

// NewConnector returns the family's actions and poll, with connectionKinds.
func (f Family) NewConnector(connectionKinds ...*action.ConnectionKind) action.Connector {
	return action.Connector{
		Connections: connectionKinds,
		Actions: []*action.Spec{
			f.defineList(), f.defineGet(), f.definePut(), f.defineAppend(), f.defineCopy(), f.defineMove(), f.defineDelete(), f.defineDeleteAll(),
		},
		Polls: []*action.Poll{f.DefinePoll()},
	}
}

func (f Family) formatExample(verb, inputs string) string {
	return f.Name + "." + verb + ":\n  connection: " + f.ExampleConnection + "\n  " + strings.ReplaceAll(inputs, "\n", "\n  ") + "\n"
}

// defineAction completes spec, whose Name is the verb and whose Example has only the inputs.
// An action that is not ReadOnly defers its intent. Idempotent defaults to action.Always.
func defineAction[In any](f Family, spec action.Spec, iamActions []string, run func(context.Context, step, In) (value.Value, error)) *action.Spec {
	spec.Example = f.formatExample(spec.Name, spec.Example)
	spec.Name, spec.Connections, spec.Timeout, spec.DefersIntent = f.Name+"."+spec.Name, f.Kinds, content.Timeout, spec.ReadOnly == nil
	if spec.Idempotent == nil {
		spec.Idempotent = action.Always
	}
	if f.BuildGrants != nil && iamActions != nil {
		spec.Grants = func(_, connection *value.Record) []action.Grant { return f.BuildGrants(connection, iamActions...) }
	}
	return action.Define(spec, func(ctx context.Context, call *action.Call, in In) (value.Value, error) {
		output, err := run(ctx, step{call, call.Connection.(Store)}, in)
		if failure, isTyped := errors.AsType[*action.Error](err); isTyped && failure.Type == "" {
			failure.Type = f.Name
		}
		return output, err
	})
}

// step is one run of an action.
type step struct {
	*action.Call
	store Store
}

func (s step) newWrite() Write {
	digest := sha256.Sum256([]byte(s.JobID + "\x00" + s.Key))
	return Write{Token: hex.EncodeToString(digest[:8]), IsIdempotent: s.Idempotent}
}

// convertError gives a store's error the status that S3 would.
func convertError(key string, err error) error {
	switch {
	case errors.As(err, new(*value.StorageError)): // it may wrap fs.ErrNotExist for a blob
		return err
	case errors.Is(err, fs.ErrNotExist):
		return &action.Error{Status: http.StatusNotFound, Message: "there is no file " + key}
	case errors.Is(err, fs.ErrExist):
		return &action.Error{Status: http.StatusPreconditionFailed, Message: key + " exists, and overwrite is false"}
	case errors.Is(err, ErrETagMismatch):
		return &action.Error{Status: http.StatusPreconditionFailed, Message: key + " has changed: its etag is not if_etag"}
	case errors.Is(err, ErrReplaced):
		return &action.Error{Status: http.StatusPreconditionFailed, Message: key + ` was replaced after this job read it, so the new file is unchanged; to use a version that the job has not read, set if_etag: "*"`}
	case errors.Is(err, ErrChangedDuringMove):
		return &action.Error{Status: http.StatusPreconditionFailed, Message: key + " changed during the move, and was not removed"}
	case errors.Is(err, ErrBeingWritten):
		return &action.Error{Status: http.StatusConflict, Message: key + " is being written by another process, and may be incomplete"}
	case errors.Is(err, fs.ErrPermission):
		return &action.Error{Status: http.StatusForbidden, Message: key + ": " + err.Error()}
	}
	return err
}

var keyOutputType = value.RecordOf(value.Field{Name: "key", Type: value.StringType})

func buildKeyOutput(key string, err error) (value.Value, error) {
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("key", value.String(key)), nil
}
