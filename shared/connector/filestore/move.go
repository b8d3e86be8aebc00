package filestore

import (
	"context"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

type copyInputs struct {
	From string `input:"from,required" help:"The file's key."`
	To   string `input:"to,required" help:"The new key. A file that has it is replaced."`
	etagInput
}

func (in copyInputs) normalizeKeys(store Store) (from, to string, _ error) {
	from, to = store.NormalizePath(in.From), store.NormalizePath(in.To)
	if from == to { // a move would then delete the only copy
		return "", "", action.Errorf(action.TypeInput, "from and to are both %s", to)
	}
	return from, to, nil
}

const copyExample = "from: incoming/orders.csv\nto: done/orders.csv"

var copyIAMActions = []string{"s3:GetObject", "s3:GetObjectTagging", "s3:PutObject", "s3:PutObjectTagging"}

func (f Family) defineCopy() *action.Spec {
	return defineAction(f, action.Spec{
		Name:    "copy",
		Help:    "Copy a file within the store. One that was replaced after the job read it fails the step with status 412. S3 copies at most 5 GB.",
		Example: copyExample,
		Output:  keyOutputType,
	}, copyIAMActions, func(ctx context.Context, s step, in copyInputs) (value.Value, error) {
		from, to, err := in.normalizeKeys(s.store)
		if err != nil {
			return nil, err
		}
		var version string
		err = s.runLocked(ctx, to, func() (err error) {
			version, err = s.store.Copy(ctx, from, to, in.buildPrecondition(s, from), s.newWrite())
			return err
		})
		s.recordRead(from, version)
		s.recordWrite(to)
		return buildKeyOutput(to, convertError(from, err))
	})
}

func (f Family) defineMove() *action.Spec {
	return defineAction(f, action.Spec{
		Name:    "move",
		Help:    "Move a file within the store. One that was replaced after the job read it stays, and fails the step with status 412. S3 moves at most 5 GB.",
		Example: copyExample,
		Output:  keyOutputType,
	}, append([]string{"s3:DeleteObject"}, copyIAMActions...), func(ctx context.Context, s step, in copyInputs) (value.Value, error) {
		from, to, err := in.normalizeKeys(s.store)
		if err != nil {
			return nil, err
		}
		state, _ := s.State.(value.String)
		var nextState string
		err = s.runLocked(ctx, from, func() (err error) {
			nextState, err = s.store.Move(ctx, from, to, in.buildPrecondition(s, from), string(state), s.newWrite())
			return err
		})
		if err == nil && nextState != "" {
			return nil, &action.Pending{State: value.String(nextState)}
		}
		s.recordWrite(to)
		return buildKeyOutput(to, convertError(from, err))
	})
}

func (f Family) defineDelete() *action.Spec {
	iamActions := []string{"s3:DeleteObject", "s3:GetObject"} // a conditional delete needs both
	return defineAction(f, action.Spec{
		Name:    "delete",
		Help:    "Delete a file, if it exists. A file that was replaced after the job read it is kept, and fails the step with status 412.",
		Example: "key: incoming/orders.csv",
		Output:  keyOutputType,
	}, iamActions, func(ctx context.Context, s step, in conditionalKeyInputs) (value.Value, error) {
		key := s.store.NormalizePath(in.Key)
		err := s.runLocked(ctx, key, func() error { return s.store.Delete(ctx, key, in.buildPrecondition(s, key), s.newWrite()) })
		return buildKeyOutput(key, convertError(key, err))
	})
}
