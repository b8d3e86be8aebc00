package filestore

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
)

// List implements Store. The file system is closed before the first file is yielded.
func (t Tree) List(ctx context.Context, prefix string, isRecursive bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		directory, _ := path.Split(prefix)
		var keys []string
		if strings.Trim(directory, "/") != "" {
			keys = append(keys, strings.TrimSuffix(directory, "/"))
		}
		walk := treeWalk{prefix: prefix, isRecursive: isRecursive}
		err := t.runOperation(ctx, Write{}, keys, func(o *operation) error {
			walk.operation = o
			return walk.visitDirectory(directory)
		})
		if err != nil {
			yield(Object{}, err)
			return
		}
		slices.SortFunc(walk.objects, func(a, b Object) int { return cmp.Compare(a.Key, b.Key) })
		for _, object := range walk.objects {
			if !yield(object, nil) {
				return
			}
		}
	}
}

type treeWalk struct {
	*operation
	prefix      string
	isRecursive bool
	objects     []Object
}

// visitDirectory adds the files under directory, which is empty or ends in a slash.
func (w *treeWalk) visitDirectory(directory string) error {
	entries, err := w.ReadDir(path.Clean(directory))
	if IgnoreNotExist(err) != nil {
		return w.describeFailure(err, "the directory %s cannot be listed", path.Clean(directory))
	}
	for _, info := range entries {
		key := directory + info.Name()
		switch {
		case !strings.HasPrefix(key, w.prefix) || strings.HasPrefix(info.Name(), TemporaryPrefix):
		case info.Mode().IsRegular():
			w.objects = append(w.objects, w.Describe(key, info))
		case info.Mode()&fs.ModeSymlink != 0:
			err = w.visitLink(key)
		case info.IsDir() && w.isRecursive:
			err = w.visitDirectory(key + "/")
		}
		if err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

// visitLink adds a symbolic link if it resolves to a file inside the tree.
func (w *treeWalk) visitLink(key string) error {
	var info fs.FileInfo
	err := w.CheckKey(key)
	if err == nil {
		info, err = w.Stat(key)
	}
	if err == nil && info.Mode().IsRegular() {
		w.objects = append(w.objects, w.Describe(key, info))
	}
	if isUnavailable(w.ConvertError(err)) {
		return err
	}
	return nil
}
