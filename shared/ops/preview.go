package ops

import (
	"fmt"
	"strings"

	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// Preview is the start of a value's JSON, of about limit bytes. It reads no long list.
func Preview(v value.Value, limit int) string {
	return strings.ToValidUTF8(string(appendPreview(nil, v, limit)), "")
}

func appendPreview(out []byte, v value.Value, limit int) []byte {
	parts := func(open, end byte, count int, part func(i int)) []byte {
		out = append(out, open)
		for i := range count {
			if i > 0 {
				out = append(out, ", "...)
			}
			if len(out) >= limit {
				out = append(out, "…"...)
				break
			}
			part(i)
		}
		return append(out, end)
	}
	switch v := v.(type) {
	case *value.Paged:
		return fmt.Appendf(out, "[%d items]", v.Len())
	case value.Bytes:
		return fmt.Appendf(out, "(%d bytes)", len(v))
	case value.List:
		return parts('[', ']', len(v), func(i int) { out = appendPreview(out, v[i], limit) })
	case *value.Record:
		return parts('{', '}', v.Len(), func(i int) {
			out = appendPreview(append(appendPreview(out, value.String(v.Names()[i]), limit+len(out)), ": "...), v.Values()[i], limit)
		})
	case value.String:
		if len(v) > limit {
			return appendScalar(out, value.String(text.TruncateBytes(string(v), limit)))
		}
	}
	return appendScalar(out, v)
}

func appendScalar(out []byte, v value.Value) []byte {
	if with, err := value.AppendJSON(out, v); err == nil {
		return with
	}
	return append(out, value.Describe(v)...)
}
