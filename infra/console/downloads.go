package console

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

func attach(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_.]+`)

// buildFileName returns a name, with no extension, that differs for each attempt, step and run of a job.
func (v view) buildFileName() string {
	name := v.head.ID
	if len(v.head.PreviousAttempts) > 0 {
		name += "-attempt" + strconv.Itoa(cmp.Or(v.attempt, len(v.head.PreviousAttempts)+1))
	}
	if v.focus.Step != "" {
		name += "-" + unsafeInFileName.ReplaceAllString(v.focus.Step, "-")
	}
	if v.focus.Run > 1 {
		name += "-run" + strconv.Itoa(v.focus.Run)
	}
	return name
}

// serveData downloads an input, an output or an error's body as JSON. With the
// parameter file, it downloads the content of the file at that path in the value.
func (c *console) serveData(w http.ResponseWriter, r *http.Request) error {
	v, err := c.view(r)
	if err != nil {
		return err
	}
	part := r.FormValue("part")
	data, err := c.loadPart(r, v, part)
	if err != nil {
		return err
	}
	name := v.buildFileName() + "-" + part
	if r.Form.Has("file") {
		return c.serveFile(w, findValue(data, r.FormValue("file")), name)
	}
	text, err := value.AppendJSON(nil, data)
	if err != nil {
		return err
	}
	attach(w, "application/json", name+".json")
	_, _ = w.Write(append(text, '\n')) // the browser has gone
	return nil
}

func (c *console) loadPart(r *http.Request, v view, part string) (value.Value, error) {
	loadTrace := func() (ops.Trace, error) { return c.Ops.Trace(r.Context(), v.head, v.attempt, v.focus) }
	switch {
	case part != "input" && part != "output" && part != "error":
		return nil, badRequest("part is input, output or error, not %q", part)
	case v.focus.Step != "":
		trace, err := loadTrace()
		if trace.Chosen == nil {
			return nil, cmp.Or[error](err, refusal{http.StatusNotFound, errors.New("that step has no such run")})
		}
		return partOf(trace.Chosen, part), nil
	case part == "input":
		return c.Ops.Event(r.Context(), v.head)
	}
	return c.loadResult(r.Context(), v, loadTrace)
}

// findValue returns the part of root at valuePath, or nil. The path has the index of each field or item, as in /2/0.
func findValue(root value.Value, valuePath string) value.Value {
	for _, segment := range strings.FieldsFunc(valuePath, func(r rune) bool { return r == '/' }) {
		index, err := strconv.Atoi(segment)
		if err != nil || index < 0 {
			return nil
		}
		var found value.List
		if record, isRecord := root.(*value.Record); isRecord && index < record.Len() {
			found = record.Values()[index:]
		} else if list, isList := root.(value.Sequence); isList && index < list.Len() {
			found, _ = list.Slice(index, index+1) // the page reports a list that cannot be read
		}
		if len(found) == 0 {
			return nil
		}
		root = found[0]
	}
	return root
}

func (c *console) serveFile(w http.ResponseWriter, content value.Value, defaultName string) error {
	if raw, isBytes := content.(value.Bytes); isBytes {
		content = value.FileOf("", "", raw)
	}
	file, isFile := content.(*value.File)
	if !isFile {
		return refusal{http.StatusNotFound, errors.New("the value has no such file")}
	}
	reader, err := file.Open()
	if err != nil {
		return err
	}
	defer reader.Close()
	// The job's data chose the file's own content type, so the browser is not given it.
	attach(w, "application/octet-stream", path.Base(cmp.Or(file.Name, defaultName)))
	w.Header().Set("Content-Length", strconv.FormatInt(file.Size, 10)) // so that the browser detects a failed read
	if _, err := io.Copy(w, reader); err != nil {
		c.Ops.Log.Warn("a download was interrupted", "file", defaultName, "error", err)
	}
	return nil
}
