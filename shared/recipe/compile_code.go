package recipe

import (
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/source"
)

// resolveCode returns the location of a code step's code, and its inputs with the text of `file` as `source`.
func (c *compiler) resolveCode(inputs *source.Node, actionName string) (*source.Node, action.CodeLocation) {
	inline, file := inputs.Get("source"), inputs.Get("file")
	switch {
	case inline != nil && file != nil:
		file.GetHead().Errorf("%s takes source or file, not both", actionName)
	case inline.Is(source.Scalar):
		location := action.CodeLocation{File: c.doc.File, Line: inline.Line, IsLinePreserving: inline.IsLiteralBlock()}
		if location.IsLinePreserving {
			location.Line++ // the text starts after the | indicator
		}
		return inputs, location
	case file.Is(source.Scalar):
		path := resolveFilePath(file)
		text := c.storedCodeFiles[path]
		if c.fsys != nil {
			text, _ = c.readNamed(file) // it reports its own errors
		}
		c.plan.CodeFiles[path] = text
		key, content, resolved := *file, *file, *inputs
		key.Text, content.Text, content.Plain = "source", text, false
		resolved.Pairs = append(slices.Clip(inputs.Pairs), source.Pair{Key: &key, Value: &content})
		return &resolved, action.CodeLocation{File: path, Line: 1, IsLinePreserving: true}
	case !inputs.HasErrors():
		inputs.GetHead().Errorf("%s needs its code, as the text source or the path file", actionName)
	}
	return inputs, action.CodeLocation{}
}
