package filestore

import (
	"cmp"
	"context"
	"path"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

type keyInput struct {
	Key string `input:"key,required" help:"The file's path, such as incoming/orders.csv."`
}

type conditionalKeyInputs struct {
	keyInput
	etagInput
}

func (f Family) defineGet() *action.Spec {
	return defineAction(f, action.Spec{
		Name:     "get",
		Help:     "Fetch a file. A missing one fails the step with status 404.",
		Example:  "key: incoming/orders.csv",
		Output:   value.RecordOf(append([]value.Field{{Name: "file", Type: value.FileType}}, objectType.Fields...)...),
		ReadOnly: action.Always,
	}, []string{"s3:GetObject"}, func(ctx context.Context, s step, in conditionalKeyInputs) (value.Value, error) {
		key := s.store.NormalizePath(in.Key)
		object, download, err := s.store.Get(ctx, key, Precondition{ETag: in.getETag()})
		if err != nil {
			return nil, convertError(key, err)
		}
		defer download.Close()
		file, err := value.NewFile(s.Blobs, path.Base(key), object.ContentType, download)
		if err != nil {
			return nil, convertError(key, err)
		}
		s.recordRead(key, download.GetVersion())
		return object.buildRecord().Clone().Set("file", file), nil
	})
}

type contentInputs struct {
	keyInput
	Content     *value.File `input:"content,required" help:"A file, or text."`
	ContentType string      `input:"content_type" help:"Unless set, the file's own, or the one that the key's ending implies."`
}

func (in contentInputs) getContentType() string {
	return cmp.Or(in.ContentType, in.Content.ContentType, content.GuessType(in.Key))
}

type putInputs struct {
	contentInputs
	Overwrite bool `input:"overwrite" default:"true" help:"With false, a file that exists fails the step with status 412."`
}

func (f Family) definePut() *action.Spec {
	return defineAction(f, action.Spec{
		Name:       "put",
		Help:       "Store a file. It appears whole or not at all.",
		Example:    "key: outgoing/note.txt\ncontent: Done",
		Output:     keyOutputType,
		Idempotent: func(in *value.Record) bool { return in.Get("overwrite") != value.Bool(false) },
	}, []string{"s3:PutObject", "s3:AbortMultipartUpload"}, func(ctx context.Context, s step, in putInputs) (value.Value, error) {
		reader, err := content.Open(ctx, in.Content)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		key, write := s.store.NormalizePath(in.Key), s.newWrite()
		write.ContentType, write.IsExclusive = in.getContentType(), !in.Overwrite
		err = s.runLocked(ctx, key, func() error { return s.store.Put(ctx, key, reader, write) })
		s.recordWrite(key)
		return buildKeyOutput(key, convertError(key, err))
	})
}
