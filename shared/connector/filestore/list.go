package filestore

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

type selection struct {
	Prefix      string `input:"prefix" help:"Only keys that start with this, such as incoming/."`
	Pattern     string `input:"pattern" help:"Only files whose name matches, such as *.csv, in any letter case."`
	IsRecursive bool   `input:"recursive" default:"true" help:"With false, only files whose key has no slash after prefix."`
}

func (s selection) visitObjects(ctx context.Context, store Store, visit func(Object) error) error {
	if err := content.CheckPattern(s.Pattern); err != nil {
		return action.Errorf(action.TypeInput, "%w", err)
	}
	for object, err := range store.List(ctx, store.NormalizePath(s.Prefix), s.IsRecursive) {
		if err == nil && content.MatchName(s.Pattern, object.Key) {
			err = visit(object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type listInputs struct {
	selection
	Name *string `input:"name" help:"Only files with exactly this name, in which no character is a wildcard."`
}

func (f Family) defineList() *action.Spec {
	return defineAction(f, action.Spec{
		Name:     "list",
		Help:     "List files at any depth, in the order of their keys.",
		Example:  "prefix: incoming/\npattern: \"*.csv\"",
		Output:   value.RecordOf(value.Field{Name: "files", Type: value.ListOf(objectType)}),
		Check:    content.CheckPatternInput,
		ReadOnly: action.Always,
	}, nil, func(ctx context.Context, s step, in listInputs) (value.Value, error) {
		writer := value.NewListWriter(s.Blobs)
		err := in.visitObjects(ctx, s.store, func(object Object) error {
			if in.Name != nil && *in.Name != path.Base(object.Key) {
				return nil
			}
			return writer.Append(object.buildRecord())
		})
		if err != nil {
			return nil, err
		}
		files, err := writer.Finish()
		return value.NewRecord().Set("files", files), err
	})
}

func checkDeletionPrefix(prefix string) error {
	if strings.Trim(prefix, "/") == "" {
		return &value.Mismatch{Path: "prefix", Problem: "is required, and must not select the whole store"}
	}
	return nil
}

func (f Family) defineDeleteAll() *action.Spec {
	return defineAction(f, action.Spec{
		Name:    "delete_all",
		Help:    "Delete every file that list would return. It requires a prefix.",
		Example: "prefix: staging/",
		Output:  value.RecordOf(value.Field{Name: "deleted_count", Type: value.IntegerType}),
		Check: func(literals *value.Record, providedNames []string, _ map[string]*action.Table) error {
			prefix, isLiteral := literals.Get("prefix").(value.String)
			if !isLiteral && slices.Contains(providedNames, "prefix") {
				return content.CheckPatternInput(literals, nil, nil)
			}
			return cmp.Or(checkDeletionPrefix(string(prefix)), content.CheckPatternInput(literals, nil, nil))
		},
	}, []string{"s3:DeleteObject"}, func(ctx context.Context, s step, in selection) (value.Value, error) {
		if err := checkDeletionPrefix(in.Prefix); err != nil {
			return nil, action.Errorf(action.TypeInput, "%w", err)
		}
		deletedCount := 0
		err := in.visitObjects(ctx, s.store, func(object Object) error {
			deletedCount++
			return convertError(object.Key, s.store.Delete(ctx, object.Key, Precondition{}, s.newWrite()))
		})
		if err != nil {
			return nil, err
		}
		return value.NewRecord().Set("deleted_count", value.Int(deletedCount)), nil
	})
}
