package console

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// scriptHeader is set on the requests of console.js, which keeps a rejected form in the browser.
const scriptHeader = "X-Requested-With"

// form is the fields of an HTML form, with what was submitted and its errors.
type form struct {
	Fields []*formField
	// Problem is an error that belongs to no single field.
	Problem error
}

// formField is one input. Its Name is that of the HTML control.
type formField struct {
	trigger.FormField
	Label, TypeName, Hint string
	// Error is a predicate such as "is required".
	Error             string
	IsKey, IsReadonly bool
}

// addFields adds an input for each field of schema, which may be nil, and returns them. prefix starts their names.
func (f *form) addFields(prefix string, schema *value.Type, submitted url.Values) (added []*formField) {
	for _, field := range trigger.ListFormFields(schema, nil) {
		label := field.Name
		field.Name = prefix + label
		field.Text = submitted.Get(field.Name)
		added = append(added, &formField{FormField: field, Label: label, TypeName: field.Type.String()})
	}
	f.Fields = append(f.Fields, added...)
	return added
}

// CountErrors returns the number of invalid fields.
func (f *form) CountErrors() (errorCount int) {
	for _, field := range f.Fields {
		if field.Error != "" {
			errorCount++
		}
	}
	return errorCount
}

func (f *form) isValid() bool { return f.Problem == nil && f.CountErrors() == 0 }

// setError marks the fields that err names by label, or else the whole form.
func (f *form) setError(err error) {
	problems, isOfFields := errors.AsType[ops.FieldErrors](err)
	if !isOfFields {
		f.Problem = err
	}
	for _, field := range f.Fields {
		if problem := problems[field.Label]; problem != "" {
			field.Error = problem
		}
	}
}

// readFields returns the values of fields by label, without the empty ones. It sets the Error of every invalid field.
func (c *console) readFields(r *http.Request, fields []*formField) *value.Record {
	record := value.NewRecord()
	for _, field := range fields {
		var content value.Value
		files, err := readFiles(r, field.Name)
		if err == nil {
			content, err = ops.ParseField(field.Field, field.Text, files, c.zone())
		}
		if err != nil {
			field.Error = err.Error()
		} else if content != nil {
			record.Set(field.Label, content)
		}
		if len(files) > 0 && r.Header.Get(scriptHeader) == "" {
			field.Hint = "The browser has cleared the file that you chose. Choose it again."
		}
	}
	return record
}

// readFiles reads the files of one field into memory.
func readFiles(r *http.Request, name string) (files value.List, _ error) {
	if r.MultipartForm == nil {
		return nil, nil
	}
	for _, part := range r.MultipartForm.File[name] {
		content, err := part.Open()
		if err != nil {
			return nil, err
		}
		file, err := value.NewFile(nil, part.Filename, part.Header.Get("Content-Type"), content)
		content.Close()
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// getFormStatus returns the status of a page that shows a form: a submitted one is shown again only if it was rejected.
func getFormStatus(r *http.Request) int {
	if r.Method == http.MethodPost {
		return http.StatusUnprocessableEntity
	}
	return http.StatusOK
}
